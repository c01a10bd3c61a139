package lower

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

// A builder adds the operations of one model.
type builder struct {
	ctx context.Context
	// region is root, or the scope of the branch or loop body that is being built. scope is the node's, within it.
	root, region, scope *op.Scope
	spent               int
	// lesson is that of the innermost loop that is being built.
	lesson *lesson

	folder    fs.FS
	functions library
	decoded   map[*onnxpb.TensorProto]*value
}

type attrs = map[string]any

// spend accounts for one node or operation.
func (b *builder) spend() {
	check(b.ctx.Err())
	if b.spent++; b.spent > maxOperations {
		exhausted("the model needs more than %d operations", maxOperations)
	}
}

// ops adds an operation and returns its outputs. Each argument is attrs or an input: a list of values, or what
// [builder.lift] takes.
func (b *builder) ops(opType string, args ...any) []*value {
	b.spend()
	spec := graph.OpSpec{Type: opType, Attrs: attrs{}}
	for _, arg := range args {
		switch arg := arg.(type) {
		case attrs:
			maps.Copy(spec.Attrs, arg)
		case []*value:
			spec.Input = append(spec.Input, graph.List(edges(arg)))
		default:
			spec.Input = append(spec.Input, b.lift(arg).edge())
		}
	}
	added := b.scope.AddOperation(spec)
	check(b.scope.Err())
	return each(added.Outputs(), b.wrap)
}

// op is [builder.ops] for the first output.
func (b *builder) op(opType string, args ...any) *value { return b.ops(opType, args...)[0] }

func edges(values []*value) []graph.Tensor { return each(values, (*value).edge) }

// wrap returns the value of a tensor of the current region.
func (b *builder) wrap(t graph.Tensor) *value {
	if known := t.Fact().Value; known != nil {
		return b.constant(known)
	}
	return &value{b: b, t: t}
}

func (b *builder) constant(t *tensor.Dense) *value { return &value{b: b, dense: t} }

func (b *builder) integer(i int) *value { return b.constant(tensor.Scalar(int64(i))) }

func (b *builder) integers(values []int) *value {
	return b.constant(tensor.Vector(each(values, func(v int) int64 { return int64(v) })...))
}

// lift returns a value as it is, and a constant for a Go value. An int becomes an int64.
func (b *builder) lift(x any) *value {
	switch x := x.(type) {
	case int:
		return b.integer(x)
	case []int:
		return b.integers(x)
	case int32:
		return b.constant(tensor.Scalar(x))
	case float32:
		return b.constant(tensor.Scalar(x))
	case float64:
		return b.constant(tensor.Scalar(x))
	case bool:
		return b.constant(tensor.Scalar(x))
	case string:
		return b.constant(tensor.Scalar(x))
	}
	return x.(*value)
}

// number returns a scalar of the given dtype.
func (b *builder) number(v float64, dtype tensor.DType) *value {
	switch dtype {
	case tensor.Float32:
		return b.lift(float32(v))
	case tensor.Int64:
		return b.integer(int(v))
	case tensor.String:
		return b.lift("")
	}
	return b.lift(v).cast(dtype)
}

// vector joins integer scalars, and lists of them, into a vector.
func (b *builder) vector(items ...any) *value {
	var elements []*value
	for _, item := range items {
		if several, ok := item.([]*value); ok {
			elements = append(elements, several...)
		} else {
			elements = append(elements, b.lift(item))
		}
	}
	if known, ok := knownInts(elements); ok {
		return b.integers(known)
	}
	return b.op("Pack", elements)
}

// knownInts returns integer scalars, if all are constants.
func knownInts(scalars []*value) ([]int, bool) {
	known := make([]int, len(scalars))
	for i, x := range scalars {
		var ok bool
		if known[i], ok = x.int(); !ok {
			return nil, false
		}
	}
	return known, true
}

// product multiplies integer scalars.
func (b *builder) product(factors []*value) *value {
	p := b.integer(1)
	for _, factor := range factors {
		p = p.mul(factor)
	}
	return p
}

// count returns the integers from 0 to below limit.
func (b *builder) count(limit any) *value { return b.op("Range", 0, limit, 1) }

// fill returns a tensor of the given shape whose elements are all the scalar x.
func (b *builder) fill(shape, x *value) *value {
	filled := b.op("Fill", shape, x)
	if filled.dense == nil && shape.dense != nil {
		filled.filler = x.dense
	}
	return filled
}

// upTo returns the integers from 0 to below n.
func upTo(n int) []int { return span(0, n) }

func span(from, to int) []int {
	values := make([]int, max(to-from, 0))
	for i := range values {
		values[i] = from + i
	}
	return values
}

func allEqual(values []int, want int) bool {
	return !slices.ContainsFunc(values, func(v int) bool { return v != want })
}
