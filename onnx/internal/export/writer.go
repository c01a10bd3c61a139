package export

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/onnx/internal/permute"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

// A value is a tensor or sequence of the model. The zero value is an optional input that is left out.
type value struct {
	name  string
	dense *tensor.Dense // of a constant, which gets a name when a node reads it
	// perm is a transpose that is still to be done, or nil.
	perm     []int
	dtype    tensor.DType // of the elements
	sequence bool
	// shape is what is known of the output of an operation. Only its rank is used, which a transpose keeps.
	shape tensor.Shape
}

func constant(t *tensor.Dense) value { return value{dense: t, dtype: t.DType()} }

// transpose returns x with its axes in the given order, which is nil for the present one. It adds no node.
func (x value) transpose(order ...int) value {
	if len(order) > 0 {
		x.perm = permute.Compose(x.perm, order)
	}
	return x
}

// rank returns the rank, or -1.
func (x value) rank() int {
	switch {
	case x.perm != nil:
		return len(x.perm)
	case x.dense != nil:
		return x.dense.Rank()
	}
	return x.shape.Rank()
}

// stored returns the tensor of which x is a pending transpose.
func (x value) stored() value {
	x.perm = nil
	return x
}

// storedAxis returns the axis of the stored tensor for one of x.
func (x value) storedAxis(axis int) int {
	if x.perm == nil {
		return axis
	}
	return x.perm[(axis+len(x.perm))%len(x.perm)]
}

func (x value) ints() ([]int, bool) {
	if x.dense == nil || x.perm != nil || !x.dtype.IsInteger() {
		return nil, false
	}
	return args.AppendInts(nil, x.dense), true
}

// as returns x with the dtype that its node gives it, where that is not the dtype of the first input.
func (x value) as(dtype tensor.DType) value {
	x.dtype = dtype
	return x
}

// A writer adds the nodes of one graph.
type writer struct {
	*exporter
	graph *onnxpb.GraphProto
	// label is the name of the operation being translated.
	label      string
	transposed map[string]string
}

func (e *exporter) newWriter(g *onnxpb.GraphProto) *writer {
	return &writer{exporter: e, graph: g, label: "value", transposed: map[string]string{}}
}

func (w *writer) newName() string {
	for name := w.label; ; name = w.label + "_" + strconv.Itoa(w.names[w.label]) {
		if _, taken := w.names[name]; !taken {
			w.names[name] = 0
			return name
		}
		w.names[w.label]++
	}
}

type constantKey struct {
	dense *tensor.Dense
	text  string
}

// nameOf returns the name of x in its own layout.
func (w *writer) nameOf(x value) string {
	switch {
	case x.dense != nil:
		return w.initializer(x)
	case x.perm == nil:
		return x.name
	}
	key := fmt.Sprint(x.perm, x.name)
	if w.transposed[key] == "" {
		w.transposed[key] = w.op("Transpose", x.stored(), attrs{"perm": x.perm}).name
	}
	return w.transposed[key]
}

// initializer adds a constant to the main graph, once. Small ones are known by their contents.
func (w *writer) initializer(x value) string {
	const small = 16
	t, key := x.dense, constantKey{x.dense, fmt.Sprint(x.perm)}
	if t.Len() <= small && t.DType().IsPlain() {
		key = constantKey{text: fmt.Sprint(x.perm, t.Spec(), string(t.Bytes()))}
	}
	if name, ok := w.constants[key]; ok {
		return name
	}
	var p *onnxpb.TensorProto
	var err error
	if x.perm != nil {
		t, err = permute.Apply(t, x.perm)
	}
	if w.constants[key] = w.newName(); err == nil {
		p, err = codec.Proto(w.constants[key], t)
	}
	w.check(err)
	w.main.Initializer = append(w.main.Initializer, p)
	return w.constants[key]
}

// lift returns a value as it is, and an int64 constant for Go integers.
func lift(x any) value {
	switch x := x.(type) {
	case int:
		return constant(tensor.Scalar(int64(x)))
	case []int:
		return constant(tensor.Vector(toInt64s(x)...))
	}
	return x.(value)
}

func toInt64s(values []int) []int64 {
	return each(values, func(v int) int64 { return int64(v) })
}

func each[From, To any](elements []From, f func(From) To) []To {
	results := make([]To, len(elements))
	for i, element := range elements {
		results[i] = f(element)
	}
	return results
}

type attrs = map[string]any

// ops adds a node with count outputs, of the dtype of its first input. Each argument is attrs, a list of values, or
// what [lift] takes.
func (w *writer) ops(count int, opType string, arguments ...any) []value {
	var inputs []value
	all := attrs{}
	for _, argument := range arguments {
		switch argument := argument.(type) {
		case attrs:
			maps.Copy(all, argument)
		case []value:
			inputs = append(inputs, argument...)
		default:
			inputs = append(inputs, lift(argument))
		}
	}
	p := &onnxpb.NodeProto{OpType: &opType, Input: each(inputs, w.nameOf)}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p.Attribute = append(p.Attribute, w.attribute(name, all[name]))
	}
	outputs := make([]value, count)
	for i := range outputs {
		if outputs[i].name = w.newName(); len(inputs) > 0 {
			outputs[i].dtype = inputs[0].dtype
		}
		p.Output = append(p.Output, outputs[i].name)
	}
	p.Name = proto.String(outputs[0].name)
	w.graph.Node = append(w.graph.Node, p)
	return outputs
}

func (w *writer) op(opType string, arguments ...any) value { return w.ops(1, opType, arguments...)[0] }

func (w *writer) attribute(name string, v any) *onnxpb.AttributeProto {
	a, kind := &onnxpb.AttributeProto{Name: &name}, onnxpb.AttributeProto_INT
	switch v := v.(type) {
	case int:
		a.I = proto.Int64(int64(v))
	case bool:
		if a.I = new(int64); v {
			*a.I = 1
		}
	case tensor.DType:
		code, err := codec.Code(v)
		w.check(err)
		a.I = proto.Int64(int64(code))
	case float32:
		a.F, kind = &v, onnxpb.AttributeProto_FLOAT
	case string:
		a.S, kind = []byte(v), onnxpb.AttributeProto_STRING
	case []int:
		a.Ints, kind = toInt64s(v), onnxpb.AttributeProto_INTS
	default:
		a.G, kind = v.(*onnxpb.GraphProto), onnxpb.AttributeProto_GRAPH
	}
	a.Type = &kind
	return a
}

// rename returns x under the given name, which is reserved.
func (w *writer) rename(x value, name string) value {
	renamed := w.op("Identity", x)
	renamed.name, renamed.sequence = name, x.sequence
	w.graph.Node[len(w.graph.Node)-1].Output[0] = name
	return renamed
}

func (w *writer) cast(x value, dtype tensor.DType) value {
	if x.dtype == dtype {
		return x
	}
	if known, ok := x.ints(); ok && dtype == tensor.Int64 {
		wide, err := tensor.FromSlice(toInt64s(known), x.dense.Dims()...)
		if err == nil {
			return constant(wide)
		}
	}
	return w.op("Cast", x.stored(), attrs{"to": dtype}).as(dtype).transpose(x.perm...)
}

func (w *writer) int64(x value) value { return w.cast(x, tensor.Int64) }

// number returns a scalar of the dtype of like.
func (w *writer) number(v float64, like value) value {
	switch like.dtype {
	case tensor.Float32:
		return constant(tensor.Scalar(float32(v)))
	case tensor.Int32:
		return constant(tensor.Scalar(int32(v)))
	case tensor.String:
		return constant(tensor.Scalar(""))
	}
	return w.cast(constant(tensor.Scalar(v)), like.dtype)
}

// vector returns the integers of x as an int64 vector.
func (w *writer) vector(x value) value {
	if known, ok := x.ints(); ok {
		return lift(known)
	}
	switch x.rank() {
	case 0:
		return w.op("Unsqueeze", w.int64(x), []int{0})
	case 1:
		return w.int64(x)
	}
	return w.op("Reshape", w.int64(x), []int{-1})
}

// join concatenates vectors.
func (w *writer) join(parts ...any) value {
	var all []int
	for _, part := range parts {
		known, ok := lift(part).ints()
		if !ok {
			return w.op("Concat", each(parts, lift), attrs{"axis": 0})
		}
		all = append(all, known...)
	}
	return lift(all)
}

// sizes returns those of the axes of x from one to below another.
func (w *writer) sizes(x value, from, to int) value {
	return w.op("Shape", x, attrs{"start": from, "end": to}).as(tensor.Int64)
}

func (w *writer) shape(x value) value {
	stored := w.op("Shape", x.stored()).as(tensor.Int64)
	if x.perm == nil {
		return stored
	}
	return w.op("Gather", stored, x.perm)
}

// reshape takes a zero in the shape to be a size, as TensorFlow does.
func (w *writer) reshape(x value, shape any) value {
	if known, ok := lift(shape).ints(); ok && !slices.Contains(known, 0) {
		return w.op("Reshape", x, shape)
	}
	return w.op("Reshape", x, shape, attrs{"allowzero": true})
}

// translate adds the nodes that the results of g are computed by, and returns those.
func (w *writer) translate(g *ir.Graph, arguments []value) []value {
	label := w.label
	defer func() { w.label = label }()
	outputs, needed := map[*ir.Node][]value{}, map[*ir.Node]bool{}
	for i, arg := range g.Args {
		outputs[arg] = arguments[i : i+1]
	}
	for pending := slices.Clone(g.Rets); len(pending) > 0; pending = pending[1:] {
		if n := ir.Resolve(pending[0]).Node; !needed[n] {
			needed[n], pending = true, append(pending, n.In...)
		}
	}
	find := func(v ir.Value) value {
		if v = ir.Resolve(v); v.Index < len(outputs[v.Node]) {
			x := outputs[v.Node][v.Index]
			x.shape = v.Shape()
			return x
		}
		if outputs[v.Node] != nil {
			w.missing[fmt.Sprintf("%s (output %d)", v.Node.Op, v.Index)] = true
		}
		return value{name: "unsupported", dtype: v.DType()}
	}
	for _, n := range g.Nodes {
		if w.check(w.ctx.Err()); needed[n] && n.Op != ir.Arg && w.ctx.Err() == nil {
			w.label = n.Name
			outputs[n] = (&node{writer: w, Node: n, in: each(n.In, find)}).translate()
		}
	}
	return each(g.Rets, find)
}
