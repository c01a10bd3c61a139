package nn

import (
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A channelStep is one pass of batch normalisation over the data.
type channelStep uint8

const (
	sumValues   channelStep = iota // Σ x
	sumSquares                     // Σ (x − mean)²
	sumGradient                    // Σ dy
	sumProducts                    // Σ (x − mean)·dy
	mapValues                      // (x − mean)·slope + shift + dy·gain, less the terms that are nil
)

// channelPasses runs steps over blocks that stay in cache: some whole pixels if the channels come last, and otherwise
// one channel of one image.
type channelPasses struct {
	step                     channelStep
	channels, count          int // count is the number of elements in a channel
	planar                   bool
	block, blocks            int
	x, dy, dst               []float32
	mean, slope, shift, gain []float32
	partials                 []float32 // rows of one sum a channel
	tiles                    []float32 // a block for each worker
}

func (p *channelPasses) lay(c *kernel.Call, x *tensor.Dense, axis int) error {
	const blockElements, blockPixels = 4096, 16
	*p = channelPasses{channels: x.Dim(axis), x: tensor.MustData[float32](x)}
	if x.Len() == 0 {
		return nil
	}
	_, _, inner := shapes.Split(x.Dims(), axis)
	p.count, p.planar, p.block = x.Len()/p.channels, inner > 1, inner
	if !p.planar {
		p.block = min(max(blockElements/p.channels, blockPixels), p.count) * p.channels
	}
	p.blocks = (x.Len() + p.block - 1) / p.block
	factors, err := kernel.Scratch[float32](c, 3, p.channels)
	if err != nil {
		return err
	}
	p.slope, p.shift, p.gain = factors[:p.channels], factors[p.channels:][:p.channels], factors[2*p.channels:]
	p.tiles, err = kernel.Scratch[float32](c, c.Workers(), p.block)
	return err
}

// release drops the call's memory.
func (p *channelPasses) release() { *p = channelPasses{} }

func (p *channelPasses) run(c *kernel.Call, step channelStep) error {
	p.step = step
	return table.Team(c).For(p.blocks, 20+p.block/4, p)
}

func (p *channelPasses) sum(c *kernel.Call, totals []float32, step channelStep) (err error) {
	rows := p.blocks
	if p.planar {
		rows /= p.channels
	}
	if p.partials == nil {
		if p.partials, err = kernel.Scratch[float32](c, rows, p.channels); err != nil {
			return err
		}
	}
	err = p.run(c, step)
	vec.Sum.Columns(totals, p.partials, rows, p.channels)
	return err
}

// moments finds each channel's mean, and then its biased variance about that mean.
func (p *channelPasses) moments(c *kernel.Call, mean, variance []float32) error {
	if err := p.sum(c, mean, sumValues); err != nil {
		return err
	}
	vec.Div.ApplyScalar(mean, mean, float32(p.count))
	p.mean = mean
	err := p.sum(c, variance, sumSquares)
	vec.Div.ApplyScalar(variance, variance, float32(p.count))
	return err
}

// transform runs mapValues into dst, which may share the memory of dy or, if there is no dy, of x.
func (p *channelPasses) transform(c *kernel.Call, dst *tensor.Dense) error {
	p.dst = tensor.MustData[float32](dst)
	return p.run(c, mapValues)
}

// Run implements par.Task.
func (p *channelPasses) Run(worker, first, last int) {
	for b := first; b < last; b++ {
		lo, hi := b*p.block, min((b+1)*p.block, len(p.x))
		x, tile := p.x[lo:hi], p.tiles[worker*p.block:][:hi-lo]
		switch {
		case p.step == sumValues:
			p.total(b, x)
		case p.step == sumGradient:
			p.total(b, p.dy[lo:hi])
		case p.step == sumSquares:
			p.apply(vec.SquaredDifference, b, tile, x, p.mean)
			p.total(b, tile)
		case p.step == sumProducts:
			p.apply(vec.Sub, b, tile, x, p.mean)
			vec.Mul.Apply(tile, tile, p.dy[lo:hi])
			p.total(b, tile)
		case p.dy == nil:
			p.affine(b, p.dst[lo:hi], x)
		case p.slope == nil:
			p.apply(vec.Mul, b, p.dst[lo:hi], p.dy[lo:hi], p.gain)
		default:
			p.affine(b, tile, x)
			p.apply(vec.Mul, b, p.dst[lo:hi], p.dy[lo:hi], p.gain)
			vec.Add.Apply(p.dst[lo:hi], p.dst[lo:hi], tile)
		}
	}
}

// apply combines each element of block b with its channel's operand.
func (p *channelPasses) apply(op vec.Binary, b int, dst, src, operands []float32) {
	if p.planar {
		op.ApplyScalar(dst, src, operands[b%p.channels])
	} else {
		op.ApplyRow(dst, src, operands)
	}
}

// affine subtracts the mean before it scales, which keeps precision where the mean dwarfs the spread.
func (p *channelPasses) affine(b int, dst, x []float32) {
	p.apply(vec.Sub, b, dst, x, p.mean)
	if p.planar {
		p.apply(vec.Mul, b, dst, dst, p.slope)
		p.apply(vec.Add, b, dst, dst, p.shift)
	} else {
		vec.ScaleShift(dst, dst, p.slope, p.shift)
	}
}

func (p *channelPasses) total(b int, terms []float32) {
	if p.planar {
		p.partials[b] = vec.Sum.Of(terms)
	} else {
		vec.Sum.Columns(p.partials[b*p.channels:][:p.channels], terms, len(terms)/p.channels, p.channels)
	}
}
