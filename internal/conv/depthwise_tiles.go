package conv

import "github.com/weft/weft/internal/isa"

// The tuned depthwise routines convolve a tile of neighbouring pixels at once. They are bound by the second-level cache
// unless a tile finds its upper rows in the first, so they work down a band of rows, on a slab of the channels.
const (
	tilePixels  = 8
	tileSlab    = 128
	bandRows    = 8
	bandSegment = 16 * tilePixels // the most columns of one work item
)

// hasTiles reports whether there is a tuned routine for the window's width.
func (j *windowJob) hasTiles() bool {
	x := &j.X
	return (x.Size == 3 || x.Size == 5 || x.Size == 7) && x.Stride <= 2 && x.Dilation == 1 && j.Y.Size <= 16 &&
		len(j.in) > 0 && len(j.out) > 0 && isa.Current() != isa.Go
}

// convolveBands runs the tuned routine. A work item is a segment of a band.
func (j windowJob) convolveBands() error {
	j.parts = (j.X.Out + bandSegment - 1) / bandSegment
	j.bands = (j.Y.Out + bandRows - 1) / bandRows
	if workers := j.team.Workers(); j.Batch*j.parts < workers {
		j.bands = min((j.bands+workers-1)/workers*workers, j.Y.Out)
	}
	j.run = (*windowJob).convolveBand
	return j.start(j.Batch*j.bands*j.parts, j.Y.Out/j.bands*min(j.X.Out, bandSegment))
}

func (j *windowJob) convolveBand(item int) {
	image, band, lo := item/j.parts/j.bands, item/j.parts%j.bands, item%j.parts*bandSegment
	first, end, hi := band*j.Y.Out/j.bands, (band+1)*j.Y.Out/j.bands, min(lo+bandSegment, j.X.Out)
	slabs := (j.Channels + tileSlab - 1) / tileSlab
	slab := ((j.Channels+slabs-1)/slabs + 15) &^ 15
	for channel := 0; channel < j.Channels; channel += slab {
		j.convolveSlab(image, first, end, lo, hi, channel, min(slab, j.Channels-channel))
	}
	for row := image*j.Y.Out + first; row < image*j.Y.Out+end; row++ {
		if _, _, rows := j.Y.taps(row % j.Y.Out); rows == 0 {
			j.gatherPixels(row, lo, hi)
		}
		j.activate(row, lo, hi)
	}
}

// convolveSlab handles rows first to end and columns lo to hi of some channels, but for rows that see only padding.
func (j *windowJob) convolveSlab(image, first, end, lo, hi, channel, channels int) {
	depth, op := j.Channels, opTile3+windowOp(j.X.Size-3+j.X.Stride-1)
	inRow, outRow := j.X.In*depth, j.X.Out*depth
	args := windowArgs{
		in: j.in[image*j.Y.In*inRow+channel:], out: j.out[image*j.Y.Out*outRow+channel:], channels: channels, depth: depth,
		inStep: j.Y.Stride * inRow, outStep: outRow, rowStep: j.Y.Dilation * inRow,
	}
	args.lo, args.hi, _ = j.epilogue.Activation.Bounds()
	if j.epilogue.Scale != nil {
		args.scale = j.epilogue.Scale[channel:]
	}
	if j.epilogue.Bias != nil {
		args.bias = j.epilogue.Bias[channel:]
	}
	for row := first; row < end; row += args.tiles {
		top, y, rows := j.Y.taps(row)
		if args.rows, args.tiles = rows, j.Y.run(y, rows, end-row); rows == 0 {
			continue
		}
		args.weights = j.weights[top*j.X.Size*depth+channel:]
		for x := lo; x < hi; x += tilePixels {
			pixels, start := min(hi-x, tilePixels), x*j.X.Stride-j.X.Pad
			left, right := max(-start, 0), max(min((pixels-1)*j.X.Stride+j.X.Size, j.X.In-start), 0)
			args.columnMask, args.pixelMask = (1<<right-1)>>left<<left, 1<<pixels-1
			args.inOffset, args.outOffset = y*inRow+start*depth, row*outRow+x*depth
			windowAsm(op, &args)
		}
	}
}
