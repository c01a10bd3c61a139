package importer

import (
	"bytes"
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/proto/tfpb"
)

const (
	// minShared is the size from which a tensor's contents are worth leaving where they are.
	minShared = 4 << 10
	// alignment suits every element type. Shared contents move back to it over their own tags and lengths, which take
	// at least 3 bytes at each of 5 levels.
	alignment = 8
)

// parseInPlace parses a binary GraphDef whose large tensors go on sharing data, which it takes over. protobuf would
// copy them, and so double the memory that loading takes.
func parseInPlace(data []byte) (*tfpb.GraphDef, error) {
	// GraphDef.node, NodeDef.attr, the value of a map entry, AttrValue.tensor, TensorProto.tensor_content.
	path := []protowire.Number{1, 5, 2, 8, 4}
	s := stripper{data: data}
	def := new(tfpb.GraphDef)
	rest, ok := s.strip(0, len(data), path)
	if !ok || s.shared < len(data)/2 { // sharing would keep more alive than it saves
		if err := unmarshal(data, def); err != nil {
			return nil, err
		}
		return def, nil
	}
	if err := unmarshal(rest, def); err != nil {
		return nil, err
	}
	for _, n := range def.Node {
		for _, v := range n.Attr {
			if t := v.GetTensor(); len(t.GetTensorContent()) > 0 {
				t.TensorContent = s.redeem(t.TensorContent)
			}
		}
	}
	return def, nil
}

// stripper copies a message with a ticket in place of each bytes field at the end of a path.
type stripper struct {
	data   []byte
	spans  [][2]int // of data, by ticket
	shared int      // the total size of the large ones
}

// strip returns a copy of data[start:end], and whether that is a well-formed message as far as it looked.
func (s *stripper) strip(start, end int, path []protowire.Number) (out []byte, ok bool) {
	if len(path) == 0 {
		if end-start >= minShared {
			s.shared += end - start
		}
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
	start -= start % alignment
	end := start + copy(s.data[start:], content)
	return s.data[start:end:end]
}
