package opdef

import (
	"strings"
	"sync"

	"github.com/weft/weft/proto/tfpb"
)

// fusedSignature returns the signature of an op that Weft's optimiser makes, or nil. With these, an optimised GraphDef
// imports again. They are in no list of ops.
func fusedSignature(name string) *tfpb.OpDef {
	if !strings.HasPrefix(name, "_Weft") {
		return nil
	}
	if def, ok := fused.Load(name); ok {
		return def.(*tfpb.OpDef)
	}
	spec := Spec{Name: name, Inputs: []string{"inputs: N * float"}, Outputs: []string{"output: float"}}
	activation := []string{"activation: string = ''", "alpha: float = 0"}
	epilogue := append([]string{
		"N: int >= 2 = 2", "has_scale: bool = false", "has_bias: bool = false", "has_residual: bool = false",
	}, activation...)
	switch name {
	case "_WeftMatMul":
		spec.Attrs = append(epilogue, "transpose_a: bool = false", "transpose_b: bool = false")
	case "_WeftConv2D", "_WeftDepthwise":
		spec.Attrs = append(epilogue, "strides: list(int)", "padding: {'SAME', 'VALID', 'EXPLICIT'}",
			"explicit_paddings: list(int) = []", "dilations: list(int) = [1, 1, 1, 1]", "data_format: {'NHWC'} = 'NHWC'")
	case "_WeftAttention":
		spec.Attrs = []string{"N: int >= 3 = 3", "scale: float", "layout: {'BHSD', 'BSHD'} = 'BHSD'"}
	case "_WeftActivation":
		spec.Inputs, spec.Attrs = []string{"x: float"}, activation
	case "_WeftLayerNorm":
		spec.Inputs, spec.Attrs = []string{"x: float", "gamma: float", "beta: float"}, []string{"epsilon: float = 0"}
	case "_WeftSetRow":
		spec.Inputs, spec.Outputs = []string{"x: T", "index: int32", "row: T"}, []string{"output: T"}
		spec.Attrs = []string{"T: type"}
	case "_WeftLookups":
		spec.Inputs = []string{"parts: N * float", "indices: Tindices"}
		spec.Attrs = []string{"N: int >= 1", "Tindices: list(type)", "is_table: list(bool)", "shape: shape", "axis: int"}
	case "_WeftElementwise":
		spec.Outputs = []string{"outputs: M * float"}
		spec.Attrs = []string{
			"N: int >= 1 = 1", "M: int >= 1 = 1", "ops: list(string)", "args: list(int)", "results: list(int)",
			"constants: list(float) = []",
		}
	default:
		return nil
	}
	def, _ := spec.OpDef() // The tests of the optimiser use each of these.
	fused.Store(name, def)
	return def
}

var fused sync.Map // name → *tfpb.OpDef
