package savedmodel_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/op"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// scaler returns a model that multiplies by a variable, and the operation that gives that its value.
func scaler(t *testing.T, factor float32) (*savedmodel.Export, func()) {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(-1)))
	w := op.VarHandleOp(s.WithName("w"), tensor.Float32, tensor.ShapeOf())
	y, initialise := op.Mul(s, x, op.ReadVariableOp(s, w, tensor.Float32)), op.AssignVariableOp(s, w, op.Const(s, factor))
	sess := must(session.New(must(s.Finalize())))
	t.Cleanup(func() { sess.Close() })
	return &savedmodel.Export{Session: sess, Signatures: []*savedmodel.Signature{{
		Key: "serving_default", Inputs: []savedmodel.Port{{Name: "x", Tensor: x}}, Outputs: []savedmodel.Port{{Name: "y", Tensor: y}},
	}}}, func() { must(sess.Run(t.Context(), nil, nil, session.Targets(initialise))) }
}

func scales(factor float32) call {
	return call{"serving_default", values{"x": tensor.Vector[float32](1)}, values{"y": tensor.Vector(factor)}}
}

func save(t *testing.T, e *savedmodel.Export) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "model")
	if err := savedmodel.Save(t.Context(), dir, e); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestSaveKeepsState(t *testing.T) {
	for dir, calls := range pureCalls() {
		m := load(t, dir)
		if dir == moduleDir {
			add(4, 4).check(t, m)
			see(6).check(t, m)
			calls = append(calls, add(1, 5), see(7))
		}
		before := m.Graph().NumOperations()
		saved := load(t, save(t, must(m.Export())))
		for _, c := range calls {
			c.check(t, saved)
		}
		if m.Graph().NumOperations() != before {
			t.Error("saving changed the graph")
		}
	}
}

func TestSaveReplacesWholeOrNotAtAll(t *testing.T) {
	first, initialise := scaler(t, 2)
	initialise()
	dir := save(t, first)
	second, initialise := scaler(t, 3)
	wantError(t, savedmodel.Save(t.Context(), dir, second), status.FailedPrecondition, `variable "w"`)
	initialise()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, savedmodel.Save(ctx, dir, second), status.Cancelled)
	scales(2).check(t, load(t, dir))
	if err := savedmodel.Save(t.Context(), dir, second); err != nil {
		t.Fatal(err)
	}
	scales(3).check(t, load(t, dir))
	if entries := must(os.ReadDir(filepath.Dir(dir))); len(entries) != 1 {
		t.Errorf("saving left %v", entries)
	}
	wantError(t, savedmodel.Save(t.Context(), filepath.Dir(dir), second), status.AlreadyExists)
}

// The test's binary runs itself, to save over a model again and again until it is killed at some stage.
func TestKillLeavesAWholeModel(t *testing.T) {
	const targetVariable = "WEFT_TEST_SAVE_TO"
	export, initialise := scaler(t, 2)
	initialise()
	for dir := os.Getenv(targetVariable); dir != ""; {
		if err := savedmodel.Save(t.Context(), dir, export); err != nil {
			t.Fatal(err)
		}
	}
	for _, stage := range []string{"", "variables", "variables/*", "*saved_model.pb*"} {
		dir := save(t, export)
		saver := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
		saver.Env = append(os.Environ(), targetVariable+"="+dir)
		if err := saver.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- saver.Wait() }()
		for len(must(filepath.Glob(filepath.Join(filepath.Dir(dir), ".model.draft-*", stage)))) == 0 {
			if len(ended) > 0 {
				t.Fatalf("the saver ended before it wrote %q: %v", stage, <-ended)
			}
		}
		if err := saver.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		<-ended
		if aside := must(filepath.Glob(filepath.Join(filepath.Dir(dir), "*.old"))); len(aside) > 0 {
			if _, err := os.Stat(dir); err != nil { // The file system cannot swap folders.
				dir = aside[0]
			}
		}
		scales(2).check(t, load(t, dir))
		if err := savedmodel.Save(t.Context(), dir, export); err != nil {
			t.Errorf("saving after a kill at %q: %v", stage, err)
		}
	}
}

func frozen(t *testing.T, m *savedmodel.Model, key string) (*graph.Graph, *savedmodel.Signature) {
	t.Helper()
	s := must(m.Signature(key))
	def, err := savedmodel.Freeze(t.Context(), m.Session(), s)
	if err != nil {
		t.Fatal(err)
	}
	g := must(importer.FromGraphDef(t.Context(), def))
	same := &savedmodel.Signature{Key: key, Inputs: slices.Clone(s.Inputs), Outputs: slices.Clone(s.Outputs)}
	for _, ports := range [][]savedmodel.Port{same.Inputs, same.Outputs} {
		for i := range ports {
			ports[i].Tensor = must(g.Tensor(ports[i].Tensor.Name()))
		}
	}
	return g, same
}

func TestFreeze(t *testing.T) {
	for dir, calls := range pureCalls() {
		m := load(t, dir)
		for _, c := range calls {
			g, s := frozen(t, m, c.key)
			alone := must(savedmodel.New(t.Context(), g, []*savedmodel.Signature{s}))
			c.check(t, alone)
			c.check(t, alone)
			alone.Close()
		}
	}
	m := load(t, moduleDir)
	for _, key := range []string{"add", "see"} {
		_, err := savedmodel.Freeze(t.Context(), m.Session(), must(m.Signature(key)))
		wantError(t, err, status.FailedPrecondition)
	}
}

func TestFreezeMutableTables(t *testing.T) {
	for name, c := range map[string]struct {
		attrs  []op.MutableHashTableV2Attr
		filled bool
		want   int64
	}{
		"private": {nil, true, 7},
		"shared":  {[]op.MutableHashTableV2Attr{op.MutableHashTableV2SharedName("words")}, true, 7},
		"by name": {[]op.MutableHashTableV2Attr{op.MutableHashTableV2UseNodeNameSharing(true)}, true, 7},
		"empty":   {nil, false, -1},
	} {
		t.Run(name, func(t *testing.T) {
			s := op.NewScope()
			word, table := op.Placeholder(s, tensor.String), op.MutableHashTableV2(s, tensor.String, tensor.Int64, c.attrs...)
			id := op.LookupTableFindV2(s, table, word, op.Const(s, int64(-1)))
			insert := op.LookupTableInsertV2(s, table, op.Const(s, []string{"a", "b"}), op.Const(s, []int64{7, 8}))
			m := must(savedmodel.New(t.Context(), must(s.Finalize()), []*savedmodel.Signature{{
				Key: "find", Inputs: []savedmodel.Port{{Name: "word", Tensor: word}}, Outputs: []savedmodel.Port{{Name: "id", Tensor: id}},
			}}))
			defer m.Close()
			if c.filled {
				must(m.Session().Run(t.Context(), nil, nil, session.Targets(insert)))
			}
			g, signature := frozen(t, m, "find")
			alone := must(savedmodel.New(t.Context(), g, []*savedmodel.Signature{signature}))
			defer alone.Close()
			find := call{"find", values{"word": tensor.Vector("a", "z")}, values{"id": tensor.Vector(c.want, -1)}}
			find.check(t, alone)
			find.check(t, alone)
		})
	}
}

func TestTensorFlowLoadsWhatIsSaved(t *testing.T) {
	python := os.Getenv("WEFT_TF_PYTHON")
	if python == "" {
		t.Skip("set WEFT_TF_PYTHON to a Python that has TensorFlow")
	}
	var requests []map[string]any
	var want [][2]map[string][]float64
	ask := func(dir string, c call) {
		inputs, outputs := map[string]any{}, map[string][]float64{}
		for name, value := range c.in {
			inputs[name] = nested(value)
		}
		for name, value := range c.out {
			var flat []float64
			_ = json.Unmarshal(must(json.Marshal(nested(must(value.Reshape(-1))))), &flat)
			outputs[name] = flat
		}
		requests = append(requests, map[string]any{"dir": dir, "signature": c.key, "inputs": inputs})
		want = append(want, [2]map[string][]float64{outputs, outputs})
	}
	built, initialise := scaler(t, 2)
	initialise()
	ask(save(t, built), scales(2))
	for dir, calls := range pureCalls() {
		m := load(t, dir)
		export := must(m.Export())
		export.Signatures = slices.DeleteFunc(export.Signatures, func(s *savedmodel.Signature) bool { return s.Key == "echo" })
		saved := save(t, export)
		for _, c := range calls {
			ask(saved, c)
			g, s := frozen(t, m, c.key)
			ask(save(t, &savedmodel.Export{Session: must(session.New(g)), Signatures: []*savedmodel.Signature{s}}), c)
		}
		if dir == moduleDir {
			ask(saved, see(6))
		}
	}
	command := exec.CommandContext(t.Context(), python, "../scripts/call_model.py", string(must(json.Marshal(requests))))
	var log strings.Builder
	command.Stderr = &log
	out, err := command.Output()
	var got [][2]map[string][]float64
	if err != nil || json.Unmarshal(out, &got) != nil {
		t.Fatalf("%v\n%s\n%s", err, out, &log)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// nested returns a tensor as nested lists.
func nested(t *tensor.Dense) any {
	if t.Rank() == 0 {
		return t.At(0)
	}
	rows := make([]any, t.Dim(0))
	for i := range rows {
		rows[i] = nested(must(must(t.Slice(i, i+1)).Reshape(t.Dims()[1:]...)))
	}
	return rows
}
