package shapeinfer

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Following calls can take exponential time, so it is paid for in credit, counted in tensors visited, which grows only
// with the size of the graph. Without credit, or too deep down, the results of a call are unknown.
const (
	initialCredit = 1 << 19
	creditPerCall = 1 << 8
	creditPerNode = 1 << 6 // of each function that is called
	maxCallDepth  = 32
	// maxArgValues is the size of the largest constant that a body gets to see.
	maxArgValues = 16
)

// Functions infers shapes through the bodies of a library's functions, and remembers the results. The library must not
// change while it is in use, and it is not safe for concurrent use.
type Functions struct {
	library fnbody.Library
	bodies  map[string]*fnbody.Body // by fnbody.Key
	results map[string]callResult   // by that and the arguments
	funded  map[string]bool         // by name
	active  []string                // the names of the functions being followed, outermost first
	credit  int
}

type callResult struct {
	facts []Fact
	err   error
}

// NewFunctions returns the Functions of a library, which lookup searches by name, returning nil for none.
func NewFunctions(lookup func(name string) *tfpb.FunctionDef) *Functions {
	return &Functions{
		library: lookup, bodies: map[string]*fnbody.Body{}, results: map[string]callResult{}, funded: map[string]bool{},
		credit: initialCredit,
	}
}

// call returns what is known of a function's results, which the caller must not change, or nil if nothing is.
func (c *Context) call(f *tfpb.NameAttrList, args []Fact) ([]Fact, error) {
	fs := c.Functions
	if fs == nil {
		return nil, nil
	}
	name := f.GetName()
	fn := fs.library(name)
	if fn == nil || len(fs.active) >= maxCallDepth || slices.Contains(fs.active, name) {
		return nil, nil
	}
	if len(fs.active) == 0 {
		fs.credit += creditPerCall
	}
	if !fs.funded[name] {
		fs.funded[name] = true
		fs.credit += creditPerNode * len(fn.NodeDef)
	}
	if fs.credit < len(args) {
		return nil, nil
	}
	fs.credit -= len(args)
	bodyKey := fnbody.Key(fn, f.Attr)
	args, key := argumentKey(bodyKey, args)
	result, ok := fs.results[key]
	if !ok {
		fs.active = append(fs.active, name)
		defer func() { fs.active = fs.active[:len(fs.active)-1] }()
		if fs.bodies[bodyKey] == nil {
			fs.credit -= len(fn.NodeDef)
			fs.bodies[bodyKey], result.err = fnbody.Instantiate(fn, f.Attr, fs.library)
		}
		if result.err == nil {
			result.facts, result.err = fs.inferBody(fs.bodies[bodyKey], args)
		}
		fs.results[key] = result
	}
	return result.facts, result.err
}

// argumentKey drops the values that are unlikely to decide a shape, and describes what is left.
func argumentKey(prefix string, args []Fact) ([]Fact, string) {
	args = slices.Clone(args)
	key := []byte(prefix)
	for i := range args {
		f := &args[i]
		if f.Value != nil && (!f.DType.IsInteger() || f.Value.Len() > maxArgValues) {
			f.Value = nil
		}
		key = fmt.Appendf(key, "\x00%d%v%v%v", f.DType, f.Shape, f.Handle, f.Partial)
		if f.Value != nil {
			key = fmt.Appendf(key, "=%x", f.Value.Bytes())
		}
	}
	return args, string(key)
}

func (fs *Functions) inferBody(body *fnbody.Body, args []Fact) ([]Fact, error) {
	if len(args) != len(body.Args) {
		return nil, status.Errorf(status.InvalidArgument,
			"function %q takes %d tensors, but is given %d", body.Name(), len(body.Args), len(args))
	}
	for i, arg := range body.Args {
		if args[i].DType.Base() != body.ArgTypes[i].Base() {
			return nil, status.Errorf(status.InvalidArgument,
				"argument %q of function %q is %v, but is given %v", arg.Name, body.Name(), body.ArgTypes[i], args[i].DType)
		}
		args[i].DType = body.ArgTypes[i]
		refineArg(&args[i], arg)
	}
	facts := make([][]Fact, len(body.Nodes))
	fact := func(r fnbody.Ref) Fact {
		if r.IsArg() {
			return args[r.Index]
		}
		return facts[r.Node][r.Index]
	}
	for i, n := range body.Nodes {
		if fs.credit -= 1 + len(n.InTypes) + len(n.OutTypes); fs.credit < 0 {
			return nil, nil
		}
		node := &Node{Attrs: n.Attrs, Op: n.Op, Inputs: make([]Fact, len(n.Inputs)), Outputs: n.OutTypes, Functions: fs}
		for j, r := range n.Inputs {
			if r.IsArg() || !topo.IsBackEdge(body.Nodes[r.Node].Op, n.Op) {
				node.Inputs[j] = fact(r)
			}
			node.Inputs[j].DType = n.InTypes[j]
		}
		var err error
		if facts[i], err = Infer(node); err != nil {
			return nil, status.Wrapf(err, "function %q: op %q (%s)", body.Name(), n.Name, n.Op)
		}
		if recorded := n.Attrs.Shapes("_output_shapes"); len(recorded) == len(facts[i]) {
			for o, shape := range recorded {
				facts[i][o].Shape = refineShape(facts[i][o].Shape, shape)
			}
		}
	}
	results := make([]Fact, len(body.Rets))
	for i, r := range body.Rets {
		results[i] = fact(r)
	}
	return results, nil
}

// refineArg adds what a function declares of an argument to what its caller knows.
func refineArg(f *Fact, arg fnbody.Arg) {
	if shapes := arg.Attrs.Shapes("_output_shapes"); len(shapes) == 1 {
		f.Shape = refineShape(f.Shape, shapes[0])
	}
	if len(f.Handle) > 0 {
		return
	}
	for _, data := range arg.Def.GetHandleData() {
		shape, _ := tensor.ShapeFromProto(data.GetShape()) // A malformed shape states nothing.
		f.Handle = append(slices.Clip(f.Handle), tensor.Spec{DType: tensor.DType(data.GetDtype()), Shape: shape})
	}
}

// Equal reports whether f and g state the same.
func (f Fact) Equal(g Fact) bool {
	sameSpec := func(a, b tensor.Spec) bool { return a.DType == b.DType && a.Shape.Equal(b.Shape) }
	return f.DType == g.DType && f.Shape.Equal(g.Shape) && slices.EqualFunc(f.Handle, g.Handle, sameSpec) &&
		slices.Equal(f.Partial, g.Partial) &&
		(f.Value == g.Value || f.Value != nil && g.Value != nil && f.Value.Equal(g.Value))
}
