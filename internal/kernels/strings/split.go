package strings

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// tokens counts the tokens of a sparse matrix, and stores them too if it has room.
type tokens struct {
	indices            []int64
	values             []string
	row, column, total int
}

func (t *tokens) add(token string) {
	if t.total < len(t.values) {
		t.indices[2*t.total], t.indices[2*t.total+1], t.values[t.total] = int64(t.row), int64(t.column), token
	}
	t.column++
	t.total++
}

// splitAll outputs the sparse matrix of input 0's tokens, which share its memory. It counts them, then stores them.
func splitAll(c *kernel.Call, split func(t *tokens, s, sep string)) error {
	sep, err := args.Scalar[string](c.In(1), "the separator")
	if err = cmp.Or(args.Rank(c.In(0), "input", 1), err); err != nil {
		return err
	}
	in, t, longest := kernel.In[string](c, 0), new(tokens), 0
	pass := func() error {
		for row, s := range in {
			if row%256 == 255 && c.Err() != nil {
				return c.Err()
			}
			t.row, t.column = row, 0
			split(t, s, sep)
			longest = max(longest, t.column)
		}
		return nil
	}
	if err = pass(); err != nil {
		return err
	}
	if t.indices, err = kernel.Out[int64](c, 0, t.total, 2); err != nil {
		return err
	}
	if t.values, err = kernel.Out[string](c, 1, t.total); err != nil {
		return err
	}
	t.total = 0
	return cmp.Or(pass(), args.SetInts(c, 2, []int{len(in), longest}, 2))
}

// newSplit cuts at each byte that is in the delimiter, or into bytes if the delimiter is empty.
func newSplit(n *kernel.Node) (kernel.Func, error) {
	skipEmpty := n.Bool("skip_empty")
	split := func(t *tokens, s, delimiters string) {
		if delimiters == "" || s == "" {
			for i := range len(s) {
				t.add(s[i : i+1])
			}
			return
		}
		for start, i := 0, 0; i <= len(s); i++ {
			if i == len(s) || s[i] == delimiters[0] || len(delimiters) > 1 && strings.IndexByte(delimiters, s[i]) >= 0 {
				if i > start || !skipEmpty {
					t.add(s[start:i])
				}
				start = i + 1
			}
		}
	}
	return func(c *kernel.Call) error { return splitAll(c, split) }, nil
}

// newSplitV2 cuts at most maxsplit times at the separator, or at runs of white space if the separator is empty.
func newSplitV2(n *kernel.Node) (kernel.Func, error) {
	limit := n.Int("maxsplit")
	split := func(t *tokens, s, sep string) {
		switch {
		case limit == 0:
			t.add(s)
		case sep == "":
			splitWords(t, s, limit)
		default:
			for t.column != limit {
				token, rest, found := strings.Cut(s, sep)
				if !found {
					break
				}
				t.add(token)
				s = rest
			}
			t.add(s)
		}
	}
	return func(c *kernel.Call) error { return splitAll(c, split) }, nil
}

func splitWords(t *tokens, s string, limit int) {
	for s = text.TrimLeft(s); s != ""; {
		end := 0
		for end < len(s) && !text.IsSpace(s[end]) {
			end++
		}
		t.add(s[:end])
		if s = text.TrimLeft(s[end:]); t.column == limit {
			t.add(s)
			return
		}
	}
}

// newSubstr takes len bytes or characters from pos, which counts from the end if it is negative.
func newSubstr(n *kernel.Node) (kernel.Func, error) {
	cut := cutBytes
	if n.String("unit") == "UTF8_CHAR" {
		cut = cutChars
	}
	return func(c *kernel.Call) error {
		if err := args.Dims(c.In(2), "len, like pos,", c.In(1).Dims()...); err != nil {
			return err
		}
		dims, err := shapes.Broadcast(nil, c.In(0).Dims(), c.In(1).Dims())
		if err != nil {
			return err
		}
		var ins [3]*tensor.Dense
		for i := range ins {
			if ins[i], err = stretched(c, c.In(i), dims); err != nil {
				return err
			}
		}
		starts, err := args.Indices(c, ins[1])
		lengths, lengthsErr := args.Indices(c, ins[2])
		if err = cmp.Or(err, lengthsErr); err != nil {
			return err
		}
		in := tensor.MustData[string](ins[0])
		return generate(c, dims, 15, func(_ *worker, i int) (string, error) {
			s, ok := cut(in[i], starts[i], lengths[i])
			if !ok {
				return "", args.Invalid("pos %d is outside %.60q, element %d", starts[i], in[i], i)
			}
			return s, nil
		})
	}, nil
}

// stretched returns t broadcast to the given sizes.
func stretched(c *kernel.Call, t *tensor.Dense, dims []int) (*tensor.Dense, error) {
	if slices.Equal(t.Dims(), dims) {
		return t, nil
	}
	out, err := c.Temp(t.DType(), dims...)
	if err == nil {
		move.Strided(out, 0, shapes.Strides(nil, dims), t, 0, shapes.BroadcastStrides(nil, t.Dims(), len(dims), true), dims)
	}
	return out, err
}

// cutBytes takes the rest of s for a negative length.
func cutBytes(s string, pos, length int) (string, bool) {
	if pos < 0 {
		pos += len(s)
	}
	if pos < 0 || pos > len(s) {
		return "", false
	}
	if s = s[pos:]; length >= 0 && length < len(s) {
		s = s[:length]
	}
	return s, true
}

// cutChars takes nothing for a negative length.
func cutChars(s string, pos, length int) (string, bool) {
	start, left := skipChars(s, pos)
	if pos < 0 {
		for start = len(s); left < 0 && start > 0; {
			if start--; start == 0 || utf8.RuneStart(s[start]) {
				left++
			}
		}
	}
	size, _ := skipChars(s[start:], length)
	return s[start : start+size], left == 0
}

// skipChars returns the offset after n characters, and how many of them s lacks.
func skipChars(s string, n int) (offset, left int) {
	for n > 0 && offset < len(s) {
		if offset++; offset == len(s) || utf8.RuneStart(s[offset]) {
			n--
		}
	}
	return offset, n
}
