package rpc

import (
	"context"
	"crypto/tls"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/status"
)

// Handlers holds what answers each call, by path. See [Method.Handle].
type Handlers map[string]handler

type handler struct {
	newRequest func() proto.Message
	answer     func(context.Context, proto.Message) (proto.Message, error)
}

func (h Handlers) call(ctx context.Context, path string, request, _ proto.Message) (_ proto.Message, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = invoke.Recovered(value)
		}
	}()
	return h[path].answer(ctx, request)
}

func (h Handlers) serve(_ any, stream grpc.ServerStream) error {
	path, _ := grpc.MethodFromServerStream(stream)
	method, ok := h[path]
	if !ok {
		return grpcstatus.Errorf(codes.Unimplemented, "a Weft task runs graphs in sessions, and has no call %.200s", path)
	}
	request := method.newRequest()
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	response, err := h.call(stream.Context(), path, request, nil)
	if err != nil {
		code, message := Flatten(err)
		return grpcstatus.Error(codes.Code(code), message[:min(len(message), maxTrailer)])
	}
	return stream.SendMsg(response)
}

const (
	// maxTrailer keeps an error's message, escaped, within the 8 KB of headers that TensorFlow accepts.
	maxTrailer = 2560
	// window is the HTTP/2 flow control window. A fixed one spares each call the pings that estimate it.
	window = 16 << 20
)

// maxMessage is protobuf's limit, or less if a message and its decoded copy would not fit in the budget.
func maxMessage() int { return int(min(math.MaxInt32, budget.Limit()/2)) }

// NewServer returns a server for the handlers, which speaks TLS unless security is nil.
func NewServer(h Handlers, security *tls.Config) *grpc.Server {
	options := []grpc.ServerOption{
		grpc.UnknownServiceHandler(h.serve), grpc.ForceServerCodec(codec{}), grpc.WaitForHandlers(true),
		grpc.MaxRecvMsgSize(maxMessage()), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.ConnectionTimeout(silence),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
	if security != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(security)))
	}
	return grpc.NewServer(options...)
}

// codec is protobuf, decoded within the memory budget.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(m any) ([]byte, error) { return proto.Marshal(m.(proto.Message)) }

func (codec) Unmarshal(data []byte, m any) error {
	return status.Wrapf(wire.Unmarshal(data, m.(proto.Message)), "decoding a %T", m)
}
