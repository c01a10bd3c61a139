package sparse

import (
	"cmp"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A rowProduct is the layout of the product of a sparse m×k matrix and a dense k×n one.
type rowProduct struct {
	m, n          int
	order, starts []int // the sparse entries, by row
	columns       []int // the column of each sparse entry
	b             *tensor.Dense
}

func planProduct(c *kernel.Call, adjointA, adjointB bool) (p rowProduct, err error) {
	a, err := readCOO(c, 0)
	if err = cmp.Or(err, args.Dims(c.In(2), "a_shape", 2), args.Rank(c.In(3), "b", 2)); err != nil {
		return p, err
	}
	rowAxis, b := 0, c.In(3)
	if adjointA {
		rowAxis = 1
	}
	k, n := b.Dim(0), b.Dim(1)
	if adjointB {
		k, n = n, k
	}
	if p.m, p.n, p.b = a.shape[rowAxis], n, b; a.shape[1-rowAxis] != k {
		return p, args.Invalid("inner dimensions differ: %v × %v, with adjoint_a %t and adjoint_b %t",
			a.shape, b.Shape(), adjointA, adjointB)
	}
	if p.m == 0 || b.Len() == 0 {
		return p, nil
	}
	rows, rowsErr := a.column(c, rowAxis)
	p.columns, err = a.column(c, 1-rowAxis)
	if err = cmp.Or(a.checkBounds(a.shape), rowsErr, err); err != nil {
		return p, err
	}
	if adjointB {
		if p.b, err = c.Temp(b.DType(), k, n); err != nil {
			return p, err
		}
		move.Strided(p.b, 0, []int{n, 1}, b, 0, []int{1, k}, []int{k, n})
	}
	p.order, p.starts, err = bucket(c, rows, p.m)
	return p, err
}

// productTask computes rows of the result, adding each row's terms in the order of the entries.
type productTask[T num.Number] struct {
	rowProduct
	values, dense, out []T
	conjugate          func(T) T // for the sparse values, or nil
}

func (t *productTask[T]) Run(_, lo, hi int) {
	floats, _ := any(t).(*productTask[float32])
	for r := lo; r < hi; r++ {
		out := t.out[r*t.n:][:t.n]
		for _, i := range t.order[t.starts[r]:t.starts[r+1]] {
			from := t.columns[i] * t.n
			if floats != nil && t.n >= 16 {
				row := floats.out[r*t.n:][:t.n]
				vec.Axpy(row, floats.values[i], floats.dense[from:][:t.n], row)
				continue
			}
			scale := t.values[i]
			if t.conjugate != nil {
				scale = t.conjugate(scale)
			}
			for j, v := range t.dense[from:][:len(out)] {
				out[j] += scale * v
			}
		}
	}
}

// newMatMul multiplies a sparse matrix by a dense one. For real types conjugate is nil.
func newMatMul[T num.Number](conjugate func(T) T) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		adjointA, adjointB := n.Bool("adjoint_a"), n.Bool("adjoint_b")
		return func(c *kernel.Call) error {
			p, err := planProduct(c, adjointA, adjointB)
			if err != nil {
				return err
			}
			out, err := kernel.Zeros[T](c, 0, p.m, p.n)
			if err != nil || len(p.order) == 0 {
				return err
			}
			t := kernel.Local[productTask[T]](c)
			*t = productTask[T]{rowProduct: p, values: kernel.In[T](c, 1), dense: tensor.MustData[T](p.b), out: out}
			if adjointA {
				t.conjugate = conjugate
			}
			for i := 0; adjointB && conjugate != nil && i < len(t.dense); i++ {
				t.dense[i] = conjugate(t.dense[i])
			}
			err = table.Team(c).For(p.m, (len(p.order)/p.m+1)*(5+p.n/8), t)
			*t = productTask[T]{}
			return err
		}, nil
	}
}
