package export

import (
	"slices"
	"strings"

	"github.com/weft/weft/onnx/internal/permute"
	"github.com/weft/weft/tensor"
)

func addLayers(t table) {
	t.add(convolution, "Conv2D", "Conv3D", "DepthwiseConv2dNative")
	t.add(transposedConvolution, "Conv2DBackpropInput")
	t.add(pool, "MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D")
	t.add(batchNorm, "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
	t.add(localResponseNorm, "LRN")
	t.add(resize, "ResizeBilinear", "ResizeNearestNeighbor")
	t.add(func(n *node) value {
		return n.restore(n.op(n.Op, n.image(0, 4), attrs{"blocksize": n.Attrs.Int("block_size")}), 4)
	}, "DepthToSpace", "SpaceToDepth")
}

func (n *node) isChannelsLast() bool { return !strings.HasPrefix(n.Attrs.String("data_format"), "NC") }

// toChannelsFirst returns the order of axes that takes the node's layout to ONNX's.
func (n *node) toChannelsFirst(rank int) []int {
	if n.isChannelsLast() {
		return append([]int{0, rank - 1}, span(1, rank-1)...)
	}
	return span(0, rank)
}

// image returns input i channels-first, and restore takes a result back to the node's layout.
func (n *node) image(i, rank int) value { return n.in[i].transpose(n.toChannelsFirst(rank)...) }

func (n *node) restore(y value, rank int) value {
	return y.transpose(permute.Inverse(n.toChannelsFirst(rank))...)
}

// spatial picks the spatial axes from a list with a value for each axis.
func (n *node) spatial(values []int) []int {
	return each(n.toChannelsFirst(len(values))[2:], func(axis int) int { return values[axis] })
}

// A geometry describes the windows of a node, by spatial axis.
type geometry struct {
	rank                      int
	sizes, strides, dilations []int
}

func (n *node) geometry(sizes []int) geometry {
	g := geometry{len(sizes) + 2, sizes, n.spatial(n.Attrs.Ints("strides")), slices.Repeat([]int{1}, len(sizes))}
	if n.Attrs.Has("dilations") {
		g.dilations = n.spatial(n.Attrs.Ints("dilations"))
	}
	return g
}

func (g geometry) extent(i int) int { return (g.sizes[i]-1)*g.dilations[i] + 1 }

// padding returns ONNX's pads for an image of the given shape, or nil if they depend on sizes that are not known.
func (n *node) padding(g geometry, image tensor.Shape) []int {
	count, explicit := len(g.sizes), n.Attrs.Ints("explicit_paddings")
	pads := make([]int, 2*count)
	for i, axis := range n.toChannelsFirst(g.rank)[2:] {
		switch size := image.Dim(axis); n.Attrs.String("padding") {
		case "EXPLICIT":
			pads[i], pads[count+i] = explicit[2*axis], explicit[2*axis+1]
		case "SAME":
			if size < 0 && g.strides[i] > 1 {
				return nil
			}
			total := max(g.extent(i)-1-max(size-1, 0)%g.strides[i], 0)
			pads[i], pads[count+i] = total/2, total-total/2
		}
	}
	return pads
}

// windowAttrs returns the attributes that convolutions and pools share.
func (n *node) windowAttrs(g geometry) attrs {
	options := attrs{"kernel_shape": g.sizes, "strides": g.strides}
	if slices.Max(g.dilations) > 1 {
		options["dilations"] = g.dilations
	}
	if pads := n.padding(g, n.inShape(0)); pads != nil {
		options["pads"] = pads
	} else {
		options["auto_pad"] = "SAME_UPPER"
	}
	return options
}

// filter returns input 1 with its two axes of channels swapped and first, and its shape as it was.
func (n *node) filter() (value, []int, bool) {
	if !n.inShape(1).IsKnown() || n.inShape(1).Len() == 0 || n.inShape(1).Rank() != len(n.Attrs.Ints("strides")) {
		return n.refuse("the shape of the filter is not known"), nil, false
	}
	dims := n.inShape(1).Dims()
	rank := len(dims)
	return n.in[1].transpose(append([]int{rank - 1, rank - 2}, span(0, rank-2)...)...), dims, true
}

func convolution(n *node) value {
	filter, dims, ok := n.filter()
	if !ok {
		return value{}
	}
	g, groups := n.geometry(dims[:len(dims)-2]), 1
	if n.Op == "DepthwiseConv2dNative" {
		shape := []int{dims[0], dims[1], 1, dims[2] * dims[3]}
		if filter = n.in[1]; filter.dense != nil && filter.perm == nil {
			t, err := filter.dense.Reshape(shape...)
			n.check(err)
			filter = constant(t)
		} else {
			filter = n.reshape(filter, shape)
		}
		filter, groups = filter.transpose(3, 2, 0, 1), dims[2]
	} else if channels := n.inShape(0).Dim(n.toChannelsFirst(g.rank)[1]); channels > 0 {
		groups = channels / dims[g.rank-2]
	}
	return n.restore(n.op("Conv", n.image(0, g.rank), filter, n.windowAttrs(g), attrs{"group": groups}), g.rank)
}

// transposedConvolution crops or pads the whole result to the wanted sizes: by attributes, if those are known.
func transposedConvolution(n *node) value {
	filter, dims, ok := n.filter()
	if !ok {
		return value{}
	}
	g, x, shape := n.geometry(dims[:2]), n.image(2, 4), n.Output(0).Shape()
	options := attrs{"kernel_shape": g.sizes, "strides": g.strides, "dilations": g.dilations}
	if channels := shape.Dim(n.toChannelsFirst(4)[1]); channels > 0 {
		options["group"] = channels / dims[2]
	}
	pads := n.padding(g, shape)
	if shape.Rank() == 4 && slices.Min(n.spatial(shape.Dims())) >= 0 {
		extra := each(span(0, 2), func(i int) int {
			return (n.spatial(shape.Dims())[i] + pads[i] + pads[2+i] - g.extent(i)) % g.strides[i]
		})
		return n.restore(n.op("ConvTranspose", x, filter, options, attrs{"pads": pads, "output_padding": extra}), 4)
	}
	y, wanted := n.op("ConvTranspose", x, filter, options), n.vector(n.in[0])
	if n.inShape(0).Dim(0) != 2 {
		wanted = n.op("Gather", wanted, n.spatial(span(0, 4)))
	}
	excess := n.op("Sub", n.sizes(y, 2, 4), wanted)
	before := n.op("Div", n.op("Max", excess, 0), 2)
	if pads != nil {
		before = lift(pads[:2])
	}
	return n.restore(n.op("Pad", y, n.join(n.op("Neg", before), n.op("Sub", before, excess)), value{}, []int{2, 3}), 4)
}

func pool(n *node) value {
	sizes, strides := n.Attrs.Ints("ksize"), n.Attrs.Ints("strides")
	for _, axis := range n.toChannelsFirst(len(sizes))[:2] {
		if sizes[axis] != 1 || strides[axis] != 1 {
			return n.refuse("pooling across channels")
		}
	}
	g, name := n.geometry(n.spatial(sizes)), "MaxPool"
	if strings.HasPrefix(n.Op, "Avg") {
		name = "AveragePool"
	}
	return n.restore(n.op(name, n.image(0, g.rank), n.windowAttrs(g)), g.rank)
}

func batchNorm(n *node) value {
	rank, epsilon := len(n.Attrs.String("data_format")), n.Attrs.Float("epsilon")
	x := n.cast(n.image(0, rank), n.in[1].dtype)
	if !n.Attrs.Bool("is_training") {
		return n.restore(n.result(n.op("BatchNormalization", x, n.in[1:], attrs{"epsilon": epsilon})), rank)
	}
	// Some layer normalisations are written as the statistics of a batch.
	others := append([]int{0}, span(2, rank)...)
	mean := n.op("ReduceMean", x, others)
	centred := n.op("Sub", x, mean)
	variance := n.op("ReduceMean", n.op("Mul", centred, centred), others, attrs{"keepdims": false})
	y := n.op("BatchNormalization", x, n.in[1:3], n.op("Squeeze", mean, others), variance, attrs{"epsilon": epsilon})
	return n.restore(n.result(y), rank)
}

func localResponseNorm(n *node) value {
	size := 2*n.Attrs.Int("depth_radius") + 1
	return n.restore(n.op("LRN", n.image(0, 4), attrs{
		"size": size, "alpha": n.Attrs.Float("alpha") * float32(size),
		"beta": n.Attrs.Float("beta"), "bias": n.Attrs.Float("bias"),
	}), 4)
}

func resize(n *node) value {
	options := attrs{"mode": "linear", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "round_prefer_ceil"}
	if n.Op == "ResizeNearestNeighbor" {
		options["mode"] = "nearest"
	}
	switch {
	case n.Attrs.Bool("align_corners"):
		options["coordinate_transformation_mode"] = "align_corners"
	case n.Attrs.Bool("half_pixel_centers"):
		options["coordinate_transformation_mode"] = "half_pixel"
	default:
		options["nearest_mode"] = "floor"
	}
	sizes := n.vector(n.in[1])
	if sizes.dense == nil { // ONNX's shape inference must be able to tell how many there are
		sizes = n.op("Gather", sizes, []int{0, 1})
	}
	// The attribute "axes" would save listing the other sizes, but ONNX Runtime's optimiser mishandles it.
	x := n.result(n.image(0, 4))
	return n.restore(n.op("Resize", x, value{}, value{}, n.join(n.sizes(x, 0, 2), sizes), options), 4)
}
