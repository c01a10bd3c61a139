package math

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A tally clears out, then adds weight i to element bins[i], unless that is negative. Empty weights are all one.
// With binary, it sets the element to one instead.
type tally func(out, weights *tensor.Dense, bins []int, binary bool)

func tallyAs[T num.Number](out, weights *tensor.Dense, bins []int, binary bool) {
	counts, w := tensor.MustData[T](out), tensor.MustData[T](weights)
	clear(counts)
	for i, bin := range bins {
		switch {
		case bin < 0:
		case binary:
			counts[bin] = 1
		case len(w) == 0:
			counts[bin]++
		default:
			counts[bin] += w[i]
		}
	}
}

// A valueRows is a list of values to count, each in one of some rows.
type valueRows struct {
	values []int
	rowOf  []int // nil if the counts form a vector
	rows   int
}

// A valueReader reads one of the ways that an op's first inputs lay out values: dense, sparse or ragged.
type valueReader func(c *kernel.Call) (valueRows, error)

func flatValues(c *kernel.Call) (v valueRows, err error) {
	v.values, err = args.Indices(c, c.In(0))
	return v, err
}

func denseValues(c *kernel.Call) (v valueRows, err error) {
	in := c.In(0)
	if in.Rank() > 2 {
		return v, args.Invalid("the values must have rank 2 or less, but have shape %v", in.Shape())
	}
	if v, err = flatValues(c); err != nil || in.Rank() < 2 {
		return v, err
	}
	v.rows = in.Dim(0)
	v.rowOf, err = rowScratch(c, in.Len())
	for i := range v.rowOf {
		v.rowOf[i] = i / in.Dim(1)
	}
	return v, err
}

// rowScratch is not nil even when it is empty.
func rowScratch(c *kernel.Call, n int) ([]int, error) {
	if n == 0 {
		return []int{}, nil
	}
	return kernel.Scratch[int](c, n)
}

func sparseValues(c *kernel.Call) (v valueRows, err error) {
	n, shape := c.In(1).Len(), kernel.In[int64](c, 2)
	err = cmp.Or(args.Rank(c.In(1), "values", 1), args.Rank(c.In(2), "dense_shape", 1),
		args.Dims(c.In(0), "indices", n, len(shape)))
	if err != nil {
		return v, err
	}
	if len(shape) == 0 {
		return v, args.Invalid("dense_shape must have at least one size")
	}
	indices := kernel.In[int64](c, 0)
	for i, index := range indices {
		if index < 0 || index >= shape[i%len(shape)] {
			return v, args.Invalid("row %d of indices is outside dense_shape, %v", i/len(shape), shape)
		}
	}
	if v.values, err = args.Indices(c, c.In(1)); err != nil || len(shape) == 1 {
		return v, err
	}
	v.rows = int(shape[0])
	v.rowOf, err = rowScratch(c, n)
	for i := range v.rowOf {
		v.rowOf[i] = int(indices[i*len(shape)])
	}
	return v, err
}

func raggedValues(c *kernel.Call) (v valueRows, err error) {
	splits, n := kernel.In[int64](c, 0), c.In(1).Len()
	if len(splits) == 0 || splits[0] != 0 || splits[len(splits)-1] != int64(n) || !slices.IsSorted(splits) {
		return v, args.Invalid("splits must rise from 0 to the number of values, %d", n)
	}
	if v.values, err = args.Indices(c, c.In(1)); err != nil {
		return v, err
	}
	v.rows = len(splits) - 1
	v.rowOf, err = rowScratch(c, n)
	row := 0
	for i := range v.rowOf {
		for splits[row+1] <= int64(i) {
			row++
		}
		v.rowOf[i] = row
	}
	return v, err
}

// readWeighted reads the values, which must not be negative, and the last input: their weights, or an empty tensor.
func (read valueReader) readWeighted(c *kernel.Call) (valueRows, *tensor.Dense, error) {
	v, err := read(c)
	weights := c.In(c.NumIn() - 1)
	if err == nil && weights.Len() > 0 && weights.Len() != len(v.values) {
		err = args.Invalid("weights must be empty or match the %d values, but has shape %v", len(v.values), weights.Shape())
	}
	if i := slices.IndexFunc(v.values, func(value int) bool { return value < 0 }); err == nil && i >= 0 {
		err = args.Invalid("the values must not be negative, but value %d is %d", i, v.values[i])
	}
	return v, weights, err
}

// bincount makes the constructor of an op that counts each value below a size, which is its last input but one.
func bincount(read valueReader, count tally) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		binary := n.Bool("binary_output")
		return func(c *kernel.Call) error {
			size, err := sizeInput(c.In(c.NumIn()-2), "size")
			if err != nil {
				return err
			}
			v, weights, err := read.readWeighted(c)
			if err != nil {
				return err
			}
			dims := []int{v.rows, size}
			if v.rowOf == nil {
				dims = dims[1:]
			}
			out, err := c.Out(0, dims...)
			if err != nil {
				return err
			}
			for i, value := range v.values {
				if value >= size {
					v.values[i] = -1
				} else if v.rowOf != nil {
					v.values[i] += v.rowOf[i] * size
				}
			}
			count(out, weights, v.values, binary)
			return nil
		}, nil
	}
}
