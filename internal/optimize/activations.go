package optimize

import (
	"math"

	"github.com/weft/weft/internal/ir"
)

// Frameworks spell an activation x·gate(x) with its constants in every possible place. The matcher therefore reads
// expressions as polynomials, and compares coefficients.

// A polynomial lists coefficients from the constant one up.
type polynomial [4]float64

func (p polynomial) near(q polynomial) bool {
	return near(p[0], q[0]) && near(p[1], q[1]) && near(p[2], q[2]) && near(p[3], q[3])
}

func (p polynomial) plus(q polynomial, sign float64) polynomial {
	for i := range p {
		p[i] += sign * q[i]
	}
	return p
}

func (p polynomial) times(q polynomial) (product polynomial, ok bool) {
	for i, a := range p {
		for j, b := range q {
			if a*b == 0 {
				continue
			}
			if i+j >= len(product) {
				return product, false
			}
			product[i+j] += a * b
		}
	}
	return product, true
}

// A gate is an activation that equals x·outer(op(inner(x))).
type gate struct {
	name, op     string
	inner, outer polynomial
}

func gates() [5]gate {
	tanhScale := math.Sqrt(2 / math.Pi)
	return [...]gate{
		{"Gelu", "Erf", polynomial{0, 1 / math.Sqrt2}, polynomial{0.5, 0.5}},
		{"Gelu", "Erfc", polynomial{0, -1 / math.Sqrt2}, polynomial{0, 0.5}},
		{"GeluTanh", "Tanh", polynomial{0, tanhScale, 0, 0.044715 * tanhScale}, polynomial{0.5, 0.5}},
		{"Swish", "Sigmoid", polynomial{0, 1}, polynomial{0, 1}},
		{"HardSwish", "Relu6", polynomial{3, 1}, polynomial{0, 1.0 / 6}},
	}
}

// polynomial reads v as a polynomial in x.
func (e *editor) polynomial(v, x ir.Value, depth int) (polynomial, bool) {
	if v == x {
		return polynomial{0, 1}, true
	}
	if c, ok := scalar(v, x); ok {
		return polynomial{c}, true
	}
	n := v.Node
	if depth == 0 || !e.isFloat(n, "Add", "AddV2", "Sub", "Mul", "RealDiv", "Pow", "Neg", "Square") {
		return polynomial{}, false
	}
	a, ok := e.polynomial(input(n, 0), x, depth-1)
	b := a
	if ok && len(n.In) == 2 {
		b, ok = e.polynomial(input(n, 1), x, depth-1)
	}
	switch {
	case !ok:
	case n.Op == "Neg":
		return a.times(polynomial{-1})
	case n.Op == "Sub":
		return a.plus(b, -1), true
	case n.Op == "Add" || n.Op == "AddV2":
		return a.plus(b, 1), true
	case n.Op == "Mul" || n.Op == "Square":
		return a.times(b)
	case n.Op == "RealDiv" && b == polynomial{b[0]}:
		return a.times(polynomial{1 / b[0]})
	case n.Op == "Pow" && b == polynomial{3}:
		if square, ok := a.times(a); ok {
			return square.times(a)
		}
	}
	return polynomial{}, false
}

// factors appends the non-constant factors of the product v, and returns the constant one. It does not look inside a
// value that something else reads, such as x.
func (e *editor) factors(list []ir.Value, v ir.Value, depth int) ([]ir.Value, float64) {
	n := v.Node
	if depth == 0 || !e.isFloat(n, "Mul", "RealDiv") || depth < maxDepth && e.useCount(v) > 1 {
		return append(list, v), 1
	}
	a, b := input(n, 0), input(n, 1)
	if _, ok := scalar(a, b); ok && n.Op == "Mul" {
		a, b = b, a
	}
	c, constant := scalar(b, a)
	switch {
	case n.Op == "RealDiv" && !constant:
		return append(list, v), 1
	case n.Op == "RealDiv":
		c = 1 / c
	case !constant:
		list, c = e.factors(list, b, depth/2)
	}
	list, first := e.factors(list, a, depth-1)
	return list, first * c
}

// core returns the value of which v is a constant multiple plus a constant.
func (e *editor) core(v ir.Value) ir.Value {
	for range maxDepth {
		if !e.isFloat(v.Node, "Add", "AddV2", "Sub", "Mul", "RealDiv") {
			break
		}
		a, b := input(v.Node, 0), input(v.Node, 1)
		if v = a; a.Const() != nil {
			v = b
		}
	}
	return v
}

func matchActivations(e *editor) {
	var buffer [8]ir.Value
	for _, n := range e.Nodes {
		if !e.isFloat(n, "Mul", "RealDiv") {
			continue
		}
		list, constant := e.factors(buffer[:0], n.Output(0), maxDepth)
		for i := 0; i < 2 && len(list) == 2 && n.Forward == nil; i++ {
			if name := e.gateName(list[i], list[1-i], constant); name != "" {
				e.replace(n, e.add(n, "_WeftActivation", withAttrs(nil, map[string]any{"activation": name}), list[i]))
			}
		}
	}
}

// gateName returns the activation that x·v·constant is, if any.
func (e *editor) gateName(x, v ir.Value, constant float64) string {
	core := e.core(v)
	for _, g := range gates() {
		if !e.is(core.Node, g.op) {
			continue
		}
		inner, ok := e.polynomial(input(core.Node, 0), x, maxDepth)
		outer, alsoOK := e.polynomial(v, core, maxDepth)
		if ok && alsoOK && inner.near(g.inner) && (polynomial{}).plus(outer, constant).near(g.outer) {
			return g.name
		}
	}
	return ""
}
