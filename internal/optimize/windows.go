package optimize

import (
	"slices"

	"github.com/weft/weft/internal/ir"
)

// absorbIntoWindows makes convolutions and pooling do, through their attributes, what other ops do around them.
func absorbIntoWindows(e *editor) {
	for _, n := range e.Nodes {
		if !e.isFloat(n, "Conv2D", "DepthwiseConv2dNative", "MaxPool") || !isChannelsLast(n) ||
			n.Attrs.String("padding") != "VALID" {
			continue
		}
		switch before := input(n, 0).Node; {
		case e.is(before, "Pad"):
			e.absorbPad(n, before)
		case e.is(before, "SpaceToBatchND") && n.Op != "MaxPool":
			e.absorbDilation(n, before)
		}
	}
}

// absorbPad turns zeros around an image into explicit padding. Max pooling ignores its padding, which is the same if
// no pixel is negative and every window holds one.
func (e *editor) absorbPad(n, pad *ir.Node) {
	image := input(pad, 0)
	pads, ok := ints(input(pad, 1))
	if !ok || len(pads) != 8 || image.Shape().Rank() != 4 || slices.Min(pads) < 0 ||
		max(pads[0], pads[1], pads[6], pads[7]) > 0 || min(image.Shape().Dim(1), image.Shape().Dim(2)) < 1 {
		return
	}
	if size := n.Attrs.Ints("ksize"); n.Op == "MaxPool" && (!e.is(image.Node, "Relu", "Relu6") ||
		len(size) != 4 || max(pads[2], pads[3]) >= size[1] || max(pads[4], pads[5]) >= size[2]) {
		return
	}
	n.In[0], e.dirty = image, true
	n.Attrs = withAttrs(n.Attrs, map[string]any{"padding": "EXPLICIT", "explicit_paddings": pads})
}

// absorbDilation undoes the spelling of a dilated convolution as SpaceToBatchND, convolution, BatchToSpaceND.
func (e *editor) absorbDilation(n, split *ir.Node) {
	join, ones := e.soleUser(n.Output(0)), []int{1, 1, 1, 1}
	if !e.is(join, "BatchToSpaceND") || !join.Output(0).Shape().IsKnown() || input(split, 0).Shape().Rank() != 4 ||
		!slices.Equal(n.Attrs.Ints("strides"), ones) || !slices.Equal(n.Attrs.Ints("dilations"), ones) {
		return
	}
	block, _ := ints(input(split, 1))
	again, _ := ints(input(join, 1))
	pads, _ := ints(input(split, 2))
	crops, _ := ints(input(join, 2))
	if len(block) != 2 || !slices.Equal(block, again) || len(pads) != 4 || len(crops) != 4 {
		return
	}
	explicit := make([]int, 8)
	for i := range pads {
		explicit[2+i] = pads[i] - crops[i]
	}
	if slices.Min(explicit) >= 0 {
		e.replace(join, e.add(join, n.Op, withAttrs(n.Attrs, map[string]any{
			"padding": "EXPLICIT", "explicit_paddings": explicit, "dilations": []int{1, block[0], block[1], 1},
		}), input(split, 0), input(n, 1)))
	}
}
