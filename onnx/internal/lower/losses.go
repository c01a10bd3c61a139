package lower

func addLosses(t table) {
	t.add("NegativeLogLikelihoodLoss", func(n *node) *value { return n.likelihoodLoss(n.inAtLeast(0, 2).wide()) })
	t["SoftmaxCrossEntropyLoss"] = func(n *node) []*value {
		logs := n.inAtLeast(0, 2).wide().alongLast(1, logSoftmax)
		return []*value{n.likelihoodLoss(logs), logs.cast(n.in(0).dtype())}
	}
}

// likelihoodLoss returns the weighted negative of the logarithm, along axis 1, that each label picks.
func (n *node) likelihoodLoss(logs *value) *value {
	labels, counts := n.inRank(1, logs.rank()-1).int64(), n.lift(true)
	if n.has("ignore_index") {
		counts = labels.differs(n.int("ignore_index", 0))
	}
	labels = counts.choose(labels, 0)
	picked := n.op("GatherV2", logs.channelsLast(), labels, labels.rank(), attrs{"batch_dims": labels.rank()})
	weights := n.op("OnesLike", picked)
	if n.optional(2) != nil {
		weights = n.inRank(2, 1).wide().take(0, labels)
	}
	loss := counts.choose(picked.mul(weights).neg(), 0)
	switch n.choice("reduction", "mean", "sum", "none") {
	case "mean":
		loss = loss.flat().sum(0).div(counts.choose(weights, 0).flat().sum(0))
	case "sum":
		loss = loss.flat().sum(0)
	}
	return loss.cast(n.in(0).dtype())
}
