package lower

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func addResize(t table) {
	t.add("Resize", resize)
	t.add("Upsample", resize)
}

// A stretch is how one axis is resized.
type stretch struct {
	axis     int
	in, out  *value // int64
	scale    *value // float32
	from, to *value // the region of interest, as fractions
}

type resizer struct {
	*node
	mode, transformation, rounding string
}

func (n *node) resizer() resizer {
	r := resizer{n, n.choice("mode", "nearest", "linear", "cubic", "bilinear"), "asymmetric", "floor"}
	if r.mode == "bilinear" {
		r.mode = "linear"
	}
	if n.version >= 11 {
		r.transformation = n.choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
			"pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize")
		r.rounding = n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	}
	return r
}

// targets returns the scales or else the sizes, from wherever the node's version has them.
func (r resizer) targets() (scales, sizes *value) {
	switch {
	case r.has("height_scale"):
		return r.constant(tensor.Vector(1, 1, float32(r.float("height_scale", 1)), float32(r.float("width_scale", 1)))), nil
	case r.has("scales"):
		return r.floatVector("scales"), nil
	case r.version < 11:
		return r.in(1), nil
	case r.optional(3) != nil && r.in(3).shape().Len() != 0:
		return nil, r.in(3)
	}
	return r.in(2), nil
}

func (r resizer) stretches(x *value) []stretch {
	axes := r.axesOr(x.rank())
	all := each(axes, func(axis int) stretch { return stretch{axis: axis, in: x.dim(axis)} })
	if r.transformation == "tf_crop_and_resize" {
		region := r.in(1).float32().elements("bounds of the region", 2*len(axes))
		for i := range all {
			all[i].from, all[i].to = region[i], region[len(axes)+i]
		}
	}
	scales, sizes := r.targets()
	if scales != nil {
		for i, scale := range scales.elements("scales", len(axes)) {
			all[i].scale, all[i].out = scale, all[i].in
			if !scale.is(1) {
				all[i].out = all[i].in.float32().mul(scale).int64()
			}
		}
		return all
	}
	for i, size := range sizes.elements("sizes", len(axes)) {
		all[i].scale, all[i].out = size.float32().div(all[i].in.float32()), size
	}
	policy := r.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	if policy != "stretch" && len(all) > 0 {
		opType := "Maximum"
		if policy == "not_larger" {
			opType = "Minimum"
		}
		scale := combine(opType, each(all, func(s stretch) *value { return s.scale }))
		for i := range all {
			all[i].scale, all[i].out = scale, all[i].in.float32().mul(scale).add(0.5).int64()
		}
	}
	return all
}

// resize works on one axis at a time: every mode is separable.
func resize(n *node) *value {
	r, x := n.resizer(), n.in(0)
	stretches := slices.DeleteFunc(r.stretches(x), func(s stretch) bool {
		return s.scale.is(1) && (s.from == nil || s.from.is(0) && s.to.is(1))
	})
	if y := r.bilinear(x, stretches); y != nil {
		return y
	}
	if r.mode != "nearest" {
		x = x.real()
	}
	inside := n.lift(true)
	for _, s := range stretches {
		x = r.resample(x, s)
		if s.from != nil {
			at := r.sources(s)
			inside = inside.and(at.atLeast(0).and(at.atMost(s.in.sub(1).float32())).along(s.axis, x.rank()))
		}
	}
	if !inside.is(1) {
		x = inside.choose(x, n.float("extrapolation_value", 0))
	}
	if dtype := n.in(0).dtype(); dtype.IsInteger() && x.dtype() != dtype {
		x = x.clip(limits(dtype))
	}
	return x.cast(n.in(0).dtype())
}

// bilinear returns the result of TensorFlow's ResizeBilinear where that is the same, and otherwise nil.
func (r resizer) bilinear(x *value, stretches []stretch) *value {
	if r.mode != "linear" || r.flag("antialias") || x.dtype() != tensor.Float32 || x.rank() != 4 || len(stretches) != 2 ||
		stretches[0].axis != 2 || stretches[1].axis != 3 {
		return nil
	}
	for _, s := range stretches {
		sizes, ok := knownInts([]*value{s.in, s.out})
		if !ok || slices.Min(sizes) < 2 || !s.scale.is(float64(float32(sizes[1])/float32(sizes[0]))) {
			return nil
		}
	}
	options := attrs{}
	switch r.transformation {
	case "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel":
		options["half_pixel_centers"] = true
	case "align_corners":
		options["align_corners"] = true
	case "asymmetric":
	default:
		return nil
	}
	sizes := r.vector(stretches[0].out, stretches[1].out).int32()
	return r.op("ResizeBilinear", x.channelsLast(), sizes, options).channelsFirst()
}

// sources returns the coordinate in the input of each position of the output.
func (r resizer) sources(s stretch) *value {
	at, in, out := r.count(s.out).float32(), s.in.float32(), s.out.float32()
	switch r.transformation {
	case "asymmetric":
		return at.div(s.scale)
	case "tf_half_pixel_for_nn":
		return at.add(0.5).div(s.scale)
	case "align_corners":
		return at.mul(in.sub(1)).div(out.sub(1).max(1))
	case "tf_crop_and_resize":
		last := in.sub(1)
		spread := s.from.mul(last).add(at.mul(s.to.sub(s.from)).mul(last).div(out.sub(1).max(1)))
		return out.greater(1).choose(spread, s.from.add(s.to).mul(last).div(2))
	}
	at = at.add(0.5).div(s.scale).sub(0.5)
	switch r.transformation {
	case "pytorch_half_pixel":
		return out.greater(1).choose(at, 0)
	case "half_pixel_symmetric":
		return at.add(in.div(2).mul(out.div(s.scale.mul(in)).from(1)))
	}
	return at
}

func (r resizer) resample(x *value, s stretch) *value {
	at, last := r.sources(s), s.in.sub(1)
	if r.mode == "nearest" {
		return x.take(s.axis, r.round(at, s.scale).int64().clip(0, last))
	}
	support, squeeze := r.lift(float32(1)), r.lift(float32(1))
	if r.mode == "cubic" {
		support = r.lift(float32(2))
	}
	if r.flag("antialias") {
		squeeze = s.scale.min(1)
	}
	reach := support.div(squeeze).apply("Ceil").int64()
	taps := at.floor().int64().unsqueeze(1).add(r.count(reach.mul(2)).sub(reach.sub(1)))
	distance := taps.float32().sub(at.unsqueeze(1)).mul(squeeze).abs()
	weights := distance.from(1).max(0)
	if r.mode == "cubic" {
		weights = cubicWeight(distance, r.float("cubic_coeff_a", -0.75))
	}
	if r.flag("exclude_outside") {
		weights = taps.inRange(s.in).choose(weights, 0)
	}
	if r.flag("exclude_outside") || r.flag("antialias") {
		weights = weights.binary("DivNoNan", weights.reduce("Sum", true, 1))
	}
	return x.blend("Sum", s.axis, taps.clip(0, last), weights)
}

func (r resizer) round(at, scale *value) *value {
	switch {
	case r.version < 11:
		return scale.less(1).choose(at.apply("Ceil"), at.floor())
	case r.rounding == "round_prefer_floor":
		return at.sub(0.5).apply("Ceil")
	case r.rounding == "round_prefer_ceil":
		return at.add(0.5).floor()
	case r.rounding == "ceil":
		return at.apply("Ceil")
	}
	return at.floor()
}

// cubicWeight is Keys's cubic convolution kernel at a distance that is not negative.
func cubicWeight(d *value, a float64) *value {
	near := d.mul(a + 2).sub(a + 3).mul(d.square()).add(1)
	far := d.sub(5).mul(d).add(8).mul(d).sub(4).mul(a)
	return d.atMost(1).choose(near, d.less(2).choose(far, 0))
}

// blend replaces an axis with one slice for each row of taps: the reduction of the slices that it names, weighted.
func (x *value) blend(opType string, axis int, taps, weights *value) *value {
	return x.inPlace(axis, func(x *value, axis int) *value {
		return x.take(axis, taps).mul(weights.cast(x.dtype()).along(axis, x.rank()+1)).reduce(opType, false, axis+1)
	})
}
