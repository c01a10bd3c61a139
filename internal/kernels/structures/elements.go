package structures

import (
	"iter"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// pollEvery is how many elements of a container a loop handles between checks for cancellation.
const pollEvery = 1 << 12

// poll checks for cancellation now and then, as i counts up.
func poll(c *kernel.Call, i int) error {
	if i%pollEvery != pollEvery-1 {
		return nil
	}
	return c.Err()
}

// unbox returns the container in the scalar variant at input i.
func unbox[T tensor.Boxed](c *kernel.Call, i int) (T, error) {
	box, err := args.Scalar[tensor.Box](c.In(i), "the variant")
	if err != nil {
		return *new(T), err
	}
	return variant.As[T](box.Value)
}

// setBox makes output 0 a scalar variant.
func setBox(c *kernel.Call, value tensor.Boxed) error {
	return kernel.SetScalar(c, 0, tensor.Box{Value: value})
}

// setItem makes output o share an item's memory.
func setItem(c *kernel.Call, o int, it variant.Item) error {
	err := c.Set(o, it.Source)
	if err == nil {
		it.Narrow(table.State(c).Outs[o])
	}
	return err
}

// setAll makes the outputs from first on share values.
func setAll(c *kernel.Call, first int, values []*tensor.Dense) error {
	if len(values) != c.NumOut()-first {
		return args.Invalid("the op has outputs for %d components, but there are %d", c.NumOut()-first, len(values))
	}
	for i, value := range values {
		if err := c.Set(first+i, value); err != nil {
			return err
		}
	}
	return nil
}

// keepAll returns the inputs from first on as tensors that may be stored.
func keepAll(c *kernel.Call, first int) (values []*tensor.Dense, err error) {
	values = make([]*tensor.Dense, c.NumIn()-first)
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = c.Keep(c.In(first + i))
	}
	return values, err
}

func zerosOut(c *kernel.Call, o int, dims ...int) (*tensor.Dense, error) {
	out, err := c.Out(o, dims...)
	if err == nil {
		move.Zero(out, 0, out.Len())
	}
	return out, err
}

// shapeIn returns the shape that input i holds: a vector of sizes in which -1 is unknown, or the scalar -1.
func shapeIn(c *kernel.Call, i int) (tensor.Shape, error) {
	var buf [8]int
	in := c.In(i)
	if in.Rank() <= 1 && in.Len() <= tensor.MaxRank {
		dims := args.AppendInts(buf[:0], in)
		if in.Rank() == 0 && dims[0] == -1 {
			return tensor.Shape{}, nil
		}
		if in.Rank() == 1 && !slices.ContainsFunc(dims, func(size int) bool { return size < -1 }) {
			return tensor.ShapeOf(dims...), nil
		}
	}
	return tensor.Shape{}, args.Invalid("a shape must be the scalar -1 or a vector of sizes from -1 up, but is %v", in)
}

// dropFirst returns a shape of unknown or positive rank without its first axis.
func dropFirst(s tensor.Shape) tensor.Shape {
	if s.Rank() <= 0 {
		return tensor.Shape{}
	}
	return tensor.ShapeOf(s.Dims()[1:]...)
}

// commonDims returns the sizes that all items have and that shape accepts. With no items, shape must be known.
func commonDims(c *kernel.Call, shape tensor.Shape, items iter.Seq2[int, variant.Item]) ([]int, error) {
	var first variant.Item
	for i, it := range items {
		if err := poll(c, i); err != nil {
			return nil, err
		}
		switch {
		case !first.IsSet() && shape.Accepts(it.Dims):
			first = it
		case !first.IsSet():
			return nil, args.Invalid("element %d has shape %v, but must have shape %v", i, it.Dims, shape)
		case !slices.Equal(it.Dims, first.Dims):
			return nil, args.Invalid("element %d has shape %v, but those before it have shape %v", i, it.Dims, first.Dims)
		}
	}
	if first.IsSet() {
		return first.Dims, nil
	}
	if !shape.IsKnown() {
		return nil, args.Invalid("no element is set, so element_shape must be fully known, but it is %v", shape)
	}
	return shape.Dims(), nil
}

// stackItems makes output o hold n rows: the items at their indices, and zeros elsewhere.
func stackItems(c *kernel.Call, o, n int, shape tensor.Shape, items iter.Seq2[int, variant.Item]) error {
	dims, err := commonDims(c, shape, items)
	if err != nil {
		return err
	}
	var buf [8]int
	out, err := c.Out(o, append(append(buf[:0], n), dims...)...)
	if err != nil || out.Len() == 0 {
		return err
	}
	end := 0
	for i, it := range items {
		if it.Source.DType() != out.DType() {
			return args.Invalid("element %d is of dtype %v, but the op is for %v", i, it.Source.DType(), out.DType())
		}
		if start := i * it.Len; start > end {
			move.Zero(out, end, start-end)
		}
		it.CopyTo(out, i*it.Len)
		end = (i + 1) * it.Len
	}
	move.Zero(out, end, out.Len()-end)
	return nil
}

// wholeItems yields the items that make up tensors.
func wholeItems(tensors []*tensor.Dense) iter.Seq2[int, variant.Item] {
	return func(yield func(int, variant.Item) bool) {
		for i, t := range tensors {
			if !yield(i, variant.Whole(t)) {
				return
			}
		}
	}
}

// rowsAt checks that input values has a row for each element of the vector at input indices, and returns both.
func rowsAt(c *kernel.Call, values, indices int) (*tensor.Dense, []int32, error) {
	if err := args.Rank(c.In(indices), "indices", 1); err != nil {
		return nil, nil, err
	}
	if in := c.In(values); in.Rank() == 0 || in.Dim(0) != c.In(indices).Len() {
		return nil, nil, args.Invalid("there are %d indices, but the values have shape %v",
			c.In(indices).Len(), in.Shape())
	}
	rows, err := c.Keep(c.In(values))
	return rows, kernel.In[int32](c, indices), err
}

// splitRows cuts input values along its first axis into parts of the lengths at input lengths.
func splitRows(c *kernel.Call, values, lengths int) ([]*tensor.Dense, error) {
	if err := args.MinRank(c.In(values), "the tensor to split", 1); err != nil {
		return nil, err
	}
	if err := args.Rank(c.In(lengths), "lengths", 1); err != nil {
		return nil, err
	}
	whole, err := c.Keep(c.In(values))
	if err != nil {
		return nil, err
	}
	var parts []*tensor.Dense
	start := 0
	for i, length := range kernel.In[int64](c, lengths) {
		if length < 0 || int(length) > whole.Dim(0)-start {
			return nil, args.Invalid("lengths[%d] = %d, but %d rows are left", i, length, whole.Dim(0)-start)
		}
		part, err := whole.Slice(start, start+int(length))
		if err != nil {
			return nil, err
		}
		parts, start = append(parts, part), start+int(length)
	}
	if start != whole.Dim(0) {
		return nil, args.Invalid("lengths add up to %d, but the tensor has %d rows", start, whole.Dim(0))
	}
	return parts, nil
}

// concatItems joins n elements along their first axis into output 0, and lists their lengths in output 1. The items
// are those that are set; each other is unsetLength(i) rows of zeros. A row must have the given shape.
func concatItems(c *kernel.Call, n int, row tensor.Shape, items iter.Seq2[int, variant.Item],
	unsetLength func(i int) (int, error),
) error {
	lengths, err := kernel.Out[int64](c, 1, n)
	if err != nil {
		return err
	}
	for i := range lengths {
		lengths[i] = -1
	}
	for i, it := range items {
		if len(it.Dims) == 0 || !row.Accepts(it.Dims[1:]) {
			return args.Invalid("element %d has shape %v, but must have rows of shape %v", i, it.Dims, row)
		}
		if !row.IsKnown() {
			row = tensor.ShapeOf(it.Dims[1:]...)
		}
		lengths[i] = int64(it.Dims[0])
	}
	if !row.IsKnown() {
		return args.Invalid("no element is set, so the shape of a row must be fully known, but it is %v", row)
	}
	total := 0
	for i := range lengths {
		if lengths[i] < 0 {
			length, err := unsetLength(i)
			if err != nil {
				return err
			}
			lengths[i] = int64(length)
		}
		if total += int(lengths[i]); lengths[i] < 0 || total < 0 {
			return args.Invalid("element %d cannot have %d rows", i, lengths[i])
		}
	}
	out, err := zerosOut(c, 0, append([]int{total}, row.Dims()...)...)
	if err != nil {
		return err
	}
	next, start := 0, 0
	for i, it := range items {
		for ; next < i; next++ {
			start += int(lengths[next])
		}
		it.CopyTo(out, start*row.Len())
	}
	return nil
}
