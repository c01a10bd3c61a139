package graph_test

import (
	"testing"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestEditsRefuse(t *testing.T) {
	g := builder{graph.New(), t}
	x := g.placeholder("x", tensor.Float32, 2)
	a := g.add("Neg", "a", nil, x)
	b := g.add("Neg", "b", nil, a)
	wider, integer := g.placeholder("wider", tensor.Float32, 3), g.placeholder("integer", tensor.Int32, 2)
	_, loopErr := a.Op.AddLoopVariables(nil, nil, x)
	before := g.GraphDef()
	for _, c := range []struct {
		err  error
		code status.Code
		text string
	}{
		{a.Op.SetInput(0, b), status.InvalidArgument, "cycle"},
		{a.Op.SetInput(0, a), status.InvalidArgument, "cycle"},
		{a.Op.SetInput(0, wider), status.InvalidArgument, "the shapes differ"},
		{a.Op.SetInput(0, integer), status.InvalidArgument, "must be float32"},
		{a.Op.SetInput(0, graph.Tensor{}), status.InvalidArgument, "nil"},
		{a.Op.SetInput(1, x), status.OutOfRange, "no input 1"},
		{a.Op.SetInput(0, x.Op.Output(1)), status.OutOfRange, "no output 1"},
		{x.Op.AddControlInput(b.Op), status.InvalidArgument, "cycle"},
		{x.Op.RemoveControlInput(b.Op), status.NotFound, "not a control input"},
		{x.Op.SetAttr("dtype", tensor.Int32), status.InvalidArgument, `no longer be the float32 that op "a"`},
		{x.Op.SetAttr("shape", 3), status.InvalidArgument, "must be of kind shape"},
		{x.Op.ClearAttr("dtype"), status.InvalidArgument, "is missing"},
		{(*graph.Operation)(nil).SetDevice(""), status.InvalidArgument, "nil"},
		{loopErr, status.InvalidArgument, "only a While"},
	} {
		wantError(t, c.err, c.code, c.text)
	}
	wantEqual(t, before, g.GraphDef())
	wantEqual(t, uint64(0), g.Edits())
}

func TestEdgeEdits(t *testing.T) {
	g := builder{graph.New(), t}
	x := g.placeholder("x", tensor.Float32, -1)
	a := g.add("Neg", "a", nil, x)
	b := g.add("Neg", "b", nil, a)
	later := g.add("Neg", "later", nil, g.placeholder("y", tensor.Float32, 3))
	snapshot := g.Snapshot()

	must(t, a.Op.SetInput(0, later))
	wantEqual(t, "[3]", b.Shape().String())
	wantEqual(t, [][]graph.Consumer{nil, {{Op: a.Op}}}, [][]graph.Consumer{x.Consumers(), later.Consumers()})
	wantError(t, later.Op.AddControlInput(b.Op), status.InvalidArgument, "cycle") // although b is the older
	wantEqual(t, x, snapshot.Node(a.Op).Inputs[0])

	must(t, b.Op.AddControlInput(x.Op))
	must(t, b.Op.AddControlInput(later.Op))
	must(t, b.Op.AddControlInput(x.Op))
	wantEqual(t, []string{"a", "^later", "^x"}, b.Op.NodeDef().Input)
	must(t, b.Op.RemoveControlInput(x.Op))
	wantEqual(t, ops{later.Op}, b.Op.ControlInputs())
	must(t, b.Op.ClearControlInputs())
	wantEqual(t, ops(nil), append(x.Op.ControlOutputs(), later.Op.ControlOutputs()...))
	if g.Edits() == snapshot.Edits {
		t.Error("edits were not counted")
	}
}

func TestAttributeEditsAreInferredOnwards(t *testing.T) {
	g := builder{graph.New(), t}
	dims := g.constant("dims", tensor.Vector[int32](2, 3))
	filled := g.add("Fill", "filled", nil, dims, g.placeholder("value", tensor.Float32))
	other := g.placeholder("other", tensor.Float32, 2, 3)
	sum := g.add("AddV2", "sum", nil, filled, other)

	must(t, dims.Op.SetAttr("value", tensor.Vector[int32](4, 5)))
	wantEqual(t, []string{"[4,5]", "[...]"}, []string{filled.Shape().String(), sum.Shape().String()})
	must(t, other.Op.SetAttr("shape", tensor.ShapeOf(1, 5)))
	wantEqual(t, "[4,5]", sum.Shape().String())
	if value, err := dims.Op.Node().Value(); err != nil || !value.Equal(tensor.Vector[int32](4, 5)) {
		t.Errorf("the edited constant is %v, %v", value, err)
	}

	must(t, other.SetShape(tensor.ShapeOf(-1, 5)))
	must(t, other.Op.ClearAttr("shape"))
	wantEqual(t, "[?,5]", other.Shape().String())

	fullType := &tfpb.FullTypeDef{TypeId: tfpb.FullTypeId_TFT_PRODUCT}
	must(t, sum.Op.SetFullType(fullType))
	wantEqual(t, fullType, sum.Op.NodeDef().ExperimentalType)
}

func TestAddLoopVariables(t *testing.T) {
	g := builder{graph.New(), t}
	x, extra := g.placeholder("x", tensor.Float32, 2), g.placeholder("extra", tensor.Int64)
	cond, body := &tfpb.NameAttrList{Name: "cond"}, &tfpb.NameAttrList{Name: "body"}
	loop := g.add("While", "loop", attrs{"cond": body, "body": cond, "output_shapes": []tensor.Shape{x.Shape()}}, graph.List{x})

	_, err := loop.Op.AddLoopVariables(cond, body, loop)
	wantError(t, err, status.InvalidArgument, "cycle")
	added, err := loop.Op.AddLoopVariables(cond, body, extra)
	must(t, err)
	wantEqual(t, []string{"loop:0 float32[2]", "loop:1 int64[...]"}, []string{loop.String(), added[0].String()})
	wantEqual(t, []graph.Consumer{{Op: loop.Op, Index: 1}}, extra.Consumers())
	wantEqual(t, "body", loop.Op.Attrs().Func("body").Name)
}
