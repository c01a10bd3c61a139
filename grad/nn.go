package grad

import "github.com/weft/weft/tensor"

func addNN(t table) {
	addActivations(t)
	addConvolutions(t)
	addPools(t)
	t.add(biasAdd, "BiasAdd", "BiasAddV1")
	t.add(linear(func(n *node, dy expr) expr { return n.like("BiasAdd", n.in[0].zeros(), dy) }), "BiasAddGrad")
	t.add(linear(func(n *node, dy expr) expr { return softmax(n.out[0], dy) }), "Softmax")
	t.add(linear(func(n *node, dy expr) expr { return dy.sub(dy.sumKeeping(-1).mul(n.out[0].exp())) }), "LogSoftmax")
	t.add(crossEntropy, "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits")
	t.add(linear(func(n *node, dy expr) expr { return n.in[0].mul(dy) }), "L2Loss")
	t.add(linear(func(n *node, dy expr) expr { return n.like("LRNGrad", dy, n.in[0], n.out[0]) }), "LRN")
	for _, version := range []string{"", "V2", "V3"} {
		t.add(fusedBatchNorm(version), "FusedBatchNorm"+version)
		t.add(fusedBatchNormGrad, "FusedBatchNormGrad"+version)
	}
	t.add(globalBatchNorm, "BatchNormWithGlobalNormalization")
	t.add(linear(topK), "TopK", "TopKV2", "ApproxTopK")
	t.add(linear(func(n *node, dy expr) expr { // ties share the gradient
		chosen := n.in[0].op("Equal", n.out[0].expand(-1)).cast(dy.dtype())
		return chosen.mul(dy.expand(-1).div(chosen.sumKeeping(-1)))
	}), "NthElement")
	t.add(func(n *node) {
		if n.has(1) {
			n.unimplemented("it has no second derivative")
		}
		n.set(0, n.out[1].mul(n.dy(0).expand(-1)))
	}, "CTCLoss", "CTCLossV2")
	t.add(linear(isotonicRegression), "IsotonicRegression")
	t.add(blockLSTM("BlockLSTMGrad"), "BlockLSTM")
	t.add(blockLSTM("BlockLSTMGradV2"), "BlockLSTMV2")
	t.constant("CTCGreedyDecoder CTCBeamSearchDecoder")
}

func addActivations(t table) {
	// The gradient op is given the input or the output. curvature is the derivative by that of the factor that it
	// applies, or nil if the factor is a step function.
	add := func(name string, fromOutput bool, curvature func(at expr) expr) {
		t.add(linear(func(n *node, dy expr) expr {
			if fromOutput {
				return n.like(name+"Grad", dy, n.out[0])
			}
			return n.like(name+"Grad", dy, n.in[0])
		}), name)
		t.add(func(n *node) {
			n.want(0, func() expr { return n.like(name+"Grad", n.dy(0), n.in[1]) })
			n.want(1, func() expr {
				if curvature == nil {
					return n.in[1].zeros()
				}
				return n.dy(0).mul(n.in[0]).mul(curvature(n.in[1]))
			})
		}, name+"Grad")
	}
	negative := func(y expr) expr { return y.with("Less", 0).cast(y.dtype()) }
	add("Relu", true, nil)
	add("Relu6", true, nil)
	add("LeakyRelu", false, nil)
	add("Elu", true, negative)
	add("Selu", true, negative)
	add("Softplus", false, func(x expr) expr { return x.op("Sigmoid").mul(x.neg().op("Sigmoid")) })
	add("Softsign", false, func(x expr) expr { return x.op("Sign").mul(-2).div(x.op("Abs").add(1).with("Pow", 3)) })
}

func biasAdd(n *node) {
	n.set(0, n.dy(0))
	n.want(1, func() expr { return n.like("BiasAddGrad", n.dy(0)) })
}

// softmax applies the Jacobian of the softmax whose result is y.
func softmax(y, dy expr) expr { return dy.sub(dy.mul(y).sumKeeping(-1)).mul(y) }

// crossEntropy uses the op's second output, softmax(logits) - labels, which is itself differentiated in second
// derivatives. As in TensorFlow, labels are taken to sum to 1.
func crossEntropy(n *node) {
	logits, dLoss := n.in[0], n.dy(0).expand(-1)
	dense := inexact(n.in[1].dtype())
	n.want(0, func() expr {
		dx := dLoss.mul(n.out[1])
		if n.has(1) {
			dx = dx.add(softmax(logits.op("Softmax"), n.dy(1)))
		}
		if dense {
			return dx.sumTo(logits, n.in[1])
		}
		return dx
	})
	if dense {
		n.broadcast(1, func() expr { return dLoss.mul(logits.op("LogSoftmax")).add(n.dy(1)).neg() })
	}
}

func fusedBatchNorm(version string) rule {
	return func(n *node) {
		moments := n.in[3:5]
		if n.Bool("is_training") {
			moments = n.out[3:5]
		}
		args := arguments(n.dy(0), append(n.in[:2:2], moments...))
		if version == "V3" {
			args = append(args, n.out[5])
		}
		dx := n.like("FusedBatchNormGrad"+version, args...)
		n.setFrom(0, 3, dx)
		if !n.Bool("is_training") { // y = scale·(x - mean)/√(variance + ε) + offset
			scale, spread := n.in[1], n.in[4].add(float64(n.Float("epsilon")))
			n.want(3, func() expr { return dx.output(2).mul(scale).mul(spread.op("Rsqrt")).neg() })
			n.want(4, func() expr { return dx.output(1).mul(scale).div(spread).mul(-0.5) })
		}
	}
}

func fusedBatchNormGrad(n *node) {
	format := n.String("data_format")
	var axes, channels []int
	for axis, letter := range format {
		if channels = append(channels, 1); letter == 'C' {
			channels[axis] = -1
		} else {
			axes = append(axes, axis)
		}
	}
	n.through(func(in []expr) []expr {
		dtype := in[2].dtype()
		dy, x, scale := in[0].cast(dtype), in[1].cast(dtype), in[2].reshape(channels)
		average := func(x expr) expr { return x.op("Mean", axes, attrs{"keep_dims": true}) }
		var centred, variance expr
		if n.Bool("is_training") { // the saved moments are functions of x
			centred = x.sub(average(x))
			variance = average(centred.square())
		} else {
			centred, variance = x.sub(in[3].reshape(channels)), in[4].reshape(channels)
		}
		precision := variance.add(float64(n.Float("epsilon"))).op("Rsqrt")
		normal, dx := centred.mul(precision), dy
		if n.Bool("is_training") {
			dx = dy.sub(average(dy)).sub(normal.mul(average(dy.mul(normal))))
		}
		return []expr{dx.mul(scale).mul(precision).cast(in[0].dtype()), dy.mul(normal).sum(axes), dy.sum(axes)}
	})
}

// globalBatchNorm is spelled out, because the op of its gradient may not be added to a graph of today.
func globalBatchNorm(n *node) {
	n.through(func(in []expr) []expr {
		y := in[0].sub(in[1]).mul(in[2].add(float64(n.Float("variance_epsilon"))).op("Rsqrt"))
		if n.Bool("scale_after_normalization") {
			y = y.mul(in[4])
		}
		return []expr{y.add(in[3])}
	})
}

// rowOffsets returns the position in the flattened x of the start of each row, with one axis of size 1 at the end.
func rowOffsets(x expr) expr {
	leading := x.shape().before(-1)
	return x.b.iota(leading.product()).cast(tensor.Int64).mul(x.dim(-1).cast(tensor.Int64)).reshape(leading, 1)
}

// scatterFlat adds the elements of x to zeros in the shape of to, at the given positions in row-major order.
func (x expr) scatterFlat(positions, to expr) expr {
	shape := to.shape()
	return x.op("UnsortedSegmentSum", positions, shape.cast(tensor.Int64).product()).reshape(shape)
}

func topK(n *node, dy expr) expr {
	return dy.scatterFlat(n.out[1].cast(tensor.Int64).add(rowOffsets(n.in[0])), n.in[0])
}

// isotonicRegression averages the gradient over each run of pooled elements.
func isotonicRegression(n *node, dy expr) expr {
	runs := n.out[1].cast(tensor.Int64).add(rowOffsets(dy))
	pooled := func(x expr) expr { return x.scatterFlat(runs, dy).flatten().gather(runs) }
	return pooled(dy).div(pooled(dy.ones())).cast(n.in[0].dtype())
}

func blockLSTM(backward string) rule {
	return func(n *node) {
		args := append(arguments(n.in[0], append(n.in[1:len(n.in):len(n.in)], n.out...)), n.dy(1), n.dy(6))
		n.setFrom(1, 8, n.like(backward, args...))
	}
}
