package optimize

import (
	"slices"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// moments is the statistics of the rows of x, as a graph computes them.
type moments struct {
	x, mean ir.Value
	epsilon float64
}

// matchLayerNorm recognises normalisation over the last axis with constant gains, in both its spellings:
// (x − mean)/deviation·gamma + beta, and x·k + (beta − mean·k) with k = gamma/deviation.
func matchLayerNorm(e *editor) {
	for _, n := range e.Nodes {
		var m moments
		var gain affine
		var ok bool
		switch {
		case e.isFloat(n, "Mul", "RealDiv"):
			m, ok = e.centredForm(n)
			gain.channels = n.Output(0).Shape().Dim(-1)
		case e.isFloat(n, "Add", "AddV2"):
			m, gain, ok = e.distributedForm(n)
		}
		if !ok || gain.channels < 1 || gain.channels > maxChannels {
			continue
		}
		last := n
		for gain.absorb(e, e.soleUser(last.Output(0)), last.Output(0)) {
			last = e.soleUser(last.Output(0))
		}
		if gain.scale == nil {
			gain.scale = slices.Repeat([]float32{1}, gain.channels)
		}
		if gain.shift == nil {
			gain.shift = make([]float32, gain.channels)
		}
		e.replace(last, e.add(last, "_WeftLayerNorm", withAttrs(nil, map[string]any{"epsilon": float32(m.epsilon)}),
			m.x, e.constant(last, tensor.Vector(gain.scale...)), e.constant(last, tensor.Vector(gain.shift...))))
	}
}

// rowMean returns the tensor of whose rows v is the means.
func (e *editor) rowMean(v ir.Value) (ir.Value, bool) {
	if !e.isFloat(v.Node, "Mean") || !v.Node.Attrs.Bool("keep_dims") {
		return v, false
	}
	x := input(v.Node, 0)
	axes, _ := ints(input(v.Node, 1))
	return x, len(axes) == 1 && x.Shape().Rank() > 0 && (axes[0] == -1 || axes[0] == x.Shape().Rank()-1)
}

// centred matches an op on x and the means of its rows.
func (e *editor) centred(n *ir.Node, op string) (moments, bool) {
	if !e.is(n, op) {
		return moments{}, false
	}
	m := moments{x: input(n, 0), mean: input(n, 1)}
	of, ok := e.rowMean(m.mean)
	return m, ok && of == m.x
}

// deviation matches op(variance + epsilon), where op is Sqrt or Rsqrt.
func (e *editor) deviation(v ir.Value, op string) (moments, bool) {
	if !e.is(v.Node, op) || !e.is(input(v.Node, 0).Node, "Add", "AddV2") {
		return moments{}, false
	}
	for variance, offset := range bothWays(input(v.Node, 0).Node) {
		epsilon, constant := scalar(offset, variance)
		if squares, ok := e.rowMean(variance); ok && constant {
			m, ok := e.squares(squares.Node)
			m.epsilon = epsilon
			return m, ok
		}
	}
	return moments{}, false
}

// squares matches (x − mean)².
func (e *editor) squares(n *ir.Node) (moments, bool) {
	switch {
	case e.is(n, "Pow"):
		if power, _ := scalar(input(n, 1), input(n, 0)); power != 2 {
			return moments{}, false
		}
	case e.is(n, "Square"), e.is(n, "Mul") && input(n, 0) == input(n, 1):
	default:
		return e.centred(n, "SquaredDifference")
	}
	return e.centred(input(n, 0).Node, "Sub")
}

func (e *editor) centredForm(n *ir.Node) (moments, bool) {
	op := "Rsqrt"
	if n.Op == "RealDiv" {
		op = "Sqrt"
	}
	for difference, spread := range bothWays(n) {
		m, ok := e.deviation(spread, op)
		if c, centred := e.centred(difference.Node, "Sub"); ok && centred && c.x == m.x {
			return m, n.Op == "Mul" || difference == input(n, 0)
		}
	}
	return moments{}, false
}

func (e *editor) distributedForm(n *ir.Node) (moments, affine, bool) {
	for scaled, offset := range bothWays(n) {
		if !e.is(scaled.Node, "Mul") {
			continue
		}
		for x, k := range bothWays(scaled.Node) {
			gain := affine{channels: x.Shape().Dim(-1)}
			m, ok := e.deviation(k, "Rsqrt")
			if e.is(k.Node, "Mul") {
				for spread, gamma := range bothWays(k.Node) {
					if m, ok = e.deviation(spread, "Rsqrt"); ok {
						gain.scale = perChannel(gamma, x.Shape(), gain.channels)
						ok = gain.scale != nil
						break
					}
				}
			}
			if ok && m.x == x && e.offset(offset, m, k, &gain) {
				return m, gain, true
			}
		}
	}
	return moments{}, affine{}, false
}

// offset matches beta − mean·k, where beta may be absent, and stores beta.
func (e *editor) offset(v ir.Value, m moments, k ir.Value, gain *affine) bool {
	// factor returns what v multiplies k by.
	factor := func(v ir.Value) ir.Value {
		if e.is(v.Node, "Mul") && (input(v.Node, 0) == k || input(v.Node, 1) == k) {
			return other(v.Node, k)
		}
		return v
	}
	negated := func(v ir.Value) bool {
		f := factor(v)
		return f != v && e.is(f.Node, "Neg") && input(f.Node, 0) == m.mean
	}
	switch n := v.Node; {
	case e.is(n, "Sub") && input(n, 1) != m.mean && factor(input(n, 1)) == m.mean:
		gain.shift = perChannel(input(n, 0), m.x.Shape(), gain.channels)
	case e.is(n, "Add", "AddV2"):
		for term, beta := range bothWays(n) {
			if negated(term) {
				gain.shift = perChannel(beta, m.x.Shape(), gain.channels)
			}
		}
	default:
		return negated(v)
	}
	return gain.shift != nil
}
