package rpc

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/status"
)

const (
	// reconnectWait is how long a call waits for a task that has answered before, and may just have restarted.
	reconnectWait = time.Second
	// silence is how long a machine may leave packets unanswered before its connections count as broken.
	silence = 15 * time.Second
	// pingEvery is above the five minutes under which TensorFlow's servers take pings for abuse.
	pingEvery = 6 * time.Minute
)

// A Dialer holds the settings of connections.
type Dialer struct {
	// TLS is nil for plain text.
	TLS *tls.Config
	// StartupWait is how long a call waits for a task that has never answered.
	StartupWait time.Duration
}

// A Conn leads to one task. It connects when it is first used, and again after the task restarts.
type Conn struct {
	name        string
	conn        *grpc.ClientConn
	startupWait time.Duration
	answered    atomic.Bool
}

// Dial returns a connection to host:port. Errors call the task by name.
func (d Dialer) Dial(name, address string) (*Conn, error) {
	if _, _, err := SplitAddress(address); err != nil {
		return nil, status.Wrapf(err, "%s", name)
	}
	security := insecure.NewCredentials()
	if d.TLS != nil {
		security = credentials.NewTLS(d.TLS)
	}
	tcp := net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: silence / 3, Interval: silence / 3, Count: 2}}
	conn, err := grpc.NewClient("passthrough:///task",
		grpc.WithAuthority(address), grpc.WithTransportCredentials(security), grpc.WithDisableRetry(), grpc.WithIdleTimeout(0),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return tcp.DialContext(ctx, "tcp", address)
		}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, MaxDelay: reconnectWait / 4},
			MinConnectTimeout: silence,
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingEvery, Timeout: silence}),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(codec{}), grpc.MaxCallRecvMsgSize(maxMessage())),
	)
	if err != nil {
		return nil, status.Errorf(status.InvalidArgument, "%s at %q: %w", name, address, err)
	}
	return &Conn{name: name + " at " + address, conn: conn, startupWait: d.StartupWait}, nil
}

// Close ends the connection and its calls.
func (c *Conn) Close() { _ = c.conn.Close() } // It fails only when it is repeated.

// await gives the connection some time to come up. If it does not, the call that follows tells why.
func (c *Conn) await(ctx context.Context) {
	state := c.conn.GetState()
	if state == connectivity.Ready {
		return
	}
	wait := reconnectWait
	if !c.answered.Load() {
		wait = c.startupWait
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for ; state != connectivity.Ready && state != connectivity.Shutdown; state = c.conn.GetState() {
		if c.conn.Connect(); !c.conn.WaitForStateChange(ctx, state) {
			return
		}
	}
}

func (c *Conn) call(ctx context.Context, path string, request, response proto.Message) (proto.Message, error) {
	c.await(ctx)
	err := c.conn.Invoke(ctx, path, request, response)
	if err == nil {
		c.answered.Store(true)
		return response, nil
	}
	if err = fromGRPC(err); status.CodeOf(err) == status.Unavailable {
		err = status.Wrapf(err, "%s", c.name)
	}
	return nil, Blame(ctx, err)
}
