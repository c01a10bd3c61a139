package pool_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/pool"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const negation = `
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "z" op: "Square" input: "y" attr { key: "T" value { type: DT_FLOAT } } }`

// onnxModel returns a model from x to y.
func onnxModel(t *testing.T, body string) []byte {
	m := new(onnxpb.ModelProto)
	if err := prototext.Unmarshal([]byte(`ir_version: 8 opset_import { version: 17 } graph {`+body+`
		input { name: "x" type { tensor_type { elem_type: 1 } } }
		output { name: "y" type { tensor_type { elem_type: 1 } } } }`), m); err != nil {
		t.Fatal(err)
	}
	return must(proto.Marshal(m))
}

func TestPackages(t *testing.T) {
	dir := t.TempDir()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	err := errors.Join(os.CopyFS(filepath.Join(dir, "outer", "inner"), os.DirFS(moduleDir)),
		w.AddFS(os.DirFS(filepath.Join(dir, "outer"))), w.Close(),
		os.CopyFS(dir, fstest.MapFS{
			"model.zip": {Data: archive.Bytes()}, "graph/g.pbtxt": {Data: []byte(negation)},
			"onnx/m.onnx": {Data: onnxModel(t, `node { op_type: "Neg" input: "x" output: "y" }`)},
		}))
	if err != nil {
		t.Fatal(err)
	}
	float := tensor.Vector[float32]
	word, id := values{"word": tensor.Vector("two")}, values{"output_0": tensor.Vector[int64](2)}
	for _, c := range []struct {
		name, key string
		options   []pool.Option
		in, want  values
	}{
		{"outer/inner", "words", nil, word, id},
		{"model.zip", "words", nil, word, id},
		{"graph", "", nil, values{"x": float(3)}, values{"z": float(9)}},
		{"graph/g.pbtxt", "k", []pool.Option{pool.WithSignature("k", []string{"x"}, []string{"y"})}, values{"x": float(3)}, values{"y": float(-3)}},
		{"onnx", "", nil, values{"x": float(3)}, values{"y": float(-3)}},
		{"onnx/m.onnx", "", nil, values{"x": float(3)}, values{"y": float(-3)}},
	} {
		got, err := open(t, filepath.Join(dir, c.name), c.options...).Call(t.Context(), c.key, c.in)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.name, err, diff)
		}
	}
}

func TestResolver(t *testing.T) {
	bare := fstest.MapFS{"saved_model.pb": {Data: must(os.ReadFile(moduleDir + "/saved_model.pb"))}}
	if _, err := pool.Load(t.Context(), bare); !errors.Is(err, status.NotFound) {
		t.Errorf("without its asset, the model gave %v", err)
	}
	p := must(pool.Load(t.Context(), bare, pool.WithInstances(1), pool.WithResolver(os.DirFS(moduleDir).Open)))
	defer p.Close()
	wantCounts(t, p, 0)
}

const fileReader = `
node { name: "name" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
node { name: "text" op: "ReadFile" input: "name" }`

func TestWhatAGraphDefReads(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"package/g.pbtxt": {Data: []byte(fileReader)}, "package/own": {Data: []byte("packed")}, "outside": {},
	}); err != nil {
		t.Fatal(err)
	}
	resolver := []pool.Option{pool.WithResolver(func(string) (fs.File, error) {
		return fstest.MapFS{"file": {Data: []byte("resolved")}}.Open("file")
	})}
	for _, c := range []struct {
		model      string
		options    []pool.Option
		name, want string // an empty want is a refusal
	}{
		{"package", nil, "own", "packed"},
		{"package", nil, "../outside", ""},
		{"package", nil, filepath.Join(dir, "outside"), ""},
		{"package/g.pbtxt", nil, "own", ""},
		{"package", resolver, "own", "packed"},
		{"package", resolver, "other", "resolved"},
		{"package", resolver, "/data/words.txt", "resolved"},
	} {
		out, err := open(t, filepath.Join(dir, c.model), c.options...).Call(t.Context(), "", values{"name": tensor.Scalar(c.name)})
		if (err != nil) != (c.want == "") || err == nil && out["text"].At(0) != c.want {
			t.Errorf("%s reading %s: got %v, %v, want %q", c.model, c.name, out, err, c.want)
		}
	}
}

func TestONNXWeightsInAnotherFile(t *testing.T) {
	model := &fstest.MapFile{Data: onnxModel(t, `node { op_type: "Mul" input: ["x", "w"] output: "y" }
		initializer { name: "w" data_type: 1 dims: 1 data_location: EXTERNAL external_data { key: "location" value: "w.bin" } }`)}
	weights := fstest.MapFS{"w.bin": {Data: tensor.Vector[float32](5).Bytes()}}
	zipped := func(fsys fs.FS) fs.FS {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		if err := errors.Join(w.AddFS(fsys), w.Close()); err != nil {
			t.Fatal(err)
		}
		return must(zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len())))
	}
	bare := zipped(fstest.MapFS{"m.onnx": model})
	if _, err := pool.Load(t.Context(), bare); !errors.Is(err, status.NotFound) {
		t.Errorf("without its weights, the model gave %v", err)
	}
	for name, p := range map[string]*pool.Pool{
		"packed":   must(pool.Load(t.Context(), zipped(fstest.MapFS{"in/m.onnx": model, "in/w.bin": weights["w.bin"]}))),
		"resolved": must(pool.Load(t.Context(), bare, pool.WithResolver(weights.Open))),
	} {
		got, err := p.Call(t.Context(), "", values{"x": tensor.Vector[float32](3)})
		if diff := cmp.Diff(values{"y": tensor.Vector[float32](15)}, got); errors.Join(err, p.Close()) != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		fsys   fs.FS
		option pool.Option
	}{
		"two models":   {fstest.MapFS{"a.pb": {}, "b.onnx": {}}, pool.WithQueue(0)},
		"no instances": {os.DirFS(moduleDir), pool.WithInstances(0)},
		"no users":     {os.DirFS(moduleDir), pool.WithConcurrency(0)},
		"no files":     {nil, pool.WithQueue(0)},
	} {
		if _, err := pool.Load(t.Context(), c.fsys, c.option); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
