package lower

import (
	"slices"
	"strings"

	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

// A node is one use of an operator, with its inputs and attributes resolved.
type node struct {
	*builder
	frame *frame
	// version is that of the operator's domain.
	version    int
	inputs     []*value // nil where left out
	outputs    []string
	attributes map[string]*onnxpb.AttributeProto
}

// optional returns input i, or nil.
func (n *node) optional(i int) *value {
	if i >= len(n.inputs) {
		return nil
	}
	return n.inputs[i]
}

// anyInput returns input i, which may be a sequence or an empty optional.
func (n *node) anyInput(i int) *value {
	if n.optional(i) == nil {
		invalid("input %d is missing", i)
	}
	return n.inputs[i]
}

// in returns input i, which must be a tensor.
func (n *node) in(i int) *value {
	if !n.anyInput(i).isTensor() {
		invalid("input %d is not a tensor", i)
	}
	return n.inputs[i]
}

// inRank is [node.in] for an input that must have the given rank.
func (n *node) inRank(i, rank int) *value {
	x := n.in(i)
	switch have := x.shape().Rank(); {
	case have < 0:
		return x.ensure(tensor.ShapeOfRank(rank))
	case have != rank:
		invalid("input %d has shape %v, but must have rank %d", i, x.shape(), rank)
	}
	return x
}

// inAtLeast is [node.in] for an input that must have the given rank or a higher one.
func (n *node) inAtLeast(i, rank int) *value {
	x := n.in(i)
	if x.rank() < rank {
		invalid("input %d has shape %v, but must have rank %d or more", i, x.shape(), rank)
	}
	return x
}

// all returns every input. There must be one at least.
func (n *node) all() []*value { return each(upTo(max(len(n.inputs), 1)), n.in) }

// wants reports whether output i is asked for.
func (n *node) wants(i int) bool { return i < len(n.outputs) && n.outputs[i] != "" }

func (n *node) has(name string) bool { return n.attributes[name] != nil }

func (n *node) require(names ...string) {
	for _, name := range names {
		if !n.has(name) {
			invalid("the attribute %q is missing", name)
		}
	}
}

// attribute returns the attribute of the given name and kind, or nil.
func (n *node) attribute(name string, kind onnxpb.AttributeProto_AttributeType) *onnxpb.AttributeProto {
	a := n.attributes[name]
	if a.GetType() != kind && a.GetType() != onnxpb.AttributeProto_UNDEFINED {
		invalid("the attribute %q has the type %v, not %v", name, a.GetType(), kind)
	}
	return a
}

func (n *node) int(name string, fallback int) int {
	if a := n.attribute(name, onnxpb.AttributeProto_INT); a != nil {
		return int(a.GetI())
	}
	return fallback
}

// positive returns a required attribute that is a size.
func (n *node) positive(name string) int {
	n.require(name)
	return checkSize(name, n.int(name, 0), 1)
}

// size returns an attribute that is a size of at least least, which is also its default.
func (n *node) size(name string, least int) int { return checkSize(name, n.int(name, least), least) }

// maxSize bounds the sizes in attributes, so that the products of a few do not overflow.
const maxSize = 1 << 24

func checkSize(name string, size, least int) int {
	if size < least || size > maxSize {
		invalid("%s has the value %d, which is not from %d to %d", name, size, least, maxSize)
	}
	return size
}

func (n *node) flag(name string) bool { return n.int(name, 0) != 0 }

func (n *node) float(name string, fallback float64) float64 {
	if a := n.attribute(name, onnxpb.AttributeProto_FLOAT); a != nil {
		return float64(a.GetF())
	}
	return fallback
}

func (n *node) text(name, fallback string) string {
	if a := n.attribute(name, onnxpb.AttributeProto_STRING); a != nil {
		return string(a.S)
	}
	return fallback
}

// choice returns a string attribute that must be one of the choices. The first is its default.
func (n *node) choice(name string, choices ...string) string {
	text := n.text(name, "")
	if text == "" {
		return choices[0]
	}
	if !slices.Contains(choices, text) {
		invalid("the attribute %q is %q, but must be one of %s", name, text, strings.Join(choices, ", "))
	}
	return text
}

func (n *node) ints(name string) []int {
	return each(n.attribute(name, onnxpb.AttributeProto_INTS).GetInts(), func(v int64) int { return int(v) })
}

// intsOr returns a list attribute that must have count elements. Each is fallback by default.
func (n *node) intsOr(name string, count, fallback int) []int {
	values := n.ints(name)
	if len(values) == 0 {
		return slices.Repeat([]int{fallback}, count)
	}
	if len(values) != count {
		invalid("the attribute %q has %d values, not %d", name, len(values), count)
	}
	return values
}

func (n *node) floats(name string) []float32 {
	return n.attribute(name, onnxpb.AttributeProto_FLOATS).GetFloats()
}

func (n *node) texts(name string) []string {
	return each(n.attribute(name, onnxpb.AttributeProto_STRINGS).GetStrings(), func(s []byte) string { return string(s) })
}

func (n *node) tensor(name string) *value {
	n.require(name)
	return n.decode(n.frame, n.attribute(name, onnxpb.AttributeProto_TENSOR).GetT())
}

func (n *node) graph(name string) *onnxpb.GraphProto {
	g := n.attribute(name, onnxpb.AttributeProto_GRAPH).GetG()
	if g == nil {
		invalid("the graph %q is missing", name)
	}
	return g
}

// dtype returns an attribute that is an element type.
func (n *node) dtype(name string, fallback tensor.DType) tensor.DType {
	if code := n.int(name, 0); code != 0 || fallback == tensor.Invalid {
		return must(codec.DType(code))
	}
	return fallback
}

// listed returns the integer vector that early versions of an operator have as an attribute and later ones as input i.
// It is nil if there is neither.
func (n *node) listed(name string, i int) *value {
	if n.has(name) {
		return n.integers(n.ints(name))
	}
	if n.optional(i) == nil {
		return nil
	}
	return n.in(i).cast(tensor.Int64).flat()
}
