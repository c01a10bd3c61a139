package nn

import (
	"cmp"
	"math"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
)

// batchNorm holds the attributes of FusedBatchNorm and its gradient.
type batchNorm struct {
	epsilon, factor         float32
	training, channelsFirst bool
	rank                    int
}

func readBatchNorm(n *kernel.Node) *batchNorm {
	format := n.String("data_format")
	return &batchNorm{
		epsilon: n.Float("epsilon"), factor: n.Float("exponential_avg_factor"), training: n.Bool("is_training"),
		channelsFirst: strings.HasPrefix(format, "NC"), rank: len(format),
	}
}

func newFusedBatchNorm(n *kernel.Node) (kernel.Func, error) { return readBatchNorm(n).forward, nil }

func newFusedBatchNormGrad(n *kernel.Node) (kernel.Func, error) {
	return readBatchNorm(n).backward, nil
}

// start lays the passes out over input x, and checks that the given inputs have one element a channel.
func (b *batchNorm) start(c *kernel.Call, x, first int, names ...string) (*channelPasses, error) {
	in := c.In(x)
	if in.Rank() != b.rank && (in.Rank() != 5 || b.channelsFirst) {
		return nil, args.Rank(in, "x", b.rank)
	}
	axis := in.Rank() - 1
	if b.channelsFirst {
		axis = 1
	}
	for i, name := range names {
		if err := args.Dims(c.In(first+i), name, in.Dim(axis)); err != nil {
			return nil, err
		}
	}
	p := kernel.Local[channelPasses](c)
	return p, p.lay(c, in, axis)
}

// channelOutputs allocates the outputs from the second on, with one element a channel.
func channelOutputs[T num.Float](c *kernel.Call, channels int, outs ...*[]T) (err error) {
	for i, out := range outs {
		if *out, err = kernel.Zeros[T](c, 1+i, channels); err != nil {
			return err
		}
	}
	return nil
}

func (b *batchNorm) invStd(variance float32) float32 {
	return float32(1 / math.Sqrt(float64(variance+b.epsilon)))
}

// forward computes (x − mean) / √(variance + epsilon) · scale + offset. In training, the mean and variance are the
// batch's own, and the running ones move towards them by the factor.
func (b *batchNorm) forward(c *kernel.Call) error {
	names := []string{"scale", "offset", "mean", "variance"}
	if b.training && b.factor == 1 {
		if err := cmp.Or(args.Rank(c.In(3), "mean", 1), args.Rank(c.In(4), "variance", 1)); err != nil {
			return err
		}
		names = names[:2]
	}
	p, err := b.start(c, 0, 1, names...)
	if err != nil {
		return err
	}
	defer p.release()
	var runningMean, runningVariance, mean, variance []float32
	if err := channelOutputs(c, p.channels, &runningMean, &runningVariance, &mean, &variance); err != nil {
		return err
	}
	if c.NumOut() > 5 {
		if err := kernel.SetScalar[float32](c, 5, 0); err != nil {
			return err
		}
	}
	y, err := c.Reuse(0, c.In(0).Dims(), 0)
	if err != nil {
		return err
	}
	givenMean, givenVariance := kernel.In[float32](c, 3), kernel.In[float32](c, 4)
	switch {
	case y.Len() == 0:
		vec.Fill(runningMean, float32(math.NaN()))
		vec.Fill(runningVariance, float32(math.NaN()))
		return nil
	case b.training:
		if err := p.moments(c, mean, variance); err != nil {
			return err
		}
		b.track(runningMean, givenMean, mean, 1)
		b.track(runningVariance, givenVariance, variance, float32(p.count)/float32(max(p.count-1, 1)))
	default:
		mean, variance = givenMean, givenVariance
		copy(runningMean, mean)
		copy(runningVariance, variance)
	}
	for i, scale := range kernel.In[float32](c, 1) {
		p.slope[i] = scale * b.invStd(variance[i])
	}
	copy(p.shift, kernel.In[float32](c, 2))
	p.mean = mean
	return p.transform(c, y)
}

// track sets dst to the running statistic old, moved towards correction·batch.
func (b *batchNorm) track(dst, old, batch []float32, correction float32) {
	vec.Mul.ApplyScalar(dst, batch, b.factor*correction)
	if b.factor != 1 {
		vec.Axpy(dst, 1-b.factor, old, dst)
	}
}

// backward computes the gradients of x, scale and offset. In training, they allow for the statistics depending on x.
func (b *batchNorm) backward(c *kernel.Call) error {
	p, err := b.start(c, 1, 2, "scale", "reserve_space_1", "reserve_space_2")
	if err != nil {
		return err
	}
	defer p.release()
	var dScale, dOffset []float32
	err = cmp.Or(args.Dims(c.In(0), "y_backprop", c.In(1).Dims()...), channelOutputs(c, p.channels, &dScale, &dOffset))
	for o := 3; o < 5 && err == nil; o++ {
		_, err = c.Out(o, 0)
	}
	if err != nil {
		return err
	}
	dx, err := c.Reuse(0, c.In(1).Dims(), 0)
	if err != nil || dx.Len() == 0 {
		return err
	}
	p.dy, p.mean = kernel.In[float32](c, 0), kernel.In[float32](c, 3)
	if err := cmp.Or(p.sum(c, dOffset, sumGradient), p.sum(c, dScale, sumProducts)); err != nil {
		return err
	}
	scale, variance := kernel.In[float32](c, 2), kernel.In[float32](c, 4)
	for i := range scale {
		inv := b.invStd(variance[i])
		dScale[i] *= inv
		p.gain[i] = scale[i] * inv
		share := -p.gain[i] / float32(p.count)
		p.slope[i], p.shift[i] = share*inv*dScale[i], share*dOffset[i]
	}
	if !b.training {
		p.slope = nil
	}
	return p.transform(c, dx)
}
