package graph

import (
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

// Node is the state of an operation at one moment, for programs that walk whole graphs and cannot afford the copies
// that the methods of [Operation] make. An edit replaces the operation's Node and never changes it. Its user must not
// change it either, nor anything that it refers to.
type Node struct {
	Op         *Operation
	Name, Type string
	Def        *tfpb.OpDef
	Attrs      opdef.Attrs // validated, with defaults
	FullType   *tfpb.FullTypeDef

	Device string
	// Assigned is set if Device is where the operation has been placed, and not merely a request.
	Assigned bool

	Inputs  []Tensor
	Control []*Operation

	InTypes, OutTypes []tensor.DType
	// Facts is what is known of each output without running the graph.
	Facts []shapeinfer.Fact

	declared []shapeinfer.Fact // what was stated of the outputs, which outlasts edits; nil if nothing was
	constant *constant         // nil unless Type is Const
	extra    *tfpb.NodeDef     // the debug information and unknown fields of an imported operation, if any
}

// constant decodes a value at most once, and only if it is wanted: a few bytes can stand for a huge tensor.
type constant struct {
	mu    sync.Mutex
	value *tensor.Dense
}

// Value returns the value of a Const, which is the same tensor every time and must not be changed. For any other op it
// returns nil.
func (n *Node) Value() (*tensor.Dense, error) {
	c := n.constant
	if c == nil {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.value != nil {
		return c.value, nil
	}
	value, err := decode(n.Attrs["value"].GetTensor())
	if err == nil && value.DType() != n.OutTypes[0] {
		err = invalid("the value is %v, but attribute \"dtype\" is %v", value.DType(), n.OutTypes[0])
	}
	if err != nil {
		return nil, n.Op.Wrap(err)
	}
	c.value = value
	return value, nil
}

// decode is [tensor.FromProto], but shares a full list of floats as well as packed contents.
func decode(p *tfpb.TensorProto) (*tensor.Dense, error) {
	if floats := p.GetFloatVal(); len(floats) > 1 && p.Dtype == tfpb.DataType_DT_FLOAT && len(p.TensorContent) == 0 {
		if shape, err := tensor.ShapeFromProto(p.TensorShape); err == nil && shape.Len() == len(floats) {
			return tensor.FromSlice(floats, shape.Dims()...)
		}
	}
	return tensor.FromProto(p)
}

// An operation must share a device with each one that its ColocationAttr, a list of strings, names after
// ColocationPrefix.
const (
	ColocationAttr   = "_class"
	ColocationPrefix = "loc:@"
)

// Colocations returns the names of the operations that this one must share a device with.
func (n *Node) Colocations() []string {
	var names []string
	for _, group := range n.Attrs.Strings(ColocationAttr) {
		if name, ok := strings.CutPrefix(group, ColocationPrefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// sources yields each edge into n: the tensor, whose index is ControlIndex for a control edge, and where it arrives.
func (n *Node) sources(yield func(Tensor, Consumer) bool) {
	for i, t := range n.Inputs {
		if t.Op != nil && !yield(t, Consumer{n.Op, i}) {
			return
		}
	}
	for _, op := range n.Control {
		if !yield(Tensor{op, ControlIndex}, Consumer{n.Op, ControlIndex}) {
			return
		}
	}
}

// distinct returns the first occurrence of each operation.
func distinct(ops []*Operation) []*Operation {
	if len(ops) <= 1 {
		return slices.Clone(ops)
	}
	seen := make(map[*Operation]bool, len(ops))
	return slices.DeleteFunc(slices.Clone(ops), func(op *Operation) bool {
		repeated := seen[op]
		seen[op] = true
		return repeated
	})
}
