package sparse

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A union has an entry for each place where either of two sorted sparse tensors has one.
type union struct {
	coordinates
	a, b []int // each entry's position in the operands, or -1
}

// readUnion merges the sparse tensors in inputs 0 to 5.
func readUnion(c *kernel.Call) (u union, err error) {
	a, aErr := readCOO(c, 0)
	b, bErr := readCOO(c, 3)
	if err = cmp.Or(status.Wrapf(aErr, "a"), status.Wrapf(bErr, "b")); err != nil {
		return u, err
	}
	if a.rank == 0 || !slices.Equal(a.shape, b.shape) {
		return u, args.Invalid("the operands must have one shape of rank 1 or more, but have %v and %v", a.shape, b.shape)
	}
	u.coordinates, err = newCoordinates(c, a.n+b.n, a.rank)
	u.a, aErr = kernel.Scratch[int](c, a.n+b.n)
	u.b, bErr = kernel.Scratch[int](c, a.n+b.n)
	if err = cmp.Or(err, aErr, bErr); err != nil {
		return u, err
	}
	u.n = 0
	for i, j := 0, 0; i < a.n || j < b.n; u.n++ {
		order := -1
		if i == a.n {
			order = 1
		} else if j < b.n {
			order = slices.Compare(a.at(i), b.at(j))
		}
		u.a[u.n], u.b[u.n] = -1, -1
		if order <= 0 {
			copy(u.at(u.n), a.at(i))
			u.a[u.n], i = i, i+1
		}
		if order >= 0 {
			copy(u.at(u.n), b.at(j))
			u.b[u.n], j = j, j+1
		}
	}
	return u, nil
}

// valueAt returns values[i], or zero for the position -1.
func valueAt[T num.Number](values []T, i int) T {
	if i < 0 {
		return 0
	}
	return values[i]
}

// add sums two sparse tensors. Where both have an entry, it drops a sum whose magnitude is below thresh.
func add[T num.Number](c *kernel.Call, magnitude func(T) float64) error {
	u, err := readUnion(c)
	threshold, thresholdErr := realScalar(c.In(6), "thresh")
	if err = cmp.Or(err, thresholdErr); err != nil {
		return err
	}
	a, b, kept := kernel.In[T](c, 1), kernel.In[T](c, 4), 0
	for k := range u.n {
		if i, j := u.a[k], u.b[k]; i < 0 || j < 0 || threshold <= magnitude(a[i]+b[j]) {
			copy(u.at(kept), u.at(k))
			u.a[kept], u.b[kept] = i, j
			kept++
		}
	}
	u.n = kept
	sums, err := kernel.Out[T](c, 1, u.n)
	for k := range sums {
		sums[k] = valueAt(a, u.a[k]) + valueAt(b, u.b[k])
	}
	return cmp.Or(err, u.set(c, 0), c.Set(2, c.In(2)))
}

func realScalar(t *tensor.Dense, name string) (float64, error) {
	if err := args.Rank(t, name, 0); err != nil {
		return 0, err
	}
	switch v := t.At(0).(type) {
	case float64:
		return v, nil
	case float32:
		return float64(v), nil
	case interface{ Float32() float32 }:
		return float64(v.Float32()), nil
	}
	v, err := args.Int(t, name)
	return float64(v), err
}

// addGrad gives each entry of each operand the gradient of the sum's entry in its place, or zero.
func addGrad(c *kernel.Call) error {
	sum, err := readCoordinates(c, c.In(3), "sum_indices")
	if err = cmp.Or(err, args.Dims(c.In(0), "backprop_val_grad", sum.n)); err != nil {
		return err
	}
	for o, name := range []string{"a_indices", "b_indices"} {
		x, err := readCoordinates(c, c.In(1+o), name)
		if err = cmp.Or(err, args.Dims(c.In(1+o), name, -1, sum.rank)); err != nil {
			return err
		}
		out, err := c.Out(o, x.n)
		if err != nil {
			return err
		}
		move.Zero(out, 0, x.n)
		for i, k := 0, 0; i < x.n && k < sum.n; {
			switch slices.Compare(x.at(i), sum.at(k)) {
			case -1:
				i++
			case 1:
				k++
			default:
				move.Copy(out, i, c.In(0), k, 1)
				i, k = i+1, k+1
			}
		}
	}
	return nil
}

// newExtreme takes the maximum or minimum of two sparse tensors, in which a missing entry is zero.
func newExtreme[T num.Real](n *kernel.Node) (kernel.Func, error) {
	largest := n.Op == "SparseSparseMaximum"
	return func(c *kernel.Call) error {
		u, err := readUnion(c)
		if err != nil {
			return err
		}
		a, b := kernel.In[T](c, 1), kernel.In[T](c, 4)
		out, err := kernel.Out[T](c, 1, u.n)
		for k := range out {
			if x, y := valueAt(a, u.a[k]), valueAt(b, u.b[k]); largest {
				out[k] = max(x, y)
			} else {
				out[k] = min(x, y)
			}
		}
		return cmp.Or(err, u.set(c, 0))
	}, nil
}

// denseOffsets returns where each entry of the sparse tensor in inputs 0 to 2 lies in the dense input 3, which has
// the same shape or, if broadcast is set, one that stretches to it.
func denseOffsets(c *kernel.Call, broadcast bool) ([]int, error) {
	x, err := readCOO(c, 0)
	if err != nil {
		return nil, err
	}
	dense := c.In(3).Dims()
	fits := len(dense) == x.rank || broadcast && len(dense) < x.rank
	for i := 1; fits && i <= len(dense); i++ {
		size := dense[len(dense)-i]
		fits = size == x.shape[x.rank-i] || broadcast && size == 1
	}
	if !fits {
		return nil, args.Invalid("the dense operand's shape %v does not suit the sparse one's, %v", dense, x.shape)
	}
	if err = x.checkBounds(x.shape); err != nil {
		return nil, err
	}
	var buf [8]int
	return x.offsets(c, shapes.BroadcastStrides(buf[:0], dense, x.rank, true))
}

// addToDense returns the dense sum of a sparse and a dense tensor.
func addToDense[T num.Number](c *kernel.Call) error {
	offsets, err := denseOffsets(c, false)
	if err != nil {
		return err
	}
	out, err := c.Copy(0, 3)
	if err != nil {
		return err
	}
	sums := tensor.MustData[T](out)
	for i, v := range kernel.In[T](c, 1) {
		sums[offsets[i]] += v
	}
	return nil
}

// newWithDense adds, multiplies or divides the entries of a sparse tensor by the elements of a dense one.
func newWithDense[T num.Number](n *kernel.Node) (kernel.Func, error) {
	op, integer := n.Op, n.Type("T").IsInteger()
	return func(c *kernel.Call) error {
		offsets, err := denseOffsets(c, true)
		if err != nil {
			return err
		}
		values, dense := kernel.In[T](c, 1), kernel.In[T](c, 3)
		out, err := kernel.Out[T](c, 0, len(values))
		switch op {
		case "SparseDenseCwiseAdd":
			for i := range out {
				out[i] = values[i] + dense[offsets[i]]
			}
		case "SparseDenseCwiseMul":
			for i := range out {
				out[i] = values[i] * dense[offsets[i]]
			}
		default:
			for i := range out {
				if integer && dense[offsets[i]] == 0 {
					return args.Invalid("integer division by zero at entry %d", i)
				}
				out[i] = values[i] / dense[offsets[i]]
			}
		}
		return err
	}, nil
}
