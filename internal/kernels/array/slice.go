package array

import (
	"cmp"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

// slice outputs the block that starts at begin and has the given sizes, of which -1 reaches to the end.
func slice(c *kernel.Call) error {
	dims := c.In(0).Dims()
	if err := cmp.Or(args.Dims(c.In(1), "begin", len(dims)), args.Dims(c.In(2), "size", len(dims))); err != nil {
		return err
	}
	var room [3]list
	begin, sizes := args.AppendInts(room[0][:0], c.In(1)), args.AppendInts(room[1][:0], c.In(2))
	strides, from := room[2].strides(dims), 0
	for i, d := range dims {
		if sizes[i] == -1 {
			sizes[i] = d - begin[i]
		}
		if begin[i] < 0 || begin[i] > d || sizes[i] < 0 || sizes[i] > d-begin[i] {
			return args.Invalid("a slice of size %d from index %d does not fit axis %d of shape %v",
				sizes[i], begin[i], i, c.In(0).Shape())
		}
		from += begin[i] * strides[i]
	}
	return emitBlock(c, from, strides, sizes, sizes)
}

// SliceMasks reads the attributes of StridedSlice and its kin.
func SliceMasks(attrs opdef.Attrs) shapes.SliceMasks {
	return shapes.SliceMasks{
		Begin:    attrs.Int("begin_mask"),
		End:      attrs.Int("end_mask"),
		Ellipsis: attrs.Int("ellipsis_mask"),
		NewAxis:  attrs.Int("new_axis_mask"),
		Shrink:   attrs.Int("shrink_axis_mask"),
	}
}

// A region is the block of a tensor that a strided slice selects.
type region struct {
	start         int
	strides, dims []int // for each axis of the tensor
	result        []int // the sizes of the slice, with axes added and dropped
}

// locate finds the region that a strided slice selects in a tensor of the given sizes. The region uses room.
func locate(room *[3]list, masks shapes.SliceMasks, dims []int, begin, end, strides *tensor.Dense) (region, error) {
	var specRoom [3]list
	b, errBegin := specRoom[0].vector(begin, "begin")
	e, errEnd := specRoom[1].vector(end, "end")
	s, errStrides := specRoom[2].vector(strides, "strides")
	if err := cmp.Or(errBegin, errEnd, errStrides); err != nil {
		return region{}, err
	}
	for _, values := range [...][]int{b, e, s} {
		for i, v := range values {
			values[i] = max(v, shapes.Unknown+1) // No axis is long enough to tell the two apart.
		}
	}
	var spanRoom [len(list{})]shapes.Span
	spans, result, err := masks.Resolve(spanRoom[:0], room[0][:0], dims, b, e, s)
	r := region{strides: room[1].strides(dims), dims: room[2][:0], result: result}
	for i, span := range spans {
		r.start += span.Start * r.strides[i]
		r.strides[i] *= span.Step
		r.dims = append(r.dims, span.Len)
	}
	return r, err
}

// newStridedSlice is Python's x[begin:end:strides, ...].
func newStridedSlice(n *kernel.Node) (kernel.Func, error) {
	masks := SliceMasks(n.Attrs)
	return func(c *kernel.Call) error {
		var room [3]list
		r, err := locate(&room, masks, c.In(0).Dims(), c.In(1), c.In(2), c.In(3))
		if err != nil {
			return err
		}
		return emitBlock(c, r.start, r.strides, r.dims, r.result)
	}, nil
}

// newStridedSliceGrad puts dy where the slice came from, in a tensor of zeros.
func newStridedSliceGrad(n *kernel.Node) (kernel.Func, error) {
	masks := SliceMasks(n.Attrs)
	return func(c *kernel.Call) error {
		var dimsRoom, dyRoom list
		dims, err := dimsRoom.vector(c.In(0), "shape")
		if err != nil {
			return err
		}
		out, err := zeroOut(c, 0, dims...)
		if err != nil {
			return err
		}
		var room [3]list
		r, err := locate(&room, masks, dims, c.In(1), c.In(2), c.In(3))
		if err == nil {
			err = args.Dims(c.In(4), "dy", r.result...)
		}
		if err != nil {
			return err
		}
		return copyBlock(c, out, r.start, r.strides, c.In(4), 0, dyRoom.strides(r.dims), r.dims)
	}, nil
}

// newTensorStridedSliceUpdate outputs its input with a slice replaced.
func newTensorStridedSliceUpdate(n *kernel.Node) (kernel.Func, error) {
	masks := SliceMasks(n.Attrs)
	return func(c *kernel.Call) error {
		out, err := c.Copy(0, 0)
		if err != nil {
			return err
		}
		return AssignSlice(c, out, masks, c.In(1), c.In(2), c.In(3), c.In(4))
	}, nil
}

// AssignSlice is Python's dst[begin:end:strides, ...] = value. The value broadcasts to the slice.
func AssignSlice(c *kernel.Call, dst *tensor.Dense, masks shapes.SliceMasks,
	begin, end, strides, value *tensor.Dense) error {
	var room [3]list
	r, err := locate(&room, masks, dst.Dims(), begin, end, strides)
	if err != nil || shapes.Product(r.dims) == 0 {
		return err
	}
	given := value.Dims()
	for len(given) > len(r.result) && given[0] == 1 {
		given = given[1:]
	}
	if !broadcasts(given, r.result) {
		return args.Invalid("cannot assign a value of shape %v to a slice of shape %v",
			value.Shape(), tensor.ShapeOf(r.result...))
	}
	// The region and the result differ only in axes of size 1, so their other axes pair up in order.
	var resultRoom, fromRoom list
	steps, from := shapes.BroadcastStrides(resultRoom[:0], given, len(r.result), true), fromRoom.zeros(len(r.dims))
	axis := 0
	for i, d := range r.dims {
		if d > 1 {
			for r.result[axis] == 1 {
				axis++
			}
			from[i] = steps[axis]
			axis++
		}
	}
	return copyBlock(c, dst, r.start, r.strides, value, 0, from, r.dims)
}
