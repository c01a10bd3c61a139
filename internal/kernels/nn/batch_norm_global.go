package nn

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
)

// globalNormFactors checks that the named inputs after the first have one element a channel, and returns
// 1/√(v + epsilon) and the same times gamma, the last of those inputs, if the op scales.
func globalNormFactors[T num.Float](c *kernel.Call, epsilon float32, scales bool, names ...string) (
	inv, gain []T, err error,
) {
	if err := args.Rank(c.In(0), "t", 4); err != nil {
		return nil, nil, err
	}
	channels := c.In(0).Dim(3)
	for i, name := range names {
		if err := args.Dims(c.In(1+i), name, channels); err != nil {
			return nil, nil, err
		}
	}
	factors, err := kernel.Scratch[T](c, 2, channels)
	if err != nil {
		return nil, nil, err
	}
	inv, gain = factors[:channels], factors[channels:]
	gamma := kernel.In[T](c, len(names))
	for i, v := range kernel.In[T](c, 2) {
		inv[i] = T(1 / math.Sqrt(float64(v+T(epsilon))))
		if gain[i] = inv[i]; scales {
			gain[i] *= gamma[i]
		}
	}
	return inv, gain, nil
}

// newGlobalNorm is the oldest form of batch normalisation, with given statistics.
func newGlobalNorm[T num.Float](n *kernel.Node) (kernel.Func, error) {
	epsilon, scales := n.Float("variance_epsilon"), n.Bool("scale_after_normalization")
	return func(c *kernel.Call) error {
		_, gain, err := globalNormFactors[T](c, epsilon, scales, "m", "v", "beta", "gamma")
		if err != nil {
			return err
		}
		x, mean, beta := kernel.In[T](c, 0), kernel.In[T](c, 1), kernel.In[T](c, 3)
		y, err := kernel.Out[T](c, 0, c.In(0).Dims()...)
		if err != nil || len(y) == 0 {
			return err
		}
		return c.Parallel(len(y)/len(gain), len(gain), func(_, lo, hi int) {
			for at := lo * len(gain); at < hi*len(gain); at += len(gain) {
				for i, g := range gain {
					y[at+i] = (x[at+i]-mean[i])*g + beta[i]
				}
			}
		})
	}, nil
}

func newGlobalNormGrad[T num.Float](n *kernel.Node) (kernel.Func, error) {
	epsilon, scales := n.Float("variance_epsilon"), n.Bool("scale_after_normalization")
	return func(c *kernel.Call) error {
		inv, gain, err := globalNormFactors[T](c, epsilon, scales, "m", "v", "gamma")
		if err := cmp.Or(err, args.Dims(c.In(4), "backprop", c.In(0).Dims()...)); err != nil {
			return err
		}
		dx, err := kernel.Out[T](c, 0, c.In(0).Dims()...)
		var dMean, dVariance, dBeta, dGamma []T
		if err := cmp.Or(err, channelOutputs(c, len(gain), &dMean, &dVariance, &dBeta, &dGamma)); err != nil {
			return err
		}
		x, mean, dy := kernel.In[T](c, 0), kernel.In[T](c, 1), kernel.In[T](c, 4)
		for at := 0; at < len(dx); at += len(gain) {
			for i, g := range gain {
				dx[at+i] = dy[at+i] * g
				dBeta[i] += dy[at+i]
				dVariance[i] += dy[at+i] * (x[at+i] - mean[i])
			}
		}
		for i, g := range gain {
			if scales {
				dGamma[i] = dVariance[i] * inv[i]
			}
			dMean[i] = -g * dBeta[i]
			dVariance[i] *= -g * inv[i] * inv[i] / 2
		}
		return nil
	}, nil
}
