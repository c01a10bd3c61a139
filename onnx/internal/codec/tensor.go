package codec

import (
	"io/fs"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Tensor reads a tensor, which may share p's memory. External data comes from folder, which may be nil.
func Tensor(p *onnxpb.TensorProto, folder fs.FS) (*tensor.Dense, error) {
	dtype, err := DType(int(p.GetDataType()))
	if err != nil {
		return nil, err
	}
	dims := toInts(p.Dims)
	count, err := tensor.Count(dims)
	switch {
	case err != nil:
		return nil, err
	case p.Segment != nil:
		return nil, status.Errorf(status.Unimplemented, "tensors in segments are not supported")
	case dtype == tensor.String:
		return stringTensor(p.StringData, count, dims)
	}
	nibbles := dtype == tensor.Int4 || dtype == tensor.Uint4
	if nibbles {
		count = count/2 + count%2
	}
	data := p.RawData
	if p.GetDataLocation() == onnxpb.TensorProto_EXTERNAL {
		data, err = readExternal(folder, p.ExternalData, count, dtype.Size())
	} else if len(data) == 0 {
		data = listedBytes(p, dtype)
	}
	switch {
	case err != nil:
		return nil, err
	case len(data)/dtype.Size() != count || len(data)%dtype.Size() != 0:
		return nil, invalid("%d bytes are not the elements of a %v tensor of shape %v", len(data), dtype, dims)
	case nibbles:
		return unpackNibbles(data, dtype, dims)
	case dtype == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }):
		data = slices.Clone(data)
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	return tensor.FromBytes(dtype, data, dims...)
}

func toInts(values []int64) []int {
	ints := make([]int, len(values))
	for i, v := range values {
		ints[i] = int(v)
	}
	return ints
}

func stringTensor(values [][]byte, count int, dims []int) (*tensor.Dense, error) {
	if len(values) != count {
		return nil, invalid("%d strings are not the elements of a tensor of shape %v", len(values), dims)
	}
	texts := make([]string, count)
	for i, v := range values {
		texts[i] = string(v)
	}
	return tensor.FromSlice(texts, dims...)
}

// listedBytes returns the elements in the repeated field for dtype as raw_data would hold them.
func listedBytes(p *onnxpb.TensorProto, dtype tensor.DType) []byte {
	switch dtype {
	case tensor.Float32, tensor.Complex64:
		return tensor.Vector(p.FloatData...).Bytes()
	case tensor.Float64, tensor.Complex128:
		return tensor.Vector(p.DoubleData...).Bytes()
	case tensor.Int64:
		return tensor.Vector(p.Int64Data...).Bytes()
	case tensor.Uint32, tensor.Uint64:
		return lowBytes(tensor.Vector(p.Uint64Data...), dtype.Size())
	}
	return lowBytes(tensor.Vector(p.Int32Data...), dtype.Size())
}

// lowBytes narrows each integer to size bytes.
func lowBytes(wide *tensor.Dense, size int) []byte {
	if size == wide.DType().Size() {
		return wide.Bytes()
	}
	narrow := make([]byte, 0, wide.Len()*size)
	for element := range slices.Chunk(wide.Bytes(), wide.DType().Size()) {
		narrow = append(narrow, element[:size]...)
	}
	return narrow
}

func unpackNibbles(packed []byte, dtype tensor.DType, dims []int) (*tensor.Dense, error) {
	t, err := tensor.New(dtype, dims...)
	if err != nil {
		return nil, err
	}
	out := t.Bytes()
	for i := range out {
		out[i] = packed[i/2] >> (i % 2 * 4) & 15
		if dtype == tensor.Int4 {
			out[i] = byte(int8(out[i]<<4) >> 4)
		}
	}
	return t, nil
}

// Sparse reads a sparse tensor as a dense one.
func Sparse(p *onnxpb.SparseTensorProto, folder fs.FS) (*tensor.Dense, error) {
	values, err := Tensor(p.GetValues(), folder)
	if err != nil {
		return nil, status.Wrapf(err, "values")
	}
	indices, err := Tensor(p.GetIndices(), folder)
	if err != nil {
		return nil, status.Wrapf(err, "indices")
	}
	t, err := tensor.New(values.DType(), toInts(p.Dims)...)
	if err != nil {
		return nil, err
	}
	sizes := t.Dims()
	if indices.Rank() == 1 {
		sizes = []int{t.Len()}
	}
	at := args.AppendInts(nil, indices)
	if len(at) != values.Len()*len(sizes) {
		return nil, invalid("indices of %v do not place %d values in shape %v", indices.Spec(), values.Len(), t.Dims())
	}
	for i := range values.Len() {
		offset := 0
		for axis, size := range sizes {
			index := at[i*len(sizes)+axis]
			if index < 0 || index >= size {
				return nil, invalid("the index %d of value %d is not in [0, %d)", index, i, size)
			}
			offset = offset*size + index
		}
		move.Copy(t, offset, values, i, 1)
	}
	return t, nil
}

// Proto returns a tensor's wire form, which shares its memory.
func Proto(name string, t *tensor.Dense) (*onnxpb.TensorProto, error) {
	code, err := Code(t.DType())
	if err != nil {
		return nil, err
	}
	p := &onnxpb.TensorProto{Name: &name, DataType: &code, RawData: t.Bytes()}
	for _, size := range t.Dims() {
		p.Dims = append(p.Dims, int64(size))
	}
	switch t.DType() {
	case tensor.String:
		for _, text := range tensor.MustData[string](t) {
			p.StringData = append(p.StringData, []byte(text))
		}
	case tensor.Int4, tensor.Uint4:
		p.RawData = make([]byte, (t.Len()+1)/2)
		for i, b := range t.Bytes() {
			p.RawData[i/2] |= b & 15 << (i % 2 * 4)
		}
	}
	return p, nil
}
