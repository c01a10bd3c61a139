package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/cluster/internal/rendezvous"
	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/internal/invoke"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A step is a task's part of one run. It begins with the master's RunGraph or another task's RecvTensor, whichever
// comes first, and outlasts RunGraph, because its values may not have been collected by then.
type step struct {
	id     int64
	values rendezvous.Table
	ctx    context.Context
	cancel context.CancelCauseFunc

	// These two are under the worker's lock.
	session   *session // nil until RunGraph
	receivers int

	// A partial run goes on between its instalments.
	start sync.Once
	done  chan struct{}
}

func (s *step) abort(err error) {
	s.values.Abort(err)
	s.cancel(err)
}

// step finds or begins a step. The caller holds the lock.
func (w *Worker) step(id int64) *step {
	s := w.steps[id]
	if s == nil {
		s = &step{id: id, done: make(chan struct{})}
		s.ctx, s.cancel = context.WithCancelCause(context.Background())
		w.steps[id] = s
	}
	return s
}

func (w *Worker) cleanupGraph(_ context.Context, r *pb.CleanupGraphRequest) (*pb.Empty, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.steps[r.StepId]; s != nil {
		s.abort(status.Errorf(status.Aborted, "the master has ended the step"))
		delete(w.steps, r.StepId)
	}
	return nil, nil
}

func (w *Worker) recvTensor(ctx context.Context, r *pb.RecvTensorRequest) (*pb.RecvTensorResponse, error) {
	from, incarnation, err := rendezvous.Sender(r.RendezvousKey)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(w.options.Devices, func(d device.Info) bool { return d.Incarnation == incarnation }) {
		return nil, status.Errorf(status.Aborted, "%s has restarted since the session began; open a new session", from)
	}
	w.mu.Lock()
	s := w.step(r.StepId)
	s.receivers++
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if s.receivers--; s.receivers == 0 && s.session == nil && w.steps[s.id] == s {
			delete(w.steps, s.id) // The request came after the step's end, or the step will never come.
		}
	}()
	value, err := s.values.Take(ctx, r.RendezvousKey)
	if err != nil {
		return nil, err
	}
	response := &pb.RecvTensorResponse{IsDead: value == nil, SendStartMicros: time.Now().UnixMicro()}
	if value == nil {
		value = tensor.Vector[float32]()
	}
	response.Tensor = value.Proto()
	return response, nil
}

func (w *Worker) runGraph(ctx context.Context, r *pb.RunGraphRequest) (*pb.RunGraphResponse, error) {
	response, err := w.run(ctx, r)
	if err != nil && r.StoreErrorsInResponseBody {
		response = new(pb.RunGraphResponse)
		response.StatusCode, response.StatusErrorMessage = rpc.Flatten(err)
		return response, nil
	}
	return response, err
}

// begin binds a request's step to its session.
func (w *Worker) begin(r *pb.RunGraphRequest) (*run, error) {
	if err := w.requests.Admit(r.RequestId); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	session, err := w.session(r.SessionHandle)
	if err != nil {
		return nil, err
	}
	p := session.partitions[r.GraphHandle]
	if p == nil {
		return nil, status.Errorf(status.Aborted, "%v has no graph %q", session.cluster.Self, r.GraphHandle)
	}
	s := w.step(r.StepId)
	s.session = session
	return &run{step: s, partition: p, cluster: session.cluster}, nil
}

func (w *Worker) run(ctx context.Context, request *pb.RunGraphRequest) (*pb.RunGraphResponse, error) {
	r, err := w.begin(request)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { r.abort(status.Convert(context.Cause(ctx))) })()
	response, err := r.answer(request)
	if err != nil {
		r.abort(err)
		return nil, context.Cause(r.ctx) // The first failure explains the others.
	}
	return response, nil
}

// A run is one RunGraph call. It is the engine's rendezvous, and the sink of its fetches.
type run struct {
	*step
	*partition
	cluster *rpc.Cluster
}

func (r *run) answer(request *pb.RunGraphRequest) (*pb.RunGraphResponse, error) {
	// Waiting for a value that will never be sent would hang the step.
	asked := make(map[string]bool, len(request.RecvKey))
	for _, key := range request.RecvKey {
		if !r.sends[key] || asked[key] {
			return nil, invalid("%q is not a fetch of the partition, or is asked for twice", key)
		}
		asked[key] = true
	}
	feeds := make(map[string]*tensor.Dense, len(request.Send))
	for _, feed := range request.Send {
		value, err := r.decode(feed.GetTensor())
		if err != nil {
			return nil, status.Wrapf(err, "the feed %q", feed.GetName())
		}
		feeds[feed.GetName()] = value
	}
	response, settings := new(pb.RunGraphResponse), &exec.Settings{Rendezvous: r}
	var err error
	if request.IsPartial {
		err = r.advance(feeds, settings, request.IsLastPartialRun)
	} else {
		if options := request.ExecOpts; options.GetRecordTimeline() || options.GetRecordCosts() {
			response.StepStats = new(tfpb.StepStats)
			settings.Observer = exec.Recorder(response.StepStats)
		}
		err = r.complete(feeds, settings)
	}
	if err != nil {
		return nil, err
	}
	for _, key := range request.RecvKey {
		value, err := r.values.Take(r.ctx, key)
		if err != nil {
			return nil, err
		}
		if value == nil {
			return nil, invalid("the fetch %q has no value in this run: it is on a branch that was not taken", key)
		}
		response.Recv = append(response.Recv, &tfpb.NamedTensorProto{Name: key, Tensor: value.Proto()})
	}
	if request.ExecOpts.GetRecordPartitionGraphs() {
		response.PartitionGraph = []*tfpb.GraphDef{r.def}
	}
	return response, nil
}

// complete runs the partition to its end, which leaves the fetches among the step's values.
func (r *run) complete(feeds map[string]*tensor.Dense, settings *exec.Settings) error {
	values := make([]*tensor.Dense, len(r.feeds))
	for i, key := range r.feeds {
		if values[i] = feeds[key]; values[i] == nil {
			return invalid("the partition needs the feed %q", key)
		}
	}
	return r.direct.Run(r.ctx, values, r, settings)
}

// Put implements [exec.Sink].
func (r *run) Put(i int, value *tensor.Dense) error {
	own, err := value.Clone()
	if err != nil {
		return err
	}
	return r.values.Put(r.fetches[i], own)
}

// advance gives a partial run more feeds, and after the last ones waits for its end.
func (r *run) advance(feeds map[string]*tensor.Dense, settings *exec.Settings, last bool) error {
	for key, value := range feeds {
		if err := r.values.Put(key, value); err != nil {
			return err
		}
	}
	r.start.Do(func() {
		go func() {
			defer close(r.done)
			defer func() {
				if value := recover(); value != nil {
					r.abort(invoke.Recovered(value))
				}
			}()
			if err := r.whole.Run(r.ctx, nil, r, settings); err != nil {
				r.abort(err)
			}
		}()
	})
	if last {
		<-r.done
	}
	return context.Cause(r.ctx)
}

// Send implements [exec.Rendezvous]. The receiver comes for the value.
func (r *run) Send(t exec.Transfer, value *tensor.Dense) error {
	return r.values.Put(rendezvous.Key(t), value)
}

// Recv implements [exec.Rendezvous].
func (r *run) Recv(ctx context.Context, t exec.Transfer) (*tensor.Dense, error) {
	from, err := device.Parse(t.From)
	if err != nil {
		return nil, err
	}
	if from.Process() == r.cluster.Self {
		return r.values.Take(ctx, rendezvous.Key(t))
	}
	peer, err := r.cluster.Peer(from.Process())
	if err != nil {
		return nil, err
	}
	request := &pb.RecvTensorRequest{StepId: r.id, RendezvousKey: rendezvous.Key(t), RequestId: rpc.NewID()}
	response, err := rpc.RecvTensor.Call(ctx, peer, request)
	if err == nil && response.RequireAck {
		_, err = rpc.MarkRecvFinished.Call(ctx, peer, &pb.MarkRecvFinishedRequest{RequestId: request.RequestId})
	}
	if err != nil || response.IsDead {
		return nil, err
	}
	return r.decode(response.Tensor)
}

// onAnotherTask stands for the resource of a foreign handle. A kernel that is given one fails, where it would
// otherwise find or make a namesake on this task.
type onAnotherTask struct{}

func (r *run) decode(p *tfpb.TensorProto) (*tensor.Dense, error) {
	value, err := tensor.FromProto(p)
	if err != nil || value.DType() != tensor.Resource {
		return value, err
	}
	for _, h := range tensor.MustData[*tensor.Handle](value) {
		if h == nil {
			continue
		}
		if home, err := device.Parse(h.Device); err == nil && !home.Process().Matches(r.cluster.Self) {
			h.Object = onAnotherTask{}
		}
	}
	return value, nil
}
