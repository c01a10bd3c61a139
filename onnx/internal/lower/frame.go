package lower

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

// A frame holds the names of one graph or function body.
type frame struct {
	parent *frame // nil in the main graph and in functions
	depth  int
	opsets map[string]int
	values map[string]*value
	// arguments holds the attributes of the call that is being expanded.
	arguments map[string]*onnxpb.AttributeProto
	// ranks holds what the model declares, for values whose rank cannot be inferred.
	ranks map[string]int
	// unread counts the reads of each name that are still to be lowered. Only the main graph has it.
	unread map[string]int
}

// find returns the value of a name. It is nil for an optional input of a function that the call leaves out.
func (f *frame) find(name string) *value {
	for ; f != nil; f = f.parent {
		if x, ok := f.values[name]; ok {
			return x
		}
	}
	invalid("nothing before this point defines %q", name)
	return nil
}

func (f *frame) declare(lists ...[]*onnxpb.ValueInfoProto) {
	f.ranks = map[string]int{}
	for _, info := range slices.Concat(lists...) {
		// Some producers write an empty shape for an unknown one.
		if rank := len(info.GetType().GetTensorType().GetShape().GetDim()); rank > 0 {
			f.ranks[info.GetName()] = rank
		}
	}
}

func (f *frame) define(name string, x *value) {
	if _, ok := f.values[name]; ok {
		invalid("%q is defined twice", name)
	}
	if rank, ok := f.ranks[name]; ok && x != nil && x.isTensor() && x.shape().Rank() < 0 {
		x = x.ensure(tensor.ShapeOfRank(rank))
	}
	f.values[name] = x
}

// countReads counts the reads of each name. Those of outputs and subgraphs are never struck off.
func countReads(g *onnxpb.GraphProto) map[string]int {
	reads := map[string]int{}
	for pending := []*onnxpb.GraphProto{g}; len(pending) > 0; pending = pending[1:] {
		for _, info := range pending[0].Output {
			reads[info.GetName()]++
		}
		for _, n := range pending[0].Node {
			for _, name := range n.GetInput() {
				reads[name]++
			}
			for _, a := range n.GetAttribute() {
				if a.GetG() != nil {
					pending = append(pending, a.G)
				}
			}
		}
	}
	return reads
}

// release forgets the weights that no later node reads, since the graph may hold a rearranged copy instead.
func (f *frame) release(names []string) {
	if f.unread == nil {
		return
	}
	for _, name := range names {
		if f.unread[name]--; f.unread[name] == 0 && f.values[name].isWeight() {
			delete(f.values, name)
		}
	}
}

func (b *builder) defineInitializers(f *frame, g *onnxpb.GraphProto, take bool) {
	for i, p := range g.Initializer {
		check(b.ctx.Err())
		within("initializer", p.GetName(), func() { f.define(p.GetName(), b.decode(f, p)) })
		if take {
			g.Initializer[i] = nil
		}
	}
	for _, p := range g.SparseInitializer {
		check(b.ctx.Err())
		name := p.GetValues().GetName()
		within("initializer", name, func() { f.define(name, b.constant(must(codec.Sparse(p, b.folder)))) })
	}
}

// decode returns a tensor of the model. Those in subgraphs and functions, which may be lowered many times, are shared.
func (b *builder) decode(f *frame, p *onnxpb.TensorProto) *value {
	x := b.decoded[p]
	if x == nil {
		x = b.constant(must(codec.Tensor(p, b.folder)))
		x.name = p.GetName()
	}
	if f.depth > 0 {
		b.decoded[p] = x
	}
	return x
}

func (b *builder) lowerNodes(f *frame, nodes []*onnxpb.NodeProto) {
	outer := b.scope
	defer func() { b.scope = outer }()
	for _, p := range nodes {
		b.spend()
		name := p.GetName()
		if name == "" && len(p.GetOutput()) > 0 {
			name = p.Output[0]
		}
		b.scope = outer.SubScope(operationName(cmp.Or(p.GetName(), p.GetOpType())))
		within(p.GetOpType()+" node", name, func() { b.lowerNode(f, p) })
		f.release(p.GetInput())
	}
}

func (b *builder) lowerNode(f *frame, p *onnxpb.NodeProto) {
	n := &node{builder: b, frame: f, outputs: p.GetOutput(), attributes: map[string]*onnxpb.AttributeProto{}}
	for _, name := range p.GetInput() {
		var x *value
		if name != "" {
			x = f.find(name)
		}
		n.inputs = append(n.inputs, x)
	}
	for _, a := range p.GetAttribute() {
		if ref := a.GetRefAttrName(); ref == "" {
			n.attributes[a.GetName()] = a
		} else if given := f.arguments[ref]; given != nil {
			n.attributes[a.GetName()] = given
		}
	}
	var results []*value
	if function := b.functions.calledBy(p); function != nil {
		results = n.call(function)
	} else {
		n.version = f.version(canonical(p.GetDomain()))
		results = operators()[qualified(p.GetDomain(), p.GetOpType())](n)
	}
	for i, name := range n.outputs {
		switch {
		case name == "":
		case i >= len(results) || results[i] == nil:
			invalid("it cannot have output %d, %q", i, name)
		default:
			f.define(name, results[i])
		}
	}
}

func (f *frame) version(domain string) int {
	version, name := f.opsets[domain], cmp.Or(domain, "ai.onnx")
	if version < 1 {
		invalid("the model imports no version of the domain %s", name)
	}
	if version > latestOpset(domain) {
		unimplemented("the model needs version %d of %s, but the latest supported is %d", version, name, latestOpset(domain))
	}
	return version
}

// call expands a function in place of n.
func (n *node) call(function *onnxpb.FunctionProto) []*value {
	if len(n.inputs) > len(function.Input) {
		invalid("it has %d inputs, but the function takes %d", len(n.inputs), len(function.Input))
	}
	f := &frame{
		depth: n.frame.depth + 1, opsets: opsetsOf(function.OpsetImport), values: map[string]*value{},
		arguments: n.attributes,
	}
	checkDepth(f.depth)
	for domain, version := range n.frame.opsets {
		f.opsets[domain] = cmp.Or(f.opsets[domain], version)
	}
	for _, fallback := range function.AttributeProto {
		f.arguments[fallback.GetName()] = cmp.Or(f.arguments[fallback.GetName()], fallback)
	}
	for i, name := range function.Input {
		f.define(name, n.optional(i))
	}
	n.lowerNodes(f, function.Node)
	return each(function.Output, f.find)
}

// run lowers a subgraph of n on the given arguments, and returns its outputs.
func (n *node) run(g *onnxpb.GraphProto, args ...*value) []*value {
	if len(args) != len(g.Input) {
		invalid("the graph %q takes %d inputs, but is given %d", g.GetName(), len(g.Input), len(args))
	}
	outer := n.frame
	f := &frame{
		parent: outer, depth: outer.depth + 1, opsets: outer.opsets, arguments: outer.arguments,
		values: map[string]*value{},
	}
	checkDepth(f.depth)
	n.defineInitializers(f, g, false)
	for i, info := range g.Input {
		f.values[info.GetName()] = args[i]
	}
	f.declare(g.ValueInfo)
	n.lowerNodes(f, g.Node)
	return each(g.Output, func(info *onnxpb.ValueInfoProto) *value {
		x := f.find(info.GetName())
		if x == nil {
			invalid("the output %q of the graph %q is left out", info.GetName(), g.GetName())
		}
		return x
	})
}

// maxName keeps the names of operations, which repeat those of the nodes around them, from growing with a model's.
const maxName = 96

// operationName returns a valid name for an operation that resembles name.
func operationName(name string) string {
	isAlphanumeric := func(c rune) bool { return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }
	name = strings.Map(func(c rune) rune {
		if isAlphanumeric(c) || strings.ContainsRune("._-/", c) {
			return c
		}
		return '_'
	}, name[max(len(name)-maxName, 0):])
	return cmp.Or(strings.TrimLeft(name, "_-/"), "value")
}

// each returns f of each element.
func each[From, To any](elements []From, f func(From) To) []To {
	results := make([]To, len(elements))
	for i, element := range elements {
		results[i] = f(element)
	}
	return results
}
