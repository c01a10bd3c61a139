package quantization

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// readImage returns the codes of input 0, a batch of images with their channels last, and the range in the two inputs
// from minInput on.
func readImage(c *kernel.Call, minInput int) ([]int32, span, error) {
	s, spanErr := readSpan(c, 0, minInput, minInput+1)
	codes, err := readCodes(c, 0)
	return codes, s, cmp.Or(spanErr, args.Rank(c.In(0), "the input", 4), err)
}

// newPool takes the largest code of each window, or the mean rounded towards zero. The range stays.
func newPool(n *kernel.Node) (kernel.Func, error) {
	sliding, err := shapes.NewSliding(4, "", n.Ints("strides"), nil, n.String("padding"), nil)
	if err != nil {
		return nil, err
	}
	sizes, err := sliding.Spatial("ksize", n.Ints("ksize"), 4)
	mean := n.Op == "QuantizedAvgPool"
	return func(c *kernel.Call) error {
		codes, s, err := readImage(c, 1)
		if err != nil {
			return err
		}
		in := c.In(0)
		rows, rowsErr := sliding.Window(0, in.Dim(1), sizes[0])
		columns, err := sliding.Window(1, in.Dim(2), sizes[1])
		if err = cmp.Or(rowsErr, err); err != nil {
			return err
		}
		depth, dims := in.Dim(3), []int{in.Dim(0), rows.Out, columns.Out, in.Dim(3)}
		out, err := kernel.Scratch[int32](c, dims...)
		if err != nil {
			return err
		}
		cost := depth * min(rows.Size, rows.In) * min(columns.Size, columns.In)
		err = c.Parallel(len(out)/max(depth, 1), cost, func(_, lo, hi int) {
			for p := lo; p < hi; p++ {
				image := codes[p/columns.Out/rows.Out*rows.In*columns.In*depth:]
				top, bottom := covered(rows, p/columns.Out%rows.Out)
				left, right := covered(columns, p%columns.Out)
				poolWindow(out[p*depth:][:depth], image[(top*columns.In+left)*depth:], bottom-top, right-left, columns.In, mean)
			}
		})
		return cmp.Or(err, setCodes(c, out, dims), s.set(c, 1))
	}, err
}

// covered returns the inputs that output o reads.
func covered(w shapes.Window, o int) (lo, hi int) {
	start := o*w.Stride - w.Before
	return max(start, 0), min(start+w.Size, w.In)
}

// poolWindow reduces a window of pixels, whose rows are stride pixels apart, to one.
func poolWindow(dst, src []int32, height, width, stride int, mean bool) {
	copy(dst, src)
	for k := 1; k < height*width; k++ {
		for i, code := range src[(k/width*stride+k%width)*len(dst):][:len(dst)] {
			if mean {
				dst[i] += code
			} else {
				dst[i] = max(dst[i], code)
			}
		}
	}
	for i := 0; mean && i < len(dst); i++ {
		dst[i] = int32(int(dst[i]) / max(height*width, 1))
	}
}

// newBatchNorm scales and shifts each channel in fixed point, within ±2²⁰.
func newBatchNorm(n *kernel.Node) (kernel.Func, error) {
	epsilon, scaled := n.Float("variance_epsilon"), n.Bool("scale_after_normalization")
	return func(c *kernel.Call) error {
		codes, from, err := readImage(c, 1)
		if err != nil {
			return err
		}
		var statistics [4][]float32
		for k, name := range []string{"m", "v", "beta", "gamma"} {
			if statistics[k], err = channelValues(c, 3+3*k, name); err != nil {
				return err
			}
		}
		means, variances, betas, gammas := statistics[0], statistics[1], statistics[2], statistics[3]
		to := newSpan(tensor.QInt32, -1<<20, 1<<20)
		recodeExactly(codes, from, to)
		one := to.code(1)
		for channel := range means {
			scale := 1 / float32(math.Sqrt(float64(variances[channel]+epsilon)))
			if scaled {
				scale *= gammas[channel]
			}
			factor, shift := to.code(scale), to.code(affine{scale, betas[channel]}.at(-means[channel]))
			for i := channel; i < len(codes); i += len(means) {
				codes[i] = codes[i]*factor/one + shift
			}
		}
		return cmp.Or(setCodes(c, codes, c.In(0).Dims()), to.set(c, 1))
	}, nil
}

// channelValues decodes input i, which has a code for each channel of input 0 and is followed by its range.
func channelValues(c *kernel.Call, i int, name string) ([]float32, error) {
	s, spanErr := readSpan(c, i, i+1, i+2)
	codes, codesErr := readCodes(c, i)
	values, err := kernel.Scratch[float32](c, len(codes))
	for k := range values {
		values[k] = s.value(codes[k])
	}
	return values, cmp.Or(spanErr, args.Dims(c.In(i), name, c.In(0).Dim(3)), codesErr, err)
}

// newInstanceNorm gives each channel of each image mean 0 and variance 1, in the range given or in that of the result.
func newInstanceNorm(n *kernel.Node) (kernel.Func, error) {
	given, epsilon, separation := n.Bool("output_range_given"), n.Float("variance_epsilon"), n.Float("min_separation")
	low, high := n.Float("given_y_min"), n.Float("given_y_max")
	if given && !(low < high) {
		return nil, args.Invalid("given_y_min %v must be below given_y_max %v", low, high)
	}
	return func(c *kernel.Call) error {
		codes, from, imageErr := readImage(c, 1)
		values, err := kernel.Scratch[float32](c, len(codes))
		if err = cmp.Or(imageErr, err); err != nil || !(from.min < from.max) {
			return cmp.Or(err, args.Invalid("x_min %v must be below x_max %v", from.min, from.max))
		}
		to, depth, size := newSpan(tensor.QUint8, low, high), c.In(0).Dim(3), shapes.Product(c.In(0).Dims()[1:])
		for at := 0; at < len(codes); at += size {
			for channel := at; channel < at+depth; channel++ {
				standardize(values[channel:at+size], codes[channel:at+size], depth, (from.max-from.min)/math.MaxUint8, epsilon)
			}
		}
		if !given && len(values) > 0 {
			to.min, to.max = slices.Min(values), slices.Max(values)
		}
		to.max = max(to.max, to.min+separation)
		encode := to.encoder()
		for i, x := range values {
			codes[i] = encode.code(x)
		}
		return cmp.Or(setCodes(c, codes, c.In(0).Dims()), to.set(c, 1))
	}, nil
}

// standardize handles the codes that are stride apart, and whose values are step apart.
func standardize(dst []float32, codes []int32, stride int, step, epsilon float32) {
	var sum, squares, count float64
	for i := 0; i < len(codes); i += stride {
		sum, count = sum+float64(codes[i]), count+1
	}
	mean := float32(sum / count)
	for i := 0; i < len(codes); i += stride {
		dst[i] = step * (float32(codes[i]) - mean)
		squares += float64(dst[i] * dst[i])
	}
	scale := float32(1 / math.Sqrt(squares/count+float64(epsilon)))
	for i := 0; i < len(codes); i += stride {
		dst[i] *= scale
	}
}

// A sampling says where along an axis each output of a resize lies in the input.
type sampling struct{ alignCorners, halfPixel bool }

// neighbours returns the inputs on each side of output o, and the weight of the second.
func (s sampling) neighbours(o, in, out int) (before, after int, weight float32) {
	scale := float32(in) / float32(out)
	if s.alignCorners && out > 1 {
		scale = float32(in-1) / float32(out-1)
	}
	at := float32(float32(o) * scale)
	if s.halfPixel {
		at = affine{scale, -0.5}.at(float32(o) + 0.5)
	}
	after = min(int(-floor(-at)), in-1)
	return min(max(int(floor(at)), 0), after), after, at - floor(at)
}

// newResize interpolates bilinearly: floats as they are, and codes in fixed point. The range stays.
func newResize(n *kernel.Node) (kernel.Func, error) {
	s := sampling{n.Bool("align_corners"), n.Bool("half_pixel_centers")}
	if s.alignCorners && s.halfPixel {
		return nil, args.Invalid("align_corners and half_pixel_centers cannot both be set")
	}
	return func(c *kernel.Call) error {
		in := c.In(0)
		r, err := readSpan(c, 0, 2, 3)
		if err = cmp.Or(err, args.Rank(in, "images", 4), args.Dims(c.In(1), "size", 2)); err != nil {
			return err
		}
		size := args.AppendInts(nil, c.In(1))
		if min(size[0], size[1], in.Dim(1), in.Dim(2), in.Dim(3)) <= 0 {
			return args.Invalid("cannot resize images of shape %v to %v: no size may be zero", in.Shape(), size)
		}
		out, err := c.Out(0, in.Dim(0), size[0], size[1], in.Dim(3))
		switch {
		case err != nil:
		case in.DType() == tensor.QUint8:
			err = resize(c, s, out, fixedBlend[uint8](7))
		case in.DType() == tensor.QInt32:
			err = resize(c, s, out, fixedBlend[int32](30))
		default:
			err = resize(c, s, out, floatBlend)
		}
		return cmp.Or(err, r.set(c, 1))
	}, nil
}

// A blend mixes four pixels, in reading order, by the weights of the right and the lower ones.
type blend[T any] func(dst []T, corners [4][]T, right, down float32)

func floatBlend(dst []float32, p [4][]float32, right, down float32) {
	for i := range dst {
		top, bottom := p[0][i]+(p[1][i]-p[0][i])*right, p[2][i]+(p[3][i]-p[2][i])*right
		dst[i] = top + (bottom-top)*down
	}
}

func fixedBlend[T uint8 | int32](bits int) blend[T] {
	one := int64(1) << bits
	read := func(code T) int64 { return int64(truncate(float32(code))) } // TensorFlow keeps 24 bits of a code.
	return func(dst []T, p [4][]T, right, down float32) {
		x, y := int64(right*float32(one)), int64(down*float32(one))
		for i := range dst {
			top := read(p[0][i])*(one-x) + read(p[1][i])*x
			bottom := read(p[2][i])*(one-x) + read(p[3][i])*x
			dst[i] = T((top + (bottom-top)/one*y + one/2) / one)
		}
	}
}

func resize[T tensor.Element](c *kernel.Call, s sampling, out *tensor.Dense, mix blend[T]) error {
	in, src, dst := c.In(0), kernel.In[T](c, 0), tensor.MustData[T](out)
	height, width, depth := out.Dim(1), out.Dim(2), out.Dim(3)
	return c.Parallel(out.Dim(0)*height, width*(20+4*depth), func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			top, bottom, down := s.neighbours(row%height, in.Dim(1), height)
			pixel := func(y, x int) []T { return src[((row/height*in.Dim(1)+y)*in.Dim(2)+x)*depth:] }
			for x := range width {
				left, right, weight := s.neighbours(x, in.Dim(2), width)
				corners := [4][]T{pixel(top, left), pixel(top, right), pixel(bottom, left), pixel(bottom, right)}
				mix(dst[(row*width+x)*depth:][:depth], corners, weight, down)
			}
		}
	})
}
