package nn

import (
	"slices"

	"github.com/weft/weft/internal/conv"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A poolAxis says which inputs each output covers along one axis.
type poolAxis struct {
	shapes.Window
	// cuts, if set, replace the window: output o covers cuts[o] up to cuts[o+1]+overlap.
	cuts    []int
	overlap int
}

func unitPoolAxis() poolAxis {
	return poolAxis{Window: shapes.Window{In: 1, Out: 1, Size: 1, Stride: 1, Dilation: 1}}
}

func (a *poolAxis) span(o int) (lo, hi int) {
	if a.cuts != nil {
		return a.cuts[o], min(a.cuts[o+1]+a.overlap, a.In)
	}
	lo = o*a.Stride - a.Before
	return max(lo, 0), min(lo+a.Size, a.In)
}

// A poolGrid views any pooling as one over images of shape [batch, z, y, x, channels]. Channels that come first join
// the batch, and so do the pixels when it is the channels that are pooled.
type poolGrid struct {
	batch, channels int
	z, y, x         poolAxis
	rank            int
	in, out         [5]int // the sizes of the op's own tensors
}

func (g *poolGrid) inDims() []int  { return g.in[:g.rank] }
func (g *poolGrid) outDims() []int { return g.out[:g.rank] }

// flat returns the grid as the vector routines take it, if it has two spatial axes and regular windows.
func (g *poolGrid) flat() (conv.Window, bool) {
	axis := func(a *poolAxis) conv.WindowAxis {
		return conv.WindowAxis{In: a.In, Out: a.Out, Size: a.Size, Stride: a.Stride, Dilation: 1, Pad: a.Before}
	}
	w := conv.Window{Batch: g.batch, Channels: g.channels, Y: axis(&g.y), X: axis(&g.x)}
	return w, g.rank == 4 && g.x.cuts == nil && g.y.In > 0 && g.x.In > 0
}

// A poolRun is the part of one window that is contiguous in memory.
type poolRun struct {
	out, in int // the offsets of the output pixel and of the run's first pixel
	end     int // the offset past the run's last pixel
	area    int // the number of pixels in the whole window
}

// pollWork is about how many element operations a serial loop does between looks at its context.
const pollWork = 1 << 20

// walk visits the runs of each window in row-major order. With byImage, one worker visits all windows of an image, so
// the visitor may write to the input's side. The output must not be empty.
func (g *poolGrid) walk(c *kernel.Call, byImage bool, visit func(poolRun)) error {
	rows, group := g.z.Out*g.y.Out, 1
	if byImage {
		group = rows
	}
	cost := 4 * group * max(g.x.In, g.x.Out) * g.channels
	err := c.Parallel(g.batch*rows/group, cost, func(_, lo, hi int) {
		work := 0
		for row := lo * group; row < hi*group; row++ {
			z0, z1 := g.z.span(row % rows / g.y.Out)
			y0, y1 := g.y.span(row % g.y.Out)
			for o := range g.x.Out {
				x0, x1 := g.x.span(o)
				run := poolRun{out: (row*g.x.Out + o) * g.channels, area: (z1 - z0) * (y1 - y0) * (x1 - x0)}
				for z := z0; z < z1 && x0 < x1; z++ {
					for y := y0; y < y1; y++ {
						line := ((row/rows*g.z.In+z)*g.y.In + y) * g.x.In
						run.in, run.end = (line+x0)*g.channels, (line+x1)*g.channels
						visit(run)
					}
				}
				if work += run.area * g.channels; work > pollWork {
					if work = 0; c.Err() != nil {
						return
					}
				}
			}
		}
	})
	if err != nil {
		return err
	}
	return c.Err()
}

// A poolSpec holds the attributes of a pooling op.
type poolSpec struct {
	format, padding string
	explicit        []int
	ksize, strides  []int
	sliding         shapes.Sliding
	sizes           []int // of the window, along the spatial axes
	depth           int   // the channels in a window
}

// check validates the attributes, and derives the rest of the spec from them.
func (s *poolSpec) check(rank int) (err error) {
	if len(s.ksize) != rank || len(s.strides) != rank {
		return args.Invalid("ksize %v and strides %v must have %d values each", s.ksize, s.strides, rank)
	}
	if min(slices.Min(s.ksize), slices.Min(s.strides)) < 1 {
		return args.Invalid("ksize %v and strides %v must be positive", s.ksize, s.strides)
	}
	if s.ksize[0] != 1 || s.strides[0] != 1 {
		return status.Errorf(status.Unimplemented, "ksize %v and strides %v must be 1 for the batch", s.ksize, s.strides)
	}
	if s.format == "NCHW_VECT_C" {
		return args.Invalid("data_format NCHW_VECT_C does not run on a CPU; use NHWC or NCHW")
	}
	channel := rank - 1
	if s.format == "NCHW" || s.format == "NCDHW" {
		channel = 1
	}
	strides := slices.Clone(s.strides)
	s.depth, strides[channel] = s.ksize[channel], 1
	if s.sliding, err = shapes.NewSliding(rank, s.format, strides, nil, s.padding, s.explicit); err != nil {
		return err
	}
	s.sizes = s.ksize[s.sliding.SpatialAxis(0):][:rank-2]
	if s.depth > 1 && (slices.Max(s.sizes) > 1 || s.strides[channel] != s.depth || channel != 3 || rank != 4) {
		return status.Errorf(status.Unimplemented, "pooling across channels needs the format NHWC, a stride equal to "+
			"the window and no spatial window, but ksize is %v and strides is %v", s.ksize, s.strides)
	}
	for i, pads := range s.sliding.Pads {
		if max(pads[0], pads[1]) >= s.sizes[i] {
			return args.Invalid("explicit_paddings %v must be smaller than the window, %v", s.explicit, s.ksize)
		}
	}
	return nil
}

// lay sets g to the passage of the windows over an input with the given sizes.
func (s *poolSpec) lay(g *poolGrid, dims []int) (err error) {
	rank := len(s.ksize)
	if len(dims) != rank {
		return args.Invalid("the input must have rank %d, but has shape %v", rank, tensor.ShapeOf(dims...))
	}
	*g = poolGrid{rank: rank, batch: dims[0], channels: dims[rank-1], z: unitPoolAxis()}
	copy(g.in[:], dims)
	g.out = g.in
	if s.depth > 1 {
		if g.channels%s.depth != 0 {
			return status.Errorf(status.Unimplemented, "a window of %d does not divide %d channels", s.depth, g.channels)
		}
		g.batch, g.channels, g.y = shapes.Product(dims[:3]), 1, unitPoolAxis()
		g.x.Window, err = shapes.NewWindow(dims[3], s.depth, s.depth, 1, "VALID", 0, 0)
		g.out[3] = g.x.Out
		return err
	}
	if s.sliding.ChannelsFirst {
		g.batch, g.channels = dims[0]*dims[1], 1
	}
	axes := [...]*poolAxis{&g.z, &g.y, &g.x}
	for i, a := range axes[5-rank:] {
		at := s.sliding.SpatialAxis(i)
		if a.Window, err = s.sliding.Window(i, dims[at], s.sizes[i]); err != nil {
			return err
		}
		g.out[at] = a.Out
	}
	return nil
}

// poolState is what a pooling kernel keeps between calls so as not to allocate.
type poolState struct {
	grid poolGrid
	spec poolSpec // only if the window is an input
}

// windowFromInputs returns the spec for the last two inputs, ksize and strides.
func (p *poolState) windowFromInputs(c *kernel.Call, base *poolSpec) (*poolSpec, error) {
	var values [8]int
	ksize, strides := c.In(c.NumIn()-2), c.In(c.NumIn()-1)
	if ksize.Len() != 4 || strides.Len() != 4 {
		return nil, args.Invalid("ksize and strides must have 4 values each, not %d and %d", ksize.Len(), strides.Len())
	}
	args.AppendInts(args.AppendInts(values[:0], ksize), strides)
	if !slices.Equal(p.spec.ksize, values[:4]) || !slices.Equal(p.spec.strides, values[4:]) {
		spec := *base
		spec.ksize, spec.strides = args.AppendInts(nil, ksize), args.AppendInts(nil, strides)
		if err := spec.check(4); err != nil {
			return nil, err
		}
		p.spec = spec
	}
	return &p.spec, nil
}

// pooling makes the constructor of an op whose windows pass over its first input or, for the gradients of averages,
// over the shape that its first input holds.
func pooling(spatial int, run func(*kernel.Call, *poolGrid) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		fixed := &poolSpec{
			format: n.String("data_format"), padding: n.String("padding"), explicit: n.Ints("explicit_paddings"),
			ksize: n.Ints("ksize"), strides: n.Ints("strides"),
		}
		dynamic, fromShape := !n.Has("ksize"), n.Op == "AvgPoolGrad" || n.Op == "AvgPool3DGrad"
		acrossChannels := n.Op == "MaxPool" || n.Op == "MaxPoolV2"
		if !dynamic {
			if err := fixed.check(spatial + 2); err != nil {
				return nil, err
			}
		}
		return func(c *kernel.Call) (err error) {
			state, spec, dims := kernel.Local[poolState](c), fixed, c.In(0).Dims()
			if dynamic {
				if spec, err = state.windowFromInputs(c, fixed); err != nil {
					return err
				}
			}
			if spec.depth > 1 && !acrossChannels {
				return status.Errorf(status.Unimplemented, "ksize %v must be 1 for the channels", spec.ksize)
			}
			var buf [5]int
			if fromShape {
				if dims, err = shapeInput(buf[:0], c.In(0), spatial+2); err != nil {
					return err
				}
			}
			if err := spec.lay(&state.grid, dims); err != nil {
				return err
			}
			return run(c, &state.grid)
		}, nil
	}
}

// shapeInput appends the sizes of a pooling's original input, which t holds, to dst.
func shapeInput(dst []int, t *tensor.Dense, rank int) ([]int, error) {
	if err := args.Dims(t, "the shape of the original input", rank); err != nil {
		return nil, err
	}
	dims := args.AppendInts(dst, t)
	_, err := tensor.Count(dims)
	return dims, err
}
