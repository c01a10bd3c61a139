// Package serve answers the REST and gRPC protocols of TensorFlow Serving, so that its clients work unchanged.
//
// A [Server] watches folders of model versions. It loads and warms a new version before that takes any request, and
// frees an old one after its last. It is an [net/http.Handler], [Server.RegisterGRPC] adds it to a gRPC server, and
// [Server.Serve] does both on listeners of its own.
package serve

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/health"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
)

// The limits that apply where [Options] has zero.
const (
	DefaultMaxRequestBytes = 64 << 20
	DefaultMaxRequests     = 1024
	DefaultTimeout         = 30 * time.Second

	// requestsInMemory is how many of the largest requests may be held at once, by default.
	requestsInMemory = 8
)

// Options configures a server. Only Models is required.
type Options struct {
	// Models are the models to serve. A base path that is itself a model, and not a folder of versions, is version 1.
	Models []*servingpb.ModelConfig
	// PollInterval is how often base paths are searched for versions. Zero means never.
	PollInterval time.Duration
	// AllowReload lets gRPC clients replace Models, and so make the server load any folder that it can read.
	AllowReload bool
	// Batching joins concurrent requests into one run. Nil switches that off.
	Batching *servingpb.BatchingParameters
	// Model configures the loading of every version, and its session.
	Model []savedmodel.Option
	// SkipWarmup lets a version take requests without having run.
	SkipWarmup bool
	// MetricsPath is one more path at which Prometheus can scrape.
	MetricsPath string

	// MaxRequestBytes bounds a request as it is sent, and the tensors that it stands for.
	MaxRequestBytes int
	// MaxRequests bounds the requests that are being read, waiting or running. Any more are refused at once.
	MaxRequests int
	// MaxPendingBytes bounds the total size of those requests. The default is eight times MaxRequestBytes.
	MaxPendingBytes int
	// MaxRuns bounds the runs of one version at once. The default is twice GOMAXPROCS.
	MaxRuns int
	// Timeout ends a request, unless its client has set an earlier deadline.
	Timeout time.Duration

	// Logger gets changes of versions and the server's own failures and, at the debug level, every request. Nil
	// discards them.
	Logger *slog.Logger
}

// A Server serves a changing set of models. It is safe for concurrent use. The caller must close it.
type Server struct {
	options  Options
	batching *batchLimits // or nil
	gate     gate
	metrics  *metrics
	health   *health.Server
	draining atomic.Bool

	ctx        context.Context // ends when the server is closed
	stop       context.CancelFunc
	background sync.WaitGroup

	updating sync.Mutex // held while the models change
	attempts map[string]attempt

	mu      sync.RWMutex
	models  map[string]*model // replaced, never changed
	history history
}

// New returns a server once each of its models has a version ready, and otherwise says why one has none. ctx bounds
// only that loading.
func New(ctx context.Context, options Options) (*Server, error) {
	o := &options
	if min(o.MaxRequestBytes, o.MaxRequests, o.MaxPendingBytes, o.MaxRuns) < 0 || min(o.Timeout, o.PollInterval) < 0 {
		return nil, invalid("a limit or an interval is negative")
	}
	o.MaxRequestBytes = min(cmp.Or(o.MaxRequestBytes, DefaultMaxRequestBytes), maxMessageBytes)
	o.MaxPendingBytes = cmp.Or(o.MaxPendingBytes, requestsInMemory*o.MaxRequestBytes)
	o.MaxRequests = cmp.Or(o.MaxRequests, DefaultMaxRequests)
	o.MaxRuns = cmp.Or(o.MaxRuns, 2*runtime.GOMAXPROCS(0))
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	batching, err := newBatchLimits(o.Batching)
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, batching: batching, health: health.NewServer(), history: history{}}
	s.gate.maxRequests, s.gate.maxBytes, s.gate.maxEach = int64(o.MaxRequests), int64(o.MaxPendingBytes), o.MaxRequestBytes
	s.metrics = newMetrics(&s.gate)
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.Reload(ctx, o.Models); err != nil {
		_ = s.Close() // The first error is the one to report.
		return nil, err
	}
	if o.PollInterval > 0 {
		s.background.Go(s.watch)
	}
	return s, nil
}

// Drain makes the health checks report that the server wants no more requests. It goes on answering those that come.
func (s *Server) Drain() {
	s.draining.Store(true)
	s.health.Shutdown()
}

// Close cancels the runs in progress, waits for their requests, and frees the models.
func (s *Server) Close() error {
	s.Drain()
	s.stop()
	s.updating.Lock()
	s.publish(nil)
	s.updating.Unlock()
	s.background.Wait()
	return nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
