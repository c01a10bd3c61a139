// Package summary says what a model is: how it is called, what it is made of, and whether it can run.
package summary

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/tensor"
)

// A Summary describes a model. Parameters and Ops cover only what its signatures run.
type Summary struct {
	Path       string      `json:"path"`
	Format     string      `json:"format"`
	Tags       []string    `json:"tags,omitempty"`
	WrittenBy  string      `json:"writtenBy,omitempty"`
	Operations int         `json:"operations"`
	Functions  int         `json:"functions"`
	Signatures []Signature `json:"signatures"`
	// Guessed is set if the one signature was inferred.
	Guessed    bool       `json:"guessed"`
	Parameters Parameters `json:"parameters"`
	Ops        []OpCount  `json:"ops"`
	// Go is a program that runs the model.
	Go string `json:"go,omitempty"`
}

// A Signature is one way to call a model.
type Signature struct {
	Key      string   `json:"key"`
	Inputs   []Port   `json:"inputs"`
	Outputs  []Port   `json:"outputs"`
	Targets  []string `json:"targets,omitempty"`
	Runnable bool     `json:"runnable"`
	Problem  string   `json:"problem,omitempty"`
}

// A Port is an input or output. Its Shape has -1 for an unknown size, and is nil if the rank is unknown.
type Port struct {
	Name     string `json:"name"`
	Tensor   string `json:"tensor"`
	DType    string `json:"dtype"`
	Shape    []int  `json:"shape"`
	Optional bool   `json:"optional,omitempty"`

	spec tensor.Spec
}

// Type returns the dtype and shape for people, or "" if nothing is known of them.
func (p Port) Type() string {
	switch {
	case p.DType == "":
		return ""
	case p.Optional:
		return p.spec.String() + " (optional)"
	}
	return p.spec.String()
}

// Parameters counts the variables, and the floating-point and quantized constants that are not scalars.
type Parameters struct {
	Tensors int `json:"tensors"`
	Values  int `json:"values"`
	Bytes   int `json:"bytes"`
}

func (p *Parameters) add(dtype tensor.DType, shape tensor.Shape) {
	n := max(shape.Len(), 0)
	p.Tensors, p.Values, p.Bytes = p.Tensors+1, p.Values+n, p.Bytes+n*dtype.Size()
}

// An OpCount is the number of operations of one type.
type OpCount struct {
	Op    string `json:"op"`
	Count int    `json:"count"`
}

// Of describes a model. If the request chooses a signature, feeds or fetches, it describes only those.
func Of(ctx context.Context, m *model.Model, r model.Request) (*Summary, error) {
	library := m.Graph().Library()
	s := &Summary{
		Path: r.Path, Format: m.Format, Tags: m.Tags(), Guessed: m.Guessed,
		Operations: m.Graph().NumOperations(), Functions: len(library.Names()),
	}
	if version := m.MetaGraph().GetMetaInfoDef().GetTensorflowVersion(); version != "" {
		s.WrittenBy = "TensorFlow " + version
	}
	keys, get := m.SignatureKeys(), m.Usual
	if r.Chooses() {
		chosen, err := m.Select(r)
		if err != nil {
			return nil, err
		}
		keys, get = []string{chosen.Key}, func(string) (*savedmodel.Signature, error) { return chosen, nil }
	} else if m.Guessed {
		keys = []string{""}
	}
	c := newCensus(library.Function)
	for _, key := range keys {
		signature, err := get(key)
		if err != nil {
			s.Signatures = append(s.Signatures, Signature{Key: key, Problem: err.Error()})
			continue
		}
		described := describe(ctx, m, signature)
		s.Signatures = append(s.Signatures, described)
		c.addOperations(model.Needed(signature))
		if len(signature.Outputs) > 0 && (s.Go == "" || key == savedmodel.DefaultSignature) {
			s.Go = program(m, signature, len(r.Feeds)+len(r.Fetches)+len(r.Targets) > 0)
		}
	}
	s.Parameters, s.Ops = c.result()
	return s, ctx.Err()
}

// OfBroken describes a GraphDef that could not be imported.
func OfBroken(path string, def *tfpb.GraphDef, problem error) *Summary {
	functions := map[string]*tfpb.FunctionDef{}
	for _, fn := range def.GetLibrary().GetFunction() {
		functions[fn.GetSignature().GetName()] = fn
	}
	c := newCensus(func(name string) *tfpb.FunctionDef { return functions[name] })
	for _, n := range def.GetNode() {
		c.add(n.GetOp(), n.GetAttr())
	}
	s := &Summary{
		Path: path, Format: model.GraphDefFormat, Guessed: true, Operations: len(def.GetNode()), Functions: len(functions),
		Signatures: []Signature{{Problem: problem.Error()}},
	}
	s.Parameters, s.Ops = c.result()
	separator := "\nunknown ops: "
	for _, count := range s.Ops {
		if opdef.Lookup(count.Op) == nil && functions[count.Op] == nil {
			s.Signatures[0].Problem, separator = s.Signatures[0].Problem+separator+count.Op, ", "
		}
	}
	return s
}

// OfUnfed describes a net whose inputs have no shapes yet, in its own operators.
func OfUnfed(path string, e *model.UnfedError) *Summary {
	c := newCensus(nil)
	for _, op := range e.Ops {
		c.ops[op]++
	}
	ports := func(names []string) []Port {
		list := make([]Port, len(names))
		for i, name := range names {
			list[i].Name = name
		}
		return list
	}
	s := &Summary{
		Path: path, Format: e.Format, Guessed: true, Operations: len(e.Ops),
		Signatures: []Signature{{Inputs: ports(e.Inputs), Outputs: ports(e.Outputs), Problem: e.Error()}},
	}
	_, s.Ops = c.result()
	return s
}

func describe(ctx context.Context, m *model.Model, s *savedmodel.Signature) Signature {
	ports := func(list []savedmodel.Port) []Port {
		described := []Port{}
		for _, p := range list {
			port := Port{Name: p.Name, Tensor: p.Tensor.Name(), DType: p.DType.String(), Optional: p.Default != nil, spec: p.Spec}
			if p.Shape.Rank() >= 0 {
				port.Shape = append([]int{}, p.Shape.Dims()...)
			}
			described = append(described, port)
		}
		return described
	}
	d := Signature{Key: s.Key, Inputs: ports(s.Inputs), Outputs: ports(s.Outputs), Runnable: true}
	for _, target := range s.Targets {
		d.Targets = append(d.Targets, target.Name())
	}
	if err := m.Check(ctx, s); err != nil {
		d.Runnable, d.Problem = false, err.Error()
	}
	return d
}

// A census counts operations and parameters. Each operation and each function that one names counts once.
type census struct {
	function   func(name string) *tfpb.FunctionDef
	seen       map[any]bool
	pending    []*tfpb.FunctionDef
	ops        map[string]int
	parameters Parameters
}

func newCensus(function func(string) *tfpb.FunctionDef) *census {
	return &census{function: function, seen: map[any]bool{}, ops: map[string]int{}}
}

func (c *census) addOperations(ops []*graph.Operation) {
	for _, op := range ops {
		if !c.seen[op] {
			c.seen[op] = true
			c.add(op.Type(), op.Attrs())
		}
	}
}

func (c *census) add(op string, attrs opdef.Attrs) {
	c.ops[op]++
	switch dtype := attrs.Type("dtype"); {
	case model.IsVariable(op):
		c.parameters.add(dtype, attrs.Shape("shape"))
	case op == "Const" && (dtype.IsFloat() || dtype.IsComplex() || dtype.IsQuantized()):
		if shape, err := tensor.ShapeFromProto(attrs["value"].GetTensor().GetTensorShape()); err == nil && shape.Rank() > 0 {
			c.parameters.add(dtype, shape)
		}
	}
	for _, name := range append(model.Callees(attrs), op) {
		if fn := c.function(name); fn != nil && !c.seen[name] {
			c.seen[name], c.pending = true, append(c.pending, fn)
		}
	}
}

// result returns the totals, with the commonest op first.
func (c *census) result() (Parameters, []OpCount) {
	for i := 0; i < len(c.pending); i++ {
		for _, n := range c.pending[i].GetNodeDef() {
			c.add(n.GetOp(), n.GetAttr())
		}
	}
	counts := []OpCount{}
	for _, op := range slices.Sorted(maps.Keys(c.ops)) {
		counts = append(counts, OpCount{op, c.ops[op]})
	}
	slices.SortStableFunc(counts, func(a, b OpCount) int { return cmp.Compare(b.Count, a.Count) })
	return c.parameters, counts
}
