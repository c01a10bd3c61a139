package lower

import "slices"

func addNormalizations(t table) {
	t.add("SpatialBN", span(5, 7), span(1, 5), spatialBN).over(0, 0).over(5, 3).over(6, 4).updates(3, 1).updates(4, 2).
		takes("is_test epsilon order momentum num_batches")
	t.add("SpatialBNGradient", span(5, 7), just(3), spatialBNGradient).over(5, 1).over(6, 2).takes("order num_batches")
	t.fn("AffineChannel", 3, affineChannel).over(0, 0).takes("order is_learnable")
	t.add("AffineChannelGradient", span(2, 3), span(1, 3), affineChannelGradient).over(0, 0).takes("order is_learnable")
	t.add("InstanceNorm", just(3), span(1, 3), instanceNorm).over(0, 0).takes("epsilon order")
	t.add("GroupNorm", just(3), span(1, 3), groupNorm).takes("group epsilon order")
	t.add("LayerNorm", span(1, 3), just(3), layerNorm).takes("axis epsilon elementwise_affine")
	t.add("LRN", just(1), span(1, 2), localResponseNorm).takes("size alpha beta bias order")
	t.fn("Normalize", 1, normalize).takes("axis")
}

// moments returns the mean and variance of x over some axes, which they keep, and x less that mean.
func (c *call) moments(x edge, axes ...int) (mean, variance, centred edge) {
	mean = c.reduce("Mean", x, axes...)
	centred = c.sub(x, mean)
	return mean, c.reduce("Mean", c.apply("Square", centred), axes...), centred
}

func (c *call) inverseDeviation(variance edge) edge {
	return c.apply("Rsqrt", c.plus(variance, c.Float("epsilon", 1e-5)))
}

// otherAxes lists the axes of x but the one for channels.
func (c *call) otherAxes(x edge) []int {
	axis := c.channelAxis(x)
	return slices.Delete(sequence(0, rank(x)), axis, axis+1)
}

func (c *call) flat(x edge) edge { return c.reshape(x, size(x)) }

// channelSums adds up each channel of x.
func (c *call) channelSums(x edge) edge { return c.flat(c.reduce("Sum", x, c.otherAxes(x)...)) }

func (c *call) affine(x, scale, bias edge) edge {
	return c.add(c.mul(x, c.perChannel(scale, x)), c.perChannel(bias, x))
}

func affineChannel(c *call) { c.set(c.affine(c.in(0), c.in(1), c.in(2))) }

// affineChannelGradient takes (dY, scale), or if the parameters are learnable (dY, X, scale).
func affineChannelGradient(c *call) {
	dy := c.in(0)
	dx := c.mul(dy, c.perChannel(c.in(c.numIn()-1), dy))
	if c.set(dx); c.numIn() == 3 {
		c.set(dx, c.channelSums(c.mul(dy, c.in(1))), c.channelSums(dy))
	}
}

// spatialBN takes (X, scale, bias, mean, variance), and with several batches the sums of X and X² over all of them. In
// training it also gives the updated mean and variance, and the batch's mean and inverse deviation.
func spatialBN(c *call) {
	x, mean, variance := c.in(0), c.flat(c.in(3)), c.flat(c.in(4))
	training := !c.Bool("is_test", false)
	count := float64(size(x) / max(dim(x, c.channelAxis(x)), 1) * c.Int("num_batches", 1))
	switch {
	case training && c.numIn() == 7:
		mean = c.times(c.flat(c.in(5)), 1/count)
		variance = c.sub(c.times(c.flat(c.in(6)), 1/count), c.apply("Square", mean))
	case training:
		mean, variance, _ = c.moments(x, c.otherAxes(x)...)
		mean, variance = c.flat(mean), c.flat(variance)
	}
	inverse := c.inverseDeviation(variance)
	scale := c.mul(c.flat(c.in(1)), inverse)
	y := c.affine(x, scale, c.sub(c.flat(c.in(2)), c.mul(mean, scale)))
	switch momentum := c.Float("momentum", 0.9); {
	case !training:
		c.set(y)
	case count == 0:
		c.set(y, c.in(3), c.in(4), mean, variance)
	default:
		blend := func(old, batch edge) edge { return c.add(c.times(old, momentum), c.times(batch, 1-momentum)) }
		c.set(y, blend(c.in(3), mean), blend(c.in(4), c.times(variance, count/(count-1))), mean, inverse)
	}
}

// spatialBNGradient takes (X, scale, dY, mean, inverse deviation), and with several batches the sums of the gradients of
// the scale and bias over all of them. It gives (dX, dscale, dbias).
func spatialBNGradient(c *call) {
	x, dy := c.in(0), c.in(2)
	c.requireSameDims(x, dy)
	inverse := c.perChannel(c.in(4), x)
	normal := c.mul(c.sub(x, c.perChannel(c.in(3), x)), inverse)
	dscale, dbias := c.channelSums(c.mul(dy, normal)), c.channelSums(dy)
	if share := 1 / float64(c.Int("num_batches", 1)); c.numIn() == 7 {
		dscale, dbias = c.times(c.in(5), share), c.times(c.in(6), share)
	}
	drift := c.times(c.affine(normal, dscale, dbias), float64(size(dbias))/float64(size(x)))
	c.set(c.mul(c.sub(dy, drift), c.mul(c.perChannel(c.in(1), x), inverse)), dscale, dbias)
}

// instanceNorm also gives the mean and inverse deviation of each channel of each image.
func instanceNorm(c *call) {
	x := c.in(0)
	mean, variance, centred := c.moments(x, c.otherAxes(x)[1:]...)
	inverse, sizes := c.inverseDeviation(variance), []int{dim(x, 0), dim(x, c.channelAxis(x))}
	y := c.add(c.mul(centred, c.mul(inverse, c.perChannel(c.in(1), x))), c.perChannel(c.in(2), x))
	c.set(y, c.reshape(mean, sizes...), c.reshape(inverse, sizes...))
}

// groupNorm also gives the mean and inverse deviation of each group of each image.
func groupNorm(c *call) {
	v, groups := c.viewOf(c.in(0)), c.Int("group", 32)
	x, axis := v.enter(c.in(0)), v.axis(c.channelAxis(c.in(0)))
	batch, channels := dim(x, 0), dim(x, axis)
	c.require(groups > 0 && channels%groups == 0, "group %d does not divide %d channels", groups, channels)
	grouped := c.reshape(x, batch, product(dims(x)[1:axis]), groups, channels/groups*product(dims(x)[axis+1:]))
	mean, variance, centred := c.moments(grouped, 1, 3)
	inverse := c.inverseDeviation(variance)
	normal := v.leave(c.reshape(c.mul(centred, inverse), dims(x)...))
	c.set(c.affine(normal, c.in(1), c.in(2)), c.reshape(mean, batch, groups), c.reshape(inverse, batch, groups))
}

// layerNorm normalises over the axes from "axis" on, and also gives the mean and the deviation.
func layerNorm(c *call) {
	x := c.in(0)
	axis := c.axis(c.Int("axis", 1), rank(x))
	mean, variance, centred := c.moments(c.matrix(x, axis), 1)
	y := c.mul(centred, c.inverseDeviation(variance))
	if c.Bool("elementwise_affine", false) {
		c.require(c.numIn() == 3, "with elementwise_affine it needs a scale and a bias")
		y = c.add(c.mul(y, c.reshape(c.in(1), dim(y, 1))), c.reshape(c.in(2), dim(y, 1)))
	}
	deviation, sizes := c.apply("Sqrt", c.plus(variance, c.Float("epsilon", 1e-5))), append(dims(x)[:axis], 1)
	c.set(c.reshape(y, dims(x)...), c.reshape(mean, sizes...), c.reshape(deviation, sizes...))
}

// localResponseNorm gives X·scale^-beta and the scale: bias, plus alpha times the mean square of nearby channels.
func localResponseNorm(c *call) {
	x, n := c.image(c.in(0)), c.Int("size", 0)
	c.require(n > 0 && n%2 == 1, "size must be odd and positive, but is %d", n)
	radius, alpha, bias := min(n/2, dim(x, -1)), c.Float("alpha", 0)/float64(n), c.Float("bias", 1)
	y := c.node("LRN", attrs{"depth_radius": radius, "alpha": alpha, "beta": c.Float("beta", 0), "bias": bias}, x)
	if c.set(c.ordered(y)); len(c.outputs) == 1 {
		return
	}
	squares := c.reshape(c.apply("Square", x), product(dims(x)[:3]), 1, dim(x, 3), 1)
	w := &window{kernel: []int{1, 2*radius + 1}, stride: []int{1, 1}}
	means := c.pool("AvgPool", w, w.valid(), c.extend(squares, 2, radius, radius, 0))
	c.outputs[1] = c.ordered(c.plus(c.times(c.reshape(means, dims(x)...), alpha*float64(2*radius+1)), bias))
}

// normalize scales vectors along "axis" to unit length.
func normalize(c *call) {
	x := c.in(0)
	length := c.apply("Sqrt", c.reduce("Sum", c.apply("Square", x), c.axis(c.Int("axis", -1), rank(x))))
	c.set(c.div(x, c.with("Maximum", length, 1e-12)))
}
