package caffe2

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2/internal/lower"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// InferShapes returns the dtypes and shapes that blobs have after some nets have run in order, given those that they
// have before. Nothing is run. A blob that depends on an unknown one, on a partly known shape or on Go code has the
// zero Spec, and an operator that is bound to fail is an [*OperatorError].
func InferShapes(
	ctx context.Context, known map[string]tensor.Spec, nets ...*caffe2pb.NetDef,
) (map[string]tensor.Spec, error) {
	inputs := map[string]lower.Input{}
	for name, spec := range known {
		inputs[name] = lower.Input{Spec: spec}
	}
	return infer(ctx, inputs, nets)
}

// InferShapes is the function [InferShapes], starting from the workspace's tensors. Their values count too.
func (w *Workspace) InferShapes(ctx context.Context, nets ...*caffe2pb.NetDef) (map[string]tensor.Spec, error) {
	inputs := map[string]lower.Input{}
	for name, value := range w.snapshot().blobs {
		if t, ok := value.(*tensor.Dense); ok {
			inputs[name] = lower.Input{Spec: t.Spec(), Value: t}
		}
	}
	return infer(ctx, inputs, nets)
}

func infer(ctx context.Context, inputs map[string]lower.Input, nets []*caffe2pb.NetDef) (map[string]tensor.Spec, error) {
	specs := map[string]tensor.Spec{}
	for name, in := range inputs {
		specs[name] = in.Spec
	}
	b := lower.NewBuilder(func(name string) (lower.Input, error) {
		if in := inputs[name]; in.Spec.DType != tensor.Invalid {
			return in, nil
		}
		return lower.Input{}, lower.ErrNeedsRun
	})
	for _, def := range nets {
		p, err := newProgram(def)
		if err != nil {
			return nil, err
		}
		for i, o := range def.GetOp() {
			if err := ctx.Err(); err != nil {
				return nil, status.Convert(err)
			}
			err := lower.ErrNeedsRun
			if p.steps[i].lowering != nil {
				err = p.translate(b, i)
			}
			if err != nil && !errors.Is(err, lower.ErrNeedsRun) {
				return nil, p.blame(i, err)
			}
			for _, name := range o.GetOutput() {
				if err != nil {
					b.Forget(name)
					delete(inputs, name)
				}
				t, _ := b.Written(name)
				specs[name] = tensor.Spec{DType: t.DType(), Shape: t.Shape()}
			}
		}
	}
	return specs, nil
}

// InferDevices returns where Caffe2 expects each input of an operator, and leaves each output: on the operator's device,
// or on the CPU.
func InferDevices(def *caffe2pb.OperatorDef) (inputs, outputs []*caffe2pb.DeviceOption, err error) {
	if _, err := SchemaOf(def.GetType()); err != nil {
		return nil, nil, err
	}
	hostInput, hostOutput := -1, -1
	switch def.GetType() {
	case "CopyCPUToGPU", "CopyFromCPUInput", "LearningRate":
		hostInput = 0
	case "Split":
		hostInput = 1
	case "Adam":
		hostInput = 5
	case "CopyGPUToCPU", "EnsureCPUOutput":
		hostOutput = 0
	case "Concat":
		hostOutput = 1
	}
	devices := func(blobs []string, onHost int) []*caffe2pb.DeviceOption {
		options := make([]*caffe2pb.DeviceOption, len(blobs))
		for i := range options {
			if options[i] = (&caffe2pb.DeviceOption{}); i != onHost && def.GetDeviceOption() != nil {
				proto.Merge(options[i], def.GetDeviceOption())
			}
		}
		return options
	}
	return devices(def.GetInput(), hostInput), devices(def.GetOutput(), hostOutput), nil
}
