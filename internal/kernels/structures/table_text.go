package structures

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The values of key_index and value_index that name no column.
const (
	wholeLine  = -2
	lineNumber = -1
)

// A textFormat says how the lines of a file become a table's entries.
type textFormat struct {
	keyColumn, valueColumn, lines, offset int
	delimiter                             string
}

func newInitializeFromText(n *kernel.Node) (kernel.Func, error) {
	f := &textFormat{n.Int("key_index"), n.Int("value_index"), n.Int("vocab_size"), n.Int("offset"), n.String("delimiter")}
	if len(f.delimiter) != 1 {
		return nil, args.Invalid("delimiter must be one byte, but is %q", f.delimiter)
	}
	return lockedResource(func(t *lookupTable, c *kernel.Call) error {
		name, err := args.Scalar[string](c.In(1), "filename")
		if err = cmp.Or(t.checkFixed(), err); err != nil || t.initialized {
			return err
		}
		lines, err := readLines(c, name, f.lines)
		if err != nil {
			return err
		}
		if len(lines) == 0 {
			return status.Errorf(status.OutOfRange, "%s has no lines", name)
		}
		keys, err := f.column(c, lines, f.keyColumn, t.keyType)
		if err != nil {
			return status.Wrapf(err, "the keys in %s", name)
		}
		values, err := f.column(c, lines, f.valueColumn, t.valueType)
		if err != nil {
			return status.Wrapf(err, "the values in %s", name)
		}
		return t.fill(c, keys, values)
	})(n)
}

func readText(c *kernel.Call, name string) (string, error) {
	system, err := c.Files()
	if err != nil {
		return "", err
	}
	data, err := files.ReadFile(system, name)
	return string(data), err
}

// readLines returns the first n lines of a vocabulary file, or all if n is -1. None may be empty.
func readLines(c *kernel.Call, name string, n int) ([]string, error) {
	if name == "" {
		return nil, args.Invalid("the name of the vocabulary file is empty")
	}
	text, err := readText(c, name)
	if err != nil {
		return nil, err
	}
	text = strings.ReplaceAll(text, "\r", "")
	count := strings.Count(text, "\n") + 1
	if err := budget.Admit(count, tensor.String.Size()); err != nil {
		return nil, err
	}
	lines := make([]string, 0, count)
	for line := range strings.Lines(text) {
		if len(lines) == n {
			break
		}
		if line = strings.TrimSuffix(line, "\n"); line == "" {
			return nil, args.Invalid("line %d of %s is empty", len(lines)+1, name)
		}
		lines = append(lines, line)
	}
	if len(lines) < n {
		return nil, args.Invalid("%s has %d lines, but the vocabulary's size is %d", name, len(lines), n)
	}
	return lines, nil
}

// column returns a vector with one field of each line.
func (f *textFormat) column(c *kernel.Call, lines []string, index int, dtype tensor.DType) (*tensor.Dense, error) {
	switch {
	case index == lineNumber && dtype != tensor.Int64:
		return nil, args.Invalid("line numbers are int64, but the table needs %v", dtype)
	case index == wholeLine && dtype != tensor.String && !dtype.IsInteger():
		return nil, args.Invalid("whole lines are strings or integers, but the table needs %v", dtype)
	}
	out, err := c.Temp(dtype, len(lines))
	for i := 0; i < len(lines) && err == nil; i++ {
		if index == lineNumber {
			tensor.MustData[int64](out)[i] = int64(i + f.offset)
			continue
		}
		field, rest := lines[i], lines[i]
		for column, more := 0, true; column <= index; column++ {
			if !more {
				return nil, args.Invalid("line %d has %d columns, so no column %d", i+1, column, index)
			}
			field, rest, more = strings.Cut(rest, f.delimiter)
		}
		if !f.parse(out, i, field) {
			return nil, args.Invalid("%q on line %d is no %v", field, i+1, dtype)
		}
		err = poll(c, i)
	}
	return out, err
}

// parse sets element i of a column, and reports whether the field suits its dtype.
func (f *textFormat) parse(column *tensor.Dense, i int, field string) bool {
	var err error
	switch number := strings.TrimSpace(field); column.DType() {
	case tensor.String:
		tensor.MustData[string](column)[i] = field
	case tensor.Int64:
		tensor.MustData[int64](column)[i], err = strconv.ParseInt(number, 10, 64)
	case tensor.Float64:
		tensor.MustData[float64](column)[i], err = strconv.ParseFloat(number, 64)
	case tensor.Int32:
		// TensorFlow adds the offset to int32 fields, although not to int64 ones.
		n, err := strconv.ParseInt(number, 10, 32)
		tensor.MustData[int32](column)[i] = int32(n) + int32(f.offset)
		return err == nil
	case tensor.Float32:
		x, err := strconv.ParseFloat(number, 32)
		tensor.MustData[float32](column)[i] = float32(x)
		return err == nil
	default:
		return false
	}
	return err == nil
}

// newVocabRemapping outputs, for each of a run of lines in a new vocabulary, its line in the old one or -1.
func newVocabRemapping(n *kernel.Node) (kernel.Func, error) {
	offset, count, oldSize := n.Int("new_vocab_offset"), n.Int("num_new_vocab"), n.Int("old_vocab_size")
	return func(c *kernel.Call) error {
		err := cmp.Or(args.Rank(c.In(0), "new_vocab_file", 0), args.Rank(c.In(1), "old_vocab_file", 0))
		if err != nil {
			return err
		}
		words, err := readLines(c, kernel.In[string](c, 0)[0], -1)
		if err != nil {
			return err
		}
		if count > len(words)-offset {
			return args.Invalid("the new vocabulary has %d lines, too few for %d from %d on", len(words), count, offset)
		}
		old, err := readLines(c, kernel.In[string](c, 1)[0], oldSize)
		if err != nil {
			return err
		}
		lines := make(map[string]int64, len(old))
		for i, word := range old {
			if lines[word] != 0 {
				return status.Errorf(status.FailedPrecondition, "the old vocabulary has %q twice", word)
			}
			lines[word] = int64(i) + 1
		}
		out, err := kernel.Out[int64](c, 0, count)
		present := int32(0)
		for i := range out {
			if out[i] = lines[words[offset+i]] - 1; out[i] >= 0 {
				present++
			}
		}
		return cmp.Or(err, kernel.SetScalar(c, 1, present))
	}, nil
}
