// Package codec converts between ONNX's wire messages and Weft's values, and reads them from files that may be large
// or hostile.
package codec

import (
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// dtypes is indexed by ONNX's numbers for element types.
var dtypes = [...]tensor.DType{
	1: tensor.Float32, tensor.Uint8, tensor.Int8, tensor.Uint16, tensor.Int16, tensor.Int32, tensor.Int64, tensor.String,
	tensor.Bool, tensor.Float16, tensor.Float64, tensor.Uint32, tensor.Uint64, tensor.Complex64, tensor.Complex128,
	tensor.BFloat16, tensor.Float8E4M3FN, tensor.Float8E4M3FNUZ, tensor.Float8E5M2, tensor.Float8E5M2FNUZ, tensor.Uint4,
	tensor.Int4,
}

// DType returns the dtype for one of ONNX's element types.
func DType(code int) (tensor.DType, error) {
	if code > 0 && code < len(dtypes) {
		return dtypes[code], nil
	}
	if name, ok := onnxpb.TensorProto_DataType_name[int32(code)]; ok && code > 0 && code == int(int32(code)) {
		return 0, status.Errorf(status.Unimplemented, "the element type %s is not supported", name)
	}
	return 0, invalid("%d is not an element type", code)
}

// Code returns ONNX's number for a dtype.
func Code(dtype tensor.DType) (int32, error) {
	for code := 1; code < len(dtypes); code++ {
		if dtypes[code] == dtype {
			return int32(code), nil
		}
	}
	return 0, status.Errorf(status.Unimplemented, "ONNX has no tensors of type %v", dtype)
}

// Spec reads the type of a tensor, and the names of its axes, which are empty where it has none.
func Spec(p *onnxpb.TypeProto_Tensor) (spec tensor.Spec, names []string, err error) {
	if spec.DType, err = DType(int(p.GetElemType())); err != nil || p.Shape == nil {
		return spec, nil, err
	}
	if len(p.Shape.Dim) > tensor.MaxRank {
		return spec, nil, invalid("the rank is %d, but can be at most %d", len(p.Shape.Dim), tensor.MaxRank)
	}
	dims := make([]int, len(p.Shape.Dim))
	for i, d := range p.Shape.Dim {
		dims[i] = -1
		if size, ok := d.GetValue().(*onnxpb.TensorShapeProto_Dimension_DimValue); ok {
			dims[i] = int(size.DimValue)
		}
		names = append(names, d.GetDimParam())
	}
	spec.Shape = tensor.ShapeOf(dims...)
	return spec, names, nil
}

// Type is the inverse of [Spec]. A name applies only to an axis of unknown size.
func Type(spec tensor.Spec, names []string) (*onnxpb.TypeProto, error) {
	code, err := Code(spec.DType)
	if err != nil {
		return nil, err
	}
	p := &onnxpb.TypeProto_Tensor{ElemType: &code}
	if spec.Shape.Rank() >= 0 {
		p.Shape = new(onnxpb.TensorShapeProto)
	}
	for i, size := range spec.Shape.Dims() {
		d := new(onnxpb.TensorShapeProto_Dimension)
		if size >= 0 {
			d.Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: int64(size)}
		} else if i < len(names) && names[i] != "" {
			d.Value = &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: names[i]}
		}
		p.Shape.Dim = append(p.Shape.Dim, d)
	}
	return &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: p}}, nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
