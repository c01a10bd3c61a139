package strings

import (
	"cmp"
	_ "embed"
	"encoding/binary"
	"sort"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
)

// A policy says what becomes of malformed input.
type policy struct {
	strict, ignore bool
	controls       bool // whether the characters below U+0020 count as malformed
	replacement    rune
}

func readPolicy(n *kernel.Node) (policy, error) {
	errors, r := n.String("errors"), n.Int("replacement_char")
	if r < 0 || r > unicode.MaxRune {
		return policy{}, args.Invalid("replacement_char %d is not a code point", r)
	}
	return policy{errors == "strict", errors == "ignore", n.Bool("replace_control_characters"), rune(r)}, nil
}

// A decoder turns strings into code points.
type decoder struct {
	policy
	charset
	strictControls bool
}

func newDecoder(n *kernel.Node) (*decoder, error) {
	p, policyErr := readPolicy(n)
	set, err := findCharset(n.String("input_encoding"))
	return &decoder{p, set, p.strict && n.Op == "UnicodeTranscode"}, cmp.Or(policyErr, err)
}

// decode calls emit with each code point and the offset of its first byte.
func (d *decoder) decode(s string, emit func(r rune, offset int)) error {
	next, at := d.charset(s)
	for offset := 0; at < len(s); offset = at {
		r, size := next(s[at:])
		at += size
		switch {
		case r != malformed && (r >= ' ' || !d.controls):
			emit(r, offset)
		case d.strictControls || d.strict && r == malformed:
			return args.Invalid("%.60q is malformed at byte %d", s, offset)
		case !d.ignore:
			emit(d.replacement, offset)
		}
	}
	return nil
}

// newUnicodeDecode returns a ragged tensor of code points with a row for each string, and perhaps their offsets.
func newUnicodeDecode(n *kernel.Node) (kernel.Func, error) {
	d, err := newDecoder(n)
	return func(c *kernel.Call) error {
		in := kernel.In[string](c, 0)
		splits, err := kernel.Scratch[int](c, len(in)+1)
		if err != nil {
			return err
		}
		var chars []int32
		var offsets []int
		emit := func(r rune, offset int) {
			if chars = append(chars, r); c.NumOut() > 2 {
				offsets = append(offsets, offset)
			}
		}
		splits[0] = 0
		for i, s := range in {
			if chars, err = text.Grow(chars, len(s)); err == nil && c.NumOut() > 2 {
				offsets, err = text.Grow(offsets, len(s))
			}
			if err = cmp.Or(err, c.Err()); err != nil {
				return err
			}
			if err = d.decode(s, emit); err != nil {
				return err
			}
			splits[i+1] = len(chars)
		}
		values, err := kernel.Out[int32](c, 1, len(chars))
		if copy(values, chars); err == nil && c.NumOut() > 2 {
			err = args.SetInts(c, 2, offsets, len(offsets))
		}
		return cmp.Or(err, args.SetInts(c, 0, splits, len(splits)))
	}, err
}

func newUnicodeTranscode(n *kernel.Node) (kernel.Func, error) {
	d, err := newDecoder(n)
	encode := findEncoder(n.String("output_encoding"))
	return func(c *kernel.Call) error {
		return mapStrings(c, 8, func(w *worker, s string) (string, error) {
			buf, err := w.reserve(utf8.UTFMax * len(s))
			if err != nil {
				return "", err
			}
			if err := d.decode(s, func(r rune, _ int) { buf = encode(buf, r) }); err != nil {
				return "", err
			}
			return w.Copy(buf)
		})
	}, err
}

// newUnicodeEncode makes a string of each row of code points. Surrogates and noncharacters are malformed, yet as in
// TensorFlow "ignore" drops only what is outside Unicode's range, and joins a pair of surrogates.
func newUnicodeEncode(n *kernel.Node) (kernel.Func, error) {
	p, err := readPolicy(n)
	encode := findEncoder(n.String("output_encoding"))
	return func(c *kernel.Call) error {
		chars := kernel.In[int32](c, 0)
		splits, err := rowSplits(c, 1, len(chars))
		if err = cmp.Or(args.Rank(c.In(0), "input_values", 1), err); err != nil {
			return err
		}
		if len(splits) == 0 {
			return args.Invalid("input_splits must not be empty")
		}
		return generate(c, []int{len(splits) - 1}, 10+5*len(chars)/len(splits), func(w *worker, i int) (string, error) {
			buf, err := w.reserve(utf8.UTFMax * (splits[i+1] - splits[i]))
			if err != nil {
				return "", err
			}
			for row := chars[splits[i]:splits[i+1]]; len(row) > 0; row = row[1:] {
				switch r := row[0]; {
				case p.ignore && len(row) > 1 && utf16.DecodeRune(r, row[1]) != utf8.RuneError:
					buf, row = encode(buf, utf16.DecodeRune(r, row[1])), row[1:]
				case isCharacter(r) || p.ignore && uint32(r) <= unicode.MaxRune:
					buf = encode(buf, r)
				case p.strict:
					return "", args.Invalid("%#x in row %d is not a Unicode character", r, i)
				case !p.ignore:
					buf = encode(buf, p.replacement)
				}
			}
			return w.Copy(buf)
		})
	}, err
}

func isCharacter(r rune) bool {
	return utf8.ValidRune(r) && r&0xFFFE != 0xFFFE && (r < 0xFDD0 || r > 0xFDEF)
}

// scriptRuns lists the runs of code points that have one script, as scripts/dump_unicode_scripts.py writes them: a
// big-endian word each, with the first code point above one byte of ICU's UScriptCode.
//
//go:embed unicode_scripts.bin
var scriptRuns string

// unicodeScript gives ICU's code for the script of each code point, and -1 outside Unicode's range.
func unicodeScript(c *kernel.Call) error {
	in, runs := kernel.In[int32](c, 0), text.Bytes(scriptRuns)
	return generate(c, c.In(0).Dims(), 40, func(_ *worker, i int) (int32, error) {
		r := uint32(in[i])
		if r > unicode.MaxRune {
			return -1, nil
		}
		after := sort.Search(len(runs)/4, func(run int) bool { return binary.BigEndian.Uint32(runs[4*run:])>>8 > r })
		return int32(runs[4*after-1]), nil
	})
}
