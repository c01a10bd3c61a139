package grad

import "github.com/weft/weft/tensor"

func addImage(t table) {
	size := func(images expr) expr { return images.shape().before(3).after(1) }
	for _, name := range []string{"ResizeBilinear", "ResizeBicubic"} {
		t.add(linear(func(n *node, dy expr) expr { return n.like(name+"Grad", dy, n.in[0]) }), name)
	}
	t.add(linear(func(n *node, dy expr) expr {
		return n.like("ResizeNearestNeighborGrad", dy, size(n.in[0]))
	}), "ResizeNearestNeighbor")
	for _, name := range []string{"ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"} {
		t.add(linear(func(n *node, dy expr) expr { return n.like(name, dy, size(n.in[0])) }), name+"Grad")
	}
	t.add(linear(func(n *node, dy expr) expr {
		x := n.in[0]
		return n.like("ScaleAndTranslateGrad", dy, x.cast(tensor.Float32), n.in[2], n.in[3]).cast(x.dtype())
	}), "ScaleAndTranslate")
	t.add(func(n *node) {
		n.want(0, func() expr { return n.like("CropAndResizeGradImage", n.dy(0), n.in[1], n.in[2], n.in[0].shape()) })
		n.want(1, func() expr { return n.dy(0).op("CropAndResizeGradBoxes", n.in[0], n.in[1], n.in[2]) })
	}, "CropAndResize")
	// As in TensorFlow, the gradient is warped back. That is exact only for transforms that keep areas.
	t.add(linear(func(n *node, dy expr) expr {
		matrices := n.in[1].reshape(-1, 8).op("PadV2", [][]int{{0, 0}, {0, 1}}, float32(1)).reshape(-1, 3, 3)
		inverse, scale := matrices.op("MatrixInverse").reshape(-1, 9).cut(-1, 8)
		return n.like("ImageProjectiveTransformV3", dy, inverse.div(scale), size(n.in[0]), float32(0))
	}), "ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
	t.add(func(n *node) { n.through(hsv) }, "RGBToHSV")
	t.constant(`HSVToRGB DrawBoundingBoxes ExtractGlimpse SampleDistortedBoundingBox SampleDistortedBoundingBoxV2
		GenerateBoundingBoxProposals RandomCrop`)
}

// hsv is RGBToHSV but for the constant that each sector adds to the hue.
func hsv(in []expr) []expr {
	r := in[0].op("Unpack", attrs{"num": 3, "axis": -1})
	g, b := r.output(1), r.output(2)
	value := r.op("Maximum", g).op("Maximum", b)
	chroma := value.sub(r.op("Minimum", g).op("Minimum", b))
	hue := g.sub(b).where(r.op("Equal", value), b.sub(r).where(g.op("Equal", value), r.sub(g)))
	channels := []expr{hue.op("DivNoNan", chroma.mul(6)), chroma.op("DivNoNan", value), value}
	return []expr{r.b.op("Pack", channels, attrs{"axis": -1})}
}
