// Package master keeps the graphs of clients' sessions, and runs their steps on the tasks of a cluster.
package master

import (
	"context"
	"crypto/rand"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/device"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// Options configure a [Master].
type Options struct {
	Cluster *rpc.Cluster
	// Incarnation is different each time that the task starts.
	Incarnation uint64
	// Defaults holds the settings that a session's own are laid over. It may be nil.
	Defaults *tfpb.ConfigProto
	// Log gets the placement of sessions that ask for it. It may be nil.
	Log io.Writer
}

// A Master is the master service of one task.
type Master struct {
	options  Options
	requests rpc.Requests

	mu       sync.Mutex
	sessions map[string]*session // nil once closed
}

// New returns a master, and adds its calls to h.
func New(h rpc.Handlers, options Options) *Master {
	m := &Master{options: options, sessions: map[string]*session{}}
	rpc.CreateSession.Handle(h, m.createSession)
	rpc.CloseSession.Handle(h, m.closeSession)
	rpc.ListDevices.Handle(h, m.listDevices)
	rpc.Reset.Handle(h, m.reset)
	rpc.ExtendSession.Handle(h, inSession(m, (*session).extend))
	rpc.PartialRunSetup.Handle(h, inSession(m, (*session).setUpPartialRun))
	rpc.MakeCallable.Handle(h, inSession(m, (*session).makeCallable))
	rpc.RunCallable.Handle(h, inSession(m, (*session).runCallable))
	rpc.ReleaseCallable.Handle(h, inSession(m, (*session).releaseCallable))
	runStep := inSession(m, (*session).runStep)
	rpc.RunStep.Handle(h, func(ctx context.Context, r *pb.RunStepRequest) (*pb.RunStepResponse, error) {
		response, err := runStep(ctx, r)
		if err != nil && r.StoreErrorsInResponseBody {
			response = new(pb.RunStepResponse)
			response.StatusCode, response.StatusErrorMessage = rpc.Flatten(err)
			return response, nil
		}
		return response, err
	})
	return m
}

// inSession returns a handler that calls f with the request's session, and a context that ends if that closes.
func inSession[Request interface{ GetSessionHandle() string }, Response any](
	m *Master, f func(*session, context.Context, Request) (*Response, error),
) func(context.Context, Request) (*Response, error) {
	return func(ctx context.Context, r Request) (*Response, error) {
		if numbered, ok := any(r).(interface{ GetRequestId() int64 }); ok {
			if err := m.requests.Admit(numbered.GetRequestId()); err != nil {
				return nil, err
			}
		}
		s, err := m.hold(r.GetSessionHandle())
		if err != nil {
			return nil, err
		}
		defer s.calls.Done()
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(s.lifetime, func() { cancel(context.Cause(s.lifetime)) })()
		return f(s, ctx, r)
	}
}

// hold finds a session, and counts the caller among its calls.
func (m *Master) hold(handle string) (*session, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.sessions[handle]
	if s == nil {
		return nil, status.Errorf(status.Aborted, "%v has no session %q: it was closed or reset, or the task has restarted",
			m.options.Cluster.Self, handle)
	}
	s.calls.Add(1)
	return s, nil
}

func (m *Master) createSession(ctx context.Context, r *pb.CreateSessionRequest) (*pb.CreateSessionResponse, error) {
	config := new(tfpb.ConfigProto)
	proto.Merge(config, m.options.Defaults)
	proto.Merge(config, r.Config)
	s := newSession(rand.Text(), config, m.options.Cluster)
	err := s.open(ctx, r, &m.options)
	if err == nil {
		m.mu.Lock()
		if m.sessions == nil {
			err = m.errStopping()
		} else {
			m.sessions[s.handle] = s
		}
		m.mu.Unlock()
	}
	if err != nil {
		s.close(err)
		return nil, err
	}
	return &pb.CreateSessionResponse{SessionHandle: s.handle}, nil
}

func (m *Master) errStopping() error {
	return status.Errorf(status.Unavailable, "%v is stopping", m.options.Cluster.Self)
}

func (m *Master) closeSession(_ context.Context, r *pb.CloseSessionRequest) (*pb.Empty, error) {
	m.mu.Lock()
	s := m.sessions[r.SessionHandle]
	delete(m.sessions, r.SessionHandle)
	m.mu.Unlock()
	if s != nil {
		s.close(status.Errorf(status.Cancelled, "the session has been closed"))
	}
	return nil, nil
}

// closeAll ends every session, and keeps next as the table of later ones.
func (m *Master) closeAll(cause error, next map[string]*session) {
	m.mu.Lock()
	sessions := m.sessions
	if sessions != nil {
		m.sessions = next
	}
	m.mu.Unlock()
	var closing sync.WaitGroup
	for s := range maps.Values(sessions) {
		closing.Go(func() { s.close(cause) })
	}
	closing.Wait()
}

// Close ends all sessions, and refuses new ones.
func (m *Master) Close() { m.closeAll(m.errStopping(), nil) }

func (m *Master) reset(ctx context.Context, r *pb.ResetRequest) (*pb.Empty, error) {
	filters, err := parseFilters(r.DeviceFilters)
	if err != nil {
		return nil, err
	}
	m.closeAll(status.Errorf(status.Cancelled, "the session has been reset"), map[string]*session{})
	cluster := m.options.Cluster
	tasks := slices.DeleteFunc(cluster.Tasks(), func(task device.Name) bool { return !filters.admit(task) })
	return nil, each(ctx, tasks, func(ctx context.Context, _ int, task device.Name) error {
		_, err := call(ctx, cluster, task, rpc.CleanupAll, &pb.CleanupAllRequest{Container: r.Container})
		return err
	})
}

func (m *Master) listDevices(ctx context.Context, r *pb.ListDevicesRequest) (*pb.ListDevicesResponse, error) {
	cluster := m.options.Cluster
	var devices []device.Info
	if r.SessionHandle == "" {
		var err error
		if devices, err = findDevices(ctx, cluster, nil); err != nil {
			return nil, err
		}
	} else {
		s, err := m.hold(r.SessionHandle)
		if err != nil {
			return nil, err
		}
		defer s.calls.Done()
		cluster, devices = s.cluster, s.placer.Devices
	}
	response := new(pb.ListDevicesResponse)
	for _, d := range devices {
		if d.Name.Process() == cluster.Self {
			response.LocalDevice = append(response.LocalDevice, d.Proto())
		} else {
			response.RemoteDevice = append(response.RemoteDevice, d.Proto())
		}
	}
	return response, nil
}

// ownTask finds this process in a client's cluster, by the target that the client reached it at.
func ownTask(addresses map[device.Name]string, target string) (device.Name, error) {
	var found []device.Name
	for task, address := range addresses {
		if address == strings.TrimPrefix(target, "grpc://") {
			found = append(found, task)
		}
	}
	if len(found) != 1 {
		return device.Name{}, invalid("the session's cluster_def must list its target, %q, once, not %d times", target, len(found))
	}
	return found[0], nil
}

// cleanupWait bounds a call that only frees memory on another task.
const cleanupWait = 2 * time.Second

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
