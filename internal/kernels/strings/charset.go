package strings

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/text"
)

// malformed stands for a sequence of bytes that is no character.
const malformed rune = -1

// A stepper reads the first character of a string that is not empty, and returns it with its size.
type stepper func(s string) (rune, int)

// A charset returns the stepper for a string, and the size of its byte-order mark.
type charset func(s string) (next stepper, mark int)

// plainName reduces an encoding's name to its letters and digits, in lower case.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func findCharset(name string) (charset, error) {
	plain := plainName(name)
	switch plain {
	case "utf8":
		return unmarked(nextUTF8), nil
	case "utf16be":
		return unmarked(utf16Stepper(binary.BigEndian)), nil
	case "utf16le":
		return unmarked(utf16Stepper(binary.LittleEndian)), nil
	case "utf16", "ucs2", "unicode":
		return marked(utf16Stepper), nil
	case "utf32be":
		return unmarked(utf32Stepper(binary.BigEndian)), nil
	case "utf32le":
		return unmarked(utf32Stepper(binary.LittleEndian)), nil
	case "utf32", "ucs4":
		return marked(utf32Stepper), nil
	case "ascii", "usascii":
		return unmarked(nextASCII), nil
	case "shiftjis", "sjis", "cp932", "windows31j", "mskanji":
		return multibyte(japanese.ShiftJIS), nil
	case "eucjp":
		return multibyte(japanese.EUCJP), nil
	case "euckr", "cp949", "windows949":
		return multibyte(korean.EUCKR), nil
	case "gbk", "gb2312", "cp936", "windows936":
		return multibyte(simplifiedchinese.GBK), nil
	case "gb18030":
		return multibyte(simplifiedchinese.GB18030), nil
	case "big5", "cp950", "windows950":
		return multibyte(traditionalchinese.Big5), nil
	}
	aliases := strings.NewReplacer("latin1", "iso88591", "latin2", "iso88592", "latin9", "iso885915",
		"cp125", "windows125", "ibmcodepage", "cp", "ibm", "cp")
	for _, e := range charmap.All {
		if m, ok := e.(*charmap.Charmap); ok && aliases.Replace(plainName(m.String())) == aliases.Replace(plain) {
			return unmarked(byteStepper(m)), nil
		}
	}
	return nil, args.Invalid("input_encoding %q is not known; UTF-8, UTF-16, UTF-32, ISO-8859-1 and Shift_JIS are some", name)
}

func unmarked(next stepper) charset { return func(string) (stepper, int) { return next, 0 } }

// marked is an encoding that is big-endian unless a byte-order mark says otherwise.
func marked(newStepper func(binary.ByteOrder) stepper) charset {
	steppers := []stepper{newStepper(binary.BigEndian), newStepper(binary.LittleEndian)}
	return func(s string) (stepper, int) {
		for _, next := range steppers {
			if r, size := next(s); r == '\uFEFF' {
				return next, size
			}
		}
		return steppers[0], 0
	}
}

// nextUTF8 takes as one malformed sequence the longest run of bytes that could begin a character.
func nextUTF8(s string) (rune, int) {
	r, size := utf8.DecodeRuneInString(s)
	if r != utf8.RuneError || size > 1 {
		return r, size
	}
	for size < len(s) && !utf8.FullRuneInString(s[:size+1]) {
		size++
	}
	return malformed, size
}

func nextASCII(s string) (rune, int) {
	if s[0] >= utf8.RuneSelf {
		return malformed, 1
	}
	return rune(s[0]), 1
}

func utf16Stepper(order binary.ByteOrder) stepper {
	return func(s string) (rune, int) {
		if len(s) < 2 {
			return malformed, len(s)
		}
		first := rune(order.Uint16(text.Bytes(s)))
		switch {
		case !utf16.IsSurrogate(first):
			return first, 2
		case first >= 0xDC00:
			return malformed, 2
		case len(s) < 4:
			return malformed, len(s)
		}
		if r := utf16.DecodeRune(first, rune(order.Uint16(text.Bytes(s[2:])))); r != utf8.RuneError {
			return r, 4
		}
		return malformed, 2
	}
}

func utf32Stepper(order binary.ByteOrder) stepper {
	return func(s string) (rune, int) {
		if len(s) < 4 {
			return malformed, len(s)
		}
		if r := rune(order.Uint32(text.Bytes(s))); utf8.ValidRune(r) {
			return r, 4
		}
		return malformed, 4
	}
}

func byteStepper(m *charmap.Charmap) stepper {
	return func(s string) (rune, int) {
		switch r := m.DecodeByte(s[0]); {
		case r != utf8.RuneError:
			return r, 1
		case 0x80 <= s[0] && s[0] < 0xA0: // unassigned here, so the control characters of ISO 8859
			return rune(s[0]), 1
		}
		return malformed, 1
	}
}

// multibyte adapts an encoding without shift states, by offering its decoder one more byte until it takes some.
func multibyte(e encoding.Encoding) charset {
	return func(string) (stepper, int) {
		decoder, buf := e.NewDecoder(), make([]byte, 4*utf8.UTFMax)
		return func(s string) (rune, int) {
			for n := 1; n <= min(len(s), 4); n++ {
				written, read, _ := decoder.Transform(buf, text.Bytes(s[:n]), n == len(s)) // It can only want more.
				switch r, size := utf8.DecodeRune(buf[:written]); {
				case read == 0:
				case r != utf8.RuneError:
					return r, read
				case size == written:
					return malformed, read
				default:
					return malformed, 1
				}
			}
			return malformed, 1
		}, 0
	}
}

// findEncoder returns the function that appends a code point in one of the output encodings that signatures allow.
func findEncoder(name string) func([]byte, rune) []byte {
	switch name {
	case "UTF-16-BE":
		return func(dst []byte, r rune) []byte {
			if r > 0xFFFF {
				high, low := utf16.EncodeRune(r)
				dst, r = binary.BigEndian.AppendUint16(dst, uint16(high)), low
			}
			return binary.BigEndian.AppendUint16(dst, uint16(r))
		}
	case "UTF-32-BE":
		return func(dst []byte, r rune) []byte {
			if utf16.IsSurrogate(r) {
				r = utf8.RuneError
			}
			return binary.BigEndian.AppendUint32(dst, uint32(r))
		}
	}
	return utf8.AppendRune
}
