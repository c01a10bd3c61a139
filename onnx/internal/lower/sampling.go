package lower

import (
	"math"
	"slices"
)

func addSampling(t table) {
	t.add("GridSample", gridSample)
	t.add("AffineGrid", affineGrid)
	t.add("RoiAlign", roiAlign)
	t.add("MaxRoiPool", maxRoiPool)
	t.add("DeformConv", deformConv)
}

// A tap is a pixel that each sample reads, and its weight there.
type tap struct{ index, weight *value }

// maxTaps bounds the pixels that make one sample, each of which takes operations of its own.
const maxTaps = 64

// tapsAt returns the taps along an axis of the given size for samples at real coordinates.
func tapsAt(at, size *value, mode, padding string, corners bool) []tap {
	const far = 1 << 40 // beyond any axis, and within int64
	at = at.clip(-far, far)
	base, offsets := at.floor(), []int{0, 1}
	switch mode {
	case "nearest":
		base, offsets = at.apply("Rint"), []int{0}
	case "cubic":
		offsets = []int{-1, 0, 1, 2}
	}
	return each(offsets, func(offset int) tap {
		index, distance, weight := base.int64().add(offset), at.sub(base).sub(offset).abs(), at.like(1)
		switch mode {
		case "linear":
			weight = distance.from(1)
		case "cubic":
			weight = cubicWeight(distance, -0.75)
		}
		switch padding {
		case "zeros":
			weight = index.inRange(size).choose(weight, 0)
		case "reflection":
			index = index.reflected(size, !corners)
		}
		return tap{index.clip(0, size.sub(1)), weight}
	})
}

// sample interpolates images of [batch, spatial..., channels] with the taps of each spatial axis, which begin with the
// batch too. The result has the shape of the taps, and then the channels.
func sample(x *value, axes [][]tap) *value {
	b, dims := x.b, x.dims()
	taps := axes[0]
	for i, along := range axes[1:] {
		if len(taps)*len(along) > maxTaps {
			unimplemented("interpolation among more than %d pixels is not supported", maxTaps)
		}
		var combined []tap
		for _, outer := range taps {
			for _, inner := range along {
				combined = append(combined, tap{outer.index.mul(dims[2+i]).add(inner.index), outer.weight.mul(inner.weight)})
			}
		}
		taps = combined
	}
	pixels := x.reshape(dims[0], b.product(dims[1:len(dims)-1]), dims[len(dims)-1]).settled()
	return combine("AddV2", each(taps, func(t tap) *value {
		return b.op("GatherV2", pixels, t.index, 1, attrs{"batch_dims": 1}).mul(t.weight.cast(x.dtype()).unsqueeze(-1))
	}))
}

func gridSample(n *node) *value {
	x := n.inAtLeast(0, 3).real().channelsLast()
	grid, spatial, corners := n.inRank(1, x.rank()).wide(), x.rank()-2, n.flag("align_corners")
	mode := n.choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic")
	if mode[:2] == "bi" {
		mode = mode[2:]
	}
	padding := n.choice("padding_mode", "zeros", "border", "reflection")
	return sample(x, each(upTo(spatial), func(i int) []tap {
		at, size := grid.take(-1, n.integer(spatial-1-i)).add(1), x.dim(1+i).cast(grid.dtype())
		if corners {
			at = at.div(2).mul(size.sub(1))
		} else {
			at = at.mul(size).sub(1).div(2)
		}
		return tapsAt(at, x.dim(1+i), mode, padding, corners)
	})).cast(n.in(0).dtype()).channelsFirst()
}

func affineGrid(n *node) *value {
	theta, count := n.inRank(0, 3).wide(), n.inRank(1, 1).length()
	if count != 4 && count != 5 {
		invalid("the size has %d elements, not 4 or 5", count)
	}
	sizes := n.in(1).elements("sizes", count)[2:]
	coordinates := each(upTo(len(sizes)), func(i int) *value {
		at, size := n.count(sizes[i]).cast(theta.dtype()), sizes[i].cast(theta.dtype())
		if n.flag("align_corners") {
			at = at.mul(2).div(size.sub(1).max(1))
		} else {
			at = at.mul(2).add(1).div(size)
		}
		return at.sub(1).along(i, len(sizes)).broadcastTo(n.vector(sizes)).flat()
	})
	slices.Reverse(coordinates)
	points := n.op("Pack", append(coordinates, n.op("OnesLike", coordinates[0])), attrs{"axis": 1})
	return points.matmul(theta.transpose(0, 2, 1)).reshape(theta.dim(0), sizes, len(sizes)).cast(n.in(0).dtype())
}

// overRegions stacks f of each region's index, and returns the results channels-first.
func (n *node) overRegions(x, regions *value, height, width int, f func(i *value) *value) *value {
	count := regions.dim(0)
	return n.collect(count, f).stack().reshape(count, height, width, x.dim(3)).cast(n.in(0).dtype()).channelsFirst()
}

// roiAlign pools one axis at a time: bilinear weights are products, and never negative.
func roiAlign(n *node) *value {
	x, regions := n.inRank(0, 4).wide().channelsLast().settled(), n.inRank(1, 2).wide()
	bins := []int{n.size("output_height", 1), n.size("output_width", 1)}
	ratio, average := n.size("sampling_ratio", 0), n.choice("mode", "avg", "max") == "avg"
	regions = regions.mul(n.float("spatial_scale", 1))
	transformation := n.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel")
	centred := n.version >= 16 && transformation == "half_pixel"
	if centred {
		regions = regions.sub(0.5)
	}
	return n.overRegions(x, regions, bins[0], bins[1], func(i *value) *value {
		y, corners := x.take(0, n.inRank(2, 1).take(0, i)), regions.take(0, i)
		for axis, count := range bins {
			start, size := corners.at(1-axis), x.dim(1+axis)
			length, last := corners.at(3-axis).sub(start), size.sub(1).cast(start.dtype())
			if !centred {
				length = length.max(1)
			}
			bin, samples := length.div(count), start.like(ratio)
			if ratio == 0 {
				samples = bin.apply("Ceil")
			}
			some, samples := samples.greater(0), samples.max(1)
			within := n.count(samples.int64()).cast(start.dtype()).add(0.5).mul(bin).div(samples)
			at := n.count(count).cast(start.dtype()).mul(bin).add(start).unsqueeze(1).add(within)
			taps := tapsAt(at.clip(0, last), size, "linear", "border", false)
			share, opType := at.atLeast(-1).and(at.atMost(last.add(1))).and(some).cast(at.dtype()), "Max"
			if average {
				share, opType = share.div(samples), "Sum"
			}
			weights := concat(1, taps[0].weight.mul(share), taps[1].weight.mul(share))
			y = y.blend(opType, axis, concat(1, taps[0].index, taps[1].index), weights)
		}
		return y
	})
}

func maxRoiPool(n *node) *value {
	n.require("pooled_shape")
	x, regions := n.inRank(0, 4).wide().channelsLast().settled(), n.inRank(1, 2).wide()
	bins := each(n.intsOr("pooled_shape", 2, 0), func(size int) int { return checkSize("pooled_shape", size, 1) })
	return n.overRegions(x, regions, bins[0], bins[1], func(i *value) *value {
		region := regions.take(0, i)
		y, scaled := x.take(0, region.at(0).int64()), region.mul(n.float("spatial_scale", 1))
		corners := scaled.abs().add(0.5).floor().mul(scaled.apply("Sign"))
		for axis, count := range bins {
			start, size := corners.at(2-axis), x.dim(1+axis)
			bin, index := corners.at(4-axis).sub(start).add(1).max(1).div(count), n.count(count).cast(start.dtype())
			from := index.mul(bin).floor().add(start).int64().clip(0, size).unsqueeze(1)
			to := index.add(1).mul(bin).apply("Ceil").add(start).int64().clip(0, size).unsqueeze(1)
			taps := from.add(n.count(to.sub(from).reduce("Max", false, 0, 1).max(1)))
			y = taps.less(to).along(axis, 4).choose(y.take(axis, taps.min(size.sub(1))), y.lowest()).reduce("Max", false, axis+1)
		}
		return y.equal(math.Inf(-1)).choose(0, y)
	})
}

// deformConv samples each window at its displaced positions, and multiplies the samples by the filter.
func deformConv(n *node) *value {
	filter := n.in(1).wide()
	sizes, x := n.kernelShape(filter), imageFor(n.in(0).wide(), filter)
	groups, fields := n.size("group", 1), n.size("offset_group", 1)
	rank, batch, channels, windows := len(sizes), x.dim(0), x.dim(-1), n.windows(sizes, 1)
	out := each(windows, func(w window) *value { return w.positions(x.dim(w.axis)) })
	kernel := each(sizes, n.integer)
	// Each field of offsets has its own share of the channels, so it is sampled as an image of its own.
	images, spatial := batch.mul(fields), x.dims()[1:1+rank]
	x = x.reshape(batch, spatial, fields, channels.div(fields)).moveAxis(-2, 1).reshape(images, spatial, channels.div(fields))
	offsets := n.in(2).wide().reshape(images, kernel, rank, out)
	samples := sample(x, each(upTo(rank), func(i int) []tap {
		w := windows[i]
		at := n.count(w.size).mul(w.dilation).along(i, 2*rank).add(n.count(out[i]).mul(w.stride).along(rank+i, 2*rank))
		at = offsets.take(1+rank, n.integer(i)).add(at.sub(w.before).cast(x.dtype()))
		return tapsAt(at, spatial[i], "linear", "zeros", false)
	}))
	if n.optional(4) != nil {
		samples = samples.mul(n.in(4).wide().reshape(images, kernel, out, 1))
	}
	area, pixels := n.product(kernel), n.product(out)
	depth := channels.div(groups).mul(area)
	columns := samples.reshape(batch, fields, area, pixels, channels.div(fields)).transpose(0, 1, 4, 2, 3)
	columns = columns.reshape(batch, groups, depth, pixels)
	y := filter.reshape(groups, filter.dim(0).div(groups), depth).matmul(columns).reshape(batch, filter.dim(0), out)
	if n.optional(3) != nil {
		y = y.add(n.perChannel(3, y))
	}
	return y.cast(n.in(0).dtype())
}
