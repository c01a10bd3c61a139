package onnx_test

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// TestBackend runs ONNX's own backend tests. WEFT_ONNX_DATA is the folder backend/test/data of the onnx package, and
// WEFT_ONNX_LIST a file that names the tests to run, one a line.
func TestBackend(t *testing.T) {
	folder, list := os.Getenv("WEFT_ONNX_DATA"), os.Getenv("WEFT_ONNX_LIST")
	if folder == "" || list == "" {
		t.Skip("set WEFT_ONNX_DATA and WEFT_ONNX_LIST to run ONNX's backend tests")
	}
	for line := range strings.Lines(string(must(os.ReadFile(list)))) {
		name, _, _ := strings.Cut(line, "#")
		if name = strings.TrimSpace(name); name != "" {
			t.Run(name, func(t *testing.T) { runFolder(t, os.DirFS(folder), name) })
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// runFolder runs a test laid out as ONNX's are: model.onnx, and a folder of inputs and outputs for each run.
func runFolder(t *testing.T, fsys fs.FS, folder string) {
	m, err := onnx.Load(t.Context(), fsys, path.Join(folder, "model.onnx"))
	if err != nil {
		t.Fatal(err)
	}
	runs := must(fs.Glob(fsys, path.Join(folder, "test_data_set_*")))
	if len(runs) == 0 {
		t.Fatal("the test has no data")
	}
	for _, data := range runs {
		inputs, want := readTensors(t, fsys, data+"/input"), readTensors(t, fsys, data+"/output")
		checkRun(t, m, inputs, want)
		for _, v := range variants() {
			t.Run(v.name, func(t *testing.T) {
				model := new(onnxpb.ModelProto)
				if err := proto.Unmarshal(must(fs.ReadFile(fsys, path.Join(folder, "model.onnx"))), model); err != nil {
					t.Fatal(err)
				}
				checkVariant(t, v, model, m.Inputs, slices.Clone(inputs), want)
			})
		}
	}
}

func readTensors(t *testing.T, fsys fs.FS, prefix string) (tensors []*tensor.Dense) {
	for {
		data, err := fs.ReadFile(fsys, fmt.Sprintf("%s_%d.pb", prefix, len(tensors)))
		if errors.Is(err, fs.ErrNotExist) {
			return tensors
		}
		p := new(onnxpb.TensorProto)
		if err := proto.Unmarshal(must(data, err), p); err != nil {
			t.Fatal(err)
		}
		value, err := codec.Tensor(p, nil)
		if err != nil {
			t.Fatal(err)
		}
		tensors = append(tensors, value)
	}
}

func tensorsOf(ports []onnx.Port) (tensors []graph.Tensor) {
	for _, p := range ports {
		tensors = append(tensors, p.Tensor)
	}
	return tensors
}

func run(t testing.TB, m *onnx.Model, inputs ...*tensor.Dense) ([]*tensor.Dense, error) {
	s := must(session.New(m.Graph))
	defer s.Close()
	feeds := session.Feeds{}
	for i, value := range inputs {
		feeds[m.Inputs[i].Tensor] = value
	}
	return s.Run(t.Context(), feeds, tensorsOf(m.Outputs))
}

// checkRun compares a run's results, and their static shapes, with what is wanted.
func checkRun(t *testing.T, m *onnx.Model, inputs, want []*tensor.Dense) {
	t.Helper()
	got, err := run(t, m, inputs...)
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %d outputs and error %v, want %d outputs", len(got), err, len(want))
	}
	for i, p := range m.Outputs {
		if problem := difference(got[i], want[i]); problem != "" {
			t.Errorf("output %q: %s", p.Name, problem)
		} else if !p.Tensor.Shape().Accepts(want[i].Dims()) {
			t.Errorf("output %q has the static shape %v, but the shape %v", p.Name, p.Tensor.Shape(), want[i].Dims())
		}
	}
}

// difference says how got differs from want by more than rounding, or returns "".
func difference(got, want *tensor.Dense) string {
	if got.DType() != want.DType() || !slices.Equal(got.Dims(), want.Dims()) {
		return fmt.Sprintf("got %v, want %v", got.Spec(), want.Spec())
	}
	relative, absolute := 1e-3, 1e-5
	if want.DType().Size() == 2 {
		relative, absolute = 8e-3, 2e-3
	}
	var sizes []float64
	for i := range want.Len() {
		if w, ok := asFloat(want.At(i)); ok && w != 0 && w-w == 0 {
			sizes = append(sizes, math.Abs(w))
		}
	}
	// An element that cancels to nearly zero carries the rounding error of a typical one.
	if slices.SortFunc(sizes, cmp.Compare); len(sizes) > 0 {
		absolute *= sizes[len(sizes)/2] + 0.1
	}
	for i := range want.Len() {
		g, _ := asFloat(got.At(i))
		w, isFloat := asFloat(want.At(i))
		near := !math.IsInf(w, 0) && math.Abs(g-w) <= relative*math.Abs(w)+absolute || math.IsNaN(g) && math.IsNaN(w)
		if got.At(i) != want.At(i) && (!isFloat || !near) {
			return fmt.Sprintf("element %d of %v is %v, want %v", i, want.Spec(), got.At(i), want.At(i))
		}
	}
	return ""
}

func asFloat(element any) (float64, bool) {
	switch v := element.(type) {
	case float32:
		return float64(v), true
	case float64:
		return v, true
	case interface{ Float32() float32 }:
		return float64(v.Float32()), true
	}
	return 0, false
}
