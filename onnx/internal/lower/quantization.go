package lower

import "github.com/weft/weft/tensor"

func addQuantization(t table) {
	t.add("QuantizeLinear", quantizeLinear)
	t.add("DequantizeLinear", dequantizeLinear)
	t["DynamicQuantizeLinear"] = dynamicQuantizeLinear
	t.add("MatMulInteger", func(n *node) *value { return n.integerProduct(0, 2, 1, 3).int32() })
	t.add("ConvInteger", func(n *node) *value { return n.integerConvolution(0, 2, 1, 3).int32().channelsFirst() })
	t.add("QLinearMatMul", func(n *node) *value {
		scale := perRow(n.in(1), n.in(0)).float32().mul(n.in(4).float32()).div(n.in(6).float32())
		return quantize(n.integerProduct(0, 2, 3, 5).float32().mul(scale), n.in(7), n.in(7).dtype())
	})
	t.add("QLinearConv", func(n *node) *value {
		sums := n.integerConvolution(0, 2, 3, 5)
		if n.optional(8) != nil {
			sums = sums.int32().add(n.inRank(8, 1))
		}
		return quantize(sums.float32().mul(n.in(1).mul(n.in(4)).div(n.in(6))), n.in(7), n.in(7).dtype()).channelsFirst()
	})
}

// quantize rounds x, adds the zero point, which may be nil, and saturates to dtype.
func quantize(x, zero *value, dtype tensor.DType) *value {
	if !dtype.IsFloat() {
		x = x.apply("Rint")
	}
	if zero != nil {
		x = x.add(zero.cast(x.dtype()))
	}
	return x.clip(limits(dtype)).cast(dtype)
}

const scaleInput, zeroPointInput = 1, 2

// granular returns input i, a scale or zero point for a whole tensor, an axis or blocks, to broadcast against input 0.
func (n *node) granular(i int) *value {
	if i == zeroPointInput && n.optional(i) == nil {
		return nil
	}
	x, p, axis := n.in(0), n.in(i).float32(), n.int("axis", 1)
	switch block := n.size("block_size", 0); {
	case block > 0:
		return p.take(axis, n.count(x.dim(axis)).div(block))
	case p.shape().Len() == 1 || n.version < 13 || axis >= x.rank():
		return p.scalar()
	}
	return p.along(x.axis(axis), x.rank())
}

func quantizeLinear(n *node) *value {
	dtype := n.dtype("output_dtype", tensor.Uint8)
	if n.optional(2) != nil {
		dtype = n.in(2).dtype()
	}
	return quantize(n.in(0).float32().div(n.granular(scaleInput)), n.granular(zeroPointInput), dtype)
}

func dequantizeLinear(n *node) *value {
	dtype, x := n.dtype("output_dtype", n.in(1).dtype()), n.in(0).widenedWeight(tensor.Float32)
	if zero := n.granular(zeroPointInput); zero != nil {
		x = x.sub(zero)
	}
	return x.mul(n.granular(scaleInput)).cast(dtype)
}

// widenedWeight is cast, except that it converts a constant of bytes to float32 at once. A session does not fold what
// grows so much, and would convert and pack the weight in every run.
func (x *value) widenedWeight(dtype tensor.DType) *value {
	if !x.isWeight() || dtype != tensor.Float32 || x.dtype().Size() != 1 || x.dtype().IsFloat() {
		return x.cast(dtype)
	}
	narrow := x.constant()
	wide, signed := must(tensor.New(dtype, narrow.Dims()...)), narrow.DType().Storage() == tensor.Int8
	out := tensor.MustData[float32](wide)
	for i, b := range narrow.Bytes() {
		if out[i] = float32(b); signed {
			out[i] = float32(int8(b))
		}
	}
	return x.b.constant(wide)
}

func dynamicQuantizeLinear(n *node) []*value {
	x := n.in(0)
	low, high := x.stored().flat().reduce("Min", false, 0).min(0), x.stored().flat().reduce("Max", false, 0).max(0)
	scale := high.equal(low).choose(1, high.sub(low).div(255))
	zero := quantize(low.neg().div(scale), nil, tensor.Uint8)
	return []*value{quantize(x.div(scale), zero, tensor.Uint8), scale, zero}
}

// exactType returns the float type in which a sum of the given number of products of bytes, less their zero points, is
// exact. Floats have the fast kernels.
func exactType(terms *value) tensor.DType {
	if count, ok := terms.int(); ok && count <= 1<<24/(255*255) {
		return tensor.Float32
	}
	return tensor.Float64
}

// centred returns input i in dtype, less input zero if that is there. place makes that broadcast.
func (n *node) centred(i, zero int, dtype tensor.DType, place func(p, x *value) *value) *value {
	x := n.in(i).widenedWeight(tensor.Float32).cast(dtype)
	if n.optional(zero) == nil {
		return x
	}
	return x.sub(place(n.in(zero).cast(dtype), x))
}

func asGiven(p, _ *value) *value { return p }

// perRow makes a vector apply to the rows of the matrices x.
func perRow(p, x *value) *value {
	if p.rank() == 1 && x.rank() > 1 {
		return p.unsqueeze(1)
	}
	return p
}

// integerProduct multiplies two inputs less their zero points, all given by position.
func (n *node) integerProduct(a, aZero, b, bZero int) *value {
	dtype := exactType(n.in(a).dim(-1))
	return matMul(n.centred(a, aZero, dtype, perRow), n.centred(b, bZero, dtype, asGiven))
}

// integerConvolution is [node.integerProduct] for [node.convolve].
func (n *node) integerConvolution(x, xZero, w, wZero int) *value {
	dtype := exactType(n.product(n.inAtLeast(w, 3).dims()[1:]))
	perFilter := func(p, w *value) *value { return p.along(0, w.rank()) }
	return n.convolve(n.centred(x, xZero, dtype, asGiven), n.centred(w, wZero, dtype, perFilter))
}
