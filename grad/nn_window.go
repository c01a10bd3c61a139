package grad

import "github.com/weft/weft/tensor"

func addConvolutions(t table) {
	addConvolution(t, "Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")
	addConvolution(t, "Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
	addConvolution(t, "DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter")
	t.add(func(n *node) {
		n.want(0, func() expr { return n.like("Dilation2DBackpropInput", n.in[0], n.in[1], n.dy(0)) })
		n.want(1, func() expr { return n.like("Dilation2DBackpropFilter", n.in[0], n.in[1], n.dy(0)) })
	}, "Dilation2D")
	t.add(linear(patches), "ExtractImagePatches", "ExtractVolumePatches")
}

// addConvolution adds three ops that are the partial derivatives of one trilinear form in the input, the filter and the
// output, so that each one's gradients are the other two.
func addConvolution(t table, forward, byInput, byFilter string) {
	t.add(func(n *node) {
		x, filter, dy := n.in[0], n.in[1], n.dy(0)
		n.want(0, func() expr { return n.like(byInput, x.shape(), filter, dy) })
		n.want(1, func() expr { return n.like(byFilter, x, filter.shape(), dy) })
	}, forward)
	t.add(func(n *node) {
		x, filter, y := n.dy(0), n.in[1], n.in[2]
		n.want(1, func() expr { return n.like(byFilter, x, filter.shape(), y) })
		n.want(2, func() expr { return n.like(forward, x, filter) })
	}, byInput)
	t.add(func(n *node) {
		x, filter, y := n.in[0], n.dy(0), n.in[2]
		n.want(0, func() expr { return n.like(byInput, x.shape(), filter, y) })
		n.want(2, func() expr { return n.like(forward, x, filter) })
	}, byFilter)
}

// patches runs the op on the numbers of the pixels, to learn where each element came from. Padding is number 0.
func patches(n *node, dy expr) expr {
	shape := n.in[0].shape()
	batch, space, depth := n.in[0].dim(0), shape.before(-1).after(1), n.in[0].dim(-1)
	pixels := space.product()
	numbers := n.iota(pixels).add(1).cast(tensor.Float64).reshape(1, space, 1)
	sources := n.like(n.forward.Type(), numbers).int32().flatten().sub(1)
	swap := []int{1, 0, 2}
	return dy.reshape(batch, sources.op("Size"), depth).op("Transpose", swap).
		op("UnsortedSegmentSum", sources, pixels).op("Transpose", swap).reshape(shape)
}

func addPools(t table) {
	for _, name := range []string{"AvgPool", "AvgPool3D"} {
		t.add(linear(func(n *node, dy expr) expr { return n.like(name+"Grad", n.in[0].shape(), dy) }), name)
		t.add(func(n *node) { n.set(1, n.like(name, n.dy(0))) }, name+"Grad")
	}
	addMaxPool(t, "MaxPool", "MaxPoolGrad", "MaxPoolGradGrad")
	addMaxPool(t, "MaxPoolV2", "MaxPoolGradV2", "MaxPoolGradGradV2")
	addMaxPool(t, "MaxPool3D", "MaxPool3DGrad", "MaxPool3DGradGrad")
	t.add(linear(func(n *node, dy expr) expr {
		return n.like("MaxPoolGradWithArgmax", n.in[0], dy, n.out[1])
	}), "MaxPoolWithArgmax")
	t.add(linear(func(n *node, dy expr) expr {
		return n.like("FractionalMaxPoolGrad", n.in[0], n.out[0], dy, n.out[1], n.out[2])
	}), "FractionalMaxPool")
	t.add(linear(func(n *node, dy expr) expr {
		return n.like("FractionalAvgPoolGrad", n.in[0].shape().cast(tensor.Int64), dy, n.out[1], n.out[2])
	}), "FractionalAvgPool")
}

// addMaxPool adds a pool, the op that scatters to the maxima, and its adjoint that gathers from them.
func addMaxPool(t table, pool, scatter, gather string) {
	t.add(linear(func(n *node, dy expr) expr {
		return n.like(scatter, arguments(n.in[0], append([]expr{n.out[0], dy}, n.in[1:]...))...)
	}), pool)
	adjoint := func(opType string) rule {
		return func(n *node) {
			n.want(0, n.in[0].zeros)
			n.want(1, n.in[1].zeros)
			n.want(2, func() expr {
				return n.like(opType, arguments(n.in[0], append([]expr{n.in[1], n.dy(0)}, n.in[3:]...))...)
			})
		}
	}
	t.add(adjoint(gather), scatter)
	t.add(adjoint(scatter), gather)
}
