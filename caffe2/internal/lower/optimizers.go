package lower

import (
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/tensor"
)

// Learning rates are added, so they are negative for descent; only MomentumSGD subtracts.
func addOptimizers(t table) {
	t.add("Iter", span(0, 1), just(1), iterate).updates(0, 0)
	t.fn("LearningRate", 1, learningRate).takes(scheduleArgs)
	t.add("MomentumSGD", just(3), just(2), momentumSGD).over(0, 0).over(1, 1).takes("momentum nesterov")
	t.add("MomentumSGDUpdate", just(4), just(3), momentumSGD).over(0, 0).over(1, 1).over(3, 2).takes("momentum nesterov")
	t.add("Adagrad", just(4), span(2, 4), adagrad).over(0, 0).over(1, 1).takes("epsilon decay weight_decay")
	t.add("SparseAdagrad", just(5), just(2), sparseAdagrad).updates(0, 0).updates(1, 1).takes("epsilon weight_decay")
	t.add("Adam", just(6), span(3, 4), adam).over(0, 0).over(1, 1).over(2, 2).takes("beta1 beta2 epsilon")
}

// iterate adds one to a counter. Without an input that is the output blob, which starts at zero.
func iterate(c *call) {
	counter := c.constant(tensor.Vector[int64](0))
	if name := c.def.GetOutput()[0]; c.numIn() == 1 {
		counter = c.in(0)
	} else if c.exists(name) {
		counter = c.blob(name)
	}
	c.require(counter.DType() == tensor.Int64 && size(counter) == 1, "the counter must be one int64, but is %v%v",
		counter.DType(), counter.Shape())
	c.set(c.plus(counter, 1))
}

func learningRate(c *call) {
	_, err := newSchedule(c.List)
	c.check(err)
	definition, err := proto.Marshal(&caffe2pb.OperatorDef{Arg: c.List})
	c.check(err)
	c.set(c.own(learningRateOp, attrs{"definition": definition}, []tensor.Shape{tensor.ShapeOf()}, c.scalar(c.in(0)))...)
}

// like returns input i in the shape of another tensor.
func (c *call) like(i int, x edge) edge { return c.reshape(c.in(i), dims(x)...) }

// momentumSGD takes (gradient, momentum, rate) and perhaps the parameter, and gives the step, momentum and parameter.
func momentumSGD(c *call) {
	g, k := c.in(0), c.Float("momentum", 0)
	old := c.times(c.like(1, g), k)
	moment := c.add(old, c.mul(g, c.scalar(c.in(2))))
	step := moment
	if c.Bool("nesterov", false) {
		step = c.sub(c.times(moment, 1+k), old)
	}
	if c.set(step, c.reshape(moment, dims(c.in(1))...)); c.numIn() == 4 {
		c.outputs[2] = c.sub(c.in(3), c.reshape(step, dims(c.in(3))...))
	}
}

// adagrad takes (parameter, moment, gradient, rate), and gives the parameter, moment, effective rate and step.
func adagrad(c *call) {
	w := c.in(0)
	g := c.like(2, w)
	if decay := c.Float("weight_decay", 0); decay != 0 {
		g = c.add(g, c.times(w, decay))
	}
	moment := c.add(c.times(c.like(1, w), c.Float("decay", 1)), c.apply("Square", g))
	rate := c.div(c.scalar(c.in(3)), c.plus(c.apply("Sqrt", moment), c.Float("epsilon", 1e-5)))
	step := c.mul(rate, g)
	c.set(c.add(w, step), moment, rate, step)
}

// sparseAdagrad takes (parameter, moment, indices, gradient, rate).
func sparseAdagrad(c *call) {
	w := c.in(0)
	indices, sizes := c.rowsOf(w, c.in(2))
	c.set(c.own(sparseAdagradOp, attrs{"epsilon": c.Float("epsilon", 1e-5), "weight_decay": c.Float("weight_decay", 0)},
		[]tensor.Shape{w.Shape(), w.Shape()},
		w, c.like(1, w), c.cast(indices, tensor.Int64), c.reshape(c.in(3), sizes...), c.scalar(c.in(4)))...)
}

// adam takes (parameter, two moments, gradient, rate, iteration), and gives the parameter, moments and direction.
func adam(c *call) {
	w := c.in(0)
	g, t := c.like(3, w), c.plus(c.cast(c.scalar(c.in(5)), tensor.Float64), 1)
	beta1, beta2 := c.Float("beta1", 0.9), c.Float("beta2", 0.999)
	blend := func(old, next edge, beta float64) edge { return c.add(c.times(old, beta), c.times(next, 1-beta)) }
	weight := func(beta float64) edge { return c.sub(c.number(t, 1), c.apply("Pow", c.number(t, beta), t)) }
	first, second := blend(c.like(1, w), g, beta1), blend(c.like(2, w), c.apply("Square", g), beta2)
	correction := c.cast(c.div(c.apply("Sqrt", weight(beta2)), weight(beta1)), w.DType())
	direction := c.div(c.mul(first, correction), c.plus(c.apply("Sqrt", second), c.Float("epsilon", 1e-5)))
	c.set(c.add(w, c.mul(direction, c.scalar(c.in(4)))), first, second, direction)
}
