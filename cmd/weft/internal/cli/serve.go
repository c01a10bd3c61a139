package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/serve"
	"github.com/weft/weft/session"
)

// serveFlags are spelled with underscores, as TensorFlow Serving's are.
type serveFlags struct {
	serve.Options
	name, basePath, configFile, batchingFile string
	host, logLevel, monitoringFile           string
	tls                                      tlsFlags
	grpcPort, restPort, timeoutMS, threads   int
	pollSeconds, configPollSeconds           float64
	drainSeconds                             float64
	batching, warmup                         bool
	tags                                     []string
}

func newServe() *cobra.Command {
	f := new(serveFlags)
	cmd := &cobra.Command{
		Use:   "serve [BASE_PATH]",
		Short: "Answer TensorFlow Serving's REST and gRPC protocols",
		Long: `Serve answers the clients of TensorFlow Serving, and takes its main flags.

BASE_PATH has a folder for each version, named by its number, with a SavedModel, a GraphDef
or an ONNX file in it. A new version is loaded and warmed before it takes requests.
BASE_PATH may also be one model.`,
		Example: `  weft serve examples/model --model_name quadrant
  curl -d '{"instances": [[0.5, -0.5]]}' localhost:8501/v1/models/quadrant:predict`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && f.basePath != "" {
				return errors.New("give BASE_PATH or --model_base_path, not both")
			} else if len(args) > 0 {
				f.basePath = args[0]
			}
			if err := f.completeOptions(cmd.ErrOrStderr()); err != nil {
				return err
			}
			if names := givenIgnoredFlags(cmd); len(names) > 0 {
				f.Logger.WarnContext(cmd.Context(), "these flags of TensorFlow Serving have no effect", "flags", names)
			}
			return f.serve(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.name, "model_name", "default", "the name by which clients call the model")
	flags.StringVar(&f.basePath, "model_base_path", "", "the same as BASE_PATH")
	flags.StringVar(&f.configFile, "model_config_file", "", "a ModelServerConfig in text format, for several models")
	flags.Float64Var(&f.configPollSeconds, "model_config_file_poll_wait_seconds", 0,
		"how often to read that file again; 0 never does")
	flags.Float64Var(&f.pollSeconds, "file_system_poll_wait_seconds", 1, "how often to look for versions; 0 never does")
	flags.BoolVar(&f.AllowReload, "allow_config_reload", false, "let gRPC clients choose which folders are served")
	flags.StringSliceVar(&f.tags, "saved_model_tags", nil, `the tags of the meta graph (default the only one, or "serve")`)
	flags.StringVar(&f.host, "host", "127.0.0.1", "the address to listen on; 0.0.0.0 is all")
	flags.IntVar(&f.grpcPort, "port", 8500, "the port for gRPC; 0 is none, and -1 any that is free")
	flags.IntVar(&f.restPort, "rest_api_port", 8501, "the port for REST, health checks and metrics; likewise")
	f.tls.register(cmd)
	flags.BoolVar(&f.batching, "enable_batching", false, "join concurrent requests into one run")
	flags.StringVar(&f.batchingFile, "batching_parameters_file", "", "a BatchingParameters in text format")
	flags.IntVar(&f.timeoutMS, "rest_api_timeout_in_ms", int(serve.DefaultTimeout.Milliseconds()),
		"the time for a request, on both ports")
	flags.IntVar(&f.MaxRequestBytes, "max_request_bytes", serve.DefaultMaxRequestBytes, "the size of one request")
	flags.IntVar(&f.MaxRequests, "max_requests", serve.DefaultMaxRequests, "the requests in progress at once")
	flags.IntVar(&f.MaxPendingBytes, "max_pending_bytes", 0, "their total size (default 8 times --max_request_bytes)")
	flags.IntVar(&f.MaxRuns, "max_runs", 0, "the runs of one version at once (default twice the processors)")
	flags.IntVar(&f.threads, "tensorflow_intra_op_parallelism", 0, "the threads of one run (default all processors)")
	flags.IntVar(&f.threads, "tensorflow_session_parallelism", 0, "the same")
	flags.BoolVar(&f.warmup, "enable_model_warmup", true, "run each version before it takes requests")
	flags.StringVar(&f.monitoringFile, "monitoring_config_file", "", "a MonitoringConfig in text format, with a path for metrics")
	flags.Float64Var(&f.drainSeconds, "drain_seconds", 0, "how long to go on taking requests after SIGTERM")
	flags.StringVar(&f.logLevel, "log_level", "info", "debug, which logs each request, info, warn or error")
	addIgnoredFlags(cmd)
	return cmd
}

func fromSeconds(seconds float64) time.Duration {
	return time.Duration(max(seconds, 0) * float64(time.Second))
}

func (f *serveFlags) serve(ctx context.Context) error {
	config, err := f.tls.config()
	if err != nil {
		return err
	}
	server, err := serve.New(ctx, f.Options)
	if err != nil {
		return err
	}
	defer server.Close()
	l := serve.Listeners{TLS: config, DrainDelay: fromSeconds(f.drainSeconds)}
	if l.GRPC, err = f.listen(ctx, "grpc", f.grpcPort); err != nil {
		return err
	}
	if l.REST, err = f.listen(ctx, "rest", f.restPort); err != nil {
		if l.GRPC != nil {
			_ = l.GRPC.Close() // It has accepted nothing.
		}
		return err
	}
	if interval := fromSeconds(f.configPollSeconds); interval > 0 && f.configFile != "" {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		go f.watchConfig(watching, server, interval)
	}
	return server.Serve(ctx, l)
}

func (f *serveFlags) completeOptions(logs io.Writer) (err error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.logLevel)); err != nil {
		return fmt.Errorf("--log_level must be debug, info, warn or error, not %q", f.logLevel)
	}
	f.Logger = slog.New(slog.NewJSONHandler(logs, &slog.HandlerOptions{Level: level}))
	f.PollInterval, f.Timeout = fromSeconds(f.pollSeconds), time.Duration(f.timeoutMS)*time.Millisecond
	f.Model = []savedmodel.Option{savedmodel.WithSession(session.WithThreads(f.threads))}
	if f.tags != nil {
		f.Model = append(f.Model, savedmodel.WithTags(f.tags...))
	}
	f.SkipWarmup = !f.warmup
	if f.monitoringFile != "" {
		config := new(servingpb.MonitoringConfig)
		if err := readTextMessage(f.monitoringFile, config); err != nil {
			return err
		}
		if config.GetPrometheusConfig().GetEnable() {
			f.MetricsPath = config.PrometheusConfig.Path
		}
	}
	if f.batching {
		f.Batching = new(servingpb.BatchingParameters)
	}
	if f.batchingFile != "" {
		if !f.batching {
			return errors.New("--batching_parameters_file needs --enable_batching")
		}
		if err := readTextMessage(f.batchingFile, f.Batching); err != nil {
			return err
		}
	}
	f.Models, err = f.models()
	return err
}

func (f *serveFlags) models() ([]*servingpb.ModelConfig, error) {
	if cmp.Or(f.configFile, f.basePath) == "" {
		return nil, errors.New("name the models with BASE_PATH, --model_base_path or --model_config_file")
	}
	if f.configFile == "" {
		return []*servingpb.ModelConfig{{Name: f.name, BasePath: f.basePath}}, nil
	}
	config := new(servingpb.ModelServerConfig)
	err := readTextMessage(f.configFile, config)
	if err == nil && config.ModelConfigList == nil { // An editor may have only just emptied it.
		err = fmt.Errorf("%s has no model_config_list", f.configFile)
	}
	return config.GetModelConfigList().GetConfig(), err
}

func readTextMessage(file string, m proto.Message) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := wire.UnmarshalText(data, m); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// watchConfig applies the configuration file whenever it differs from the one in force.
func (f *serveFlags) watchConfig(ctx context.Context, server *serve.Server, interval time.Duration) {
	applied := &servingpb.ModelConfigList{Config: f.Models}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		models, err := f.models()
		next := &servingpb.ModelConfigList{Config: models}
		if err == nil && !proto.Equal(next, applied) {
			err = server.Reload(ctx, models)
		}
		if err != nil {
			f.Logger.ErrorContext(ctx, "the configuration was not applied", "error", err)
		} else {
			applied = next
		}
	}
}

func (f *serveFlags) listen(ctx context.Context, protocol string, port int) (net.Listener, error) {
	if port == 0 {
		return nil, nil
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(f.host, "127.0.0.1"), strconv.Itoa(max(port, 0))))
	if err == nil {
		f.Logger.InfoContext(ctx, "listening", "protocol", protocol, "address", l.Addr().String())
	}
	return l, err
}
