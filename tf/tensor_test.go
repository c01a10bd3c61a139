package tf_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tf"
)

type label string

func TestTensorsHoldNestedValues(t *testing.T) {
	for _, c := range []struct {
		in, want any // want is in if nil
		dataType tf.DataType
		shape    []int64
	}{
		{in: true, dataType: tf.Bool},
		{in: "text", dataType: tf.String},
		{in: complex64(1i), dataType: tf.Complex},
		{in: []uint64{1, 1 << 63}, dataType: tf.Uint64, shape: []int64{2}},
		{in: []tensor.F16{tensor.NewF16(2)}, dataType: tf.Half, shape: []int64{1}},
		{in: [][]string{{"a", ""}, {"c", "d"}}, dataType: tf.String, shape: []int64{2, 2}},
		{in: [][][]int8{{{1}, {2}}, {{3}, {4}}, {{5}, {6}}}, dataType: tf.Int8, shape: []int64{3, 2, 1}},
		{in: [][]float64{{}, {}}, dataType: tf.Double, shape: []int64{2, 0}},
		{in: [][]string{}, dataType: tf.String, shape: []int64{0, 0}},
		{[]label{"x"}, []string{"x"}, tf.String, []int64{1}},
		{[][3]float32(nil), [][]float32{}, tf.Float, []int64{0, 3}},
		{[2][2]int16{{1, 2}, {3, 4}}, [][]int16{{1, 2}, {3, 4}}, tf.Int16, []int64{2, 2}},
		{[2][][1]int32{{{1}}, {{2}}}, [][][]int32{{{1}}, {{2}}}, tf.Int32, []int64{2, 1, 1}},
	} {
		t.Run(fmt.Sprintf("%T", c.in), func(t *testing.T) {
			if c.want == nil {
				c.want = c.in
			}
			got := must(tf.NewTensor(c.in))
			want := []any{c.want, c.dataType, c.shape}
			if diff := cmp.Diff(want, []any{got.Value(), got.DataType(), got.Shape()}); diff != "" {
				t.Error(diff)
			}
			if typ := tf.TypeOf(c.dataType, c.shape); typ != reflect.TypeOf(c.want) {
				t.Errorf("TypeOf is %v", typ)
			}
			if again := tf.WrapTensor(must(got.Native().Clone())); !reflect.DeepEqual(again, got) {
				t.Errorf("a native copy gives %v, want %v", again, got)
			}
		})
	}
}

func TestTensorsRefuseOtherValues(t *testing.T) {
	type endless []endless
	for _, value := range []any{
		nil, 1, []int{1}, new(float32), struct{}{}, []any{"a"}, &tensor.Handle{}, endless{},
		[][]float32{{1}, {2, 3}}, [][]string{{}, {"a"}}, [][][]bool{{{true}}, {{}}},
	} {
		if got, err := tf.NewTensor(value); got != nil || !errors.Is(err, status.InvalidArgument) {
			t.Errorf("NewTensor(%#v) = %v, %v", value, got, err)
		}
	}
}

func TestTensorsShareNothingWithValues(t *testing.T) {
	in := [][]int32{{1}, {2}}
	held := must(tf.NewTensor(in))
	out := held.Value().([][]int32)
	in[0][0], out[0][0] = 7, 8
	if out[0] = append(out[0], 9); out[1][0] != 2 {
		t.Error("appending to one row overwrote the next")
	}
	if diff := cmp.Diff([][]int32{{1}, {2}}, held.Value()); diff != "" {
		t.Error(diff)
	}
}

func cube[T any](n int) [][][]T {
	planes := make([][][]T, n)
	for i := range planes {
		for range n {
			planes[i] = append(planes[i], make([]T, n))
		}
	}
	return planes
}

func TestConversionsAllocateLittle(t *testing.T) {
	for _, value := range []any{cube[float32](100), cube[string](100)} {
		var held *tf.Tensor
		in := testing.AllocsPerRun(2, func() { held = must(tf.NewTensor(value)) })
		if out := testing.AllocsPerRun(2, func() { held.Value() }); in >= 10 || out >= 10 {
			t.Errorf("%T: NewTensor allocates %v times and Value %v", value, in, out)
		}
	}
}

func BenchmarkNestedSlices(b *testing.B) {
	value := cube[float32](100)
	held := must(tf.NewTensor(value))
	for name, f := range map[string]func(){"NewTensor": func() { must(tf.NewTensor(value)) }, "Value": func() { held.Value() }} {
		b.Run(name, func(b *testing.B) {
			for b.ReportAllocs(); b.Loop(); {
				f()
			}
		})
	}
}

func TestRawContents(t *testing.T) {
	var buffer bytes.Buffer
	if n := must(must(tf.NewTensor([]uint32{1, 2, 3})).WriteContentsTo(&buffer)); n != 12 {
		t.Errorf("wrote %d bytes", n)
	}
	if diff := cmp.Diff([][]uint16{{1, 0}, {2, 0}}, must(tf.ReadTensor(tf.Uint16, []int64{2, 2}, &buffer)).Value()); diff != "" {
		t.Error(diff)
	}
	if got := must(tf.ReadTensor(tf.Bool, nil, &buffer)); !reflect.DeepEqual(got, must(tf.NewTensor(true))) {
		t.Errorf("the byte 3 is %v", got)
	}
	for _, c := range []struct {
		dataType tf.DataType
		shape    []int64
		want     error
	}{
		{tf.Float, nil, io.ErrUnexpectedEOF},
		{tf.String, nil, status.Unimplemented},
		{999, nil, status.Unimplemented},
		{tf.Float, []int64{-1}, status.InvalidArgument},
		{tf.Float, []int64{1 << 50}, status.ResourceExhausted},
	} {
		if _, err := tf.ReadTensor(c.dataType, c.shape, &buffer); !errors.Is(err, c.want) {
			t.Errorf("%v %v: got %v, want %v", c.dataType, c.shape, err, c.want)
		}
	}
}

func TestReshapeKeepsTheElements(t *testing.T) {
	held := must(tf.NewTensor([]string{"a", "b"}))
	for _, shape := range [][]int64{{3}, {-1}, {-1, -2}, nil} {
		if err := held.Reshape(shape); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("Reshape(%v): %v", shape, err)
		}
	}
	if err := held.Reshape([]int64{2, 1}); err != nil || !cmp.Equal(held.Value(), [][]string{{"a"}, {"b"}}) {
		t.Errorf("got %v, %v", held.Value(), err)
	}
}

func TestShapes(t *testing.T) {
	for want, shape := range map[string]tf.Shape{
		"? -1 -1 false []": {}, "[] 0 -1 true []": tf.ScalarShape(),
		"[1, 0] 2 1 true [1 0]": tf.MakeShape(1, 0), "[?, 7] 2 -1 false [-1 7]": tf.MakeShape(-1, 7),
	} {
		shape = tf.WrapShape(shape.Native())
		sizes, err := shape.ToSlice()
		got := fmt.Sprint(shape, shape.NumDimensions(), shape.Size(0), shape.IsFullySpecified(), sizes)
		if got != want || (err != nil) != (shape.NumDimensions() < 0) {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}
