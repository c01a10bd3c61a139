package plugins

import (
	"bytes"
	"runtime"
	"unsafe"

	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const maxRank = 16

// cTensor, cAttr and cCall are WeftTensor, WeftAttr and WeftCall.
type cTensor struct {
	dtype, rank int32
	dims        [maxRank]int64
	data        *byte
}

type cAttr struct {
	count  int64
	ints   *int64
	floats *float32
	text   *byte
}

type cCall struct {
	numInputs, numOutputs int32
	inputs, outputs       *cTensor
	attrs                 *cAttr
	message               [256]byte
}

func describe(dtype tensor.DType, dims []int) cTensor {
	t := cTensor{dtype: int32(dtype), rank: int32(len(dims))}
	for i, d := range dims {
		t.dims[i] = int64(d)
	}
	return t
}

// sizes returns false if the rank is unknown or out of range.
func (t *cTensor) sizes() ([]int, bool) {
	if t.rank < 0 || t.rank > maxRank {
		return nil, false
	}
	dims := make([]int, t.rank)
	for i := range dims {
		dims[i] = int(t.dims[i])
	}
	return dims, true
}

// An op is one of a plug-in's.
type op struct {
	*cOp
	def  *tfpb.OpDef
	call func(function, argument unsafe.Pointer) int32
}

func (o *op) encodeAttrs(attrs opdef.Attrs) []cAttr {
	encoded := make([]cAttr, len(o.def.GetAttr()))
	for i, attr := range o.def.GetAttr() {
		v := attrs[attr.GetName()]
		list := v.GetList()
		switch attr.GetType() {
		case "string":
			text := append(bytes.Clone(v.GetS()), 0)
			encoded[i] = cAttr{count: int64(len(text) - 1), text: &text[0]}
			continue
		case "int":
			list = &tfpb.AttrValue_ListValue{I: []int64{v.GetI()}}
		case "float":
			list = &tfpb.AttrValue_ListValue{F: []float32{v.GetF()}}
		case "bool":
			list = &tfpb.AttrValue_ListValue{B: []bool{v.GetB()}}
		case "type":
			list = &tfpb.AttrValue_ListValue{Type: []tfpb.DataType{v.GetType()}}
		}
		encoded[i] = encodeNumbers(list)
	}
	return encoded
}

func encodeNumbers(list *tfpb.AttrValue_ListValue) cAttr {
	ints := append([]int64(nil), list.GetI()...)
	for _, dtype := range list.GetType() {
		ints = append(ints, int64(dtype))
	}
	for _, b := range list.GetB() {
		if ints = append(ints, 0); b {
			ints[len(ints)-1] = 1
		}
	}
	floats := list.GetF()
	return cAttr{count: int64(len(ints) + len(floats)), ints: unsafe.SliceData(ints), floats: unsafe.SliceData(floats)}
}

func pin[T any](p *runtime.Pinner, pointer *T) *T {
	if pointer != nil {
		p.Pin(pointer)
	}
	return pointer
}

// invoke calls one of the op's two functions.
func (o *op) invoke(function unsafe.Pointer, inputs, outputs []cTensor, attrs []cAttr) error {
	var p runtime.Pinner
	defer p.Unpin()
	for _, tensors := range [...][]cTensor{inputs, outputs} {
		for i := range tensors {
			pin(&p, tensors[i].data)
		}
	}
	for _, attr := range attrs {
		pin(&p, attr.ints)
		pin(&p, attr.floats)
		pin(&p, attr.text)
	}
	call := pin(&p, &cCall{
		numInputs: int32(len(inputs)), inputs: pin(&p, unsafe.SliceData(inputs)),
		numOutputs: int32(len(outputs)), outputs: pin(&p, unsafe.SliceData(outputs)),
		attrs: pin(&p, unsafe.SliceData(attrs)),
	})
	code := status.Code(o.call(function, unsafe.Pointer(call)))
	if code == status.OK {
		return nil
	}
	if code < status.OK || code > status.Unauthenticated {
		code = status.Unknown
	}
	message, _, _ := bytes.Cut(call.message[:], []byte{0})
	return status.Errorf(code, "the plug-in failed: %s", message)
}

func unshaped(dtypes []tensor.DType) []cTensor {
	outputs := make([]cTensor, len(dtypes))
	for i, dtype := range dtypes {
		outputs[i] = cTensor{dtype: int32(dtype), rank: -1}
	}
	return outputs
}

func (o *op) inferShapes(c *shapeinfer.Context) {
	inputs, outputs := make([]cTensor, len(c.Inputs)), unshaped(c.Outputs)
	for i, input := range c.Inputs {
		if rank := input.Shape.Rank(); rank < 0 || rank > maxRank {
			return
		}
		inputs[i] = describe(input.DType, input.Shape.Dims())
	}
	if !c.Check(o.invoke(o.shape, inputs, outputs, o.encodeAttrs(c.Attrs))) {
		return
	}
	for i := range outputs {
		if dims, ok := outputs[i].sizes(); ok {
			c.Set(i, tensor.ShapeOf(dims...))
		}
	}
}

func (o *op) newKernel(n *kernel.Node) (kernel.Func, error) {
	for _, dtypes := range [...][]tensor.DType{n.Inputs, n.Outputs} {
		for _, dtype := range dtypes {
			if !dtype.IsPlain() || dtype.IsRef() {
				return nil, status.Errorf(status.Unimplemented, "a plug-in can have numbers and booleans, not %v", dtype)
			}
		}
	}
	attrs := o.encodeAttrs(n.Attrs)
	return func(c *kernel.Call) error { return o.run(c, unshaped(n.Outputs), attrs) }, nil
}

func (o *op) run(c *kernel.Call, outputs []cTensor, attrs []cAttr) error {
	inputs := make([]cTensor, c.NumIn())
	for i := range inputs {
		t := c.In(i)
		if t.Rank() > maxRank {
			return invalid("input %d has rank %d, and a plug-in's limit is %d", i, t.Rank(), maxRank)
		}
		inputs[i] = describe(t.DType(), t.Dims())
		if inputs[i].data = unsafe.SliceData(t.Bytes()); t.Len() == 0 {
			inputs[i].data = new(byte) // NULL would say that a graph is being built
		}
	}
	if err := o.invoke(o.shape, inputs, outputs, attrs); err != nil {
		return err
	}
	for i := range outputs {
		dims, ok := outputs[i].sizes()
		if !ok {
			return status.Errorf(status.Internal, "the plug-in gave output %d the rank %d", i, outputs[i].rank)
		}
		t, err := c.Out(i, dims...)
		if err != nil {
			return status.Wrapf(err, "output %d", i)
		}
		outputs[i].data = unsafe.SliceData(t.Bytes())
	}
	return o.invoke(o.compute, inputs, outputs, attrs)
}
