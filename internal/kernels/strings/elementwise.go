package strings

import (
	"encoding/base64"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A worker is the memory in which one goroutine makes strings.
type worker struct {
	text.Arena
	buf   []byte
	parts []string
	caser *cases.Caser
}

// reserve returns the worker's buffer, empty and with room for n bytes.
func (w *worker) reserve(n int) (buf []byte, err error) {
	w.buf, err = text.Grow(w.buf[:0], n)
	return w.buf, err
}

// generate makes output 0 with the given sizes, and sets element i to f(i). Of several errors it returns the first
// element's.
func generate[T tensor.Element](c *kernel.Call, dims []int, cost int, f func(w *worker, i int) (T, error)) error {
	out, err := kernel.Out[T](c, 0, dims...)
	if err != nil {
		return err
	}
	var failure struct {
		sync.Mutex
		at  int
		err error
	}
	workers := make([]*worker, c.Workers())
	err = c.Parallel(len(out), cost, func(id, lo, hi int) {
		if workers[id] == nil {
			workers[id] = new(worker)
		}
		for i := lo; i < hi; i++ {
			var err error
			if out[i], err = f(workers[id], i); err != nil {
				failure.Lock()
				if failure.err == nil || i < failure.at {
					failure.at, failure.err = i, err
				}
				failure.Unlock()
				return
			}
		}
	})
	if failure.err != nil {
		return failure.err
	}
	return err
}

// mapStrings sets each element of output 0 to f of the same element of input 0. The cost is of one byte.
func mapStrings[T tensor.Element](c *kernel.Call, cost int, f func(w *worker, s string) (T, error)) error {
	in := kernel.In[string](c, 0)
	return generate(c, c.In(0).Dims(), 10+cost*typicalLength(in), func(w *worker, i int) (T, error) {
		return f(w, in[i])
	})
}

// typicalLength estimates the mean length from a few strings.
func typicalLength(in []string) int {
	total, count := 0, 0
	for i := 0; i < len(in); i += len(in)/8 + 1 {
		total, count = total+len(in[i]), count+1
	}
	return total / max(count, 1)
}

func toNumber[T num.Real](c *kernel.Call) error {
	return mapStrings(c, 3, func(_ *worker, s string) (T, error) {
		v, ok := text.ParseNumber[T](s)
		if !ok {
			return 0, args.Invalid("cannot read %.60q as %v", s, tensor.DTypeOf[T]())
		}
		return v, nil
	})
}

// newLength counts bytes, or the bytes that begin a UTF-8 character.
func newLength(n *kernel.Node) (kernel.Func, error) {
	chars := n.String("unit") == "UTF8_CHAR"
	return func(c *kernel.Call) error {
		return mapStrings(c, 1, func(_ *worker, s string) (int32, error) {
			length := len(s)
			for i := 0; chars && i < len(s); i++ {
				if !utf8.RuneStart(s[i]) {
					length--
				}
			}
			return int32(length), nil
		})
	}, nil
}

func strip(c *kernel.Call) error {
	return mapStrings(c, 0, func(_ *worker, s string) (string, error) { return text.Trim(s), nil })
}

// newChangeCase maps ASCII letters, or applies Unicode's full case mapping, which may change the length.
func newChangeCase(n *kernel.Node) (kernel.Func, error) {
	encoding := n.String("encoding")
	if encoding != "" && encoding != "utf-8" {
		return nil, args.Invalid(`encoding must be "" or "utf-8", not %q`, encoding)
	}
	first, newCaser := byte('A'), cases.Lower
	if n.Op == "StringUpper" {
		first, newCaser = 'a', cases.Upper
	}
	change := func(w *worker, s string) (string, error) {
		buf, err := w.reserve(len(s))
		if err != nil {
			return "", err
		}
		var seen byte
		for _, b := range text.Bytes(s) {
			if seen |= b; b-first < 26 {
				b ^= 'a' - 'A'
			}
			buf = append(buf, b)
		}
		if encoding == "" || seen < utf8.RuneSelf {
			return w.Copy(buf)
		}
		if s, err = repairUTF8(w, s); err != nil {
			return "", err
		}
		if w.caser == nil {
			w.caser = new(newCaser(language.Und))
		}
		return w.Copy(text.Bytes(w.caser.String(s)))
	}
	return func(c *kernel.Call) error { return mapStrings(c, 2, change) }, nil
}

// repairUTF8 replaces each malformed sequence with U+FFFD. The result lasts until the worker's buffer is next used.
func repairUTF8(w *worker, s string) (string, error) {
	buf, err := w.reserve(3 * len(s))
	if err != nil {
		return "", err
	}
	for s != "" {
		r, size := nextUTF8(s)
		buf, s = utf8.AppendRune(buf, r), s[size:]
	}
	return text.String(buf), nil
}

// newEncodeBase64 uses the alphabet that is safe in URLs.
func newEncodeBase64(n *kernel.Node) (kernel.Func, error) {
	encoding := base64.RawURLEncoding
	if n.Bool("pad") {
		encoding = base64.URLEncoding
	}
	return func(c *kernel.Call) error {
		return mapStrings(c, 1, func(w *worker, s string) (string, error) {
			buf, err := w.reserve(encoding.EncodedLen(len(s)))
			if err != nil {
				return "", err
			}
			return w.Copy(encoding.AppendEncode(buf, text.Bytes(s)))
		})
	}, nil
}

// decodeBase64 accepts input with all of its padding or none, and no line breaks.
func decodeBase64(c *kernel.Call) error {
	return mapStrings(c, 1, func(w *worker, s string) (string, error) {
		encoding := base64.RawURLEncoding
		if len(s)%4 == 0 {
			encoding = base64.URLEncoding
		}
		buf, err := w.reserve(len(s))
		if err != nil {
			return "", err
		}
		if buf, err = encoding.AppendDecode(buf, text.Bytes(s)); err != nil || strings.ContainsAny(s, "\r\n") {
			return "", args.Invalid("%.60q is not base64 in the URL-safe alphabet", s)
		}
		return w.Copy(buf)
	})
}
