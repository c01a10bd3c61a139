package graph

import (
	"io"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// GraphDef returns the graph as a wire message, with operations in the order in which they were added and functions
// sorted by name. The caller owns the result, except that the packed contents of operations' tensor attributes are the
// graph's own bytes and must not be overwritten.
func (g *Graph) GraphDef() *tfpb.GraphDef {
	s := g.Snapshot()
	def := &tfpb.GraphDef{Node: make([]*tfpb.NodeDef, len(s.Nodes)), Library: s.Library.Proto(), Versions: s.Versions.Proto()}
	for i, n := range s.Nodes {
		def.Node[i] = n.NodeDef()
	}
	return def
}

// MarshalBinary returns the serialized [Graph.GraphDef]. Equal graphs give equal bytes.
func (g *Graph) MarshalBinary() ([]byte, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(g.GraphDef())
	if err != nil {
		return nil, invalid("serializing the graph: %w", err)
	}
	return data, nil
}

// WriteTo writes what [Graph.MarshalBinary] returns.
func (g *Graph) WriteTo(w io.Writer) (int64, error) {
	data, err := g.MarshalBinary()
	if err != nil {
		return 0, err
	}
	n, err := w.Write(data)
	return int64(n), status.Wrapf(err, "writing the graph")
}

// NodeDef returns op as a wire message, on the terms of [Graph.GraphDef].
func (op *Operation) NodeDef() *tfpb.NodeDef { return op.Node().NodeDef() }

// NodeDef returns the node as a wire message, on the terms of [Graph.GraphDef]. Control inputs are sorted by name.
func (n *Node) NodeDef() *tfpb.NodeDef {
	def := new(tfpb.NodeDef)
	if n.extra != nil {
		def = proto.CloneOf(n.extra)
	}
	def.Name, def.Op, def.Device = n.Name, n.Type, n.Device
	if n.FullType != nil {
		def.ExperimentalType = proto.CloneOf(n.FullType)
	}
	for from := range n.sources {
		name := from.Op.Name()
		switch {
		case from.Index == ControlIndex:
			name = "^" + name
		case from.Index > 0:
			name += ":" + strconv.Itoa(from.Index)
		}
		def.Input = append(def.Input, name)
	}
	slices.Sort(def.Input[len(def.Input)-len(n.Control):])
	if len(n.Attrs) > 0 {
		def.Attr = make(map[string]*tfpb.AttrValue, len(n.Attrs))
	}
	for name, v := range n.Attrs {
		def.Attr[name] = cloneValue(v)
	}
	return def
}

// cloneValue copies everything but a tensor's packed contents.
func cloneValue(v *tfpb.AttrValue) *tfpb.AttrValue {
	t := v.GetTensor()
	if len(t.GetTensorContent()) == 0 {
		return proto.CloneOf(v)
	}
	return mustValue(&tfpb.TensorProto{
		Dtype: t.Dtype, TensorShape: proto.CloneOf(t.TensorShape), VersionNumber: t.VersionNumber,
		TensorContent: slices.Clip(t.TensorContent),
	})
}
