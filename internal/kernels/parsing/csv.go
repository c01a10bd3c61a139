package parsing

import (
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A dialect is how the records of DecodeCSV are written.
type dialect struct {
	delimiter byte
	quotes    bool
	missing   string // stands for the default, as the empty field does
	columns   []int  // the columns to read, or nil for all
}

// newDecodeCSV reads records of RFC 4180 into a tensor for each column. An empty default makes a column required.
func newDecodeCSV(n *kernel.Node) (kernel.Func, error) {
	delimiter, columns := n.String("field_delim"), n.Ints("select_cols")
	if len(delimiter) != 1 {
		return nil, args.Invalid("field_delim must be one byte, not %q", delimiter)
	}
	for i, column := range columns {
		if len(columns) != len(n.Outputs) || column < 0 || i > 0 && column <= columns[i-1] {
			return nil, args.Invalid("select_cols %v must list %d columns in rising order", columns, len(n.Outputs))
		}
	}
	d := &dialect{delimiter[0], n.Bool("use_quote_delim"), n.String("na_value"), columns}
	return d.run, nil
}

func (d *dialect) run(c *kernel.Call) (err error) {
	outs := make([]*tensor.Dense, c.NumOut())
	for o := range outs {
		if fallback := c.In(1 + o); fallback.Rank() > 1 || fallback.Len() > 1 {
			return args.Invalid("record_defaults[%d] must have at most one element, but has shape %v", o, fallback.Shape())
		}
		if outs[o], err = c.Out(o, c.In(0).Dims()...); err != nil {
			return err
		}
	}
	row := make([]string, 0, len(outs))
	for i, record := range kernel.In[string](c, 0) {
		if row, err = d.split(row[:0], record, len(outs)); err == nil && len(row) != len(outs) {
			err = args.Invalid("it must have %d fields", len(outs))
		}
		for o := 0; o < len(outs) && err == nil; o++ {
			err = d.store(outs[o], i, row[o], c.In(1+o), o)
		}
		if err == nil && i%256 == 0 {
			err = c.Err()
		}
		if err != nil {
			return status.Wrapf(err, "record %d, %.60q", i, record)
		}
	}
	return nil
}

// split appends the selected fields of a record, but stops once it has more than the limit.
func (d *dialect) split(row []string, record string, limit int) ([]string, error) {
	rest := record
	for column := 0; len(row) <= limit && (d.columns == nil || len(row) < limit); column++ {
		var field string
		last := strings.TrimLeft(rest, "\r\n") == ""
		if !last {
			var err error
			if field, rest, err = d.cut(strings.TrimLeft(rest, "\r\n")); err != nil {
				return nil, err
			}
		} else if record == "" || record[len(record)-1] != d.delimiter {
			break
		}
		if d.columns == nil || d.columns[len(row)] == column {
			row = append(row, field)
		}
		if last {
			break
		}
	}
	return row, nil
}

// cut returns the first field of s, and what follows its delimiter.
func (d *dialect) cut(s string) (field, rest string, err error) {
	if !d.quotes || s[0] != '"' {
		for i, b := range text.Bytes(s) {
			if b == d.delimiter {
				return s[:i], s[i+1:], nil
			} else if b == '\r' || b == '\n' || b == '"' && d.quotes {
				return "", "", args.Invalid("a field without quotes around it contains %q", b)
			}
		}
		return s, "", nil
	}
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] != '"':
		case i+1 == len(s) || s[i+1] == d.delimiter:
			return strings.ReplaceAll(s[1:i], `""`, `"`), s[min(i+2, len(s)):], nil
		case s[i+1] == '"':
			i++
		default:
			return "", "", args.Invalid("a quote inside a quoted field must be doubled")
		}
	}
	return "", "", args.Invalid("a quoted field has no closing quote")
}

func (d *dialect) store(out *tensor.Dense, i int, field string, fallback *tensor.Dense, column int) error {
	if field == "" || field == d.missing {
		if fallback.Len() == 0 {
			return args.Invalid("field %d is required, but is missing", column)
		}
		move.Copy(out, i, fallback, 0, 1)
		return nil
	}
	ok := true
	switch out.DType() {
	case tensor.Int32:
		tensor.MustData[int32](out)[i], ok = text.ParseNumber[int32](field)
	case tensor.Int64:
		tensor.MustData[int64](out)[i], ok = text.ParseNumber[int64](field)
	case tensor.Float32:
		tensor.MustData[float32](out)[i], ok = text.ParseNumber[float32](field)
	case tensor.Float64:
		tensor.MustData[float64](out)[i], ok = text.ParseNumber[float64](field)
	default:
		tensor.MustData[string](out)[i] = field
	}
	if !ok {
		return args.Invalid("cannot read field %d, %.40q, as %v", column, field, out.DType())
	}
	return nil
}
