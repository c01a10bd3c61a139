package linalg

import (
	"slices"

	"github.com/weft/weft/internal/einsum"
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

type einsumNumber interface {
	float32 | float64 | complex64 | complex128 | int32 | int64
}

// newEinsum sums products of one or two inputs over the axes that the equation leaves out of the result.
func newEinsum[T einsumNumber](n *kernel.Node) (kernel.Func, error) {
	equation, err := einsum.Parse(n.String("equation"), len(n.Inputs))
	if err != nil {
		return nil, err
	}
	return func(c *kernel.Call) error {
		p, err := einsumPlanFor(c, equation)
		if err != nil {
			return err
		}
		out, err := c.Out(0, p.output...)
		if err != nil {
			return err
		}
		if p.sparse {
			move.Zero(out, 0, out.Len())
		}
		if p.empty {
			return nil
		}
		return runEinsum[T](c, p, out)
	}, nil
}

// einsumPlanFor keeps the plan for as long as the shapes stay the same.
func einsumPlanFor(c *kernel.Call, equation *einsum.Equation) (*einsumPlan, error) {
	last := kernel.Local[*einsumPlan](c)
	fits := *last != nil
	for i := 0; fits && i < c.NumIn(); i++ {
		fits = slices.Equal((*last).inputs[i], c.In(i).Dims())
	}
	if fits {
		return *last, nil
	}
	dims := make([][]int, c.NumIn())
	for i := range dims {
		dims[i] = c.In(i).Dims()
	}
	binding, err := equation.Bind(dims...)
	if err != nil {
		return nil, err
	}
	if _, err := tensor.Count(binding.OutputDims()); err != nil {
		return nil, err
	}
	*last = planEinsum(binding, dims...)
	return *last, nil
}

func runEinsum[T einsumNumber](c *kernel.Call, p *einsumPlan, out *tensor.Dense) (err error) {
	var ins [2]*tensor.Dense
	for i := range c.NumIn() {
		if ins[i] = c.In(i); p.sums[i] != nil {
			if ins[i], err = sumAlone[T](c, p.sums[i], ins[i]); err != nil {
				return err
			}
		}
	}
	if p.swap {
		ins[left], ins[right] = ins[right], ins[left]
	}
	value := ins[left]
	if p.product != nil {
		if value = out; p.finish != nil {
			if value, err = c.Temp(out.DType(), p.finish.dims...); err != nil {
				return err
			}
		}
		if err := contract[T](c, p, value, ins[left], ins[right]); err != nil {
			return err
		}
	}
	if r := p.finish; r != nil {
		move.Strided(out, 0, r.to, value, 0, r.from, r.dims)
	}
	return nil
}

func sumAlone[T einsumNumber](c *kernel.Call, s *summation, in *tensor.Dense) (*tensor.Dense, error) {
	ones, err := kernel.Scratch[T](c, s.summed)
	if err != nil {
		return nil, err
	}
	for i := range ones {
		ones[i] = 1
	}
	sums, err := c.Temp(in.DType(), s.kept)
	if err != nil {
		return nil, err
	}
	return sums, gemm.Multiply(table.Team(c), &gemm.Product[T]{
		M: s.kept, N: 1, K: s.summed, A: gemm.Matrix[T]{Data: tensor.MustData[T](in)}, Patches: s.patches,
		B: gemm.Matrix[T]{Data: ones, Stride: 1}, C: tensor.MustData[T](sums), CStride: 1,
	})
}

func contract[T einsumNumber](c *kernel.Call, p *einsumPlan, out, a, b *tensor.Dense) (err error) {
	q := p.product
	product := gemm.Product[T]{
		M: q.m, N: q.n, K: q.k, A: gemm.Matrix[T]{Data: tensor.MustData[T](a)}, Patches: q.patches,
		C: tensor.MustData[T](out), CStride: q.cStride, Batch: q.batch,
	}
	if q.packKey != "" && kernel.IsConstant(b) && gemm.WorthPacking(q.k, q.n) {
		product.Packed, err = kernel.Derived(c, b, q.packKey, func() (*gemm.Packed, error) {
			matrix, err := rightMatrix[T](c, p, b)
			if err != nil {
				return nil, err
			}
			return gemm.Pack(table.Team(c), q.k, q.n, matrix, nil, gemm.Axis{})
		})
	} else {
		product.B, err = rightMatrix[T](c, p, b)
	}
	if err != nil {
		return err
	}
	return gemm.Multiply(table.Team(c), &product)
}

func rightMatrix[T einsumNumber](c *kernel.Call, p *einsumPlan, b *tensor.Dense) (gemm.Matrix[T], error) {
	if r := p.gatherRight; r != nil {
		gathered, err := c.Temp(b.DType(), r.dims...)
		if err != nil {
			return gemm.Matrix[T]{}, err
		}
		move.Strided(gathered, 0, r.to, b, 0, r.from, r.dims)
		b = gathered
	}
	return gemm.Matrix[T]{Data: tensor.MustData[T](b), Stride: p.product.bStride, Transposed: p.product.transposed}, nil
}
