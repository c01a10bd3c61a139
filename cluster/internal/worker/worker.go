// Package worker runs the partitions of graphs that masters send to a task, and holds the task's variables.
package worker

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/device"
	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/invoke"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/status"
)

// Options configure a [Worker].
type Options struct {
	Cluster *rpc.Cluster
	Devices []device.Info
	// Files and Log are what kernels may use. Each may be nil.
	Files files.System
	Log   io.Writer
	// Threads bounds the threads of one step. Zero means GOMAXPROCS.
	Threads int
}

// A Worker is the worker service of one task.
type Worker struct {
	options   Options
	resources invoke.Resources
	requests  rpc.Requests

	mu         sync.Mutex
	sessions   map[string]*session
	steps      map[int64]*step
	lastHandle uint64
}

// A session is a task's part of a master's session.
type session struct {
	cluster   *rpc.Cluster
	resources *invoke.Resources
	state     sync.Map // of kernels, which the session's partitions share

	master      string
	incarnation int64
	partitions  map[string]*partition // under the worker's lock; nil once the session has ended
}

// New returns a worker, and adds its calls to h.
func New(h rpc.Handlers, options Options) *Worker {
	w := &Worker{options: options, sessions: map[string]*session{}, steps: map[int64]*step{}}
	rpc.GetStatus.Handle(h, w.getStatus)
	rpc.CreateWorkerSession.Handle(h, w.createSession)
	rpc.DeleteWorkerSession.Handle(h, w.deleteSession)
	rpc.RegisterGraph.Handle(h, w.registerGraph)
	rpc.DeregisterGraph.Handle(h, w.deregisterGraph)
	rpc.RunGraph.Handle(h, w.runGraph)
	rpc.CleanupGraph.Handle(h, w.cleanupGraph)
	rpc.CleanupAll.Handle(h, w.cleanupAll)
	rpc.RecvTensor.Handle(h, w.recvTensor)
	// TensorFlow asks for a log of transfers when it traces a step. An empty one is a valid answer.
	rpc.Logging.Handle(h, func(context.Context, *pb.Empty) (*pb.Empty, error) { return nil, nil })
	return w
}

// Close ends all sessions and drops the variables.
func (w *Worker) Close() {
	w.endSessions(func(string, *session) bool { return true })
	w.resources.Reset()
}

func (w *Worker) getStatus(context.Context, *pb.Empty) (*pb.GetStatusResponse, error) {
	response := new(pb.GetStatusResponse)
	for _, d := range w.options.Devices {
		response.DeviceAttributes = append(response.DeviceAttributes, d.Proto())
	}
	return response, nil
}

func (w *Worker) createSession(_ context.Context, r *pb.CreateWorkerSessionRequest) (*pb.Empty, error) {
	if r.SessionHandle == "" {
		return nil, invalid("a session needs a handle")
	}
	s := &session{
		cluster: w.options.Cluster, resources: &w.resources, partitions: map[string]*partition{},
		master: r.MasterTask, incarnation: r.MasterIncarnation,
	}
	if r.IsolateSessionState {
		s.resources = new(invoke.Resources)
	}
	if def := r.ServerDef; len(def.GetCluster().GetJob()) > 0 {
		addresses, err := rpc.Addresses(def.Cluster)
		if err != nil {
			return nil, err
		}
		s.cluster = s.cluster.As(addresses, rpc.TaskName(def.JobName, def.TaskIndex))
	}
	w.endSessions(func(_ string, old *session) bool {
		return s.master != "" && old.master == s.master && old.incarnation != s.incarnation
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sessions[r.SessionHandle] != nil {
		return nil, invalid("session %q already exists on %v", r.SessionHandle, w.options.Cluster.Self)
	}
	w.sessions[r.SessionHandle] = s
	return nil, nil
}

func (w *Worker) deleteSession(_ context.Context, r *pb.DeleteWorkerSessionRequest) (*pb.Empty, error) {
	w.endSessions(func(handle string, _ *session) bool { return handle == r.SessionHandle })
	return nil, nil
}

// A private resource is the state of a kernel whose queue or table no other session can name.
type private interface{ Release(*invoke.Resources) }

// endSessions aborts the steps of the chosen sessions, waits for them, and frees all that only they could reach.
func (w *Worker) endSessions(chosen func(handle string, s *session) bool) {
	var ended []*session
	var partitions []*partition
	w.mu.Lock()
	for handle, s := range w.sessions {
		if chosen(handle, s) {
			for _, p := range s.partitions {
				partitions = append(partitions, p)
			}
			ended, s.partitions = append(ended, s), nil
			delete(w.sessions, handle)
		}
	}
	for id, st := range w.steps {
		if slices.Contains(ended, st.session) {
			st.abort(status.Errorf(status.Aborted, "the session has ended on %v", w.options.Cluster.Self))
			delete(w.steps, id)
		}
	}
	w.mu.Unlock()
	for _, p := range partitions {
		p.engine.Close()
	}
	for _, s := range ended {
		for _, state := range s.state.Range {
			if resource, ok := state.(private); ok {
				resource.Release(s.resources)
			}
		}
		if s.resources != &w.resources {
			s.resources.Reset()
		}
		if s.cluster != w.options.Cluster {
			s.cluster.Close()
		}
	}
}

// session finds a session. The caller holds the lock.
func (w *Worker) session(handle string) (*session, error) {
	if s := w.sessions[handle]; s != nil {
		return s, nil
	}
	return nil, status.Errorf(status.Aborted, "%v has no session %q: it may have restarted; open a new session",
		w.options.Cluster.Self, handle)
}

func (w *Worker) cleanupAll(_ context.Context, r *pb.CleanupAllRequest) (*pb.Empty, error) {
	containers := r.Container
	if len(containers) == 0 {
		containers = []string{""}
	}
	for _, container := range containers {
		w.resources.Reset(invoke.NameOf(container, "").Container)
	}
	return nil, nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
