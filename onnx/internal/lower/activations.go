package lower

import (
	"math"
	"slices"

	"github.com/weft/weft/tensor"
)

// An activation is a function with up to two parameters. The recurrent operators name them too.
type activation struct {
	name string
	// parameters are the names of the attributes, and defaults their values.
	parameters []string
	defaults   []float64
	apply      func(x *value, p []float64) *value
}

func activations() []activation {
	plain := func(opType string) activation {
		return activation{name: opType, apply: func(x *value, _ []float64) *value { return x.apply(opType) }}
	}
	alpha, alphaBeta := []string{"alpha"}, []string{"alpha", "beta"}
	return []activation{
		plain("Relu"), plain("Sigmoid"), plain("Tanh"), plain("Softplus"), plain("Softsign"),
		{"Elu", alpha, []float64{1}, func(x *value, p []float64) *value { return elu(x, p[0]) }},
		{"Celu", alpha, []float64{1}, func(x *value, p []float64) *value {
			return x.max(0).add(x.div(p[0]).apply("Expm1").mul(p[0]).min(0))
		}},
		{"Selu", []string{"alpha", "gamma"}, []float64{1.67326319217681884765625, 1.05070102214813232421875},
			func(x *value, p []float64) *value { return elu(x, p[0]).mul(p[1]) }},
		{"LeakyRelu", alpha, []float64{0.01}, func(x *value, p []float64) *value {
			return elementwise("LeakyRelu", attrs{"alpha": p[0]}, x)
		}},
		{"ThresholdedRelu", alpha, []float64{1}, func(x *value, p []float64) *value { return x.greater(p[0]).choose(x, 0) }},
		{"HardSigmoid", alphaBeta, []float64{0.2, 0.5}, hardSigmoid},
		{"HardSwish", nil, nil, func(x *value, _ []float64) *value { return x.mul(hardSigmoid(x, []float64{1.0 / 6, 0.5})) }},
		{"Swish", alpha, []float64{1}, func(x *value, p []float64) *value { return x.mul(x.mul(p[0]).apply("Sigmoid")) }},
		{"Mish", nil, nil, func(x *value, _ []float64) *value { return x.mul(x.apply("Softplus").apply("Tanh")) }},
		{"Affine", alphaBeta, []float64{1, 0}, func(x *value, p []float64) *value { return x.mul(p[0]).add(p[1]) }},
		{"ScaledTanh", alphaBeta, []float64{1, 1}, func(x *value, p []float64) *value {
			return x.mul(p[1]).apply("Tanh").mul(p[0])
		}},
	}
}

func addActivations(t table) {
	for _, a := range activations() {
		t.add(a.name, func(n *node) *value {
			p, x := slices.Clone(a.defaults), n.in(0)
			for i, name := range a.parameters {
				p[i] = n.float(name, p[i])
			}
			return a.apply(x.wide(), p).cast(x.dtype())
		})
	}
	t.add("Gelu", gelu)
	t.add("PRelu", prelu)
	t.add("Shrink", shrink)
	t.add("Softmax", overClasses(func(x *value) *value { return x.b.op("Softmax", x) }))
	t.add("LogSoftmax", overClasses(logSoftmax))
	t.add("Hardmax", overClasses(hardmax))
}

func elu(x *value, alpha float64) *value {
	y := x.apply("Elu")
	if alpha == 1 {
		return y
	}
	return x.less(0).choose(y.mul(alpha), x)
}

// hardSigmoid spells the usual slope with Relu6, so that the optimiser finds hard swish.
func hardSigmoid(x *value, p []float64) *value {
	if float32(p[0]) == 1.0/6 && p[1] == 0.5 {
		return x.add(3).apply("Relu6").div(6)
	}
	return x.mul(p[0]).add(p[1]).clip(0, 1)
}

func gelu(n *node) *value {
	x := n.in(0).wide()
	var gate *value
	if n.choice("approximate", "none", "tanh") == "tanh" {
		gate = x.add(x.square().mul(x).mul(0.044715)).mul(math.Sqrt(2 / math.Pi)).apply("Tanh")
	} else {
		gate = x.mul(1 / math.Sqrt2).apply("Erf")
	}
	return x.mul(gate.add(1).mul(0.5)).cast(n.in(0).dtype())
}

func prelu(n *node) *value {
	x, slope := n.in(0), n.in(1)
	if n.version < 7 && slope.rank() == 1 && x.rank() > 1 {
		slope = slope.along(1, x.rank())
	}
	return x.max(0).add(x.min(0).mul(slope))
}

func shrink(n *node) *value {
	x, bias, limit := n.in(0).real(), n.float("bias", 0), n.float("lambd", 0.5)
	return x.less(-limit).choose(x.add(bias), x.greater(limit).choose(x.sub(bias), 0)).cast(n.in(0).dtype())
}

// overClasses applies f, which works on the last axis, along the node's. Before version 13 all axes from that one on
// count as one.
func overClasses(f func(*value) *value) func(*node) *value {
	return func(n *node) *value {
		x := n.in(0)
		if n.version >= 13 || n.int("axis", 1) == -1 {
			return x.alongLast(n.int("axis", -1), f)
		}
		axis := x.axis(n.int("axis", 1))
		if allEqual(x.shape().Dims()[axis+1:], 1) {
			return x.alongLast(axis, f)
		}
		return f(x.flatten(axis)).reshapeTo(x.sizes())
	}
}

// alongLast applies f, which works on the last axis, along the given one.
func (x *value) alongLast(axis int, f func(*value) *value) *value {
	return x.inPlace(axis, func(x *value, axis int) *value { return f(x.moveAxis(axis, -1)).moveAxis(-1, axis) })
}

func logSoftmax(x *value) *value { return x.b.op("LogSoftmax", x) }

func hardmax(x *value) *value {
	best := x.b.op("ArgMax", x, -1, attrs{"output_type": tensor.Int64})
	return best.unsqueeze(-1).equal(x.b.count(x.dim(-1))).cast(x.dtype())
}
