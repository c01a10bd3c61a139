package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/cluster/internal/master"
	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/cluster/internal/worker"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

const maxCPUDevices = 1024

// A Server is one task of a cluster. It is safe for concurrent use.
type Server struct {
	target   string
	listener net.Listener
	grpc     *grpc.Server
	cluster  *rpc.Cluster
	master   *master.Master
	worker   *worker.Worker

	starting, stopping sync.Once
	stopped            chan struct{}
	err                error // why the server stopped by itself
}

// NewServer binds the address that def's cluster gives its task, with def's port if it has one. Port 0 picks a free
// one. Calls are answered from [Server.Start] on.
//
// Of def's default_session_config, device_count sets the number of CPU devices and intra_op_parallelism_threads the
// threads of a step. All of it is the default for the sessions that this task is the master of.
func NewServer(def *tfpb.ServerDef, options ...Option) (*Server, error) {
	c, def := newConfig(options), proto.CloneOf(def)
	if protocol := def.GetProtocol(); protocol != "" && protocol != "grpc" {
		return nil, status.Errorf(status.NotFound, "no kind of server has the protocol %q; use \"grpc\"", protocol)
	}
	addresses, err := rpc.Addresses(def.GetCluster())
	if err != nil {
		return nil, err
	}
	self := rpc.TaskName(def.GetJobName(), def.GetTaskIndex())
	if addresses[self] == "" {
		return nil, invalid("the cluster has no task %d in job %q", def.GetTaskIndex(), def.GetJobName())
	}
	devices, err := newDevices(self, def.DefaultSessionConfig)
	if err != nil {
		return nil, err
	}
	security, err := serverTLS(c.dialer.TLS)
	if err != nil {
		return nil, err
	}
	s := &Server{listener: c.listener, stopped: make(chan struct{})}
	if err := s.bind(addresses[self], int(def.Port)); err != nil {
		return nil, err
	}
	handlers := rpc.Handlers{}
	s.cluster = rpc.NewCluster(addresses, self, handlers, c.dialer)
	s.worker = worker.New(handlers, worker.Options{
		Cluster: s.cluster, Devices: devices, Files: c.files, Log: c.log,
		Threads: max(int(def.DefaultSessionConfig.GetIntraOpParallelismThreads()), 0),
	})
	s.master = master.New(handlers, master.Options{
		Cluster: s.cluster, Incarnation: devices[0].Incarnation, Defaults: def.DefaultSessionConfig, Log: c.log,
	})
	s.grpc = rpc.NewServer(handlers, security)
	return s, nil
}

func newDevices(task device.Name, config *tfpb.ConfigProto) ([]device.Info, error) {
	count, set := config.GetDeviceCount()[device.CPU]
	if !set {
		count = 1
	}
	if count < 1 || count > maxCPUDevices {
		return nil, invalid("a task has from 1 to %d CPU devices, not %d", maxCPUDevices, count)
	}
	devices := make([]device.Info, count)
	for id := range devices {
		task.Type, task.ID = device.CPU, device.At(id)
		devices[id] = device.NewInfo(task, budget.Limit())
	}
	return devices, nil
}

// serverTLS returns the configuration for accepting connections, which always checks the caller.
func serverTLS(security *tls.Config) (*tls.Config, error) {
	if security == nil {
		return nil, nil
	}
	if security.ClientCAs == nil {
		return nil, invalid("a server's TLS configuration needs ClientCAs, to tell who may call it")
	}
	security = security.Clone()
	security.ClientAuth = tls.RequireAndVerifyClientCert
	return security, nil
}

func (s *Server) bind(address string, override int) error {
	host, port, err := rpc.SplitAddress(address)
	if err != nil {
		return err
	}
	if port = cmp.Or(override, port); port < 0 || port > 1<<16-1 {
		return invalid("%d is not a port", port)
	}
	if s.listener == nil {
		if s.listener, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err != nil {
			return status.Errorf(status.Unavailable, "binding the task's address: %w", err)
		}
	}
	if bound, ok := s.listener.Addr().(*net.TCPAddr); ok && port == 0 {
		port = bound.Port
	}
	s.target = scheme + net.JoinHostPort(host, strconv.Itoa(port))
	return nil
}

// Target returns what a session gives [Connect] to have this task as its master.
func (s *Server) Target() string { return s.target }

// Start begins to answer calls, and returns at once. It may be repeated, but a server that has stopped cannot start.
func (s *Server) Start() error {
	select {
	case <-s.stopped:
		return status.Errorf(status.FailedPrecondition, "the server has stopped; make a new one")
	default:
	}
	s.starting.Do(func() {
		go func() { s.stop(s.grpc.Serve(s.listener)) }()
	})
	return nil
}

// Stop fails the steps in flight as Unavailable, waits for them, and frees the address and the task's variables.
func (s *Server) Stop() { s.stop(nil) }

func (s *Server) stop(cause error) {
	s.stopping.Do(func() {
		// Connections break first, so that callers see the same as when a process dies.
		s.grpc.Stop()
		_ = s.listener.Close() // gRPC has closed it, unless the server never started.
		s.master.Close()
		s.worker.Close()
		s.cluster.Close()
		if cause != nil {
			s.err = status.Errorf(status.Unavailable, "accepting connections: %w", cause)
		}
		close(s.stopped)
	})
}

// Join waits until the server has stopped, or ctx ends. It returns nil after [Server.Stop]. As in TensorFlow, joining
// a server that was never started stops it, since nothing else would.
func (s *Server) Join(ctx context.Context) error {
	s.starting.Do(s.Stop)
	select {
	case <-s.stopped:
		return s.err
	case <-ctx.Done():
		return status.Convert(ctx.Err())
	}
}
