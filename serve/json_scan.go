package serve

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A scanner reads the JSON of the REST API, which also has the numbers NaN, Infinity and -Infinity. After its first
// error it is at the end of its input.
type scanner struct {
	data []byte
	at   int
	err  error
}

func (s *scanner) fail(format string, args ...any) {
	s.abort(invalid("JSON at offset %d: %s", s.at, fmt.Sprintf(format, args...)))
}

// abort ends the scan if err is not nil.
func (s *scanner) abort(err error) {
	if s.err == nil && err != nil {
		s.err, s.at = err, len(s.data)
	}
}

// peek returns the first byte of the next token, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	found := s.peek() == c
	if found {
		s.at++
	}
	return found
}

func (s *scanner) expect(c byte) {
	if !s.take(c) {
		s.fail("expected %q", c)
	}
}

// sequence calls item for each of the items between two brackets, and counts them.
func (s *scanner) sequence(opening, closing byte, item func()) (count int) {
	s.expect(opening)
	for s.err == nil && !s.take(closing) {
		if count++; count > 1 {
			s.expect(',')
		}
		item()
	}
	return count
}

func (s *scanner) list(item func()) int { return s.sequence('[', ']', item) }

// object calls field with each key, to read its value.
func (s *scanner) object(field func(key string)) {
	s.sequence('{', '}', func() {
		key := s.text()
		if s.expect(':'); s.err == nil {
			field(key)
		}
	})
}

// quoted returns a string as it is spelled, with its quotes.
func (s *scanner) quoted() []byte {
	s.expect('"')
	for start := s.at - 1; s.at < len(s.data); s.at++ {
		switch s.data[s.at] {
		case '\\':
			s.at++
		case '"':
			s.at++
			return s.data[start:s.at]
		}
	}
	s.fail("a string does not end")
	return []byte(`""`)
}

func (s *scanner) text() (text string) {
	raw := s.quoted()
	if bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw) {
		return string(raw[1 : len(raw)-1])
	}
	if !utf8.Valid(raw) || json.Unmarshal(raw, &text) != nil {
		s.fail(`a string is malformed; send binary data as {"b64": "..."}`)
	}
	return text
}

// atBinary reports whether the next value is an object that stands for bytes.
func (s *scanner) atBinary() bool {
	ahead := *s
	if !ahead.take('{') || string(ahead.quoted()) != `"b64"` || !ahead.take(':') || ahead.peek() != '"' {
		return false
	}
	ahead.quoted()
	return ahead.take('}')
}

// bytes reads a string, or an object that stands for one.
func (s *scanner) bytes() (value string) {
	if s.peek() == '"' {
		return s.text()
	}
	if !s.atBinary() {
		s.fail(`expected a string or {"b64": "..."}`)
	}
	s.object(func(string) {
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(s.text(), "=\r\n"))
		if value = string(decoded); err != nil {
			s.fail("%v", err)
		}
	})
	return value
}

// word returns a number or a literal such as true.
func (s *scanner) word() []byte {
	s.peek()
	start := s.at
	for ; s.at < len(s.data); s.at++ {
		c := s.data[s.at]
		if letter := c | 0x20; (c < '0' || c > '9') && c != '.' && c != '-' && c != '+' && (letter < 'a' || letter > 'z') {
			break
		}
	}
	if s.at == start {
		s.fail("expected a value")
		return nil
	}
	return s.data[start:s.at]
}

// skip passes over a value of any depth. It checks only that brackets and strings end.
func (s *scanner) skip() {
	if c := s.peek(); c == '"' {
		s.quoted()
		return
	} else if c != '[' && c != '{' {
		s.word()
		return
	}
	for depth := 0; s.at < len(s.data); {
		next := bytes.IndexAny(s.data[s.at:], `[]{}"`)
		if next < 0 {
			break
		}
		switch s.at += next; s.data[s.at] {
		case '"':
			s.quoted()
			continue
		case '[', '{':
			depth++
		default:
			depth--
		}
		if s.at++; depth == 0 {
			return
		}
	}
	s.fail("a list or an object does not end")
}

// scanRequest returns the signature that a request names, and a scanner at the value of each of keys, or nil. They
// cannot be read at once, since the signature that says how may come last.
func scanRequest(data []byte, keys ...string) (signature string, values map[string]*scanner, _ error) {
	s := &scanner{data: data}
	values = map[string]*scanner{}
	s.object(func(key string) {
		if key == "signature_name" {
			signature = s.text()
			return
		}
		start := s.at
		if s.skip(); slices.Contains(keys, key) {
			values[key] = &scanner{data: data[:s.at], at: start}
		}
	})
	if s.peek(); s.at < len(data) {
		s.fail("expected the end")
	}
	return signature, values, s.err
}
