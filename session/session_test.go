package session_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

type tensors = []graph.Tensor

func floats(values ...float32) *tensor.Dense { return tensor.Vector(values...) }

func open(t testing.TB, s *op.Scope, options ...session.Option) *session.Session {
	t.Helper()
	must(t, s.Err())
	sess, err := session.New(s.Graph(), options...)
	must(t, err)
	t.Cleanup(func() { must(t, sess.Close()) })
	return sess
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, sess *session.Session, feeds session.Feeds, fetch graph.Tensor, want *tensor.Dense) {
	t.Helper()
	got, err := sess.Run(t.Context(), feeds, tensors{fetch})
	must(t, err)
	if !got[0].Equal(want) {
		t.Fatalf("%s is %v, want %v", fetch.Name(), got[0], want)
	}
}

func perform(t *testing.T, sess *session.Session, feeds session.Feeds, ops ...*graph.Operation) {
	t.Helper()
	_, err := sess.Run(t.Context(), feeds, nil, session.Targets(ops...))
	must(t, err)
}

func expectError(t *testing.T, err error, code status.Code, words ...string) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Fatalf("got error %v (%v), want %v", err, status.CodeOf(err), code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q does not mention %q", err, word)
		}
	}
}

// variable returns a float32 variable's handle and value, and an operation that assigns it what is fed to value.
func variable(s *op.Scope, name string, attrs ...op.VarHandleOpAttr) (handle, read, value graph.Tensor, assign *graph.Operation) {
	handle = op.VarHandleOp(s, tensor.Float32, tensor.Shape{}, append(attrs, op.VarHandleOpSharedName(name))...)
	value = op.Placeholder(s, tensor.Float32)
	return handle, op.ReadVariableOp(s, handle, tensor.Float32), value, op.AssignVariableOp(s, handle, value)
}

func TestRunErrors(t *testing.T) {
	s := op.NewScope()
	x := op.Placeholder(s.WithName("input"), tensor.Float32)
	op.MatMul(s.WithName("product"), x, x)
	op.Identity(s.WithName("pinned").WithDevice("/gpu:0"), x)
	op.CollectivePermute(s.WithName("next"), op.CopyToMesh(s, x, "mesh"), op.Const(s, [][]int32{{0, 1}}))
	sess := open(t, s)
	type feeds = map[string]*tensor.Dense
	for name, c := range map[string]struct {
		feeds feeds
		fetch []string
		code  status.Code
		words []string
	}{
		"near name":   {nil, []string{"inptu"}, status.NotFound, []string{`did you mean "input"`}},
		"no output":   {nil, []string{"input:1"}, status.InvalidArgument, []string{"input"}},
		"nothing":     {nil, nil, status.InvalidArgument, []string{"fetch or target"}},
		"unfed":       {nil, []string{"product"}, status.InvalidArgument, []string{`"input"`, "must be fed"}},
		"nil":         {feeds{"input": nil}, []string{"product"}, status.InvalidArgument, []string{"nil"}},
		"dtype":       {feeds{"input": tensor.Scalar("a")}, []string{"product"}, status.InvalidArgument, []string{"float32", "string"}},
		"fed twice":   {feeds{"input": floats(1), "input:0": floats(1)}, []string{"input"}, status.InvalidArgument, []string{"twice"}},
		"shape":       {feeds{"input": floats(1)}, []string{"product"}, status.InvalidArgument, []string{`"product"`, "session_test.go:"}},
		"device":      {feeds{"input": floats(1)}, []string{"pinned"}, status.InvalidArgument, []string{"GPU:0", "soft placement"}},
		"missing ops": {nil, []string{"next"}, status.Unimplemented, []string{"CollectivePermute (", "CopyToMesh ("}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := sess.RunNames(t.Context(), c.feeds, c.fetch)
			expectError(t, err, c.code, c.words...)
		})
	}
	_, err := sess.Run(t.Context(), nil, tensors{op.Const(op.NewScope(), 1)})
	expectError(t, err, status.InvalidArgument, "not part of")
}

func TestFetchesBelongToTheCaller(t *testing.T) {
	s := op.NewScope()
	_, read, value, assign := variable(s, "v")
	constant := op.Const(s, []float32{1, 2})
	fetches := tensors{constant, read, value, op.Neg(s, op.Neg(s, value))}
	sess, fed := open(t, s), floats(1, 2)
	perform(t, sess, session.Feeds{value: fed}, assign)
	for range 3 {
		out, err := sess.Run(t.Context(), session.Feeds{value: fed}, fetches)
		must(t, err)
		for i, got := range out {
			if !got.Equal(floats(1, 2)) {
				t.Fatalf("%s is %v after an earlier result was overwritten", fetches[i].Name(), got)
			}
			clear(got.Bytes())
		}
	}
	clear(fed.Bytes())
	expect(t, sess, nil, read, floats(1, 2))
}

func TestAnyTensorCanBeFed(t *testing.T) {
	s := op.NewScope()
	constant := op.Const(s, []float32{1, 2})
	size := op.Size(s, op.Neg(s, constant))
	sess := open(t, s)
	expect(t, sess, nil, size, tensor.Scalar[int32](2))
	expect(t, sess, session.Feeds{constant: floats(1, 2, 3)}, size, tensor.Scalar[int32](3))
}

func TestShapesThatChange(t *testing.T) {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32)
	shape := op.Shape(s, op.Relu(s, x))
	sess := open(t, s)
	for i := range 400 {
		dims := [][]int{{i}, {i % 3, 2}, {5}, {i % 20, 1, i % 2}}[i%4]
		fed, err := tensor.New(tensor.Float32, dims...)
		must(t, err)
		var want []int32
		for _, d := range dims {
			want = append(want, int32(d))
		}
		expect(t, sess, session.Feeds{x: fed}, shape, tensor.Vector(want...))
	}
}

func TestEditsReachALiveSession(t *testing.T) {
	s := op.NewScope()
	_, read, value, assign := variable(s, "v")
	sum := op.AddV2(s, read, op.Const(s, float32(1)))
	sess := open(t, s)
	perform(t, sess, session.Feeds{value: floats(10)}, assign)
	expect(t, sess, nil, sum, floats(11))
	must(t, sum.Op.SetInput(1, op.Const(s, float32(5))))
	expect(t, sess, nil, sum, floats(15))
	expect(t, sess, nil, op.Neg(s, sum), floats(-15))
}

func TestPlansFollowVariables(t *testing.T) {
	s := op.NewScope()
	handle, read, value, assign := variable(s, "v")
	double := op.AddV2(s, read, read)
	bump := op.AssignAddVariableOp(s, handle, op.Const(s, []float32{1, 1}))
	sess := open(t, s)
	_, err := sess.Run(t.Context(), nil, tensors{double})
	expectError(t, err, status.FailedPrecondition)
	perform(t, sess, session.Feeds{value: floats(0, 1)}, assign)
	for _, round := range []float32{0, 1, 2, 3} {
		for range 300 { // long enough for the variable to be frozen again
			expect(t, sess, nil, double, floats(2*round, 2*round+2))
		}
		perform(t, sess, nil, bump)
	}
	if got := sess.Memory().State; got != 8 {
		t.Errorf("the session holds %d bytes of state, want 8", got)
	}
	must(t, sess.Reset(t.Context()))
	_, err = sess.Run(t.Context(), nil, tensors{double})
	expectError(t, err, status.FailedPrecondition)
}

func TestRandomStreamsOutlivePlans(t *testing.T) {
	s := op.NewScope()
	pad := op.Placeholder(s, tensor.Float32)
	noise := op.RandomUniform(s, op.Const(s, []int32{2}), tensor.Float32, op.RandomUniformSeed(7))
	steady, changing := open(t, s), open(t, s)
	for i := range 20 {
		want, err := steady.Run(t.Context(), nil, tensors{noise})
		must(t, err)
		expect(t, changing, session.Feeds{pad: floats(make([]float32, i/2)...)}, noise, want[0])
	}
}

func TestContainers(t *testing.T) {
	s := op.NewScope()
	_, readA, valueA, assignA := variable(s, "v", op.VarHandleOpContainer("a"))
	_, readB, valueB, assignB := variable(s, "v", op.VarHandleOpContainer("b"))
	shared := new(session.Containers)
	first := open(t, s, session.WithContainers(shared))
	perform(t, first, session.Feeds{valueA: floats(1), valueB: floats(2)}, assignA, assignB)
	must(t, first.Close())
	second := open(t, s, session.WithContainers(shared))
	expect(t, second, nil, readA, floats(1))
	must(t, second.Reset(t.Context(), "a"))
	_, err := second.Run(t.Context(), nil, tensors{readA})
	expectError(t, err, status.FailedPrecondition)
	expect(t, second, nil, readB, floats(2))
}

func TestPlacement(t *testing.T) {
	s := op.NewScope()
	handle, _, _, _ := variable(s.WithDevice("/cpu:1"), "v")
	read := op.VarIsInitializedOp(s.WithName("follows").WithDevice("/cpu:0"), handle)
	gpu := op.LogicalNot(s.WithName("moved").WithDevice("/gpu:0"), read)
	torn := op.LogicalNot(s.WithDevice("/cpu:0").ColocateWith(handle.Op), read)
	var log strings.Builder
	soft := open(t, s, session.WithCPUDevices(2), session.WithSoftPlacement(), session.WithPlacementLog(&log))
	expect(t, soft, nil, gpu, tensor.Scalar(true))
	for _, line := range []string{
		"follows: (VarIsInitializedOp): /job:localhost/replica:0/task:0/device:CPU:1",
		"moved: (LogicalNot): /job:localhost/replica:0/task:0/device:CPU:0",
	} {
		if !strings.Contains(log.String(), line) {
			t.Errorf("the placement log lacks %q:\n%s", line, log.String())
		}
	}
	_, err := open(t, s, session.WithCPUDevices(2)).Run(t.Context(), nil, tensors{torn})
	expectError(t, err, status.InvalidArgument, "must share a device")
	if devices, err := soft.Devices(t.Context()); err != nil || len(devices) != 2 || devices[1].Incarnation == 0 {
		t.Errorf("devices are %v, %v", devices, err)
	}
}

func TestAddedDevice(t *testing.T) {
	must(t, kernel.Register(kernel.Def{Op: "Neg", Device: "TOY", New: func(*kernel.Node) (kernel.Func, error) {
		return func(c *kernel.Call) error { return c.Set(0, floats(42)) }, nil
	}}))
	s := op.NewScope()
	x, toy := op.Placeholder(s, tensor.Float32), s.WithDevice("/device:TOY:0")
	added := device.NewInfo(device.Local("TOY", 0), 1<<20)
	sess := open(t, s, session.WithDevices(added))
	expect(t, sess, session.Feeds{x: floats(1)}, op.AddV2(toy, op.Neg(toy, x), op.Neg(s, x)), floats(41))
	_, err := session.New(s.Graph(), session.WithDevices(added, added))
	expectError(t, err, status.InvalidArgument, "TOY:0")
}

func TestStepStatistics(t *testing.T) {
	s := op.NewScope()
	x := op.Placeholder(s, tensor.Float32)
	y := op.Cumsum(s.WithName("y"), x, op.Const(s, 0))
	sess := open(t, s)
	for level, want := range map[tfpb.RunOptions_TraceLevel][]string{tfpb.RunOptions_FULL_TRACE: {"y"}, tfpb.RunOptions_NO_TRACE: nil} {
		metadata := new(tfpb.RunMetadata)
		_, err := sess.Run(t.Context(), session.Feeds{x: floats(1, 2)}, tensors{y},
			session.WithRunOptions(&tfpb.RunOptions{TraceLevel: level}), session.WithMetadata(metadata))
		must(t, err)
		var got []string
		for _, onDevice := range metadata.GetStepStats().GetDevStats() {
			for _, node := range onDevice.GetNodeStats() {
				got = append(got, node.GetNodeName())
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%v: %s", level, diff)
		}
	}
}

func TestRunMemory(t *testing.T) {
	s := op.NewScope()
	size := op.Placeholder(s, tensor.Int32)
	total := op.Sum(s, op.Fill(s, size, op.Const(s, float32(1))), op.Const(s, 0))
	sess := open(t, s, session.WithRunMemory(1<<20))
	_, err := sess.Run(t.Context(), session.Feeds{size: tensor.Vector[int32](1 << 20)}, tensors{total})
	expectError(t, err, status.ResourceExhausted)
	expect(t, sess, session.Feeds{size: tensor.Vector[int32](3)}, total, tensor.Scalar[float32](3))
}

func TestManySignatures(t *testing.T) {
	s := op.NewScope()
	sess := open(t, s)
	for i := range int32(600) {
		expect(t, sess, nil, op.Const(s, i), tensor.Scalar(i))
	}
}
