package lower

import (
	"math"

	"github.com/weft/weft/tensor"
)

func addRandom(t table) {
	for name, draw := range map[string]func(*node, *value, tensor.DType) *value{
		"RandomUniform": uniform, "RandomNormal": normal,
	} {
		t.add(name, func(n *node) *value {
			n.require("shape")
			return draw(n, n.integers(n.ints("shape")), n.dtype("dtype", tensor.Float32))
		})
		t.add(name+"Like", func(n *node) *value { return draw(n, n.in(0).sizes(), n.dtype("dtype", n.in(0).dtype())) })
	}
	t.add("Bernoulli", func(n *node) *value {
		p := n.in(0).wide()
		return uniform(n, p.sizes(), p.dtype()).less(p).cast(n.dtype("dtype", n.in(0).dtype()))
	})
	t.add("Multinomial", func(n *node) *value {
		samples := int32(checkSize("sample_size", n.int("sample_size", 1), 0))
		return n.op("Multinomial", n.in(0), samples, n.seeds(), attrs{"output_dtype": n.dtype("dtype", tensor.Int32)})
	})
	t["Dropout"] = dropout
}

// seeds returns the attributes of a random op. To TensorFlow two zeros mean no seed, so the second is never zero.
func (n *node) seeds() attrs {
	if a := n.attributes["seed"]; a != nil {
		return attrs{"seed": a.GetI() + int64(math.Float32bits(a.GetF())), "seed2": 1}
	}
	return nil
}

func uniform(n *node, shape *value, dtype tensor.DType) *value {
	low, high := n.float("low", 0), n.float("high", 1)
	return n.op("RandomUniform", shape, n.seeds(), attrs{"dtype": dtype}).mul(high - low).add(low)
}

func normal(n *node, shape *value, dtype tensor.DType) *value {
	mean, scale := n.float("mean", 0), n.float("scale", 1)
	return n.op("RandomStandardNormal", shape, n.seeds(), attrs{"dtype": dtype}).mul(scale).add(mean)
}

// dropout drops nothing unless its third input says that this is training.
func dropout(n *node) []*value {
	x, training, ratio := n.in(0), n.lift(false), n.lift(float32(0.5))
	if n.optional(1) != nil {
		ratio = n.in(1).scalar().float32()
	}
	if n.optional(2) != nil {
		training = n.in(2).scalar()
	}
	if training.is(0) && !n.wants(1) {
		return []*value{x}
	}
	ratio = training.choose(ratio, 0)
	kept := uniform(n, x.sizes(), tensor.Float32).atLeast(ratio)
	y := x
	if !training.is(0) {
		y = kept.choose(x.div(ratio.from(1).cast(x.dtype())), 0)
	}
	if n.version < 10 {
		kept = kept.cast(x.dtype())
	}
	return []*value{y, kept}
}
