package optimize

import (
	"strings"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// An operand of attention is a tensor of rank 4 with a letter for each axis: Batch, Head, Sequence, Depth.
type labelled struct {
	ir.Value
	axes string
}

// contraction is a product of two tensors of rank 4, in the notation of Einsum.
type contraction struct {
	in  [2]labelled
	out string
}

func (e *editor) contraction(n *ir.Node) (c contraction, ok bool) {
	if !e.isFloat(n, "Einsum", "BatchMatMul", "BatchMatMulV2") || len(n.In) != 2 {
		return c, false
	}
	c = contraction{[2]labelled{{input(n, 0), "abik"}, {input(n, 1), "abkj"}}, "abij"}
	if n.Attrs.Bool("adj_x") {
		c.in[0].axes = "abki"
	}
	if n.Attrs.Bool("adj_y") {
		c.in[1].axes = "abjk"
	}
	if n.Op == "Einsum" {
		var inputs string
		inputs, c.out, _ = strings.Cut(n.Attrs.String("equation"), "->")
		c.in[0].axes, c.in[1].axes, _ = strings.Cut(inputs, ",")
	}
	return c, isFourLetters(c.out) && isFourLetters(c.in[0].axes) && isFourLetters(c.in[1].axes) &&
		c.in[0].Shape().Rank() == 4 && c.in[1].Shape().Rank() == 4
}

func isFourLetters(axes string) bool {
	for _, letter := range axes {
		if letter == '.' || strings.Count(axes, string(letter)) > 1 {
			return false
		}
	}
	return len(axes) == 4
}

// relabel returns axes in the letters of attention, given a contraction's own for batch, head and sequence. The
// remaining one is depth. It returns "" if one of the three is missing.
func relabel(axes string, batch, head, sequence byte) string {
	letters := []byte("DDDD")
	for i, from := range [...]byte{batch, head, sequence} {
		at := strings.IndexByte(axes, from)
		if at < 0 {
			return ""
		}
		letters[at] = "BHS"[i]
	}
	return string(letters)
}

func (l labelled) dim(letter byte) int { return l.Shape().Dim(strings.IndexByte(l.axes, letter)) }

// permutation returns the constant permutation of a Transpose of rank 4.
func (e *editor) permutation(n *ir.Node) ([]int, bool) {
	if !e.is(n, "Transpose") {
		return nil, false
	}
	perm, _ := ints(input(n, 1))
	return perm, len(perm) == 4 && isPermutation(perm)
}

// untransposed returns what l was before a Transpose.
func (e *editor) untransposed(l labelled) labelled {
	perm, ok := e.permutation(l.Node)
	if !ok {
		return l
	}
	axes := make([]byte, 4)
	for i, from := range perm {
		axes[from] = l.axes[i]
	}
	return labelled{input(l.Node, 0), string(axes)}
}

// arrange returns l with its axes in the given order.
func (e *editor) arrange(at *ir.Node, l labelled, axes string) ir.Value {
	if l.axes == axes {
		return l.Value
	}
	perm := make([]int32, 4)
	for i := range perm {
		perm[i] = int32(strings.IndexByte(l.axes, axes[i]))
	}
	attrs := withAttrs(nil, map[string]any{"T": tensor.Float32})
	return e.add(at, "Transpose", attrs, l.Value, e.constant(at, tensor.Vector(perm...)))
}

// scores is scale·q·kᵀ + mask. If the mask is boolean, hidden is the score where it is false.
type scores struct {
	q, k         labelled
	mask, hidden ir.Value
	scale        float64
}

// swamping is a score so low that adding it to another gives itself, so that adding it is the same as selecting it.
const swamping = -1e30

func (e *editor) matchScores(v ir.Value) (scores, bool) {
	if n := v.Node; e.is(n, "SelectV2") && e.useCount(v) == 1 {
		s, ok := e.matchProduct(input(n, 1))
		s.mask, s.hidden = input(n, 0), input(n, 2)
		hidden, _ := scalar(s.hidden, v)
		return s, ok && hidden <= swamping && input(n, 1).Shape().Equal(v.Shape()) && s.mask.Shape().Rank() >= 0
	}
	if e.is(v.Node, "Add", "AddV2") && e.useCount(v) == 1 {
		for product, mask := range bothWays(v.Node) {
			if s, ok := e.matchProduct(product); ok && product.Shape().Equal(v.Shape()) && mask.Shape().Rank() >= 0 {
				s.mask = mask
				return s, true
			}
		}
	}
	return e.matchProduct(v)
}

func (e *editor) matchProduct(v ir.Value) (s scores, ok bool) {
	factors, scale := e.factors(nil, v, maxDepth)
	if len(factors) != 1 || e.useCount(v) != 1 || e.useCount(factors[0]) != 1 {
		return s, false
	}
	c, ok := e.contraction(factors[0].Node)
	if !ok {
		return s, false
	}
	q, k := c.in[0], c.in[1]
	if strings.IndexByte(q.axes, c.out[2]) < 0 {
		q, k = k, q
	}
	s = scores{
		q: labelled{q.Value, relabel(q.axes, c.out[0], c.out[1], c.out[2])},
		k: labelled{k.Value, relabel(k.axes, c.out[0], c.out[1], c.out[3])}, scale: scale,
	}
	return s, s.q.axes != "" && s.k.axes != "" &&
		q.axes[strings.IndexByte(s.q.axes, 'D')] == k.axes[strings.IndexByte(s.k.axes, 'D')]
}

// matchAttention recognises softmax(scores)·v, written with Einsum or with batched products and transposes.
func matchAttention(e *editor) {
	for _, n := range e.Nodes {
		if !e.isFloat(n, "Softmax") || e.framed {
			continue
		}
		last := e.soleUser(n.Output(0))
		c, ok := e.contraction(last)
		if !ok {
			continue
		}
		weights, v := c.in[0], c.in[1]
		if weights.Node != n {
			weights, v = v, weights
		}
		w := weights.axes
		values := labelled{v.Value, relabel(v.axes, w[0], w[1], w[3])}
		result := relabel(c.out, w[0], w[1], w[2])
		s, ok := e.matchScores(input(n, 0))
		if !ok || values.axes == "" || result == "" ||
			v.axes[strings.IndexByte(values.axes, 'D')] != c.out[strings.IndexByte(result, 'D')] ||
			s.q.dim('D') != s.k.dim('D') || s.k.dim('S') != values.dim('S') {
			continue
		}
		if perm, ok := e.permutation(e.soleUser(last.Output(0))); ok {
			last = e.soleUser(last.Output(0))
			result = string([]byte{result[perm[0]], result[perm[1]], result[perm[2]], result[perm[3]]})
		}
		e.emitAttention(last, result, s, values)
	}
}

func (e *editor) emitAttention(last *ir.Node, result string, s scores, values labelled) {
	operands, layout := [...]labelled{s.q, s.k, values}, "BHSD"
	if s.q.axes == "BSHD" || e.untransposed(s.q).axes == "BSHD" {
		layout = "BSHD"
	}
	var in []ir.Value
	for _, l := range operands {
		if l.axes != layout {
			l = e.untransposed(l)
		}
		in = append(in, e.arrange(last, l, layout))
	}
	if s.hidden.Node != nil {
		attrs := withAttrs(nil, map[string]any{"T": tensor.Float32})
		s.mask = e.add(last, "SelectV2", attrs, s.mask, e.constant(last, tensor.Scalar[float32](0)), s.hidden)
	}
	if s.mask.Node != nil {
		in = append(in, s.mask)
	}
	attrs := withAttrs(nil, map[string]any{"scale": float32(s.scale), "layout": layout})
	out := e.add(last, "_WeftAttention", attrs, in...)
	e.replace(last, e.arrange(last, labelled{out, layout}, result))
}
