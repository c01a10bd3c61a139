package main

// #include "bridge.h"
import "C"

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/eager"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// An eagerOp is the value of a TFE_Op.
type eagerOp struct {
	eager.Op
	arena
	context *C.TFE_Context
	def     *tfpb.OpDef
	inputs  []*C.TFE_TensorHandle // a reference to each
	// unfed is the arguments whose types and lengths are still to be inferred from their inputs. Inference stops, and
	// inferring is false, once the caller has added a list's inputs one by one.
	unfed     []*tfpb.OpDef_ArgDef
	inferring bool
	err       error // the first mistake of a function that has no status, for TFE_Execute to report
}

func eagerOpOf(op *C.TFE_Op) *eagerOp { return valueOf[eagerOp](op) }

func (op *eagerOp) dropInputs() {
	for _, input := range op.inputs {
		C.TFE_DeleteTensorHandle(input)
	}
	op.inputs, op.inferring = op.inputs[:0], false
}

func (op *eagerOp) release() {
	op.dropInputs()
	op.arena.release()
}

// set keeps the first value that an attribute is given, as TensorFlow does.
func (op *eagerOp) set(name string, value any) {
	if name != "" && op.Attrs[name] == nil {
		v, err := opdef.Value(value)
		must(err)
		op.Attrs[name] = v
	}
}

func (op *eagerOp) addInputs(inputs []*C.TFE_TensorHandle, asList bool) error {
	if slices.Contains(inputs, nil) {
		return invalid("an input of %s is NULL", op.Type)
	}
	if op.inferring && len(op.unfed) > 0 {
		arg := op.unfed[0]
		if asList && !opdef.IsList(arg) {
			return invalid("input %q of %s takes one tensor, not a list", arg.GetName(), op.Type)
		}
		if op.unfed, op.inferring = op.unfed[1:], asList == opdef.IsList(arg); op.inferring {
			op.infer(arg, inputs)
		}
	}
	for _, input := range inputs {
		atomic.AddInt64((*int64)(&input.references), 1)
	}
	op.inputs = append(slices.Grow(op.inputs, 4), inputs...)
	return nil
}

func (op *eagerOp) infer(arg *tfpb.OpDef_ArgDef, inputs []*C.TFE_TensorHandle) {
	dtype := func(h *C.TFE_TensorHandle) tensor.DType { return goDType(h.tensor.dtype) }
	op.set(arg.GetNumberAttr(), len(inputs))
	if arg.GetTypeListAttr() != "" {
		op.set(arg.GetTypeListAttr(), mapped(inputs, dtype))
	} else if len(inputs) > 0 {
		op.set(arg.GetTypeAttr(), dtype(inputs[0]))
	}
}

// execute runs the op, and returns a tensor for each output and the name of their device.
func (op *eagerOp) execute(room int) (outputs []*C.TF_Tensor, device string, err error) {
	c := contextOf(op.context)
	var options []session.RunOption
	if c.tracing.Load() {
		metadata := new(tfpb.RunMetadata)
		options = append(options, session.WithMetadata(metadata))
		defer c.record(metadata)
	}
	e := newExchange()
	defer e.recycle()
	feeds, err := e.lend(mapped(op.inputs, func(h *C.TFE_TensorHandle) *C.TF_Tensor { return h.tensor }))
	if err != nil {
		return nil, "", err
	}
	err = c.Execute(context.Background(), &op.Op, feeds, func(n int, on string) (session.Sink, error) {
		if n > room {
			return nil, invalid("%s has %d outputs, but there is room for %d", op.Type, n, room)
		}
		outputs, device = make([]*C.TF_Tensor, n), on
		return e.expect(n), nil
	}, options...)
	if err != nil {
		return nil, "", err
	}
	e.deliver(outputs)
	return outputs, device, nil
}

//export TFE_NewOp
func TFE_NewOp(ctx *C.TFE_Context, name *C.char, st *C.TF_Status) *C.TFE_Op {
	return answer(st, nil, func() (*C.TFE_Op, error) {
		def, err := contextOf(ctx).OpDef(goString(name))
		if err != nil {
			return nil, err
		}
		return newObject[C.TFE_Op](&eagerOp{
			Op: eager.Op{Type: def.GetName(), Attrs: opdef.Attrs{}}, context: ctx, def: def,
			unfed: def.GetInputArg(), inferring: true,
		}), nil
	})
}

//export TFE_DeleteOp
func TFE_DeleteOp(op *C.TFE_Op) { deleteObject(op) }

//export TFE_Execute
func TFE_Execute(object *C.TFE_Op, outputs **C.TFE_TensorHandle, n *C.int, st *C.TF_Status) {
	report(st, func() error {
		op, room := eagerOpOf(object), array(n, 1)[0]
		must(op.err)
		tensors, device, err := op.execute(len(array(outputs, room)))
		if err != nil {
			return err
		}
		op.dropInputs()
		name := permanent.cString(device)
		*n = fill(outputs, room, tensors, func(t *C.TF_Tensor) *C.TFE_TensorHandle { return C.weft_handle_new(t, name, nil) })
		return nil
	})
}

//export TFE_OpGetName
func TFE_OpGetName(op *C.TFE_Op, st *C.TF_Status) *C.char {
	return answer(st, nil, func() (*C.char, error) { return eagerOpOf(op).cString(eagerOpOf(op).Type), nil })
}

//export TFE_OpGetContext
func TFE_OpGetContext(op *C.TFE_Op, st *C.TF_Status) *C.TFE_Context {
	return answer(st, nil, func() (*C.TFE_Context, error) { return eagerOpOf(op).context, nil })
}

//export TFE_OpSetDevice
func TFE_OpSetDevice(op *C.TFE_Op, name *C.char, st *C.TF_Status) {
	report(st, func() error {
		parsed, err := device.Parse(goString(name))
		if err == nil {
			eagerOpOf(op).Device = parsed.String()
		}
		return err
	})
}

//export TFE_OpGetDevice
func TFE_OpGetDevice(op *C.TFE_Op, st *C.TF_Status) *C.char {
	return answer(st, nil, func() (*C.char, error) { return eagerOpOf(op).cString(eagerOpOf(op).Device), nil })
}

//export TFE_OpAddInput
func TFE_OpAddInput(op *C.TFE_Op, input *C.TFE_TensorHandle, st *C.TF_Status) {
	report(st, func() error { return eagerOpOf(op).addInputs([]*C.TFE_TensorHandle{input}, false) })
}

//export TFE_OpAddInputList
func TFE_OpAddInputList(op *C.TFE_Op, inputs **C.TFE_TensorHandle, n C.int, st *C.TF_Status) {
	report(st, func() error { return eagerOpOf(op).addInputs(array(inputs, n), true) })
}

//export TFE_OpGetFlatInputCount
func TFE_OpGetFlatInputCount(op *C.TFE_Op, st *C.TF_Status) C.int {
	return answer(st, -1, func() (C.int, error) { return C.int(len(eagerOpOf(op).inputs)), nil })
}

//export TFE_OpGetFlatInput
func TFE_OpGetFlatInput(op *C.TFE_Op, i C.int, st *C.TF_Status) *C.TFE_TensorHandle {
	return answer(st, nil, func() (*C.TFE_TensorHandle, error) {
		inputs := eagerOpOf(op).inputs
		if i < 0 || int(i) >= len(inputs) {
			return nil, invalid("the op has %d inputs, so none at %d", len(inputs), i)
		}
		return inputs[i], nil
	})
}

func argLength(object *C.TFE_Op, name *C.char, st *C.TF_Status, args func(*tfpb.OpDef) []*tfpb.OpDef_ArgDef) C.int {
	return answer(st, -1, func() (C.int, error) {
		op := eagerOpOf(object)
		for _, arg := range args(op.def) {
			must(op.CheckAttrs(opdef.FindAttr(op.def, arg.GetNumberAttr()), opdef.FindAttr(op.def, arg.GetTypeListAttr())))
		}
		start, end, err := opdef.ArgRange(args(op.def), opdef.WithDefaults(op.def, op.Attrs), goString(name))
		return C.int(end - start), err
	})
}

//export TFE_OpGetInputLength
func TFE_OpGetInputLength(op *C.TFE_Op, name *C.char, st *C.TF_Status) C.int {
	return argLength(op, name, st, (*tfpb.OpDef).GetInputArg)
}

//export TFE_OpGetOutputLength
func TFE_OpGetOutputLength(op *C.TFE_Op, name *C.char, st *C.TF_Status) C.int {
	return argLength(op, name, st, (*tfpb.OpDef).GetOutputArg)
}
