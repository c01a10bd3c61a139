package grad

import "math"

// A sample is differentiated with its quantile held fixed.
func addRandom(t table) {
	t.add(func(n *node) {
		last := len(n.in) - 1
		alpha := n.in[last]
		n.want(last, func() expr { return n.dy(0).mul(alpha.op("RandomGammaGrad", n.out[0])).sumTo(alpha) })
	}, "RandomGamma", "StatelessRandomGammaV2", "StatelessRandomGammaV3")
	t.add(truncatedNormal, "StatelessParameterizedTruncatedNormal")
	t.constant("ParameterizedTruncatedNormal RandomShuffle StatelessRandomBinomial StatelessRandomPoisson")
}

func truncatedNormal(n *node) {
	standard := func(x expr) expr { return x.sub(n.in[2]).div(n.in[3]) }
	z, low, high := standard(n.out[0]), standard(n.in[4]), standard(n.in[5])
	// Erfc is accurate in the right tail, so an interval on the left is mirrored.
	mirror := z.lift(-1/math.Sqrt2).where(z.with("Less", 0), 1/math.Sqrt2)
	tail := func(x expr) expr { return x.mul(mirror).op("Erfc") }
	quantile := tail(z).sub(tail(low)).div(tail(high).sub(tail(low)))
	densityRatio := func(bound expr) expr { return z.square().sub(bound.square()).mul(0.5).exp() }
	byLow, byHigh := densityRatio(low).op("MulNoNan", quantile.from(1)), densityRatio(high).op("MulNoNan", quantile)
	slopes := []expr{
		byLow.add(byHigh).from(1), z.sub(low.op("MulNoNan", byLow)).sub(high.op("MulNoNan", byHigh)), byLow, byHigh,
	}
	for i, slope := range slopes {
		n.want(2+i, func() expr { return n.dy(0).mul(slope).sumTo(n.in[2+i]) })
	}
}
