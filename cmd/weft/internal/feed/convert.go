package feed

import (
	"context"
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// convert returns t with another dtype. Floating-point numbers are rounded, but a value that would overflow, or lose a
// fraction or an imaginary part, is an error.
func convert(ctx context.Context, t *tensor.Dense, to tensor.DType) (*tensor.Dense, error) {
	from := t.DType()
	switch {
	case from == to:
		return t, nil
	case !from.IsPlain() || !to.IsPlain() || from.IsComplex() && !to.IsComplex():
		return nil, invalid("the value is %v, but the input is %v", from, to)
	case to.IsQuantized():
		t, err := convert(ctx, t, to.Storage())
		if err != nil {
			return nil, err
		}
		return t.Bitcast(to)
	}
	s := op.NewScope()
	x := op.Placeholder(s, from)
	y := op.Cast(s, x, to)
	fetches := []graph.Tensor{y, op.Cast(s, x, tensor.Float64), op.Cast(s, y, tensor.Float64)}
	g, err := s.Finalize()
	if err != nil {
		return nil, err
	}
	sess, err := session.New(g)
	if err != nil {
		return nil, err
	}
	defer sess.Close()
	out, err := sess.Run(ctx, session.Feeds{x: t}, fetches)
	if err != nil {
		return nil, err
	}
	rounds, after := to.IsFloat() || to.IsComplex(), tensor.MustData[float64](out[2])
	for i, before := range tensor.MustData[float64](out[1]) {
		if !rounds && after[i] != before || math.IsInf(after[i], 0) && !math.IsInf(before, 0) {
			return nil, invalid("the input is %v, which cannot hold %v (element %d)", to, t.At(i), i)
		}
	}
	return out[0], nil
}
