package funcdef

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Spec says which part of a graph becomes a function.
type Spec struct {
	Name string
	// AppendHash adds an underscore and a hash of the function to Name, so that only equal functions share a name.
	AppendHash  bool
	Description string

	// Body lists the function's operations. Nil, unlike an empty list, stands for all of the graph's but the inputs'.
	Body []*graph.Operation
	// Inputs become the arguments. Every other tensor that the body reads must come from the body.
	Inputs []graph.Tensor
	// Outputs become the results. They are named by OutputNames or, if that is empty, after their operations.
	Outputs     []graph.Tensor
	OutputNames []string
	// ControlOutputs run in every call, even if no result depends on them. They are named like Outputs.
	ControlOutputs     []*graph.Operation
	ControlOutputNames []string
}

// FromGraph returns the function that TensorFlow's TF_GraphToFunction would, but for the hash in a name. An attribute
// that is an [opdef.Placeholder] becomes an attribute of the function's signature. The function shares the contents of
// tensors with g. A tensor's index that is out of range is OutOfRange, and any other mistake InvalidArgument.
func FromGraph(g *graph.Graph, spec Spec) (*tfpb.FunctionDef, error) {
	if g == nil {
		return nil, invalid("the graph is nil")
	}
	c := converter{
		Spec: spec, graph: g.Snapshot(), taken: namer{},
		fn:  &tfpb.FunctionDef{Signature: &tfpb.OpDef{Name: spec.Name, Description: spec.Description}},
		ops: map[*graph.Operation]string{}, tensors: map[graph.Tensor]string{},
	}
	steps := []func() error{c.declareOutputs, c.declareInputs, c.nameBody, c.addBody, c.addReturns, c.addControlReturns}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, status.Wrapf(err, "function %q", spec.Name)
		}
	}
	if spec.AppendHash {
		suffix, err := hash(c.fn)
		if err != nil {
			return nil, err
		}
		c.fn.Signature.Name += "_" + suffix
	}
	return c.fn, nil
}

type converter struct {
	Spec
	graph *graph.Snapshot
	fn    *tfpb.FunctionDef
	taken namer
	body  []*graph.Node
	// What operations and tensors are called in the function.
	ops     map[*graph.Operation]string
	tensors map[graph.Tensor]string
}

func (c *converter) node(op *graph.Operation) (*graph.Node, error) {
	if n := c.graph.Node(op); n != nil {
		return n, nil
	}
	return nil, invalid("%v is not part of the graph", op)
}

// argDef declares an argument or result for t, without a name.
func (c *converter) argDef(t graph.Tensor) (*tfpb.OpDef_ArgDef, error) {
	if _, err := c.node(t.Op); err != nil {
		return nil, err
	}
	if err := t.Check(); err != nil {
		return nil, status.Errorf(status.OutOfRange, "%v", err)
	}
	if t.DType().IsRef() {
		return nil, invalid("%v is a reference, which a function cannot take or return", t)
	}
	return &tfpb.OpDef_ArgDef{Type: tfpb.DataType(t.DType())}, nil
}

func (c *converter) declareOutputs() error {
	if n := len(c.OutputNames); n > 0 && n != len(c.Outputs) {
		return invalid("%d names are given for %d outputs", n, len(c.Outputs))
	}
	for i, t := range c.Outputs {
		arg, err := c.argDef(t)
		if err != nil {
			return status.Wrapf(err, "output %d", i)
		}
		if len(c.OutputNames) == 0 {
			arg.Name = c.taken.unique(argName(t.Op.Name()))
		} else if arg.Name = c.taken.unique(c.OutputNames[i]); arg.Name != c.OutputNames[i] {
			return invalid("two outputs are named %q", c.OutputNames[i])
		}
		c.fn.Signature.OutputArg = append(c.fn.Signature.OutputArg, arg)
	}
	return nil
}

func (c *converter) declareInputs() error {
	for i, t := range c.Inputs {
		arg, err := c.argDef(t)
		if err != nil {
			return status.Wrapf(err, "input %d", i)
		}
		if c.tensors[t] != "" {
			return invalid("%s is among the inputs twice", t.Name())
		}
		arg.Name = c.taken.unique(argName(t.Op.Name()))
		c.tensors[t], c.ops[t.Op] = arg.Name, arg.Name
		c.fn.Signature.InputArg = append(c.fn.Signature.InputArg, arg)

		attrs := argAttrs(c.graph.Node(t.Op), t.DType())
		if len(attrs) > 0 {
			set(&c.fn.ArgAttr, uint32(i), proto.CloneOf(&tfpb.FunctionDef_ArgAttrs{Attr: attrs}))
		}
		if attrs.Has(resourceIDAttr) {
			set(&c.fn.ResourceArgUniqueId, uint32(i), uint32(attrs.Int(resourceIDAttr)))
		}
	}
	return nil
}

const (
	outputShapesAttr = "_output_shapes"
	resourceIDAttr   = "_resource_arg_unique_id"
)

// argAttrs returns what an argument keeps of the operation that it replaces: internal attributes, and the shape.
func argAttrs(n *graph.Node, dtype tensor.DType) opdef.Attrs {
	attrs := opdef.Attrs{}
	shape := n.Attrs["shape"].GetShape()
	if n.Type == "Const" {
		shape = n.Attrs["value"].GetTensor().GetTensorShape()
	}
	if shape != nil && dtype != tensor.Resource {
		list := &tfpb.AttrValue_ListValue{Shape: []*tfpb.TensorShapeProto{shape}}
		attrs[outputShapesAttr] = &tfpb.AttrValue{Value: &tfpb.AttrValue_List{List: list}}
	}
	for name, v := range n.Attrs {
		if strings.HasPrefix(name, "_") {
			attrs[name] = v
		}
	}
	return attrs
}

func set[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (c *converter) chooseBody() error {
	if c.Body == nil {
		for _, n := range c.graph.Nodes {
			if c.ops[n.Op] == "" {
				c.body = append(c.body, n)
			} else if len(n.OutTypes) > 1 {
				return invalid("%v gives an input and has other outputs too, so the body must be listed", n.Op)
			}
		}
		return nil
	}
	listed := map[*graph.Operation]bool{}
	for _, op := range c.Body {
		n, err := c.node(op)
		if err != nil {
			return err
		}
		if !listed[op] {
			listed[op], c.body = true, append(c.body, n)
		}
	}
	return nil
}

func (c *converter) nameBody() error {
	if err := c.chooseBody(); err != nil {
		return err
	}
	for _, n := range c.body {
		name := c.taken.unique(n.Name)
		c.ops[n.Op] = name
		t := n.Op.Output(0)
		for _, arg := range n.Def.GetOutputArg() {
			length, err := opdef.ArgLen(arg, n.Attrs)
			if err != nil {
				return n.Op.Wrap(err)
			}
			for i := range length {
				if c.tensors[t] == "" {
					c.tensors[t] = name + ":" + arg.Name + ":" + strconv.Itoa(i)
				}
				t.Index++
			}
		}
	}
	return nil
}

func (c *converter) addBody() error {
	for _, n := range c.body {
		def := n.NodeDef()
		def.Name, def.Input = c.ops[n.Op], nil
		for i, t := range n.Inputs {
			if c.tensors[t] == "" {
				return n.Op.Wrap(invalid("input %d, %s, is neither an input of the function nor from its body", i, t.Name()))
			}
			def.Input = append(def.Input, c.tensors[t])
		}
		byName := func(a, b *graph.Operation) int { return strings.Compare(a.Name(), b.Name()) }
		for _, op := range slices.SortedFunc(slices.Values(n.Control), byName) {
			if c.ops[op] == "" {
				return n.Op.Wrap(invalid("control input %q is not in the function's body", op.Name()))
			}
			def.Input = append(def.Input, "^"+c.ops[op])
		}
		if err := c.declarePlaceholders(n); err != nil {
			return n.Op.Wrap(err)
		}
		c.fn.NodeDef = append(c.fn.NodeDef, def)
		c.fn.Signature.IsStateful = c.fn.Signature.IsStateful || n.Def.GetIsStateful()
	}
	return nil
}

func (c *converter) declarePlaceholders(n *graph.Node) error {
	sig := c.fn.Signature
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		placeholder := n.Attrs[name].GetPlaceholder()
		if placeholder == "" || opdef.FindAttr(sig, placeholder) != nil {
			continue
		}
		attr := opdef.FindAttr(n.Def, name)
		if attr == nil {
			return invalid("attribute %q is a placeholder, but the op does not declare it, so its kind is unknown", name)
		}
		sig.Attr = append(sig.Attr, &tfpb.OpDef_AttrDef{Name: placeholder, Type: attr.Type})
	}
	return nil
}

func (c *converter) addReturns() error {
	for i, t := range c.Outputs {
		if c.tensors[t] == "" {
			return invalid("output %d, %s, is neither an input of the function nor from its body", i, t.Name())
		}
		set(&c.fn.Ret, c.fn.Signature.OutputArg[i].Name, c.tensors[t])
	}
	return nil
}

func (c *converter) addControlReturns() error {
	if n := len(c.ControlOutputNames); n > 0 && n != len(c.ControlOutputs) {
		return invalid("%d names are given for %d control outputs", n, len(c.ControlOutputs))
	}
	for i, op := range c.ControlOutputs {
		if c.ops[op] == "" {
			return invalid("control output %d, %v, is not in the body", i, op)
		}
		name := op.Name()
		if len(c.ControlOutputNames) > 0 {
			name = c.ControlOutputNames[i]
		}
		if name == "" || c.fn.ControlRet[name] != "" {
			return invalid("the name %q of control output %d is empty or repeated", name, i)
		}
		set(&c.fn.ControlRet, name, c.ops[op])
	}
	c.fn.Signature.ControlOutput = slices.Sorted(maps.Keys(c.fn.ControlRet))
	return nil
}
