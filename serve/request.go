package serve

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/status"
)

// A request is one call of a model, over either protocol.
type request struct {
	*pass
	*version
}

// answer admits a request, and calls f with the version that spec names. That version stays loaded until f returns.
func (s *Server) answer(ctx context.Context, protocol, method string, spec *servingpb.ModelSpec,
	f func(context.Context, request) error,
) (err error) {
	start := time.Now()
	var r request
	defer func() {
		if value := recover(); value != nil { // gRPC would let it end the process.
			err = invoke.Recovered(value)
		}
		s.record(ctx, protocol, method, r.version, time.Since(start), err)
	}()
	if r.version, err = s.acquire(spec); err != nil {
		return err
	}
	defer r.users.Done()
	if r.pass, err = s.gate.enter(); err != nil {
		return err
	}
	defer r.leave()
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	return f(ctx, r)
}

func (s *Server) record(ctx context.Context, protocol, method string, v *version, took time.Duration, err error) {
	// The name of a model that is not served comes from a client, and so must not become a label.
	name, number, code := "", int64(0), status.CodeOf(err)
	if v != nil {
		name, number = v.name, v.number
	}
	s.metrics.requests.WithLabelValues(name, protocol, method, code.String()).Inc()
	s.metrics.latency.WithLabelValues(name, protocol, method).Observe(took.Seconds())
	level := slog.LevelDebug
	if code == status.Internal || code == status.Unknown || code == status.DataLoss {
		level = slog.LevelError
	}
	if log := s.options.Logger; log.Enabled(ctx, level) {
		log.Log(ctx, level, "request", "model", name, "version", number, "protocol", protocol, "method", method,
			"code", code.String(), "duration", took, "error", err)
	}
}

// spec names the version and one of its signatures, for a response.
func (v *version) spec(signature string) *servingpb.ModelSpec {
	return &servingpb.ModelSpec{
		Name: v.name, VersionChoice: &servingpb.ModelSpec_Version{Version: wrapperspb.Int64(v.number)}, SignatureName: signature,
	}
}
