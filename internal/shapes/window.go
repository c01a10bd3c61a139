package shapes

import (
	"math"
	"strings"
)

// A Window is a filter's passage along one axis. Output o reads the inputs o*Stride - Before + k*Dilation for k in
// [0, Size), of which those outside [0, In) are padding.
type Window struct {
	In, Size, Stride, Dilation int
	Before, After              int
	Out                        int
}

// NewWindow lays a window over an axis. The padding is "VALID", "SAME" or "EXPLICIT", and only the last uses before
// and after. Out is -1 if it depends on an unknown size.
func NewWindow(in, size, stride, dilation int, padding string, before, after int) (Window, error) {
	w := Window{In: in, Size: size, Stride: stride, Dilation: dilation, Out: -1}
	if min(stride, dilation) < 1 || max(stride, dilation, size) > math.MaxInt32 {
		return w, invalid("stride %d, dilation %d and window size %d must be positive int32 values", stride, dilation, size)
	}
	span := (size-1)*dilation + 1
	switch padding {
	case "SAME":
		if in >= 0 {
			w.Out = in/stride + min(in%stride, 1)
			total := max((w.Out-1)*stride+span-in, 0)
			w.Before, w.After = total/2, total-total/2
		}
		return w, nil
	case "EXPLICIT":
		if min(before, after) < 0 || max(before, after) > math.MaxInt32 {
			return w, invalid("paddings %d and %d must be non-negative int32 values", before, after)
		}
		w.Before, w.After = before, after
	case "VALID":
	default:
		return w, invalid("padding must be SAME, VALID or EXPLICIT, not %q", padding)
	}
	if in >= 0 && size >= 0 {
		if w.Out = (in + w.Before + w.After - span + stride) / stride; w.Out < 0 {
			return w, invalid("a window that spans %d does not fit an axis of size %d, padded by %d and %d",
				span, in, w.Before, w.After)
		}
	}
	return w, nil
}

// Sliding holds the attributes of a convolution or pooling op, for its spatial axes alone.
type Sliding struct {
	ChannelsFirst      bool
	Strides, Dilations []int
	Padding            string
	Pads               [][2]int
}

// NewSliding checks attributes that list a value for each of rank axes, batch and channels included. The format is a
// data_format such as "NHWC" or "NCDHW", and empty for channels last. Dilations may be nil.
func NewSliding(rank int, format string, strides, dilations []int, padding string, explicit []int) (Sliding, error) {
	s := Sliding{ChannelsFirst: strings.HasPrefix(format, "NC") || format == "CHANNELS_FIRST", Padding: padding}
	var err error
	if s.Strides, err = s.Spatial("strides", strides, rank); err != nil {
		return s, err
	}
	if dilations == nil {
		for range rank {
			dilations = append(dilations, 1)
		}
	}
	if s.Dilations, err = s.Spatial("dilations", dilations, rank); err != nil {
		return s, err
	}
	s.Pads = make([][2]int, rank)
	want := 0
	if padding == "EXPLICIT" {
		want = 2 * rank
	}
	if len(explicit) != want {
		return s, invalid("explicit_paddings must have %d values with padding %s, but has %d", want, padding, len(explicit))
	}
	for i, pad := range explicit {
		s.Pads[i/2][i%2] = pad
	}
	if s.Pads[0] != [2]int{} || s.Pads[s.ChannelAxis(rank)] != [2]int{} {
		return s, invalid("explicit_paddings %v must not pad the batch or the channels", explicit)
	}
	s.Pads = s.Pads[s.SpatialAxis(0):][:rank-2]
	return s, nil
}

// Spatial returns the spatial part of a list with one positive value an axis, and 1 for the batch and channels.
func (s Sliding) Spatial(name string, values []int, rank int) ([]int, error) {
	if len(values) != rank || rank < 2 {
		return nil, invalid("%s must have %d values, but is %v", name, rank, values)
	}
	for _, v := range values {
		if v < 1 {
			return nil, invalid("%s must be positive, but is %v", name, values)
		}
	}
	if values[0] != 1 || values[s.ChannelAxis(rank)] != 1 {
		return nil, invalid("%s must be 1 for the batch and the channels, but is %v", name, values)
	}
	return values[s.SpatialAxis(0):][:rank-2], nil
}

// ChannelAxis returns the axis of the channels in a tensor of the given rank.
func (s Sliding) ChannelAxis(rank int) int {
	if s.ChannelsFirst {
		return 1
	}
	return rank - 1
}

// SpatialAxis returns the tensor's axis for spatial axis i.
func (s Sliding) SpatialAxis(i int) int {
	if s.ChannelsFirst {
		return i + 2
	}
	return i + 1
}

// Window lays a window of the given size over spatial axis i, which has in elements.
func (s Sliding) Window(i, in, size int) (Window, error) {
	return NewWindow(in, size, s.Strides[i], s.Dilations[i], s.Padding, s.Pads[i][0], s.Pads[i][1])
}
