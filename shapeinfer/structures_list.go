package shapeinfer

import "github.com/weft/weft/tensor"

func listRules(r rules) {
	r.add(func(c *Context) { setListOutput(c, listShapeFrom(c, 0)) }, "EmptyTensorList", "TensorListReserve")
	r.add(func(c *Context) { setListOutput(c, listShapeFrom(c, 2)) }, "TensorListScatter", "TensorListScatterV2")
	r.add(func(c *Context) { setListOutput(c, listElementIn(c, 0)) }, "TensorListPushBack",
		"TensorListScatterIntoExistingList")
	r.add(scalarOutputs, "TensorListLength")
	r.add(func(c *Context) { setSizesOutput(c, firstContents(c)) }, "TensorListElementShape")
	r.add(listResizeShape, "TensorListResize")
	r.add(func(c *Context) { c.Set(0, c.Merge(listElementIn(c, 0), listShapeFrom(c, 2))) }, "TensorListGetItem")
	r.add(listSetShape, "TensorListSetItem")
	r.add(listPopShape, "TensorListPopBack")
	r.add(listFromTensorShape, "TensorListFromTensor", "TensorListSplit")
	r.add(listStackShape, "TensorListStack")
	r.add(listGatherShape, "TensorListGather")
	r.add(listConcatShape, "TensorListConcat", "TensorListConcatV2")
	r.add(listPushBatchShape, "TensorListPushBackBatch")
	r.add(listConcatListsShape, "TensorListConcatLists")
}

// listShapeFrom returns the element shape that input i holds. Any scalar stands for an unknown rank.
func listShapeFrom(c *Context, i int) tensor.Shape {
	if c.In(i).Rank() == 0 {
		return tensor.Shape{}
	}
	return c.ShapeFrom(i)
}

// listElementIn returns the shape of the elements of the list at input i, which must hold the op's dtype.
func listElementIn(c *Context, i int) tensor.Shape {
	held := c.Inputs[i].Handle
	if len(held) == 0 || held[0].DType == tensor.Invalid {
		return tensor.Shape{}
	}
	if dtype := c.Type("element_dtype"); held[0].DType != dtype {
		c.Failf("the list holds %v, but the op is for %v", held[0].DType, dtype)
	}
	return held[0].Shape
}

func setListOutput(c *Context, element tensor.Shape) {
	c.SetDims(0)
	c.SetHandle(0, tensor.Spec{DType: c.Type("element_dtype"), Shape: element})
}

func listResizeShape(c *Context) {
	c.Scalars(1)
	c.SetDims(0)
	c.SetHandle(0, c.Inputs[0].Handle...)
}

func listSetShape(c *Context) {
	element := listElementIn(c, 0)
	c.Merge(element, c.In(2))
	setListOutput(c, element)
}

func listPopShape(c *Context) {
	element := listElementIn(c, 0)
	setListOutput(c, element)
	c.Set(1, element)
}

func listFromTensorShape(c *Context) {
	c.MinRank(0, 1)
	element, fromTensor := listShapeFrom(c, 1), dropAxes(c.In(0), 1)
	if c.Op == "TensorListSplit" {
		fromTensor = joinShapes(tensor.ShapeOf(-1), fromTensor)
	}
	c.Merge(element, fromTensor)
	setListOutput(c, element)
}

func listStackShape(c *Context) {
	c.Set(0, joinShapes(tensor.ShapeOf(c.Int("num_elements")), c.Merge(listElementIn(c, 0), listShapeFrom(c, 1))))
}

func listGatherShape(c *Context) {
	c.Set(0, joinShapes(c.In(1), c.Merge(listElementIn(c, 0), listShapeFrom(c, 2))))
}

func listConcatShape(c *Context) {
	stated := c.Shape("element_shape")
	if len(c.Inputs) > 1 {
		stated = listShapeFrom(c, 1)
	}
	c.Set(0, joinShapes(tensor.ShapeOf(-1), dropAxes(c.Merge(stated, listElementIn(c, 0)), 1)))
	c.SetDims(1, -1)
}

func listPushBatchShape(c *Context) {
	c.MinRank(1, 1)
	setListOutput(c, listElementIn(c, 0))
	c.SetDims(0, c.MergeDim(c.WithRank(0, 1)[0], c.In(1).Dim(0), "the numbers of lists and of rows"))
}

func listConcatListsShape(c *Context) {
	setListOutput(c, c.Merge(listElementIn(c, 0), listElementIn(c, 1)))
	c.Set(0, c.Merge(c.In(0), c.In(1)))
}

func tensorArrayRules(r rules) {
	for _, version := range []string{"", "V2", "V3"} {
		r.add(tensorArrayShape, "TensorArray"+version)
		r.add(tensorArrayGradShape, "TensorArrayGrad"+version)
		r.add(tensorArrayWriteShape, "TensorArrayWrite"+version)
		r.add(func(c *Context) { c.Scalars(1, 2); c.Set(0, firstContents(c)) }, "TensorArrayRead"+version)
		r.add(tensorArrayGatherShape, "TensorArrayGather"+version)
		r.add(tensorArrayScatterShape, "TensorArrayScatter"+version)
		r.add(func(c *Context) { c.SetDims(1, -1) }, "TensorArrayConcat"+version)
		r.add(func(c *Context) { c.WithRank(2, 1); c.Scalars(3); c.SetDims(0) }, "TensorArraySplit"+version)
		r.add(scalarOutputs, "TensorArraySize"+version)
	}
	r.add(tensorArrayGradShape, "TensorArrayGradWithShape")
	r.add(scalarOutputs, "TensorArrayUnpack")
}

// firstContents returns the shape of the elements of the list or tensor array at input 0.
func firstContents(c *Context) tensor.Shape {
	if held := c.Inputs[0].Handle; len(held) > 0 {
		return held[0].Shape
	}
	return tensor.Shape{}
}

func tensorArrayShape(c *Context) {
	c.Scalars(0)
	scalarOutputs(c)
	c.SetDims(0, 2)
	if element := c.Shape("element_shape"); c.Op == "TensorArrayV3" && (element.IsKnown() || c.Bool("identical_element_shapes")) {
		c.SetHandle(0, tensor.Spec{DType: c.Type("dtype"), Shape: element})
	}
}

func tensorArrayGradShape(c *Context) {
	scalarOutputs(c)
	c.SetDims(0, 2)
	if held := c.Inputs[0].Handle; len(held) > 0 {
		element := held[0]
		if len(c.Inputs) > 2 {
			element.Shape = joinShapes(c.ShapeFrom(2), element.Shape)
		}
		c.SetHandle(0, element)
	}
}

func tensorArrayWriteShape(c *Context) {
	c.Scalars(1, 3)
	c.Merge(firstContents(c), c.In(2))
	c.SetDims(0)
}

func tensorArrayGatherShape(c *Context) {
	c.Scalars(2)
	element := c.Shape("element_shape")
	if len(c.Inputs[0].Handle) > 0 {
		element = firstContents(c)
	}
	c.Set(0, joinShapes(tensor.ShapeOf(c.WithRank(1, 1)...), element))
}

func tensorArrayScatterShape(c *Context) {
	c.Scalars(3)
	c.MergeDim(c.WithRank(1, 1)[0], c.In(2).Dim(0), "the numbers of indices and of rows")
	c.Merge(firstContents(c), dropAxes(c.In(2), 1))
	c.SetDims(0)
}
