package conv

import "github.com/weft/weft/internal/par"

func (w *Window) inputSize() int { return w.Batch * w.Y.In * w.X.In * w.Channels }

func (w *Window) outputSize() int { return w.Batch * w.Y.Out * w.X.Out * w.Channels }

// MaxPool sets dst to the maximum of each window of src. As in TensorFlow, it skips NaN, and gives no less than the
// lowest finite number.
func MaxPool(team *par.Team, w Window, dst, src []float32) error {
	return windowJob{Window: w, team: team, op: opMax, in: src[:w.inputSize()], out: dst[:w.outputSize()]}.gather()
}

// AvgPool sets dst to the mean of each window of src. Padding does not count towards the mean.
func AvgPool(team *par.Team, w Window, dst, src []float32) error {
	return windowJob{Window: w, team: team, op: opAverage, in: src[:w.inputSize()], out: dst[:w.outputSize()]}.gather()
}

// MaxPoolGrad sets dx to the gradient of MaxPool at x, given the gradient dy of its result. Where a window holds its
// maximum more than once, the first takes the gradient. No two slices may overlap.
func MaxPoolGrad(team *par.Team, w Window, dx, x, dy []float32) error {
	job := windowJob{Window: w, team: team, op: opMaxGrad, in: x[:w.inputSize()], out: dy[:w.outputSize()]}
	if w.Y.partitions() && w.X.partitions() {
		job.op, job.inGrad = opMaxGradOnce, dx[:w.inputSize()]
		return job.gather()
	}
	return job.scatter(dx[:w.inputSize()])
}
