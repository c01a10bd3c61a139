package caffe2

import (
	"context"
	"math"
	"strings"

	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Cost is the work of one run of an operator. A multiply-add is two flops.
type Cost struct{ Flops, BytesRead, BytesWritten int64 }

// OperatorCost estimates the cost of an operator on the workspace's blobs, without running it.
//
// Products, convolutions, normalisation and sparse lookups count their arithmetic. Operators that only move,
// fill or select values have no flops, and all others one for each element of their largest operand.
func (w *Workspace) OperatorCost(ctx context.Context, def *caffe2pb.OperatorDef) (Cost, error) {
	var cost Cost
	var in, out []tensor.Spec
	for _, name := range def.GetInput() {
		t, err := w.tensor(name)
		if err != nil {
			return Cost{}, err
		}
		in, cost.BytesRead = append(in, t.Spec()), cost.BytesRead+bytesOf(t.Spec())
	}
	specs, err := w.InferShapes(ctx, &caffe2pb.NetDef{Op: []*caffe2pb.OperatorDef{def}})
	if err != nil {
		return Cost{}, err
	}
	for _, name := range def.GetOutput() {
		if !specs[name].Shape.IsKnown() {
			return Cost{}, status.Errorf(status.Unimplemented, "the size of output %q of %s is known only in a run", name,
				def.GetType())
		}
		out, cost.BytesWritten = append(out, specs[name]), cost.BytesWritten+bytesOf(specs[name])
	}
	if len(in) == 0 || len(out) == 0 {
		return cost, nil
	}
	cost.Flops = flops(def, in, out)
	if rows, ok := rowsLookedUp(def.GetType(), in); ok {
		cost.BytesRead += rows*per(in[0], 0)*int64(in[0].DType.Size()) - bytesOf(in[0])
	}
	return cost, nil
}

func elements(s tensor.Spec) int64 { return int64(s.Shape.Len()) }
func bytesOf(s tensor.Spec) int64  { return elements(s) * int64(s.DType.Size()) }

// per returns the number of elements for each position of an axis.
func per(s tensor.Spec, axis int) int64 { return elements(s) / int64(max(s.Shape.Dim(axis), 1)) }

// rowsLookedUp returns how many rows of a table a sparse operator reads.
func rowsLookedUp(opType string, in []tensor.Spec) (int64, bool) {
	switch opType {
	case "SparseLengthsSum", "SparseLengthsMean", "SparseLengthsWeightedSum":
		return elements(in[1]), true
	}
	return 0, false
}

func flops(def *caffe2pb.OperatorDef, in, out []tensor.Spec) int64 {
	opType, y := def.GetType(), elements(out[0])
	if rows, ok := rowsLookedUp(opType, in); ok {
		return rows * per(in[0], 0) * int64(len(in)-2)
	}
	if n, ok := productFlops(def, in, out); ok {
		return n
	}
	switch opType {
	case "Sum", "Max", "Min":
		return int64(len(in)-1) * y
	case "Mean", "WeightedSum":
		return int64(len(in)) * y
	case "DotProduct", "AffineChannel":
		return 2 * elements(in[0])
	case "SpatialBN", "InstanceNorm", "GroupNorm", "LayerNorm":
		return 4 * y
	case "Relu", "Copy", "Alias", "StopGradient", "Shape", "Reshape", "ResizeLike", "Flatten", "FlattenToVec", "ExpandDims",
		"Squeeze", "Transpose", "Concat", "Split", "Slice", "Tile", "Gather", "BatchGather", "Where", "NCHW2NHWC",
		"NHWC2NCHW", "ChannelShuffle", "PadImage", "ResizeNearest":
		return 0
	}
	if strings.HasSuffix(opType, "Fill") {
		return 0
	}
	return max(y, elements(in[0]))
}

func productFlops(def *caffe2pb.OperatorDef, in, out []tensor.Spec) (int64, bool) {
	args, y := arg.List(def.GetArg()), elements(out[0])
	// A gradient does the forward product again for the weights, and once more if it gives that of the input.
	products := int64(len(out))
	if !args.Bool("no_bias", false) {
		products = max(products-1, 1)
	}
	switch def.GetType() {
	case "FC", "FCTransposed":
		return 2*per(out[0], -1)*elements(in[1]) + y, true
	case "FCGradient", "FCTransposedGradient":
		return 2*products*elements(in[2])/max(elements(out[1]), 1)*elements(in[1]) + elements(in[2]), true
	case "Conv", "Conv1D", "Conv2D", "Conv3D", "ConvRelu":
		return 2 * y * per(in[1], 0), true
	case "ConvGradient", "Conv1DGradient", "Conv2DGradient", "Conv3DGradient":
		return 2 * products * elements(in[2]) * per(in[1], 0), true
	case "ConvTranspose":
		return 2 * elements(in[0]) * per(in[1], 0), true
	case "ConvTransposeGradient":
		return 2 * products * elements(in[0]) * per(in[1], 0), true
	case "MatMul":
		// The operands have M·K and K·N elements, and the result M·N.
		return 2 * int64(math.Round(math.Sqrt(float64(elements(in[0]))*float64(elements(in[1]))*float64(y)))), true
	case "BatchMatMul":
		inner := in[0].Shape.Dim(-1)
		if args.Bool("trans_a", false) && in[0].Shape.Rank() > 1 {
			inner = in[0].Shape.Dim(-2)
		}
		return 2 * y * int64(inner), true
	}
	return 0, false
}
