package conv

import (
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
)

// A Depthwise convolution filters each input channel into Multiplier output channels. The filter's layout is
// [Y.Size, X.Size, Channels, Multiplier]. The slices of one call must not overlap, and its scratch holds at least
// Scratch or FilterGradScratch elements.
type Depthwise struct {
	Window
	Multiplier int
}

// Scratch returns the number of scratch elements that Forward and InputGrad need.
func (d *Depthwise) Scratch() int {
	if d.Multiplier == 1 {
		return 0
	}
	return d.inputSize() * d.Multiplier
}

// widened returns the window over an input whose channels are each repeated Multiplier times. Over that input, the
// multiplier is one.
func (d *Depthwise) widened() Window {
	w := d.Window
	w.Channels *= d.Multiplier
	return w
}

func (d *Depthwise) widen(x, scratch []float32) []float32 {
	x = x[:d.inputSize()]
	if d.Multiplier == 1 {
		return x
	}
	for i, v := range x {
		vec.Fill(scratch[i*d.Multiplier:][:d.Multiplier], v)
	}
	return scratch[:d.Scratch()]
}

func (d *Depthwise) filterSize() int { return d.Y.Size * d.X.Size * d.Channels * d.Multiplier }

// Forward convolves x with filter into y.
func (d *Depthwise) Forward(team *par.Team, y, x, filter, scratch []float32, e DepthwiseEpilogue) error {
	w := d.widened()
	if e.Scale != nil {
		e.Scale = e.Scale[:w.Channels]
	}
	if e.Bias != nil {
		e.Bias = e.Bias[:w.Channels]
	}
	job := windowJob{
		Window: w, team: team, op: opDepthwise, epilogue: e,
		in: d.widen(x, scratch), out: y[:w.outputSize()], weights: filter[:d.filterSize()],
	}
	if job.hasTiles() {
		return job.convolveBands()
	}
	return job.gather()
}

// InputGrad sets dx to the gradient with respect to the input, given the gradient dy of the output.
func (d *Depthwise) InputGrad(team *par.Team, dx, dy, filter, scratch []float32) error {
	w, wide := d.widened(), dx[:d.inputSize()]
	if d.Multiplier != 1 {
		wide = scratch[:d.Scratch()]
	}
	job := windowJob{
		Window: w, team: team, op: opInputGrad, in: wide, out: dy[:w.outputSize()], weights: filter[:d.filterSize()],
	}
	if err := job.scatter(wide); err != nil {
		return err
	}
	if d.Multiplier != 1 {
		vec.Sum.Rows(dx[:d.inputSize()], wide, d.Multiplier)
	}
	return nil
}

// filterParts returns into how many parts FilterGrad divides the output rows, whatever the number of workers.
func (d *Depthwise) filterParts() int { return max(min(d.Batch*d.Y.Out/4, 32), 1) }

// FilterGradScratch returns the number of scratch elements that FilterGrad needs.
func (d *Depthwise) FilterGradScratch() int { return d.Scratch() + d.filterParts()*d.filterSize() }

// FilterGrad sets dFilter to the gradient with respect to the filter, given the gradient dy of the output.
func (d *Depthwise) FilterGrad(team *par.Team, dFilter, x, dy, scratch []float32) error {
	w, size, parts := d.widened(), d.filterSize(), d.filterParts()
	if w.outputSize() == 0 {
		clear(dFilter[:size])
		return nil
	}
	job := windowJob{
		Window: w, team: team, op: opFilterGrad, pixels: w.segment(), parts: parts, run: (*windowJob).sumFilterPart,
		in: d.widen(x, scratch), out: dy[:w.outputSize()], weights: scratch[d.Scratch():][:parts*size],
	}
	if err := job.start(parts, w.Batch*w.Y.Out*w.X.Out/parts); err != nil {
		return err
	}
	vec.Sum.Columns(dFilter[:size], job.weights, parts, size)
	return team.Err()
}

func (j *windowJob) sumFilterPart(part int) {
	size, rows := len(j.weights)/j.parts, j.Batch*j.Y.Out
	sums := j.weights[part*size:][:size]
	clear(sums)
	j.walkRows(&windowArgs{channels: j.Channels}, sums, part*rows/j.parts, (part+1)*rows/j.parts, 0)
}
