package status_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"

	"github.com/weft/weft/status"
)

func TestCodeOf(t *testing.T) {
	missing := status.Errorf(status.NotFound, "no such table")
	for _, c := range []struct {
		err  error
		want status.Code
	}{
		{nil, status.OK},
		{io.EOF, status.Unknown},
		{status.Aborted, status.Aborted},
		{missing, status.NotFound},
		{fmt.Errorf("loading: %w", missing), status.NotFound},
		{status.Wrapf(missing, "loading"), status.NotFound},
		{status.Errorf(status.DataLoss, "index: %w", missing), status.DataLoss},
		{context.Canceled, status.Cancelled},
		{context.DeadlineExceeded, status.DeadlineExceeded},
		{&fs.PathError{Op: "open", Path: "x", Err: fs.ErrPermission}, status.PermissionDenied},
	} {
		if got := status.CodeOf(c.err); got != c.want {
			t.Errorf("CodeOf(%v) = %v, want %v", c.err, got, c.want)
		}
		if got := status.Convert(c.err); c.err != nil && (!errors.Is(got, c.want) || !errors.Is(got, c.err)) {
			t.Errorf("Convert(%v) does not match both %v and its cause", c.err, c.want)
		}
	}
}

func Example() {
	err := status.Wrapf(status.Errorf(status.InvalidArgument, "axis 3 is out of range"), "op %q", "sum")
	fmt.Println(err)
	fmt.Println(errors.Is(err, status.InvalidArgument), status.CodeOf(err))
	// Output:
	// op "sum": axis 3 is out of range
	// true InvalidArgument
}
