package graph_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	gonumtopo "gonum.org/v1/gonum/graph/topo"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

type (
	attrs  = map[string]any
	inputs = []graph.Input
	ops    = []*graph.Operation
)

// builder adds operations that must succeed.
type builder struct {
	*graph.Graph
	t testing.TB
}

func (b builder) add(opType, name string, a attrs, in ...graph.Input) graph.Tensor {
	b.t.Helper()
	op, err := b.AddOperation(graph.OpSpec{Type: opType, Name: name, Attrs: a, Input: in})
	must(b.t, err)
	return op.Output(0)
}

func (b builder) placeholder(name string, dtype tensor.DType, dims ...int) graph.Tensor {
	b.t.Helper()
	return b.add("Placeholder", name, attrs{"dtype": dtype, "shape": tensor.ShapeOf(dims...)})
}

func (b builder) constant(name string, value *tensor.Dense) graph.Tensor {
	b.t.Helper()
	return b.add("Const", name, attrs{"dtype": value.DType(), "value": value})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code status.Code, text string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%v), want %v with %q", status.CodeOf(err), err, code, text)
	}
}

func wantEqual(t *testing.T, want, got any) {
	t.Helper()
	same := cmp.Comparer(func(a, b *graph.Operation) bool { return a == b })
	if diff := cmp.Diff(want, got, same, protocmp.Transform()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAddOperationRefuses(t *testing.T) {
	g := builder{graph.New(), t}
	x, y := g.placeholder("x", tensor.Float32, 2), g.placeholder("y", tensor.Float32, 3)
	i := g.placeholder("i", tensor.Int32)
	foreign := builder{graph.New(), t}.placeholder("x", tensor.Float32)
	before := g.GraphDef()
	for want, spec := range map[string]graph.OpSpec{
		`name is taken by op "x"`:               {Type: "NoOp", Name: "x"},
		`not UTF-8`:                             {Type: "NoOp", Name: "\xff"},
		`did you mean "Neg"`:                    {Type: "Negg"},
		`"dtype" (type) is missing`:             {Type: "Placeholder"},
		`cannot hold a Go struct`:               {Type: "NoOp", Attrs: attrs{"_a": struct{}{}}},
		`0 inputs are given, but it takes 1`:    {Type: "Neg"},
		`it is nil`:                             {Type: "Neg", Input: inputs{nil}},
		`the zero Tensor`:                       {Type: "Neg", Input: inputs{graph.Tensor{}}},
		`has no output 3`:                       {Type: "Neg", Input: inputs{x.Op.Output(3)}},
		`not part of this graph`:                {Type: "Neg", Input: inputs{foreign}},
		`takes one tensor, not a list`:          {Type: "Neg", Input: inputs{graph.List{x}}},
		`takes a list, not one tensor`:          {Type: "AddN", Input: inputs{x}},
		`must be at least 1`:                    {Type: "AddN", Input: inputs{graph.List{}}, Attrs: attrs{"T": tensor.Int32}},
		`attribute "N" calls for 2`:             {Type: "AddN", Input: inputs{graph.List{x}}, Attrs: attrs{"N": 2}},
		`(i:0) is int32, but must be float32`:   {Type: "AddV2", Input: inputs{x, i}},
		`must be float32_ref`:                   {Type: "Assign", Input: inputs{x, x}},
		`(AddV2, created at graph_test.go:`:     {Type: "AddV2", Input: inputs{x, y}},
		`control input: the operation is nil`:   {Type: "NoOp", ControlDependencies: ops{nil}},
		`colocation: op "x" (Placeholder, crea`: {Type: "NoOp", ColocateWith: ops{foreign.Op}},
	} {
		_, err := g.AddOperation(spec)
		wantError(t, err, status.InvalidArgument, want)
	}
	_, err := g.AddOperation(graph.OpSpec{Type: "TextLineReader"})
	wantError(t, err, status.Unimplemented, "removed in GraphDef version 26")
	_, err = g.AddPlaceholders("p", tensor.Bool, tensor.Invalid)
	wantError(t, err, status.InvalidArgument, `op "p1"`)
	wantEqual(t, before, g.GraphDef())
	wantEqual(t, []graph.Consumer(nil), x.Consumers())
}

func TestInspect(t *testing.T) {
	g := builder{graph.New(), t}
	x, axis := g.placeholder("x", tensor.Float32, 4), g.constant("axis", tensor.Scalar[int32](0))
	mark := g.NumOperations()
	split := g.add("Split", "split", attrs{"num_split": 2}, axis, x).Op
	join, err := g.AddOperation(graph.OpSpec{
		Type: "ConcatV2", Input: inputs{graph.List{split.Output(1), x}, axis},
		ControlDependencies: ops{split, split}, ColocateWith: ops{x.Op}, Device: "/cpu:0",
	})
	must(t, err)

	wantEqual(t, ops{split, join}, g.OperationsSince(mark))
	wantEqual(t, ops{join, nil, join, nil},
		ops{g.OperationByID(3), g.OperationByID(4), g.Operation("ConcatV2"), g.Operation("y")})
	wantEqual(t, []graph.Consumer{{Op: split, Index: 1}, {Op: join, Index: 1}}, x.Consumers())
	wantEqual(t, [][]*graph.Operation{{split}, {join}}, [][]*graph.Operation{join.ControlInputs(), split.ControlOutputs()})
	wantEqual(t, []string{"split:1", "x", "axis", "^split"}, join.NodeDef().Input)
	wantEqual(t, []string{"x"}, join.Node().Colocations())
	wantEqual(t, "ConcatV2:0 float32[6]", join.Output(0).String())
	wantEqual(t, "TestInspect", strings.TrimPrefix(join.Stack()[0].Function, "github.com/weft/weft/graph_test."))

	values, err := join.InputList("values")
	must(t, err)
	wantEqual(t, join.Inputs()[:2], values)
	halves, err := split.OutputList("output")
	must(t, err)
	wantEqual(t, split.Outputs(), halves)
	n, err := join.Attr("N")
	must(t, err)
	wantEqual(t, int64(2), n)
	for name, want := range map[string]graph.Tensor{"split": halves[0], "split:0": halves[0], "split:1": halves[1]} {
		got, err := g.Tensor(name)
		must(t, err)
		wantEqual(t, want, got)
	}

	_, err = join.Attr("Tidz")
	wantError(t, err, status.NotFound, `did you mean "Tidx"`)
	_, err = join.InputList("value")
	wantError(t, err, status.InvalidArgument, `among ["values" "axis"]`)
	for name, code := range map[string]status.Code{
		"split:2": status.InvalidArgument, "^split": status.InvalidArgument, "split:-1": status.NotFound, "": status.NotFound,
	} {
		_, err := g.Tensor(name)
		wantError(t, err, code, "")
	}

	view := g.Directed()
	sorted, err := gonumtopo.Sort(view)
	must(t, err)
	if sorted[3].(graph.Vertex).Op != join || view.To(3).Len() != 3 || view.Edge(0, 1) != nil || !view.HasEdgeBetween(2, 0) {
		t.Errorf("the gonum view is wrong; it sorts as %v", sorted)
	}
}

func TestConstants(t *testing.T) {
	g := builder{graph.New(), t}
	weights := tensor.Vector(make([]float32, 5000)...)
	w := g.constant("w", weights)
	first, err := w.Op.Node().Value()
	must(t, err)
	must(t, w.Op.SetDevice("/cpu:0"))
	if again, _ := w.Op.Node().Value(); again != first || &first.Bytes()[0] != &weights.Bytes()[0] {
		t.Error("the value of a Const was copied")
	}

	x := g.placeholder("x", tensor.Float32, -1, 3)
	zero, one := g.constant("zero", tensor.Scalar[int32](0)), g.constant("one", tensor.Vector[int32](1))
	longer := g.add("ConcatV2", "longer", nil, graph.List{g.add("Shape", "shape", nil, x), one}, zero)
	wantEqual(t, "[?,3,1]", g.add("Reshape", "reshaped", nil, x, longer).Shape().String())
	for tensorOf, want := range map[graph.Tensor]*tensor.Dense{
		w: weights, longer: nil, g.add("AddV2", "two", nil, one, one): tensor.Vector[int32](2),
	} {
		got, err := tensorOf.Constant()
		if err != nil || (got == nil) != (want == nil) || got != nil && !got.Equal(want) {
			t.Errorf("%v: got %v, %v, want %v", tensorOf, got, err, want)
		}
	}
	_, err = g.add("Const", "liar", attrs{"dtype": tensor.Float32, "value": tensor.Scalar(true)}).Constant()
	wantError(t, err, status.InvalidArgument, `op "liar"`)
}

func TestDeclaredShapes(t *testing.T) {
	g := builder{graph.New(), t}
	x := g.placeholder("x", tensor.Float32, -1, 3)
	snapshot := g.Snapshot()
	must(t, x.SetShape(tensor.ShapeOf(2, -1)))
	wantError(t, x.SetShape(tensor.ShapeOf(5, 3)), status.InvalidArgument, "[2,3] and [5,3]")
	wantError(t, x.Op.Output(1).SetShape(tensor.Shape{}), status.InvalidArgument, "no output 1")
	wantEqual(t, "[2,3]", g.add("Neg", "y", nil, x).Shape().String())
	wantEqual(t, "[?,3]", snapshot.Node(x.Op).Facts[0].Shape.String())
	wantEqual(t, uint64(0), g.Edits())

	handle := g.placeholder("handle", tensor.Resource)
	must(t, handle.SetHandle([]tensor.Spec{{DType: tensor.Int64, Shape: tensor.ShapeOf(7)}}))
	wantEqual(t, "[7]", g.add("ReadVariableOp", "read", attrs{"dtype": tensor.Int64}, handle).Shape().String())

	open := g.add("Pack", "open", attrs{"axis": opdef.Placeholder("axis")}, graph.List{x})
	wantEqual(t, -1, open.Shape().Rank())
}

func TestExportIsDeterministicAndDetached(t *testing.T) {
	g := builder{graph.New(), t}
	x := g.placeholder("x", tensor.Float32, 2, 2)
	g.add("MatMul", "y", attrs{"_a": 1, "_b": 2}, x, x)
	first, err := g.MarshalBinary()
	must(t, err)
	g.GraphDef().Node[1].Attr["transpose_a"].Reset()
	for range 10 {
		var again bytes.Buffer
		if _, err := g.WriteTo(&again); err != nil || !bytes.Equal(first, again.Bytes()) {
			t.Fatalf("the bytes changed: %v", err)
		}
	}
}

func TestExtendRollsBackAfterAPanic(t *testing.T) {
	g := builder{graph.New(), t}
	x := g.placeholder("x", tensor.Float32)
	var leaked *graph.Operation
	func() {
		defer func() { _ = recover() }()
		_ = g.Extend(func(tx *graph.Tx) error {
			leaked, _ = tx.AddOperation(graph.OpSpec{Type: "Neg", Input: inputs{x}})
			panic("interrupted")
		})
	}()
	wantEqual(t, []graph.Consumer(nil), x.Consumers())
	g.add("Neg", "", nil, x)
	wantError(t, leaked.SetDevice("/cpu:0"), status.InvalidArgument, "not part of this graph")
}

func TestConcurrentUse(t *testing.T) {
	const writers, each = 4, 50
	g := graph.New()
	roots, err := g.AddPlaceholders("root", tensor.Float32)
	must(t, err)
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				op, err := g.AddOperation(graph.OpSpec{Type: "Neg", Name: fmt.Sprint(w, "_", i), Input: inputs{roots[0]}})
				err = errors.Join(err, op.AddControlInput(roots[0].Op), op.Output(0).SetShape(tensor.ShapeOf(i)))
				if err != nil {
					t.Error(err)
				}
				s := g.Snapshot()
				for id, n := range s.Nodes {
					if n.Op.ID() != id || len(n.NodeDef().Input) != len(n.Inputs)+len(n.Control) {
						t.Errorf("node %d of a snapshot is torn", id)
					}
				}
			}
		})
	}
	wg.Wait()
	wantEqual(t, []int{writers * each, writers * each}, []int{len(roots[0].Consumers()), int(g.Edits())})
}

func BenchmarkAddOperation(b *testing.B) {
	g := builder{graph.New(), b}
	x := g.placeholder("x", tensor.Float32, -1, 8)
	for i := 0; b.Loop(); i++ {
		op, err := g.AddOperation(graph.OpSpec{Type: "AddV2", Name: fmt.Sprint(i), Input: inputs{x, x}})
		if err != nil {
			b.Fatal(err)
		}
		x = op.Output(0)
	}
}
