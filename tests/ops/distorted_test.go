package ops_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

// TestDistortedInputs gives the op of each golden odd shapes and extreme values. Its kernel and shape function may
// refuse them, but must not panic or hang.
func TestDistortedInputs(t *testing.T) {
	const rounds = 40
	for _, family := range []string{"codec", "image", "linalg", "random", "retired", "signal"} {
		for _, g := range readGoldens(t, "testdata/"+family+"_ops.jsonl.gz") {
			t.Run(g.ID, func(t *testing.T) {
				op, ins := g.subject(t)
				rng := rand.New(rand.NewPCG(1, uint64(len(g.Graph))))
				for i := 0; i < rounds && len(ins) > 0; i++ {
					distorted := slices.Clone(ins)
					for range 1 + rng.IntN(2) {
						which := rng.IntN(len(ins))
						distorted[which] = distort(rng, distorted[which])
					}
					survive(t, op, distorted)
				}
			})
		}
	}
}

// subject returns the operation that a golden is named for, and its inputs if they are plain values.
func (g *golden) subject(t *testing.T) (*graph.Operation, []*tensor.Dense) {
	imported, err := importer.FromBytes(t.Context(), g.Graph)
	if err != nil {
		t.Fatal(err)
	}
	name, _, _ := strings.Cut(g.ID, "/")
	edge, err := imported.Tensor(name + ":0")
	if err != nil || edge.Op.NumInputs() == 0 || slices.Contains(g.Ops, "VarHandleOp") {
		return nil, nil
	}
	sess, err := session.New(imported)
	if err != nil {
		t.Fatal(err)
	}
	defer sess.Close()
	feeds := session.Feeds{}
	for name, v := range g.Steps[0].Feeds {
		fed, _ := imported.Tensor(name)
		feeds[fed] = v.dense(t)
	}
	ins, err := sess.Run(t.Context(), feeds, edge.Op.Inputs())
	if err != nil {
		t.Fatal(err)
	}
	return edge.Op, ins
}

// distort returns a tensor with t's elements under other sizes, or with one of them replaced.
func distort(rng *rand.Rand, t *tensor.Dense) *tensor.Dense {
	dims := slices.Clone(t.Dims())
	switch axis, choice := rng.IntN(max(len(dims), 1)), rng.IntN(10); {
	case choice == 0:
		dims = slices.Insert(dims, axis, rng.IntN(3))
	case choice > 4 || len(dims) == 0:
	case choice == 1:
		dims = slices.Delete(dims, axis, axis+1)
	case choice == 2:
		dims[axis] = 1 << 40
		dims[rng.IntN(len(dims))] = 0
	default:
		dims[axis] = rng.IntN(4)
	}
	if n, err := tensor.Count(dims); err != nil || n > 1<<16 {
		return t
	}
	out, _ := tensor.New(t.DType(), dims...)
	for i := 0; i < out.Len() && t.Len() > 0; i++ {
		move.Copy(out, i, t, i%t.Len(), 1)
	}
	if out.Len() > 0 && slices.Equal(dims, t.Dims()) {
		setExtreme(rng, out, rng.IntN(out.Len()))
	}
	return out
}

func setExtreme(rng *rand.Rand, t *tensor.Dense, i int) {
	float := []float64{0, -1, 1e-40, 1e9, 3e38, -3e38, math.Inf(1), math.Inf(-1), math.NaN()}[rng.IntN(9)]
	integer := []int64{0, -1, 1, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64}[rng.IntN(7)]
	switch t.DType() {
	case tensor.Float32:
		tensor.MustData[float32](t)[i] = float32(float)
	case tensor.Float64:
		tensor.MustData[float64](t)[i] = float
	case tensor.Complex128:
		tensor.MustData[complex128](t)[i] = complex(float, 1)
	case tensor.Int32:
		tensor.MustData[int32](t)[i] = int32(integer)
	case tensor.Int64:
		tensor.MustData[int64](t)[i] = integer
	case tensor.String:
		s := &tensor.MustData[string](t)[i]
		at := rng.IntN(len(*s) + 1)
		*s = (*s)[:at] + string([]byte{byte(integer)}) + (*s)[min(at+1, len(*s)):]
	}
}

func survive(t *testing.T, op *graph.Operation, ins []*tensor.Dense) {
	node := &shapeinfer.Node{Op: op.Type(), Attrs: op.Attrs()}
	call := &kernel.Node{Op: op.Type(), Attrs: op.Attrs()}
	for _, in := range ins {
		node.Inputs = append(node.Inputs, shapeinfer.Fact{DType: in.DType(), Shape: in.Shape(), Value: in})
		call.Inputs = append(call.Inputs, in.DType())
	}
	for _, out := range op.Outputs() {
		call.Outputs = append(call.Outputs, out.DType())
	}
	node.Outputs = call.Outputs
	_, inferErr := shapeinfer.Infer(node)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	def, _ := kernels.Find(op.Type(), kernel.CPU, op.Attrs())
	f, err := def.New(call)
	if err == nil {
		_, err = table.NewSub(f, call.Outputs...).Eval(ctx, 1<<22, ins...)
	}
	if strings.Contains(fmt.Sprint(err, inferErr), "panic") || ctx.Err() != nil {
		var specs []tensor.Spec
		for _, in := range ins {
			specs = append(specs, in.Spec())
		}
		t.Fatalf("inputs %v\nkernel: %v\nshape function: %v", specs, err, inferErr)
	}
}
