package feed

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/weft/weft/tensor"
)

// A generator makes up a value.
type generator struct {
	kind  string
	shape tensor.Shape // unknown for the input's own
}

// TypicalDims returns sizes that fit a shape: a batch of 1, and for any other unknown size one that most windows fit.
func TypicalDims(shape tensor.Shape) []int {
	const extent = 64
	dims := shape.Dims()
	for axis, n := range dims {
		if n < 0 && axis == 0 {
			dims[axis] = 1
		} else if n < 0 {
			dims[axis] = extent
		}
	}
	return dims
}

// Random returns uniform noise in the [TypicalDims] of its input. Real numbers are in [0, 1), integers 0 or 1, which
// most tables of embeddings accept, and strings empty, which parse as an Example.
func Random() Value { return generator{kind: "random"} }

// parseGenerator reads "random", "zeros" or "ones", with sizes such as "[8,3]" or without.
func parseGenerator(text string) (g generator, ok bool, err error) {
	kind, _, sized := strings.Cut(text, "[")
	if kind != "random" && kind != "zeros" && kind != "ones" {
		return g, false, nil
	}
	if g.kind = kind; !sized {
		return g, true, nil
	}
	var dims []int
	if json.Unmarshal([]byte(text[len(kind):]), &dims) != nil {
		return g, true, invalid("%q should have whole sizes, as %s[8,3] has", text, kind)
	}
	g.shape = tensor.ShapeOf(dims...)
	_, err = tensor.Count(dims)
	return g, true, err
}

func (g generator) Spec() tensor.Spec { return tensor.Spec{Shape: g.shape} }

func (g generator) Fit(ctx context.Context, to Input) (*tensor.Dense, error) {
	dims := g.shape.Dims()
	if g.shape.Rank() < 0 {
		dims = TypicalDims(to.Shape)
	}
	if !to.DType.IsPlain() && to.DType != tensor.String {
		return nil, invalid("a value of type %v cannot be made up", to.DType)
	}
	if g.kind == "zeros" || to.DType == tensor.String {
		return tensor.New(to.DType, dims...)
	}
	t, err := tensor.New(tensor.Float32, dims...)
	if err != nil {
		return nil, err
	}
	values := tensor.MustData[float32](t)
	for i := range values {
		switch {
		case g.kind == "ones":
			values[i] = 1
		case to.DType.IsFloat() || to.DType.IsComplex():
			values[i] = to.Random.Float32()
		default:
			values[i] = float32(to.Random.IntN(2))
		}
	}
	return convert(ctx, t, to.DType)
}
