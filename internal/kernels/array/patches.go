package array

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Patches holds the attributes of ExtractImagePatches or ExtractVolumePatches, with a value for each axis.
type Patches struct {
	sizes, strides, rates []int
	padding               string
}

// NewPatches reads the attributes of an op whose input has the given rank.
func NewPatches(attrs opdef.Attrs, rank int) (Patches, error) {
	p := Patches{attrs.Ints("ksizes"), attrs.Ints("strides"), attrs.Ints("rates"), attrs.String("padding")}
	if !attrs.Has("rates") {
		p.rates = slices.Repeat([]int{1}, rank)
	}
	for _, values := range [][]int{p.sizes, p.strides, p.rates} {
		var code status.Code
		switch {
		case len(values) != rank:
			code = status.InvalidArgument
		case values[0] != 1 || values[rank-1] != 1:
			code = status.Unimplemented
		case slices.Min(values) < 1:
			code = status.OutOfRange
		default:
			continue
		}
		return p, status.Errorf(code,
			"ksizes, strides and rates must be %d positive values that start and end with 1, not %v", rank, values)
	}
	return p, nil
}

// Lay returns the window along each spatial axis of an input with the given sizes, and the sizes of the output.
func (p Patches) Lay(dims []int) ([]shapes.Window, []int, error) {
	last := len(dims) - 1
	windows, out := make([]shapes.Window, last-1), slices.Clone(dims)
	for i := 1; i < last; i++ {
		w, err := shapes.NewWindow(dims[i], p.sizes[i], p.strides[i], p.rates[i], p.padding, 0, 0)
		if err != nil {
			return nil, nil, err
		}
		windows[i-1], out[i], out[last] = w, w.Out, times(out[last], w.Size)
	}
	return windows, out, nil
}

// extractPatches puts the elements under each position of a window into the channels of the output.
func extractPatches(rank int) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		p, errAttrs := NewPatches(n.Attrs, rank)
		zero, errZero := tensor.New(n.Type("T"))
		return func(c *kernel.Call) error {
			if err := args.Rank(c.In(0), "input", rank); err != nil {
				return err
			}
			windows, dims, err := p.Lay(c.In(0).Dims())
			if err != nil {
				return err
			}
			out, err := c.Out(0, dims...)
			if err != nil || out.Len() == 0 {
				return err
			}
			in, err := padForWindows(c, c.In(0), windows, zero)
			if err != nil {
				return err
			}
			steps := shapes.Strides(nil, in.Dims())
			block, strides := []int{in.Dim(0)}, []int{steps[0]}
			for i, w := range windows {
				block, strides = append(block, w.Out), append(strides, w.Stride*steps[i+1])
			}
			for i, w := range windows {
				block, strides = append(block, w.Size), append(strides, w.Dilation*steps[i+1])
			}
			block, strides = append(block, in.Dim(-1)), append(strides, 1)
			return copyBlock(c, out, 0, shapes.Strides(nil, block), in, 0, strides, block)
		}, cmp.Or(errAttrs, errZero)
	}
}

// padForWindows returns in with the padding that the windows read.
func padForWindows(c *kernel.Call, in *tensor.Dense, windows []shapes.Window, zero *tensor.Dense) (*tensor.Dense, error) {
	pads := make([]int, 2*in.Rank())
	for i, w := range windows {
		pads[2*i+2], pads[2*i+3] = w.Before, w.After
	}
	if slices.Max(pads) == 0 {
		return in, nil
	}
	out, err := c.Temp(in.DType(), padded(nil, in.Dims(), pads)...)
	if err != nil {
		return nil, err
	}
	return out, surround(c, out, in, pads, zero, 0)
}
