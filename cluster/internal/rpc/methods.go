// Package rpc carries the calls of TensorFlow's master and worker services, over gRPC or within the process. It is the
// only part of a task that knows gRPC.
package rpc

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/weft/weft/proto/clusterpb"
)

// A Method is the path of a call, typed by its messages.
type Method[Request, Response any] string

// These are the paths on the wire. TensorFlow's .proto files name another package, which its servers do not use.
const (
	master = "/tensorflow.MasterService/"
	worker = "/tensorflow.WorkerService/"
)

// The calls of a master.
const (
	CreateSession   Method[pb.CreateSessionRequest, pb.CreateSessionResponse]     = master + "CreateSession"
	ExtendSession   Method[pb.ExtendSessionRequest, pb.ExtendSessionResponse]     = master + "ExtendSession"
	PartialRunSetup Method[pb.PartialRunSetupRequest, pb.PartialRunSetupResponse] = master + "PartialRunSetup"
	RunStep         Method[pb.RunStepRequest, pb.RunStepResponse]                 = master + "RunStep"
	CloseSession    Method[pb.CloseSessionRequest, pb.Empty]                      = master + "CloseSession"
	ListDevices     Method[pb.ListDevicesRequest, pb.ListDevicesResponse]         = master + "ListDevices"
	Reset           Method[pb.ResetRequest, pb.Empty]                             = master + "Reset"
	MakeCallable    Method[pb.MakeCallableRequest, pb.MakeCallableResponse]       = master + "MakeCallable"
	RunCallable     Method[pb.RunCallableRequest, pb.RunCallableResponse]         = master + "RunCallable"
	ReleaseCallable Method[pb.ReleaseCallableRequest, pb.Empty]                   = master + "ReleaseCallable"
)

// The calls of a worker.
const (
	GetStatus           Method[pb.Empty, pb.GetStatusResponse]                    = worker + "GetStatus"
	CreateWorkerSession Method[pb.CreateWorkerSessionRequest, pb.Empty]           = worker + "CreateWorkerSession"
	DeleteWorkerSession Method[pb.DeleteWorkerSessionRequest, pb.Empty]           = worker + "DeleteWorkerSession"
	RegisterGraph       Method[pb.RegisterGraphRequest, pb.RegisterGraphResponse] = worker + "RegisterGraph"
	DeregisterGraph     Method[pb.DeregisterGraphRequest, pb.Empty]               = worker + "DeregisterGraph"
	RunGraph            Method[pb.RunGraphRequest, pb.RunGraphResponse]           = worker + "RunGraph"
	CleanupGraph        Method[pb.CleanupGraphRequest, pb.Empty]                  = worker + "CleanupGraph"
	CleanupAll          Method[pb.CleanupAllRequest, pb.Empty]                    = worker + "CleanupAll"
	RecvTensor          Method[pb.RecvTensorRequest, pb.RecvTensorResponse]       = worker + "RecvTensor"
	MarkRecvFinished    Method[pb.MarkRecvFinishedRequest, pb.Empty]              = worker + "MarkRecvFinished"
	Logging             Method[pb.Empty, pb.Empty]                                = worker + "Logging"
)

// A Peer answers calls: a [Conn], or the [Handlers] of this process.
type Peer interface {
	// call returns the response, for which it may use the empty one.
	call(ctx context.Context, path string, request, empty proto.Message) (proto.Message, error)
}

// Call makes the call. The two sides may share the messages, so neither changes them afterwards.
func (m Method[Request, Response]) Call(ctx context.Context, peer Peer, request *Request) (*Response, error) {
	response, err := peer.call(ctx, string(m), any(request).(proto.Message), any(new(Response)).(proto.Message))
	if err != nil {
		return nil, err
	}
	return any(response).(*Response), nil
}

// Handle makes f answer the call. It may return nil for an empty response.
func (m Method[Request, Response]) Handle(h Handlers, f func(context.Context, *Request) (*Response, error)) {
	h[string(m)] = handler{
		newRequest: func() proto.Message { return any(new(Request)).(proto.Message) },
		answer: func(ctx context.Context, request proto.Message) (proto.Message, error) {
			response, err := f(ctx, any(request).(*Request))
			if response == nil {
				response = new(Response)
			}
			return any(response).(proto.Message), err
		},
	}
}
