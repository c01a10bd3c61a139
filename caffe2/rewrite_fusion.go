package caffe2

import (
	"errors"
	"math"
	"slices"

	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/tensor"
)

// fuseConv finds each convolution whose result goes only to an operator of a type, and calls merge with their positions.
// If that returns true, the convolution takes over the other's output.
func (e *editor) fuseConv(opType string, merge func(conv, next int) bool) {
	ops := e.net.GetOp()
	for next, o := range ops {
		if o.GetType() != opType || len(o.GetInput()) == 0 || len(o.GetOutput()) != 1 {
			continue
		}
		v, result := e.inputs[next][0], o.GetOutput()[0]
		if v.writer < 0 || ops[v.writer].GetType() != "Conv" || len(v.readers) != 1 || v.last && e.results[v.name] {
			continue
		}
		conv := ops[v.writer]
		// The result will be written sooner, so nothing until then may use its blob.
		inTheWay := slices.ContainsFunc(ops[v.writer+1:next], func(between *caffe2pb.OperatorDef) bool {
			return slices.Contains(between.GetInput(), result) || slices.Contains(between.GetOutput(), result)
		})
		if inTheWay || slices.Contains(conv.GetInput(), result) || len(conv.GetInput()) < 2 || len(conv.GetOutput()) != 1 {
			continue
		}
		if merge(v.writer, next) {
			conv.Output[0], ops[next] = result, nil
		}
	}
	e.net.Op = slices.DeleteFunc(ops, func(o *caffe2pb.OperatorDef) bool { return o == nil })
}

func fuseConvRelu(e *editor) {
	e.fuseConv("Relu", func(conv, _ int) bool {
		e.net.Op[conv].Type = new("ConvRelu")
		return true
	})
}

// parameters returns the elements of blobs that the net only reads, or nil unless all are float32 tensors.
func (e *editor) parameters(versions []*version) [][]float32 {
	var all [][]float32
	for _, v := range versions {
		t, err := e.workspace.tensor(v.name)
		if err != nil || v.writer >= 0 || !v.last || t.DType() != tensor.Float32 {
			return nil
		}
		all = append(all, tensor.MustData[float32](t))
	}
	return all
}

func fuseConvBN(e *editor) {
	e.fuseConv("SpatialBN", func(at, next int) bool {
		conv, args := e.net.GetOp()[at], arg.List(e.net.GetOp()[next].GetArg())
		own, norm := e.parameters(e.inputs[at][1:]), e.parameters(e.inputs[next][1:])
		if own == nil || len(norm) != 4 || !args.Bool("is_test", false) ||
			args.Text("order", "NCHW") != arg.List(conv.GetArg()).Text("order", "NCHW") {
			return false
		}
		filter, err := e.workspace.FetchTensor(conv.GetInput()[1])
		if e.err = errors.Join(e.err, err); err != nil {
			return false
		}
		channels := filter.Shape().Dim(0)
		if slices.ContainsFunc(slices.Concat(own[1:], norm), func(p []float32) bool { return len(p) != channels }) {
			return false
		}
		weights, bias := tensor.MustData[float32](filter), make([]float32, channels)
		if len(own) > 1 {
			copy(bias, own[1])
		}
		scale, shift, mean, variance := norm[0], norm[1], norm[2], norm[3]
		for c := range channels {
			k := scale[c] / float32(math.Sqrt(float64(variance[c])+args.Float("epsilon", 1e-5)))
			bias[c] = (bias[c]-mean[c])*k + shift[c]
			row := weights[c*len(weights)/channels:][:len(weights)/channels]
			for i := range row {
				row[i] *= k
			}
		}
		base := conv.GetInput()[1]
		conv.Input = []string{conv.GetInput()[0], e.addParameter(base+"_fused", filter),
			e.addParameter(base+"_bias", tensor.Vector(bias...))}
		return true
	})
}

func (e *editor) addParameter(base string, value *tensor.Dense) string {
	name := e.fresh(base)
	if e.workspace.set(name, value); len(e.net.GetExternalInput()) > 0 {
		e.net.ExternalInput = append(e.net.ExternalInput, name)
	}
	return name
}
