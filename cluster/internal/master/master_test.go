package master

import (
	"testing"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/cluster/internal/worker"
	"github.com/weft/weft/device"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

func errorOf[T any](_ T, err error) error { return err }

// TestRequests makes the requests that Weft's own client never does, in order.
func TestRequests(t *testing.T) {
	h, ctx, cpu := rpc.Handlers{}, t.Context(), rpc.TaskName("a", 0)
	cluster := rpc.NewCluster(nil, cpu, h, rpc.Dialer{})
	cpu.Type, cpu.ID = device.CPU, device.At(0)
	defer worker.New(h, worker.Options{Cluster: cluster, Devices: []device.Info{device.NewInfo(cpu, 1)}}).Close()
	defer New(h, Options{Cluster: cluster}).Close()

	noOp := func(name string, inputs ...string) *tfpb.GraphDef {
		return &tfpb.GraphDef{Node: []*tfpb.NodeDef{{Name: name, Op: "NoOp", Input: inputs}}}
	}
	created, err := rpc.CreateSession.Call(ctx, h, &pb.CreateSessionRequest{GraphDef: noOp("first")})
	if err != nil {
		t.Fatal(err)
	}
	handle := created.SessionHandle
	create := func(config *tfpb.ConfigProto) error {
		return errorOf(rpc.CreateSession.Call(ctx, h, &pb.CreateSessionRequest{Config: config}))
	}
	extend := func(version int64, def *tfpb.GraphDef) error {
		return errorOf(rpc.ExtendSession.Call(ctx, h,
			&pb.ExtendSessionRequest{SessionHandle: handle, GraphDef: def, CurrentGraphVersion: version}))
	}
	run := func(id int64, targets ...string) error {
		return errorOf(rpc.RunStep.Call(ctx, h, &pb.RunStepRequest{SessionHandle: handle, Target: targets, RequestId: id}))
	}
	for _, step := range []struct {
		name string
		err  error
		want status.Code
	}{
		{"a bad filter", create(&tfpb.ConfigProto{DeviceFilters: []string{"?"}}), status.InvalidArgument},
		{"a cluster without the master", create(&tfpb.ConfigProto{
			ClusterDef: &tfpb.ClusterDef{Job: []*tfpb.JobDef{{Name: "b"}}},
		}), status.InvalidArgument},
		{"a taken name", extend(0, noOp("first")), status.InvalidArgument},
		{"a missing input", extend(0, noOp("second", "^none")), status.InvalidArgument},
		{"an extension", extend(0, noOp("second", "^first")), status.OK},
		{"a stale version", extend(0, noOp("third")), status.Aborted},
		{"a run", run(5, "second"), status.OK},
		{"the same request again", run(5, "second"), status.Aborted},
		{"nothing to run", run(0), status.InvalidArgument},
		{"an unknown target", run(0, "third"), status.NotFound},
		{"an unknown callable", errorOf(rpc.RunCallable.Call(ctx, h, &pb.RunCallableRequest{SessionHandle: handle})),
			status.InvalidArgument},
		{"an unknown partial run", errorOf(rpc.RunStep.Call(ctx, h,
			&pb.RunStepRequest{SessionHandle: handle, PartialRunHandle: "9"})), status.InvalidArgument},
		{"a reset", errorOf(rpc.Reset.Call(ctx, h, new(pb.ResetRequest))), status.OK},
		{"a run after it", run(0, "second"), status.Aborted},
	} {
		if status.CodeOf(step.err) != step.want {
			t.Errorf("%s: got %v (%v), want %v", step.name, status.CodeOf(step.err), step.err, step.want)
		}
	}
}
