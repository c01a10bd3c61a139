// Package arg reads and makes the arguments of Caffe2's operators.
package arg

import (
	"slices"

	"github.com/weft/weft/proto/caffe2pb"
)

// A List is the arguments of an operator. Its getters return their fallback for one that is absent or of another kind,
// except that an integer serves as a float.
type List []*caffe2pb.Argument

// Find returns the last argument with the given name, or nil.
func (l List) Find(name string) *caffe2pb.Argument {
	for _, a := range slices.Backward(l) {
		if a.GetName() == name {
			return a
		}
	}
	return nil
}

// Has reports whether all the named arguments are present.
func (l List) Has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return l.Find(name) == nil })
}

// Int returns an integer argument.
func (l List) Int(name string, fallback int) int {
	if a := l.Find(name); a != nil && a.I != nil {
		return int(a.GetI())
	}
	return fallback
}

// Bool returns whether an integer argument is other than zero.
func (l List) Bool(name string, fallback bool) bool {
	if a := l.Find(name); a != nil && a.I != nil {
		return a.GetI() != 0
	}
	return fallback
}

// Float returns a number. Caffe2 keeps them in single precision, so the fallback is rounded too.
func (l List) Float(name string, fallback float32) float64 {
	switch a := l.Find(name); {
	case a != nil && a.F != nil:
		return float64(a.GetF())
	case a != nil && a.I != nil:
		return float64(a.GetI())
	}
	return float64(fallback)
}

// Text returns a string argument.
func (l List) Text(name, fallback string) string {
	if a := l.Find(name); a != nil && a.S != nil {
		return string(a.GetS())
	}
	return fallback
}

// Ints returns a new slice with a list of integers.
func (l List) Ints(name string) []int {
	var values []int
	for _, v := range l.Find(name).GetInts() {
		values = append(values, int(v))
	}
	return values
}

// Texts returns a list of strings.
func (l List) Texts(name string) []string {
	var values []string
	for _, v := range l.Find(name).GetStrings() {
		values = append(values, string(v))
	}
	return values
}

// Without returns a list that lacks the named arguments.
func (l List) Without(names ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(a *caffe2pb.Argument) bool {
		return slices.Contains(names,
			a.GetName())
	})
}

// Value is the set of Go types that an argument can be made from.
type Value interface {
	bool | int | float64 | string | []int | []float32 | []string
}

// New returns an argument.
func New[T Value](name string, value T) *caffe2pb.Argument {
	a := &caffe2pb.Argument{Name: &name}
	switch v := any(value).(type) {
	case bool:
		if a.I = new(int64); v {
			*a.I = 1
		}
	case int:
		a.I = new(int64(v))
	case float64:
		a.F = new(float32(v))
	case string:
		a.S = []byte(v)
	case []int:
		for _, i := range v {
			a.Ints = append(a.Ints, int64(i))
		}
	case []float32:
		a.Floats = slices.Clone(v)
	case []string:
		for _, s := range v {
			a.Strings = append(a.Strings, []byte(s))
		}
	}
	return a
}
