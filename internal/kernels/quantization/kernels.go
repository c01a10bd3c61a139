// Package quantization holds the kernels that convert between floats and quantized integers, imitate that conversion
// in floats, and compute on quantized tensors.
//
// A quantized tensor comes with two scalars: the real numbers that its lowest and highest codes stand for. The codes
// depend on how each step rounds, so the arithmetic here fixes the precision of every step: a conversion around a
// product keeps the compiler from fusing it with a sum, and affine.at is the one fused form.
package quantization

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	t.Add("QuantizeV2", newQuantize)
	t.Where("dtype", tensor.Float32).Add("Dequantize", newDequantize)
	addRoundTrips[float32](t)
	addRoundTrips[float64](t)
	for _, op := range []string{"FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"} {
		t.Add(op, newFakeQuant)
		t.Add(op+"Gradient", newFakeQuantGrad)
	}

	wide := t.Where("Tinput", tensor.QInt32)
	wide.Add("RequantizationRange", table.Plain(requantizationRange))
	wide.Where("out_type", tensor.QUint8).Add("Requantize", table.Plain(requantize))
	wide.Where("out_type", tensor.QUint8).Add("QuantizeDownAndShrinkRange", table.Plain(shrinkRange))

	for _, dtype := range []tensor.DType{tensor.QUint8, tensor.QInt32} {
		t.Where("Tinput", dtype).Where("out_type", dtype).Add("QuantizedRelu", newRelu)
		t.Where("Tinput", dtype).Where("out_type", dtype).Add("QuantizedRelu6", newRelu)
	}
	bytes := []tensor.DType{tensor.QUint8, tensor.QInt8}
	pairs := t.Where("T1", bytes...).Where("T2", bytes...)
	pairs.Where("out_type", tensor.QInt32).Add("QuantizedBiasAdd", newSum)
	pairs = pairs.Where("Toutput", tensor.QInt32)
	pairs.Add("QuantizedAdd", newSum)
	pairs.Add("QuantizedMul", newMul)
	pairs.Add("QuantizedMatMul", newMatMul)
	layers := t.Where("Tinput", bytes...).Where("out_type", tensor.QInt32)
	layers.Where("Tfilter", bytes...).Add("QuantizedConv2D", newConv2D)
	layers.Add("QuantizedBatchNormWithGlobalNormalization", newBatchNorm)
	t.Where("T", bytes...).Add("QuantizedMaxPool", newPool)
	t.Where("T", bytes...).Add("QuantizedAvgPool", newPool)
	t.Where("T", tensor.QUint8).Add("QuantizedInstanceNorm", newInstanceNorm)
	t.Where("T", tensor.QUint8, tensor.QInt32).Add("QuantizedConcat", newConcat)
	t.Where("T", tensor.QUint8, tensor.QInt32, tensor.Float32).Add("QuantizedResizeBilinear", newResize)
	t.Add("QuantizedReshape", table.Plain(reshape))
	return t
})

func addRoundTrips[T num.Float](all table.Table) {
	t := table.Of[T](all)
	for _, version := range []string{"", "V2", "V3", "V4"} {
		t.Add("QuantizeAndDequantize"+version, newRoundTrip[T])
	}
	t.Add("QuantizeAndDequantizeV4Grad", newRoundTripGrad[T])
}
