package table

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// IsHalf reports whether dtype is float16 or bfloat16.
func IsHalf(dtype tensor.DType) bool { return dtype == tensor.Float16 || dtype == tensor.BFloat16 }

func widenAttrs(attrs opdef.Attrs) opdef.Attrs {
	wide := maps.Clone(attrs)
	for name := range attrs {
		if IsHalf(attrs.Type(name)) {
			wide[name] = &tfpb.AttrValue{Value: &tfpb.AttrValue_Type{Type: tfpb.DataType(tensor.Float32)}}
		}
	}
	return wide
}

func widenTypes(types []tensor.DType) []tensor.DType {
	wide := slices.Clone(types)
	for i, dtype := range types {
		if IsHalf(dtype) {
			wide[i] = tensor.Float32
		}
	}
	return wide
}

// Widen adapts a float32 kernel to nodes of float16 and bfloat16: it converts such inputs, and rounds such outputs.
func Widen(constructor kernel.Constructor) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		wide := *n
		wide.Attrs, wide.Inputs, wide.Outputs = widenAttrs(n.Attrs), widenTypes(n.Inputs), widenTypes(n.Outputs)
		f, err := constructor(&wide)
		if err != nil {
			return nil, err
		}
		sub := NewSub(f, wide.Outputs...)
		return func(c *kernel.Call) error { return runWidened(c, sub, n.Outputs) }, nil
	}
}

func runWidened(c *kernel.Call, sub *Sub, outputs []tensor.DType) error {
	ins := make([]*tensor.Dense, c.NumIn())
	for i := range ins {
		if ins[i] = c.In(i); IsHalf(ins[i].DType()) {
			wide, err := c.Temp(tensor.Float32, ins[i].Dims()...)
			if err != nil {
				return err
			}
			FromHalf(tensor.MustData[float32](wide), ins[i])
			ins[i] = wide
		}
	}
	outs, err := sub.Run(c, ins...)
	for o := 0; o < len(outs) && err == nil; o++ {
		switch {
		case !invoke.IsSet(outs[o]):
		case IsHalf(outputs[o]):
			var half *tensor.Dense
			if half, err = c.Out(o, outs[o].Dims()...); err == nil {
				ToHalf(half, tensor.MustData[float32](outs[o]))
			}
		default:
			err = c.Set(o, outs[o])
		}
	}
	return err
}

func halfBits(t *tensor.Dense) []uint16 {
	return unsafe.Slice((*uint16)(invoke.Header(t).Ptr), t.Len())
}

// FromHalf converts all elements of a float16 or bfloat16 tensor.
func FromHalf(dst []float32, src *tensor.Dense) {
	if src.DType() == tensor.Float16 {
		vec.FromFloat16(dst, halfBits(src))
	} else {
		vec.FromBFloat16(dst, halfBits(src))
	}
}

// ToHalf rounds src into all elements of a float16 or bfloat16 tensor.
func ToHalf(dst *tensor.Dense, src []float32) {
	if dst.DType() == tensor.Float16 {
		vec.ToFloat16(halfBits(dst), src)
	} else {
		vec.ToBFloat16(halfBits(dst), src)
	}
}
