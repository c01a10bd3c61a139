package lower

import "slices"

func addConvolutions(t table) {
	t.add("Conv", func(n *node) *value { return n.addBias(n.convolve(n.in(0), n.in(1)), 2).channelsFirst() })
	t.add("ConvTranspose", convTranspose)
	t.add("Col2Im", col2im)
}

// addBias adds input i, if it is there, to each pixel of an image that is channels-last.
func (n *node) addBias(y *value, i int) *value {
	if n.optional(i) == nil {
		return y
	}
	return y.add(n.inRank(i, 1))
}

// kernelShape returns the spatial sizes of a filter in ONNX's layout.
func (n *node) kernelShape(filter *value) []int {
	if spatial := filter.rank() - 2; spatial < 1 {
		invalid("the weights have shape %v, but must have rank 3 or more", filter.shape())
	} else if spatial > 3 {
		unimplemented("convolutions have at most 3 spatial axes, not %d", spatial)
	}
	if len(n.ints("kernel_shape")) == 0 {
		return each(span(2, filter.rank()), filter.staticSize)
	}
	sizes := n.intsOr("kernel_shape", filter.rank()-2, 0)
	if !filter.shape().Accepts(append([]int{-1, -1}, sizes...)) {
		invalid("kernel_shape is %v, but the weights have shape %v", sizes, filter.shape())
	}
	return sizes
}

// spatialFirst turns a filter from [a, b, spatial...] to [spatial..., b, a].
func spatialFirst(filter *value) *value {
	return filter.asWeight().transpose(append(span(2, filter.rank()), 1, 0)...)
}

// imageFor returns x channels-last, with the rank of a filter.
func imageFor(x, filter *value) *value {
	return x.transpose(slices.Concat([]int{0}, span(2, filter.rank()), []int{1})...)
}

// convolve returns, channels-last, the convolution of x and filter in ONNX's layouts by the node's attributes.
func (n *node) convolve(x, filter *value) *value {
	sizes, groups := n.kernelShape(filter), n.size("group", 1)
	x = imageFor(x, filter)
	if channels, perGroup := x.size(-1), filter.size(1); channels >= 0 && perGroup >= 0 && channels != perGroup*groups {
		invalid("the input has %d channels, but the weights take %d in each of %d groups", channels, perGroup, groups)
	}
	return convolution(x, spatialFirst(filter), n.windowsOver(x, sizes), groups)
}

// convolution takes an image and a filter in TensorFlow's layouts.
func convolution(x, filter *value, windows []window, groups int) *value {
	x, windows, restore := asPlanar(x, windows)
	if filter.rank() == 3 {
		filter = filter.reshape(1, filter.dims())
	}
	opType := "Conv2D"
	switch {
	case len(windows) == 3:
		opType = "Conv3D"
	case groups > 1 && filter.size(2) == 1 && windows[0].stride == windows[1].stride:
		opType = "DepthwiseConv2dNative"
		filter = filter.reshape(filter.dims()[:2], groups, filter.dim(3).div(groups))
	}
	x, padding := padded(x, windows, nil)
	steps := attrs{"strides": stridesOf(windows), "dilations": dilationsOf(windows)}
	return restore(x.b.op(opType, x, filter, padding, steps))
}

// convTranspose computes the whole result, and then cuts off the pads.
func convTranspose(n *node) *value {
	sizes, groups := n.kernelShape(n.in(1)), n.size("group", 1)
	x, filter, windows := imageFor(n.in(0), n.in(1)), spatialFirst(n.in(1)), n.windows(sizes, 1)
	extra, mode, wanted := n.intsOr("output_padding", len(sizes), 0), n.autoPad(), n.ints("output_shape")
	if len(wanted) > 0 && len(wanted) != len(sizes) && len(wanted) != len(sizes)+2 {
		invalid("output_shape has %d sizes, for %d spatial axes", len(wanted), len(sizes))
	}
	crops := each(upTo(len(sizes)), func(i int) margin {
		w := windows[i]
		whole := w.spread(x.dim(w.axis)).add(checkSize("output_padding", extra[i], 0))
		switch {
		case len(wanted) > 0:
			size := checkSize("output_shape", wanted[len(wanted)-len(sizes)+i], 0)
			w.share(whole.sub(size).max(0), mode == "SAME_UPPER")
			w.after = whole.sub(size).sub(w.before)
		case mode == "SAME_UPPER" || mode == "SAME_LOWER":
			w.share(whole.sub(x.dim(w.axis).mul(w.stride)).max(0), mode == "SAME_UPPER")
		case mode == "VALID":
			w.share(n.integer(0), true)
		}
		return margin{w.axis, w.before.neg(), w.after.from(extra[i])}
	})
	return n.addBias(spreadOut(x, filter, windows, groups).pad(nil, crops...), 2).channelsFirst()
}

// spread returns the size of the axis that the given number of windows cover.
func (w window) spread(count *value) *value { return count.sub(1).mul(w.stride).add(w.extent()) }

// spreadOut returns the transposed convolution, without pads, of an image and a filter of [spatial..., out, in].
func spreadOut(x, filter *value, windows []window, groups int) *value {
	b := x.b
	if len(windows) < 3 && groups == 1 {
		x, windows, restore := asPlanar(x, windows)
		filter = filter.unsqueeze(upTo(4 - filter.rank())...)
		shape := b.vector(x.dim(0), windows[0].spread(x.dim(1)), windows[1].spread(x.dim(2)), filter.dim(2))
		return restore(b.op("Conv2DBackpropInput", shape.int32(), filter, x,
			attrs{"padding": "VALID", "strides": stridesOf(windows), "dilations": dilationsOf(windows)}))
	}
	// Otherwise it is a convolution, with the mirrored filter, of the image with zeros between its pixels.
	windows = slices.Clone(windows)
	for i, w := range windows {
		x, filter = x.interleaveZeros(w.axis, w.stride), filter.reverse(i)
		border := b.integer(w.extent() - 1)
		windows[i].margin, windows[i].stride = margin{w.axis, border, border}, 1
	}
	dims := filter.dims()
	spatial, out, in := dims[:len(windows)], dims[len(windows)], dims[len(windows)+1].div(groups)
	filter = filter.reshape(b.product(spatial), out, groups, in).transpose(0, 3, 2, 1).reshape(spatial, in, out.mul(groups))
	return convolution(x, filter, windows, groups)
}

// interleaveZeros puts stride − 1 zeros between the slices of an axis.
func (x *value) interleaveZeros(axis, stride int) *value {
	if stride == 1 {
		return x
	}
	b, dims := x.b, x.dims()
	dims[axis] = dims[axis].mul(stride)
	spaced := x.unsqueeze(axis+1).pad(nil, margin{axis + 1, b.integer(0), b.integer(stride - 1)}).reshape(dims)
	return spaced.slice(axis, 0, 1-stride)
}

// col2im adds each element of each block to the pixel that it lies on.
func col2im(n *node) *value {
	x, rank := n.inRank(0, 3), n.inRank(1, 1).length()
	image, block := n.in(1).elements("sizes", rank), n.inRank(2, 1).elements("block sizes", rank)
	pixels, valid := n.integer(0), n.lift(true)
	for i, w := range n.windows(slices.Repeat([]int{1}, rank), 0) {
		count := w.positions(image[i].sub(block[i].sub(1).mul(w.dilation)))
		at := n.count(block[i]).mul(w.dilation).along(i, 2*rank).add(n.count(count).mul(w.stride).along(rank+i, 2*rank))
		at = at.sub(w.before)
		pixels, valid = pixels.mul(image[i]).add(at), valid.and(at.inRange(image[i]))
	}
	pixels = valid.choose(pixels, -1).flat()
	channels := x.dim(1).div(n.product(block))
	columns := x.reshape(x.dim(0).mul(channels), pixels.dim(0)).transpose(1, 0)
	return n.op("UnsortedSegmentSum", columns, pixels, n.product(image)).transpose(1, 0).reshape(x.dim(0), channels, image)
}
