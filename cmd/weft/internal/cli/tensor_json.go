package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/weft/weft/cmd/weft/internal/npy"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/tensor"
)

// writeResultsJSON writes an object of nested lists, which --feed reads back.
func writeResultsJSON(w io.Writer, results []npy.Array) error {
	object := map[string]any{}
	for _, r := range results {
		lists := 1 // An empty tensor can have any number of empty rows.
		for _, n := range r.Value.Dims() {
			if n == 0 {
				break
			}
			lists *= n
		}
		const bytesPerItem = 64
		if err := budget.Admit(lists, bytesPerItem); err != nil {
			return err
		}
		object[r.Name] = nest(r.Value, r.Value.Dims(), 0)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// nest returns the index'th of t's blocks that have the given sizes.
func nest(t *tensor.Dense, dims []int, index int) any {
	if len(dims) == 0 {
		return jsonElement(t.At(index))
	}
	list := make([]any, dims[0])
	for i := range list {
		list[i] = nest(t, dims[1:], index*dims[0]+i)
	}
	return list
}

// jsonElement makes strings of what JSON has no number for, and {"b64": ...} of a string that is not text.
func jsonElement(element any) any {
	switch v := element.(type) {
	case interface{ Float32() float32 }:
		return jsonElement(v.Float32())
	case float32:
		if !isFinite(float64(v)) {
			return jsonElement(float64(v))
		}
	case float64:
		if !isFinite(v) {
			return strconv.FormatFloat(v, 'g', -1, 64)
		}
	case string:
		if !utf8.ValidString(v) {
			return map[string][]byte{"b64": []byte(v)}
		}
	case complex64, complex128, fmt.Stringer:
		return fmt.Sprint(v)
	}
	return element
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
