package lower

import (
	"math"

	"github.com/weft/weft/tensor"
)

func addSignal(t table) {
	t.add("HannWindow", cosineWindow(0.5, 0.5, 0))
	t.add("HammingWindow", cosineWindow(25.0/46, 21.0/46, 0))
	t.add("BlackmanWindow", cosineWindow(0.42, 0.5, 0.08))
	t.add("DFT", dft)
	t.add("STFT", stft)
	t.add("MelWeightMatrix", melWeightMatrix)
}

// cosineWindow is a − b·cos θ + c·cos 2θ over one turn.
func cosineWindow(a, b, c float64) func(*node) *value {
	return func(n *node) *value {
		size := n.in(0).scalar().int64()
		period := size
		if n.int("periodic", 1) == 0 {
			period = size.sub(1)
		}
		angle := n.count(size).real().mul(2 * math.Pi).div(period.real())
		y := angle.apply("Cos").mul(-b).add(a).add(angle.mul(2).apply("Cos").mul(c))
		return y.cast(n.dtype("output_datatype", tensor.Float32))
	}
}

// toComplex reads a last axis of real parts, or of real and imaginary parts. Transforms are computed in float64, so
// that their small results are as exact as their large ones.
func toComplex(x *value) *value {
	b := x.b
	parts := x.cast(tensor.Float64).pad(nil, margin{-1, b.integer(0), x.dim(-1).from(2)})
	return b.op("Complex", parts.take(-1, b.integer(0)), parts.take(-1, b.integer(1)), attrs{"Tout": tensor.Complex128})
}

func fromComplex(z *value, dtype tensor.DType) *value {
	b, options := z.b, attrs{"Tout": tensor.Float64}
	return b.op("Pack", []*value{b.op("Real", z, options), b.op("Imag", z, options)}, attrs{"axis": -1}).cast(dtype)
}

// fitted cuts the last axis to a length, or pads it with zeros.
func (x *value) fitted(length *value) *value {
	return x.pad(nil, margin{-1, x.b.integer(0), length.sub(x.dim(-1))})
}

func dft(n *node) *value {
	x := n.inAtLeast(0, 2)
	rank, axis := x.rank(), n.integer(n.int("axis", 1))
	if n.version >= 20 {
		if axis = n.integer(-2); n.optional(2) != nil {
			axis = n.in(2).scalar()
		}
	}
	z, axis := toComplex(x), axis.wrapped(n.integer(rank))
	// The order that swaps the axis with the last also undoes that.
	all := n.count(rank - 1)
	order := all.equal(axis).choose(rank-2, all.equal(rank-2).choose(checked(axis, n.integer(rank-1)), all))
	swap := func(z *value) *value { return n.op("Transpose", z, order).ensure(tensor.ShapeOfRank(rank - 1)) }
	z = swap(z)
	length, inverse, half := z.dim(-1), n.flag("inverse"), n.flag("onesided")
	if inverse && half {
		length = length.sub(1).mul(2)
	}
	if n.optional(1) != nil {
		length = n.in(1).scalar().int64()
	}
	switch {
	case inverse && half:
		z = z.fitted(length.div(2).add(1))
		return swap(n.op("IRFFT", z, n.vector(length).int32(), attrs{"Treal": tensor.Float64})).unsqueeze(-1).cast(x.dtype())
	case inverse:
		return fromComplex(swap(n.op("IFFT", z.fitted(length))), x.dtype())
	}
	return fromComplex(swap(spectrum(z.fitted(length), half)), x.dtype())
}

// spectrum transforms the last axis. With half set it leaves out the frequencies that mirror others.
func spectrum(z *value, half bool) *value {
	y := z.b.op("FFT", z)
	if half {
		return y.slice(-1, 0, z.dim(-1).div(2).add(1))
	}
	return y
}

func stft(n *node) *value {
	signal, step := n.inRank(0, 3), n.in(1).scalar().int64()
	length := signal.dim(1)
	if n.optional(3) != nil {
		length = n.in(3).scalar().int64()
	} else if n.optional(2) != nil {
		length = n.inRank(2, 1).dim(0)
	}
	starts := n.count(signal.dim(1).sub(length).div(step).add(1)).mul(step)
	frames := signal.take(1, starts.unsqueeze(1).add(n.count(length))).cast(tensor.Float64)
	if n.optional(2) != nil {
		frames = frames.mul(n.inRank(2, 1).cast(tensor.Float64).unsqueeze(1))
	}
	return fromComplex(spectrum(toComplex(frames), n.int("onesided", 1) != 0), signal.dtype())
}

// melWeightMatrix has a triangle for each band, whose corners are whole bins.
func melWeightMatrix(n *node) *value {
	in := each(upTo(5), func(i int) *value { return n.in(i).scalar().cast(tensor.Float64) })
	bands, length, rate := in[0], in[1], in[2]
	mel := func(hertz *value) *value { return hertz.div(700).apply("Log1p") }
	low, high := mel(in[3]), mel(in[4])
	hertz := n.count(bands.int64().add(2)).real().mul(high.sub(low).div(bands.add(2))).add(low).apply("Expm1").mul(700)
	corners := hertz.mul(length.add(1)).div(rate).floor()
	left, centre, right := corners.slice(0, 0, -2), corners.slice(0, 1, -1), corners.slice(0, 2, end)
	bin := n.count(length.int64().div(2).add(1)).real().unsqueeze(1)
	slope := bin.less(centre).choose(bin.sub(left).div(centre.sub(left).max(1)), right.sub(bin).div(right.sub(centre).max(1)))
	return bin.equal(centre).choose(1, slope.max(0)).cast(n.dtype("output_datatype", tensor.Float32))
}
