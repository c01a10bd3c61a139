package export

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/tensor"
)

func addControl(t table) {
	t[ir.If] = func(n *node) []value {
		if n.in[0].dtype != tensor.Bool {
			n.refuse("the condition is not a bool")
			return nil
		}
		return n.branch(n.in[0], n.body(0), n.body(1))
	}
	t[ir.Case] = func(n *node) []value { return n.cases(n.writer, 0) }
	t[ir.While] = loop

	// A TensorList is a sequence.
	list := func(f func(*node) value, opType string) {
		t.add(func(n *node) value {
			y := f(n)
			y.dtype, y.sequence = n.Attrs.Type("element_dtype"), true
			return y
		}, opType)
	}
	list(func(n *node) value {
		return n.op("SequenceEmpty", attrs{"dtype": n.Attrs.Type("element_dtype")})
	}, "EmptyTensorList")
	list(func(n *node) value { return n.rows(n.in[0]) }, "TensorListFromTensor")
	list(func(n *node) value { return n.op("SequenceInsert", n.in) }, "TensorListPushBack")
	list(func(n *node) value {
		return n.op("SequenceInsert", n.op("SequenceErase", n.in[:2]), n.in[2], n.in[1])
	}, "TensorListSetItem")
	list(func(n *node) value {
		zero := n.number(0, value{dtype: n.Attrs.Type("element_dtype")})
		return n.rows(n.op("Expand", zero, n.join(n.vector(n.in[1]), n.op("Max", n.vector(n.in[0]), 0))))
	}, "TensorListReserve")
	t.add(func(n *node) value { return n.op("SequenceAt", n.in[:2]) }, "TensorListGetItem")
	t.add(func(n *node) value { return n.result(n.op("SequenceLength", n.in).as(tensor.Int64)) }, "TensorListLength")
	t.add(func(n *node) value {
		return n.op("ConcatFromSequence", n.in[0], attrs{"axis": 0, "new_axis": true})
	}, "TensorListStack")
	t.add(func(n *node) value { return n.op("ConcatFromSequence", n.in[0], attrs{"axis": 0}) }, "TensorListConcatV2")
}

func (n *node) rows(x value) value { return n.op("SplitToSequence", x, attrs{"keepdims": false}) }

// subgraph returns the graph that build writes, given inputs like the models, and its results.
func (w *writer) subgraph(models []value, build func(w *writer, inputs []value) []value) (*onnxpb.GraphProto, []value) {
	g := &onnxpb.GraphProto{Name: proto.String(w.newName())}
	inner := w.newWriter(g)
	inner.label = w.label
	inputs := each(models, func(x value) value { return value{name: w.newName(), dtype: x.dtype, sequence: x.sequence} })
	results := each(build(inner, inputs), func(x value) value { return inner.rename(x, w.newName()) })
	describe := func(x value) *onnxpb.ValueInfoProto { return w.describe(x, tensor.Shape{}, nil) }
	g.Input, g.Output = each(inputs, describe), each(results, describe)
	return g, results
}

// likeResults gives the outputs of a node the types of the results of its subgraph.
func likeResults(outputs, results []value) []value {
	for i, x := range results {
		outputs[i].dtype, outputs[i].sequence = x.dtype, x.sequence
	}
	return outputs
}

// A branch writes one side of a conditional, which reads the values around it by name.
type branch func(*writer, []value) []value

func (n *node) body(i int) branch {
	return func(w *writer, _ []value) []value { return w.translate(n.Bodies[i], n.in[1:]) }
}

func (w *writer) branch(condition value, then, otherwise branch) []value {
	first, results := w.subgraph(nil, then)
	second, _ := w.subgraph(nil, otherwise)
	return likeResults(w.ops(len(results), "If", condition, attrs{"then_branch": first, "else_branch": second}), results)
}

// cases tests for the branches of a Case from i on, of which the last is the default.
func (n *node) cases(w *writer, i int) []value {
	if i == len(n.Bodies)-1 {
		return n.body(i)(w, nil)
	}
	rest := func(w *writer, _ []value) []value { return n.cases(w, i+1) }
	return w.branch(w.op("Equal", w.int64(n.in[0]), i), n.body(i), rest)
}

// loop tests its condition once before, and then at the end of each iteration. Variables that never change are read
// from outside.
func loop(n *node) []value {
	test, body := n.Bodies[0], n.Bodies[1]
	if test.Rets[0].DType() != tensor.Bool {
		n.refuse("the condition is not a bool")
		return nil
	}
	changing := slices.DeleteFunc(span(0, len(n.in)), func(i int) bool {
		return ir.Resolve(body.Rets[i]) == body.Args[i].Output(0)
	})
	if len(changing) == 0 {
		return slices.Clone(n.in)
	}
	pick := func(all []value) []value { return each(changing, func(i int) value { return all[i] }) }
	merge := func(changed []value) []value {
		all := slices.Clone(n.in)
		for k, i := range changing {
			all[i] = changed[k]
		}
		return all
	}
	leading := []value{{dtype: tensor.Int64}, {dtype: tensor.Bool}}
	g, results := n.subgraph(slices.Concat(leading, pick(n.in)), func(w *writer, inputs []value) []value {
		next := w.translate(body, merge(inputs[2:]))
		return append(w.translate(test, next), pick(next)...)
	})
	for _, scalar := range []*onnxpb.ValueInfoProto{g.Input[0], g.Input[1], g.Output[0]} {
		if t := scalar.GetType().GetTensorType(); t != nil {
			t.Shape = new(onnxpb.TensorShapeProto)
		}
	}
	start := n.writer.translate(test, n.in)
	return merge(likeResults(n.ops(len(changing), "Loop", value{}, start, pick(n.in), attrs{"body": g}), results[1:]))
}
