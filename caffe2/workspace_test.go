package caffe2_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func names(list string) []string             { return strings.Fields(list) }
func floats(values ...float32) *tensor.Dense { return tensor.Vector(values...) }

func shaped[T tensor.Element](values []T, dims ...int) *tensor.Dense {
	t, err := tensor.FromSlice(values, dims...)
	if err != nil {
		panic(err)
	}
	return t
}

func do(opType, inputs, outputs string, args ...*caffe2pb.Argument) *caffe2pb.OperatorDef {
	return caffe2.Op(opType, names(inputs), names(outputs), args...)
}

func netOf(ops ...*caffe2pb.OperatorDef) *caffe2pb.NetDef {
	return &caffe2pb.NetDef{Name: new("net"), Op: ops}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func holds(t *testing.T, w *caffe2.Workspace, want map[string]any) {
	t.Helper()
	got := map[string]any{}
	for name := range want {
		got[name] = must(w.Fetch(name))(t)
	}
	same(t, got, want)
}

func fails(t *testing.T, err error, code status.Code, text string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%v), want %v with %q", err, status.CodeOf(err), code, text)
	}
}

func second[T any](_ T, err error) error { return err }

func TestBlobs(t *testing.T) {
	w, fed := caffe2.NewWorkspace(), floats(1, 2)
	values := map[string]any{"tensor": fed, "text": "abc", "words": tensor.Vector("a", "bc"), "other": []int{1}}
	sizes := map[string]int{}
	for name, value := range values {
		check(t, w.Feed(name, value))
		sizes[name] = must(w.BlobSize(name))(t)
	}
	same(t, sizes, map[string]int{"tensor": 8, "text": 3, "words": 3, "other": 0})

	tensor.MustData[float32](fed)[0] = 9
	tensor.MustData[float32](must(w.FetchTensor("tensor"))(t))[1] = 9
	w.CreateBlob("tensor")
	w.CreateBlob("empty")
	check(t, w.ResetBlob("text"))
	holds(t, w, map[string]any{"tensor": floats(1, 2), "other": []int{1}, "empty": nil, "text": nil})

	same(t, []bool{w.RemoveBlob("words"), w.RemoveBlob("words"), w.Has("words")}, []bool{true, false, false})
	fails(t, second(w.Fetch("tenser")), status.NotFound, `did you mean "tensor"`)
	fails(t, second(w.FetchTensor("other")), status.InvalidArgument, "[]int")
	fails(t, w.Feed("x", (*tensor.Dense)(nil)), status.InvalidArgument, "nil")
}

func TestChildSharesItsParentsBlobs(t *testing.T) {
	parent := workspaceWith(t, map[string]*tensor.Dense{"x": floats(1)})
	child := parent.NewChild()
	check(t, child.RunNetOnce(t.Context(), netOf(do("Add", "x x", "x"), do("Negative", "x", "y"))))
	holds(t, parent, map[string]any{"x": floats(2)})
	same(t, [][]string{parent.Blobs(), child.LocalBlobs(), child.Blobs()}, [][]string{{"x"}, {"y"}, {"x", "y"}})
}

func TestWorkspaces(t *testing.T) {
	set := caffe2.NewWorkspaces(caffe2.WithRootFolder("a"))
	fails(t, second(set.Switch("other", false)), status.NotFound, "other")
	must(set.Switch("other", true))(t).CreateBlob("x")
	current, name := set.Current()
	same(t, []any{name, current.Has("x"), current.RootFolder()}, []any{"other", true, "a"})
	current = set.Reset(caffe2.WithRootFolder("b"))
	same(t, []any{set.Names(), current.Has("x"), current.RootFolder()}, []any{names("default other"), false, "b"})
}
