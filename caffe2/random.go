package caffe2

import (
	"cmp"
	"math/rand/v2"

	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// FillRandomInputs gives random values, for benchmarks, to the blobs in specs that a net reads before it writes them.
//
// Floating-point numbers are in [0, 1), and integers and booleans are 0 or 1. But the indices and lengths of Gather and
// of the Lengths and SparseLengths operators are valid for the tensors beside them, if those are in specs or in w.
func (w *Workspace) FillRandomInputs(net *caffe2pb.NetDef, specs map[string]tensor.Spec, seed uint64) error {
	rows := func(name string) int {
		if t, err := w.tensor(name); err == nil && specs[name].DType == tensor.Invalid {
			return t.Shape().Dim(0)
		}
		return specs[name].Shape.Dim(0)
	}
	// limits bounds the blobs that hold indices, and totals gives the sums of those that hold lengths.
	limits, totals := map[string]int{}, map[string]int{}
	index := func(name, table string) {
		if n := rows(table); n > 0 && (limits[name] == 0 || n < limits[name]) {
			limits[name] = n
		}
	}
	for _, o := range net.GetOp() {
		switch in, opType := o.GetInput(), o.GetType(); {
		case len(in) < 2:
		case opType == "Gather" && arg.List(o.GetArg()).Int("axis", 0) == 0:
			index(in[1], in[0])
		case opType == "LengthsSum" || opType == "LengthsMean":
			totals[in[1]] = rows(in[0])
		case opType == "SparseLengthsSum" || opType == "SparseLengthsMean" || opType == "SparseLengthsWeightedSum":
			index(in[len(in)-2], in[0])
			totals[in[len(in)-1]] = rows(in[len(in)-2])
		}
	}
	source := rand.New(rand.NewPCG(seed, 0))
	for _, name := range netInputs(net) {
		spec, ok := specs[name]
		if !ok {
			continue
		}
		integer := func(int) int { return source.IntN(cmp.Or(limits[name], 2)) }
		if total, n := totals[name], spec.Shape.Len(); total > 0 {
			integer = func(i int) int { return total*(i+1)/n - total*i/n }
		}
		t, err := randomTensor(spec, source, integer)
		if err != nil {
			return status.Wrapf(err, "blob %q", name)
		}
		w.set(name, t)
	}
	return nil
}

func fill[T tensor.Element](t *tensor.Dense, value func(i int) T) {
	data := tensor.MustData[T](t)
	for i := range data {
		data[i] = value(i)
	}
}

func randomTensor(spec tensor.Spec, source *rand.Rand, integer func(int) int) (*tensor.Dense, error) {
	if !spec.Shape.IsKnown() {
		return nil, status.Errorf(status.InvalidArgument, "shape %v lacks sizes", spec.Shape)
	}
	t, err := tensor.New(spec.DType, spec.Shape.Dims()...)
	if err != nil {
		return nil, err
	}
	switch spec.DType {
	case tensor.Float16:
		fill(t, func(int) tensor.F16 { return tensor.NewF16(float32(source.IntN(1024)) / 1024) })
	case tensor.Float32:
		fill(t, func(int) float32 { return source.Float32() })
	case tensor.Float64:
		fill(t, func(int) float64 { return source.Float64() })
	case tensor.Bool:
		fill(t, func(i int) bool { return integer(i) != 0 })
	case tensor.Uint8:
		fill(t, func(i int) uint8 { return uint8(integer(i)) })
	case tensor.Int32:
		fill(t, func(i int) int32 { return int32(integer(i)) })
	case tensor.Int64:
		fill(t, func(i int) int64 { return int64(integer(i)) })
	default:
		return nil, status.Errorf(status.InvalidArgument, "there are no random values of type %v", spec.DType)
	}
	return t, nil
}
