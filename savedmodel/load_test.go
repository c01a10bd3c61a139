package savedmodel_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// scripts/make_models.py writes the models under testdata.
const (
	moduleDir    = "testdata/module"
	estimatorDir = "testdata/estimator"
)

type values = map[string]*tensor.Dense

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func matrix(rows int, data ...float32) *tensor.Dense {
	return must(tensor.FromSlice(data, rows, len(data)/rows))
}

func load(t *testing.T, dir string, options ...savedmodel.Option) *savedmodel.Model {
	t.Helper()
	m, err := savedmodel.LoadDir(t.Context(), dir, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func wantError(t *testing.T, err error, code status.Code, parts ...string) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Fatalf("got %v (%v), want %v", err, status.CodeOf(err), code)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not say %q", err, part)
		}
	}
}

type call struct {
	key     string
	in, out values
}

func (c call) check(t *testing.T, m *savedmodel.Model) {
	t.Helper()
	got, err := m.Call(t.Context(), c.key, c.in)
	if diff := cmp.Diff(c.out, got); err != nil || diff != "" {
		t.Errorf("signature %q: %v\n%s", c.key, err, diff)
	}
}

// pureCalls change no state.
func pureCalls() map[string][]call {
	words, ids := values{"word": tensor.Vector("two", "other", "zero")}, tensor.Vector[int64](2, -1, 0)
	return map[string][]call{
		moduleDir: {
			{"serving_default", values{"x": matrix(1, 1, 2)}, values{"y": matrix(1, 12, 26), "sum": tensor.Vector[float32](3)}},
			{"words", words, values{"output_0": ids}},
			{"power", values{"n": tensor.Scalar[int32](3)}, values{"output_0": tensor.Vector[float32](8, 27)}},
		},
		estimatorDir: {
			{"serving_default", values{"x": matrix(2, 2, 4)}, values{"y": matrix(2, 3, 4)}},
			{"words", words, values{"id": ids}},
			{"loop", values{"x": matrix(1, 8)}, values{"y": matrix(1, 4.5)}},
		},
	}
}

func inMemory(dir string) fstest.MapFS {
	copied := fstest.MapFS{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			copied[name] = &fstest.MapFile{Data: must(os.ReadFile(filepath.Join(dir, name)))}
		}
		return nil
	})
	return copied
}

// edited returns a model after a change to its message, in text form.
func edited(dir string, edit func(*tfpb.MetaGraphDef)) fstest.MapFS {
	folder, model := inMemory(dir), new(tfpb.SavedModel)
	if err := proto.Unmarshal(folder["saved_model.pb"].Data, model); err != nil {
		panic(err)
	}
	edit(model.MetaGraphs[0])
	delete(folder, "saved_model.pb")
	folder["saved_model.pbtxt"] = &fstest.MapFile{Data: must(prototext.Marshal(model))}
	return folder
}

func TestLoadFromEachSource(t *testing.T) {
	for dir, calls := range pureCalls() {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		if err := errors.Join(w.AddFS(os.DirFS(dir)), w.Close()); err != nil {
			t.Fatal(err)
		}
		sources := map[string]fs.FS{
			"folder": os.DirFS(dir),
			"zip":    must(zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))),
			"text":   edited(dir, func(*tfpb.MetaGraphDef) {}),
		}
		for name, fsys := range sources {
			t.Run(dir+"/"+name, func(t *testing.T) {
				m, err := savedmodel.Load(t.Context(), fsys)
				if err != nil {
					t.Fatal(err)
				}
				defer m.Close()
				for _, c := range calls {
					c.check(t, m)
				}
			})
		}
	}
}

func TestTags(t *testing.T) {
	legacy := load(t, estimatorDir, savedmodel.WithTags("legacy", "serve"))
	pureCalls()[estimatorDir][1].check(t, legacy)
	if keys := load(t, estimatorDir, savedmodel.WithTags()).SignatureKeys(); len(keys) > 0 {
		t.Errorf("the meta graph without tags has the signatures %q", keys)
	}
	_, err := savedmodel.LoadDir(t.Context(), estimatorDir, savedmodel.WithTags("gpu"))
	wantError(t, err, status.NotFound, `["gpu"]`, `"legacy"`)
}

func TestLoadIntoGraph(t *testing.T) {
	g := graph.New()
	if m := load(t, moduleDir, savedmodel.WithGraph(g)); m.Graph() != g || len(g.GraphDef().GetLibrary().GetFunction()) < 10 {
		t.Error("the graph lacks the model's functions")
	}
}

func TestSoftPlacement(t *testing.T) {
	m := must(savedmodel.Load(t.Context(), edited(estimatorDir, func(def *tfpb.MetaGraphDef) {
		for _, node := range def.GraphDef.Node {
			node.Device = "/job:ps/task:3/device:GPU:1"
		}
	})))
	defer m.Close()
	pureCalls()[estimatorDir][0].check(t, m)
}

func TestLoadMetaGraph(t *testing.T) {
	for _, c := range [][2]string{
		{"model.meta", ""}, {"model.meta", "testdata/checkpoint/model"},
		{"older.meta", ""}, {"older.meta", "testdata/checkpoint/older-?????-of-00001"}, {"older.meta", "testdata/checkpoint/older"},
	} {
		m, err := savedmodel.LoadMetaGraph(t.Context(), "testdata/checkpoint/"+c[0], c[1])
		if err != nil {
			t.Fatal(err)
		}
		got, err := m.Session().RunNames(t.Context(), values{"x": matrix(1, 2)}, []string{"y"})
		if err != nil || !got[0].Equal(matrix(1, 3)) {
			t.Errorf("%q: got %v, %v", c, got, err)
		}
		m.Close()
	}
}

func TestPublishedSessionBundle(t *testing.T) {
	dir := os.Getenv("WEFT_CHECKPOINTS")
	if dir == "" {
		t.Skip("set WEFT_CHECKPOINTS to a folder of checkpoints")
	}
	m := must(savedmodel.LoadMetaGraph(t.Context(), filepath.Join(dir, "half_plus_two_v1", "export.meta"), ""))
	defer m.Close()
	got, err := m.Session().RunNames(t.Context(), values{"x": matrix(2, 0, 3)}, []string{"y"})
	if err != nil || !got[0].Equal(matrix(2, 2, 3.5)) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestSaysWhatElseItIs(t *testing.T) {
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
	file := func(data string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(data)} }
	unfetched := inMemory(moduleDir)
	unfetched["variables/variables.data-00000-of-00001"] = file(pointer)
	for _, c := range []struct {
		folder fstest.MapFS
		path   string
		code   status.Code
		says   string
	}{
		{fstest.MapFS{"m.keras": file("PK\x03\x04")}, "m.keras", status.InvalidArgument, ".export("},
		{fstest.MapFS{"m.h5": file("\x89HDF\r\n\x1a\n")}, "m.h5", status.InvalidArgument, "HDF5"},
		{fstest.MapFS{"m.h5": file("\x89HDF\r\n\x1a\n")}, ".", status.NotFound, "HDF5"},
		{fstest.MapFS{"m.tflite": file("\x1c\x00\x00\x00TFL3")}, "m.tflite", status.InvalidArgument, "TensorFlow Lite"},
		{fstest.MapFS{"saved_model.pb": file(pointer)}, ".", status.FailedPrecondition, "git lfs pull"},
		{unfetched, ".", status.FailedPrecondition, "git lfs pull"},
		{fstest.MapFS{"1/saved_model.pb": file(""), "2/saved_model.pb": file("")}, ".", status.NotFound, `one of ["1" "2"]`},
		{fstest.MapFS{"saved_model.pb": file("")}, "saved_model.pb", status.InvalidArgument, "load its folder"},
		{fstest.MapFS{"model.meta": file("")}, ".", status.NotFound, "LoadMetaGraph"},
		{fstest.MapFS{}, "missing", status.NotFound, "no such folder"},
	} {
		t.Run(c.says, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, c.folder); err != nil {
				t.Fatal(err)
			}
			_, err := savedmodel.LoadDir(t.Context(), filepath.Join(dir, c.path))
			wantError(t, err, c.code, c.says)
		})
	}
}

func TestUnsavedVariables(t *testing.T) {
	m := load(t, "testdata/unsaved")
	s := must(m.Signature(""))
	wantError(t, m.Check(t.Context(), s), status.FailedPrecondition, "never saved", "model.export")
	_, err := m.Run(t.Context(), s, []*tensor.Dense{matrix(1, 1, 2)})
	wantError(t, err, status.FailedPrecondition, "never saved", "model.export")
}

func TestReadsOnlyItsOwnFolder(t *testing.T) {
	parent := t.TempDir()
	dir, outside := filepath.Join(parent, "model"), filepath.Join(parent, "outside")
	if err := errors.Join(os.CopyFS(dir, os.DirFS(moduleDir)), os.WriteFile(outside, []byte("x"), 0o600)); err != nil {
		t.Fatal(err)
	}
	run := func(m *savedmodel.Model, name string, write bool) error {
		s := op.NewScopeWithGraph(m.Graph())
		path := op.Const(s, filepath.ToSlash(name))
		target := op.ReadFile(s, path).Op
		if write {
			target = op.WriteFile(s, path, path)
		}
		_, err := m.Run(t.Context(), &savedmodel.Signature{Targets: []*graph.Operation{target}}, nil)
		return err
	}
	m := load(t, dir)
	wantError(t, run(m, outside, false), status.PermissionDenied)
	wantError(t, run(m, filepath.Join(dir, "new"), true), status.PermissionDenied)
	trusted := load(t, dir, savedmodel.WithFiles(files.Dir(parent)))
	if err := errors.Join(run(m, m.Assets()[0].Path, false), run(trusted, outside, true)); err != nil {
		t.Error(err)
	}
	_, err := savedmodel.Load(t.Context(), edited(moduleDir, func(def *tfpb.MetaGraphDef) {
		def.AssetFileDef[0].Filename = "../../outside"
	}))
	wantError(t, err, status.InvalidArgument, "outside the model's folder")
}

func TestLoadStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := savedmodel.LoadDir(ctx, moduleDir)
	wantError(t, err, status.Cancelled)
}
