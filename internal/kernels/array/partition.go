package array

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// sliceDims returns the sizes of data that follow those of indices, with which it must start.
func sliceDims(data, indices *tensor.Dense) ([]int, error) {
	n := indices.Rank()
	if n > data.Rank() || !slices.Equal(data.Dims()[:n], indices.Dims()) {
		return nil, args.Invalid("the shape of data, %v, must start with that of its indices, %v",
			data.Shape(), indices.Shape())
	}
	return data.Dims()[n:], nil
}

// dynamicPartition deals the slices of data to the outputs that partitions name, keeping their order.
func dynamicPartition(c *kernel.Call) error {
	dims, err := sliceDims(c.In(0), c.In(1))
	if err != nil {
		return err
	}
	partitions, err := ReadIndices(c, c.In(1), "partitions", c.NumOut())
	if err != nil {
		return err
	}
	scratch, err := kernel.Scratch[int](c, len(partitions)+c.NumOut()+1)
	if err != nil {
		return err
	}
	rows, ends := scratch[:len(partitions)], scratch[len(partitions):]
	clear(ends)
	for _, p := range partitions {
		ends[p+1]++
	}
	for p := range c.NumOut() {
		ends[p+1] += ends[p]
	}
	// Each entry starts where its partition begins, and moves to where it ends.
	for row, p := range partitions {
		rows[ends[p]] = row
		ends[p]++
	}
	start := 0
	for o, end := range ends[:c.NumOut()] {
		var room list
		out, err := c.Out(o, append(room.of(end-start), dims...)...)
		if err == nil {
			err = take(c, out, c.In(0), rows[start:end], shapes.Product(dims))
		}
		if err != nil {
			return err
		}
		start = end
	}
	return nil
}

// dynamicStitch puts each slice of the data at the row that its index names. The last slice for a row wins, and a row
// without one is zero.
func dynamicStitch(c *kernel.Call) error {
	n, height := c.NumIn()/2, 0
	var dims []int
	for i := range n {
		each, err := sliceDims(c.In(n+i), c.In(i))
		if err != nil {
			return err
		}
		if i > 0 && !slices.Equal(each, dims) {
			return args.Invalid("the slices of data must have one shape, but data 0 has %v and data %d has %v",
				dims, i, each)
		}
		dims = each
		for _, row := range kernel.In[int32](c, i) {
			if row < 0 {
				return args.Invalid("indices must not be negative, but indices %d has %d", i, row)
			}
			height = max(height, int(row)+1)
		}
	}
	var room list
	out, err := zeroOut(c, 0, append(room.of(height), dims...)...)
	for i, width := 0, shapes.Product(dims); i < n && err == nil; i++ {
		var rows []int
		if rows, err = args.Indices(c, c.In(i)); err == nil {
			err = combineRows(c, scatter{out, c.In(n + i), rows, width, width, Assign})
		}
	}
	return err
}
