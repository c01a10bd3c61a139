package ops_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// An export is the first step of a golden as an ONNX model.
type export struct {
	*golden
	model        *onnxpb.ModelProto
	inputs, want []*tensor.Dense
}

// exports returns the goldens that succeed and can be exported.
func exports(t *testing.T) (all []export) {
	paths, _ := filepath.Glob(*suites)
	wanted := regexp.MustCompile("^(" + *only + ")$")
	for _, path := range paths {
		for _, g := range readGoldens(t, path) {
			if len(g.Steps) != 1 || g.Steps[0].Error != "" || len(g.Steps[0].Fetches) == 0 ||
				*only != "" && !slices.ContainsFunc(g.Ops, wanted.MatchString) {
				continue
			}
			if e, err := g.export(t); err == nil {
				all = append(all, e)
			} else if !errors.Is(err, status.Unimplemented) {
				t.Errorf("%s: %v", g.ID, err)
			}
		}
	}
	if len(all) == 0 {
		t.Fatal("no golden was exported")
	}
	return all
}

func (g *golden) export(t *testing.T) (e export, err error) {
	imported, err := importer.FromBytes(t.Context(), g.Graph)
	if err != nil {
		return e, err
	}
	e.golden = g
	step := g.Steps[0]
	var inputs, outputs []onnx.Port
	for _, name := range slices.Sorted(maps.Keys(step.Feeds)) {
		edge, _ := imported.Tensor(name)
		value := step.Feeds[name].dense(t)
		if edge.SetShape(tensor.ShapeOfRank(value.Rank())) != nil || !edge.Shape().Accepts(value.Dims()) {
			return e, status.Unimplemented // ONNX holds a feed to its static shape
		}
		inputs, e.inputs = append(inputs, onnx.Port{Tensor: edge}), append(e.inputs, value)
	}
	for i, name := range step.Fetches {
		edge, _ := imported.Tensor(name)
		outputs = append(outputs, onnx.Port{Name: fmt.Sprint("output ", i), Tensor: edge})
		e.want = append(e.want, step.Outputs[i].dense(t))
	}
	if slices.ContainsFunc(slices.Concat(e.inputs, e.want), isUnportable) ||
		slices.ContainsFunc(imported.Operations(), isUnspecified) {
		return e, status.Unimplemented
	}
	e.model, err = onnx.Export(t.Context(), imported, inputs, outputs)
	return e, err
}

// isUnspecified reports whether each runtime may give an operation results of its own.
func isUnspecified(op *graph.Operation) bool {
	return op.Attrs().Has("seed") || op.Attrs().Has("sorted") && !op.Attrs().Bool("sorted")
}

// isUnportable reports whether t holds what ONNX leaves to each runtime: NaN, text that is not UTF-8, or nothing.
func isUnportable(t *tensor.Dense) bool {
	for i := range t.Len() {
		if text, ok := t.At(i).(string); ok && !utf8.ValidString(text) {
			return true
		}
		if t.DType().IsFloat() && t.DType().Size() > 1 && isNaN(number(t, i)) {
			return true
		}
	}
	return t.Len() == 0
}

// check runs a model whose outputs should be the golden's.
func (e export) check(t *testing.T, model *onnxpb.ModelProto) {
	m, err := onnx.Import(t.Context(), model)
	if errors.Is(err, status.Unimplemented) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	sess, err := session.New(m.Graph)
	if err != nil {
		t.Fatal(err)
	}
	defer sess.Close()
	feeds, fetches := session.Feeds{}, []graph.Tensor{}
	for i, p := range m.Inputs {
		feeds[p.Tensor] = e.inputs[i]
	}
	for _, p := range m.Outputs {
		fetches = append(fetches, p.Tensor)
	}
	outputs, err := sess.Run(t.Context(), feeds, fetches)
	if err != nil || len(outputs) != len(e.want) {
		t.Fatalf("got %d outputs and error %v, want %d outputs", len(outputs), err, len(e.want))
	}
	for i, got := range outputs {
		if diff := e.difference(got, e.want[i]); diff != "" {
			t.Fatalf("output %d: %s", i, diff)
		}
	}
}

func TestExportsImportAgain(t *testing.T) {
	for _, e := range exports(t) {
		t.Run(e.ID, func(t *testing.T) { e.check(t, e.model) })
	}
}

func TestExportsRunInONNXRuntime(t *testing.T) {
	python := os.Getenv("WEFT_ORT_PYTHON")
	if python == "" {
		t.Skip("set WEFT_ORT_PYTHON to a Python that has onnx and onnxruntime")
	}
	all, root := exports(t), t.TempDir()
	var folders []string
	for i, e := range all {
		folder := filepath.Join(root, fmt.Sprint(i))
		folders = append(folders, folder)
		writeMessage(t, filepath.Join(folder, "model.onnx"), e.model)
		for j, value := range e.inputs {
			writeMessage(t, filepath.Join(folder, fmt.Sprintf("input_%d.pb", j)), tensorMessage(e.model.Graph.Input[j], value))
		}
	}
	script := exec.Command(python, append([]string{"../../scripts/run_onnx.py"}, folders...)...)
	if log, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	for i, e := range all {
		t.Run(e.ID, func(t *testing.T) {
			if text, err := os.ReadFile(filepath.Join(folders[i], "error.txt")); err == nil {
				if lacksDType.Match(text) {
					t.Skipf("%s", text)
				}
				t.Fatalf("%s", text)
			}
			e.check(t, e.modelOfOutputs(t, folders[i]))
		})
	}
}

// lacksDType matches ONNX Runtime's errors for the dtypes that ONNX allows an operator, but it does not.
var lacksDType = regexp.MustCompile(
	"NOT_IMPLEMENTED|data type is not supported|not currently registered|cannot be UNDEFINED or STRING|bfloat16")

func tensorMessage(info *onnxpb.ValueInfoProto, value *tensor.Dense) *onnxpb.TensorProto {
	p := &onnxpb.TensorProto{DataType: info.Type.GetTensorType().ElemType, RawData: value.Bytes()}
	for _, size := range value.Dims() {
		p.Dims = append(p.Dims, int64(size))
	}
	texts, _ := tensor.Data[string](value)
	for _, text := range texts {
		p.StringData = append(p.StringData, []byte(text))
	}
	return p
}

func writeMessage(t *testing.T, file string, m proto.Message) {
	data, err := proto.Marshal(m)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600)); err != nil {
		t.Fatal(err)
	}
}

// modelOfOutputs returns a model that gives the tensors which ONNX Runtime left in a folder.
func (e export) modelOfOutputs(t *testing.T, folder string) *onnxpb.ModelProto {
	g := &onnxpb.GraphProto{Output: e.model.Graph.Output}
	for i, info := range g.Output {
		p := new(onnxpb.TensorProto)
		data, err := os.ReadFile(filepath.Join(folder, fmt.Sprintf("output_%d.pb", i)))
		if err := errors.Join(err, proto.Unmarshal(data, p)); err != nil {
			t.Fatal(err)
		}
		p.Name, g.Initializer = info.Name, append(g.Initializer, p)
	}
	return &onnxpb.ModelProto{Graph: g}
}
