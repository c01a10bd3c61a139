package caffe2_test

import (
	"context"
	"crypto/rand"
	"slices"
	"testing"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func number(value any) float32 { return tensor.MustData[float32](value.(*tensor.Dense))[0] }

func TestClosureWithGradient(t *testing.T) {
	cube := caffe2.Operator{
		Type: "Cube" + rand.Text(), UsesWorkspace: true,
		Run: func(_ context.Context, c *caffe2.Call) error {
			x := number(c.Inputs[0])
			c.Outputs[0] = floats(x * x * x)
			return c.Workspace.Feed("seen", x)
		},
		Gradient: func(_ context.Context, c *caffe2.Call) error {
			c.Outputs[0] = floats(3 * number(c.Inputs[1]) / number(c.Inputs[0]) * number(c.Inputs[2]))
			return nil
		},
	}
	check(t, caffe2.Register(cube))
	fails(t, caffe2.Register(cube), status.AlreadyExists, cube.Type)
	forward := do(cube.Type, "x", "y")
	backward, gradients, err := caffe2.GradientOperators(forward, []caffe2.Gradient{{Dense: "dy"}})
	check(t, err)
	same(t, gradients, []caffe2.Gradient{{Dense: "x_grad"}})
	w := workspaceWith(t, map[string]*tensor.Dense{"dy": floats(1)})
	check(t, w.RunNetOnce(t.Context(), netOf(do("Add", "dy dy", "x"), forward, backward[0], do("Negative", "x_grad", "z"))))
	holds(t, w, map[string]any{"y": floats(8), "z": floats(-12), "seen": float32(2)})

	check(t, w.Feed("x", "no tensor"))
	fails(t, w.RunOperator(t.Context(), forward, 1), status.Internal, "panic")
}

func TestEngines(t *testing.T) {
	opType := "Which" + rand.Text()
	for _, engine := range []string{"", "A", "B"} {
		check(t, caffe2.Register(caffe2.Operator{
			Type: opType, Engine: engine,
			Lower: func(s *op.Scope, _ *caffe2pb.OperatorDef, _ []graph.Tensor) []graph.Tensor {
				return []graph.Tensor{op.Const(s, engine)}
			},
		}))
	}
	for _, c := range []struct{ own, forType, forAll, want string }{
		{"", "", "", ""}, {"CUDNN", "", "", ""}, {"CUDNN,B", "A", "A", "B"}, {"", "C B", "A", "B"}, {"", "C", "A", "A"},
		{"DEFAULT", "A", "A", ""}, {"", "", "", ""},
	} {
		caffe2.PreferEngines(opType, names(c.forType)...)
		caffe2.PreferEngines("", names(c.forAll)...)
		w, def := caffe2.NewWorkspace(), do(opType, "", "y")
		def.Engine = &c.own
		check(t, w.RunOperator(t.Context(), def, 1))
		holds(t, w, map[string]any{"y": tensor.Scalar(c.want)})
	}
}

func TestSchemas(t *testing.T) {
	same(t, must(caffe2.SchemaOf("Clip"))(t), caffe2.Schema{
		MinInputs: 1, MaxInputs: 1, MinOutputs: 1, MaxOutputs: 1, Args: names("min max"), MayOverwrite: [][2]int{{0, 0}},
	})
	same(t, slices.Contains(caffe2.RegisteredOperators(), "Load"), true)
	same(t, caffe2.NearbyOperators("softmaxx")[0], "Softmax")
	fails(t, second(caffe2.SchemaOf("Sigmoyd")), status.NotFound, `"Sigmoid"`)
	for text, def := range map[string]*caffe2pb.OperatorDef{
		"must not overwrite": do("Conv", "x w", "x"), "must overwrite": do("Iter", "i", "j"),
		"takes 2 to 3": do("Conv", "x", "y"),
	} {
		fails(t, must(caffe2.SchemaOf(def.GetType()))(t).Verify(def), status.InvalidArgument, text)
	}
}

func TestSparseAndMissingGradients(t *testing.T) {
	dy := []caffe2.Gradient{{Dense: "dy"}}
	for def, want := range map[*caffe2pb.OperatorDef][]caffe2.Gradient{
		do("Gather", "table ids", "y"):                   {{Indices: "ids", Values: "dy"}, {}},
		do("SparseLengthsSum", "table ids lengths", "y"): {{Indices: "ids", Values: "table_grad_values"}, {}, {}},
		do("StopGradient", "x", "y"):                     {{}},
	} {
		_, got, err := caffe2.GradientOperators(def, dy)
		check(t, err)
		same(t, got, want)
	}
	_, _, err := caffe2.GradientOperators(do("ArgMax", "x", "y"), dy)
	fails(t, err, status.NotFound, "no gradient")
	_, _, err = caffe2.GradientOperators(do("Relu", "x", "y"), []caffe2.Gradient{{Indices: "i", Values: "v"}})
	fails(t, err, status.InvalidArgument, "dense gradient")
}
