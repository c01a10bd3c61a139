package onnx_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/onnx"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// withExternalWeight returns a model that adds two floats from a file to its input.
func withExternalWeight(entries ...string) *onnxpb.ModelProto {
	model := withWeight(newModel([]int{2}, newNode("Add", "x,w", "y")), "w", noise(2))
	w := model.Graph.Initializer[0]
	w.RawData, w.DataLocation = nil, onnxpb.TensorProto_EXTERNAL.Enum()
	for i := 0; i < len(entries); i += 2 {
		w.ExternalData = append(w.ExternalData, &onnxpb.StringStringEntryProto{Key: &entries[i], Value: &entries[i+1]})
	}
	return model
}

func TestExternalData(t *testing.T) {
	root, weights := t.TempDir(), tensor.Vector[float32](1, 2, 3).Bytes()
	folder, outside := filepath.Join(root, "model"), filepath.Join(root, "outside.bin")
	if err := errors.Join(os.MkdirAll(filepath.Join(folder, "data"), 0o700), os.WriteFile(outside, weights, 0o600),
		os.WriteFile(filepath.Join(folder, "data", "w.bin"), weights, 0o600)); err != nil {
		t.Fatal(err)
	}
	load := func(entries ...string) (*onnx.Model, error) {
		file := filepath.Join(folder, "m.onnx")
		if err := os.WriteFile(file, must(proto.Marshal(withExternalWeight(entries...))), 0o600); err != nil {
			t.Fatal(err)
		}
		return onnx.LoadFile(t.Context(), file)
	}
	good := []string{"location", "./data/w.bin", "offset", "4", "length", "8"}
	embedded := fstest.MapFS{
		"a/m.onnx": {Data: must(proto.Marshal(withExternalWeight(good...)))}, "a/data/w.bin": {Data: weights},
	}
	for _, m := range []*onnx.Model{
		must(load(good...)), must(onnx.Load(t.Context(), embedded, "a/m.onnx")),
		must(onnx.Import(t.Context(), withExternalWeight(good...), onnx.WithExternalData(os.DirFS(folder)))),
	} {
		checkRun(t, m, []*tensor.Dense{tensor.Vector[float32](10, 20)}, []*tensor.Dense{tensor.Vector[float32](12, 23)})
	}
	for _, c := range []struct {
		entries []string
		code    status.Code
	}{
		{[]string{"location", "../outside.bin"}, status.PermissionDenied},
		{[]string{"location", `data\..\..\outside.bin`}, status.PermissionDenied},
		{[]string{"location", "/" + filepath.ToSlash(outside)}, status.PermissionDenied},
		{[]string{"location", "missing.bin"}, status.NotFound},
		{[]string{"location", "data"}, status.InvalidArgument},
		{[]string{"location", "data/w.bin", "offset", "8"}, status.InvalidArgument},
		{[]string{"location", "data/w.bin", "offset", "-4"}, status.InvalidArgument},
		{[]string{"location", "data/w.bin", "length", "12"}, status.InvalidArgument},
		{nil, status.InvalidArgument},
	} {
		_, err := load(c.entries...)
		wantError(t, err, c.code, `initializer "w"`)
	}
	_, err := onnx.Import(t.Context(), withExternalWeight(good...))
	wantError(t, err, status.FailedPrecondition, "WithExternalData")
	if err := os.Symlink(outside, filepath.Join(folder, "link.bin")); err != nil {
		t.Skip(err)
	}
	if _, err := load("location", "link.bin"); err == nil {
		t.Error("a link led out of the folder")
	}
}

func TestDamagedFiles(t *testing.T) {
	whole := must(proto.Marshal(withWeight(newModel([]int{2}, newNode("Add", "x,w", "y")), "w", noise(2))))
	damaged := [][]byte{[]byte("not a model"), {0x3a, 0xff, 0xff, 0xff, 0xff, 0x07}, {0x3a, 0x02, 0x2a, 0x7f}}
	for size := range len(whole) {
		damaged = append(damaged, whole[:size])
	}
	for _, data := range damaged {
		_, err := onnx.Load(t.Context(), fstest.MapFS{"m.onnx": {Data: data}}, "m.onnx")
		wantError(t, err, status.InvalidArgument, "m.onnx")
	}
	// The size of a pipe says nothing of its contents.
	if _, err := onnx.Load(t.Context(), fstest.MapFS{"m.onnx": {Data: whole, Mode: fs.ModeNamedPipe}}, "m.onnx"); err != nil {
		t.Error(err)
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestWeightsAreKeptOnce(t *testing.T) {
	const layers = 4
	model, weight := newModel([]int{1, 256, 9, 9}, newNode("Identity", "x", "0")), noise(256, 256, 3, 3)
	for i := range 2 * layers { // each weight serves twice
		model.Graph.Node = append(model.Graph.Node,
			newNode("Conv", fmt.Sprintf("%d,w%d", i, i%layers), fmt.Sprint(i+1), intsAttribute("pads", 1, 1, 1, 1)))
		if i < layers {
			withWeight(model, fmt.Sprint("w", i), weight)
		}
	}
	model.Graph.Node = append(model.Graph.Node, newNode("Identity", fmt.Sprint(2*layers), "y"))
	files := fstest.MapFS{"m.onnx": {Data: must(proto.Marshal(model))}}
	before := liveBytes()
	m := must(onnx.Load(t.Context(), files, "m.onnx"))
	if held, once := liveBytes()-before, layers*len(weight.Bytes()); held > once*5/4 {
		t.Errorf("the model holds %d bytes, for weights of %d", held, once)
	}
	runtime.KeepAlive([]any{m, files, model})
}
