package feed

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// parseJSON reads one JSON value, with numbers as text. It also takes the NaN and Infinity that Python writes.
func parseJSON(data []byte) (any, error) {
	if bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Infinity")) {
		data = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`).ReplaceAllFunc(data, func(word []byte) []byte {
			if word[0] == '"' {
				return word
			}
			return strconv.AppendQuote(nil, string(word))
		})
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var document any
	err := decoder.Decode(&document)
	offset := decoder.InputOffset()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if err != nil {
		return nil, invalid("the JSON ends too soon")
	} else if _, err = decoder.Token(); errors.Is(err, io.EOF) {
		return document, nil
	} else {
		err = errors.New("there is more after the first value")
	}
	return nil, invalid("invalid JSON in line %d: %w", 1+bytes.Count(data[:min(int(offset), len(data))], []byte("\n")), err)
}

// cellsOf flattens nested lists. {"b64": "..."} is a string of any bytes.
func cellsOf(document any) (*cells, error) {
	c := new(cells)
	level := []any{document}
	for len(level) > 0 {
		first, ok := level[0].([]any)
		if !ok {
			break
		}
		if c.dims = append(c.dims, len(first)); len(c.dims) > tensor.MaxRank {
			return nil, invalid("the lists are nested more than %d deep", tensor.MaxRank)
		}
		var next []any
		for i, element := range level {
			list, ok := element.([]any)
			if !ok || len(list) != len(first) {
				return nil, invalid("the lists are ragged: at depth %d, item %d is not a list of %d as the first is",
					len(c.dims)-1, i, len(first))
			}
			next = append(next, list...)
		}
		level = next
	}
	c.text = make([]string, len(level))
	for i, element := range level {
		var err error
		if c.text[i], err = textOf(element); err != nil {
			return nil, status.Wrapf(err, "element %d", i)
		}
	}
	return c, nil
}

func textOf(element any) (string, error) {
	switch v := element.(type) {
	case string:
		return v, nil
	case json.Number:
		return v.String(), nil
	case bool:
		return strconv.FormatBool(v), nil
	case []any:
		return "", invalid("the lists are ragged: this is a list, and the first is not")
	case map[string]any:
		if encoded, ok := v["b64"].(string); ok && len(v) == 1 {
			data, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				return "", invalid("%w", err)
			}
			return string(data), nil
		}
		return "", invalid("an object is not a value; feed a file whose keys name the inputs without NAME=")
	}
	return "", invalid("null is not a value")
}

// namedCells reads an object with a key for each input, or a list of such objects, one for each example.
func namedCells(document any) (map[string]Value, error) {
	object, ok := document.(map[string]any)
	if records, isList := document.([]any); isList {
		object = map[string]any{}
		for _, record := range records {
			fields, isObject := record.(map[string]any)
			if ok = isObject; !ok {
				break
			}
			for name, value := range fields {
				column, _ := object[name].([]any)
				object[name] = append(column, value)
			}
		}
		for name, column := range object {
			if n := len(column.([]any)); ok && n != len(records) {
				return nil, invalid("only %d of the %d records have %q", n, len(records), name)
			}
		}
	}
	if !ok {
		return nil, invalid("this file does not name an input; write NAME=FILE")
	}
	values := map[string]Value{}
	for name, value := range object {
		c, err := cellsOf(value)
		if err != nil {
			return nil, status.Wrapf(err, "%q", name)
		}
		values[name] = c
	}
	return values, nil
}
