package lower

import "github.com/weft/weft/tensor"

const defaultEpsilon = 1e-5

func addNormalization(t table) {
	t["BatchNormalization"] = batchNorm
	t["LayerNormalization"] = layerNorm
	t.add("InstanceNormalization", instanceNorm)
	t.add("GroupNormalization", groupNorm)
	t.add("RMSNormalization", rmsNorm)
	t.add("MeanVarianceNormalization", meanVarianceNorm)
	t.add("LpNormalization", func(n *node) *value {
		x := n.in(0)
		norm := n.norm(x, func(x *value) *value { return x.reduce("Sum", true, n.int("axis", -1)) })
		return x.binary("DivNoNan", norm)
	})
	t.add("LRN", localResponseNorm)
}

// moments returns the mean and the variance of x over axes, which they keep, and x less the mean.
func moments(x *value, axes []int) (mean, variance, centred *value) {
	mean = x.reduce("Mean", true, axes...)
	centred = x.sub(mean)
	return mean, centred.square().reduce("Mean", true, axes...), centred
}

func (n *node) inverseDeviation(variance *value) *value {
	return variance.add(n.float("epsilon", defaultEpsilon)).apply("Rsqrt")
}

// perChannel returns input i in x's dtype, to broadcast from axis 1 of x.
func (n *node) perChannel(i int, x *value) *value { return n.in(i).cast(x.dtype()).along(1, x.rank()) }

// batchNorm is one scale and one shift, which a convolution before it can absorb.
func batchNorm(n *node) []*value {
	x := n.inAtLeast(0, 1).wide()
	if x.rank() == 1 {
		x = x.unsqueeze(1)
	}
	parameter := func(i int) *value { return n.in(i).cast(x.dtype()) }
	mean, variance := parameter(3), parameter(4)
	var running []*value
	if n.flag("training_mode") || n.version < 14 && n.wants(1) {
		axes := []int{0}
		if n.int("spatial", 1) != 0 {
			axes = append(axes, span(2, x.rank())...)
		}
		mean, variance, _ = moments(x, axes)
		mean, variance = mean.squeeze(axes...), variance.squeeze(axes...)
		momentum := n.float("momentum", 0.9)
		blend := func(i int, current *value) *value {
			return parameter(i).mul(momentum).add(current.mul(1 - momentum)).cast(n.in(i).dtype())
		}
		running = []*value{blend(3, mean), blend(4, variance), mean, variance}
	}
	scale := parameter(1).mul(n.inverseDeviation(variance))
	shift := parameter(2).sub(mean.mul(scale))
	y := x.mul(scale.along(1, x.rank())).add(shift.along(1, x.rank())).cast(n.in(0).dtype())
	if n.in(0).rank() == 1 {
		y = y.squeeze(1)
	}
	return append([]*value{y}, running...)
}

// trailingAxes returns the axes of x from the node's on.
func (n *node) trailingAxes(x *value) []int {
	if axis := n.int("axis", -1); axis != -1 {
		return span(x.axis(axis), x.rank())
	}
	return []int{-1}
}

func layerNorm(n *node) []*value {
	x := n.in(0).wide()
	mean, variance, centred := moments(x, n.trailingAxes(x))
	inverse := n.inverseDeviation(variance)
	y := centred.mul(inverse).mul(n.in(1).cast(x.dtype()))
	if n.optional(2) != nil {
		y = y.add(n.in(2).cast(x.dtype()))
	}
	stash := n.dtype("stash_type", tensor.Float32)
	return []*value{y.cast(n.in(0).dtype()), mean.cast(stash), inverse.cast(stash)}
}

func rmsNorm(n *node) *value {
	x, scale := n.in(0).wide(), n.in(1)
	power := x.square().reduce("Mean", true, n.trailingAxes(x)...)
	return x.mul(n.inverseDeviation(power)).mul(scale.cast(x.dtype())).cast(scale.dtype())
}

func instanceNorm(n *node) *value {
	x := n.inAtLeast(0, 2).wide()
	_, variance, centred := moments(x, span(2, x.rank()))
	return centred.mul(n.inverseDeviation(variance).mul(n.perChannel(1, x))).add(n.perChannel(2, x)).cast(n.in(0).dtype())
}

// groupNorm has a scale and a bias for each channel, or before version 21 for each group.
func groupNorm(n *node) *value {
	x, groups := n.inAtLeast(0, 2).wide(), n.positive("num_groups")
	dims := x.dims()
	grouped := x.reshape(dims[0], groups, dims[1].div(groups), dims[2:])
	_, variance, centred := moments(grouped, span(2, grouped.rank()))
	parameter := func(i int) *value { return n.in(i).cast(x.dtype()).reshape(groups, -1).along(1, grouped.rank()) }
	y := centred.mul(n.inverseDeviation(variance).mul(parameter(1))).add(parameter(2))
	return y.reshape(dims).cast(n.in(0).dtype())
}

func meanVarianceNorm(n *node) *value {
	const epsilon = 1e-9
	axes := []int{0, 2, 3}
	if n.has("axes") {
		axes = n.axesOr(n.in(0).rank())
	}
	_, variance, centred := moments(n.in(0).wide(), axes)
	return centred.div(variance.apply("Sqrt").add(epsilon)).cast(n.in(0).dtype())
}

func localResponseNorm(n *node) *value {
	x, size := n.inAtLeast(0, 2).wide().channelsLast(), n.positive("size")
	alpha, beta, bias := n.float("alpha", 1e-4)/float64(size), n.float("beta", 0.75), n.float("bias", 1)
	var y *value
	if size%2 == 1 && x.rank() == 4 && x.dtype() == tensor.Float32 {
		y = n.op("LRN", x, attrs{"depth_radius": size / 2, "alpha": alpha, "beta": beta, "bias": bias})
	} else {
		across := window{margin{x.rank() - 1, n.integer((size - 1) / 2), n.integer(size / 2)}, size, 1, 1}
		y = x.div(slide("Sum", x.square(), nil, []window{across}).mul(alpha).add(bias).pow(beta))
	}
	return y.cast(n.in(0).dtype()).channelsFirst()
}
