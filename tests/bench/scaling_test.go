package bench

import (
	"fmt"
	"testing"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

type edges = []graph.Tensor

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// ladder builds about the given number of operations, of which some fuse, some fold and some do neither.
func ladder(nodes int) *graph.Graph {
	s := op.NewScope()
	x := op.Placeholder(s.WithName("x"), tensor.Float32)
	y := x
	for i := range nodes / 5 {
		y = op.Softmax(s, op.AddV2(s, op.Mul(s, y, op.Neg(s, op.Const(s, float32(i)))), x))
	}
	op.Identity(s.WithName("y"), y)
	return must(s.Finalize())
}

func perItem(b *testing.B, items int, unit string) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), unit)
}

func BenchmarkImport(b *testing.B) {
	for _, nodes := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			data := must(ladder(nodes).MarshalBinary())
			for b.Loop() {
				must(importer.FromBytes(b.Context(), data))
			}
			perItem(b, nodes, "ns/node")
		})
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, nodes := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			g := ladder(nodes)
			for b.Loop() {
				sess := must(session.New(g))
				must(sess.RunNames(b.Context(), map[string]*tensor.Dense{"x": tensor.Vector[float32](1, 2)}, []string{"y"}))
				sess.Close()
			}
			perItem(b, nodes, "ns/node")
		})
	}
}

// BenchmarkLoop pushes a value on a list in each step, which is quadratic if the list is ever copied.
func BenchmarkLoop(b *testing.B) {
	for _, kind := range []string{"While", "frames"} {
		for _, steps := range []int32{1_000, 10_000} {
			b.Run(fmt.Sprint(kind, "/", steps), func(b *testing.B) {
				s := op.NewScope()
				if kind == "frames" {
					s = s.WithSwitchMerge()
				}
				n := op.Placeholder(s, tensor.Int32)
				list := op.While(s, edges{op.Const(s, 0), op.EmptyTensorList(s, op.Const(s, -1), op.Const(s, -1), tensor.Int32)},
					func(s *op.Scope, v edges) graph.Tensor { return op.Less(s, v[0], n) },
					func(s *op.Scope, v edges) edges {
						return edges{op.AddV2(s, v[0], op.Const(s, 1)), op.TensorListPushBack(s, v[1], v[0])}
					})[1]
				length := op.TensorListLength(s, list)
				sess := must(session.New(must(s.Finalize())))
				defer sess.Close()
				for b.Loop() {
					must(sess.Run(b.Context(), session.Feeds{n: tensor.Scalar(steps)}, edges{length}))
				}
				perItem(b, int(steps), "ns/step")
			})
		}
	}
}

// BenchmarkShapes runs a small network on batches of one size, and on batches whose size changes with every call.
func BenchmarkShapes(b *testing.B) {
	for name, size := range map[string]func(int) int{
		"fixed": func(int) int { return 500 }, "changing": func(i int) int { return 1 + i*337%999 },
	} {
		b.Run(name, func(b *testing.B) {
			s := op.NewScope()
			x := op.Placeholder(s, tensor.Float32)
			y := x
			for range 3 {
				y = op.Relu(s, op.MatMul(s, y, op.Const(s, must(tensor.New(tensor.Float32, 64, 64)))))
			}
			y = op.Sum(s, y, op.Const(s, 0))
			sess, rows := must(session.New(must(s.Finalize()))), must(tensor.New(tensor.Float32, 1000, 64))
			defer sess.Close()
			for i := 0; b.Loop(); i++ {
				must(sess.Run(b.Context(), session.Feeds{x: must(rows.Slice(0, size(i)))}, edges{y}))
			}
		})
	}
}
