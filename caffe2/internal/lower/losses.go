package lower

import "github.com/weft/weft/tensor"

// leastProbability keeps logarithms finite.
const leastProbability = 1e-20

func addLosses(t table) {
	const softmaxArgs, sigmoidArgs = "label_prob axis scale average_by_batch_size", "log_D_trick unjoined_lr_loss"
	t.add("SoftmaxWithLoss", span(2, 3), just(2), softmaxWithLoss).takes(softmaxArgs)
	t.add("SoftmaxWithLossGradient", span(4, 5), just(1), softmaxWithLossGradient).takes(softmaxArgs)
	t.fn("LabelCrossEntropy", 2, labelCrossEntropy)
	t.fn("LabelCrossEntropyGradient", 3, labelCrossEntropyGradient)
	t.fn("SigmoidCrossEntropyWithLogits", 2, sigmoidCrossEntropy).takes(sigmoidArgs)
	t.fn("SigmoidCrossEntropyWithLogitsGradient", 3, sigmoidCrossEntropyGradient).takes(sigmoidArgs)
	t.fn("Accuracy", 2, accuracy).takes("top_k")
}

// labelled returns the column of each row's element at its label.
func (c *call) labelled(x, labels edge) edge {
	return c.node("GatherV2", attrs{"batch_dims": 1}, x, c.reshape(labels, dim(x, 0), 1), c.index(1))
}

func (c *call) floored(p edge) edge { return c.with("Maximum", p, leastProbability) }

// exampleWeights returns a column with the weight of each of n examples, and the divisor of their weighted sum.
func (c *call) exampleWeights(n int, given bool) (weights, divisor edge) {
	if weights = c.filled([]int{n, 1}, c.float(1)); given {
		weights = c.reshape(c.in(2), n, 1)
	}
	if divisor = c.total("Sum", weights); c.Bool("average_by_batch_size", false) {
		divisor = c.keep(c.with("NotEqual", divisor, 0), c.float(float64(n)))
	}
	return weights, divisor
}

// softmaxWithLoss takes logits, labels or with "label_prob" distributions, and perhaps weights. It gives the
// probabilities and the mean loss.
func softmaxWithLoss(c *call) {
	x := c.rows(c.in(0))
	p := c.apply("Softmax", x)
	var logs edge
	if c.Bool("label_prob", false) {
		logs = c.mul(c.apply("Log", c.floored(p)), c.reshape(c.in(1), dims(x)...))
	} else {
		logs = c.labelled(c.apply("LogSoftmax", x), c.in(1))
	}
	weights, divisor := c.exampleWeights(dim(x, 0), c.numIn() == 3)
	loss := c.apply("DivNoNan", c.times(c.total("Sum", c.mul(logs, weights)), -c.Float("scale", 1)), divisor)
	c.set(c.reshape(p, dims(c.in(0))...), loss)
}

// softmaxWithLossGradient takes the inputs of the loss, the probabilities, and the gradient of the loss.
func softmaxWithLossGradient(c *call) {
	sizes, last := dims(c.rows(c.in(0))), c.numIn()-1
	target := c.in(1)
	if !c.Bool("label_prob", false) {
		target = c.oneHot(target, sizes[1])
	}
	weights, divisor := c.exampleWeights(sizes[0], c.numIn() == 5)
	scale := c.div(c.times(c.scalar(c.in(last)), c.Float("scale", 1)), divisor)
	weights = c.mul(weights, c.where(c.with("Greater", divisor, 0), scale, c.float(1)))
	dx := c.mul(c.sub(c.reshape(c.in(last-1), sizes...), c.reshape(target, sizes...)), weights)
	c.set(c.reshape(dx, dims(c.in(0))...))
}

// examples returns the first input with a row for each example. A vector is one example.
func (c *call) examples() edge {
	c.requireRank(c.in(0), "the input", 1, tensor.MaxRank)
	return c.matrix(c.in(0), min(rank(c.in(0))-1, 1))
}

func labelCrossEntropy(c *call) {
	c.set(c.flat(c.apply("Neg", c.apply("Log", c.floored(c.labelled(c.examples(), c.in(1)))))))
}

// labelCrossEntropyGradient takes (X, labels, dY).
func labelCrossEntropyGradient(c *call) {
	x := c.examples()
	slopes := c.div(c.apply("Neg", c.reshape(c.in(2), dim(x, 0), 1)), c.floored(c.labelled(x, c.in(1))))
	c.set(c.reshape(c.scatterRows(slopes, c.reshape(c.in(1), dim(x, 0), 1), dim(x, 1)), dims(c.in(0))...))
}

// sigmoidTerms returns a and b such that the loss of a logit x with target t is a·softplus(x) - b·x.
func (c *call) sigmoidTerms(t edge) (a, b edge) {
	switch {
	case c.Bool("unjoined_lr_loss", false):
		return c.sub(c.number(t, 1), t), t
	case c.Bool("log_D_trick", false):
		sign := c.plus(c.times(t, 2), -1)
		return sign, sign
	}
	return c.number(t, 1), t
}

// sigmoidCrossEntropy averages over the last axis.
func sigmoidCrossEntropy(c *call) {
	x := c.in(0)
	c.requireSameDims(x, c.in(1))
	a, b := c.sigmoidTerms(c.in(1))
	// The linear part of softplus cancels first, which keeps the small losses of confident logits exact.
	tail := c.apply("Softplus", c.apply("Neg", c.apply("Abs", x)))
	loss := c.add(c.sub(c.mul(a, c.apply("Relu", x)), c.mul(b, x)), c.mul(a, tail))
	if last := rank(x) - 1; last >= 0 {
		loss = c.reshape(c.reduce("Mean", loss, last), dims(x)[:last]...)
	}
	c.set(loss)
}

// sigmoidCrossEntropyGradient takes (dY, logits, targets).
func sigmoidCrossEntropyGradient(c *call) {
	x := c.in(1)
	c.requireSameDims(x, c.in(2))
	a, b := c.sigmoidTerms(c.in(2))
	slope := c.matrix(c.sub(c.mul(a, c.apply("Sigmoid", x)), b), max(rank(x)-1, 0))
	share := c.divBy(c.reshape(c.in(0), dim(slope, 0), 1), dim(slope, 1))
	c.set(c.reshape(c.mul(slope, share), dims(x)...))
}

// accuracy is the fraction of rows whose label is among the best "top_k". Of equal scores the first is the better.
func accuracy(c *call) {
	x := c.in(0)
	c.requireRank(x, "the scores", 2, 2)
	score, labels := c.labelled(x, c.in(1)), c.column(c.cast(c.in(1), tensor.Int64), 2)
	earlier := c.apply("Less", c.iota64(dim(x, 1), 1), labels)
	better := c.where(earlier, c.apply("GreaterEqual", x, score), c.apply("Greater", x, score))
	right := c.with("Less", c.reduce("Sum", c.cast(better, tensor.Int32), 1), float64(min(c.Int("top_k", 1), dim(x, 1))))
	c.set(c.divBy(c.total("Sum", c.cast(right, tensor.Float32)), dim(x, 0)))
}
