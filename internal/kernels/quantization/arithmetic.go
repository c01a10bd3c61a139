package quantization

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/array"
	mathkernels "github.com/weft/weft/internal/kernels/math"
	"github.com/weft/weft/internal/kernels/nn"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// operandSpans reads the ranges of inputs 0 and 1, which follow them.
func operandSpans(c *kernel.Call) (a, b span, err error) {
	a, aErr := readSpan(c, 0, 2, 3)
	b, err = readSpan(c, 1, 4, 5)
	return a, b, cmp.Or(aErr, err)
}

// setResult makes output 0 the result of an int32 kernel, and the next two its range.
func setResult(c *kernel.Call, sub *table.Sub, s span, ins ...*tensor.Dense) error {
	outs, err := sub.Run(c, ins...)
	if err != nil {
		return err
	}
	codes, err := outs[0].Bitcast(tensor.QInt32)
	if err != nil {
		return err
	}
	return cmp.Or(c.Set(0, codes), s.set(c, 1))
}

// newProduct runs an int32 kernel that is linear in each operand on the distances of the codes from zero's code.
func newProduct(family table.Table, op string, attrs map[string]any, needWidth bool) (kernel.Func, error) {
	attrs["T"] = tensor.Int32
	sub, err := family.Sub(op, attrs)
	return func(c *kernel.Call) error {
		a, b, err := operandSpans(c)
		if err == nil && needWidth && !(a.min < a.max && b.min < b.max) {
			err = args.Invalid("each range must rise, but they are [%v, %v] and [%v, %v]", a.min, a.max, b.min, b.max)
		}
		x, xErr := widened(c, c.In(0), a.unclamped(0))
		y, yErr := widened(c, c.In(1), b.unclamped(0))
		if err = cmp.Or(err, xErr, yErr); err != nil {
			return err
		}
		step := (a.max - a.min) / float32(a.highest-a.lowest) * ((b.max - b.min) / float32(b.highest-b.lowest))
		return setResult(c, sub, newSpan(tensor.QInt32, step*math.MinInt32, step*math.MaxInt32), x, y)
	}, err
}

func newMul(*kernel.Node) (kernel.Func, error) {
	return newProduct(mathkernels.Kernels(), "Mul", map[string]any{}, true)
}

func newMatMul(n *kernel.Node) (kernel.Func, error) {
	attrs := map[string]any{"transpose_a": n.Bool("transpose_a"), "transpose_b": n.Bool("transpose_b")}
	return newProduct(mathkernels.Kernels(), "MatMul", attrs, true)
}

func newConv2D(n *kernel.Node) (kernel.Func, error) {
	attrs := map[string]any{"strides": n.Ints("strides"), "dilations": n.Ints("dilations"), "padding": n.String("padding")}
	return newProduct(nn.Kernels(), "Conv2D", attrs, false)
}

// A recoder converts codes to those of a wider span, in place.
type recoder func(codes []int32, from, to span)

// newSum recodes both operands to one symmetric span, of headroom times their largest bound, and adds them.
func newSum(n *kernel.Node) (kernel.Func, error) {
	sub, err := mathkernels.Kernels().Sub("AddV2", map[string]any{"T": tensor.Int32})
	bias, headroom := n.Op == "QuantizedBiasAdd", float32(1<<14)
	if bias {
		headroom = 1 << 17
	}
	return func(c *kernel.Call) error {
		a, b, err := operandSpans(c)
		if err == nil && bias {
			if err = args.MinRank(c.In(0), "input", 2); err == nil {
				err = args.Dims(c.In(1), "bias", c.In(0).Dim(-1))
			}
		}
		x, xErr := widened(c, c.In(0), 0)
		y, yErr := widened(c, c.In(1), 0)
		if err = cmp.Or(err, xErr, yErr); err != nil {
			return err
		}
		bound := max(a.magnitude(), b.magnitude()) * headroom
		sum := newSpan(tensor.QInt32, -bound, bound)
		recodeX, recodeY := recoder(recodeByStep), recoder(recodeByStep)
		switch {
		case bias:
			recodeX, recodeY = recodeInFloat32, recodeInFloat32
		case x.Len() == 1:
			recodeX = recodeExactly
		case y.Len() == 1:
			recodeY = recodeExactly
		}
		recodeX(tensor.MustData[int32](x), a, sum)
		recodeY(tensor.MustData[int32](y), b, sum)
		return setResult(c, sub, sum, x, y)
	}, err
}

func recodeExactly(codes []int32, from, to span) {
	if from.highest-from.lowest > math.MaxUint8 || len(codes) <= math.MaxUint8 {
		for i, code := range codes {
			codes[i] = to.code(from.value(code))
		}
		return
	}
	var known [math.MaxUint8 + 1]int32
	for code := int32(from.lowest); code <= int32(from.highest); code++ {
		known[uint8(code)] = to.code(from.value(code))
	}
	for i, code := range codes {
		codes[i] = known[uint8(code)]
	}
}

// recodeByStep rounds the distance between two codes once, and multiplies.
func recodeByStep(codes []int32, from, to span) {
	first := to.unclamped(from.value(0))
	step := to.unclamped(from.value(1)) - first
	for i, code := range codes {
		codes[i] = to.clamp(first + int64(code)*step)
	}
}

func recodeInFloat32(codes []int32, from, to span) {
	decode, encode := from.decoder(), to.encoder()
	for i, code := range codes {
		codes[i] = encode.code(decode.at(float32(code)))
	}
}

// newRelu clamps the codes to those of zero and, for Relu6, six. The range stays.
func newRelu(n *kernel.Node) (kernel.Func, error) {
	capped := n.Op == "QuantizedRelu6"
	return func(c *kernel.Call) error {
		s, spanErr := readSpan(c, 0, 1, 2)
		codes, err := readCodes(c, 0)
		if err = cmp.Or(spanErr, err); err != nil {
			return err
		}
		low, high := s.code(0), int32(s.highest)
		if capped {
			high = s.code(6)
		}
		for i, code := range codes {
			codes[i] = min(max(code, low), high)
		}
		return cmp.Or(setCodes(c, codes, c.In(0).Dims()), s.set(c, 1))
	}, nil
}

// newConcat recodes its inputs to a span that covers them all and zero, symmetric for a signed dtype, and joins them.
func newConcat(n *kernel.Node) (kernel.Func, error) {
	count, dtype := n.Int("N"), n.Type("T")
	sub, err := array.Kernels().Sub("Concat", map[string]any{"T": tensor.Int32, "N": count})
	return func(c *kernel.Call) (err error) {
		spans, all := make([]span, count), newSpan(dtype, 0, -math.MaxFloat32)
		for i := range spans {
			if spans[i], err = readSpan(c, 1+i, 1+count+i, 1+2*count+i); err != nil {
				return err
			}
			all.min, all.max = min(all.min, spans[i].min), max(all.max, spans[i].max)
		}
		if all.lowest < 0 {
			all.min, all.max = -all.magnitude(), all.magnitude()
		}
		ins := []*tensor.Dense{c.In(0)}
		for i, s := range spans {
			wide, err := widened(c, c.In(1+i), 0)
			if err != nil {
				return err
			}
			if ins = append(ins, wide); s != all {
				recodeInFloat32(tensor.MustData[int32](wide), s, all)
			}
		}
		outs, err := sub.Run(c, ins...)
		if err != nil {
			return err
		}
		return cmp.Or(setCodes(c, tensor.MustData[int32](outs[0]), outs[0].Dims()), all.set(c, 1))
	}, err
}

func reshape(c *kernel.Call) error {
	s, spanErr := readSpan(c, 0, 2, 3)
	dims, err := args.Vector(nil, c.In(1), "shape")
	if err = cmp.Or(spanErr, err, array.CompleteShape(dims, c.In(0).Dims())); err != nil {
		return err
	}
	return cmp.Or(c.View(0, 0, 0, dims...), s.set(c, 1))
}
