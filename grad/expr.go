package grad

import (
	"maps"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/tensor"
)

// A builder adds operations by name. Rules use it in place of the typed constructors so that formulas read from left
// to right, and so that every program that can run a SymbolicGradient need not link hundreds of constructors.
type builder struct{ s *op.Scope }

// An expr is a tensor together with the scope that operations on it go to.
type expr struct {
	graph.Tensor
	b builder
}

type attrs = map[string]any

func (b builder) wrap(t graph.Tensor) expr { return expr{t, b} }

func (b builder) wrapAll(tensors []graph.Tensor) []expr {
	all := make([]expr, len(tensors))
	for i, t := range tensors {
		all[i] = b.wrap(t)
	}
	return all
}

func unwrap(all []expr) []graph.Tensor {
	tensors := make([]graph.Tensor, len(all))
	for i, x := range all {
		tensors[i] = x.Tensor
	}
	return tensors
}

// op adds an operation and returns its first output. An argument is attrs, an expr, a list of them, or a constant.
func (b builder) op(opType string, args ...any) expr {
	spec := graph.OpSpec{Type: opType, Attrs: attrs{}}
	for _, arg := range args {
		switch arg := arg.(type) {
		case attrs:
			maps.Copy(spec.Attrs, arg)
		case []expr:
			spec.Input = append(spec.Input, graph.List(unwrap(arg)))
		default:
			spec.Input = append(spec.Input, b.value(arg).Tensor)
		}
	}
	return b.wrap(graph.Tensor{Op: b.s.AddOperation(spec)})
}

// value returns v if it is an expr, and otherwise the constant that [op.Const] makes of it.
func (b builder) value(v any) expr {
	if x, ok := v.(expr); ok {
		return x
	}
	return b.wrap(op.Const(b.s, v))
}

func (b builder) scalar(dtype tensor.DType, v float64) expr {
	switch dtype {
	case tensor.Float32:
		return b.value(float32(v))
	case tensor.Int32:
		return b.value(int32(v))
	case tensor.Int64:
		return b.value(int64(v))
	}
	return b.value(v).cast(dtype)
}

func (b builder) concat(axis any, parts ...expr) expr { return b.op("ConcatV2", parts, axis) }

// vector joins int32 scalars and vectors, which are exprs or constants, into one vector.
func (b builder) vector(parts ...any) expr {
	vectors := make([]expr, len(parts))
	for i, part := range parts {
		if vectors[i] = b.value(part); vectors[i].Shape().Rank() != 1 {
			vectors[i] = vectors[i].flatten()
		}
	}
	if len(vectors) == 1 {
		return vectors[0]
	}
	return b.concat(0, vectors...)
}

// iota returns the int32 vector 0, 1, ... n-1.
func (b builder) iota(n any) expr { return b.op("Range", 0, n, 1) }

func (x expr) dtype() tensor.DType { return x.DType().Base() }

// output returns another output of x's operation.
func (x expr) output(i int) expr {
	if x.Op != nil {
		x.Index = i
	}
	return x
}

// op adds an operation whose first input is x.
func (x expr) op(opType string, args ...any) expr {
	return x.b.op(opType, append([]any{x}, args...)...)
}

// lift returns v if it is an expr, and otherwise the number v in x's dtype.
func (x expr) lift(v any) expr {
	switch v := v.(type) {
	case int:
		return x.b.scalar(x.dtype(), float64(v))
	case float64:
		return x.b.scalar(x.dtype(), v)
	}
	return x.b.value(v)
}

// with applies a binary op to x and an expr or number.
func (x expr) with(opType string, y any) expr { return x.b.op(opType, x, x.lift(y)) }

func (x expr) add(y any) expr  { return x.with("AddV2", y) }
func (x expr) sub(y any) expr  { return x.with("Sub", y) }
func (x expr) mul(y any) expr  { return x.with("Mul", y) }
func (x expr) div(y any) expr  { return x.with("RealDiv", y) }
func (x expr) from(y any) expr { return x.lift(y).sub(x) }
func (x expr) neg() expr       { return x.op("Neg") }
func (x expr) square() expr    { return x.op("Square") }
func (x expr) inverse() expr   { return x.op("Reciprocal") }
func (x expr) exp() expr       { return x.op("Exp") }
func (x expr) log() expr       { return x.op("Log") }

func (x expr) conj() expr {
	if x.dtype().IsComplex() {
		return x.op("Conj")
	}
	return x
}

func (x expr) cast(dtype tensor.DType) expr {
	if x.dtype() == dtype {
		return x
	}
	return x.op("Cast", attrs{"DstT": dtype})
}

// real keeps the dtype, and clears the imaginary part.
func (x expr) real() expr {
	if x.dtype().IsComplex() {
		return x.add(x.conj()).mul(0.5)
	}
	return x
}

func (x expr) int32() expr { return x.cast(tensor.Int32) }

// where is x where the condition holds, and elsewhere otherwise.
func (x expr) where(condition expr, otherwise any) expr {
	return x.b.op("SelectV2", condition, x, x.lift(otherwise))
}

// unless is x except where the condition holds.
func (x expr) unless(condition expr, then any) expr {
	return x.b.op("SelectV2", condition, x.lift(then), x)
}

// valueType is the dtype of x's gradient. A variable of unknown contents is taken to be float32.
func (x expr) valueType() tensor.DType {
	if x.dtype() != tensor.Resource {
		return x.dtype()
	}
	if handle := x.Handle(); len(handle) > 0 {
		return handle[0].DType
	}
	return tensor.Float32
}

// valueShape is the static shape of x's gradient.
func (x expr) valueShape() tensor.Shape {
	if x.dtype() != tensor.Resource {
		return x.Shape()
	}
	if handle := x.Handle(); len(handle) > 0 {
		return handle[0].Shape
	}
	return tensor.Shape{}
}

// shape returns the sizes of x or of its variable, as a constant if they are known.
func (x expr) shape() expr {
	if static := x.valueShape(); static.IsKnown() {
		return x.b.value(append([]int{}, static.Dims()...))
	}
	if x.dtype() == tensor.Resource {
		return x.op("VariableShape")
	}
	return x.op("Shape")
}

func (x expr) rank() expr {
	if rank := x.Shape().Rank(); rank >= 0 {
		return x.b.value(rank)
	}
	return x.op("Rank")
}

// dim returns the size of an axis, which counts from the end if it is negative.
func (x expr) dim(axis int) expr {
	if size := x.staticDim(axis); size >= 0 {
		return x.b.value(size)
	}
	return x.shape().index(axis)
}

// staticDim is dim before any run, and -1 if it is not known.
func (x expr) staticDim(axis int) int {
	shape := x.valueShape()
	if axis < 0 {
		axis += shape.Rank()
	}
	if axis < 0 || axis >= shape.Rank() {
		return -1
	}
	return shape.Dim(axis)
}

// ints returns x's elements if they are known before any run.
func (x expr) ints() ([]int, bool) {
	value, err := x.Constant()
	if err != nil || value == nil {
		return nil, false
	}
	ints := make([]int, value.Len())
	for i := range ints {
		switch v := value.At(i).(type) {
		case int32:
			ints[i] = int(v)
		case int64:
			ints[i] = int(v)
		default:
			return nil, false
		}
	}
	return ints, true
}

// index is x[i], before is x[:end] and after is x[start:].
func (x expr) index(i int) expr {
	return x.op("StridedSlice", []int{i}, []int{i + 1}, []int{1}, attrs{"shrink_axis_mask": 1})
}

func (x expr) before(end any) expr {
	return x.op("StridedSlice", []int{0}, x.b.vector(end), []int{1})
}

func (x expr) after(start any) expr {
	return x.op("StridedSlice", x.b.vector(start), []int{0}, []int{1}, attrs{"end_mask": 1})
}

// reshape takes the parts of [builder.vector].
func (x expr) reshape(parts ...any) expr { return x.op("Reshape", x.b.vector(parts...)) }
func (x expr) flatten() expr             { return x.op("Reshape", []int{-1}) }
func (x expr) expand(axis any) expr      { return x.op("ExpandDims", axis) }
func (x expr) gather(indices expr) expr  { return x.op("GatherV2", indices, 0) }
func (x expr) sum(axes any) expr         { return x.op("Sum", axes) }
func (x expr) sumKeeping(axes any) expr  { return x.op("Sum", axes, attrs{"keep_dims": true}) }
func (x expr) total() expr               { return x.flatten().sum(0) }
func (x expr) product() expr             { return x.op("Prod", 0) }

// zeros returns a gradient of zeros for x.
func (x expr) zeros() expr {
	if x.dtype() == tensor.Resource {
		return x.filled(x.valueType(), 0)
	}
	return x.op("ZerosLike")
}

func (x expr) ones() expr {
	if x.dtype() == tensor.Resource {
		return x.filled(x.valueType(), 1)
	}
	return x.op("OnesLike")
}

func (x expr) filled(dtype tensor.DType, v float64) expr {
	return x.shape().op("Fill", x.b.scalar(dtype, v))
}

// sumTo undoes the broadcasting of to against others: it sums x over the axes along which to was repeated.
func (x expr) sumTo(to expr, others ...expr) expr {
	added, stretched, known := repeatedAxes(to, others)
	if !known {
		return x.sumToShape(to.shape())
	}
	if len(stretched) > 0 {
		x = x.sumKeeping(stretched)
	}
	if len(added) > 0 {
		x = x.sum(added)
	}
	return x
}

func (x expr) sumToShape(shape expr) expr {
	return x.sum(shape.op("BroadcastGradientArgs", x.shape())).reshape(shape)
}

// repeatedAxes returns the axes that broadcasting against others adds to x, and those of size 1 that it may stretch,
// if the static shapes tell.
func repeatedAxes(x expr, others []expr) (added, stretched []int, known bool) {
	rank := x.Shape().Rank()
	if len(others) == 0 || rank < 0 {
		return nil, nil, false
	}
	for _, other := range others {
		if other.Shape().Rank() < 0 {
			return nil, nil, false
		}
		rank = max(rank, other.Shape().Rank())
	}
	for axis := range rank {
		back := axis - rank
		stretches := slices.ContainsFunc(others, func(other expr) bool {
			return other.Tensor != x.Tensor && -back <= other.Shape().Rank() && other.staticDim(back) != 1
		})
		switch {
		case -back > x.Shape().Rank():
			added = append(added, axis)
		case stretches && x.staticDim(back) == 1:
			stretched = append(stretched, axis)
		case stretches && x.staticDim(back) < 0:
			return nil, nil, false
		}
	}
	return added, stretched, true
}
