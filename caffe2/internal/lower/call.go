package lower

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

type (
	edge  = graph.Tensor
	attrs = map[string]any
	rule  = func(*call)
)

// A call is the translation of one operator. Its methods do not return if they fail.
type call struct {
	*Builder
	arg.List
	def      *caffe2pb.OperatorDef
	position int
	prefix   string
	outputs  []edge
	// inputs stands in for the blobs when one rule runs another.
	inputs []edge
}

func (c *call) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (c *call) require(ok bool, format string, args ...any) {
	if !ok {
		c.check(status.Errorf(status.InvalidArgument, format, args...))
	}
}

func (c *call) numIn() int {
	if c.inputs != nil {
		return len(c.inputs)
	}
	return len(c.def.GetInput())
}

// set gives the outputs their values. Those past the operator's last are dropped.
func (c *call) set(outputs ...edge) { copy(c.outputs, outputs) }

// run applies another rule with this operator's arguments, and returns its first output.
func (c *call) run(r rule, inputs ...edge) edge {
	inner := *c
	inner.inputs, inner.outputs = inputs, make([]edge, 1)
	r(&inner)
	return inner.outputs[0]
}

// feed returns the record of an input blob.
func (c *call) feed(name string) *Feed {
	f := c.feeds[name]
	if f == nil {
		input, err := c.source(name)
		c.check(err)
		f = &Feed{Name: name, input: input}
		c.feeds[name], c.Feeds = f, append(c.Feeds, f)
	}
	return f
}

// exists reports whether there is a blob of that name.
func (c *call) exists(name string) bool {
	if _, ok := c.written[name]; ok {
		return true
	}
	if _, err := c.source(name); status.CodeOf(err) != status.NotFound {
		return true
	}
	c.Feeds = append(c.Feeds, &Feed{Name: name, absent: true})
	return false
}

func (c *call) placeholder(dtype tensor.DType, shape tensor.Shape) edge {
	return c.node("Placeholder", attrs{"dtype": dtype, "shape": shape})
}

// blob returns the current value of a blob.
func (c *call) blob(name string) edge {
	if t, ok := c.written[name]; ok {
		return t
	}
	f := c.feed(name)
	switch {
	case f.sized.Op != nil:
	case f.input.Constant:
		f.sized = c.constant(f.input.Value)
	default:
		f.sized = c.placeholder(f.input.Spec.DType, f.input.Spec.Shape)
		if f.Placeholders = append(f.Placeholders, f.sized); c.Standalone && !c.Portable {
			f.sized = c.node("EnsureShape", attrs{"shape": f.input.Spec.Shape}, f.sized)
		}
	}
	return f.sized
}

// in returns input i, all of whose sizes are known.
func (c *call) in(i int) edge {
	if c.inputs != nil {
		return c.inputs[i]
	}
	t := c.blob(c.def.GetInput()[i])
	if !t.Shape().IsKnown() {
		c.check(ErrNeedsRun)
	}
	return t
}

// from returns the inputs from first on.
func (c *call) from(first int) []edge {
	var inputs []edge
	for i := first; i < c.numIn(); i++ {
		inputs = append(inputs, c.in(i))
	}
	return inputs
}

// ragged returns input i, a vector, without relying on its length. A list of indices has a new length in every batch,
// and would otherwise need a new graph.
func (c *call) ragged(i int) edge {
	name := c.def.GetInput()[i]
	t, ok := c.written[name]
	if !ok {
		f := c.feed(name)
		switch {
		case f.input.Constant || f.input.Value == nil || c.Standalone:
			f.loose = c.blob(name)
		case f.loose.Op == nil:
			f.loose = c.placeholder(f.input.Spec.DType, tensor.ShapeOfRank(f.input.Spec.Shape.Rank()))
			f.Placeholders = append(f.Placeholders, f.loose)
		}
		t = f.loose
	}
	c.require(rank(t) == 1, "input %q must be a vector, but has shape %v", name, t.Shape())
	return t
}

// value returns the elements of input i, which the graph then relies on.
func (c *call) value(i int) *tensor.Dense {
	t := c.in(i)
	if value := cmp.Or(c.constants[t], c.learnt[t]); value != nil {
		return value
	}
	for _, f := range c.Feeds {
		if f.sized == t && f.input.Value != nil {
			f.pinned = true
			return f.input.Value
		}
	}
	value, err := t.Constant()
	c.check(err)
	if value == nil {
		c.check(ErrNeedsRun)
	}
	return value
}

// intsIn returns the elements of input i, which holds sizes or axes.
func (c *call) intsIn(i int) []int {
	value := c.value(i)
	c.require(value.DType() == tensor.Int32 || value.DType() == tensor.Int64,
		"input %d must be int32 or int64, but is %v", i, value.DType())
	list := make([]int, value.Len())
	for k := range list {
		switch v := value.At(k).(type) {
		case int32:
			list[k] = int(v)
		case int64:
			list[k] = int(v)
		}
	}
	return list
}

// intIn returns the one element of input i.
func (c *call) intIn(i int) int {
	c.require(size(c.in(i)) == 1, "input %d must have one element, but has shape %v", i, c.in(i).Shape())
	return c.intsIn(i)[0]
}

// seed returns the seed for a stateless random op. Streams belong to the net, so that they outlive any one graph.
func (c *call) seed() edge {
	if c.Standalone {
		lo, hi := c.constant(tensor.Scalar[int64](0)), c.constant(tensor.Scalar[int64](math.MaxInt64))
		return c.node("RandomUniformInt", attrs{"seed": int64(c.def.GetDeviceOption().GetRandomSeed())}, c.ints(2), lo, hi)
	}
	t := c.placeholder(tensor.Int64, tensor.ShapeOf(2))
	c.Seeds = append(c.Seeds, Seed{c.position, t})
	return t
}

func (c *call) operation(op string, a attrs, inputs ...graph.Input) *graph.Operation {
	name := fmt.Sprintf("%s/%s_%d", c.prefix, op, c.Graph.NumOperations())
	o, err := c.Graph.AddOperation(graph.OpSpec{Type: op, Name: name, Input: inputs, Attrs: a})
	c.check(err)
	return o
}

// node adds an op and returns its first output.
func (c *call) node(op string, a attrs, inputs ...graph.Input) edge {
	return edge{Op: c.operation(op, a, inputs...)}
}

func (c *call) constant(value *tensor.Dense) edge {
	t := c.node("Const", attrs{"dtype": value.DType(), "value": value})
	c.constants[t] = value
	return t
}

// ints returns a constant vector of sizes, axes or indices: int32 if they fit, as most ops prefer.
func (c *call) ints(values ...int) edge {
	if slices.ContainsFunc(values, func(v int) bool { return int(int32(v)) != v }) {
		return c.constant(vectorOf[int64](values))
	}
	return c.constant(vectorOf[int32](values))
}

func (c *call) index(value int) edge {
	c.require(int(int32(value)) == value, "%d is too large for a count or an axis", value)
	return c.constant(tensor.Scalar(int32(value)))
}

// number returns a scalar with the dtype of like.
func (c *call) number(like edge, value float64) edge {
	if like.DType() == tensor.Float32 {
		return c.constant(tensor.Scalar(float32(value)))
	}
	return c.cast(c.constant(tensor.Scalar(value)), like.DType())
}

func vectorOf[T int32 | int64](values []int) *tensor.Dense {
	list := make([]T, len(values))
	for i, v := range values {
		list[i] = T(v)
	}
	return tensor.Vector(list...)
}
