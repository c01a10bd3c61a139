package math

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A reduction describes an op that folds some axes of its input away.
type reduction struct {
	folder
	// prepare, if set, returns the terms to fold in place of the input's elements. They may have a wider dtype.
	prepare func(c *kernel.Call, x *tensor.Dense) (*tensor.Dense, error)
	// finish, if set, turns totals of count terms each into the output. The two may be one tensor.
	finish func(out, totals *tensor.Dense, count int)
}

// An axisRun is a stretch of neighbouring axes that are all reduced or all kept.
type axisRun struct {
	size    int
	reduced bool
}

// reduceState is what a reduction keeps between calls so as not to allocate.
type reduceState struct {
	foldPass
	axes, dims []int
	runs       []axisRun
}

func (r reduction) construct(n *kernel.Node) (kernel.Func, error) {
	keepDims := n.Bool("keep_dims")
	return func(c *kernel.Call) error { return r.run(c, keepDims) }, nil
}

func (r *reduction) run(c *kernel.Call, keepDims bool) error {
	s, x := kernel.Local[reduceState](c), c.In(0)
	count, err := s.plan(x.Dims(), c.In(1), keepDims)
	if err != nil {
		return err
	}
	if count == 1 && r.prepare == nil {
		return c.View(0, 0, 0, s.dims...)
	}
	out, err := c.Out(0, s.dims...)
	if err != nil || out.Len() == 0 {
		return err
	}
	totals := out
	if r.prepare != nil {
		if x, err = r.prepare(c, x); err != nil {
			return err
		}
	}
	if x.DType() != out.DType() {
		if totals, err = c.Temp(x.DType(), out.Len()); err != nil {
			return err
		}
	}
	s.folder = r.folder
	if err := s.foldRuns(c, totals, x, count); err != nil {
		return err
	}
	if r.finish != nil {
		r.finish(out, totals, count)
	}
	return nil
}

// plan sets the output's sizes and the runs of axes, and returns the number of terms in each total.
func (s *reduceState) plan(dims []int, axes *tensor.Dense, keepDims bool) (int, error) {
	if axes.Len() > len(dims) {
		return 0, args.Invalid("cannot reduce %d axes of an input of shape %v", axes.Len(), tensor.ShapeOf(dims...))
	}
	var reduced [tensor.MaxRank]bool
	s.axes = args.AppendInts(s.axes[:0], axes)
	for _, given := range s.axes {
		axis, err := shapes.Axis(given, len(dims))
		if err != nil {
			return 0, err
		}
		if reduced[axis] {
			return 0, args.Invalid("the axes to reduce, %v, name axis %d twice", s.axes, axis)
		}
		reduced[axis] = true
	}
	s.dims, s.runs = s.dims[:0], s.runs[:0]
	count := 1
	for axis, size := range dims {
		switch {
		case !reduced[axis]:
			s.dims = append(s.dims, size)
		case keepDims:
			s.dims = append(s.dims, 1)
		}
		if reduced[axis] {
			count *= size
		}
		if last := len(s.runs) - 1; last >= 0 && s.runs[last].reduced == reduced[axis] {
			s.runs[last].size *= size
		} else if size != 1 {
			s.runs = append(s.runs, axisRun{size, reduced[axis]})
		}
	}
	return count, nil
}

// foldRuns folds the reduced runs of src one after another, the longest first since that leaves the least to do.
func (s *reduceState) foldRuns(c *kernel.Call, dst, src *tensor.Dense, count int) error {
	if count <= 1 {
		return s.foldAxis(c, dst, src, dst.Len(), count, 1)
	}
	for src != dst {
		var longest *axisRun
		outer, before := 1, 1
		for i := range s.runs {
			if run := &s.runs[i]; run.reduced && (longest == nil || run.size > longest.size) {
				longest, outer = run, before
			}
			before *= s.runs[i].size
		}
		next, left := dst, src.Len()/longest.size
		if left != dst.Len() {
			var err error
			if next, err = c.Temp(src.DType(), left); err != nil {
				return err
			}
		}
		if err := s.foldAxis(c, next, src, outer, longest.size, left/outer); err != nil {
			return err
		}
		src, longest.size = next, 1
	}
	return nil
}

// A long axis is folded in blocks, whose totals are folded in turn. That gives workers something to share and bounds
// the rounding error, and the blocks depend on the shape alone.
const (
	foldBlockTerms = 16 << 10
	foldBlockRows  = 128
	foldTileWidth  = 512 // columns that one worker folds at a time
)

// A foldPass folds src, of shape [outer, size, inner], into dst, of shape [outer, blocks, inner].
type foldPass struct {
	folder
	dst, src            *tensor.Dense
	size, inner         int
	block, blocks, tile int
}

// foldAxis folds away the middle axis of src, of shape [outer, size, inner].
func (p *foldPass) foldAxis(c *kernel.Call, dst, src *tensor.Dense, outer, size, inner int) error {
	defer func() { p.dst, p.src = nil, nil }()
	p.inner, p.tile = inner, min(inner, foldTileWidth)
	for src != dst {
		p.dst, p.src, p.size, p.block, p.blocks = dst, src, size, size, 1
		if block := max(foldBlockTerms/inner, foldBlockRows); size >= 2*block {
			p.block, p.blocks = block, (size+block-1)/block
			var err error
			if p.dst, err = c.Temp(src.DType(), outer, p.blocks, inner); err != nil {
				return err
			}
		}
		if err := table.Team(c).For(outer*p.blocks*p.tiles(), 1+p.block*p.tile/p.perNanosecond(), p); err != nil {
			return err
		}
		src, size = p.dst, p.blocks
	}
	return nil
}

func (p *foldPass) tiles() int { return (p.inner + p.tile - 1) / p.tile }

func (p *foldPass) perNanosecond() int {
	if p.src.DType() == tensor.Float32 {
		return 8
	}
	return 1
}

// Run implements par.Task.
func (p *foldPass) Run(_, lo, hi int) {
	if p.inner == 1 && p.blocks == 1 {
		p.rows(p.dst, lo, hi-lo, p.src, lo*p.size, p.size)
		return
	}
	if f, ok := p.folder.(vectorFolder); ok && p.size > 1 && p.size <= 8 && p.inner <= 32 {
		f.slabs(p.dst, p.src, lo, hi, p.size, p.inner)
		return
	}
	tiles := p.tiles()
	for item := lo; item < hi; item++ {
		row, column := item/tiles, item%tiles*p.tile
		first := row % p.blocks * p.block
		from, terms := (row/p.blocks*p.size+first)*p.inner+column, min(p.block, p.size-first)
		if p.inner == 1 {
			p.rows(p.dst, row, 1, p.src, from, terms)
		} else {
			p.columns(p.dst, row*p.inner+column, min(p.tile, p.inner-column), p.src, from, terms, p.inner)
		}
	}
}
