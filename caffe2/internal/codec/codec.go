// Package codec converts blobs to and from Caffe2's wire form.
package codec

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The values of BlobProto.type.
const (
	tensorType = "Tensor"
	stringType = "std::string"
)

// Encode calls emit with each chunk of a tensor or string. A chunk holds at most size elements, or all of them if size
// is not positive.
func Encode(name string, value any, size int, emit func(*caffe2pb.BlobProto) error) error {
	switch v := value.(type) {
	case string:
		return emit(&caffe2pb.BlobProto{Name: &name, Type: new(stringType), Content: []byte(v)})
	case *tensor.Dense:
		if size <= 0 || size > v.Len() {
			size = max(v.Len(), 1)
		}
		for begin := 0; begin < max(v.Len(), 1); begin += size {
			p, err := encodeRange(v, begin, min(begin+size, v.Len()))
			if err != nil {
				return err
			}
			p.Name = &name
			if err := emit(&caffe2pb.BlobProto{Name: &name, Type: new(tensorType), Tensor: p}); err != nil {
				return err
			}
		}
		return nil
	}
	return status.Errorf(status.InvalidArgument, "blob %q holds a %T; only tensors and strings can be serialised",
		name, value)
}

func convert[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}

func widen[T int8 | uint8 | int16 | uint16](t *tensor.Dense, begin, end int) []int32 {
	return convert(tensor.MustData[T](t)[begin:end], func(v T) int32 { return int32(v) })
}

func encodeRange(t *tensor.Dense, begin, end int) (*caffe2pb.TensorProto, error) {
	kind, err := dataType(t.DType())
	if err != nil {
		return nil, err
	}
	p := &caffe2pb.TensorProto{
		Dims:         convert(t.Dims(), func(d int) int64 { return int64(d) }),
		DataType:     &kind,
		DeviceDetail: &caffe2pb.DeviceOption{DeviceType: new(int32)},
		Segment:      &caffe2pb.TensorProto_Segment{Begin: new(int64(begin)), End: new(int64(end))},
	}
	switch t.DType() {
	case tensor.Float32:
		p.FloatData = tensor.MustData[float32](t)[begin:end]
	case tensor.Float64:
		p.DoubleData = tensor.MustData[float64](t)[begin:end]
	case tensor.Int64:
		p.Int64Data = tensor.MustData[int64](t)[begin:end]
	case tensor.Int32:
		p.Int32Data = tensor.MustData[int32](t)[begin:end]
	case tensor.Int16:
		p.Int32Data = widen[int16](t, begin, end)
	case tensor.Uint16:
		p.Int32Data = widen[uint16](t, begin, end)
	case tensor.Int8:
		p.Int32Data = widen[int8](t, begin, end)
	case tensor.Float16:
		p.Int32Data = convert(tensor.MustData[tensor.F16](t)[begin:end], func(v tensor.F16) int32 { return int32(v.Bits) })
	case tensor.String:
		p.StringData = convert(tensor.MustData[string](t)[begin:end], func(s string) []byte { return []byte(s) })
	default: // Uint8 and Bool
		p.Int32Data = convert(t.Bytes()[begin:end], func(b byte) int32 { return int32(b) })
	}
	return p, nil
}

// An Assembler joins the chunks of one blob, which may come in any order. The zero value is ready.
//
// It allocates the blob only once the chunks are known to cover it, so a small file cannot claim much memory.
type Assembler struct {
	text   *string
	dims   []int
	total  int
	chunks []chunk
}

type chunk struct {
	begin    int
	elements *tensor.Dense
}

func damaged(format string, args ...any) error {
	return status.Errorf(status.DataLoss, format, args...)
}

// Add takes one chunk, whose memory it may keep.
func (a *Assembler) Add(p *caffe2pb.BlobProto) error {
	if a.text != nil || p.GetType() == stringType && len(a.chunks) > 0 {
		return damaged("a string blob has more than one record")
	}
	switch p.GetType() {
	case stringType:
		a.text = new(string(p.GetContent()))
		return nil
	case tensorType, "TensorCPU", "TensorCUDA":
		return a.addTensor(p.GetTensor())
	}
	return status.Errorf(status.Unimplemented, "a blob of type %q cannot be read; tensors and strings can", p.GetType())
}

func (a *Assembler) addTensor(p *caffe2pb.TensorProto) error {
	if p == nil {
		return damaged("the blob's tensor is missing")
	}
	dims := convert(p.GetDims(), func(d int64) int { return int(d) })
	total, err := tensor.Count(dims)
	if err != nil {
		return err
	}
	elements, err := decodeElements(p)
	if err != nil {
		return err
	}
	begin, end := int64(0), int64(total)
	if p.GetSegment() != nil {
		begin, end = p.GetSegment().GetBegin(), p.GetSegment().GetEnd()
	}
	if begin < 0 || end < begin || end > int64(total) || end-begin != int64(elements.Len()) {
		return damaged("a chunk for elements %d to %d of %v holds %d values", begin, end, dims, elements.Len())
	}
	if len(a.chunks) > 0 && (!slices.Equal(dims, a.dims) || elements.DType() != a.chunks[0].elements.DType()) {
		return damaged("chunks disagree: %v%v and %v%v", a.chunks[0].elements.DType(), a.dims, elements.DType(), dims)
	}
	a.dims, a.total, a.chunks = dims, total, append(a.chunks, chunk{int(begin), elements})
	return nil
}

// Value returns the string or tensor, or DataLoss unless the chunks hold each element exactly once.
func (a *Assembler) Value() (any, error) {
	if a.text != nil {
		return *a.text, nil
	}
	slices.SortFunc(a.chunks, func(x, y chunk) int { return x.begin - y.begin })
	next := 0
	for _, c := range a.chunks {
		if c.begin != next {
			return nil, damaged("a chunk starts at element %d, where %d is due", c.begin, next)
		}
		next += c.elements.Len()
	}
	switch {
	case len(a.chunks) == 0 || next != a.total:
		return nil, damaged("%d chunks hold %d of %d elements", len(a.chunks), next, a.total)
	case len(a.chunks) == 1:
		return a.chunks[0].elements.Reshape(a.dims...)
	}
	whole, err := tensor.New(a.chunks[0].elements.DType(), a.total)
	if err != nil {
		return nil, err
	}
	for _, c := range a.chunks {
		part, err := whole.Slice(c.begin, c.begin+c.elements.Len())
		if err != nil {
			return nil, err
		}
		if err := part.CopyFrom(c.elements); err != nil {
			return nil, err
		}
	}
	return whole.Reshape(a.dims...)
}

func narrow[T int8 | uint8 | int16 | uint16](values []int32) *tensor.Dense {
	return tensor.Vector(convert(values, func(v int32) T { return T(v) })...)
}

// decodeElements returns the elements that p holds, as a vector.
func decodeElements(p *caffe2pb.TensorProto) (*tensor.Dense, error) {
	dtype, err := DType(int(p.GetDataType()))
	if err != nil {
		return nil, err
	}
	if p.GetDataFormat() != uint32(caffe2pb.TensorProto_FMT_PROTOBUF) {
		return decodeBFloat16(p, dtype)
	}
	if raw := slices.Concat(p.GetByteData(), p.GetRawData()); len(raw) > 0 && dtype.IsPlain() && dtype != tensor.Bool {
		return tensor.FromBytes(dtype, raw, len(raw)/dtype.Size())
	}
	ints := p.GetInt32Data()
	switch dtype {
	case tensor.Float32:
		return tensor.Vector(p.GetFloatData()...), nil
	case tensor.Float64:
		return tensor.Vector(p.GetDoubleData()...), nil
	case tensor.Int64:
		return tensor.Vector(p.GetInt64Data()...), nil
	case tensor.Int32:
		return tensor.Vector(ints...), nil
	case tensor.Int16:
		return narrow[int16](ints), nil
	case tensor.Uint16:
		return narrow[uint16](ints), nil
	case tensor.Int8:
		return narrow[int8](ints), nil
	case tensor.Uint8:
		return narrow[uint8](ints), nil
	case tensor.Float16:
		return narrow[uint16](ints).Bitcast(dtype)
	case tensor.Bool:
		if raw := p.GetByteData(); len(raw) > 0 {
			return tensor.Vector(convert(raw, func(b byte) bool { return b != 0 })...), nil
		}
		return tensor.Vector(convert(ints, func(v int32) bool { return v != 0 })...), nil
	default:
		return tensor.Vector(convert(p.GetStringData(), func(s []byte) string { return string(s) })...), nil
	}
}

func decodeBFloat16(p *caffe2pb.TensorProto, dtype tensor.DType) (*tensor.Dense, error) {
	if p.GetDataFormat() != uint32(caffe2pb.TensorProto_FMT_BFLOAT16) || dtype != tensor.Float32 {
		return nil, status.Errorf(status.Unimplemented, "data format %d is not known for %v", p.GetDataFormat(), dtype)
	}
	raw := p.GetRawData()
	values := make([]float32, len(raw)/2)
	for i := range values {
		values[i] = tensor.BF16{Bits: binary.LittleEndian.Uint16(raw[2*i:])}.Float32()
	}
	return tensor.Vector(values...), nil
}
