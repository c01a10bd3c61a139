// Package einsum reads the equations of Einsum, for its kernel and its shape function.
package einsum

import (
	"slices"
	"strings"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Term is the subscripts of one operand or of the result.
type Term struct {
	letters string
	// ellipsis is how many letters come before "...", or -1 without one.
	ellipsis int
}

// An Equation is one or two input terms and an output term.
type Equation struct {
	Inputs []Term
	Output Term
	text   string
}

// A Binding numbers the axes of an equation for given shapes. Axes with the same label run together.
type Binding struct {
	Inputs [][]int
	Output []int
	// Sizes has the size of each label, -1 if unknown. An input's axis under an ellipsis may have size 1 instead.
	Sizes []int
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// Parse reads an equation such as "...ij,jk->...ik" for the given number of inputs.
func Parse(text string, inputs int) (*Equation, error) {
	left, right, ok := strings.Cut(text, "->")
	if !ok || strings.Contains(right, "->") {
		return nil, invalid("equation %q must have exactly one \"->\"", text)
	}
	if n := strings.Count(left, ",") + 1; n > 2 || n != inputs {
		return nil, invalid("equation %q has %d input terms for %d inputs; it needs one each, and at most 2",
			text, n, inputs)
	}
	var terms []Term
	for _, s := range append(strings.Split(left, ","), right) {
		term := Term{letters: strings.Replace(s, "...", "", 1), ellipsis: strings.Index(s, "...")}
		if strings.Contains(term.letters, ".") || len(term.letters) > tensor.MaxRank {
			return nil, invalid("term %q must have at most %d letters, and no dots but one \"...\"", s, tensor.MaxRank)
		}
		terms = append(terms, term)
	}
	return &Equation{Inputs: terms[:inputs], Output: terms[inputs], text: text}, nil
}

// HasEllipsis reports whether the term has "...".
func (t Term) HasEllipsis() bool { return t.ellipsis >= 0 }

// Letters returns the number of axes that the term names.
func (t Term) Letters() int { return len(t.letters) }

// labels numbers the axes of a term whose ellipsis covers the last spread of width broadcast axes. Those come first,
// and then the letters in the order of names.
func (t Term) labels(names string, spread, width int) []int {
	var labels, broadcast []int
	for i := range len(t.letters) {
		labels = append(labels, width+strings.IndexByte(names, t.letters[i]))
	}
	if !t.HasEllipsis() {
		return labels
	}
	for i := width - spread; i < width; i++ {
		broadcast = append(broadcast, i)
	}
	return slices.Insert(labels, t.ellipsis, broadcast...)
}

// Bind matches the equation to the sizes of its inputs, of which -1 is unknown.
func (e *Equation) Bind(dims ...[]int) (*Binding, error) {
	names, width := "", 0
	for i, term := range e.Inputs {
		spread := len(dims[i]) - term.Letters()
		if spread < 0 || spread > 0 && !term.HasEllipsis() {
			return nil, invalid("equation %q names %d axes of input %d, which has shape %v",
				e.text, term.Letters(), i, tensor.ShapeOf(dims[i]...))
		}
		names, width = names+term.letters, max(width, spread)
	}
	if width > 0 && !e.Output.HasEllipsis() {
		return nil, invalid("the output of equation %q needs \"...\" for %d broadcast axes", e.text, width)
	}
	b := &Binding{Output: e.Output.labels(names, width, width)}
	for i := range len(e.Output.letters) {
		if strings.IndexByte(names, e.Output.letters[i]) < 0 {
			return nil, invalid("the output of equation %q has the letter %q, which no input has",
				e.text, e.Output.letters[i])
		}
	}
	b.Sizes = append(slices.Repeat([]int{1}, width), slices.Repeat([]int{-1}, len(names))...)
	for i, term := range e.Inputs {
		b.Inputs = append(b.Inputs, term.labels(names, len(dims[i])-term.Letters(), width))
		for axis, label := range b.Inputs[i] {
			switch have, size := b.Sizes[label], dims[i][axis]; {
			case label < width && size == 1:
			case have < 0 || label < width && have == 1:
				b.Sizes[label] = size
			case size >= 0 && size != have:
				return nil, invalid("equation %q needs size %d at axis %d of input %d, which has shape %v",
					e.text, have, axis, i, tensor.ShapeOf(dims[i]...))
			}
		}
	}
	return b, nil
}

// OutputDims returns the sizes of the result.
func (b *Binding) OutputDims() []int {
	dims := make([]int, len(b.Output))
	for i, label := range b.Output {
		dims[i] = b.Sizes[label]
	}
	return dims
}
