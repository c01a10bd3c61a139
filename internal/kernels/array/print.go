package array

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// maxSummaryBytes bounds the text of one summary, however many elements are asked for.
const maxSummaryBytes = 16 << 20

// summarizeData shows each input after the first in brackets, with at most limit elements unless that is negative.
func summarizeData(c *kernel.Call, limit int, separator string) string {
	var s summary
	for i := 1; i < c.NumIn(); i++ {
		if i > 1 {
			s.WriteString(separator)
		}
		s.t, s.next, s.limit = c.In(i), 0, c.In(i).Len()
		if limit >= 0 {
			s.limit = min(s.limit, limit)
		}
		s.WriteByte('[')
		s.block(s.t.Dims())
		if s.next < s.t.Len() {
			s.WriteString("...")
		}
		s.WriteByte(']')
	}
	return s.String()
}

// A summary writes the leading elements of a tensor on one line.
type summary struct {
	strings.Builder
	t           *tensor.Dense
	next, limit int
}

func (s *summary) more() bool { return s.next < s.limit && s.Len() < maxSummaryBytes }

func (s *summary) block(dims []int) {
	if len(dims) > 1 {
		for i := 0; i < dims[0] && s.more(); i++ {
			s.WriteByte('[')
			s.block(dims[1:])
			s.WriteByte(']')
		}
		return
	}
	for i := range shapes.Product(dims) {
		if !s.more() {
			if s.t.Rank() > 1 && i > 0 {
				s.WriteString("...")
			}
			return
		}
		if i > 0 {
			s.WriteByte(' ')
		}
		s.element(s.t.At(s.next))
		s.next++
	}
}

func (s *summary) element(value any) {
	switch v := value.(type) {
	case string:
		quoted := strconv.Quote(v)
		s.WriteString(quoted[1 : len(quoted)-1])
	case bool:
		if v {
			s.WriteByte('1')
		} else {
			s.WriteByte('0')
		}
	default:
		fmt.Fprint(s, v)
	}
}

// newPrint outputs its first input and logs the others, the first first_n times unless that is negative.
func newPrint(n *kernel.Node) (kernel.Func, error) {
	message, times, limit := n.String("message"), int64(n.Int("first_n")), n.Int("summarize")
	calls := kernel.State(n, func() *atomic.Int64 { return new(atomic.Int64) })
	return func(c *kernel.Call) error {
		if times < 0 || calls.Add(1) <= times {
			fmt.Fprintln(c.Log(), message+summarizeData(c, limit, ""))
		}
		return forward(c)
	}, nil
}

// newPrintV2 writes a string to the session's log, which stands for every standard stream, or appends it to a file.
func newPrintV2(n *kernel.Node) (kernel.Func, error) {
	stream, end := n.String("output_stream"), n.String("end")
	path, toFile := strings.CutPrefix(stream, "file://")
	streams := []string{"stdout", "stderr", "log(info)", "log(warning)", "log(error)"}
	if !toFile && !slices.Contains(streams, stream) {
		return nil, args.Invalid("output_stream must be file://PATH or one of %q, not %q", streams, stream)
	}
	return func(c *kernel.Call) error {
		text, err := args.Scalar[string](c.In(0), "input")
		if err != nil {
			return err
		}
		if toFile {
			return appendToFile(c, path, text+end)
		}
		fmt.Fprint(c.Log(), text, end)
		return nil
	}, nil
}

// appending keeps two prints from losing each other's text.
var appending sync.Mutex

// appendToFile replaces a file with a longer copy, since a session's file system cannot write in place.
func appendToFile(c *kernel.Call, path, text string) error {
	system, err := c.Files()
	if err != nil {
		return err
	}
	appending.Lock()
	defer appending.Unlock()
	content, err := files.ReadFile(system, path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = files.WriteFile(system, path, append(content, text...))
	}
	return status.Convert(err)
}

// timestamp outputs the seconds since the Unix epoch.
func timestamp(c *kernel.Call) error {
	return kernel.SetScalar(c, 0, float64(time.Now().UnixMicro())/1e6)
}
