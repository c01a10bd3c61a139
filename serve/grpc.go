package serve

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/status"
)

// The names of the services on the wire.
const (
	predictionService = "tensorflow.serving.PredictionService"
	modelService      = "tensorflow.serving.ModelService"
)

// RegisterGRPC adds TensorFlow Serving's PredictionService and ModelService to a gRPC server, whose own options bound
// the size of a message.
func (s *Server) RegisterGRPC(registrar grpc.ServiceRegistrar) {
	registrar.RegisterService(&grpc.ServiceDesc{ServiceName: predictionService, Methods: []grpc.MethodDesc{
		onVersion(s, "Predict", (*servingpb.PredictRequest).GetModelSpec, request.predict),
		onVersion(s, "Classify", (*servingpb.ClassificationRequest).GetModelSpec, request.classify),
		onVersion(s, "Regress", (*servingpb.RegressionRequest).GetModelSpec, request.regress),
		onVersion(s, "MultiInference", firstTask, request.multiInference),
		onVersion(s, "GetModelMetadata", (*servingpb.GetModelMetadataRequest).GetModelSpec, request.metadata),
	}}, nil)
	registrar.RegisterService(&grpc.ServiceDesc{ServiceName: modelService, Methods: []grpc.MethodDesc{
		unary(modelService, "GetModelStatus", func(_ context.Context, in *servingpb.GetModelStatusRequest) (any, error) {
			return s.status(in.GetModelSpec())
		}),
		unary(modelService, "HandleReloadConfigRequest", s.handleReload),
	}}, nil)
}

func firstTask(in *servingpb.MultiInferenceRequest) *servingpb.ModelSpec {
	if len(in.Tasks) == 0 {
		return nil
	}
	return in.Tasks[0].GetModelSpec()
}

func (s *Server) handleReload(ctx context.Context, in *servingpb.ReloadConfigRequest) (any, error) {
	list := in.GetConfig().GetModelConfigList()
	switch {
	case !s.options.AllowReload:
		return nil, status.Errorf(status.PermissionDenied, "config reload is off; --allow_config_reload switches it on")
	case list == nil:
		return nil, invalid("the config has no model_config_list")
	}
	return &servingpb.ReloadConfigResponse{Status: statusProto(nil)}, s.Reload(ctx, list.Config)
}

// onVersion describes a method that calls one version of a model.
func onVersion[In, Out any](s *Server, name string, spec func(*In) *servingpb.ModelSpec,
	f func(request, context.Context, *In) (Out, error),
) grpc.MethodDesc {
	return unary(predictionService, name, func(ctx context.Context, in *In) (out any, _ error) {
		err := s.answer(ctx, "grpc", name, spec(in), func(ctx context.Context, r request) (err error) {
			if err = r.hold(proto.Size(any(in).(proto.Message)), 1); err == nil {
				out, err = f(r, ctx, in)
			}
			return err
		})
		return out, err
	})
}

func unary[In any](service, name string, f func(context.Context, *In) (any, error)) grpc.MethodDesc {
	info := &grpc.UnaryServerInfo{FullMethod: "/" + service + "/" + name}
	handle := func(ctx context.Context, in any) (any, error) {
		out, err := f(ctx, in.(*In))
		if err != nil {
			return nil, grpcError(err)
		}
		return out, nil
	}
	return grpc.MethodDesc{
		MethodName: name,
		Handler: func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			in := new(In)
			if err := decode(in); err != nil {
				return nil, err
			}
			if intercept == nil {
				return handle(ctx, in)
			}
			return intercept(ctx, in, info, handle)
		},
	}
}

// maxErrorLength keeps a message within the limit that clients put on headers.
const maxErrorLength = 1024

func errorMessage(err error) string {
	message := err.Error()
	if len(message) > maxErrorLength {
		message = message[:maxErrorLength] + "..."
	}
	return strings.ToValidUTF8(message, "\ufffd")
}

func grpcError(err error) error {
	return grpcstatus.Error(codes.Code(status.CodeOf(err)), errorMessage(err))
}
