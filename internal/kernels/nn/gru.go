package nn

import (
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
)

// gruInputs are the first inputs of a gated recurrent unit. Weights have the rows for x above those for h.
type gruInputs struct {
	batch, inputs, cells                 int
	x, hPrev, wGates, wNew, bGates, bNew []float32
}

func readGRU(c *cellCall) gruInputs {
	g := gruInputs{batch: c.size(0, "x", 2, 0), inputs: c.size(0, "x", 2, 1), cells: c.size(1, "h_prev", 2, 1)}
	g.x, g.hPrev = c.input(0, "x", g.batch, g.inputs), c.input(1, "h_prev", g.batch, g.cells)
	g.wGates, g.wNew = c.input(2, "w_ru", g.inputs+g.cells, 2*g.cells), c.input(3, "w_c", g.inputs+g.cells, g.cells)
	g.bGates, g.bNew = c.input(4, "b_ru", 2*g.cells), c.input(5, "b_c", g.cells)
	return g
}

// gruCell computes
//
//	[r u] = sigmoid([x h_prev]·w_ru + b_ru)
//	c     = tanh([x r∘h_prev]·w_c + b_c)
//	h     = u∘h_prev + (1−u)∘c
func gruCell(call *kernel.Call) error {
	c := &cellCall{Call: call}
	g := readGRU(c)
	m, n, k := g.batch, g.cells, g.inputs
	r, u, fresh, h, gates := c.zeros(0, m, n), c.zeros(1, m, n), c.zeros(2, m, n), c.zeros(3, m, n), c.scratch(m, 2*n)
	if c.err != nil || len(h) == 0 {
		return c.err
	}
	c.product(gates, m, 2*n, k, asRows(g.x, k), asRows(g.wGates, 2*n), g.bGates)
	c.addProduct(gates, m, 2*n, n, asRows(g.hPrev, n), asRows(g.wGates[k*2*n:], 2*n))
	for at := 0; at < len(h); at += n {
		vec.Sigmoid.Apply(r[at:at+n], gates[2*at:])
		vec.Sigmoid.Apply(u[at:at+n], gates[2*at+n:])
	}
	vec.Mul.Apply(h, r, g.hPrev)
	c.product(fresh, m, n, k, asRows(g.x, k), asRows(g.wNew, n), g.bNew)
	c.addProduct(fresh, m, n, n, asRows(h, n), asRows(g.wNew[k*n:], n))
	vec.Tanh.Apply(fresh, fresh)
	vec.Sub.Apply(h, g.hPrev, fresh)
	vec.Mul.Apply(h, h, u)
	vec.Add.Apply(h, h, fresh)
	return c.err
}

// gruCellGrad returns the gradients of x and h_prev, and of c and [r u] before their activations.
func gruCellGrad(call *kernel.Call) error {
	c := &cellCall{Call: call}
	g := readGRU(c)
	m, n, k := g.batch, g.cells, g.inputs
	r, u, fresh, dh := c.input(6, "r", m, n), c.input(7, "u", m, n), c.input(8, "c", m, n), c.input(9, "d_h", m, n)
	dx, dhPrev, dFresh, dGates := c.zeros(0, m, k), c.zeros(1, m, n), c.zeros(2, m, n), c.zeros(3, m, 2*n)
	if c.err != nil || len(dh) == 0 {
		return c.err
	}
	for i := range dh {
		dFresh[i] = dh[i] * (1 - u[i]) * (1 - fresh[i]*fresh[i])
	}
	c.product(dhPrev, m, n, n, asRows(dFresh, n), asColumns(g.wNew[k*n:], n), nil)
	for at := 0; at < len(dh); at += n {
		for i := at; i < at+n; i++ {
			dGates[at+i] = dhPrev[i] * g.hPrev[i] * r[i] * (1 - r[i])
			dGates[at+n+i] = dh[i] * (g.hPrev[i] - fresh[i]) * u[i] * (1 - u[i])
			dhPrev[i] = dhPrev[i]*r[i] + dh[i]*u[i]
		}
	}
	c.addProduct(dhPrev, m, n, 2*n, asRows(dGates, 2*n), asColumns(g.wGates[k*2*n:], 2*n))
	c.product(dx, m, k, n, asRows(dFresh, n), asColumns(g.wNew, n), nil)
	c.addProduct(dx, m, k, 2*n, asRows(dGates, 2*n), asColumns(g.wGates, 2*n))
	return c.err
}
