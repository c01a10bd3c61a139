package image

import (
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A blend is a point part of the way from pixel lo to pixel hi. It is outside the image if lo is negative.
type blend struct {
	lo, hi int
	part   float32
}

func blendAt(x float32, size int) blend {
	return blend{clampIndex(floor(x), size), clampIndex(ceil(x), size), x - float32(floor(x))}
}

// resizeBlends returns blends in the memory of old, if it is large enough.
func resizeBlends(old []blend, n int) ([]blend, error) {
	if n <= cap(old) {
		return old[:n], nil
	}
	if err := budget.Admit(n, 24); err != nil {
		return nil, err
	}
	return make([]blend, n), nil
}

// A rowBlender interpolates images along their rows, and then between two such rows, which it keeps for the next.
type rowBlender struct {
	in      *tensor.Dense // float32 or uint8
	from    extent
	columns []blend
	outside float32
	rows    [2][]float32
	holds   [2]int
	// slope is the row after row slopeOf, less that row.
	slope   []float32
	slopeOf int
}

// blenderRows is how many resized rows of scratch each worker needs.
const blenderRows = 3

// start forgets all rows, and takes a worker's share of scratch for rows of n elements.
func (b *rowBlender) start(scratch []float32, worker, n int) {
	scratch = scratch[blenderRows*n*worker:]
	b.rows, b.holds = [2][]float32{scratch[:n], scratch[n : 2*n]}, [2]int{-1, -1}
	b.slope, b.slopeOf = scratch[2*n:3*n], -1
}

// row returns row y of the batch, resized. Neighbouring rows do not displace each other.
func (b *rowBlender) row(y int) []float32 {
	dst := b.rows[y%2]
	if b.holds[y%2] == y {
		return dst
	}
	b.holds[y%2] = y
	switch offset, n := y*b.from.rowLen(), b.from.channels; {
	case b.in.DType() == tensor.Uint8:
		blendColumns(dst, tensor.MustData[uint8](b.in)[offset:], b.columns, n, b.outside)
	case n < vectorChannels:
		blendColumns(dst, tensor.MustData[float32](b.in)[offset:], b.columns, n, b.outside)
	default:
		src := tensor.MustData[float32](b.in)[offset:]
		for x, p := range b.columns {
			if p.lo < 0 {
				vec.Fill(dst[x*n:][:n], b.outside)
			} else {
				blendVectors(dst[x*n:][:n], src[p.lo*n:][:n], src[p.hi*n:][:n], p)
			}
		}
	}
	return dst
}

// vectorChannels is how many channels make a pixel worth the calls of vector routines.
const vectorChannels = 24

func blendVectors(dst, lo, hi []float32, p blend) {
	if p.lo == p.hi {
		copy(dst, lo)
		return
	}
	vec.Sub.Apply(dst, hi, lo)
	vec.Axpy(dst, p.part, dst, lo)
}

func blendColumns[T float32 | uint8](dst []float32, src []T, columns []blend, n int, outside float32) {
	lerp := func(lo, hi T, part float32) float32 { return float32(lo) + (float32(hi)-float32(lo))*part }
	for x, p := range columns {
		switch pixel := dst[x*n:][:n]; {
		case p.lo < 0:
			vec.Fill(pixel, outside)
		case p.lo == p.hi:
			for i, v := range src[p.lo*n:][:n] {
				pixel[i] = float32(v)
			}
		case n == 3:
			lo, hi := src[p.lo*3:][:3], src[p.hi*3:][:3]
			pixel[0], pixel[1], pixel[2] = lerp(lo[0], hi[0], p.part), lerp(lo[1], hi[1], p.part), lerp(lo[2], hi[2], p.part)
		default:
			lo, hi := src[p.lo*n:][:n], src[p.hi*n:][:n]
			for i := range pixel {
				pixel[i] = lerp(lo[i], hi[i], p.part)
			}
		}
	}
}

// blend sets dst to the row of an image at height p.
func (b *rowBlender) blend(dst []float32, image int, p blend) {
	if p.lo < 0 {
		vec.Fill(dst, b.outside)
		return
	}
	y := image*b.from.height + p.lo
	if p.lo == p.hi {
		copy(dst, b.row(y))
		return
	}
	if b.slopeOf != y {
		vec.Sub.Apply(b.slope, b.row(y+1), b.row(y))
		b.slopeOf = y
	}
	vec.Axpy(dst, p.part, b.slope, b.row(y))
}

// blendable converts the dtypes that a rowBlender cannot read.
func blendable(dtype tensor.DType) (cast, error) {
	if dtype == tensor.Uint8 {
		return newCast(dtype, dtype)
	}
	return newCast(dtype, tensor.Float32)
}

// A bilinearResize is the task of resizing a batch, by rows of the result.
type bilinearResize struct {
	blender      rowBlender
	grid         grid
	to           extent
	out, scratch []float32
}

// Run computes rows lo to hi-1.
func (r *bilinearResize) Run(worker, lo, hi int) {
	b, n := r.blender, r.to.rowLen()
	b.start(r.scratch, worker, n)
	step := r.grid.step(b.from.height, r.to.height)
	for y := lo; y < hi; y++ {
		b.blend(r.out[y*n:][:n], y/r.to.height, blendAt(r.grid.source(y%r.to.height, step), b.from.height))
	}
}

func newResizeBilinear(n *kernel.Node) (kernel.Func, error) {
	g, err := gridOf(n)
	if err != nil {
		return nil, err
	}
	convert, err := blendable(n.Inputs[0])
	return func(c *kernel.Call) error {
		from, to, out, err := resizing(c)
		if err != nil || out.Len() == 0 {
			return err
		}
		r := kernel.Local[bilinearResize](c)
		defer func() { *r = bilinearResize{blender: rowBlender{columns: r.blender.columns}} }()
		b := &r.blender
		r.grid, r.to, r.out, b.from = g, to, tensor.MustData[float32](out), from
		if b.in, err = convert(c, c.In(0)); err != nil {
			return err
		}
		if r.scratch, err = kernel.Scratch[float32](c, c.Workers(), blenderRows, to.rowLen()); err != nil {
			return err
		}
		if b.columns, err = resizeBlends(b.columns, to.width); err != nil {
			return err
		}
		step := g.step(from.width, to.width)
		for x := range b.columns {
			b.columns[x] = blendAt(g.source(x, step), from.width)
		}
		return table.Team(c).For(to.batch*to.height, 2*to.rowLen(), r)
	}, err
}
