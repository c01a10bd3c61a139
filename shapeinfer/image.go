package shapeinfer

import "github.com/weft/weft/tensor"

func imageRules(r rules) {
	r.add(imageResizeShape(1), "ResizeArea", "ResizeBicubic", "ResizeBilinear", "ResizeNearestNeighbor",
		"ResizeNearestNeighborGrad", "ScaleAndTranslate")
	r.add(imageResizeShape(2), "ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
	r.add(func(c *Context) { c.Set(0, c.In(1)) }, "ResizeBicubicGrad", "ResizeBilinearGrad", "ScaleAndTranslateGrad")
	r.add(func(c *Context) { c.SetDims(0, append(imageSizes(c, 1, 2), c.WithRank(0, 3)[2])...) }, "RandomCrop")
	r.add(glimpseShape, "ExtractGlimpse", "ExtractGlimpseV2")
	r.add(cropAndResizeShape, "CropAndResize")
	r.add(func(c *Context) { c.Set(0, c.In(2)) }, "CropAndResizeGradBoxes")
	r.add(func(c *Context) { c.Set(0, c.Merge(c.ShapeFrom(3), tensor.ShapeOfRank(4))) }, "CropAndResizeGradImage")

	r.add(imageAdjustShape, "AdjustContrast", "AdjustContrastv2", "AdjustHue", "AdjustSaturation")
	r.add(imageColorShape, "RGBToHSV", "HSVToRGB")
	r.add(drawBoxesShape, "DrawBoundingBoxes")
	r.add(Unchanged, "DrawBoundingBoxesV2")

	r.add(suppressionShape, "NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4",
		"NonMaxSuppressionV5", "NonMaxSuppressionWithOverlaps")
	r.add(suppressionCombinedShape, "CombinedNonMaxSuppression")
	r.add(sampleBoxShape, "SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2")
	r.add(randomSeeded(3, sampleBoxShape), "StatelessSampleDistortedBoundingBox")

	r.add(imageDecodeShape, "DecodeJpeg", "DecodePng", "DecodeBmp", "DecodeAndCropJpeg", "DecodeImage")
	r.add(imageFromFileShape(-1, -1, -1, 3), "DecodeGif")
	r.add(imageFromFileShape(3), "ExtractJpegShape")
	r.add(func(c *Context) {
		c.WithRank(0, 3)
		c.SetDims(0)
	}, "EncodeJpeg", "EncodeJpegVariableQuality")
	r.add(func(c *Context) {
		if dims, ok := c.MinRank(0, 3); ok {
			c.SetDims(0, dims[:len(dims)-3]...)
		}
	}, "EncodePng")
}

// imageSizes returns the n sizes that input i must hold, with -1 for those that are unknown or left to the kernel
// to refuse.
func imageSizes(c *Context, i, n int) []int {
	c.MergeDim(c.WithRank(i, 1)[0], n, "the given and the required number of sizes")
	if sizes, ok := c.Inputs[i].ints(); ok && len(sizes) == n {
		return tensor.ShapeOf(sizes...).Dims()
	}
	return tensor.ShapeOfRank(n).Dims()
}

// imageResizeShape is the rule of an op that gives its images the height and width in input size.
func imageResizeShape(size int) Func {
	return func(c *Context) {
		dims := c.WithRank(0, 4)
		copy(dims[1:], imageSizes(c, size, 2))
		c.SetDims(0, dims...)
	}
}

func glimpseShape(c *Context) {
	dims, offsets := c.WithRank(0, 4), c.WithRank(2, 2)
	dims[0] = c.MergeDim(dims[0], offsets[0], "the numbers of images and of offsets")
	c.MergeDim(offsets[1], 2, "the given and the required length of an offset")
	copy(dims[1:], imageSizes(c, 1, 2))
	c.SetDims(0, dims...)
}

// imageBoxes requires input i to have the given rank, with the four coordinates of a box last.
func imageBoxes(c *Context, i, rank int) []int {
	dims := c.WithRank(i, rank)
	c.MergeDim(dims[rank-1], 4, "the given and the required number of a box's coordinates")
	return dims
}

func cropAndResizeShape(c *Context) {
	dims := c.WithRank(0, 4)
	dims[0] = c.MergeDim(imageBoxes(c, 1, 2)[0], c.WithRank(2, 1)[0], "the lengths of boxes and box_ind")
	copy(dims[1:], imageSizes(c, 3, 2))
	c.SetDims(0, dims...)
}

func imageScalarsFrom(c *Context, first int) {
	for i := first; i < len(c.Inputs); i++ {
		c.Scalars(i)
	}
}

func imageAdjustShape(c *Context) {
	c.MinRank(0, 3)
	imageScalarsFrom(c, 1)
	c.Set(0, c.In(0))
}

func imageColorShape(c *Context) {
	if dims, ok := c.MinRank(0, 1); ok {
		dims[len(dims)-1] = c.MergeDim(dims[len(dims)-1], 3, "the given and the required number of channels")
		c.SetDims(0, dims...)
	}
}

func drawBoxesShape(c *Context) {
	imageBoxes(c, 1, 3)
	c.SetDims(0, c.WithRank(0, 4)...)
}

func suppressionShape(c *Context) {
	count := c.WithRank(0, 2)[0]
	if c.Op != "NonMaxSuppressionWithOverlaps" {
		imageBoxes(c, 0, 2)
	}
	c.MergeDim(count, c.WithRank(1, 1)[0], "the numbers of boxes and of scores")
	imageScalarsFrom(c, 2)
	size := -1
	if c.Bool("pad_to_max_output_size") {
		size = c.SizeFrom(2)
	}
	scalarOutputs(c)
	for o := range max(len(c.outs)-1, 1) {
		c.SetDims(o, size)
	}
}

func suppressionCombinedShape(c *Context) {
	boxes, scores := imageBoxes(c, 0, 4), c.WithRank(1, 3)
	imageScalarsFrom(c, 2)
	batch := c.MergeDim(boxes[0], scores[0], "the batch sizes of boxes and scores")
	c.MergeDim(boxes[1], scores[1], "the numbers of boxes and of scores")
	if boxes[2] != 1 {
		c.MergeDim(boxes[2], scores[2], "the numbers of classes of boxes and scores")
	}
	size := c.SizeFrom(3)
	if c.Bool("pad_per_class") {
		size = min(size, mulDims(c.SizeFrom(2), scores[2]))
	}
	c.SetDims(0, batch, size, 4)
	c.SetDims(1, batch, size)
	c.SetDims(2, batch, size)
	c.SetDims(3, batch)
}

func sampleBoxShape(c *Context) {
	imageSizes(c, 0, 3)
	imageBoxes(c, 1, 3)
	if len(c.Inputs) > 2 {
		c.Scalars(2)
	}
	c.SetDims(0, 3)
	c.SetDims(1, 3)
	c.SetDims(2, 1, 1, 4)
}

// imageFromFileShape is the rule of an op that reads one file, and whose result has the given sizes.
func imageFromFileShape(dims ...int) Func {
	return func(c *Context) {
		c.Scalars(0)
		c.SetDims(0, dims...)
	}
}

func imageDecodeShape(c *Context) {
	c.Scalars(0)
	dims := []int{-1, -1, c.Int("channels")}
	if dims[2] < 0 {
		c.Failf("channels must not be negative, but is %d", dims[2])
	}
	if dims[2] == 0 {
		dims[2] = -1
	}
	if len(c.Inputs) > 1 {
		copy(dims, imageSizes(c, 1, 4)[2:])
	}
	if !c.Bool("expand_animations") {
		c.SetDims(0, dims...)
	}
}
