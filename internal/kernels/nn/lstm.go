package nn

import (
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
)

// An lstm computes, for each step,
//
//	[i ci f o] = [x h_prev]·w + b
//	i  = sigmoid(i + cs_prev∘wci)
//	f  = sigmoid(f + cs_prev∘wcf + forget_bias)
//	cs = clip(tanh(ci)∘i + cs_prev∘f)
//	o  = sigmoid(o + cs∘wco)
//	h  = tanh(cs)∘o
//
// The terms with wci, wcf and wco are the optional peepholes. The V2 ops order the gates [i f ci o].
type lstm struct {
	forgetBias, clip float32
	peephole         bool
	ciAt, fAt        int // places among the four gates
	sequence         bool

	// The rest is set for each call.
	dims                    []int // of a state for all steps
	steps                   int   // to run; later ones are zero
	batch, inputs, cells    int
	x, csPrev, hPrev, w, b  []float32
	wci, wcf, wco           []float32
	i, cs, f, o, ci, co, hs []float32
}

func readLSTM(n *kernel.Node) lstm {
	l := lstm{
		forgetBias: n.Float("forget_bias"), clip: n.Float("cell_clip"), peephole: n.Bool("use_peephole"),
		ciAt: 1, fAt: 2, sequence: strings.HasPrefix(n.Op, "Block"),
	}
	if strings.HasSuffix(n.Op, "V2") {
		l.ciAt, l.fAt = 2, 1
	}
	return l
}

// bind reads the inputs that the forward and backward ops share, and returns the number of the next.
func (l *lstm) bind(c *cellCall) int {
	first, rank := 0, 2
	if l.sequence {
		first, rank = 1, 3
	}
	l.batch, l.inputs = c.size(first, "x", rank, -2), c.size(first, "x", rank, -1)
	l.cells = c.size(first+1, "cs_prev", 2, 1)
	l.steps, l.dims = 1, []int{l.batch, l.cells}
	if l.sequence && c.err == nil {
		l.dims = []int{c.In(1).Dim(0), l.batch, l.cells}
		if l.steps, c.err = args.Int(c.In(0), "seq_len_max"); c.err == nil && (l.steps < 0 || l.steps > l.dims[0]) {
			c.err = args.Invalid("seq_len_max is %d, but x has %d steps", l.steps, l.dims[0])
		}
	}
	l.x = kernel.In[float32](c.Call, first)
	l.csPrev, l.hPrev = c.input(first+1, "cs_prev", l.batch, l.cells), c.input(first+2, "h_prev", l.batch, l.cells)
	l.w, l.b = c.input(first+3, "w", l.inputs+l.cells, 4*l.cells), c.input(first+7, "b", 4*l.cells)
	width := -1
	if l.peephole {
		width = l.cells
	}
	l.wci, l.wcf, l.wco = c.input(first+4, "wci", width), c.input(first+5, "wcf", width), c.input(first+6, "wco", width)
	return first + 8
}

// states returns the tensors that the forward ops output, in their order.
func (l *lstm) states() []*[]float32 {
	return []*[]float32{&l.i, &l.cs, &l.f, &l.o, &l.ci, &l.co, &l.hs}
}

// before returns the state that precedes step t, given the initial one and those of all steps.
func (l *lstm) before(t int, initial, all []float32) []float32 {
	if t == 0 {
		return initial
	}
	return all[(t-1)*len(initial):]
}

func newLSTM(n *kernel.Node) (kernel.Func, error) { return readLSTM(n).forward, nil }

func (l lstm) forward(call *kernel.Call) error {
	c := &cellCall{Call: call}
	if l.bind(c); c.err == nil && !l.sequence && len(l.csPrev) == 0 {
		return args.Invalid("cs_prev must not be empty, but has shape %v", c.In(1).Shape())
	}
	for o, state := range l.states() {
		*state = c.zeros(o, l.dims...)
	}
	if c.err != nil || len(l.hs) == 0 {
		return c.err
	}
	n, width := l.cells, 4*l.cells
	gates := c.scratch(l.steps, l.batch, width)
	c.product(gates, l.steps*l.batch, width, l.inputs, asRows(l.x, l.inputs), asRows(l.w, width), l.b)
	for t := 0; t < l.steps && c.err == nil; t++ {
		hPrev, csPrev, at := l.before(t, l.hPrev, l.hs), l.before(t, l.csPrev, l.cs), t*l.batch*n
		c.addProduct(gates[4*at:], l.batch, width, n, asRows(hPrev, n), asRows(l.w[l.inputs*width:], width))
		for row := 0; row < l.batch*n; row += n {
			l.activate(at+row, gates[4*(at+row):], csPrev[row:])
		}
	}
	return c.err
}

// activate turns one row of gates into the states from offset at on.
func (l *lstm) activate(at int, gates, csPrev []float32) {
	n := l.cells
	i, cs, f, o, ci, co, h := l.i[at:][:n], l.cs[at:][:n], l.f[at:][:n], l.o[at:][:n], l.ci[at:][:n], l.co[at:][:n],
		l.hs[at:][:n]
	vec.Add.ApplyScalar(gates[l.fAt*n:][:n], gates[l.fAt*n:], l.forgetBias)
	l.gate(i, gates, csPrev, l.wci)
	l.gate(f, gates[l.fAt*n:], csPrev, l.wcf)
	vec.Tanh.Apply(ci, gates[l.ciAt*n:])
	vec.Mul.Apply(cs, ci, i)
	vec.Mul.Apply(co, csPrev, f)
	vec.Add.Apply(cs, cs, co)
	if l.clip > 0 {
		vec.Clamp(cs, cs, -l.clip, l.clip)
	}
	l.gate(o, gates[3*n:], cs, l.wco)
	vec.Tanh.Apply(co, cs)
	vec.Mul.Apply(h, co, o)
}

func (l *lstm) gate(dst, sum, state, peephole []float32) {
	if l.peephole {
		vec.Mul.Apply(dst, state, peephole)
		vec.Add.Apply(dst, dst, sum)
		sum = dst
	}
	vec.Sigmoid.Apply(dst, sum)
}

// lstmGrad carries the gradient back through the steps. Like TensorFlow's, it ignores the clipping.
type lstmGrad struct {
	lstm
	csGrad, hGrad    []float32 // given, for all steps
	dcs, dh          []float32 // from the steps that follow
	dGates           []float32
	dwci, dwcf, dwco []float32
}

func newLSTMGrad(n *kernel.Node) (kernel.Func, error) { return readLSTM(n).backward, nil }

func (l lstm) backward(call *kernel.Call) error {
	c, g := &cellCall{Call: call}, &lstmGrad{lstm: l}
	next, names := g.bind(c), []string{"i", "cs", "f", "o", "ci", "co", "h"}
	if !g.sequence {
		names = names[:6]
	}
	for i, name := range names {
		*g.states()[i] = c.input(next+i, name, g.dims...)
	}
	next += len(names)
	g.csGrad, g.hGrad = c.input(next, "cs_grad", g.dims...), c.input(next+1, "h_grad", g.dims...)
	if c.err != nil {
		return c.err
	}
	if g.sequence {
		g.sequenceOutputs(c)
		return c.err
	}
	g.dcs, g.dGates, g.dh = c.zeros(0, g.dims...), c.zeros(1, g.batch, 4*g.cells), c.scratch(g.dims...)
	g.dwci, g.dwcf, g.dwco = c.zeros(2, len(g.wci)), c.zeros(3, len(g.wcf)), c.zeros(4, len(g.wco))
	if c.err == nil {
		clear(g.dh)
		g.step(0)
	}
	return c.err
}

func (g *lstmGrad) sequenceOutputs(c *cellCall) {
	n, k, width := g.cells, g.inputs, 4*g.cells
	dx, dw, db := c.zeros(0, c.In(1).Dims()...), c.zeros(3, k+n, width), c.zeros(7, width)
	g.dcs, g.dh = c.zeros(1, g.batch, n), c.zeros(2, g.batch, n)
	g.dwci, g.dwcf, g.dwco = c.zeros(4, len(g.wci)), c.zeros(5, len(g.wcf)), c.zeros(6, len(g.wco))
	if g.dGates = c.scratch(g.steps, g.batch, width); len(g.dGates) == 0 {
		return
	}
	for t := g.steps - 1; t >= 0 && c.err == nil; t-- {
		g.step(t)
		c.product(g.dh, g.batch, n, width, asRows(g.dGates[t*g.batch*width:], width), asColumns(g.w[k*width:], width), nil)
	}
	rows, dGates := g.steps*g.batch, asRows(g.dGates, width)
	c.product(dx, rows, k, width, dGates, asColumns(g.w, width), nil)
	c.product(dw, k, width, rows, asColumns(g.x, k), dGates, nil)
	c.product(dw[k*width:], n, width, g.batch, asColumns(g.hPrev, n), dGates, nil)
	c.addProduct(dw[k*width:], n, width, rows-g.batch, asColumns(g.hs, n), asRows(g.dGates[g.batch*width:], width))
	vec.Sum.Columns(db, g.dGates, rows, width)
}

// step sets the gradients of the gates of step t before their activations, and moves dcs back past the step.
func (g *lstmGrad) step(t int) {
	n, csPrev := g.cells, g.before(t, g.csPrev, g.cs)
	for row := 0; row < len(g.dcs); row += n {
		start := t*len(g.dcs) + row
		gates := g.dGates[4*start:]
		for cell := range n {
			at, prev := start+cell, csPrev[row+cell]
			i, f, o, ci, co := g.i[at], g.f[at], g.o[at], g.ci[at], g.co[at]
			dh := g.hGrad[at] + g.dh[row+cell]
			do := o * (1 - o) * dh * co
			dcs := (1-co*co)*dh*o + g.csGrad[at] + g.dcs[row+cell]
			if g.peephole {
				dcs += do * g.wco[cell]
			}
			di, df := i*(1-i)*dcs*ci, f*(1-f)*dcs*prev
			gates[cell], gates[g.ciAt*n+cell], gates[g.fAt*n+cell], gates[3*n+cell] = di, (1-ci*ci)*dcs*i, df, do
			g.dcs[row+cell] = dcs * f
			if g.peephole {
				g.dcs[row+cell] += di*g.wci[cell] + df*g.wcf[cell]
				g.dwci[cell] += di * prev
				g.dwcf[cell] += df * prev
				g.dwco[cell] += do * g.cs[at]
			}
		}
	}
}
