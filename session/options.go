package session

import (
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/device"
	"github.com/weft/weft/files"
	"github.com/weft/weft/proto/tfpb"
)

// An Option configures a session. Later options override earlier ones.
type Option func(*config)

type config struct {
	proto        *tfpb.ConfigProto // all that TensorFlow has a setting for
	connect      Connector
	files        files.System
	devices      []device.Info
	log          io.Writer
	placementLog io.Writer
	containers   *Containers
	runMemory    int
	skip         []string
}

func newConfig(options []Option) (*config, error) {
	c := &config{proto: new(tfpb.ConfigProto)}
	for _, option := range options {
		option(c)
	}
	return c, checkPasses(c.skip)
}

// WithConfig applies the fields that are set in a ConfigProto. A local session reads intra_op_parallelism_threads,
// device_count, allow_soft_placement, log_device_placement (to the writer of [WithLog]) and operation_timeout_in_ms;
// a cluster gets them all.
func WithConfig(p *tfpb.ConfigProto) Option { return func(c *config) { proto.Merge(c.proto, p) } }

// WithThreads bounds the threads that one run computes on, the caller's included. The default is GOMAXPROCS.
func WithThreads(n int) Option {
	return func(c *config) { c.proto.IntraOpParallelismThreads = int32(min(n, 1<<20)) }
}

// WithCPUDevices gives the session n CPU devices in place of one. They share the same processors and memory.
func WithCPUDevices(n int) Option {
	return WithConfig(&tfpb.ConfigProto{DeviceCount: map[string]int32{device.CPU: int32(min(n, 1<<20))}})
}

// WithDevices adds devices of other types than CPU to a local session. An operation that asks for one runs the kernel
// that kernel.Register was given for its type, unoptimised, or else the CPU's. Tensors stay in the host's memory.
func WithDevices(devices ...device.Info) Option {
	return func(c *config) { c.devices = append(c.devices, devices...) }
}

// WithSoftPlacement moves an operation to another device when the one it asks for does not exist, as a model saved on
// a GPU needs.
func WithSoftPlacement() Option { return func(c *config) { c.proto.AllowSoftPlacement = true } }

// WithPlacementLog writes each operation's device to w when a run first needs the operation.
func WithPlacementLog(w io.Writer) Option {
	return func(c *config) { c.proto.LogDevicePlacement, c.placementLog = true, w }
}

// WithTimeout ends each run that takes longer than d, rounded up to a millisecond, with DeadlineExceeded.
func WithTimeout(d time.Duration) Option {
	return func(c *config) { c.proto.OperationTimeoutInMs = int64((d + time.Millisecond - 1) / time.Millisecond) }
}

// WithFiles gives file ops a file system. Without one they fail with PermissionDenied.
func WithFiles(system files.System) Option { return func(c *config) { c.files = system } }

// WithLog sends what Print ops write to w, which concurrent runs may write to at once. The default discards it.
func WithLog(w io.Writer) Option { return func(c *config) { c.log = w } }

// WithRunMemory bounds the bytes of one run's temporaries; past it the run fails with ResourceExhausted. The process's
// budget, which GOMEMLIMIT sets, applies either way.
func WithRunMemory(bytes int) Option { return func(c *config) { c.runMemory = bytes } }

// WithoutPasses switches off optimisation passes, which [Passes] lists.
func WithoutPasses(names ...string) Option {
	return func(c *config) { c.skip = append(c.skip, names...) }
}

// WithContainers makes the session keep its variables, tables and queues in shared, where other sessions see them and
// where they outlive it.
func WithContainers(shared *Containers) Option { return func(c *config) { c.containers = shared } }

// WithBackend makes the session run somewhere else than in this process.
func WithBackend(connect Connector) Option { return func(c *config) { c.connect = connect } }
