package conv

import (
	"math"

	"github.com/weft/weft/internal/isa"
	"github.com/weft/weft/internal/vec"
)

// A windowOp is what a routine does with a window.
type windowOp uint8

const (
	opDepthwise   windowOp = iota // out = epilogue(Σ in·weights)
	opInputGrad                   // in += out·weights
	opFilterGrad                  // weights += out·in
	opMax                         // out = max in
	opMaxGrad                     // inGrad += out, where in first has its maximum
	opMaxGradOnce                 // the same, but sets all of a window of inGrad
	opAverage                     // out = Σ in / divisor

	// These are opDepthwise for a tile, by the window's width and stride. They exist only in assembly.
	opTile3
	opTile3Stride2
	opTile5
	opTile5Stride2
	opTile7
	opTile7Stride2
)

// windowArgs describes a run of output pixels to a routine. Distances are in elements.
type windowArgs struct {
	in, inGrad, weights []float32 // from the first tap that is not padding
	out                 []float32
	scale, bias         []float32
	lo, hi, divisor     float32

	pixels, rows, cols int // all positive
	channels, depth    int // how many channels to handle, and how many a pixel has
	pixelStep, colStep int // in the input, between windows and between taps
	rowSkip            int // from the end of one row of taps to the start of the next
	weightSkip         int // the same, in the weights

	// The tuned routines take a stack of tiles. The top one starts at these offsets from in and out, and may start in the
	// padding. The routine uses the offsets up.
	inOffset, outOffset    int
	tiles, inStep, outStep int // how many, and how far apart
	rowStep                int // between the rows of a window
	columnMask, pixelMask  int // a bit for each input column to read, and for each pixel to write
}

func (op windowOp) apply(a *windowArgs) {
	if isa.Current() != isa.Go {
		windowAsm(op, a)
		return
	}
	for p := range a.pixels {
		for c := range a.channels {
			op.applyGo(a, p*a.pixelStep+c, p*a.depth+c, c)
		}
	}
}

// empty handles a run whose windows lie wholly in the padding.
func (op windowOp) empty(a *windowArgs) {
	for p := range a.pixels {
		out := a.out[p*a.depth:][:a.channels]
		switch op {
		case opDepthwise:
			for c := range out {
				out[c] = a.finish(0, c)
			}
		case opMax:
			vec.Fill(out, -math.MaxFloat32)
		case opAverage:
			clear(out)
		}
	}
}

func (a *windowArgs) finish(sum float32, channel int) float32 {
	if a.scale != nil {
		sum *= a.scale[channel]
	}
	if a.bias != nil {
		sum += a.bias[channel]
	}
	return min(max(vec.Flush(sum), a.lo), a.hi)
}

// applyGo is the twin of the assembly, for one channel of one pixel.
func (op windowOp) applyGo(a *windowArgs, in, out, channel int) {
	sum, best, bestAt, w := float32(0), float32(math.Inf(-1)), -1, channel
	for range a.rows {
		for range a.cols {
			switch x := a.in[in]; op {
			case opDepthwise:
				sum += x * a.weights[w]
			case opInputGrad:
				a.in[in] += a.out[out] * a.weights[w]
			case opFilterGrad:
				a.weights[w] += a.out[out] * x
			case opAverage:
				sum += x
			case opMaxGradOnce:
				a.inGrad[in] = 0
				fallthrough
			default:
				if x > best || x == best && bestAt < 0 {
					best, bestAt = x, in
				}
			}
			in, w = in+a.colStep, w+a.depth
		}
		in, w = in+a.rowSkip, w+a.weightSkip
	}
	switch {
	case op == opDepthwise:
		a.out[out] = a.finish(sum, channel)
	case op == opAverage:
		a.out[out] = vec.Flush(sum / a.divisor)
	case op == opMax:
		a.out[out] = max(best, -math.MaxFloat32)
	case bestAt >= 0:
		a.inGrad[bestAt] += a.out[out]
	}
}
