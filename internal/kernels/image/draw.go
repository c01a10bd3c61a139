package image

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// defaultColors is RGBA for yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia.
var defaultColors = [...]float32{
	1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0, 1, 0, 1, 0.5, 0, 0.5, 1,
	0.5, 0.5, 0, 1, 0.5, 0, 0, 1, 0, 0, 0.5, 1, 0, 1, 1, 1, 1, 0, 1, 1,
}

// drawBoxes outlines boxes on a copy of the images, in colours that repeat.
func drawBoxes(c *kernel.Call) error {
	in := c.In(0)
	if in.Rank() != 4 || in.Dim(3) != 1 && in.Dim(3) != 3 && in.Dim(3) != 4 {
		return args.Invalid("images must have rank 4 and 1, 3 or 4 channels, but has shape %v", in.Shape())
	}
	e := extent{in.Dim(0), in.Dim(1), in.Dim(2), in.Dim(3)}
	if err := args.Dims(c.In(1), "boxes", e.batch, -1, 4); err != nil {
		return err
	}
	colors, stride := defaultColors[:], 4
	if c.NumIn() > 2 {
		if t := c.In(2); t.Rank() != 2 || t.Dim(1) < e.channels {
			return args.Invalid("colors must be a matrix with %d or more columns, but has shape %v",
				e.channels, t.Shape())
		} else if t.Len() > 0 {
			colors, stride = kernel.In[float32](c, 2), t.Dim(1)
		}
	}
	out, err := c.Copy(0, 0)
	if err != nil || out.Len() == 0 {
		return err
	}
	boxes, count := kernel.In[float32](c, 1), c.In(1).Dim(1)
	for i := 0; i < len(boxes)/4 && c.Err() == nil; i++ {
		color := colors[i%count*stride%len(colors):][:e.channels]
		outline(tensor.MustData[float32](out)[i/count*e.imageLen():], e, boxes[4*i:][:4], color)
	}
	return c.Err()
}

func outline(image []float32, e extent, box, color []float32) {
	place := func(x float32, size int) int {
		if x *= float32(size - 1); x > -1 {
			return int(min(x, float32(size)))
		}
		return -1
	}
	top, left := place(box[0], e.height), place(box[1], e.width)
	bottom, right := place(box[2], e.height), place(box[3], e.width)
	if top > bottom || left > right {
		return
	}
	for _, edge := range [4][4]int{{top, left, top, right}, {bottom, left, bottom, right}, {top, left, bottom, left},
		{top, right, bottom, right}} {
		for y := max(edge[0], 0); y <= min(edge[2], e.height-1); y++ {
			for x := max(edge[1], 0); x <= min(edge[3], e.width-1); x++ {
				copy(image[(y*e.width+x)*e.channels:], color)
			}
		}
	}
}
