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
	addWideLayers[int32](t)
	addWideLayers[int64](t)
	addRealLayers[uint8](t)
	addRealLayers[uint16](t)
	addRealLayers[uint32](t)
	addRealLayers[uint64](t)

	single := table.Of[float32](t)
	for _, version := range []string{"", "V2", "V3"} {
		single.Add("FusedBatchNorm"+version, newFusedBatchNorm)
		single.Add("FusedBatchNormGrad"+version, newFusedBatchNormGrad)
	}
	single.Add("LRN", newLRN)
	single.Add("LRNGrad", newLRNGrad)
	single.Add("LSTMBlockCell", newLSTM)
	single.Add("LSTMBlockCellGrad", newLSTMGrad)
	for _, version := range []string{"", "V2"} {
		single.Add("BlockLSTM"+version, newLSTM)
		single.Add("BlockLSTMGrad"+version, newLSTMGrad)
	}
	single.Add("GRUBlockCell", table.Plain(gruCell))
	single.Add("GRUBlockCellGrad", table.Plain(gruCellGrad))
	t.Add("CTCLossV2", newCTCLoss[float32])
}

func addRealLayers[T num.Real](all table.Table) {
	t := table.Of[T](all)
	addMaxPools(t, maxLoopsOf[T]{})
	addDilations(t, maxLoopsOf[T]{}, dilateAs[T])
}

// addWideLayers lists the ops for real types of 32 bits or more.
func addWideLayers[T int32 | int64 | num.Float](all table.Table) {
	addRealLayers[T](all)
	t := table.Of[T](all)
	t.Add("FractionalAvgPool", fractionalPooling(avgPool[T]))
	t.Add("FractionalAvgPoolGrad", newFractionalAvgPoolGrad[T])
}

func addFloatLayers[T num.Float](all table.Table) {
	addWideLayers[T](all)
	t := table.Of[T](all)
	t.Add("AvgPool", pooling(2, avgPool[T]))
	t.Add("AvgPool3D", pooling(3, avgPool[T]))
	t.Add("AvgPoolGrad", pooling(2, avgPoolGrad[T]))
	t.Add("AvgPool3DGrad", pooling(3, avgPoolGrad[T]))
	t.Add("MaxPool3DGrad", pooling(3, maxPool3DGrad[T]))
	t.Add("SoftmaxCrossEntropyWithLogits", table.Plain(crossEntropy[T]))
	t.Add("SparseSoftmaxCrossEntropyWithLogits", table.Plain(sparseCrossEntropy[T]))
	t.Add("L2Loss", table.Plain(l2Loss[T]))
	t.Add("BatchNormWithGlobalNormalization", newGlobalNorm[T])
	t.Add("BatchNormWithGlobalNormalizationGrad", newGlobalNormGrad[T])
	t.Add("CTCLoss", newCTCLoss[T])
	t.Add("CTCGreedyDecoder", newCTCGreedyDecoder[T])
	t.Add("CTCBeamSearchDecoder", newCTCBeamSearchDecoder[T])
}
