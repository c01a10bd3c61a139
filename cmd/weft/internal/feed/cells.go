package feed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/tensor"
)

// cells is an array of text, which is parsed as whatever its input takes.
type cells struct {
	text []string
	dims []int
	// where says where a cell came from.
	where func(i int) string
	// rows is set for a table, in which each row is one example, flattened.
	rows bool
}

func (c *cells) Spec() tensor.Spec { return tensor.Spec{Shape: tensor.ShapeOf(c.dims...)} }

func (c *cells) Fit(ctx context.Context, to Input) (t *tensor.Dense, err error) {
	switch d := to.DType; {
	case d == tensor.String:
		t = tensor.Vector(c.text...)
	case d == tensor.Bool:
		t, err = parseCells(c, d, strconv.ParseBool)
	case d.IsFloat():
		t, err = parseCells(c, d, parseFloat)
	case d.IsComplex():
		t, err = parseCells(c, d, func(s string) (complex128, error) {
			return strconv.ParseComplex(strings.ReplaceAll(s, "j", "i"), 128)
		})
	case d == tensor.Uint64:
		t, err = parseCells(c, d, func(s string) (uint64, error) { return strconv.ParseUint(s, 10, 64) })
	case d.IsPlain():
		t, err = parseCells(c, d, parseInteger)
	default:
		err = invalid("an input of type %v cannot be fed from text", d)
	}
	if err == nil {
		t, err = convert(ctx, t, to.DType)
	}
	if err != nil {
		return nil, err
	}
	return t.Reshape(c.fitDims(to.Shape)...)
}

func parseCells[T tensor.Element](c *cells, d tensor.DType, parse func(string) (T, error)) (*tensor.Dense, error) {
	values := make([]T, len(c.text))
	for i, text := range c.text {
		var err error
		if values[i], err = parse(strings.TrimSpace(text)); err == nil {
			continue
		}
		where, advice := fmt.Sprintf("element %d", i), ""
		if c.where != nil {
			where = c.where(i)
		}
		if strings.Contains(text, ",") {
			advice = "; write numbers with a decimal point and no separators of thousands"
		}
		return nil, invalid("%s: %.40q is not a value of type %v%s", where, text, d, advice)
	}
	return tensor.Vector(values...), nil
}

func parseFloat(s string) (float64, error) { return strconv.ParseFloat(s, 64) }

// parseInteger also takes a whole number that is written as a float, as numpy.savetxt does.
func parseInteger(s string) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if !errors.Is(err, strconv.ErrSyntax) {
		return n, err
	}
	if f, floatErr := parseFloat(s); floatErr == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int64(f), nil
	}
	return 0, err
}

// fitDims adds or drops axes of size 1, or unflattens the rows of a table, if the cells then have the wanted shape.
// Otherwise it returns their own.
func (c *cells) fitDims(want tensor.Shape) []int {
	if want.Accepts(c.dims) {
		return c.dims
	}
	core := slices.DeleteFunc(slices.Clone(c.dims), func(n int) bool { return n == 1 })
	var candidates [][]int
	if c.rows && want.Rank() > 1 {
		if row := tensor.ShapeOf(want.Dims()[1:]...); row.Len() > 0 && row.Len()*c.dims[0] == len(c.text) {
			candidates = append(candidates, append([]int{c.dims[0]}, row.Dims()...))
		}
	}
	for _, dims := range [][]int{c.dims, core} {
		// A column is a batch, so it must not become the features of one example.
		spare := want.Rank() - len(dims)
		for before := spare; before >= 0; before-- {
			if before == 0 || !c.rows || len(c.dims) > 1 && c.dims[1] > 1 {
				candidates = append(candidates, slices.Concat(ones(before), dims, ones(spare-before)))
			}
		}
	}
	if i := slices.IndexFunc(candidates, want.Accepts); i >= 0 {
		return candidates[i]
	}
	return c.dims
}

func ones(n int) []int { return slices.Repeat([]int{1}, n) }
