package savedmodel

import (
	"context"
	"maps"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// accessors are the signatures that read and write one variable.
type accessors struct{ read, write *Signature }

// Variables returns the names of the variables, sorted. In a TensorFlow 2 model a name is the path of attributes that
// leads to the variable in Python, such as "encoder.kernel"; in any other it is the name of the operation.
func (m *Model) Variables(ctx context.Context) ([]string, error) {
	o, err := m.def.lockObjects(ctx)
	if err != nil {
		return nil, err
	}
	defer o.mu.Unlock()
	return slices.Sorted(maps.Keys(o.variables(m.def.graph))), nil
}

func (o *objects) variables(g *graph.Graph) map[string]int32 {
	found := o.paths(func(object *tfpb.SavedObject) bool { return object.GetVariable() != nil })
	if len(o.graph.Nodes) == 0 {
		for _, operation := range g.Operations() {
			if isVariable(operation) {
				found[operation.Name()] = -1
			}
		}
	}
	return found
}

// Variable returns the value of a variable, which is named by any path that leads to it or by its operation. See
// [Model.Variables].
func (m *Model) Variable(ctx context.Context, name string) (*tensor.Dense, error) {
	a, err := m.def.accessors(ctx, name)
	if err != nil {
		return nil, err
	}
	values, err := m.Run(ctx, a.read, nil)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// SetVariable gives a variable a copy of value, which must have its dtype and fit its shape.
func (m *Model) SetVariable(ctx context.Context, name string, value *tensor.Dense) error {
	a, err := m.def.accessors(ctx, name)
	if err != nil {
		return err
	}
	if want := a.write.Inputs[0].Spec; value != nil && (value.DType() != want.DType || !want.Shape.Accepts(value.Dims())) {
		return invalid("variable %q is %v, but the value is %v", name, want, value.Spec())
	}
	_, err = m.Run(ctx, a.write, []*tensor.Dense{value})
	return err
}

// accessors adds the operations that read and write a variable to the graph, once.
func (d *definition) accessors(ctx context.Context, name string) (*accessors, error) {
	o, err := d.lockObjects(ctx)
	if err != nil {
		return nil, err
	}
	defer o.mu.Unlock()
	variable := d.graph.Operation(name)
	if id := o.child(0, name); o.node(id).GetVariable() != nil {
		variable = o.variable(d.graph, id)
	}
	if variable == nil || !isVariable(variable) {
		return nil, notFound("variable", name, o.variables(d.graph))
	}
	if a := o.accessors[variable]; a != nil {
		return a, nil
	}
	s, spec := op.NewScopeWithGraph(d.graph).SubScope("access"), variableSpec(variable)
	value := op.Placeholder(s, spec.DType)
	a := &accessors{
		read: &Signature{Key: name, Outputs: []Port{{Name: "value", Tensor: readVariable(s, variable), Spec: spec}}},
		write: &Signature{
			Key: name, Inputs: []Port{{Name: "value", Tensor: value, Spec: spec}},
			Targets: []*graph.Operation{assignVariable(s, variable, value)},
		},
	}
	if err := s.Err(); err != nil {
		return nil, status.Wrapf(err, "variable %q", name)
	}
	o.accessors[variable] = a
	return a, nil
}

// variable returns the operation of an object that is a variable, or nil.
func (o *objects) variable(g *graph.Graph, id int32) *graph.Operation {
	if t, ok := o.tensors[id]; ok {
		return t.Op
	}
	return g.Operation(o.node(id).GetVariable().GetName())
}

func variableSpec(variable *graph.Operation) tensor.Spec {
	spec := tensor.Spec{DType: variable.Attrs().Type("dtype"), Shape: variable.Attrs().Shape("shape")}
	if variable.Type() == "Variable" && spec.Shape.Rank() == 0 {
		spec.Shape = tensor.Shape{} // The oldest graphs cannot tell a scalar from an unknown shape.
	}
	return spec
}

func isResource(variable *graph.Operation) bool { return variable.Type() == "VarHandleOp" }

func readVariable(s *op.Scope, variable *graph.Operation) graph.Tensor {
	if isResource(variable) {
		return op.ReadVariableOp(s, variable.Output(0), variableSpec(variable).DType)
	}
	return op.Identity(s, variable.Output(0))
}

func assignVariable(s *op.Scope, variable *graph.Operation, value graph.Tensor) *graph.Operation {
	if isResource(variable) {
		return op.AssignVariableOp(s, variable.Output(0), value)
	}
	return op.Assign(s, variable.Output(0), value, op.AssignValidateShape(false)).Op
}
