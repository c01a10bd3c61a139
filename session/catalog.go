package session

import (
	"cmp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/internal/isa"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// TensorFlowVersion is the release of TensorFlow whose ops and behaviour Weft follows.
const TensorFlowVersion = "2.19.1"

// Version returns the version of Weft's module in this program, or "(devel)".
func Version() string {
	const path = "github.com/weft/weft"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == path && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}

// InstructionSet names the vector instructions that kernels use on this CPU. The environment variable WEFT_ISA can
// lower it.
func InstructionSet() string { return isa.Current().String() }

// Kernels lists the kernels of the given ops, or of all, sorted by op. Those that run float16 and bfloat16 through
// float32 list these dtypes too.
func Kernels(ops ...string) *tfpb.KernelList {
	list := new(tfpb.KernelList)
	for _, def := range append(kernels.All(), exec.Kernels()...) {
		if len(ops) > 0 && !slices.Contains(ops, def.Op) || opdef.Lookup(def.Op) == nil || strings.HasPrefix(def.Op, "_Weft") {
			continue
		}
		k := &tfpb.KernelDef{Op: def.Op, DeviceType: def.Device}
		for _, c := range def.Types {
			allowed := new(tfpb.AttrValue_ListValue)
			for _, dtype := range withHalves(def.Op, def.Device, c.Attr, c.Allowed) {
				allowed.Type = append(allowed.Type, tfpb.DataType(dtype))
			}
			k.Constraint = append(k.Constraint, &tfpb.KernelDef_AttrConstraint{
				Name: c.Attr, AllowedValues: &tfpb.AttrValue{Value: &tfpb.AttrValue_List{List: allowed}},
			})
		}
		list.Kernel = append(list.Kernel, k)
	}
	slices.SortStableFunc(list.Kernel, func(a, b *tfpb.KernelDef) int { return cmp.Compare(a.GetOp(), b.GetOp()) })
	return list
}

func withHalves(op, deviceType, attr string, allowed []tensor.DType) []tensor.DType {
	if !slices.Contains(allowed, tensor.Float32) {
		return allowed
	}
	for _, half := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
		value := &tfpb.AttrValue{Value: &tfpb.AttrValue_Type{Type: tfpb.DataType(half)}}
		signature := opdef.FindAttr(opdef.Lookup(op), attr)
		_, runs := kernels.Find(op, deviceType, opdef.Attrs{attr: value})
		if runs && signature != nil && opdef.ValidateAttr(signature, value) == nil && !slices.Contains(allowed, half) {
			allowed = append(slices.Clip(allowed), half)
		}
	}
	return allowed
}
