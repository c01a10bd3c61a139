package structures

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/state"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func addAccumulators(t table.Table) {
	floats := t.Where("dtype", tensor.Float16, tensor.Float32, tensor.Float64)
	for _, form := range []string{"", "Resource", "Sparse"} {
		floats.Add(form+"ConditionalAccumulator", newAccumulator)
		t.Add(form+"AccumulatorTakeGradient", lockedResource((*accumulator).take), kernel.Blocking)
	}
	t.Add("SparseAccumulatorApplyGradient", newSparseApplyGradient)
	for _, form := range []string{"", "Resource"} {
		t.Add(form+"AccumulatorApplyGradient", lockedResource((*accumulator).applyDense))
		t.Add(form+"AccumulatorSetGlobalStep", lockedResource(func(a *accumulator, c *kernel.Call) (err error) {
			a.step, err = args.Int(c.In(1), "new_global_step")
			return err
		}))
		t.Add(form+"AccumulatorNumAccumulated", lockedResource(func(a *accumulator, c *kernel.Call) error {
			return kernel.SetScalar(c, 0, int32(a.count))
		}))
	}
}

// An accumulator sums the gradients that are not stale, for synchronous training.
type accumulator struct {
	monitor
	dtype        tensor.DType
	shape        tensor.Shape
	mean, sparse bool
	readers      line

	step, count int
	sums        map[int64]partialSum // by row; a dense gradient is all under row 0
	dims        []int                // of each sum
}

type partialSum struct {
	value *tensor.Dense
	count int
}

func newAccumulator(n *kernel.Node) (kernel.Func, error) {
	create := func(*kernel.Call) (*accumulator, error) {
		return &accumulator{
			dtype: n.Type("dtype"), shape: n.Shape("shape"), mean: n.String("reduction_type") == "MEAN",
			sparse: n.Op == "SparseConditionalAccumulator", sums: map[int64]partialSum{},
		}, nil
	}
	return sessionResource(n, "tensorflow::ConditionalAccumulatorBase", create, func(a *accumulator) error {
		return a.checkForm(n.Type("dtype"), n.Op == "SparseConditionalAccumulator")
	}), nil
}

func (a *accumulator) checkForm(dtype tensor.DType, sparse bool) error {
	if dtype != a.dtype || sparse != a.sparse {
		return args.Invalid("the accumulator holds %v (sparse: %t), but the op is for %v (sparse: %t)",
			a.dtype, a.sparse, dtype, sparse)
	}
	return nil
}

// apply adds a gradient of the given rows, unless its step at input 1 is stale.
func (a *accumulator) apply(c *kernel.Call, rows []int64, dims []int, row func(i int) *tensor.Dense) error {
	step, err := args.Int(c.In(1), "local_step")
	if err != nil || step < a.step {
		return err
	}
	if a.count > 0 && !slices.Equal(dims, a.dims) {
		return args.Invalid("the gradient has shape %v, but those before it have shape %v", dims, a.dims)
	}
	if err := budget.Admit(len(rows), tupleBytes); err != nil {
		return err
	}
	a.dims = slices.Clone(dims)
	for i, index := range rows {
		sum := partialSum{row(i), a.sums[index].count + 1}
		if sum.count > 1 {
			if sum.value, err = state.Sum(a.sums[index].value, sum.value); err != nil {
				return err
			}
		}
		a.sums[index] = sum
	}
	a.count++
	return nil
}

func (a *accumulator) applyDense(c *kernel.Call) error {
	grad, err := c.Keep(c.In(2))
	if err = cmp.Or(err, a.checkForm(c.In(2).DType(), false)); err != nil {
		return err
	}
	if !a.shape.Accepts(grad.Dims()) {
		return args.Invalid("the gradient has shape %v, but the accumulator has shape %v", grad.Shape(), a.shape)
	}
	return a.apply(c, []int64{0}, grad.Dims(), func(int) *tensor.Dense { return grad })
}

func newSparseApplyGradient(n *kernel.Node) (kernel.Func, error) {
	shaped := n.Bool("has_known_shape")
	return lockedResource(func(a *accumulator, c *kernel.Call) error {
		rows := kernel.In[int64](c, 2)
		grad, err := c.Keep(c.In(3))
		if err = cmp.Or(err, a.checkForm(c.In(3).DType(), true), args.Rank(c.In(2), "gradient_indices", 1)); err != nil {
			return err
		}
		if grad.Rank() == 0 || grad.Dim(0) != len(rows) || !dropFirst(a.shape).Accepts(grad.Dims()[1:]) {
			return args.Invalid("the values must be %d rows of a tensor of shape %v, but have shape %v",
				len(rows), a.shape, grad.Shape())
		}
		if size := a.shape.Dim(0); size > 0 && len(rows) > 0 && int(slices.Max(rows)) >= size {
			return args.Invalid("the gradient has row %d, but the accumulator has shape %v", slices.Max(rows), a.shape)
		}
		if shaped {
			dims := args.AppendInts(nil, c.In(4))
			if len(dims) < a.shape.Rank() || !a.shape.Accepts(dims[:max(a.shape.Rank(), 0)]) {
				return args.Invalid("gradient_shape is %v, but the accumulator has shape %v", c.In(4), a.shape)
			}
		}
		return a.apply(c, rows, grad.Dims()[1:], func(i int) *tensor.Dense { return variant.Row(grad, i).Tensor() })
	})(n)
}

// take waits for enough gradients, outputs their sum or mean, and starts the next step.
func (a *accumulator) take(c *kernel.Call) error {
	needed, err := args.Int(c.In(1), "num_required")
	if err = cmp.Or(err, a.checkForm(table.State(c).Info.Outputs[c.NumOut()/2], c.NumOut() > 1)); err != nil {
		return err
	}
	if needed < 1 {
		return args.Invalid("num_required must be positive, but is %d", needed)
	}
	return a.readers.serve(c, &a.monitor, func() error {
		if err := a.await(c, func() bool { return a.count >= needed }); err != nil {
			return err
		}
		err := a.output(c)
		clear(a.sums)
		a.step, a.count = a.step+1, 0
		return err
	})
}

func (a *accumulator) output(c *kernel.Call) error {
	rows := slices.Sorted(maps.Keys(a.sums))
	values := make([]*tensor.Dense, len(rows))
	for i, row := range rows {
		var err error
		if values[i] = a.sums[row].value; a.mean {
			if values[i], err = divided(values[i], a.sums[row].count); err != nil {
				return err
			}
		}
	}
	if !a.sparse {
		return c.Set(0, values[0])
	}
	dims := append([]int{-1}, a.dims...)
	if a.shape.Rank() > 0 {
		dims[0] = a.shape.Dim(0)
	}
	return cmp.Or(
		c.Set(0, tensor.Vector(rows...)),
		stackItems(c, 1, len(rows), tensor.ShapeOf(a.dims...), wholeItems(values)),
		args.SetInts(c, 2, dims, len(dims)),
	)
}

func divided(t *tensor.Dense, n int) (*tensor.Dense, error) {
	out, err := t.Clone()
	switch {
	case err != nil:
	case t.DType() == tensor.Float32:
		vec.Div.ApplyScalar(tensor.MustData[float32](out), tensor.MustData[float32](t), float32(n))
	case t.DType() == tensor.Float64:
		for i, data := 0, tensor.MustData[float64](out); i < len(data); i++ {
			data[i] /= float64(n)
		}
	default:
		for i, data := 0, tensor.MustData[tensor.F16](out); i < len(data); i++ {
			data[i] = tensor.NewF16(data[i].Float32() / float32(n))
		}
	}
	return out, err
}
