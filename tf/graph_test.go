package tf_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tf"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type (
	attrs = map[string]any
	feeds = map[tf.Output]*tf.Tensor
)

// squaring returns a graph in which y is x squared.
func squaring() (g *tf.Graph, x, y tf.Output) {
	g = tf.NewGraph()
	x = must(g.AddOperation(tf.OpSpec{Type: "Placeholder", Name: "x", Attrs: attrs{"dtype": tf.Float}})).Output(0)
	return g, x, must(g.AddOperation(tf.OpSpec{Type: "Square", Name: "y", Input: []tf.Input{x}})).Output(0)
}

func evaluate(s *tf.Session, x tf.Output, value float32, y tf.Output) any {
	return must(s.Run(feeds{x: must(tf.NewTensor(value))}, []tf.Output{y}, nil))[0].Value()
}

func TestAttributesComeBackAsGiven(t *testing.T) {
	value := must(tf.NewTensor([]string{"a"}))
	given := attrs{
		"_s": "s", "_i": int64(1), "_f": float32(2), "_b": true, "_type": tf.Half, "_shape": tf.Shape{}, "_tensor": value,
		"_ss": []string{""}, "_is": []int64{1}, "_fs": []float32{2}, "_bs": []bool{true}, "_types": []tf.DataType{tf.Bool},
		"_shapes": []tf.Shape{{}, tf.ScalarShape(), tf.MakeShape(-1)}, "_tensors": []*tf.Tensor{value},
	}
	op := must(tf.NewGraph().AddOperation(tf.OpSpec{Type: "NoOp", Attrs: given}))
	for name, want := range given {
		if got := must(op.Attr(name)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %#v, want %#v", name, got, want)
		}
	}
}

func TestEdgesCanBeWalked(t *testing.T) {
	g, x, y := squaring()
	consumer := x.Consumers()[0]
	got := []any{
		consumer.Op.Name(), consumer.DataType(), *consumer.Producer().Op == *x.Op, len(y.Consumers()), y.Op.Type(),
		y.Op.NumInputs(), y.Op.NumOutputs(), must(y.Op.OutputListSize("y")), len(g.Operations()), g.Operation("z") == nil,
	}
	if diff := cmp.Diff([]any{"y", tf.Float, true, 0, "Square", 1, 1, 1, 2, true}, got); diff != "" {
		t.Error(diff)
	}
}

func TestImportMapsInputsAndGradientsFollow(t *testing.T) {
	g, x, y := squaring()
	var def bytes.Buffer
	must(g.WriteTo(&def))
	options := tf.GraphImportOptions{Prefix: "again", Device: "/device:CPU:0"}
	options.AddInputMapping("x", 0, y)
	if err := g.ImportWithOptions(def.Bytes(), options); err != nil {
		t.Fatal(err)
	}
	fourth := g.Operation("again/y").Output(0)
	slope := must(g.AddGradients("", []tf.Output{fourth}, []tf.Output{x}, nil))[0]
	s := must(tf.NewSession(g, nil))
	defer s.Close()
	got := []any{evaluate(s, x, 2, fourth), evaluate(s, x, 2, slope), fourth.Op.Device()}
	if diff := cmp.Diff([]any{float32(16), float32(32), "/device:CPU:0"}, got); diff != "" {
		t.Error(diff)
	}
}

func second[T any](_ T, err error) error { return err }

func TestMistakesAreCodedErrors(t *testing.T) {
	g, x, y := squaring()
	s, closed, one := must(tf.NewSession(g, nil)), must(tf.NewSession(g, nil)), must(tf.NewTensor(float32(1)))
	defer s.Close()
	if err := closed.Close(); err != nil {
		t.Fatal(err)
	}
	add := func(spec tf.OpSpec) error { return second(g.AddOperation(spec)) }
	for want, errs := range map[status.Code][]error{
		status.InvalidArgument: {
			add(tf.OpSpec{Type: "Neg", Input: []tf.Input{nil}}),
			add(tf.OpSpec{Type: "Neg", Input: []tf.Input{tf.Output{}}}),
			add(tf.OpSpec{Type: "NoOp", ControlDependencies: []*tf.Operation{nil}}),
			add(tf.OpSpec{Type: "NoOp", Attrs: attrs{"_a": 1}}),
			add(tf.OpSpec{Type: "NoOp", Attrs: attrs{"_a": []*tf.Tensor{{}}}}),
			g.Import([]byte{0xff}, ""),
			second(s.Run(feeds{x: nil}, []tf.Output{y}, nil)),
			second(s.Run(feeds{x: one, g.Operation("x").Output(0): one}, []tf.Output{y}, nil)),
			second(s.Run(nil, []tf.Output{{}}, nil)),
			second(s.Run(nil, nil, []*tf.Operation{nil})),
			second(tf.NewSession(nil, nil)),
			second(tf.NewSession(g, &tf.SessionOptions{Config: []byte{0xff}})),
			second(tf.NewTensorHandle(nil)),
			second(must(tf.NewTensorHandle(one)).CopyToDevice(must(tf.NewContext(nil)), "/device:GPU:0")),
		},
		status.Cancelled: {second(closed.Run(nil, nil, nil)), second(closed.ListDevices())},
		status.NotFound: {
			second(y.Op.Attr("absent")), second(tf.LoadSavedModel(t.TempDir(), nil, nil)),
			second(tf.NewSession(g, &tf.SessionOptions{Target: "other://x"})),
		},
	} {
		for i, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("%v %d: got %v", want, i, err)
			}
		}
	}
}

func TestHandlesMoveBetweenDevices(t *testing.T) {
	twoCPUs := []byte("\n\x07\n\x03CPU\x10\x02")
	c := must(tf.NewContext(&tf.ContextOptions{Config: twoCPUs}))
	devices := must(c.ListDevices())
	first := must(tf.NewTensorHandle(must(tf.NewTensor([]int8{1, 2}))))
	moved := must(first.CopyToDevice(c, "/device:CPU:1"))
	got := []any{
		must(first.DeviceName()), must(moved.BackingDeviceName()), must(moved.Shape()), moved.DataType(),
		must(moved.ToTensor()).Value(),
	}
	if diff := cmp.Diff([]any{devices[0].Name, devices[1].Name, []int64{2}, tf.Int8, []int8{1, 2}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSavedModelsLoadWithTheirSignatures(t *testing.T) {
	g, x, y := squaring()
	s, dir := must(tf.NewSession(g, nil)), filepath.Join(t.TempDir(), "model")
	defer s.Close()
	err := savedmodel.Save(t.Context(), dir, &savedmodel.Export{Session: s.Native(), Signatures: []*savedmodel.Signature{{
		Key:    "square",
		Inputs: []savedmodel.Port{{Name: "in", Tensor: x.Native()}}, Outputs: []savedmodel.Port{{Name: "out", Tensor: y.Native()}},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	m := must(tf.LoadSavedModel(dir, []string{"serve"}, nil))
	defer m.Session.Close()
	want := tf.Signature{
		Inputs:     map[string]tf.TensorInfo{"in": {Name: "x:0", DType: tf.Float, Shape: tf.ScalarShape()}},
		Outputs:    map[string]tf.TensorInfo{"out": {Name: "y:0", DType: tf.Float, Shape: tf.ScalarShape()}},
		MethodName: savedmodel.PredictMethod,
	}
	if diff := cmp.Diff(want, m.Signatures["square"], cmp.AllowUnexported(tf.Shape{})); diff != "" {
		t.Error(diff)
	}
	if got := evaluate(m.Session, m.Graph.Operation("x").Output(0), 3, m.Graph.Operation("y").Output(0)); got != float32(9) {
		t.Errorf("got %v, want 9", got)
	}
}
