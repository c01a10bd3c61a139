package opdef_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func Example() {
	split := opdef.Lookup("Split")
	attrs, _ := opdef.Values(map[string]any{"T": tensor.Float32, "num_split": 3})
	fmt.Println(opdef.Types(split, attrs))

	attrs, _ = opdef.Values(map[string]any{"T": tensor.Float32, "num_split": 0})
	fmt.Println(opdef.Validate(split, attrs))
	// Output:
	// [int32 float32] [float32 float32 float32] <nil>
	// attribute "num_split" is 0, but must be at least 1
}

type values = map[string]any

func attrs(t *testing.T, v values) opdef.Attrs {
	t.Helper()
	a, err := opdef.Values(v)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestEverySignatureDecodesAndIsValid(t *testing.T) {
	names := opdef.Names()
	if len(names) < 1700 || !slices.IsSorted(names) {
		t.Fatalf("%d names, sorted: %v", len(names), slices.IsSorted(names))
	}
	for i, def := range opdef.List().Op {
		if def.GetName() != names[i] || def != opdef.Lookup(names[i]) {
			t.Fatalf("%s: got %v", names[i], def.GetName())
		}
		if err := opdef.ValidateSignature(def); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "Matmul", "zzz"} {
		if opdef.Lookup(name) != nil {
			t.Errorf("found %q", name)
		}
	}
	if err := opdef.Unknown("Matmul"); !errors.Is(err, status.NotFound) || !strings.Contains(err.Error(), `"MatMul"`) {
		t.Errorf("Unknown: %v", err)
	}
}

func TestValidateAndTypes(t *testing.T) {
	f32, ones := tensor.Float32, []int{1, 1, 1, 1}
	for _, c := range []struct {
		op    string
		attrs values
		want  string
	}{
		{"MatMul", values{"T": f32, "newer": 1}, "[float32 float32] [float32]"},
		{"Assign", values{"T": f32}, "[float32_ref float32] [float32_ref]"},
		{"IdentityN", values{"T": []tensor.DType{f32, tensor.Bool}}, "[float32 bool] [float32 bool]"},
		{"IdentityN", values{"T": []tensor.DType{}}, "has length 0, but needs at least 1"},
		{"MatMul", values{}, `attribute "T" (type) is missing`},
		{"MatMul", values{"T": tensor.String}, `"T" is string, but must be among [bfloat16, float16,`},
		{"MatMul", values{"T": f32, "transpose_a": 1}, "1 (int), but must be of kind bool"},
		{"Identity", values{"T": f32.Ref()}, "not an element type"},
		{"Identity", values{"T": tensor.DType(77)}, "not an element type"},
		{"Identity", values{"T": opdef.Placeholder("T")}, "$T (placeholder), but must be of kind type"},
		{"Conv2D", values{"T": f32, "strides": ones, "padding": "same"}, `among ["SAME", "VALID", "EXPLICIT"]`},
		{"Conv2D", values{"T": f32, "strides": []string{"1"}, "padding": "SAME"}, "must be of kind list(int)"},
		{"Unpack", values{"T": f32, "num": int64(1) << 40}, "must be from 0 to 1048576"},
	} {
		def := opdef.Lookup(c.op)
		a := opdef.WithDefaults(def, attrs(t, c.attrs))
		in, out, err := opdef.Types(def, a)
		if invalid := opdef.Validate(def, a); invalid != nil {
			err = invalid
		}
		got := fmt.Sprint(in, out)
		if errors.Is(err, status.InvalidArgument) {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s%v: got %s, want %s", c.op, c.attrs, got, c.want)
		}
	}
}

func TestDefaults(t *testing.T) {
	def, given := opdef.Lookup("Sum"), attrs(t, values{"T": tensor.Int64, "keep_dims": true})
	full := opdef.WithDefaults(def, given)
	if len(given) != 2 || !full.Bool("keep_dims") || full.Type("Tidx") != tensor.Int32 {
		t.Errorf("given %v, with defaults %v", given, full)
	}
	if diff := cmp.Diff(given, opdef.WithoutDefaults(def, full), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

func TestArgRange(t *testing.T) {
	args, a := opdef.Lookup("ConcatV2").InputArg, attrs(t, values{"N": 3})
	if start, end, err := opdef.ArgRange(args, a, "axis"); start != 3 || end != 4 || err != nil {
		t.Errorf("axis: %d, %d, %v", start, end, err)
	}
	if _, _, err := opdef.ArgRange(args, a, "dim"); !errors.Is(err, status.InvalidArgument) {
		t.Errorf("dim: %v", err)
	}
}

func TestValueRoundTrip(t *testing.T) {
	f := &tfpb.NameAttrList{Name: "f", Attr: attrs(t, values{"N": 2})}
	for _, c := range []struct {
		value any
		text  string
	}{
		{"a", `"a"`}, {int64(-3), "-3"}, {float32(0.5), "0.5"}, {true, "true"}, {tensor.Int8, "int8"},
		{tensor.ShapeOf(-1, 2), "[?,2]"}, {f, "f[N=2]"}, {opdef.Placeholder("T"), "$T"},
		{tensor.Vector(make([]int32, 100)...), "int32[100]"},
		{[]string{"a", "b"}, `["a", "b"]`}, {[]float32{1}, "[1]"}, {[]bool{true}, "[true]"},
		{make([]int64, 13), "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, and 1 more]"},
		{[]tensor.DType{tensor.Bool}, "[bool]"}, {[]tensor.Shape{{}}, "[[...]]"},
		{[]*tfpb.NameAttrList{f}, "[f[N=2]]"},
	} {
		v := attrs(t, values{"v": c.value})["v"]
		back, err := opdef.GoValue(v, "")
		if diff := cmp.Diff(c.value, back, protocmp.Transform()); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", c.text, err, diff)
		}
		if got := opdef.Format(v); got != c.text {
			t.Errorf("Format = %s, want %s", got, c.text)
		}
	}
	for _, bad := range []any{nil, struct{}{}, (*tensor.Dense)(nil), []*tensor.Dense{nil}} {
		if _, err := opdef.Value(bad); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("Value(%#v): %v", bad, err)
		}
	}
}

func TestEqual(t *testing.T) {
	twos := tensor.Vector[int32](2, 2)
	splat := &tfpb.TensorProto{Dtype: tfpb.DataType_DT_INT32, TensorShape: twos.Shape().Proto(), IntVal: []int32{2}}
	for i, c := range []struct {
		a, b any
		want bool
	}{
		{twos, splat, true},
		{tensor.Vector[int32](2, 3), splat, false},
		{[]int{}, &tfpb.AttrValue{}, true},
		{1, 1.0, false},
		{&tfpb.NameAttrList{Name: "f"}, &tfpb.NameAttrList{Name: "f", Attr: attrs(t, values{"N": 1})}, false},
	} {
		if a := attrs(t, values{"a": c.a, "b": c.b}); opdef.Equal(a["a"], a["b"]) != c.want {
			t.Errorf("case %d: want %v", i, c.want)
		}
	}
}

func TestSubstitute(t *testing.T) {
	template := func(v any) opdef.Attrs {
		f := &tfpb.NameAttrList{Name: "f", Attr: attrs(t, values{"U": v})}
		return attrs(t, values{"T": v, "N": 1, "f": f, "branches": []*tfpb.NameAttrList{f}})
	}
	open := template(opdef.Placeholder("X"))
	got, err := opdef.Substitute(open, attrs(t, values{"X": tensor.Bool}))
	if diff := cmp.Diff(template(tensor.Bool), got, protocmp.Transform()); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := opdef.Substitute(open, nil); !errors.Is(err, status.InvalidArgument) {
		t.Errorf("without a value: %v", err)
	}
}

func TestSpecMatchesBuiltInSignatures(t *testing.T) {
	type list = []string
	for _, spec := range []opdef.Spec{
		{Name: "Pack", Inputs: list{"values: N * T"}, Outputs: list{"output: T"},
			Attrs: list{"N: int >= 1", "T: type", "axis: int = 0"}},
		{Name: "IdentityN", Inputs: list{"input: T"}, Outputs: list{"output: T"}, Attrs: list{"T: list(type)"}},
		{Name: "CountUpTo", Inputs: list{"ref: Ref(T)"}, Outputs: list{"output: T"},
			Attrs: list{"limit: int", "T: {int32, int64}"}},
		{Name: "Squeeze", Inputs: list{"input: T"}, Outputs: list{"output: T"},
			Attrs: list{"T: type", "squeeze_dims: list(int) >= 0 = []"}},
		{Name: "StringLength", Inputs: list{"input: string"}, Outputs: list{"output: int32"},
			Attrs: list{"unit: {'BYTE', 'UTF8_CHAR'} = 'BYTE'"}},
		{Name: "VarIsInitializedOp", Inputs: list{"resource: resource"}, Outputs: list{"is_initialized: bool"}},
	} {
		got, err := spec.OpDef()
		if diff := cmp.Diff(opdef.Lookup(spec.Name), got, protocmp.Transform()); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", spec.Name, err, diff)
		}
	}
	for _, spec := range []opdef.Spec{
		{Inputs: list{"x"}}, {Inputs: list{"x: T"}}, {Inputs: list{"x: N * float"}}, {Inputs: list{"x: Ref(float"}},
		{Attrs: list{"a: integer"}}, {Attrs: list{"a: int = x"}}, {Attrs: list{"a: int >= 2 = 1"}},
		{Attrs: list{"a: {flaot}"}}, {Attrs: list{"a: int", "a: int"}},
	} {
		if _, err := spec.OpDef(); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%+v: %v", spec, err)
		}
	}
}

func TestRegister(t *testing.T) {
	for _, c := range []struct {
		def  *tfpb.OpDef
		want status.Code
	}{
		{&tfpb.OpDef{Name: "_Private"}, status.OK},
		{&tfpb.OpDef{Name: "_Private"}, status.OK},
		{&tfpb.OpDef{Name: "_Private", IsStateful: true}, status.AlreadyExists},
		{&tfpb.OpDef{Name: "MatMul"}, status.AlreadyExists},
		{&tfpb.OpDef{Name: "lower"}, status.InvalidArgument},
		{nil, status.InvalidArgument},
	} {
		if err := opdef.Register(c.def); status.CodeOf(err) != c.want {
			t.Errorf("Register(%v): %v, want %v", c.def, err, c.want)
		}
	}
	if opdef.Lookup("_Private") == nil || !slices.Contains(opdef.Names(), "_Private") {
		t.Error("the registered op is not listed")
	}
}
