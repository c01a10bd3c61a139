package lower

import (
	"slices"
	"strings"

	"github.com/weft/weft/caffe2/internal/codec"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/tensor"
)

func addArrays(t table) {
	same := func(c *call) { c.set(c.in(0)) }
	for _, name := range []string{"Copy", "Alias", "CopyCPUToGPU", "CopyGPUToCPU", "CopyFromCPUInput", "EnsureCPUOutput"} {
		t.fn(name, 1, same)
	}
	t.fn("CopyOnDeviceLike", 2, same)
	t.fn("StopGradient", 1, same).over(0, 0)
	t.fn("Cast", 1, func(c *call) { c.set(c.cast(c.in(0), c.dtypeArg("to"))) }).takes("to from_type")
	t.fn("Shape", 1, shape).takes("axes")
	t.add("Reshape", span(1, 2), just(2), reshape).over(0, 0).takes("shape")
	t.fn("ResizeLike", 2, func(c *call) { c.set(c.reshape(c.in(0), dims(c.in(1))...)) })
	t.fn("Flatten", 1, flatten).takes("axis")
	t.fn("FlattenToVec", 1, func(c *call) { c.set(c.reshape(c.in(0), size(c.in(0)))) })
	t.fn("ExpandDims", 1, expandDims).over(0, 0).takes("dims")
	t.fn("Squeeze", 1, squeeze).over(0, 0).takes("dims")
	t.fn("Transpose", 1, transpose).takes("axes")
	t.add("Concat", span(1, Many), span(1, 2), concat).takes("axis order add_axis")
	t.add("Split", span(1, 2), span(1, Many), split).takes("axis order add_axis split")
	t.add("Slice", span(1, 3), just(1), slice).takes("starts ends")
	t.add("SliceGradient", span(2, 4), just(1), sliceGradient).takes("starts ends")
	t.add("Tile", span(1, 3), just(1), tile).takes("tiles axis")
	t.add("TileGradient", span(1, 3), just(1), tileGradient).takes("tiles axis")
}

// dtypeArg reads a data type given by number or by name. The default is float32.
func (c *call) dtypeArg(name string) tensor.DType {
	number := c.Int(name, int(caffe2pb.TensorProto_FLOAT))
	if text := c.Text(name, ""); text != "" {
		number = int(caffe2pb.TensorProto_DataType_value[strings.ToUpper(text)])
		c.require(number != 0, "%q is not one of Caffe2's data types", text)
	}
	dtype, err := codec.DType(number)
	c.check(err)
	return dtype
}

func shape(c *call) {
	x := c.in(0)
	sizes := c.Ints("axes")
	for i, axis := range sizes {
		sizes[i] = dim(x, c.axis(axis, rank(x)))
	}
	if len(sizes) == 0 {
		sizes = dims(x)
	}
	c.set(c.constant(vectorOf[int64](sizes)))
}

// reshape also gives the old shape. A size of 0 keeps the input's, and one of -1 is inferred.
func reshape(c *call) {
	x, sizes := c.in(0), c.Ints("shape")
	old := vectorOf[int64](dims(x))
	if c.numIn() == 2 {
		if sizes = c.intsIn(1); c.in(1).DType() == tensor.Int32 {
			old = vectorOf[int32](dims(x))
		}
	}
	for i := range min(len(sizes), rank(x)) {
		if sizes[i] == 0 && size(x) > 0 {
			sizes[i] = dim(x, i)
		}
	}
	if free := slices.Index(sizes, -1); free >= 0 {
		sizes[free] = 1
		sizes[free] = size(x) / max(c.count(sizes...), 1)
	}
	c.set(c.reshape(x, sizes...), c.constant(old))
}

func flatten(c *call) {
	x, axis := c.in(0), c.Int("axis", 1)
	if axis != rank(x) {
		axis = c.axis(axis, rank(x))
	}
	c.set(c.matrix(x, axis))
}

// axisSet reads the argument "dims", in order and without repeats.
func (c *call) axisSet() []int {
	axes := slices.Compact(slices.Sorted(slices.Values(c.Ints("dims"))))
	c.require(len(axes) > 0 && len(axes) <= tensor.MaxRank && axes[0] >= 0, "dims must list axes that are not negative")
	return axes
}

func expandDims(c *call) {
	sizes := dims(c.in(0))
	for _, axis := range c.axisSet() {
		sizes = slices.Insert(sizes, c.axis(axis, len(sizes)+1), 1)
	}
	c.set(c.reshape(c.in(0), sizes...))
}

func squeeze(c *call) {
	sizes := dims(c.in(0))
	for _, axis := range slices.Backward(c.axisSet()) {
		c.require(sizes[c.axis(axis, len(sizes))] == 1, "axis %d of shape %v does not have size 1", axis, c.in(0).Shape())
		sizes = slices.Delete(sizes, axis, axis+1)
	}
	c.set(c.reshape(c.in(0), sizes...))
}

func transpose(c *call) {
	x, perm := c.in(0), c.Ints("axes")
	if len(perm) == 0 {
		perm = sequence(0, rank(x))
		slices.Reverse(perm)
	}
	c.require(slices.Equal(slices.Sorted(slices.Values(perm)), sequence(0, rank(x))),
		"axes %v are not a permutation for shape %v", perm, x.Shape())
	c.set(c.permute(x, perm...))
}

// joinAxis reads the axis of Concat or Split, which by default holds the channels of an image.
func (c *call) joinAxis() (axis int, added bool) {
	switch {
	case c.Has("axis"):
		return c.Int("axis", -1), c.Bool("add_axis", false)
	case c.isNHWC():
		return 3, false
	}
	return 1, false
}

// concat also gives the size of each part.
func concat(c *call) {
	parts := c.from(0)
	axis, added := c.joinAxis()
	if added {
		axis = c.axis(axis, rank(parts[0])+1)
		c.requireSameDims(parts...)
		for i, x := range parts {
			parts[i] = c.reshape(x, slices.Insert(dims(x), axis, 1)...)
		}
	}
	axis = c.axis(axis, rank(parts[0]))
	var sizes []int
	for _, x := range parts {
		c.requireRank(x, "an input", rank(parts[0]), rank(parts[0]))
		sizes = append(sizes, dim(x, axis))
	}
	c.set(c.concat(axis, parts...), c.constant(vectorOf[int32](sizes)))
}

func split(c *call) {
	x, sizes, n := c.in(0), c.Ints("split"), len(c.outputs)
	axis, added := c.joinAxis()
	axis = c.axis(axis, rank(x))
	switch {
	case added:
		sizes = repeat(1, n)
	case c.numIn() == 2:
		sizes = c.intsIn(1)
	case len(sizes) == 0:
		sizes = repeat(dim(x, axis)/n, n)
	}
	left := dim(x, axis)
	for i, part := range sizes {
		c.require(len(sizes) == n && 0 <= part && part <= left && (i < n-1 || part == left),
			"%d outputs of sizes %v do not add up to axis %d of shape %v", n, sizes, axis, x.Shape())
		if c.outputs[i] = c.narrow(x, axis, dim(x, axis)-left, part); added {
			c.outputs[i] = c.reshape(c.outputs[i], slices.Delete(dims(x), axis, axis+1)...)
		}
		left -= part
	}
}

// sliceBounds returns where a slice of x begins, and its sizes. A bound of -1 is the end of its axis.
func (c *call) sliceBounds(x edge, fromInputs bool) (begin, sizes []int) {
	starts, ends := c.Ints("starts"), c.Ints("ends")
	if fromInputs {
		starts, ends = c.intsIn(1), c.intsIn(2)
	}
	c.require(len(starts) == len(ends) && len(starts) <= rank(x), "starts %v and ends %v do not suit shape %v",
		starts, ends, x.Shape())
	begin, sizes = repeat(0, rank(x)), dims(x)
	for axis := range starts {
		n := sizes[axis]
		if n == 0 {
			continue
		}
		resolve := func(bound int) int {
			if bound < 0 {
				return n + 1 + bound
			}
			return min(bound, n)
		}
		lo, hi := resolve(starts[axis]), resolve(ends[axis])
		c.require(0 <= lo && lo <= hi, "%d to %d is no range of an axis of size %d", starts[axis], ends[axis], n)
		begin[axis], sizes[axis] = lo, hi-lo
	}
	return begin, sizes
}

func slice(c *call) {
	c.require(c.numIn() != 2, "it takes starts and ends as two inputs, or as two arguments")
	begin, sizes := c.sliceBounds(c.in(0), c.numIn() == 3)
	c.set(c.slice(c.in(0), begin, sizes))
}

// sliceGradient takes the slice's inputs and then dY.
func sliceGradient(c *call) {
	begin, sizes := c.sliceBounds(c.in(0), c.numIn() == 4)
	after := dims(c.in(0))
	for axis := range after {
		after[axis] -= begin[axis] + sizes[axis]
	}
	c.set(c.pad(c.reshape(c.in(c.numIn()-1), sizes...), begin, after, 0))
}

func (c *call) tiling() (tiles, axis int) {
	tiles, axis = c.Int("tiles", 1), c.Int("axis", 0)
	if c.numIn() > 1 {
		tiles = c.intIn(1)
	}
	if c.numIn() > 2 {
		axis = c.intIn(2)
	}
	return tiles, c.axis(axis, rank(c.in(0)))
}

func tile(c *call) {
	tiles, axis := c.tiling()
	multiples := repeat(1, rank(c.in(0)))
	multiples[axis] = tiles
	c.set(c.node("Tile", nil, c.in(0), c.ints(multiples...)))
}

func tileGradient(c *call) {
	tiles, axis := c.tiling()
	c.require(tiles > 0, "tiles must be positive, but is %d", tiles)
	sizes := dims(c.in(0))
	sizes[axis] /= tiles
	copies := c.reshape(c.in(0), slices.Insert(slices.Clone(sizes), axis, tiles)...)
	c.set(c.reshape(c.reduce("Sum", copies, axis), sizes...))
}
