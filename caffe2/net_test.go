package caffe2_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestNets(t *testing.T) {
	w := workspaceWith(t, map[string]*tensor.Dense{"x": floats(1)})
	def := netOf(do("Scale", "x", "twice", caffe2.Arg("scale", 2.0)), do("Add", "x twice", "x"))
	must(w.CreateNet(def, false))(t)
	fails(t, second(w.CreateNet(def, false)), status.AlreadyExists, "net")
	must(w.CreateNet(def, true))(t)
	same(t, must(must(w.Net("net"))(t).Repeat(t.Context(), 3, false))(t), 3)
	holds(t, w, map[string]any{"x": floats(27), "twice": floats(18)})
	same(t, w.Counters(), map[string]int64{caffe2.CounterNetRuns: 3, caffe2.CounterGraphs: 1})
	same(t, []any{w.Nets(), w.DeleteNet("net"), w.DeleteNet("net")}, []any{names("net"), true, false})

	fails(t, w.RunNetOnce(t.Context(), netOf(do("Zeta", "", ""), do("Alpha", "", ""))), status.Unimplemented, "Alpha, Zeta")
	fails(t, w.RunOperator(t.Context(), do("Relux", "x", "y"), 1), status.Unimplemented, `did you mean "Relu"`)
	fails(t, w.RunOperator(t.Context(), do("Relu", "x x", "y"), 1), status.InvalidArgument, "2 inputs")
	fails(t, w.RunOperator(t.Context(), do("Relu", "absent", "y"), 1), status.NotFound, "absent")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	fails(t, second(must(w.CreateNet(def, false))(t).Repeat(ctx, 1, true)), status.Cancelled, "")
}

func TestFailureNamesItsOperator(t *testing.T) {
	for name, culprit := range map[string]*caffe2pb.OperatorDef{
		"in translation": do("Reshape", "a", "b old", caffe2.Arg("shape", []int{7})),
		"in a kernel":    do("Gather", "a far", "b"),
	} {
		t.Run(name, func(t *testing.T) {
			w := workspaceWith(t, map[string]*tensor.Dense{"x": floats(1, 2), "far": tensor.Vector[int32](5)})
			net := must(w.CreateNet(netOf(do("Add", "x x", "a"), culprit, do("Relu", "b", "c")), false))(t)
			err := net.Run(t.Context())
			fails(t, err, status.InvalidArgument, "operator 1")
			if failure, ok := errors.AsType[*caffe2.OperatorError](err); !ok || failure.Position != 1 {
				t.Errorf("got %#v, want position 1", err)
			}
			holds(t, w, map[string]any{"a": floats(2, 4), "b": nil, "c": nil})
			same(t, must(net.Repeat(t.Context(), 3, true))(t), 0)
		})
	}
}

func TestShapesThatDependOnValues(t *testing.T) {
	def := netOf(do("Add", "half half", "lengths"), do("LengthsToSegmentIds", "lengths", "ids"), do("Shape", "ids", "n"),
		do("Reshape", "x lengths", "y old"), do("Shape", "y", "size"))
	def.ExternalOutput = names("n size")
	p := must(caffe2.NewPredictor(t.Context(), nil, def))(t)
	for _, half := range [][]int32{{1, 4}, {2, 2}, {1, 4}} {
		feeds := map[string]*tensor.Dense{"half": tensor.Vector(half...), "x": floats(make([]float32, 16)...)}
		a, b := int64(2*half[0]), int64(2*half[1])
		want := map[string]*tensor.Dense{"n": tensor.Vector(a + b), "size": tensor.Vector(a, b)}
		same(t, must(p.RunNames(t.Context(), feeds))(t), want)
		same(t, asGraph(t, nil, def, feeds), want)
	}
}

func TestIndicesOfAnyLengthShareAGraph(t *testing.T) {
	w := workspaceWith(t, map[string]*tensor.Dense{"table": shaped([]float32{1, 10}, 2, 1)})
	p := must(w.NewPredictor(netOf(do("SparseLengthsSum", "table indices lengths", "y"))))(t)
	for n := range int32(4) {
		got := must(p.Run(t.Context(), tensor.Vector(slices.Repeat([]int64{1}, int(n))...), tensor.Vector(n)))(t)
		same(t, got[0], shaped([]float32{float32(10 * n)}, 1, 1))
	}
	same(t, w.Counters()[caffe2.CounterGraphs], 1)
	fails(t, second(p.Run(t.Context(), tensor.Vector[int64](1), tensor.Vector[int32](2))), status.InvalidArgument,
		"add up to 2")
}

func TestRandomFills(t *testing.T) {
	for _, c := range []struct {
		def             *caffe2pb.OperatorDef
		mean, deviation float64
	}{
		{do("UniformFill", "like", "x", caffe2.Arg("min", 2.0), caffe2.Arg("max", 4.0)), 3, 2 / math.Sqrt(12)},
		{do("UniformIntFill", "like", "x", caffe2.Arg("min", 1), caffe2.Arg("max", 2)), 1.5, 0.5},
		{do("GaussianFill", "like", "x", caffe2.Arg("mean", -1.0), caffe2.Arg("std", 3.0)), -1, 3},
		{do("XavierFill", "like", "x"), 0, math.Sqrt(1.0 / 400)},
		{do("MSRAFill", "like", "x"), 0, math.Sqrt(2.0 / 50)},
		{do("Dropout", "like", "x mask", caffe2.Arg("ratio", 0.2)), 1, 0.5},
	} {
		t.Run(c.def.GetType(), func(t *testing.T) {
			w := workspaceWith(t, map[string]*tensor.Dense{"like": shaped(slices.Repeat([]float32{1}, 20000), 50, 400)})
			def := netOf(c.def, do("Cast", "x", "x", caffe2.Arg("to", "double")))
			def.DeviceOption = &caffe2pb.DeviceOption{RandomSeed: new(uint32(7))}
			draw := func(n *caffe2.Net) *tensor.Dense {
				check(t, n.Run(t.Context()))
				return must(w.FetchTensor("x"))(t)
			}
			net := must(w.CreateNet(def, true))(t)
			first := draw(net)
			same(t, []bool{draw(net).Equal(first), draw(must(w.CreateNet(def, true))(t)).Equal(first)}, []bool{false, true})
			var mean, square float64
			for _, v := range tensor.MustData[float64](first) {
				mean, square = mean+v/20000, square+v*v/20000
			}
			if d := math.Sqrt(square - mean*mean); max(math.Abs(mean-c.mean), math.Abs(d-c.deviation)) > 0.03*c.deviation {
				t.Errorf("mean %v and deviation %v, want %v and %v", mean, d, c.mean, c.deviation)
			}
		})
	}
}

func TestObservers(t *testing.T) {
	w := workspaceWith(t, map[string]*tensor.Dense{"x": floats(1)})
	net := must(w.CreateNet(netOf(do("Add", "x x", "x"), do("Relu", "x", "y")), false))(t)
	var count caffe2.RunCountObserver
	var profile caffe2.ProfileObserver
	net.Attach(&count)
	net.Attach(&profile)
	must(net.Repeat(t.Context(), 2, false))(t)
	same(t, []any{net.Detach(&profile), net.Detach(&profile), net.NumObservers()}, []any{true, false, 1})
	benchmark := must(net.Benchmark(t.Context(), 1, 3, true))(t)
	holds(t, w, map[string]any{"y": floats(1 << 10)})
	check(t, w.Feed("x", "no tensor"))
	fails(t, net.Run(t.Context()), status.InvalidArgument, "not a tensor")

	runs, failed := count.Counts()
	relu := profile.Operators()[1]
	same(t, []any{runs, failed, profile.Timing().Runs, relu.Type, relu.Runs}, []any{3, 1, 2, "Relu", 2})
	same(t, []int{benchmark.Net.Runs, len(benchmark.Operators), benchmark.Operators[0].Runs}, []int{3, 2, 3})
}

// TestBadOperators damages each recorded operator in turn. Whatever comes of it must be a result or an orderly error.
func TestBadOperators(t *testing.T) {
	odd := []*tensor.Dense{tensor.Scalar[float32](1), floats(), tensor.Vector[int32](-1, math.MaxInt32),
		shaped([]float32{}, 0, 0, 0, 0)}
	extremes := []int64{0, -1, -7, math.MaxInt64, math.MinInt64}
	for n, g := range readGoldens(t) {
		_, net := g.nets(t)
		feeds := decoded(t, g.Feeds)
		try := func(ops []*caffe2pb.OperatorDef, at int, name string, value *tensor.Dense) {
			w := workspaceWith(t, feeds)
			if check(t, w.RunNetOnce(t.Context(), netOf(ops[:at]...))); value != nil {
				check(t, w.Feed(name, value))
			}
			if err := w.RunOperator(t.Context(), ops[at], 1); errors.Is(err, status.Internal) || errors.Is(err,
				status.Unknown) {
				t.Errorf("%s: %v with %s = %v: %v", g.ID, ops[at], name, value, err)
			}
		}
		for at, o := range net.GetOp() {
			for i, name := range o.GetInput() {
				try(net.GetOp(), at, name, odd[(n+i)%len(odd)])
			}
			for i, a := range o.GetArg() {
				if a.I == nil && a.Ints == nil {
					continue
				}
				ops := proto.CloneOf(net).GetOp()
				if bad := extremes[(n+i)%len(extremes)]; a.I != nil {
					ops[at].Arg[i].I = &bad
				} else {
					ops[at].Arg[i].Ints[0] = bad
				}
				try(ops, at, "", nil)
			}
		}
	}
}
