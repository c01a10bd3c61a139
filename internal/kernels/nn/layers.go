package nn

import (
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
)

// addLayers lists pooling, normalisation, losses, recurrent cells and sequence decoding.
func addLayers(t table.Table) {
	addFloatLayers[float32](t)
	addFloatLayers[float64](t)
	addRealLayers[int8](t)
	addRealLayers[int16](t)
	addRealLayers[int32](t)
	addRealLayers[int64](t)
	addRealLayers[uint8](t)
	addRealLayers[uint16](t)
	addRealLayers[uint32](t)
	addRealLayers[uint64](t)

	single := table.Of[float32](t)
	for _, version := range []string{"", "V2", "V3"} {
		single.Add("FusedBatchNorm"+version, newFusedBatchNorm)
		single.Add("FusedBatchNormGrad"+version, newFusedBatchNormGrad)
	}
}

func addRealLayers[T num.Real](all table.Table) {
	addMaxPools(table.Of[T](all), maxLoopsOf[T]{})
}

func addFloatLayers[T num.Float](all table.Table) {
	addRealLayers[T](all)
	t := table.Of[T](all)
	t.Add("AvgPool", pooling(2, avgPool[T]))
	t.Add("AvgPool3D", pooling(3, avgPool[T]))
	t.Add("AvgPoolGrad", pooling(2, avgPoolGrad[T]))
	t.Add("AvgPool3DGrad", pooling(3, avgPoolGrad[T]))
	t.Add("MaxPool3DGrad", pooling(3, maxPool3DGrad[T]))
	t.Add("SoftmaxCrossEntropyWithLogits", table.Plain(crossEntropy[T]))
	t.Add("SparseSoftmaxCrossEntropyWithLogits", table.Plain(sparseCrossEntropy[T]))
}
