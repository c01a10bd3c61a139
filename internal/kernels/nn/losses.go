package nn

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// An entropyJob computes, for each row, loss = −Σ labels·log softmax(logits) and backprop = softmax(logits) − labels.
// The labels are either rows like the logits, or classes that stand for one-hot rows.
type entropyJob[T num.Float] struct {
	width          int
	logits, labels []T
	classes        []int
	loss, backprop []T
}

func crossEntropy[T num.Float](c *kernel.Call) error {
	logits, labels := c.In(0), c.In(1)
	if !slices.Equal(logits.Dims(), labels.Dims()) {
		dims, err := shapes.Broadcast(nil, logits.Dims(), labels.Dims())
		if err != nil {
			return err
		}
		if logits, err = stretched(c, logits, dims); err != nil {
			return err
		}
		if labels, err = stretched(c, labels, dims); err != nil {
			return err
		}
	}
	if err := args.Rank(logits, "the broadcast of logits and labels", 2); err != nil {
		return err
	}
	return runEntropy(c, logits, entropyJob[T]{labels: tensor.MustData[T](labels)})
}

// stretched returns a copy of t broadcast to the given sizes.
func stretched(c *kernel.Call, t *tensor.Dense, dims []int) (*tensor.Dense, error) {
	out, err := c.Temp(t.DType(), dims...)
	if err == nil && out.Len() > 0 {
		move.Strided(out, 0, shapes.Strides(nil, dims), t, 0, shapes.BroadcastStrides(nil, t.Dims(), len(dims), true), dims)
	}
	return out, err
}

func sparseCrossEntropy[T num.Float](c *kernel.Call) error {
	logits := c.In(0)
	if err := args.Rank(logits, "logits", 2); err != nil {
		return err
	}
	classes, err := args.Indices(c, c.In(1))
	if err := cmp.Or(args.Dims(c.In(1), "labels", logits.Dim(0)), err); err != nil {
		return err
	}
	if logits.Dim(1) == 0 {
		return args.Invalid("logits must have at least one class, but has shape %v", logits.Shape())
	}
	for i, class := range classes {
		if class < 0 || class >= logits.Dim(1) {
			return args.Invalid("labels[%d] is %d, which is not in [0, %d)", i, class, logits.Dim(1))
		}
	}
	return runEntropy(c, logits, entropyJob[T]{classes: classes})
}

func runEntropy[T num.Float](c *kernel.Call, logits *tensor.Dense, job entropyJob[T]) (err error) {
	if job.loss, err = kernel.Zeros[T](c, 0, logits.Dim(0)); err != nil {
		return err
	}
	backprop, err := c.Reuse(1, logits.Dims(), 0)
	if err != nil || backprop.Len() == 0 {
		return err
	}
	job.width, job.logits, job.backprop = logits.Dim(1), tensor.MustData[T](logits), tensor.MustData[T](backprop)
	task := kernel.Local[entropyJob[T]](c)
	*task = job
	err = table.Team(c).For(len(job.loss), 20+job.width, task)
	*task = entropyJob[T]{}
	return err
}

// Run implements par.Task.
func (j *entropyJob[T]) Run(_, first, last int) {
	const cached = 4096
	n := j.width
	for lo, rows := first, max(cached/n, 1); lo < last; lo += rows {
		hi := min(lo+rows, last)
		block := j.backprop[lo*n : hi*n]
		logProbabilities(block, j.logits[lo*n:hi*n], n)
		if j.labels == nil {
			for r := lo; r < hi; r++ {
				j.loss[r] = 0 - j.backprop[r*n+j.classes[r]]
			}
			exponentiate(block)
			for r := lo; r < hi; r++ {
				j.backprop[r*n+j.classes[r]]--
			}
			continue
		}
		for r := lo; r < hi; r++ {
			j.loss[r] = 0 - innerProduct(j.labels[r*n:][:n], j.backprop[r*n:])
		}
		exponentiate(block)
		addScaled(block, -1, j.labels[lo*n:])
	}
}

// logProbabilities sets each row of n elements of dst to the log softmax of the same row of src.
func logProbabilities[T num.Float](dst, src []T, n int) {
	if fast, ok := any(dst).([]float32); ok {
		vec.LogSoftmax(fast, any(src).([]float32), n)
		return
	}
	for at := 0; at < len(dst); at += n {
		row := src[at:][:n]
		top, total := slices.Max(row), 0.0
		for _, v := range row {
			total += math.Exp(float64(v - top))
		}
		logTotal := T(math.Log(total))
		for i, v := range row {
			dst[at+i] = v - top - logTotal
		}
	}
}

func exponentiate[T num.Float](x []T) {
	if fast, ok := any(x).([]float32); ok {
		vec.Exp.Apply(fast, fast)
		return
	}
	for i, v := range x {
		x[i] = T(math.Exp(float64(v)))
	}
}

// innerProduct returns the sum of a[i]·b[i] over the length of a.
func innerProduct[T num.Float](a, b []T) T {
	if fast, ok := any(a).([]float32); ok {
		return T(vec.Dot(fast, any(b).([]float32)))
	}
	var total T
	for i, v := range a {
		total += v * b[i]
	}
	return total
}

// l2Loss is half the sum of squares.
func l2Loss[T num.Float](c *kernel.Call) error {
	x := kernel.In[T](c, 0)
	return kernel.SetScalar(c, 0, innerProduct(x, x)/2)
}
