package tensor_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/mat"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func Example() {
	pixels := []float32{1, 2, 3, 4, 5, 6}
	t, err := tensor.FromSlice(pixels, 2, 3)
	if err != nil {
		panic(err)
	}
	pixels[0] = 9 // The tensor shares the slice.
	fmt.Println(t)
	_, err = tensor.Data[int32](t)
	fmt.Println(err)
	// Output:
	// float32[2,3]
	// [[9 2 3]
	//  [4 5 6]]
	// the tensor holds float32, not int32
}

func TestEveryDTypeSurvivesItsProtos(t *testing.T) {
	for dtype := tensor.Float32; dtype <= tensor.Uint4; dtype++ {
		if got := must(tensor.ParseDType(dtype.Ref().String())); got.Base() != dtype || !got.IsRef() {
			t.Errorf("%v parses as %v", dtype.Ref(), got)
		}
		value := must(tensor.New(dtype, 2, 3))
		for i := range value.Bytes() {
			value.Bytes()[i] = byte(37*i + 200)
			if dtype == tensor.Bool {
				value.Bytes()[i] &= 1
			}
		}
		switch dtype {
		case tensor.String:
			tensor.MustData[string](value)[1] = "a\x00\xff"
		case tensor.Resource:
			for i := range value.Len() {
				tensor.MustData[*tensor.Handle](value)[i] = &tensor.Handle{Name: "v", Contents: []tensor.Spec{{DType: tensor.Int8}}}
			}
		case tensor.Variant:
			tensor.MustData[tensor.Box](value)[2].Value = tensor.Encoded{Proto: &tfpb.VariantTensorDataProto{TypeName: "x"}}
		}
		for _, p := range []*tfpb.TensorProto{value.Proto(), value.ListProto()} {
			if got := must(tensor.FromProto(p)); !got.Equal(value) || !must(got.Clone()).Equal(value) {
				t.Errorf("got %v, want %v", got, value)
			}
		}
	}
}

func TestFromProto(t *testing.T) {
	const three = "tensor_shape { dim { size: 3 } } "
	for text, want := range map[string]any{
		three + "dtype: DT_FLOAT":                                                              tensor.Vector[float32](0, 0, 0),
		three + "dtype: DT_INT8 int_val: [1, -2]":                                              tensor.Vector[int8](1, -2, -2),
		three + "dtype: DT_INT64 int64_val: [1, 2, 3, 4]":                                      tensor.Vector[int64](1, 2, 3),
		three + "dtype: DT_COMPLEX64 scomplex_val: [1, 2]":                                     tensor.Vector[complex64](1+2i, 1+2i, 1+2i),
		three + `dtype: DT_BOOL tensor_content: "\x00\x01\x07"`:                                tensor.Vector(false, true, true),
		three + `dtype: DT_STRING tensor_content: "\x01\x00\x02abc"`:                           tensor.Vector("a", "", "bc"),
		three + `dtype: DT_STRING tensor_content: "\x01\x00\x09abc"`:                           status.InvalidArgument,
		three + `dtype: DT_INT16 tensor_content: "abc"`:                                        status.InvalidArgument,
		three + "dtype: DT_FLOAT_REF":                                                          status.InvalidArgument,
		"dtype: DT_FLOAT tensor_shape { dim { size: -1 } }":                                    status.InvalidArgument,
		"dtype: DT_FLOAT tensor_shape { dim { size: 900000000000000 } }":                       status.ResourceExhausted,
		"dtype: DT_FLOAT tensor_shape { dim { size: 90000000000 } dim { size: 90000000000 } }": status.InvalidArgument,
	} {
		p := new(tfpb.TensorProto)
		if err := prototext.Unmarshal([]byte(text), p); err != nil {
			t.Fatal(err)
		}
		got, err := tensor.FromProto(p)
		if code, fails := want.(status.Code); fails && !errors.Is(err, code) || !fails && !got.Equal(want.(*tensor.Dense)) {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestViewsShareElements(t *testing.T) {
	data := []int32{0, 1, 2, 3, 4, 5}
	rows := must(must(tensor.Vector(data...).Reshape(3, -1)).Slice(1, 3))
	tensor.MustData[int32](must(rows.Bitcast(tensor.QInt32)))[0] = 9
	if diff := cmp.Diff([]any{[]int{2, 2}, int32(9)}, []any{rows.Dims(), data[2]}); diff != "" {
		t.Error(diff)
	}
	for name, attempt := range map[string]func() (*tensor.Dense, error){
		"reshape":   func() (*tensor.Dense, error) { return rows.Reshape(3, -1) },
		"two open":  func() (*tensor.Dense, error) { return rows.Reshape(-1, -1) },
		"slice":     func() (*tensor.Dense, error) { return rows.Slice(1, 3) },
		"bitcast":   func() (*tensor.Dense, error) { return rows.Bitcast(tensor.Int64) },
		"too short": func() (*tensor.Dense, error) { return tensor.FromSlice(data, 7) },
		"rank":      func() (*tensor.Dense, error) { return tensor.New(tensor.Bool, make([]int, 255)...) },
	} {
		if _, err := attempt(); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestShapes(t *testing.T) {
	of := tensor.ShapeOf
	for _, c := range []struct {
		a, b            tensor.Shape
		merged, relaxed string
	}{
		{of(-1, 2), of(3, -1), "[3,2]", "[?,?]"},
		{tensor.Shape{}, of(), "[]", "[...]"},
		{of(1, 2), of(1, 3), "", "[1,?]"},
		{of(1), of(1, 1), "", "[...]"},
	} {
		merged, err := c.a.Merge(c.b)
		if (err != nil) != (c.merged == "") || err == nil && merged.String() != c.merged || c.a.Relax(c.b).String() != c.relaxed {
			t.Errorf("%v and %v merge to %v (%v) and relax to %v", c.a, c.b, merged, err, c.a.Relax(c.b))
		}
		if got := must(tensor.ShapeFromProto(c.a.Proto())); !got.Equal(c.a) {
			t.Errorf("%v comes back as %v", c.a, got)
		}
	}
}

func TestHalves(t *testing.T) {
	for in, want := range map[float32]uint16{1: 0x3f80, 1 + 1.0/256: 0x3f80, 1 + 3.0/256: 0x3f82, math.MaxFloat32: 0x7f80} {
		if got := tensor.NewBF16(in).Bits; got != want {
			t.Errorf("NewBF16(%v) = %#x, want %#x", in, got, want)
		}
	}
	if got := tensor.NewBF16(math.Float32frombits(0x7f800001)).Float32(); !math.IsNaN(float64(got)) {
		t.Errorf("a NaN became %v", got)
	}
	if got := tensor.Vector(tensor.NewF16(0.1), tensor.NewF16(1e9)).String(); got != "float16[2] [0.09998 +Inf]" {
		t.Errorf("got %s", got)
	}
}

func TestLargeTensorsPrintShort(t *testing.T) {
	if got, want := must(tensor.New(tensor.Int8, 2000)).String(), "int8[2000] [0 0 0 ... 0 0 0]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	deep := must(tensor.New(tensor.Int8, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2)).String()
	if len(deep) > 70000 || !strings.HasSuffix(deep, "...]") {
		t.Errorf("a tensor of high rank prints %d bytes", len(deep))
	}
}

func TestMatrices(t *testing.T) {
	m := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	shared, transposed := must(tensor.FromMatrix(m)), must(tensor.FromMatrix(m.T()))
	must(shared.Matrix()).Set(0, 0, 9)
	if diff := cmp.Diff([]float64{1, 4, 2, 5, 3, 6}, tensor.MustData[float64](transposed)); diff != "" || m.At(0, 0) != 9 {
		t.Errorf("%s; first element %v", diff, m.At(0, 0))
	}
	if _, err := tensor.Vector(1.0).Matrix(); !errors.Is(err, status.InvalidArgument) {
		t.Errorf("a vector as a matrix: %v", err)
	}
}
