package checkpoint_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func matrix(rows int, values ...int32) *tensor.Dense {
	m, _ := tensor.FromSlice(values, rows, len(values)/rows)
	return m
}

func box(t *testing.T, spec string) checkpoint.Slice {
	t.Helper()
	s, err := checkpoint.ParseSlice(spec)
	must(t, err)
	return s
}

// writeSamples writes the bundle "v2" in two shards and the version 1 file "v1", and returns what each holds.
func writeSamples(t *testing.T, system files.System) map[string]map[string]*tensor.Dense {
	t.Helper()
	list, err := variant.ListOfRows(tensor.Vector[float32](1, 2), tensor.ShapeOf())
	must(t, err)
	common := map[string]*tensor.Dense{
		"float": tensor.Vector[float32](1.5, -2), "empty": tensor.Vector[float64](), "bool": tensor.Scalar(true),
		"strings": tensor.Vector("", "weft", strings.Repeat("x", 130)), "complex": tensor.Scalar[complex64](1 + 2i),
	}
	bundled := maps.Clone(common)
	bundled["half"], bundled["list"] = tensor.Scalar(tensor.NewF16(3)), tensor.Scalar(tensor.Box{Value: list})

	first, err := checkpoint.Create(system, "parts/0")
	must(t, err)
	second, err := checkpoint.Create(system, "parts/1")
	must(t, err)
	old := checkpoint.CreateV1(system, "v1")
	for w, tensors := range map[*checkpoint.Writer]map[string]*tensor.Dense{first: bundled, old: common} {
		for name, value := range tensors {
			must(t, w.Add(t.Context(), name, value))
		}
		must(t, w.AddSlice(t.Context(), "sliced", box(t, "2 3 -:0,1"), matrix(2, 1, 4)))
		tensors["sliced"] = matrix(2, 1, 2, 3, 4, 5, 6)
	}
	for _, w := range []*checkpoint.Writer{second, old} {
		must(t, w.AddSlice(t.Context(), "sliced", box(t, "2 3 -:1,2"), matrix(2, 2, 3, 5, 6)))
	}
	must(t, errors.Join(first.Commit(), second.Commit(), old.Commit()))
	must(t, checkpoint.Merge(t.Context(), system, "v2", "parts/0", "parts/1"))
	return map[string]map[string]*tensor.Dense{"v2": bundled, "v1": common}
}

func readAll(ctx context.Context, system files.System, prefix string) (map[string]*tensor.Dense, error) {
	r, err := checkpoint.Open(system, prefix)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	tensors := map[string]*tensor.Dense{}
	for _, name := range r.Names() {
		if tensors[name], err = r.Read(ctx, name); err != nil {
			return nil, err
		}
	}
	return tensors, nil
}

func TestRoundTrip(t *testing.T) {
	folder := t.TempDir()
	samples := writeSamples(t, files.Dir(folder))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(t, errors.Join(w.AddFS(os.DirFS(folder)), w.Close()))
	zipped, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	must(t, err)
	for prefix, want := range samples {
		for _, system := range []files.System{files.Dir(folder), files.Mount(".", zipped)} {
			got, err := readAll(t.Context(), system, prefix)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s: %v %s", prefix, err, diff)
			}
		}
		r, err := checkpoint.Open(files.Dir(folder), prefix)
		must(t, err)
		got, err := r.ReadSlice(t.Context(), "sliced", box(t, "2 3 1,1:0,2"))
		if diff := cmp.Diff(matrix(1, 4, 5), got); errors.Join(err, r.Close()) != nil || diff != "" {
			t.Errorf("%s, across slices: %v %s", prefix, err, diff)
		}
	}
}

func TestDamageGivesAnErrorOrTheRightValues(t *testing.T) {
	folder := t.TempDir()
	samples := writeSamples(t, files.Dir(folder))
	names, err := fs.Glob(os.DirFS(folder), "v*")
	must(t, err)
	memory := fstest.MapFS{}
	for _, name := range names {
		data, err := fs.ReadFile(os.DirFS(folder), name)
		must(t, err)
		memory[name] = &fstest.MapFile{Data: data}
	}
	for name, file := range memory {
		intact := file.Data
		for i := range intact {
			flipped := slices.Clone(intact)
			flipped[i] ^= 0x81
			for _, file.Data = range [][]byte{intact[:i], flipped} {
				got, err := readAll(t.Context(), files.Mount(".", memory), name[:2])
				if !errors.Is(err, status.DataLoss) && !maps.EqualFunc(samples[name[:2]], got, (*tensor.Dense).Equal) {
					t.Fatalf("%s damaged at byte %d gave other values, or the error %v", name, i, err)
				}
			}
		}
		file.Data = intact
	}
}

func TestErrorsSayWhatWouldWork(t *testing.T) {
	dir := files.Dir(t.TempDir())
	writeSamples(t, dir)
	must(t, files.WriteFile(dir, "lfs.index", []byte("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")))
	r, err := checkpoint.Open(dir, "v2")
	must(t, err)
	defer r.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	failure := func(_ any, err error) error { return err }
	for _, test := range []struct {
		err   error
		code  status.Code
		words string
	}{
		{failure(checkpoint.Open(dir, "none")), status.NotFound, "none.index"},
		{failure(checkpoint.Open(dir, "v2.index")), status.DataLoss, "by its prefix, v2"},
		{failure(checkpoint.Open(dir, "lfs")), status.DataLoss, "Git LFS pointer"},
		{failure(r.Read(t.Context(), "floats")), status.NotFound, `did you mean "float"`},
		{failure(r.Read(cancelled, "float")), status.Cancelled, `"float"`},
		{failure(r.ReadSlice(t.Context(), "float", box(t, "3 0,1"))), status.InvalidArgument, "shape [2]"},
		{failure(checkpoint.ParseSlice("4 3,2")), status.InvalidArgument, "size 4"},
		{failure(checkpoint.ParseSlice("4 4 -")), status.InvalidArgument, "must be like"},
		{checkpoint.Merge(t.Context(), dir, "twice", "v2", "v2"), status.InvalidArgument, "saved twice"},
	} {
		if !errors.Is(test.err, test.code) || !strings.Contains(test.err.Error(), test.words) {
			t.Errorf("got %v, want %v with %q", test.err, test.code, test.words)
		}
	}
}

func TestFailedWriteLeavesTheOldCheckpoint(t *testing.T) {
	dir := files.Dir(t.TempDir())
	want := map[string]*tensor.Dense{"a": tensor.Scalar[int32](1)}
	must(t, checkpoint.Write(t.Context(), dir, "m", want))
	err := checkpoint.Write(t.Context(), dir, "m", map[string]*tensor.Dense{
		"a": tensor.Scalar[int32](2), "b": tensor.Scalar(new(tensor.Handle)),
	})
	if !errors.Is(err, status.Unimplemented) {
		t.Fatalf("saving a handle gave %v, want Unimplemented", err)
	}
	got, err := readAll(t.Context(), dir, "m")
	names, _ := files.Glob(dir, "*")
	if diff := cmp.Diff(want, got); err != nil || diff != "" || len(names) != 2 {
		t.Errorf("the folder has %v: %v %s", names, err, diff)
	}
}

func TestLatest(t *testing.T) {
	dir := files.Dir(t.TempDir())
	must(t, checkpoint.Write(t.Context(), dir, "run/m-7", nil))
	for stated, want := range map[string]string{"m-7": "run/m-7", "/trainer/m-7": "run/m-7",
		"/trainer/m-8": "/trainer/m-8"} {
		must(t, checkpoint.WriteState(dir, "run", &tfpb.CheckpointState{ModelCheckpointPath: stated}))
		if got, err := checkpoint.Latest(dir, "run"); err != nil || got != want {
			t.Errorf("%s: got %q, %v, want %q", stated, got, err, want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	dir := files.Dir(b.TempDir())
	weights := tensor.Vector(make([]float32, 16<<20)...)
	must(b, checkpoint.Write(b.Context(), dir, "m", map[string]*tensor.Dense{"w": weights}))
	b.SetBytes(int64(len(weights.Bytes())))
	for b.Loop() {
		_, err := readAll(b.Context(), dir, "m")
		must(b, err)
	}
}
