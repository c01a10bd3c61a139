package caffe2_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func sample[T int8 | int16 | int32 | int64 | uint8 | uint16 | float32 | float64]() *tensor.Dense {
	minusThree := -3
	return shaped([]T{0, 1, 2, 100, T(minusThree), 5}, 2, 3)
}

// samples are the blobs of scripts/caffe2_files.py.
func samples() map[string]any {
	var halves []tensor.F16
	for _, v := range tensor.MustData[float32](sample[float32]()) {
		halves = append(halves, tensor.NewF16(v))
	}
	return map[string]any{
		"float16": shaped(halves, 2, 3), "float32": sample[float32](), "float64": sample[float64](),
		"int8": sample[int8](), "int16": sample[int16](), "int32": sample[int32](), "int64": sample[int64](),
		"uint8": sample[uint8](), "uint16": sample[uint16](),
		"bool":   shaped([]bool{false, true, true, true, true, true}, 2, 3),
		"scalar": tensor.Scalar[float32](1.5), "empty": shaped([]float32{}, 0, 3),
		"words": tensor.Vector("warp", "", "weft"), "text": "a string",
	}
}

func dbArgs(kind, name string, more ...*caffe2pb.Argument) []*caffe2pb.Argument {
	return append(more, caffe2.Arg("db_type", kind), caffe2.Arg("db", name))
}

func TestReadsCaffe2sFiles(t *testing.T) {
	w := caffe2.NewWorkspace(caffe2.WithReadOnlyFolder("testdata/files"))
	for name := range samples() {
		check(t, w.Deserialize(name, must(os.ReadFile("testdata/files/"+name+".pb"))(t)))
	}
	holds(t, w, samples())
	w.Reset()
	check(t, w.RunOperator(t.Context(), caffe2.Op("Load", nil, nil,
		dbArgs("minidb", "blobs.minidb", caffe2.Arg("load_all", true))...), 1))
	holds(t, w, samples())
}

func saveSamples(t *testing.T, folder, kind string) *caffe2.Workspace {
	t.Helper()
	w := caffe2.NewWorkspace(caffe2.WithRootFolder(folder))
	for name, value := range samples() {
		check(t, w.Feed(name, value))
	}
	check(t, w.RunOperator(t.Context(), caffe2.Op("Save", w.Blobs(), nil,
		dbArgs(kind, "blobs."+kind, caffe2.Arg("chunk_size", 4))...), 2))
	return w
}

func TestCaffe2ReadsOurFiles(t *testing.T) {
	python := os.Getenv("WEFT_CAFFE2_PYTHON")
	if python == "" {
		t.Skip("set WEFT_CAFFE2_PYTHON to a Python that has Caffe2")
	}
	folder := t.TempDir()
	w := saveSamples(t, folder, "minidb")
	for name := range samples() {
		check(t, os.WriteFile(filepath.Join(folder, name+".pb"), must(w.Serialize(name))(t), 0o600))
	}
	if out, err := exec.CommandContext(t.Context(), python, "../scripts/caffe2_files.py", "check",
		folder).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestSaveAndLoad(t *testing.T) {
	for _, kind := range []string{"minidb", "bbolt"} {
		t.Run(kind, func(t *testing.T) {
			folder := t.TempDir()
			w := saveSamples(t, folder, kind)
			load := func(outputs []string, args ...*caffe2pb.Argument) error {
				return w.RunOperator(t.Context(), caffe2.Op("Load", nil, outputs,
					dbArgs(kind, filepath.Join(folder, "blobs."+kind), args...)...), 1)
			}
			check(t, w.Feed("opaque", struct{}{}))
			err := w.RunOperator(t.Context(), caffe2.Op("Save", names("bool opaque"), nil, dbArgs(kind, "blobs."+kind)...), 1)
			fails(t, err, status.InvalidArgument, "opaque")

			w.Reset() // The failure has left the earlier database whole.
			check(t, load(slices.Collect(maps.Keys(samples()))))
			holds(t, w, samples())
			check(t, load(names("renamed"), caffe2.Arg("source_blob_names", names("words"))))
			check(t, load(names("real64"), caffe2.Arg("strip_prefix", "float"), caffe2.Arg("add_prefix", "real")))
			holds(t, w, map[string]any{"renamed": samples()["words"], "real64": samples()["float64"]})
			fails(t, load(names("absent")), status.NotFound, "absent")
			check(t, load(names("absent"), caffe2.Arg("allow_incomplete", true)))
			same(t, len(must(os.ReadDir(folder))(t)), 1)
		})
	}
}

func TestSaveStaysInTheRootFolder(t *testing.T) {
	outside, root := t.TempDir(), t.TempDir()
	paths := []string{"../escaped", filepath.Join(outside, "escaped")}
	if os.Symlink(outside, filepath.Join(root, "link")) == nil {
		paths = append(paths, "link/escaped")
	}
	save := func(path string, options ...caffe2.Option) error {
		w := caffe2.NewWorkspace(options...)
		check(t, w.Feed("x", "text"))
		return w.RunOperator(t.Context(), caffe2.Op("Save", names("x"), nil, dbArgs("minidb", path)...), 1)
	}
	for _, path := range paths {
		if save(path, caffe2.WithRootFolder(root)) == nil {
			t.Errorf("saved to %s", path)
		}
	}
	fails(t, save("inside"), status.PermissionDenied, "WithRootFolder")
	fails(t, save("inside", caffe2.WithReadOnlyFolder(root)), status.PermissionDenied, "WithRootFolder")
	same(t, len(must(os.ReadDir(outside))(t)), 0)
}

func TestDeserializeChunks(t *testing.T) {
	chunk := func(size, begin, end int64, values ...float32) []byte {
		return must(proto.Marshal(&caffe2pb.BlobProto{Type: new("Tensor"), Tensor: &caffe2pb.TensorProto{
			Dims: []int64{size}, FloatData: values, Segment: &caffe2pb.TensorProto_Segment{Begin: &begin, End: &end},
		}}))(t)
	}
	w := caffe2.NewWorkspace()
	check(t, w.Deserialize("x", chunk(3, 2, 3, 3), chunk(3, 0, 2, 1, 2)))
	for name, chunks := range map[string][][]byte{
		"none":         nil,
		"a gap":        {chunk(3, 0, 1, 1), chunk(3, 2, 3, 3)},
		"an overlap":   {chunk(3, 0, 2, 1, 2), chunk(3, 1, 2, 2)},
		"two shapes":   {chunk(3, 0, 2, 1, 2), chunk(4, 2, 4, 3, 4)},
		"few values":   {chunk(3, 0, 3, 1)},
		"out of range": {chunk(1, -1, 0, 1)},
		"a huge claim": {chunk(1<<50, 0, 1, 1)},
	} {
		t.Run(name, func(t *testing.T) { fails(t, w.Deserialize("x", chunks...), status.DataLoss, `blob "x"`) })
	}
	holds(t, w, map[string]any{"x": floats(1, 2, 3)})
}
