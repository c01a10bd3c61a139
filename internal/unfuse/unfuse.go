// Package unfuse takes apart the ops that TensorFlow's optimiser fuses. They arrive from a TensorFlow master, and in
// graphs that were saved after it had run. Weft's optimiser then fuses the parts in its own way.
package unfuse

import (
	"math"
	"strconv"
	"strings"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Ops lists the fused ops.
var Ops = [...]string{
	"_FusedBatchNormEx", "_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative", "_FusedMatMul",
	"_MklFusedBatchMatMulV2", "_MklFusedMish", "_MklLayerNorm", "_MklSwish", "_UnaryOpsComposition",
}

// Function returns a function of ordinary ops that computes what one of [Ops] does. The attributes include
// defaults.
func Function(name, op string, attrs opdef.Attrs) (*tfpb.FunctionDef, error) {
	e := &expansion{op: op, attrs: attrs, fn: &tfpb.FunctionDef{
		Signature: &tfpb.OpDef{Name: name}, Ret: map[string]string{},
	}}
	e.expand()
	return e.fn, e.err
}

// An expansion is the function that stands for one fused node. It keeps any error.
type expansion struct {
	op    string
	attrs opdef.Attrs
	fn    *tfpb.FunctionDef
	err   error
}

func (e *expansion) expand() {
	switch e.op {
	case "_FusedMatMul":
		e.result("product", e.epilogue(e.apply("MatMul", e.arg(), e.arg())))
	case "_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative":
		e.result("output", e.epilogue(e.apply(strings.TrimPrefix(e.op, "_Fused"), e.arg(), e.arg())))
	case "_MklFusedBatchMatMulV2":
		e.result("output", e.epilogue(e.apply("BatchMatMulV2", e.arg(), e.arg())))
	case "_MklSwish", "_MklFusedMish":
		e.result("activations", e.activation(e.op, e.arg()))
	case "_MklLayerNorm":
		e.result("y", e.layerNorm(e.arg(), e.arg(), e.arg()))
	case "_FusedBatchNormEx":
		e.batchNormEx()
	case "_UnaryOpsComposition":
		x := e.arg()
		for _, op := range e.attrs.Strings("op_names") {
			x = e.apply(op, x)
		}
		e.result("y", x)
	}
}

// arg adds an argument of the op's dtype.
func (e *expansion) arg() string { return e.argOf(e.attrs.Type("T")) }

func (e *expansion) argOf(dtype tensor.DType) string {
	signature := e.fn.Signature
	arg := &tfpb.OpDef_ArgDef{Name: "arg" + strconv.Itoa(len(signature.InputArg)), Type: tfpb.DataType(dtype)}
	signature.InputArg = append(signature.InputArg, arg)
	return arg.Name
}

// result adds a result of the op's dtype.
func (e *expansion) result(name, value string) { e.resultOf(name, value, e.attrs.Type("T")) }

func (e *expansion) resultOf(name, value string, dtype tensor.DType) {
	signature := e.fn.Signature
	signature.OutputArg = append(signature.OutputArg, &tfpb.OpDef_ArgDef{Name: name, Type: tfpb.DataType(dtype)})
	e.fn.Ret[name] = value
}

// apply adds an op with the fused node's attributes of the same names, and returns its first output.
func (e *expansion) apply(op string, inputs ...string) string { return e.applyWith(op, nil, inputs...) }

func (e *expansion) applyWith(op string, values map[string]any, inputs ...string) string {
	def := opdef.Lookup(op)
	attrs, err := opdef.Values(values)
	if err != nil || len(def.GetOutputArg()) == 0 {
		e.err = status.Errorf(status.Unimplemented, "it has %q fused into it, which Weft cannot take apart; "+
			"switch off remapping in the session's rewrite_options", op)
		return ""
	}
	n := &tfpb.NodeDef{Name: op + strconv.Itoa(len(e.fn.NodeDef)), Op: op, Input: inputs, Attr: opdef.Attrs{}}
	for _, attr := range def.Attr {
		if attrs.Has(attr.Name) {
			n.Attr[attr.Name] = attrs[attr.Name]
		} else if e.attrs.Has(attr.Name) {
			n.Attr[attr.Name] = e.attrs[attr.Name]
		}
	}
	e.fn.NodeDef = append(e.fn.NodeDef, n)
	return n.Name + ":" + def.OutputArg[0].Name + ":0"
}

func (e *expansion) constant(value *tensor.Dense) string {
	return e.applyWith("Const", map[string]any{"dtype": value.DType(), "value": value})
}

func (e *expansion) number(x float64) string {
	return e.applyWith("Cast", map[string]any{"SrcT": tensor.Float64, "DstT": e.attrs.Type("T")}, e.constant(tensor.Scalar(x)))
}

// epilogue applies the ops that follow a product or convolution.
func (e *expansion) epilogue(x string) string {
	for _, op := range e.attrs.Strings("fused_ops") {
		switch op {
		case "BiasAdd":
			format := "NHWC"
			if strings.HasPrefix(e.attrs.String("data_format"), "NC") {
				format = "NCHW"
			}
			x = e.applyWith(op, map[string]any{"data_format": format}, x, e.arg())
		case "Add", "Mul":
			x = e.apply(op, x, e.arg())
		case "FusedBatchNorm":
			x = e.applyWith(op, map[string]any{"is_training": false}, x, e.arg(), e.arg(), e.arg(), e.arg())
		default:
			x = e.activation(op, x)
		}
	}
	return x
}

func (e *expansion) activation(op, x string) string {
	times := func(a string, b float64) string { return e.apply("Mul", a, e.number(b)) }
	gelu := func(odd string) string { return e.apply("Mul", times(x, 0.5), e.apply("AddV2", odd, e.number(1))) }
	switch op {
	case "LeakyRelu":
		return e.applyWith(op, map[string]any{"alpha": e.attrs.Float("leakyrelu_alpha")}, x)
	case "GeluExact":
		return gelu(e.apply("Erf", times(x, 1/math.Sqrt2)))
	case "GeluApproximate":
		cubic := e.apply("AddV2", x, times(e.apply("Pow", x, e.number(3)), 0.044715))
		return gelu(e.apply("Tanh", times(cubic, math.Sqrt(2/math.Pi))))
	case "_MklSwish":
		return e.apply("Mul", x, e.apply("Sigmoid", x))
	case "_MklFusedMish":
		return e.apply("Mul", x, e.apply("Tanh", e.apply("Softplus", x)))
	case "_FusedHardSwish":
		return times(e.apply("Mul", x, e.apply("Relu6", e.apply("AddV2", x, e.number(3)))), 1.0/6)
	}
	return e.apply(op, x)
}

// layerNorm normalises the last axis.
func (e *expansion) layerNorm(x, scale, offset string) string {
	mean := func(x string) string {
		return e.applyWith("Mean", map[string]any{"keep_dims": true}, x, e.constant(tensor.Scalar[int32](-1)))
	}
	centred := e.apply("Sub", x, mean(x))
	variance := e.apply("AddV2", mean(e.apply("Square", centred)), e.number(float64(e.attrs.Float("epsilon"))))
	return e.apply("AddV2", e.apply("Mul", e.apply("Mul", centred, e.apply("Rsqrt", variance)), scale), offset)
}

// batchNormEx is batch normalisation, a sum with any side input, and an activation.
func (e *expansion) batchNormEx() {
	const op = "FusedBatchNormV3"
	wide := e.attrs.Type("U")
	y := e.apply(op, e.arg(), e.argOf(wide), e.argOf(wide), e.argOf(wide), e.argOf(wide))
	node, _, _ := strings.Cut(y, ":")
	if e.attrs.Int("num_side_inputs") > 0 {
		y = e.apply("AddV2", y, e.arg())
	}
	e.result("y", e.activation(e.attrs.String("activation_mode"), y))
	for _, out := range opdef.Lookup(op).GetOutputArg()[1:] {
		e.resultOf(out.Name, node+":"+out.Name+":0", wide)
	}
}
