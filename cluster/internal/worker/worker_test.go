package worker

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/device"
	"github.com/weft/weft/importer"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const cpu = "/job:a/replica:0/task:0/device:CPU:0"

func key(name string) string { return cpu + ";0000000000000007;" + cpu + ";" + name + ";0:0" }

// ends writes the feed x and the fetch of y, as TensorFlow's master names them.
func ends() string {
	const format = `node { name: %q op: %q %s attr { key: %q value { type: DT_FLOAT } }
		attr { key: "tensor_name" value { s: %q } } attr { key: "client_terminated" value { b: true } }
		attr { key: "send_device" value { s: "` + cpu + `" } } attr { key: "recv_device" value { s: "` + cpu + `" } }
		attr { key: "send_device_incarnation" value { i: 7 } } }`
	return fmt.Sprintf(format+format, "_x", "_Recv", "", "tensor_type", "x", "_send_y", "_Send", `input: "y"`, "T", "y")
}

type harness struct {
	*testing.T
	*Worker
}

func newHarness(t *testing.T) harness {
	h, self := rpc.Handlers{}, rpc.TaskName("a", 0)
	w := New(h, Options{Cluster: rpc.NewCluster(nil, self, h, rpc.Dialer{}), Devices: []device.Info{{Name: self, Incarnation: 7}}})
	t.Cleanup(w.Close)
	harness := harness{t, w}
	harness.open("s", 1)
	return harness
}

func (h harness) expect(err error, want status.Code) {
	if h.Helper(); status.CodeOf(err) != want {
		h.Fatalf("got %v, want %v", err, want)
	}
}

func (h harness) open(handle string, incarnation int64) {
	_, err := h.createSession(h.Context(),
		&pb.CreateWorkerSessionRequest{SessionHandle: handle, MasterTask: "m", MasterIncarnation: incarnation})
	h.expect(err, status.OK)
}

// request registers a partition in which y is the given node, and returns a request that runs it.
func (h harness) request(y string) (*pb.RunGraphRequest, error) {
	def, err := importer.Parse([]byte(ends() + `node { name: "y" attr { key: "T" value { type: DT_FLOAT } } ` + y + `}
		node { name: "b" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
		  attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: 1 } } } }
		versions { producer: 2000 }`))
	h.expect(err, status.OK)
	registered, err := h.registerGraph(h.Context(), &pb.RegisterGraphRequest{SessionHandle: "s", GraphDef: def})
	x, _ := tensor.FromSlice([]float32{1, 0, 0, -2}, 2, 2)
	return &pb.RunGraphRequest{
		SessionHandle: "s", GraphHandle: registered.GetGraphHandle(), StepId: rpc.NewID(),
		Send: []*tfpb.NamedTensorProto{{Name: key("x"), Tensor: x.Proto()}}, RecvKey: []string{key("y")},
	}, err
}

func fusedMatMul(ops ...string) string {
	return `op: "_FusedMatMul" input: ["_x", "_x", "b"] attr { key: "num_args" value { i: 1 } }
		attr { key: "fused_ops" value { list { s: ["` + strings.Join(ops, `", "`) + `"] } } }`
}

func TestFusedOps(t *testing.T) {
	h := newHarness(t)
	for y, want := range map[string][]float32{
		fusedMatMul("BiasAdd"):                    {2, 1, 1, 5},
		fusedMatMul("BiasAdd", "GeluExact"):       {1.9545, 0.84134, 0.84134, 5},
		fusedMatMul("BiasAdd", "GeluApproximate"): {1.9546, 0.84119, 0.84119, 5},
		fusedMatMul("BiasAdd", "_FusedHardSwish"): {5. / 3, 2. / 3, 2. / 3, 5},
		`op: "_MklSwish" input: "_x"`:             {0.73106, 0, 0, -0.23841},
		`op: "_MklFusedMish" input: "_x"`:         {0.8651, 0, 0, -0.2525},
		`op: "_MklLayerNorm" input: ["_x", "b", "b"] attr { key: "epsilon" value { f: 0 } }`:                   {2, 0, 2, 0},
		`op: "_UnaryOpsComposition" input: "_x" attr { key: "op_names" value { list { s: ["Abs", "Neg"] } } }`: {-1, 0, 0, -2},
	} {
		request, err := h.request(y)
		h.expect(err, status.OK)
		response, err := h.runGraph(t.Context(), request)
		h.expect(err, status.OK)
		got, err := tensor.FromProto(response.Recv[0].Tensor)
		h.expect(err, status.OK)
		if diff := cmp.Diff(want, tensor.MustData[float32](got), cmpopts.EquateApprox(0, 2e-5)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", y, diff)
		}
	}
	request, err := h.request(fusedMatMul("BiasAdd", "Unheard"))
	if err == nil {
		_, err = h.runGraph(t.Context(), request)
	}
	h.expect(err, status.Unimplemented)
}

func TestBadRequests(t *testing.T) {
	h := newHarness(t)
	for name, test := range map[string]struct {
		spoil func(*pb.RunGraphRequest)
		want  status.Code
	}{
		"session":        {func(r *pb.RunGraphRequest) { r.SessionHandle = "other" }, status.Aborted},
		"graph":          {func(r *pb.RunGraphRequest) { r.GraphHandle = "other" }, status.Aborted},
		"no feed":        {func(r *pb.RunGraphRequest) { r.Send = nil }, status.InvalidArgument},
		"no value":       {func(r *pb.RunGraphRequest) { r.Send[0].Tensor = nil }, status.InvalidArgument},
		"dtype":          {func(r *pb.RunGraphRequest) { r.Send[0].Tensor = tensor.Scalar("a").Proto() }, status.InvalidArgument},
		"fetch":          {func(r *pb.RunGraphRequest) { r.RecvKey[0] = key("z") }, status.InvalidArgument},
		"repeated fetch": {func(r *pb.RunGraphRequest) { r.RecvKey = append(r.RecvKey, key("y")) }, status.InvalidArgument},
		"partial fetch":  {func(r *pb.RunGraphRequest) { r.RecvKey[0], r.IsPartial = key("z"), true }, status.InvalidArgument},
	} {
		request, err := h.request(`op: "Neg" input: "_x"`)
		h.expect(err, status.OK)
		test.spoil(request)
		if _, err := h.runGraph(t.Context(), request); status.CodeOf(err) != test.want {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
	_, err := h.recvTensor(t.Context(), &pb.RecvTensorRequest{RendezvousKey: strings.Replace(key("y"), "7;", "8;", 1)})
	h.expect(err, status.Aborted)
}

func TestNothingIsLeftBehind(t *testing.T) {
	h := newHarness(t)
	holds := func(sessions, steps int) {
		if t.Helper(); len(h.sessions) != sessions || len(h.steps) != steps {
			t.Fatalf("%d sessions and %d steps, want %d and %d", len(h.sessions), len(h.steps), sessions, steps)
		}
	}
	request, err := h.request(`op: "Neg" input: "_x"`)
	h.expect(err, status.OK)
	_, err = h.runGraph(t.Context(), request)
	h.expect(err, status.OK)
	holds(1, 1)
	_, err = h.cleanupGraph(t.Context(), &pb.CleanupGraphRequest{StepId: request.StepId})
	h.expect(err, status.OK)
	holds(1, 0)

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err = h.recvTensor(ctx, &pb.RecvTensorRequest{StepId: request.StepId, RendezvousKey: key("y")})
	h.expect(err, status.DeadlineExceeded)
	holds(1, 0)

	request.IsPartial, request.Send, request.RecvKey = true, nil, nil
	_, err = h.runGraph(t.Context(), request)
	h.expect(err, status.OK)
	holds(1, 1)
	h.open("after the master's restart", 2)
	holds(1, 0)
}
