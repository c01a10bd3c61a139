package wire

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/tfpb"
)

const (
	// minShared is the size from which a tensor's contents are worth leaving where they are.
	minShared = 4 << 10
	// alignment suits every element type. Shared contents move back to it over their own tags and lengths, which take
	// at least 3 bytes at each of 4 levels.
	alignment = 8
)

// ShareGraph parses a GraphDef whose large tensors go on sharing data, which it takes over. protobuf would copy them,
// and so double the memory that loading takes.
func ShareGraph(data []byte) (*tfpb.GraphDef, error) {
	def := new(tfpb.GraphDef)
	return def, share(data, def, 1, def.GetNode)
}

// ShareFunction is [ShareGraph] for a FunctionDef.
func ShareFunction(data []byte) (*tfpb.FunctionDef, error) {
	def := new(tfpb.FunctionDef)
	return def, share(data, def, 3, def.GetNodeDef)
}

// share parses m, whose field of the given number is what nodes returns.
func share(data []byte, m proto.Message, field protowire.Number, nodes func() []*tfpb.NodeDef) error {
	// NodeDef.attr, the value of a map entry, AttrValue.tensor, TensorProto.tensor_content.
	path := []protowire.Number{field, 5, 2, 8, 4}
	if weight(data, path) <= len(data)/2 { // sharing would keep more alive than it saves
		return Unmarshal(data, m)
	}
	s := stripper{data: data}
	rest, ok := s.strip(0, len(data), path)
	if !ok {
		return Unmarshal(data, m)
	}
	if err := Unmarshal(rest, m); err != nil {
		return err
	}
	for _, n := range nodes() {
		for _, v := range n.Attr {
			if t := v.GetTensor(); len(t.GetTensorContent()) > 0 {
				t.TensorContent = s.redeem(t.TensorContent)
			}
		}
	}
	return nil
}

// weight returns the total size of the large bytes fields at the end of a path.
func weight(data []byte, path []protowire.Number) (total int) {
	if len(data) < minShared {
		return 0
	}
	if len(path) == 0 {
		return len(data)
	}
	for value := range Values(data, path[0]) {
		total += weight(value, path[1:])
	}
	return total
}

// stripper copies a message with a ticket in place of each bytes field at the end of a path.
type stripper struct {
	data  []byte
	spans [][2]int // of data, by ticket
}

// strip returns a copy of data[start:end], and whether that is a well-formed message as far as it looked.
func (s *stripper) strip(start, end int, path []protowire.Number) (out []byte, ok bool) {
	if len(path) == 0 {
		s.spans = append(s.spans, [2]int{start, end})
		return binary.AppendUvarint(nil, uint64(len(s.spans)-1)), true
	}
	for start < end {
		field := s.data[start:end]
		number, kind, size := protowire.ConsumeField(field)
		if size < 0 {
			return nil, false
		}
		start += size
		if number != path[0] || kind != protowire.BytesType {
			out = append(out, field[:size]...)
			continue
		}
		_, _, tagSize := protowire.ConsumeTag(field)
		value, _ := protowire.ConsumeBytes(field[tagSize:])
		if value, ok = s.strip(start-len(value), start, path[1:]); !ok {
			return nil, false
		}
		out = protowire.AppendBytes(append(out, field[:tagSize]...), value)
	}
	return out, true
}

// redeem returns the bytes that a ticket stands for.
func (s *stripper) redeem(ticket []byte) []byte {
	i, _ := binary.Uvarint(ticket)
	start, content := s.spans[i][0], s.data[s.spans[i][0]:s.spans[i][1]]
	if len(content) < minShared {
		return bytes.Clone(content)
	}
	start -= int(uintptr(unsafe.Pointer(&content[0])) % alignment)
	end := start + copy(s.data[start:], content)
	return s.data[start:end:end]
}
