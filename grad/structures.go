package grad

import "github.com/weft/weft/tensor"

// The gradient of a list, an optional or a composite is one that holds the gradients of its elements.
func addStructures(t table) {
	addLists(t)
	addTensorArrays(t, "V3", "V3")
	addTensorArrays(t, "V2", "V2")
	addTensorArrays(t, "", "V2") // the first version may not be added to a graph of today
	t.add(func(n *node) {
		dtypes, shapes := make([]tensor.DType, len(n.in)), make([]tensor.Shape, len(n.in))
		for i, x := range n.in {
			dtypes[i], shapes[i] = x.valueType(), x.valueShape()
		}
		n.setFrom(0, len(n.in), n.dy(0).op("OptionalGetValue", attrs{"output_types": dtypes, "output_shapes": shapes}))
	}, "OptionalFromValue")
	t.add(func(n *node) { n.set(0, n.op("OptionalFromValue", n.allDys())) }, "OptionalGetValue")
	t.add(func(n *node) {
		n.setFrom(0, len(n.in), n.like("CompositeTensorVariantToComponents", n.dy(0)))
	}, "CompositeTensorVariantFromComponents")
	t.add(func(n *node) {
		n.set(0, n.like("CompositeTensorVariantFromComponents", n.allDys()))
	}, "CompositeTensorVariantToComponents")
}

func addLists(t table) {
	length := func(list expr) expr { return list.op("TensorListLength") }
	elementShape := func(list expr) expr { return list.op("TensorListElementShape", attrs{"shape_type": tensor.Int32}) }
	rowShape := func(x expr) expr { return x.shape().after(1) }

	t.add(func(n *node) {
		n.setFrom(0, 2, n.like("TensorListPopBack", n.dy(0), n.in[1].shape()))
	}, "TensorListPushBack")
	t.add(func(n *node) { n.set(0, n.dy(0).op("TensorListPushBack", n.dy(1))) }, "TensorListPopBack")
	t.add(linear(func(n *node, dy expr) expr {
		return dy.op("TensorListFromTensor", elementShape(n.in[0]))
	}), "TensorListStack")
	t.add(linear(func(n *node, dy expr) expr {
		return n.like("TensorListStack", dy, rowShape(n.in[0]))
	}), "TensorListFromTensor")
	t.add(linear(func(n *node, dy expr) expr {
		return dy.op("TensorListSplit", elementShape(n.in[0]), n.out[1])
	}), "TensorListConcat", "TensorListConcatV2")
	t.add(linear(func(n *node, dy expr) expr {
		return n.like("TensorListConcatV2", dy, n.vector(-1, rowShape(n.in[0])), n.in[2])
	}), "TensorListSplit")
	t.add(linear(func(n *node, dy expr) expr { return dy.op("TensorListResize", length(n.in[0])) }), "TensorListResize")

	t.add(linear(func(n *node, dy expr) expr {
		return n.like("TensorListReserve", elementShape(n.in[0]), length(n.in[0])).op("TensorListSetItem", n.in[1], dy)
	}), "TensorListGetItem")
	t.add(func(n *node) {
		dy, index, item := n.dy(0), n.in[1], n.in[2]
		n.want(0, func() expr {
			dx := dy.op("TensorListSetItem", index, item.zeros())
			if n.Bool("resize_if_index_out_of_bounds") {
				return dx.op("TensorListResize", length(n.in[0]))
			}
			return dx
		})
		n.want(2, func() expr { return n.like("TensorListGetItem", dy, index, item.shape()) })
	}, "TensorListSetItem")
	t.add(linear(func(n *node, dy expr) expr { // an element may be gathered twice
		distinct := n.in[1].op("Unique")
		return dy.op("UnsortedSegmentSum", distinct.output(1), distinct.op("Size")).
			op("TensorListScatterV2", distinct, elementShape(n.in[0]), length(n.in[0]))
	}), "TensorListGather")
	t.add(linear(func(n *node, dy expr) expr {
		return n.like("TensorListGather", dy, n.in[1], rowShape(n.in[0]))
	}), "TensorListScatter", "TensorListScatterV2")
	t.add(func(n *node) {
		dy, rows, indices := n.dy(0), n.in[1], n.in[2]
		n.want(0, func() expr {
			return dy.op("TensorListScatterIntoExistingList", rows.zeros(), indices).op("TensorListResize", length(n.in[0]))
		})
		n.want(1, func() expr { return n.like("TensorListGather", dy, indices, rowShape(rows)) })
	}, "TensorListScatterIntoExistingList")
	t.constant("TensorListConcatLists TensorListPushBackBatch")
}

// addTensorArrays keeps the gradients of an array's elements in a second array, in which writes add up. The gradient of
// the flow, the last input, only orders the reads and writes of that array.
func addTensorArrays(t table, version, using string) {
	shadow := func(n *node, flow expr) expr {
		return n.in[0].op("TensorArrayGrad"+using, flow, attrs{"source": n.pass.name})
	}
	reader := func(write string) rule {
		return func(n *node) {
			last := len(n.in) - 1
			flow := n.in[last]
			if last == 1 { // Concat
				n.set(last, shadow(n, flow).op(write+using, n.dy(0), n.out[1], flow))
			} else {
				n.set(last, shadow(n, flow).op(write+using, n.in[1], n.dy(0), flow))
			}
		}
	}
	writer := func(read string) rule {
		return func(n *node) {
			// The array's size is final only once the forward write has run.
			after := builder{n.s.WithControlDependencies(n.forward)}
			flow := n.wrap(after.op("Identity", n.dy(0)).Tensor)
			dtype := attrs{"dtype": n.Type("T")}
			if n.set(3, flow); read == "TensorArrayConcat" {
				n.want(1, func() expr { return shadow(n, flow).op(read+using, flow, dtype) })
			} else {
				n.want(2, func() expr { return shadow(n, flow).op(read+using, n.in[1], flow, dtype) })
			}
		}
	}
	for _, pair := range [][2]string{{"Read", "Write"}, {"Gather", "Scatter"}, {"Concat", "Split"}} {
		read, write := "TensorArray"+pair[0], "TensorArray"+pair[1]
		t.add(reader(write), read+version)
		t.add(writer(read), write+version)
	}
	t.constant("TensorArrayGrad" + version + " TensorArrayGradWithShape")
}
