package inference

import (
	"slices"
)

// window returns a small value for each of n spatial axes, between ones for the batch and the channels.
func (d draw) window(n int) []int { return slices.Concat([]int{1}, d.numbers(n, 1, 3), []int{1}) }

// image returns the sizes of a batch of images with n spatial axes.
func (d draw) image(n, channels int) []int {
	return slices.Concat([]int{d.size()}, d.numbers(n, 3, 9), []int{channels})
}

func (d draw) padding() string { return d.oneOf("SAME", "VALID") }

func nnCalls() []family {
	convolution := func(n int) func(draw) call {
		return func(d draw) call {
			channels := d.between(1, 3)
			strides := slices.Concat([]int{1}, slices.Repeat([]int{d.between(1, 3)}, n), []int{1})
			return of(attrs{"strides": strides, "padding": d.padding()},
				floats(d.image(n, channels)...), floats(append(d.numbers(n, 1, 3), channels, d.between(1, 3))...))
		}
	}
	pooling := func(n int) func(draw) call {
		return func(d draw) call {
			values := attrs{"ksize": d.window(n), "strides": d.window(n), "padding": d.padding()}
			return of(values, floats(d.image(n, d.size())...))
		}
	}
	return []family{
		{"Relu Relu6 Elu Softplus Softmax LogSoftmax L2Loss", func(d draw) call { return of(nil, floats(d.dims(1, 4)...)) }},
		{"BiasAdd", func(d draw) call {
			dims := d.dims(2, 4)
			return of(nil, floats(dims...), floats(dims[len(dims)-1]))
		}},
		{"BiasAddGrad", func(d draw) call { return of(nil, floats(d.dims(2, 4)...)) }},
		{"Conv2D DepthwiseConv2dNative", convolution(2)},
		{"Conv3D", convolution(3)},
		{"MaxPool AvgPool", pooling(2)},
		{"MaxPool3D AvgPool3D", pooling(3)},
		{"FusedBatchNorm", func(d draw) call {
			channels := d.between(1, 3)
			each := floats(channels)
			return of(attrs{"is_training": d.flip()}, floats(d.image(2, channels)...), each, each, each, each)
		}},
		{"TopKV2", func(d draw) call { return of(nil, floats(d.dims(1, 3)...), scalar(d.between(0, 3))) }},
		{"SoftmaxCrossEntropyWithLogits", func(d draw) call {
			dims := d.dims(2, 2)
			return of(nil, floats(dims...), floats(dims...))
		}},
		{"SparseSoftmaxCrossEntropyWithLogits", func(d draw) call {
			dims := d.dims(2, 2)
			return of(nil, floats(dims...), d.indices(dims[1], dims[0]))
		}},
	}
}
