package model

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/tensor"
)

func TestIdentify(t *testing.T) {
	const (
		graphDef   = "\n\x06\n\x01a\x12\x01b"
		savedModel = "\x08\x01\x12\x00"
	)
	for _, c := range []struct {
		file, contents, path, want string
	}{
		{"saved_model.pb", savedModel, ".", "SavedModel"},
		{"saved_model.pb", savedModel, "saved_model.pb", "SavedModel"},
		{"saved_model.pb", graphDef, "saved_model.pb", GraphDefFormat},
		{"graph.bytes", graphDef, "graph.bytes", GraphDefFormat},
		{"frozen.PB", graphDef, ".", GraphDefFormat},
		{"model.onnx", "", ".", "ONNX"},
		{"graph", `node { name: "a" op: "b" }`, "graph", GraphDefFormat},
		{"model.ckpt.meta", "", ".", "checkpoint"},
		{"model.ckpt.meta", "", "model.ckpt", "checkpoint"},
		{"model.META", "", "model.META", "checkpoint"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, c.file), []byte(c.contents), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, f, err := identify(Request{Path: filepath.Join(dir, c.path)}); err != nil || f.name != c.want {
			t.Errorf("%s with %s: got %q, %v; want %s", c.path, c.file, f.name, err, c.want)
		}
	}
}

func TestFolderOfSeveralModels(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.pb", "._a.pb", "b.onnx", "labels.txt"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, _, err := identify(Request{Path: dir}); err == nil || !strings.HasSuffix(err.Error(), ": a.pb, b.onnx") {
		t.Errorf("got %v, want a choice of the two models", err)
	}
}

func TestGuessSignature(t *testing.T) {
	for want, build := range map[string]func(s *op.Scope, x graph.Tensor){
		"graph(x float32[2]) → (y float32[2])": func(s *op.Scope, x graph.Tensor) {
			op.Placeholder(s, tensor.Int32)
			op.Shape(s, x)
			op.Neg(s, op.Const(s, 1))
			op.Neg(s.SubScope("gradients"), op.Abs(s.WithName("y"), x))
		},
		"graph(x float32[2]) → (both float32[1], both:1 float32[1])": func(s *op.Scope, x graph.Tensor) {
			op.Split(s.WithName("both"), op.Const(s, 0), x, 2)
		},
		"graph() → (y int32[])": func(s *op.Scope, _ graph.Tensor) {
			op.Neg(s.WithName("y"), op.Const(s, 1))
		},
		"graph(x float32[2]) → (same float32[2])": func(s *op.Scope, x graph.Tensor) {
			op.Identity(s.WithName("same"), op.Identity(s, x))
		},
	} {
		s := op.NewScope()
		build(s, op.Placeholder(s.WithName("x"), tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(2))))
		g, err := s.Finalize()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, guessSignature(g).String()); diff != "" {
			t.Error(diff)
		}
	}
}
