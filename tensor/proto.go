package tensor

import (
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// FromProto reads a tensor's wire form. The result shares p's tensor_content, so neither may be changed while the
// other is in use. Where p lists fewer values than its shape holds, the last one repeats, and none means zeros.
func FromProto(p *tfpb.TensorProto) (*Dense, error) {
	dtype := DType(p.GetDtype())
	if !dtype.IsValid() || dtype.IsRef() {
		return nil, status.Errorf(status.InvalidArgument, "a tensor cannot have dtype %v", dtype)
	}
	shape, err := ShapeFromProto(p.GetTensorShape())
	if err != nil {
		return nil, err
	}
	if !shape.IsKnown() {
		return nil, status.Errorf(status.InvalidArgument, "a tensor's shape must be fully known, not %v", shape)
	}
	content := p.GetTensorContent()
	if len(content) > 0 && dtype.IsPlain() && shape.Len() != 0 {
		return FromBytes(dtype, content, shape.dims...)
	}
	t, err := New(dtype, shape.dims...)
	switch {
	case err != nil || t.Len() == 0:
	case len(content) > 0:
		err = t.readRecords(content)
	default:
		err = t.readValues(p)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Dense) readValues(p *tfpb.TensorProto) (err error) {
	switch t.DType() {
	case Float32:
		repeatLast(elements[float32](t), copy(elements[float32](t), p.GetFloatVal()))
	case Float64:
		repeatLast(elements[float64](t), copy(elements[float64](t), p.GetDoubleVal()))
	case Bool:
		repeatLast(elements[bool](t), copy(elements[bool](t), p.GetBoolVal()))
	case Int64:
		narrow[int64](t, p.GetInt64Val())
	case Uint64:
		narrow[uint64](t, p.GetUint64Val())
	case Uint32:
		narrow[uint32](t, p.GetUint32Val())
	case Int32, QInt32:
		narrow[int32](t, p.GetIntVal())
	case Int16, Uint16, QInt16, QUint16:
		narrow[uint16](t, p.GetIntVal())
	case Int8, Uint8, QInt8, QUint8, Int4, Uint4:
		narrow[uint8](t, p.GetIntVal())
	case Float16, BFloat16:
		narrow[uint16](t, p.GetHalfVal())
	case Complex64:
		readPairs(t, p.GetScomplexVal())
	case Complex128:
		readPairs(t, p.GetDcomplexVal())
	case String:
		convert(t, p.GetStringVal(), func(b []byte) string { return string(b) })
	case Variant:
		convert(t, p.GetVariantVal(), boxFromProto)
	case Resource:
		convert(t, p.GetResourceHandleVal(), func(h *tfpb.ResourceHandleProto) *Handle {
			handle, problem := handleFromProto(h)
			if problem != nil {
				err = problem
			}
			return handle
		})
	default:
		narrow[uint8](t, p.GetFloat8Val())
	}
	return err
}

func repeatLast[T any](data []T, filled int) {
	if filled == 0 {
		return
	}
	for rest, n := data[filled-1:], 1; n < len(rest); n *= 2 {
		copy(rest[n:], rest[:n])
	}
}

type integers interface {
	uint8 | uint16 | int32 | uint32 | int64 | uint64
}

func narrow[T, V integers](t *Dense, values []V) {
	convert(t, values, func(v V) T { return T(v) })
}

func convert[T, V any](t *Dense, values []V, f func(V) T) {
	data := elements[T](t)
	n := min(len(data), len(values))
	for i, v := range values[:n] {
		data[i] = f(v)
	}
	repeatLast(data, n)
}

func readPairs[T float32 | float64](t *Dense, values []T) {
	data := elements[[2]T](t)
	n := min(len(data), len(values)/2)
	for i := range n {
		data[i] = [2]T(values[2*i:])
	}
	repeatLast(data, n)
}

// readRecords reads the tensor_content of a dtype that is not plain: every element's size as a varint, then their
// bytes.
func (t *Dense) readRecords(content []byte) error {
	damaged := status.Errorf(status.InvalidArgument, "the tensor_content of %v is damaged", t.Spec())
	body := content
	for range t.Len() {
		_, width := binary.Uvarint(body)
		if width <= 0 {
			return damaged
		}
		body = body[width:]
	}
	for i := range t.Len() {
		size, width := binary.Uvarint(content)
		if size > uint64(len(body)) {
			return damaged
		}
		if err := t.readRecord(i, body[:size]); status.CodeOf(err) == status.ResourceExhausted {
			return err
		} else if err != nil {
			return damaged
		}
		content, body = content[width:], body[size:]
	}
	if len(body) > 0 {
		return damaged
	}
	return nil
}

func (t *Dense) readRecord(i int, record []byte) (err error) {
	switch t.DType() {
	case String:
		elements[string](t)[i] = string(record)
	case Resource:
		p := new(tfpb.ResourceHandleProto)
		if err = wire.Decode(record, p); err == nil {
			elements[*Handle](t)[i], err = handleFromProto(p)
		}
	default:
		p := new(tfpb.VariantTensorDataProto)
		err = wire.Decode(record, p)
		elements[Box](t)[i] = boxFromProto(p)
	}
	return err
}

func boxFromProto(p *tfpb.VariantTensorDataProto) Box {
	if p.GetTypeName() == "" {
		return Box{}
	}
	return Box{Encoded{p}}
}

func (b Box) proto() *tfpb.VariantTensorDataProto {
	if b.Value == nil {
		return new(tfpb.VariantTensorDataProto)
	}
	return b.Value.Encode()
}

func (b Box) equal(c Box) bool { return proto.Equal(b.proto(), c.proto()) }

func handleFromProto(p *tfpb.ResourceHandleProto) (*Handle, error) {
	h := &Handle{
		Device: p.GetDevice(), Container: p.GetContainer(), Name: p.GetName(),
		Type: p.GetMaybeTypeName(), Hash: p.GetHashCode(),
	}
	for _, c := range p.GetDtypesAndShapes() {
		shape, err := ShapeFromProto(c.GetShape())
		if err != nil {
			return nil, err
		}
		h.Contents = append(h.Contents, Spec{DType(c.GetDtype()), shape})
	}
	return h, nil
}

func (h *Handle) proto() *tfpb.ResourceHandleProto {
	if h == nil {
		return new(tfpb.ResourceHandleProto)
	}
	p := &tfpb.ResourceHandleProto{
		Device: h.Device, Container: h.Container, Name: h.Name, MaybeTypeName: h.Type, HashCode: h.Hash,
	}
	for _, c := range h.Contents {
		p.DtypesAndShapes = append(p.DtypesAndShapes,
			&tfpb.ResourceHandleProto_DtypeAndShape{Dtype: tfpb.DataType(c.DType), Shape: c.Shape.Proto()})
	}
	return p
}

// Proto returns t's wire form. The elements of a plain dtype go in tensor_content, which shares t's memory.
func (t *Dense) Proto() *tfpb.TensorProto {
	if !t.DType().IsPlain() {
		return t.ListProto()
	}
	return &tfpb.TensorProto{Dtype: tfpb.DataType(t.DType()), TensorShape: t.Shape().Proto(), TensorContent: t.Bytes()}
}

// ListProto returns t's wire form with a copy of the elements in the repeated field of their dtype, such as float_val.
func (t *Dense) ListProto() *tfpb.TensorProto {
	p := &tfpb.TensorProto{Dtype: tfpb.DataType(t.DType()), TensorShape: t.Shape().Proto()}
	if t.DType().IsFloat() && t.DType().Size() == 1 {
		p.Float8Val = list(t, same[byte])
		return p
	}
	switch t.DType().Storage() {
	case Float32:
		p.FloatVal = list(t, same[float32])
	case Float64:
		p.DoubleVal = list(t, same[float64])
	case Bool:
		p.BoolVal = list(t, same[bool])
	case Int64:
		p.Int64Val = list(t, same[int64])
	case Uint64:
		p.Uint64Val = list(t, same[uint64])
	case Uint32:
		p.Uint32Val = list(t, same[uint32])
	case Int32:
		p.IntVal = list(t, same[int32])
	case Int16:
		p.IntVal = list(t, widen[int16])
	case Uint16:
		p.IntVal = list(t, widen[uint16])
	case Int8:
		p.IntVal = list(t, widen[int8])
	case Uint8:
		p.IntVal = list(t, widen[uint8])
	case Float16, BFloat16:
		p.HalfVal = list(t, widen[uint16])
	case Complex64:
		p.ScomplexVal = list(t.view(Float32, 0, 2*t.Len(), nil), same[float32])
	case Complex128:
		p.DcomplexVal = list(t.view(Float64, 0, 2*t.Len(), nil), same[float64])
	case String:
		p.StringVal = list(t, func(s string) []byte { return []byte(s) })
	case Resource:
		p.ResourceHandleVal = list(t, (*Handle).proto)
	case Variant:
		p.VariantVal = list(t, Box.proto)
	}
	return p
}

func same[T any](v T) T { return v }

func widen[T int8 | uint8 | int16 | uint16](v T) int32 { return int32(v) }

func list[T, V any](t *Dense, f func(T) V) []V {
	values := make([]V, t.Len())
	for i, v := range elements[T](t) {
		values[i] = f(v)
	}
	return values
}
