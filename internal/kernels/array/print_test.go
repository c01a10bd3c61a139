package array

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/files"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestAssertMessage(t *testing.T) {
	cube := shaped(vector(0, 1, 2, 3, 4, 5, 6, 7), 2, 2, 2)
	for _, test := range []struct {
		data      *tensor.Dense
		summarize int
		want      string
	}{
		{cube, 3, "[[[0 1][2...]]...]"},
		{cube, 4, "[[[0 1][2 3]]...]"},
		{cube, -1, "[[[0 1][2 3]][[4 5][6 7]]]"},
		{cube, 0, "[...]"},
		{tensor.Vector[float32](1.5, 1e-9, 3, 4), 3, "[1.5 1e-09 3...]"},
		{tensor.Vector(true, false), 3, "[1 0]"},
		{tensor.Scalar("a\nb"), 3, `[a\nb]`},
		{noise(tensor.Int32, 0, 2), 3, "[]"},
	} {
		h := newHarness(t, "Assert", attrs{"T": []tensor.DType{test.data.DType()}, "summarize": test.summarize})
		_, err := h.try(tensor.Scalar(false), test.data)
		if want := "assertion failed: " + test.want; !errors.Is(err, status.InvalidArgument) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPrintStopsAfterFirstN(t *testing.T) {
	h := newHarness(t, "Print", attrs{"T": tensor.Int32, "U": []tensor.DType{tensor.Int32}, "message": "at ", "first_n": 2})
	for i := range int32(3) {
		h.run(t, scalar(0), vector(i, 9))
	}
	if diff := cmp.Diff("at [0 9]\nat [1 9]\n", h.log.String()); diff != "" {
		t.Errorf("log (-want +got):\n%s", diff)
	}
}

func TestPrintV2AppendsToFile(t *testing.T) {
	h := newHarness(t, "PrintV2", attrs{"output_stream": "file://log.txt", "end": ";"})
	if _, err := h.try(tensor.Scalar("no")); !errors.Is(err, status.PermissionDenied) {
		t.Errorf("without a file system: got error %v, want PermissionDenied", err)
	}
	system := files.Dir(t.TempDir())
	h.call.Run.Env.Files = system
	h.run(t, tensor.Scalar("a"))
	h.run(t, tensor.Scalar("b"))
	if got, err := files.ReadFile(system, "log.txt"); string(got) != "a;b;" {
		t.Errorf("got %q and error %v, want a;b;", got, err)
	}
}
