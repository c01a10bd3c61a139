package grad

import "github.com/weft/weft/tensor"

func addIndexing(t table) {
	t.add(gather, "Gather", "GatherV2", "ResourceGather")
	t.add(gatherNd, "GatherNd", "ResourceGatherNd")
	t.add(func(n *node) { n.set(1, n.like("GatherNd", n.dy(0), n.in[0])) }, "ScatterNd")
	t.add(tensorScatter(false), "TensorScatterAdd", "ScatterNdNonAliasingAdd")
	t.add(tensorScatter(true), "TensorScatterSub")
	t.add(func(n *node) {
		n.want(0, func() expr { return n.like("TensorScatterUpdate", n.dy(0), n.in[1], n.in[2].zeros()) })
		n.want(2, func() expr { return n.like("GatherNd", n.dy(0), n.in[1]) })
	}, "TensorScatterUpdate")
	t.add(scatterExtremum, "TensorScatterMax", "TensorScatterMin")
	t.add(dynamicPartition, "DynamicPartition")
	t.add(func(n *node) {
		count := len(n.in) / 2
		for i, indices := range n.in[:count] {
			n.want(count+i, func() expr { return n.dy(0).gather(indices) })
		}
	}, "DynamicStitch", "ParallelDynamicStitch")
}

// setRows gives input i a sparse gradient.
func (n *node) setRows(i int, rows, indices expr) {
	n.dxs[i] = Gradient{Values: rows.Tensor, Indices: indices.cast(tensor.Int64).Tensor, Shape: n.in[i].shape().Tensor}
}

// setGatheredRows is setRows for indices of any shape, with which that of rows begins.
func (n *node) setGatheredRows(i int, rows, indices expr) {
	if indices.Shape().Rank() != 1 {
		rows, indices = rows.reshape(indices.op("Size"), n.in[i].shape().after(1)), indices.flatten()
	}
	n.setRows(i, rows, indices)
}

func gather(n *node) {
	x, indices, dy := n.in[0], n.in[1], n.dy(0)
	batchDims := n.Int("batch_dims")
	if batchDims == 0 && (len(n.in) == 2 || isFirstAxis(n.in[2], x)) {
		n.setGatheredRows(0, dy, indices)
		return
	}
	// x is [batch, outer, size, inner], indices [batch, count] and dy [batch, outer, count, inner].
	shape, split := x.shape(), n.value(batchDims)
	if batchDims < 0 {
		split = split.add(indices.rank())
	}
	axis := split
	if len(n.in) == 3 {
		axis = n.in[2].int32().op("FloorMod", shape.op("Size")).with("Maximum", split)
	}
	batch, outer := shape.before(split).product(), shape.before(axis).after(split).product()
	size, inner := shape.gather(axis), shape.after(axis.add(1)).product()
	count := indices.shape().after(split).product()
	wide := func(x expr) expr { return x.cast(tensor.Int64) }
	rows := wide(n.iota(batch.mul(outer))).mul(wide(size)).reshape(batch, outer, 1).
		add(wide(indices).reshape(batch, 1, count))
	n.set(0, dy.reshape(batch, outer, count, inner).op("UnsortedSegmentSum", rows, wide(batch.mul(outer)).mul(wide(size))).
		reshape(shape))
}

func isFirstAxis(axis, x expr) bool {
	axes, _ := axis.ints()
	return len(axes) == 1 && (axes[0] == 0 || x.Shape().Rank() > 0 && axes[0] == -x.Shape().Rank())
}

func gatherNd(n *node) {
	indices := n.in[1]
	if indices.staticDim(-1) == 1 && n.String("bad_indices_policy") != "IGNORE" {
		n.setGatheredRows(0, n.dy(0), indices.op("Squeeze", attrs{"squeeze_dims": []int{-1}}))
		return
	}
	n.set(0, n.like("ScatterNd", indices, n.dy(0), n.in[0].shape().cast(indices.dtype())))
}

func tensorScatter(subtracts bool) rule {
	return func(n *node) {
		n.set(0, n.dy(0))
		n.want(2, func() expr {
			gathered := n.like("GatherNd", n.dy(0), n.in[1])
			if subtracts {
				return gathered.neg()
			}
			return gathered
		})
	}
}

// scatterExtremum shares each element's gradient among the values that equal it.
func scatterExtremum(n *node) {
	x, indices, updates, y := n.in[0], n.in[1], n.in[2], n.out[0]
	stayed := x.op("Equal", y).cast(x.dtype())
	won := updates.op("Equal", n.like("GatherNd", y, indices)).cast(x.dtype())
	share := n.dy(0).div(n.like("TensorScatterAdd", stayed, indices, won))
	n.want(0, func() expr { return share.mul(stayed) })
	n.want(2, func() expr { return n.like("GatherNd", share, indices).mul(won) })
}

// dynamicPartition partitions the positions of the rows as it did the rows, and stitches the gradients there.
func dynamicPartition(n *node) {
	partitions := n.in[1]
	first := n.like("DynamicPartition", n.iota(partitions.op("Size")).reshape(partitions.shape()), partitions)
	positions := make([]expr, len(n.out))
	for i := range positions {
		positions[i] = first.output(i)
	}
	n.set(0, n.op("DynamicStitch", positions, n.allDys()).reshape(n.in[0].shape()))
}
