package array

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A partsTask copies between a tensor and its parts. Seen as matrices with one number of rows, the parts stand side
// by side in the whole.
type partsTask struct {
	whole *tensor.Dense
	parts []*tensor.Dense
	rows  int
	join  bool // whether the copy goes from the parts to the whole
}

// noParts returns the call's task, without parts.
func noParts(c *kernel.Call) *partsTask {
	p := &kernel.Local[tasks](c).parts
	p.parts = p.parts[:0]
	return p
}

func (p *partsTask) copy(c *kernel.Call, whole *tensor.Dense, rows int, join bool) (err error) {
	const fewRows = 8 // too few to share out, so each part is shared out instead
	p.whole, p.rows, p.join = whole, rows, join
	switch {
	case whole.Len() == 0:
	case whole.Len()*whole.DType().Size() <= smallBytes:
		p.copyRows(0, rows)
	case rows >= fewRows:
		err = table.Team(c).For(rows, copyCost(whole, whole.Len()/rows)+len(p.parts), p)
	default:
		err = p.copyEach(c)
	}
	p.whole = nil
	clear(p.parts)
	return err
}

// Run takes a few rows at a time, so that those of the whole stay in cache while each part has its turn.
func (p *partsTask) Run(_, lo, hi int) {
	step := max(smallBytes/(p.whole.Len()/p.rows*p.whole.DType().Size()), 4)
	for ; lo < hi; lo += step {
		p.copyRows(lo, min(lo+step, hi))
	}
}

func (p *partsTask) copyRows(lo, hi int) {
	total := p.whole.Len() / p.rows
	at := lo * total
	for _, part := range p.parts {
		width := part.Len() / p.rows
		switch wide, narrow, dims := []int{total, 1}, []int{width, 1}, []int{hi - lo, width}; {
		case p.join && hi-lo == 1:
			move.Copy(p.whole, at, part, lo*width, width)
		case p.join:
			move.Strided(p.whole, at, wide, part, lo*width, narrow, dims)
		default:
			move.Strided(part, lo*width, narrow, p.whole, at, wide, dims)
		}
		at += width
	}
}

func (p *partsTask) copyEach(c *kernel.Call) (err error) {
	at := 0
	for _, part := range p.parts {
		width := part.Len() / p.rows
		if wide, narrow, dims := []int{p.whole.Len() / p.rows, 1}, []int{width, 1}, []int{p.rows, width}; p.join {
			err = copyBlock(c, p.whole, at, wide, part, 0, narrow, dims)
		} else {
			err = copyBlock(c, part, 0, narrow, p.whole, at, wide, dims)
		}
		if err != nil {
			return err
		}
		at += width
	}
	return nil
}

// join makes output 0, with the given sizes, of the inputs in [first, end) laid side by side along an axis.
func join(c *kernel.Call, first, end int, dims []int, axis int) error {
	n, err := tensor.Count(dims)
	if err != nil {
		return err
	}
	for i := first; i < end; i++ {
		if c.In(i).Len() == n {
			return c.View(0, i, 0, dims...)
		}
	}
	out, err := c.Out(0, dims...)
	if err != nil {
		return err
	}
	p := noParts(c)
	for i := first; i < end; i++ {
		p.parts = append(p.parts, c.In(i))
	}
	return p.copy(c, out, shapes.Product(dims[:axis]), true)
}

func concatV1(c *kernel.Call) error { return concat(c, 1, c.NumIn(), c.In(0)) }

func concatV2(c *kernel.Call) error { return concat(c, 0, c.NumIn()-1, c.In(c.NumIn()-1)) }

// concat joins the inputs in [first, end) along an axis that they have.
func concat(c *kernel.Call, first, end int, axisInput *tensor.Dense) error {
	var room list
	dims := room.of(c.In(first).Dims()...)
	axis, err := axisFrom(axisInput, len(dims))
	if err != nil {
		return err
	}
	for i := first + 1; i < end; i++ {
		other := c.In(i).Dims()
		if !equalBeside(axis, dims, other) {
			return args.Invalid("values must have one shape except along axis %d, but value 0 has %v and value %d has %v",
				axis, c.In(first).Shape(), i-first, c.In(i).Shape())
		}
		if dims[axis] += other[axis]; dims[axis] < 0 {
			return args.Invalid("the sizes along axis %d overflow", axis)
		}
	}
	return join(c, first, end, dims, axis)
}

// equalBeside reports whether two lists of sizes differ at most at one axis.
func equalBeside(axis int, a, b []int) bool {
	return len(a) == len(b) && slices.Equal(a[:axis], b[:axis]) && slices.Equal(a[axis+1:], b[axis+1:])
}

// newPack joins tensors of one shape along a new axis.
func newPack(n *kernel.Node) (kernel.Func, error) {
	attr := n.Int("axis")
	return func(c *kernel.Call) error {
		dims := c.In(0).Dims()
		axis, err := shapes.Axis(attr, len(dims)+1)
		if err != nil {
			return err
		}
		for i := 1; i < c.NumIn(); i++ {
			if !slices.Equal(c.In(i).Dims(), dims) {
				return args.Invalid("values must have one shape, but value 0 has %v and value %d has %v",
					c.In(0).Shape(), i, c.In(i).Shape())
			}
		}
		var room list
		return join(c, 0, c.NumIn(), append(append(room.of(dims[:axis]...), c.NumIn()), dims[axis:]...), axis)
	}, nil
}

// cut divides input i along an axis among the outputs. Each has the sizes in dims, except that output o has sizes[o]
// along the axis if sizes is not nil.
func cut(c *kernel.Call, i, axis int, dims, sizes []int) error {
	in, p := c.In(i), noParts(c)
	rows, at := shapes.Product(in.Dims()[:axis]), 0
	for o := range c.NumOut() {
		if sizes != nil {
			dims[axis] = sizes[o]
		}
		if n := shapes.Product(dims); rows == 1 || n == in.Len() {
			if err := c.View(o, i, at, dims...); err != nil {
				return err
			}
			at += n
			continue
		}
		out, err := c.Out(o, dims...)
		if err != nil {
			return err
		}
		p.parts = append(p.parts, out)
	}
	if at > 0 {
		return nil
	}
	return p.copy(c, in, rows, false)
}

// newUnpack outputs each slice along an axis, without that axis.
func newUnpack(n *kernel.Node) (kernel.Func, error) {
	attr := n.Int("axis")
	return func(c *kernel.Call) error {
		dims := c.In(0).Dims()
		axis, err := shapes.Axis(attr, len(dims))
		if err != nil {
			return err
		}
		if dims[axis] != c.NumOut() {
			return args.Invalid("cannot unpack %d tensors along axis %d of shape %v", c.NumOut(), axis, c.In(0).Shape())
		}
		var room list
		return cut(c, 0, axis, append(room.of(dims[:axis]...), dims[axis+1:]...), nil)
	}, nil
}

// split divides a tensor into equal parts.
func split(c *kernel.Call) error {
	if err := args.Rank(c.In(0), "split_dim", 0); err != nil {
		return err
	}
	var room list
	dims := room.of(c.In(1).Dims()...)
	axis, err := axisFrom(c.In(0), len(dims))
	if err != nil {
		return err
	}
	if dims[axis]%c.NumOut() != 0 {
		return args.Invalid("cannot split axis %d of shape %v into %d equal parts", axis, c.In(1).Shape(), c.NumOut())
	}
	dims[axis] /= c.NumOut()
	return cut(c, 1, axis, dims, nil)
}

// splitV divides a tensor into parts of given sizes, of which one may be -1 to take what is left.
func splitV(c *kernel.Call) error {
	var room list
	dims := room.of(c.In(0).Dims()...)
	axis, err := axisFrom(c.In(2), len(dims))
	if err != nil {
		return err
	}
	if err := args.Dims(c.In(1), "size_splits", c.NumOut()); err != nil {
		return err
	}
	sizes, err := args.Indices(c, c.In(1))
	if err == nil {
		err = shapes.Sections(sizes, dims[axis])
	}
	if err != nil {
		return err
	}
	return cut(c, 0, axis, dims, sizes)
}

// newParallelConcat joins tensors of one row each into the shape that an attribute gives.
func newParallelConcat(n *kernel.Node) (kernel.Func, error) {
	want := n.Shape("shape")
	if want.Rank() < 1 || !want.IsKnown() || want.Dim(0) != len(n.Inputs) {
		return nil, args.Invalid("shape must be fully known and start with %d, but is %v", len(n.Inputs), want)
	}
	dims, row := want.Dims(), append([]int{1}, want.Dims()[1:]...)
	return func(c *kernel.Call) error {
		for i := range c.NumIn() {
			if err := args.Dims(c.In(i), "each value", row...); err != nil {
				return err
			}
		}
		return join(c, 0, c.NumIn(), dims, 0)
	}, nil
}

// concatOffset outputs, for each of the shapes that Concat would join, the coordinates at which it would start.
func concatOffset(c *kernel.Call) error {
	var room [3]list
	first, err := room[0].vector(c.In(1), "shape")
	if err := cmp.Or(err, args.Rank(c.In(0), "concat_dim", 0)); err != nil {
		return err
	}
	axis, err := axisFrom(c.In(0), len(first))
	if err != nil {
		return err
	}
	offset := room[1].zeros(len(first))
	for o := range c.NumOut() {
		dims, err := room[2].vector(c.In(o+1), "shape")
		if err != nil {
			return err
		}
		if !equalBeside(axis, first, dims) {
			return args.Invalid("shapes must differ only along axis %d, but shape 0 is %v and shape %d is %v",
				axis, slices.Clone(first), o, slices.Clone(dims))
		}
		if err := args.SetInts(c, o, offset, len(offset)); err != nil {
			return err
		}
		offset[axis] += dims[axis]
	}
	return nil
}
