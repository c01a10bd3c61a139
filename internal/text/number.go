package text

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/num"
)

// IsSpace reports whether b is ASCII white space.
func IsSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }

// TrimLeft removes ASCII white space from the start of s.
func TrimLeft(s string) string {
	for s != "" && IsSpace(s[0]) {
		s = s[1:]
	}
	return s
}

// Trim removes ASCII white space from both ends of s.
func Trim(s string) string {
	for s = TrimLeft(s); s != "" && IsSpace(s[len(s)-1]); {
		s = s[:len(s)-1]
	}
	return s
}

// ParseNumber reads a number as TensorFlow does. White space may surround it. Integers are decimal and must fit;
// floats may be hexadecimal, and overflow to infinity.
func ParseNumber[T num.Real](s string) (T, bool) {
	s = Trim(s)
	switch any(T(0)).(type) {
	case float32:
		v, ok := parseFloat(s, 32)
		return T(v), ok
	case float64:
		v, ok := parseFloat(s, 64)
		return T(v), ok
	case uint8, uint16, uint32, uint64:
		v, err := strconv.ParseUint(strings.TrimPrefix(s, "+"), 10, 64)
		return T(v), err == nil && uint64(T(v)) == v
	}
	v, err := strconv.ParseInt(s, 10, 64)
	return T(v), err == nil && int64(T(v)) == v
}

func parseFloat(s string, bits int) (float64, bool) {
	if strings.Contains(s, "_") {
		return 0, false
	}
	v, err := strconv.ParseFloat(s, bits)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return v, true
	}
	// C's spellings that Go lacks: a NaN with a sign or payload, and hexadecimal without an exponent.
	body := strings.ToLower(s)
	if body != "" && (body[0] == '+' || body[0] == '-') {
		body = body[1:]
	}
	switch {
	case body == "nan" || strings.HasPrefix(body, "nan(") && strings.Index(body, ")") == len(body)-1:
		return math.NaN(), true
	case strings.HasPrefix(body, "0x") && !strings.Contains(body, "p"):
		return parseFloat(s+"p0", bits)
	}
	return 0, false
}
