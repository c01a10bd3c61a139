package shapeinfer

import "github.com/weft/weft/tensor"

func structuresRules(r rules) {
	listRules(r)
	tensorArrayRules(r)
	readerRules(r)
	r.add(scalarOutputs, "EmptyTensorMap", "TensorMapSize", "TensorMapInsert", "TensorMapErase", "TensorMapHasKey",
		"OptionalNone", "OptionalHasValue", "CompositeTensorVariantFromComponents")
	r.add(optionalFromValueShape, "OptionalFromValue")
	r.add(statedShapes, "OptionalGetValue", "IteratorGetNext", "IteratorGetNextSync", "DatasetToSingleElement")
	r.add(scalarOutputs, "Iterator", "IteratorV2", "AnonymousIterator", "AnonymousIteratorV2", "AnonymousIteratorV3",
		"OneShotIterator", "IteratorGetNextAsOptional", "IteratorToStringHandle", "IteratorFromStringHandle",
		"IteratorFromStringHandleV2", "DatasetCardinality")

	// The first versions of these ops spell a handle as two strings; stacks and tensor arrays all claim that shape.
	r.add(func(c *Context) { c.SetDims(0, 2) }, "Stack", "StackV2", "HashTable", "MutableHashTable",
		"MutableHashTableOfTensors", "MutableDenseHashTable", "FIFOQueue", "PaddingFIFOQueue", "PriorityQueue",
		"RandomShuffleQueue", "FakeQueue", "Barrier", "ConditionalAccumulator", "SparseConditionalAccumulator",
		"ResourceConditionalAccumulator")
	r.add(func(c *Context) { c.Set(0, c.In(1)) }, "StackPush", "StackPushV2")

	r.add(scalarOutputs, "HashTableV2", "AnonymousHashTable", "LookupTableSize", "LookupTableSizeV2")
	r.add(mutableTableShape, "MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2",
		"AnonymousMutableHashTable", "AnonymousMutableHashTableOfTensors", "AnonymousMutableDenseHashTable")
	r.add(tableFindShape, "LookupTableFindV2")
	r.add(func(c *Context) { c.Scalars(0, 1); c.SetDims(0, c.Int("num_new_vocab")); c.SetDims(1) },
		"GenerateVocabRemapping")
	r.add(func(c *Context) { c.SetDims(0, -1) }, "LookupTableExport")
	r.add(func(c *Context) { c.Merge(tensor.ShapeOf(c.WithRank(1, 1)...), c.In(2)) }, "InitializeTable",
		"InitializeTableV2")
	r.add(func(c *Context) { c.Scalars(1) }, "InitializeTableFromTextFile", "InitializeTableFromTextFileV2")

	r.add(scalarOutputs, "FIFOQueueV2", "PaddingFIFOQueueV2", "PriorityQueueV2", "RandomShuffleQueueV2", "QueueSize",
		"QueueSizeV2", "QueueIsClosed", "QueueIsClosedV2", "BarrierReadySize", "BarrierIncompleteSize", "StageSize",
		"MapSize", "MapIncompleteSize", "OrderedMapSize", "OrderedMapIncompleteSize", "AccumulatorNumAccumulated",
		"ResourceAccumulatorNumAccumulated")
	r.add(dequeueShape, "QueueDequeueV2", "QueueDequeueManyV2", "QueueDequeueUpToV2")
	r.add(func(c *Context) { c.Scalars(1) }, "AccumulatorSetGlobalStep", "AccumulatorApplyGradient",
		"AccumulatorTakeGradient", "ResourceAccumulatorSetGlobalStep", "ResourceAccumulatorApplyGradient",
		"ResourceAccumulatorTakeGradient", "SparseAccumulatorApplyGradient", "SparseAccumulatorTakeGradient")
}

func readerRules(r rules) {
	for _, kind := range []string{"Identity", "WholeFile", "TextLine", "FixedLengthRecord", "TFRecord"} {
		r.add(func(c *Context) { c.SetDims(0, 2) }, kind+"Reader")
		r.add(scalarOutputs, kind+"ReaderV2")
	}
	for _, op := range []string{"Read", "NumRecordsProduced", "NumWorkUnitsCompleted", "SerializeState"} {
		r.add(scalarOutputs, "Reader"+op, "Reader"+op+"V2")
	}
	r.add(func(c *Context) { c.Scalars(2); c.SetDims(0, -1); c.SetDims(1, -1) }, "ReaderReadUpTo", "ReaderReadUpToV2")
}

func optionalFromValueShape(c *Context) {
	contents := make([]tensor.Spec, len(c.Inputs))
	for i, in := range c.Inputs {
		contents[i] = tensor.Spec{DType: in.DType, Shape: in.Shape}
	}
	c.SetDims(0)
	c.SetHandle(0, contents...)
}

func statedShapes(c *Context) {
	stated := c.Shapes("output_shapes")
	if len(stated) != len(c.Outputs) {
		c.Failf("there are %d output_types but %d output_shapes", len(c.Outputs), len(stated))
		return
	}
	for o, s := range stated {
		c.Set(o, s)
	}
}

func mutableTableShape(c *Context) {
	key, value := tensor.ShapeOf(), tensor.ShapeOf()
	if len(c.Inputs) > 0 {
		key = c.In(0)
	}
	if c.Has("value_shape") {
		value = c.Shape("value_shape")
	}
	c.SetDims(0)
	c.SetHandle(0, tensor.Spec{DType: c.Type("key_dtype"), Shape: key},
		tensor.Spec{DType: c.Type("value_dtype"), Shape: value})
}

func tableFindShape(c *Context) {
	held := c.Inputs[0].Handle
	if len(held) != 2 {
		return
	}
	key, value := held[0], held[1]
	if key.DType != c.Type("Tin") || value.DType != c.Type("Tout") {
		c.Failf("the table takes %v to %v, but the op is for %v to %v",
			key.DType, value.DType, c.Type("Tin"), c.Type("Tout"))
	}
	if dims, ok := c.MinRank(1, max(key.Shape.Rank(), 0)); ok && key.Shape.Rank() >= 0 {
		c.Set(0, joinShapes(tensor.ShapeOf(dims[:len(dims)-key.Shape.Rank()]...), value.Shape))
	}
}

func dequeueShape(c *Context) {
	batch := tensor.ShapeOf()
	switch c.Op {
	case "QueueDequeueManyV2":
		batch = tensor.ShapeOf(c.SizeFrom(1))
	case "QueueDequeueUpToV2":
		batch = tensor.ShapeOf(-1)
	}
	if held := c.Inputs[0].Handle; len(held) == len(c.Outputs) {
		for o, component := range held {
			c.Set(o, joinShapes(batch, component.Shape))
		}
	}
}
