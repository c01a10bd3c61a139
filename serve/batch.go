package serve

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

type batchLimits struct {
	rows, queuedRows, threads int
	wait                      time.Duration
	sizes                     []int64
}

func newBatchLimits(p *servingpb.BatchingParameters) (*batchLimits, error) {
	if p == nil {
		return nil, nil
	}
	const defaultRows, defaultBatches, largest = 1000, 10, 1 << 30
	var err error
	get := func(name string, v *wrapperspb.Int64Value, least, otherwise int) int {
		if v == nil {
			return otherwise
		}
		if v.Value < int64(least) || v.Value > largest {
			err = invalid("%s must be from %d to %d, but is %d", name, least, largest, v.Value)
		}
		return int(v.Value)
	}
	l := &batchLimits{
		rows:    get("max_batch_size", p.MaxBatchSize, 1, defaultRows),
		threads: get("num_batch_threads", p.NumBatchThreads, 1, runtime.GOMAXPROCS(0)),
		wait:    time.Duration(get("batch_timeout_micros", p.BatchTimeoutMicros, 0, 0)) * time.Microsecond,
		sizes:   slices.Clone(p.AllowedBatchSizes),
	}
	if p.EnableLargeBatchSplitting.GetValue() {
		l.rows = get("max_execution_batch_size", p.MaxExecutionBatchSize, 1, l.rows)
	}
	l.queuedRows = l.rows * get("max_enqueued_batches", p.MaxEnqueuedBatches, 1, defaultBatches)
	if n := len(l.sizes); n > 0 && (!slices.IsSorted(l.sizes) || l.sizes[0] < 1 || l.sizes[n-1] != int64(l.rows)) {
		err = invalid("allowed_batch_sizes must rise to the largest batch, %d, but is %v", l.rows, l.sizes)
	}
	return l, err
}

type runFunc func(context.Context, *savedmodel.Signature, []*tensor.Dense) ([]*tensor.Dense, error)

// A batcher joins the requests of one version along their first axis. A batch takes rows until it is full or its run
// begins, so batches grow with the load even when they never wait.
type batcher struct {
	*batchLimits
	alone   runFunc
	observe func(rows float64)
	running chan struct{} // has an item for each batch that runs

	mu     sync.Mutex
	open   map[batchKey]*batch
	queued int                            // rows
	unfit  map[*savedmodel.Signature]bool // whose outputs have turned out not to have a row for each input
}

// A batchKey is equal for requests that can be joined.
type batchKey struct {
	signature *savedmodel.Signature
	shapes    string
}

type batch struct {
	key     batchKey
	members []*member
	rows    int
	present int // the members that still wait
	started bool
	full    chan struct{}
	done    chan struct{}
	cancel  context.CancelFunc
	err     error
}

type member struct {
	rows          int
	args, results []*tensor.Dense
}

var errNoRows = errors.New("an output does not have a row for each input")

func newBatcher(limits *batchLimits, alone runFunc, observe func(float64)) *batcher {
	return &batcher{
		batchLimits: limits, alone: alone, observe: observe, running: make(chan struct{}, limits.threads),
		open: map[batchKey]*batch{}, unfit: map[*savedmodel.Signature]bool{},
	}
}

// describe returns the rows of a request, or 0 if it cannot be part of a batch.
func describe(s *savedmodel.Signature, args []*tensor.Dense) (rows int, _ batchKey) {
	isFixed := func(p savedmodel.Port) bool { return p.Shape.Rank() == 0 || p.Shape.Dim(0) >= 0 }
	if len(args) != len(s.Inputs) || slices.ContainsFunc(s.Inputs, isFixed) || slices.ContainsFunc(s.Outputs, isFixed) {
		return 0, batchKey{}
	}
	var shapes []byte
	for i, arg := range args {
		if arg == nil || arg.Rank() == 0 || arg.DType() != s.Inputs[i].DType || arg.Dim(0) != args[0].Dim(0) {
			return 0, batchKey{}
		}
		rows, shapes = arg.Dim(0), fmt.Append(shapes, arg.Dims()[1:])
	}
	return rows, batchKey{s, string(shapes)}
}

func (b *batcher) run(ctx context.Context, s *savedmodel.Signature, args []*tensor.Dense) ([]*tensor.Dense, error) {
	rows, key := describe(s, args)
	m := &member{rows: rows, args: args}
	joined, err := b.join(key, m)
	if err != nil {
		return nil, err
	}
	if joined == nil {
		return b.alone(ctx, s, args)
	}
	select {
	case <-joined.done:
	case <-ctx.Done():
		b.leave(joined, m)
		return nil, status.Convert(ctx.Err())
	}
	// One client's bad input must not fail the others, nor show up in their errors.
	if joined.err != nil && (len(joined.members) > 1 || errors.Is(joined.err, errNoRows)) {
		return b.alone(ctx, s, args)
	}
	return m.results, joined.err
}

// join puts m in a batch, or returns nil if it has to run alone.
func (b *batcher) join(key batchKey, m *member) (*batch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case m.rows == 0 || m.rows > b.rows || b.unfit[key.signature]:
		return nil, nil
	case b.queued+m.rows > b.queuedRows:
		return nil, errOverloaded
	}
	joined := b.open[key]
	if joined != nil && joined.rows+m.rows > b.rows {
		b.seal(joined)
		joined = nil
	}
	if joined == nil {
		ctx, cancel := context.WithCancel(context.Background())
		joined = &batch{key: key, full: make(chan struct{}), done: make(chan struct{}), cancel: cancel}
		b.open[key] = joined
		go b.process(ctx, joined)
	}
	joined.members = append(joined.members, m)
	joined.present++
	b.queued += m.rows
	if joined.rows += m.rows; joined.rows == b.rows {
		b.seal(joined)
	}
	return joined, nil
}

// seal stops a batch from taking members. The caller holds the lock.
func (b *batcher) seal(sealed *batch) {
	if b.open[sealed.key] == sealed {
		delete(b.open, sealed.key)
		close(sealed.full)
	}
}

// leave takes m out of a batch that has not started, and cancels one that nobody waits for.
func (b *batcher) leave(left *batch, m *member) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !left.started {
		left.members = slices.DeleteFunc(left.members, func(other *member) bool { return other == m })
		left.rows -= m.rows
		b.queued -= m.rows
	}
	if left.present--; left.present == 0 {
		b.seal(left)
		left.cancel()
	}
}

func (b *batcher) process(ctx context.Context, next *batch) {
	defer next.cancel()
	defer close(next.done)
	if b.wait > 0 {
		select {
		case <-time.After(b.wait):
		case <-next.full:
		}
	}
	select {
	case b.running <- struct{}{}:
		defer func() { <-b.running }()
	case <-ctx.Done():
		return
	}
	// Requests that have arrived are still being decoded, on the processors that this run is about to take.
	runtime.Gosched()
	b.mu.Lock()
	b.seal(next)
	next.started = true
	b.queued -= next.rows
	b.mu.Unlock()
	if next.rows == 0 {
		return
	}
	b.observe(float64(next.rows))
	if next.err = b.execute(ctx, next); errors.Is(next.err, errNoRows) {
		b.mu.Lock()
		b.unfit[next.key.signature] = true
		b.mu.Unlock()
	}
}

func (b *batcher) execute(ctx context.Context, run *batch) (err error) {
	size, first := run.rows, run.members[0]
	if i, _ := slices.BinarySearch(b.sizes, int64(size)); i < len(b.sizes) {
		size = int(b.sizes[i])
	}
	if size == first.rows {
		first.results, err = b.alone(ctx, run.key.signature, first.args)
		return err
	}
	args := make([]*tensor.Dense, len(first.args))
	for i := range args {
		if args[i], err = concatenate(run.members, i, size); err != nil {
			return err
		}
	}
	results, err := b.alone(ctx, run.key.signature, args)
	for _, result := range results {
		if result.Rank() == 0 || result.Dim(0) != size {
			return errNoRows
		}
		start := 0
		for _, m := range run.members {
			part, _ := result.Slice(start, start+m.rows) // The rows have been checked.
			m.results, start = append(m.results, part), start+m.rows
		}
	}
	return err
}

// concatenate joins input i of the members, and pads it to size rows with copies of the first, which the model accepts
// if it accepts the request.
func concatenate(members []*member, i, size int) (*tensor.Dense, error) {
	first := members[0].args[i]
	joined, err := tensor.New(first.DType(), append([]int{size}, first.Dims()[1:]...)...)
	if err != nil || joined.Len() == 0 {
		return joined, err
	}
	at := 0
	for _, m := range members {
		move.Copy(joined, at, m.args[i], 0, m.args[i].Len())
		at += m.args[i].Len()
	}
	for width := joined.Len() / size; at < joined.Len(); at += width {
		move.Copy(joined, at, first, 0, width)
	}
	return joined, nil
}
