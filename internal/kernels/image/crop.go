package image

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// crops is boxes in a batch of images, each sampled on a grid whose corners are the box's.
type crops struct {
	images, to extent
	boxes      []float32
	owners     []int32
	nearest    bool
}

func newCrops(images extent, boxes, owners *tensor.Dense, nearest bool) (crops, error) {
	cs := crops{images, images, tensor.MustData[float32](boxes), tensor.MustData[int32](owners), nearest}
	cs.to.batch = owners.Len()
	if boxes.Len()+owners.Len() == 0 {
		return cs, nil
	}
	if boxes.Rank() != 2 || owners.Rank() != 1 || boxes.Dim(1) != 4 || boxes.Dim(0) != owners.Len() {
		return cs, args.Invalid("boxes and box_ind must have shapes [n,4] and [n], not %v and %v",
			boxes.Shape(), owners.Shape())
	}
	for i, owner := range cs.owners {
		if owner < 0 || int(owner) >= images.batch {
			return cs, status.Errorf(status.OutOfRange, "box_ind[%d] is %d, which is not in [0, %d)", i, owner, images.batch)
		}
	}
	return cs, nil
}

// gradientCrops is newCrops for a gradient op, whose first input has the shape of the crops.
func gradientCrops(c *kernel.Call, images extent, boxes int, nearest bool) (crops, error) {
	cs, err := newCrops(images, c.In(boxes), c.In(boxes+1), nearest)
	if err != nil {
		return cs, err
	}
	if err := args.Dims(c.In(0), "grads", cs.to.batch, -1, -1, images.channels); err != nil {
		return cs, err
	}
	cs.to, err = extentOf(c.In(0), "grads")
	return cs, err
}

// sample returns point i of count between two fractions of an axis.
func (cs *crops) sample(start, end float32, i, count, size int) blend {
	last := float32(size - 1)
	x := 0.5 * (start + end) * last
	if count > 1 {
		x = mulAdd(start, last, float32(i)*((end-start)*last/float32(count-1)))
	}
	if !(x >= 0 && x <= last) {
		return blend{lo: -1}
	}
	if cs.nearest {
		x = float32(round(x))
	}
	return blendAt(x, size)
}

func (cs *crops) row(box, y int) blend {
	return cs.sample(cs.boxes[4*box], cs.boxes[4*box+2], y, cs.to.height, cs.images.height)
}

func (cs *crops) column(box, x int) blend {
	return cs.sample(cs.boxes[4*box+1], cs.boxes[4*box+3], x, cs.to.width, cs.images.width)
}

// A cropping is the task of sampling crops, by rows of the result.
type cropping struct {
	crops
	blender      rowBlender
	columns      []blend // for each worker
	out, scratch []float32
}

// Run computes rows lo to hi-1.
func (t *cropping) Run(worker, lo, hi int) {
	b, n := t.blender, t.to.rowLen()
	b.columns = t.columns[worker*t.to.width:][:t.to.width]
	for row := lo; row < hi; row++ {
		box, y := row/t.to.height, row%t.to.height
		if row == lo || y == 0 {
			b.start(t.scratch, worker, n)
			for x := range b.columns {
				b.columns[x] = t.column(box, x)
			}
		}
		b.blend(t.out[row*n:][:n], int(t.owners[box]), t.row(box, y))
	}
}

func newCropAndResize(n *kernel.Node) (kernel.Func, error) {
	nearest, outside := n.String("method") == "nearest", n.Float("extrapolation_value")
	convert, err := blendable(n.Inputs[0])
	return func(c *kernel.Call) error {
		images, err := extentOf(c.In(0), "image")
		if err != nil {
			return err
		}
		t := kernel.Local[cropping](c)
		defer func() { *t = cropping{columns: t.columns} }()
		to, err := images.resized(c.In(3))
		if err != nil {
			return err
		}
		to.batch = c.In(2).Len()
		out, err := to.allocate(c)
		if err != nil {
			return err
		}
		if t.crops, err = newCrops(images, c.In(1), c.In(2), nearest); err != nil || out.Len() == 0 {
			return err
		}
		for i, x := range t.boxes {
			if !(max(x, -x) <= math.MaxFloat32) {
				return args.Invalid("box %d has the coordinate %v", i/4, x)
			}
		}
		t.to, t.out, t.blender = to, tensor.MustData[float32](out), rowBlender{from: images, outside: outside}
		if t.blender.in, err = convert(c, c.In(0)); err != nil {
			return err
		}
		if t.scratch, err = kernel.Scratch[float32](c, c.Workers(), blenderRows, t.to.rowLen()); err != nil {
			return err
		}
		if t.columns, err = resizeBlends(t.columns, c.Workers()*t.to.width); err != nil {
			return err
		}
		return table.Team(c).For(t.to.batch*t.to.height, 3*t.to.rowLen(), t)
	}, err
}

func (cs *crops) filters(box int) (f filters, err error) {
	f.rows, err = newFilter(cs.to.height, 2, func(taps []tap, y int) []tap { return cs.row(box, y).appendTaps(taps) })
	if err == nil {
		f.columns, err = newFilter(cs.to.width, 2, func(taps []tap, x int) []tap {
			return cs.column(box, x).appendTaps(taps)
		})
	}
	return f, err
}

func newCropAndResizeGradImage[T num.Float](n *kernel.Node) (kernel.Func, error) {
	nearest := n.String("method") == "nearest"
	return func(c *kernel.Call) error {
		if err := args.Dims(c.In(3), "image_size", 4); err != nil {
			return err
		}
		out, err := c.Out(0, args.AppendInts(nil, c.In(3))...)
		if err != nil {
			return err
		}
		images, err := extentOf(out, "the image")
		if err != nil {
			return err
		}
		cs, err := gradientCrops(c, images, 1, nearest)
		if err != nil || out.Len() == 0 {
			return err
		}
		data := tensor.MustData[T](out)
		clear(data)
		for box, owner := range cs.owners {
			f, err := cs.filters(box)
			if err := cmp.Or(err, c.Err()); err != nil {
				return err
			}
			spread(c, f, data[int(owner)*images.imageLen():], kernel.In[float32](c, 0)[box*cs.to.imageLen():], images)
		}
		return c.Err()
	}, nil
}

func newCropAndResizeGradBoxes(n *kernel.Node) (kernel.Func, error) {
	convert, err := newCast(n.Inputs[1], tensor.Float32)
	return func(c *kernel.Call) error {
		images, err := extentOf(c.In(1), "image")
		if err != nil {
			return err
		}
		cs, err := gradientCrops(c, images, 2, false)
		if err != nil {
			return err
		}
		out, err := kernel.Zeros[float32](c, 0, cs.to.batch, 4)
		if err != nil || images.channels == 0 {
			return err
		}
		pixels, err := convert.floats(c, c.In(1))
		if err != nil {
			return err
		}
		return c.Parallel(cs.to.batch, 5*cs.to.imageLen(), func(_, lo, hi int) {
			for box := lo; box < hi; box++ {
				image := pixels[int(cs.owners[box])*images.imageLen():]
				grads := kernel.In[float32](c, 0)[box*cs.to.imageLen():]
				cs.boxGradient(out[4*box:], box, image, grads)
			}
		})
	}, err
}

// boxGradient weighs the image's slope at each sample by how far the sample moves with each edge of the box.
func (cs *crops) boxGradient(dst []float32, box int, image, grads []float32) {
	addEdges := func(dst []float32, slope float32, i, count, size int) {
		part := float32(0.5)
		if count > 1 {
			part = float32(i) / float32(count-1)
		}
		dst[0] += slope * float32(size-1) * (1 - part)
		dst[2] += slope * float32(size-1) * part
	}
	n := cs.images.channels
	for pixel := range cs.to.height * cs.to.width {
		y, x := pixel/cs.to.width, pixel%cs.to.width
		row, column := cs.row(box, y), cs.column(box, x)
		if row.lo < 0 || column.lo < 0 {
			continue
		}
		top, bottom := image[row.lo*cs.images.rowLen():], image[row.hi*cs.images.rowLen():]
		var down, across float32
		for i, g := range grads[pixel*n:][:n] {
			l, r := column.lo*n+i, column.hi*n+i
			down += g * ((1-column.part)*(bottom[l]-top[l]) + column.part*(bottom[r]-top[r]))
			across += g * ((1-row.part)*(top[r]-top[l]) + row.part*(bottom[r]-bottom[l]))
		}
		addEdges(dst, down, y, cs.to.height, cs.images.height)
		addEdges(dst[1:], across, x, cs.to.width, cs.images.width)
	}
}
