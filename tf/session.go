package tf

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/device"
	"github.com/weft/weft/files"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// SessionOptions configures a session. Nil stands for the zero value.
type SessionOptions struct {
	// Target is where the session runs. Empty means in this process, and "grpc://host:port" on a cluster.
	Target string
	// Config is a binary ConfigProto.
	Config []byte
}

// native returns the options of a session that, like TensorFlow's, can reach any file and prints to standard error.
func (o *SessionOptions) native() ([]session.Option, error) {
	options := []session.Option{session.WithFiles(files.Host()), session.WithLog(os.Stderr)}
	if o == nil {
		return options, nil
	}
	config := new(tfpb.ConfigProto)
	if err := proto.Unmarshal(o.Config, config); err != nil {
		return nil, invalid("Config is not a binary ConfigProto: %v", err)
	}
	options = append(options, session.WithConfig(config))
	if o.Target != "" {
		options = append(options, cluster.Connect(o.Target))
	}
	return options, nil
}

// Session runs a graph and holds its state. It is safe for concurrent use.
type Session struct {
	native *session.Session

	mu     sync.RWMutex // each call in flight holds it for reading
	closed bool
}

// NewSession returns a session for graph, which may grow later. One that is never closed is freed by the collector.
func NewSession(graph *Graph, options *SessionOptions) (*Session, error) {
	list, err := options.native()
	if err != nil {
		return nil, err
	}
	native, err := session.New(graph.Native(), list...)
	if err != nil {
		return nil, err
	}
	return WrapSession(native), nil
}

// WrapSession returns a view of s. Closing the view closes s.
func WrapSession(s *session.Session) *Session { return &Session{native: s} }

// Native returns the session that s is a view of.
func (s *Session) Native() *session.Session { return s.native }

// whileOpen calls f, and makes Close wait for it.
func whileOpen[T any](s *Session, f func() (T, error)) (result T, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return result, status.Errorf(status.Cancelled, "session is closed")
	}
	return f()
}

// Run computes the fetches from the feeds and returns their values in the same order. It also runs the targets, for
// their effects.
func (s *Session) Run(feeds map[Output]*Tensor, fetches []Output, targets []*Operation) ([]*Tensor, error) {
	return s.run(feeds, func(feeds session.Feeds) ([]*tensor.Dense, error) {
		return s.native.Run(context.Background(), feeds, each(fetches, Output.Native),
			session.Targets(each(targets, (*Operation).Native)...))
	})
}

// run converts feeds for f, and its results back.
func (s *Session) run(feeds map[Output]*Tensor, f func(session.Feeds) ([]*tensor.Dense, error)) ([]*Tensor, error) {
	native := make(session.Feeds, len(feeds))
	for output, value := range feeds {
		if _, fed := native[output.Native()]; fed {
			return nil, invalid("%v is fed more than once", output.Native())
		}
		native[output.Native()] = value.Native()
	}
	values, err := whileOpen(s, func() ([]*tensor.Dense, error) { return f(native) })
	if err != nil {
		return nil, err
	}
	if len(values) == 0 {
		return []*Tensor{}, nil
	}
	return each(values, WrapTensor), nil
}

// ListDevices returns the devices that operations can be placed on.
func (s *Session) ListDevices() ([]Device, error) {
	devices, err := whileOpen(s, func() ([]device.Info, error) { return s.native.Devices(context.Background()) })
	return each(devices, wrapDevice), err
}

// Close waits for the calls in flight, and frees the session's state. Only the first call does anything.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.native.Close()
}

// PartialRun is one run whose feeds are given, and whose fetches are taken, in instalments, each exactly once.
type PartialRun struct {
	session *Session
	native  *session.PartialRun
}

// NewPartialRun sets up a partial run with all the feeds, fetches and targets that it will have.
func (s *Session) NewPartialRun(feeds, fetches []Output, targets []*Operation) (*PartialRun, error) {
	native, err := whileOpen(s, func() (*session.PartialRun, error) {
		return s.native.NewPartialRun(context.Background(), session.Signature{
			Feeds: each(feeds, Output.Native), Fetches: each(fetches, Output.Native),
			Targets: each(targets, (*Operation).Native),
		})
	})
	if err != nil {
		return nil, err
	}
	pr := &PartialRun{s, native}
	// The API has no way to abandon a partial run but to drop it.
	runtime.AddCleanup(pr, func(c io.Closer) { _ = c.Close() }, io.Closer(native))
	return pr, nil
}

// Run gives some of the feeds and returns some of the fetches. As in TensorFlow, it ignores targets: those given to
// [Session.NewPartialRun] have run when the last instalment returns.
func (pr *PartialRun) Run(feeds map[Output]*Tensor, fetches []Output, targets []*Operation) ([]*Tensor, error) {
	defer runtime.KeepAlive(pr)
	return pr.session.run(feeds, func(feeds session.Feeds) ([]*tensor.Dense, error) {
		return pr.native.Run(context.Background(), feeds, each(fetches, Output.Native))
	})
}

// Device describes a device of a session or context.
type Device struct {
	Name, Type       string
	MemoryLimitBytes int64 // negative if there is no limit
}

func wrapDevice(d device.Info) Device { return Device{d.Name.String(), d.Name.Type, d.MemoryLimit} }

// String describes the device in one line.
func (d Device) String() string {
	if d.MemoryLimitBytes < 0 {
		return fmt.Sprintf("(Device: name %q, type %s, no memory limit)", d.Name, d.Type)
	}
	return fmt.Sprintf("(Device: name %q, type %s, memory limit %d bytes)", d.Name, d.Type, d.MemoryLimitBytes)
}
