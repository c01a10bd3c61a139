package codec

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
)

const (
	// maxModel is the most that protobuf allows a message. Larger models keep their weights in other files.
	maxModel = math.MaxInt32
	// batchBytes is how much of a message is collected before it is parsed.
	batchBytes = 64 << 10

	graphField, initializerField, rawDataField = 7, 5, 9
)

// ReadModel parses a model as it reads it. Each weight goes straight into memory of its own, so there is never a second
// copy, and one that is no longer needed can be freed. size is the length of r, or negative if that is not known.
func ReadModel(ctx context.Context, r io.Reader, size int64) (*onnxpb.ModelProto, error) {
	if size > maxModel {
		return nil, status.Errorf(status.ResourceExhausted,
			"the file has %d bytes, but a model can have at most %d, apart from external data", size, maxModel)
	}
	s := &stream{ctx: ctx, r: bufio.NewReaderSize(r, batchBytes), open: size < 0}
	if s.open {
		size = maxModel
	}
	model := new(onnxpb.ModelProto)
	err := s.message(model, size, graphField, func(end int64) error {
		if model.Graph == nil {
			model.Graph = new(onnxpb.GraphProto)
		}
		return s.message(model.Graph, end, initializerField, func(end int64) error {
			t := new(onnxpb.TensorProto)
			model.Graph.Initializer = append(model.Graph.Initializer, t)
			if err := budget.Admit(1, 1<<10); err != nil {
				return err
			}
			return s.message(t, end, rawDataField, func(end int64) (err error) {
				t.RawData, err = s.appendTo(nil, end)
				return err
			})
		})
	})
	if errors.Is(err, errDamaged) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, invalid("not an ONNX model, or a truncated or damaged one, at byte %d", s.at)
	}
	return model, status.Convert(err)
}

var errDamaged = errors.New("damaged")

type stream struct {
	ctx  context.Context
	r    *bufio.Reader
	at   int64
	open bool // the length is not known
}

func (s *stream) varint() (uint64, error) {
	ahead, err := s.r.Peek(binary.MaxVarintLen64)
	v, n := protowire.ConsumeVarint(ahead)
	switch {
	case n < 0 && err != nil:
		return 0, err
	case n < 0:
		return 0, errDamaged
	}
	s.at += int64(n)
	_, err = s.r.Discard(n)
	return v, err
}

// appendTo appends the bytes up to the position end.
func (s *stream) appendTo(data []byte, end int64) ([]byte, error) {
	n := int(end - s.at)
	if err := budget.Admit(n, 1); err != nil {
		return nil, err
	}
	data = slices.Grow(data, n)[:len(data)+n]
	read, err := io.ReadFull(s.r, data[len(data)-n:])
	s.at += int64(read)
	return data, err
}

// message merges the fields up to the position end into m, except that descend reads those with the special number.
func (s *stream) message(m proto.Message, end int64, special protowire.Number, descend func(end int64) error) error {
	var batch []byte
	for s.at < end {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		if _, err := s.r.Peek(1); errors.Is(err, io.EOF) && s.open && end == maxModel {
			break
		}
		tag, err := s.varint()
		if err != nil {
			return err
		}
		number, kind := protowire.DecodeTag(tag)
		header, length, err := s.header(kind)
		switch {
		case err != nil:
		case number < 1 || s.at > end || length > uint64(end-s.at):
			err = errDamaged
		case number == special && kind == protowire.BytesType:
			err = descend(s.at + int64(length))
		default:
			batch, err = s.appendTo(append(protowire.AppendVarint(batch, tag), header...), s.at+int64(length))
		}
		if err == nil && len(batch) >= batchBytes {
			batch, err = nil, wire.Unmarshal(batch, m)
		}
		if err != nil {
			return err
		}
	}
	return wire.Unmarshal(batch, m)
}

// header reads the number that follows a field's tag, if there is one, and returns it with the bytes still to come.
func (s *stream) header(kind protowire.Type) (header []byte, length uint64, err error) {
	switch kind {
	case protowire.Fixed32Type:
		return nil, 4, nil
	case protowire.Fixed64Type:
		return nil, 8, nil
	case protowire.VarintType, protowire.BytesType:
		v, err := s.varint()
		if kind == protowire.BytesType {
			length = v
		}
		return protowire.AppendVarint(nil, v), length, err
	}
	return nil, 0, errDamaged
}
