package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // Clients may compress their requests.
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/tap"

	"github.com/weft/weft/status"
)

const (
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// minPingInterval lets clients keep connections alive through proxies.
	minPingInterval = 5 * time.Second
)

// Listeners says where [Server.Serve] takes requests, and how it stops.
type Listeners struct {
	// Either may be nil.
	GRPC, REST net.Listener
	// TLS, if not nil, applies to both.
	TLS *tls.Config
	// DrainDelay is how long the server goes on taking requests once its health checks fail, for load balancers to
	// notice.
	DrainDelay time.Duration
}

// Serve answers requests, with gRPC's health service too, until ctx ends or a listener fails. It then drains: the
// health checks fail, the listeners close after DrainDelay, and requests in progress have their timeout to finish.
func (s *Server) Serve(ctx context.Context, l Listeners) (err error) {
	if l.GRPC == nil && l.REST == nil {
		return invalid("there is nothing to listen on")
	}
	open, endWatches := context.WithCancel(context.WithoutCancel(ctx))
	defer endWatches()
	rpc, web := s.grpcServer(open, l.TLS), &http.Server{
		Handler: s, TLSConfig: l.TLS.Clone(), ErrorLog: slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelDebug),
		ReadTimeout: s.options.Timeout, WriteTimeout: 2 * s.options.Timeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	ended := make(chan error, 2)
	if l.GRPC != nil {
		serving.Go(func() { ended <- rpc.Serve(l.GRPC) })
	}
	if l.REST != nil && l.TLS != nil {
		serving.Go(func() { ended <- web.ServeTLS(l.REST, "", "") })
	} else if l.REST != nil {
		serving.Go(func() { ended <- web.Serve(l.REST) })
	}
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	s.Drain()
	s.options.Logger.InfoContext(ctx, "draining", "delay", l.DrainDelay)
	if err == nil {
		time.Sleep(l.DrainDelay)
	}
	endWatches()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.options.Timeout)
	defer cancel()
	defer context.AfterFunc(patience, rpc.Stop)()
	var stopping sync.WaitGroup
	stopping.Go(rpc.GracefulStop)
	if web.Shutdown(patience) != nil {
		err = cmp.Or(err, web.Close())
	}
	stopping.Wait()
	return status.Convert(err)
}

// grpcServer ends the streams that watch its health when open does. Their clients never would, and so hold up a stop.
func (s *Server) grpcServer(open context.Context, config *tls.Config) *grpc.Server {
	// gRPC reads a whole message before any handler sees it, so an overloaded server must refuse at the headers. A
	// stream leaves this gate a moment after its answer does, hence the slack.
	streams := &gate{maxRequests: 2 * s.gate.maxRequests}
	admit := func(ctx context.Context, info *tap.Info) (context.Context, error) {
		if info.FullMethodName == grpc_health_v1.Health_Watch_FullMethodName {
			ctx, cancel := context.WithCancel(ctx)
			stop := context.AfterFunc(open, cancel)
			context.AfterFunc(ctx, func() { stop() })
			return ctx, nil
		}
		method, ok := strings.CutPrefix(info.FullMethodName, "/"+predictionService+"/")
		if !ok {
			return ctx, nil
		}
		p, err := streams.enter()
		if err != nil {
			s.metrics.requests.WithLabelValues("", "grpc", "", status.Unavailable.String()).Inc()
			return ctx, grpcError(status.Wrapf(err, "%s", method))
		}
		// This also ends a stream whose message never comes.
		ctx, cancel := context.WithTimeout(ctx, 2*s.options.Timeout)
		context.AfterFunc(ctx, func() {
			cancel()
			p.leave()
		})
		return ctx, nil
	}
	options := []grpc.ServerOption{
		grpc.InTapHandle(admit), grpc.MaxRecvMsgSize(s.options.MaxRequestBytes), grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.ForceServerCodecV2(budgetedCodec{encoding.GetCodecV2("proto")}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
	}
	if config != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config)))
	}
	server := grpc.NewServer(options...)
	s.RegisterGRPC(server)
	grpc_health_v1.RegisterHealthServer(server, s.health)
	return server
}
