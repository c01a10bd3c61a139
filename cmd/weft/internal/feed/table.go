package feed

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/tensor"
)

// A table is the rows of a CSV file that are not empty. All have the same length.
type table struct {
	rows  [][]string
	lines []int
}

// separatorOf returns what separates the cells of a file's first line. Commas come last, because a file that has
// another separator may have them in its numbers.
func separatorOf(data []byte) rune {
	line, _, _ := bytes.Cut(bytes.TrimLeft(data, "\r\n"), []byte("\n"))
	var unquoted []byte
	for i, part := range bytes.Split(line, []byte(`"`)) {
		if i%2 == 0 {
			unquoted = append(unquoted, part...)
		}
	}
	for _, separator := range "\t;" {
		if bytes.ContainsRune(unquoted, separator) {
			return separator
		}
	}
	return ','
}

func parseTable(data []byte) (*table, error) {
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	r := csv.NewReader(bytes.NewReader(data))
	r.Comma, r.FieldsPerRecord = separatorOf(data), -1
	r.TrimLeadingSpace = r.Comma != '\t'
	t := new(table)
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, invalid("%w", err)
		}
		if !slices.ContainsFunc(row, isFilled) {
			continue
		}
		line, _ := r.FieldPos(0)
		if len(t.rows) > 0 && len(row) != len(t.rows[0]) {
			return nil, invalid("line %d has %d cells, but line %d has %d; the file must hold one table, and no title or notes",
				line, len(row), t.lines[0], len(t.rows[0]))
		}
		t.rows, t.lines = append(t.rows, row), append(t.lines, line)
	}
	if len(t.rows) == 0 {
		return nil, invalid("the table is empty")
	}
	// Spreadsheets write the empty columns at the right too.
	width := len(t.rows[0])
	for !slices.ContainsFunc(t.rows, func(row []string) bool { return isFilled(row[width-1]) }) {
		width--
	}
	for i := range t.rows {
		t.rows[i] = t.rows[i][:width]
	}
	return t, nil
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// cells returns the columns from lo up to hi of the rows from first on.
func (t *table) cells(first, lo, hi int) *cells {
	c := &cells{dims: []int{len(t.rows) - first, hi - lo}, rows: true, where: func(i int) string {
		return fmt.Sprintf("line %d, column %d", t.lines[first+i/(hi-lo)], 1+lo+i%(hi-lo))
	}}
	for _, row := range t.rows[first:] {
		c.text = append(c.text, row[lo:hi]...)
	}
	if hi-lo == 1 {
		c.dims = c.dims[:1]
	}
	return c
}

// readColumns returns each column under the name in its first row.
func readColumns(data []byte) (map[string]Value, error) {
	t, err := parseTable(data)
	if err != nil {
		return nil, err
	}
	values := map[string]Value{}
	for i, name := range t.rows[0] {
		switch name = strings.TrimSpace(name); {
		case name == "" && i == 0: // The index that pandas and R write.
		case name == "" || values[name] != nil || isNumber(name):
			return nil, invalid("line %d must name an input in each column, but column %d is %q; "+
				"to feed the whole table to one input, write NAME=FILE", t.lines[0], i+1, name)
		default:
			values[name] = t.cells(1, i, i+1)
		}
	}
	return values, nil
}

func isNumber(cell string) bool {
	_, err := parseFloat(strings.TrimSpace(cell))
	return err == nil
}

// readTable returns the column that has the given name, or else the whole table.
func readTable(data []byte, name string) (Value, error) {
	t, err := parseTable(data)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(t.rows[0], func(cell string) bool { return strings.TrimSpace(cell) == name }); i >= 0 {
		return t.cells(1, i, i+1), nil
	}
	return t, nil
}

// countsColumns reports whether cells are 0, 1, 2 and so on, which is how pandas names columns by default.
func countsColumns(cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return len(cells) > 1
}

// hasHeader reports whether the first row is names above numbers: each cell is empty or begins with no digit or sign.
func (t *table) hasHeader() bool {
	if !isFilled(t.rows[0][0]) && countsColumns(t.rows[0][1:]) {
		return true
	}
	return len(t.rows) > 1 && !slices.ContainsFunc(t.rows[0], func(cell string) bool {
		cell = strings.ToLower(strings.TrimSpace(cell))
		return isNumber(cell) || strings.IndexAny(cell, "0123456789+-−.(") == 0 || cell == "true" || cell == "false"
	})
}

func (t *table) numbers() *cells {
	switch width := len(t.rows[0]); {
	case !t.hasHeader():
		return t.cells(0, 0, width)
	case !isFilled(t.rows[0][0]): // The index that pandas and R write.
		return t.cells(1, 1, width)
	default:
		return t.cells(1, 0, width)
	}
}

func (t *table) Spec() tensor.Spec { return t.numbers().Spec() }

func (t *table) Fit(ctx context.Context, to Input) (*tensor.Dense, error) {
	if to.DType == tensor.String {
		return t.cells(0, 0, len(t.rows[0])).Fit(ctx, to)
	}
	if t.hasHeader() {
		to.Notice(fmt.Sprintf("line %d is taken for a header, and the columns in the file's order", t.lines[0]))
	} else if countsColumns(t.rows[0]) {
		to.Notice(fmt.Sprintf("line %d is taken for data; if it is a header from pandas, save with header=False", t.lines[0]))
	}
	return t.numbers().Fit(ctx, to)
}
