package conv

import (
	"sync"

	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
)

//go:generate go run -C ../asmgen ./window

// A Window slides over each channel of NHWC images on its own, as in depthwise convolution and pooling. Callers check
// that sizes are not negative, that strides and dilations are positive, and that positions fit in an int.
type Window struct {
	Batch, Channels int
	Y, X            WindowAxis
}

// A WindowAxis is a window's motion along one axis. Tap k of output o reads input o·Stride − Pad + k·Dilation, and is
// skipped if there is no such input.
type WindowAxis struct {
	In, Out                     int
	Size, Stride, Dilation, Pad int
}

// taps returns the first tap of output o that is inside the input, where it is, and how many are inside.
func (a *WindowAxis) taps(o int) (first, at, count int) {
	start, end := o*a.Stride-a.Pad, a.Size
	if start < 0 {
		first = (a.Dilation - 1 - start) / a.Dilation
	}
	if start+(a.Size-1)*a.Dilation >= a.In {
		end = (a.In - start + a.Dilation - 1) / a.Dilation
	}
	return first, start + first*a.Dilation, max(end-first, 0)
}

// run returns how many outputs, up to limit, have the same taps inside as one for which taps gave at and count.
func (a *WindowAxis) run(at, count, limit int) int {
	if count < a.Size {
		return 1
	}
	return min((a.In-1-at-(count-1)*a.Dilation)/a.Stride+1, limit)
}

// partitions reports whether each input is in exactly one window.
func (a *WindowAxis) partitions() bool {
	return a.Stride == a.Size && a.Dilation == 1 && a.Pad+a.In <= a.Out*a.Stride
}

// reach bounds the number of taps inside the input.
func (a *WindowAxis) reach() int { return max(min(a.Size, a.In), 1) }

// windowWork is roughly the most multiply-adds of one work item or one call into assembly, which cannot be interrupted.
const windowWork = 1 << 18

// windowCost estimates the nanoseconds that the given number of pixels take.
func (w *Window) windowCost(pixels int) int {
	return int(min(float64(pixels)*float64(w.Channels/16+1)*(float64(w.Y.reach()*w.X.reach())/3+1), 1e9))
}

// segment returns how many pixels of a row to handle at a time.
func (w *Window) segment() int {
	return min(max(windowWork/max(w.Channels, 16)/w.Y.reach()/w.X.reach(), 1), w.X.Out)
}

// A windowJob is one operation over a batch. Jobs are pooled, so that handing one to the workers allocates nothing.
type windowJob struct {
	Window
	op   windowOp
	team *par.Team

	in, out, weights, inGrad []float32
	epilogue                 DepthwiseEpilogue

	pixels int // see Window.segment
	parts  int // the work items of a row, or of an image, or in all
	bands  int // of an image: see convolveBands
	run    func(j *windowJob, item int)
}

var windowJobs = sync.Pool{New: func() any { return new(windowJob) }}

// start runs the job's items, each of which covers about the given number of pixels.
func (j windowJob) start(items, pixels int) error {
	pooled := windowJobs.Get().(*windowJob)
	*pooled = j
	err := j.team.For(items, j.windowCost(pixels), pooled)
	*pooled = windowJob{}
	windowJobs.Put(pooled)
	return err
}

// Run implements par.Task.
func (j *windowJob) Run(_, lo, hi int) {
	for item := lo; item < hi; item++ {
		j.run(j, item)
	}
}

// gather runs an operation in which no two output pixels write the same memory. A work item is a segment of a row.
func (j windowJob) gather() error {
	if len(j.out) == 0 {
		return nil
	}
	j.pixels = j.segment()
	j.parts = (j.X.Out + j.pixels - 1) / j.pixels
	j.run = (*windowJob).gatherSegment
	return j.start(j.Batch*j.Y.Out*j.parts, j.pixels)
}

func (j *windowJob) gatherSegment(item int) {
	row, lo := item/j.parts, item%j.parts*j.pixels
	hi := min(lo+j.pixels, j.X.Out)
	j.gatherPixels(row, lo, hi)
	j.activate(row, lo, hi)
}

func (j *windowJob) gatherPixels(row, lo, hi int) {
	args := windowArgs{channels: j.Channels, scale: j.epilogue.Scale, bias: j.epilogue.Bias}
	args.lo, args.hi, _ = j.epilogue.Activation.Bounds()
	j.walk(&args, j.weights, row, lo, hi, 0)
}

// activate applies the part of the epilogue that the routines leave out to pixels lo to hi of an output row.
func (j *windowJob) activate(row, lo, hi int) {
	if _, _, done := j.epilogue.Activation.Bounds(); !done {
		out := j.out[(row*j.X.Out+lo)*j.Channels : (row*j.X.Out+hi)*j.Channels]
		j.epilogue.Activation.Apply(out, out)
	}
}

// windowSlab is how many channels one work item of a scatter takes.
const windowSlab = 64

// scatter runs an operation that adds to the windows of target from each output. Windows overlap, so a work item is a
// slab of the channels of a whole image.
func (j windowJob) scatter(target []float32) error {
	if len(j.out) == 0 || len(target) == 0 {
		clear(target)
		return nil
	}
	j.inGrad, j.pixels = target, j.segment()
	j.parts = (j.Channels + windowSlab - 1) / windowSlab
	j.run = (*windowJob).scatterSlab
	if err := j.start(j.Batch*j.parts, j.Y.Out*j.X.Out/j.parts+1); err != nil {
		return err
	}
	return j.team.Err()
}

func (j *windowJob) scatterSlab(item int) {
	image, channel := item/j.parts, item%j.parts*windowSlab
	args := windowArgs{channels: min(j.Channels-channel, windowSlab)}
	size := j.Y.In * j.X.In * j.Channels
	if target := j.inGrad[image*size:][:size]; j.parts == 1 {
		clear(target)
	} else {
		for at := channel; at < size; at += j.Channels {
			clear(target[at:][:args.channels])
		}
	}
	j.walkRows(&args, j.weights, image*j.Y.Out, (image+1)*j.Y.Out, channel)
}

// walkRows walks whole output rows, which are numbered through the batch, until the team's context ends.
func (j *windowJob) walkRows(args *windowArgs, weights []float32, first, end, channel int) {
	for row := first; row < end; row++ {
		for lo := 0; lo < j.X.Out; lo += j.pixels {
			if j.team.Err() != nil {
				return
			}
			j.walk(args, weights, row, lo, min(lo+j.pixels, j.X.Out), channel)
		}
	}
}

// walk applies the operation to pixels lo to hi of an output row, in runs whose windows are cut alike by the edges.
func (j *windowJob) walk(args *windowArgs, weights []float32, row, lo, hi, channel int) {
	depth := j.Channels
	top, y, rows := j.Y.taps(row % j.Y.Out)
	args.rows, args.depth = rows, depth
	args.pixelStep, args.colStep = j.X.Stride*depth, j.X.Dilation*depth
	for x := lo; x < hi; x += args.pixels {
		left, at, cols := j.X.taps(x)
		args.cols, args.pixels = cols, j.X.run(at, cols, hi-x)
		args.out = j.out[(row*j.X.Out+x)*depth+channel:]
		if rows == 0 || cols == 0 {
			j.op.empty(args)
			continue
		}
		start := ((row/j.Y.Out*j.Y.In+y)*j.X.In+at)*depth + channel
		args.in = j.in[start:]
		args.rowSkip = j.Y.Dilation*j.X.In*depth - cols*args.colStep
		if weights != nil {
			args.weights = weights[(top*j.X.Size+left)*depth+channel:]
			args.weightSkip = (j.X.Size - cols) * depth
		}
		if j.inGrad != nil {
			args.inGrad = j.inGrad[start:]
		}
		args.divisor = float32(rows * cols)
		j.op.apply(args)
	}
}

// A DepthwiseEpilogue turns the sum s of channel c into Activation(s·Scale[c] + Bias[c]). Either slice may be nil.
type DepthwiseEpilogue struct {
	Scale, Bias []float32
	Activation  vec.Activation
}

// EachTap calls f, in order, with the numbers of every input pixel, tap and output pixel that the window joins. It
// serves the dtypes that have no routines here, and uses the team only to stop when its context ends.
func (w *Window) EachTap(team *par.Team, f func(in, tap, out int)) error {
	for out := range w.Batch * w.Y.Out * w.X.Out {
		if err := team.Err(); err != nil {
			return err
		}
		row := out / w.X.Out
		top, y, rows := w.Y.taps(row % w.Y.Out)
		left, x, cols := w.X.taps(out % w.X.Out)
		for r := range rows {
			for c := range cols {
				f((row/w.Y.Out*w.Y.In+y+r*w.Y.Dilation)*w.X.In+x+c*w.X.Dilation, (top+r)*w.X.Size+left+c, out)
			}
		}
	}
	return nil
}
