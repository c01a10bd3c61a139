package master

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/internal/place"
	"github.com/weft/weft/internal/refcache"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// A session is one client's graph, and its partitions on the tasks.
type session struct {
	handle  string
	config  *tfpb.ConfigProto
	cluster *rpc.Cluster
	tasks   []device.Name // those that have been asked to open their part
	graph   *graph.Graph
	placer  place.Placer
	plans   refcache.Cache[*plan]

	lifetime context.Context
	end      context.CancelCauseFunc
	calls    sync.WaitGroup

	extending sync.Mutex
	version   int64

	mu         sync.Mutex
	lastHandle int64
	callables  map[int64]*tfpb.CallableOptions
	partials   map[string]*partialRun
}

func newSession(handle string, config *tfpb.ConfigProto, cluster *rpc.Cluster) *session {
	s := &session{
		handle: handle, config: config, cluster: cluster, graph: graph.New(),
		callables: map[int64]*tfpb.CallableOptions{}, partials: map[string]*partialRun{},
	}
	s.lifetime, s.end = context.WithCancelCause(context.Background())
	return s
}

// ownCluster returns the cluster that the client gave in place of the master's, or nil.
func (s *session) ownCluster() *tfpb.ClusterDef {
	if def := s.config.ClusterDef; len(def.GetJob()) > 0 {
		return def
	}
	return nil
}

// open reads the graph, finds the devices, and opens the session on each task that has any.
func (s *session) open(ctx context.Context, r *pb.CreateSessionRequest, options *Options) error {
	isolate := s.config.IsolateSessionState
	if def := s.ownCluster(); def != nil {
		s.cluster = s.cluster.As(nil, s.cluster.Self) // It is the session's to close, whatever fails next.
		addresses, err := rpc.Addresses(def)
		if err != nil {
			return err
		}
		self, err := ownTask(addresses, r.Target)
		if err != nil {
			return err
		}
		s.cluster, isolate = s.cluster.As(addresses, self), !s.config.Experimental.GetShareSessionStateInClusterspecPropagation()
	}
	filters, err := parseFilters(s.config.DeviceFilters)
	if err != nil {
		return err
	}
	if err := s.add(ctx, r.GraphDef); err != nil {
		return err
	}
	if s.placer.Devices, err = findDevices(ctx, s.cluster, filters); err != nil {
		return err
	}
	if s.placer.Soft = s.config.AllowSoftPlacement; s.config.LogDevicePlacement {
		s.placer.Log = options.Log
	}
	for _, d := range s.placer.Devices {
		s.tasks = append(s.tasks, d.Name.Process())
	}
	s.tasks = slices.Compact(s.tasks)
	return each(ctx, s.tasks, func(ctx context.Context, _ int, task device.Name) error {
		request := &pb.CreateWorkerSessionRequest{SessionHandle: s.handle, IsolateSessionState: isolate}
		if def := s.ownCluster(); def != nil {
			index, _ := task.Task.Get()
			request.ServerDef = &tfpb.ServerDef{Cluster: def, JobName: task.Job, TaskIndex: int32(index), Protocol: "grpc"}
		} else {
			request.MasterTask, request.MasterIncarnation = s.cluster.Self.String(), int64(options.Incarnation)
		}
		_, err := call(ctx, s.cluster, task, rpc.CreateWorkerSession, request)
		return err
	})
}

// close fails the calls in flight with cause, waits for them, and frees the session's part of each task.
func (s *session) close(cause error) {
	s.end(cause)
	s.calls.Wait()
	s.plans.Clear()
	tidy(s.tasks, func(ctx context.Context, task device.Name) error {
		_, err := call(ctx, s.cluster, task, rpc.DeleteWorkerSession, &pb.DeleteWorkerSessionRequest{SessionHandle: s.handle})
		return err
	})
	if s.ownCluster() != nil {
		s.cluster.Close()
	}
}

// add imports operations whose inputs may be in the graph already.
func (s *session) add(ctx context.Context, def *tfpb.GraphDef) error {
	options := importer.Options{
		InputMap: map[string]graph.Tensor{}, ControlMap: map[string]*graph.Operation{}, SkipColocationCheck: true,
	}
	for _, n := range def.GetNode() {
		for _, input := range n.GetInput() {
			name, index := graph.ParseTensorName(input)
			switch op := s.graph.Operation(name); {
			case op == nil:
			case index == graph.ControlIndex:
				options.ControlMap[name] = op
			default:
				options.InputMap[input] = op.Output(index)
			}
		}
	}
	if def == nil || len(def.Node) == 0 && def.Library == nil {
		return nil // An empty GraphDef has version 0, which would make all that follows count as ancient.
	}
	_, err := importer.Import(ctx, s.graph, def, options)
	return err
}

func (s *session) extend(ctx context.Context, r *pb.ExtendSessionRequest) (*pb.ExtendSessionResponse, error) {
	s.extending.Lock()
	defer s.extending.Unlock()
	if r.CurrentGraphVersion != s.version {
		return nil, status.Errorf(status.Aborted, "the graph is at version %d, not %d", s.version, r.CurrentGraphVersion)
	}
	if err := s.add(ctx, r.GraphDef); err != nil {
		return nil, err
	}
	s.version++
	return &pb.ExtendSessionResponse{NewGraphVersion: s.version}, nil
}

// bound applies the timeout of a run, or else the session's.
func (s *session) bound(ctx context.Context, options *tfpb.RunOptions) (context.Context, context.CancelFunc) {
	const longest = int64(1<<63-1) / int64(time.Millisecond)
	for _, ms := range []int64{options.GetTimeoutInMs(), s.config.OperationTimeoutInMs} {
		if ms > 0 {
			return context.WithTimeout(ctx, time.Duration(min(ms, longest))*time.Millisecond)
		}
	}
	return ctx, func() {}
}
