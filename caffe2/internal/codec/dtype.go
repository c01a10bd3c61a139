package codec

import (
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

var dtypes = [...]tensor.DType{
	caffe2pb.TensorProto_FLOAT:   tensor.Float32,
	caffe2pb.TensorProto_INT32:   tensor.Int32,
	caffe2pb.TensorProto_STRING:  tensor.String,
	caffe2pb.TensorProto_BOOL:    tensor.Bool,
	caffe2pb.TensorProto_UINT8:   tensor.Uint8,
	caffe2pb.TensorProto_INT8:    tensor.Int8,
	caffe2pb.TensorProto_UINT16:  tensor.Uint16,
	caffe2pb.TensorProto_INT16:   tensor.Int16,
	caffe2pb.TensorProto_INT64:   tensor.Int64,
	caffe2pb.TensorProto_FLOAT16: tensor.Float16,
	caffe2pb.TensorProto_DOUBLE:  tensor.Float64,
}

// DType returns the dtype that Caffe2 numbers so.
func DType(number int) (tensor.DType, error) {
	if number == int(caffe2pb.TensorProto_BYTE) {
		return tensor.Uint8, nil
	}
	if number < 0 || number >= len(dtypes) || dtypes[number] == tensor.Invalid {
		return tensor.Invalid, status.Errorf(status.InvalidArgument, "data type %d is not one of Caffe2's tensor types",
			number)
	}
	return dtypes[number], nil
}

func dataType(dtype tensor.DType) (caffe2pb.TensorProto_DataType, error) {
	for number, candidate := range dtypes {
		if candidate == dtype && dtype != tensor.Invalid {
			return caffe2pb.TensorProto_DataType(number), nil
		}
	}
	return 0, status.Errorf(status.InvalidArgument, "Caffe2 has no data type for %v", dtype)
}
