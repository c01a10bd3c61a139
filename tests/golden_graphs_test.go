package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// eachGolden runs a subtest for each record of a file that scripts/graph_goldens.py wrote.
func eachGolden[Record any](t *testing.T, file string, test func(t *testing.T, name string, record Record)) {
	data, err := os.ReadFile(filepath.Join("testdata", "graphs", file))
	if err != nil {
		t.Fatal(err)
	}
	var records map[string]Record
	if err := json.Unmarshal(data, &records); err != nil || len(records) == 0 {
		t.Fatalf("%d records: %v", len(records), err)
	}
	for name, record := range records {
		t.Run(name, func(t *testing.T) { test(t, name, record) })
	}
}

func parseProto[M proto.Message](t *testing.T, text string, m M) M {
	t.Helper()
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return m
}

func compareProtos(t *testing.T, want, got proto.Message, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, protocmp.Transform())...); diff != "" {
		t.Errorf("(-TensorFlow +Weft):\n%s", diff)
	}
}

// goldenGraph finds the parts of a graph by the names in a record, without checking indices.
type goldenGraph struct{ *graph.Graph }

func newGoldenGraph(t *testing.T, text string) goldenGraph {
	t.Helper()
	if text == "" {
		return goldenGraph{graph.New()}
	}
	g, err := importer.FromBytes(t.Context(), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return goldenGraph{g}
}

func (g goldenGraph) tensor(name string) graph.Tensor {
	opName, index := graph.ParseTensorName(name)
	return g.Operation(opName).Output(index)
}

func convertAll[T, V any](values []T, f func(T) V) []V {
	converted := make([]V, len(values))
	for i, v := range values {
		converted[i] = f(v)
	}
	return converted
}

type importRecord struct {
	Base, Graph, Prefix, DefaultDevice            string
	UniquifyNames, UniquifyPrefix                 bool
	Inputs, Controls                              map[string]string
	Dependencies, ReturnTensors, ReturnOperations []string

	Code status.Code
	Want string
	importOutcome
}

type importOutcome struct {
	Tensors, Operations []string
	Missing             int
	Shapes              map[string]string
}

func (r importRecord) options(g goldenGraph) importer.Options {
	options := importer.Options{
		Prefix: r.Prefix, DefaultDevice: r.DefaultDevice, UniquifyNames: r.UniquifyNames, UniquifyPrefix: r.UniquifyPrefix,
		InputMap: map[string]graph.Tensor{}, ControlMap: map[string]*graph.Operation{},
		ControlDependencies: convertAll(r.Dependencies, g.Operation),
		ReturnTensors:       r.ReturnTensors, ReturnOperations: r.ReturnOperations,
	}
	for from, to := range r.Inputs {
		options.InputMap[from] = g.tensor(to)
	}
	for from, to := range r.Controls {
		options.ControlMap[from] = g.Operation(to)
	}
	return options
}

func TestImportsMatchTensorFlow(t *testing.T) {
	eachGolden(t, "imports.json", func(t *testing.T, _ string, r importRecord) {
		g := newGoldenGraph(t, r.Base)
		before := g.GraphDef()
		result, err := importer.Import(t.Context(), g.Graph, parseProto(t, r.Graph, new(tfpb.GraphDef)), r.options(g))
		if status.CodeOf(err) != r.Code {
			t.Fatalf("got %v (%v), want %v", status.CodeOf(err), err, r.Code)
		}
		if err != nil {
			compareProtos(t, before, g.GraphDef())
			return
		}
		compareProtos(t, parseProto(t, r.Want, new(tfpb.GraphDef)), g.GraphDef())
		got := importOutcome{
			Tensors:    convertAll(result.Tensors, graph.Tensor.Name),
			Operations: convertAll(result.Operations, (*graph.Operation).Name),
			Missing:    len(result.MissingMappings), Shapes: map[string]string{},
		}
		for _, operation := range g.Operations() {
			for _, output := range operation.Outputs() {
				got.Shapes[output.Name()] = output.Shape().String()
			}
		}
		if diff := cmp.Diff(r.importOutcome, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("(-TensorFlow +Weft):\n%s", diff)
		}
	})
}

func TestFunctionsMatchTensorFlow(t *testing.T) {
	type record struct {
		Graph, Description, Want              string
		Body, Inputs, Outputs, ControlOutputs []string
		OutputNames, ControlOutputNames       []string
		Code                                  status.Code
	}
	eachGolden(t, "functions.json", func(t *testing.T, _ string, r record) {
		g := newGoldenGraph(t, r.Graph)
		spec := funcdef.Spec{
			Name: "f", Description: r.Description, Inputs: convertAll(r.Inputs, g.tensor),
			Outputs: convertAll(r.Outputs, g.tensor), OutputNames: r.OutputNames,
			ControlOutputs: convertAll(r.ControlOutputs, g.Operation), ControlOutputNames: r.ControlOutputNames,
		}
		if r.Body != nil {
			spec.Body = convertAll(r.Body, g.Operation)
		}
		fn, err := funcdef.FromGraph(g.Graph, spec)
		if status.CodeOf(err) != r.Code {
			t.Fatalf("got %v (%v), want %v", status.CodeOf(err), err, r.Code)
		}
		if err == nil {
			compareProtos(t, parseProto(t, r.Want, new(tfpb.FunctionDef)), fn)
		}
	})
}

func TestBuiltGraphsMatchTensorFlow(t *testing.T) {
	builders := map[string]func(s *op.Scope){
		"layer": func(s *op.Scope) {
			x := op.Placeholder(s.WithName("x"), tensor.Float32, op.PlaceholderShape(tensor.ShapeOf(-1, 2)))
			dense := s.SubScope("dense")
			product := op.MatMul(dense, x, op.Const(dense, [][]float32{{1, 2}, {3, 4}}), op.MatMulTransposeB(true))
			op.Softmax(s.SubScope("dense"), op.AddV2(dense, product, op.Const(dense, float32(0.5))))
		},
		"lists": func(s *op.Scope) {
			x := op.Placeholder(s.WithName("x"), tensor.Int64, op.PlaceholderShape(tensor.ShapeOf(4)))
			halves := op.Split(s, op.Const(s, 0), x, 2)
			op.Pack(s, []graph.Tensor{halves[1], halves[0]}, op.PackAxis(1))
			op.IdentityN(s, []graph.Tensor{halves[1], op.Const(s, []string{"a", "bc"}), op.Const(s, true)})
		},
		"placement": func(s *op.Scope) {
			server := s.WithDevice("/job:ps").WithDevice("/cpu:1")
			v := op.VariableV2(server.WithName("v"), tensor.ShapeOf(), tensor.Float32)
			assign := op.Assign(server.ColocateWith(v.Op), v, op.Const(s, float32(1)))
			idle := op.NoOp(s)
			op.Identity(s.WithControlDependencies(idle, assign.Op).ColocateWith(idle).WithName("read"), v)
		},
	}
	eachGolden(t, "built.json", func(t *testing.T, name string, r struct{ Want string }) {
		s := op.NewScope()
		builders[name](s)
		g, err := s.Finalize()
		if err != nil {
			t.Fatal(err)
		}
		// Python leaves out an empty library.
		compareProtos(t, parseProto(t, r.Want, new(tfpb.GraphDef)), g.GraphDef(), protocmp.IgnoreEmptyMessages())
	})
}
