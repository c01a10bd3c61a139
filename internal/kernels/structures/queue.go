package structures

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func addQueues(t table.Table) {
	versions := []string{"", "V2"}
	for _, op := range []string{"FIFOQueue", "PaddingFIFOQueue", "PriorityQueue", "RandomShuffleQueue"} {
		addVersions(t, op, versions, newQueue)
	}
	addVersions(t, "QueueEnqueue", versions, untimed((*queue).enqueue), kernel.Blocking)
	addVersions(t, "QueueEnqueueMany", versions, untimed((*queue).enqueueMany), kernel.Blocking)
	addVersions(t, "QueueDequeue", versions, untimed((*queue).dequeue), kernel.Blocking)
	addVersions(t, "QueueDequeueMany", versions, untimed(dequeueBatch(false)), kernel.Blocking)
	addVersions(t, "QueueDequeueUpTo", versions, untimed(dequeueBatch(true)), kernel.Blocking)
	addVersions(t, "QueueClose", versions, newQueueClose, kernel.Blocking)
	addVersions(t, "QueueSize", versions, lockedResource(func(q *queue, c *kernel.Call) error {
		return kernel.SetScalar(c, 0, int32(q.tuples.Len()))
	}))
	addVersions(t, "QueueIsClosed", versions, lockedResource(func(q *queue, c *kernel.Call) error {
		return kernel.SetScalar(c, 0, q.closed)
	}))
	t.Add("FakeQueue", table.Plain(fakeQueue))
}

// A queue hands tuples from the runs that make them to those that use them. Each side waits in its own line.
type queue struct {
	monitor
	queueSpec
	tuples           order
	writers, readers line
	closed           bool
}

type queueSpec struct {
	tupleSpec
	kind              string
	capacity, reserve int // reserve is how many tuples stay behind until the queue is closed
}

// tupleBytes is roughly what a component costs besides its elements.
const tupleBytes = 128

func newQueue(n *kernel.Node) (kernel.Func, error) {
	spec := queueSpec{kind: strings.TrimSuffix(n.Op, "V2"), capacity: capacityOf(n), reserve: n.Int("min_after_dequeue")}
	var err error
	if spec.tupleSpec, err = newTupleSpec(n, spec.kind == "PaddingFIFOQueue"); err != nil {
		return nil, err
	}
	if n.Has("min_after_dequeue") && (spec.reserve < 0 || spec.reserve >= spec.capacity) {
		return nil, args.Invalid("min_after_dequeue must be in [0, %d), the capacity, but is %d",
			spec.capacity, spec.reserve)
	}
	if spec.kind == "PriorityQueue" {
		if spec.dtypes = slices.Insert(spec.dtypes, 0, tensor.Int64); len(spec.shapes) > 0 {
			spec.shapes = slices.Insert(spec.shapes, 0, tensor.ShapeOf())
		}
	}
	create := func(*kernel.Call) (*queue, error) {
		q := &queue{queueSpec: spec, tuples: new(fifo)}
		switch spec.kind {
		case "PriorityQueue":
			q.tuples = new(byPriority)
		case "RandomShuffleQueue":
			q.tuples = &shuffled{random: philox.NewStream(n.Int("seed"), n.Int("seed2")).ReserveWords(math.MaxInt32)}
		}
		return q, nil
	}
	return sessionResource(n, "tensorflow::QueueInterface", create, func(q *queue) error {
		if q.kind != spec.kind || q.capacity != spec.capacity || q.reserve != spec.reserve || !q.equal(&spec.tupleSpec) {
			return args.Invalid("the shared name belongs to a %s of capacity %d with components %v %v",
				q.kind, q.capacity, q.dtypes, q.shapes)
		}
		return nil
	}), nil
}

// fakeQueue spells a queue's resource handle as the first versions of the ops take it.
func fakeQueue(c *kernel.Call) error {
	h, err := c.Handle(0)
	if err != nil {
		return err
	}
	return c.SetHandle(0, h)
}

func checkUntimed(n *kernel.Node) error {
	if n.Int("timeout_ms") != -1 {
		return args.Invalid("timeout_ms must be -1; give the run a deadline instead")
	}
	return nil
}

func untimed(f func(*queue, *kernel.Call) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		if err := checkUntimed(n); err != nil {
			return nil, err
		}
		return lockedResource(f)(n)
	}
}

// components returns the inputs of an enqueue, checked and ready to store.
func (q *queue) components(c *kernel.Call, batch int) (tuple, error) {
	values, err := keepAll(c, 1)
	if err != nil {
		return nil, err
	}
	if rank := min(batch+1, 1); q.kind == "PriorityQueue" && values[0].Rank() != rank {
		return nil, args.Invalid("a priority must be a scalar, but component 0 has shape %v", values[0].Shape())
	}
	return values, q.check(values, batch)
}

func (q *queue) enqueue(c *kernel.Call) error {
	values, err := q.components(c, -1)
	if err != nil {
		return err
	}
	return q.put(c, 1, func(int) tuple { return values })
}

func (q *queue) enqueueMany(c *kernel.Call) error {
	if err := args.MinRank(c.In(1), "component 0", 1); err != nil {
		return err
	}
	n := c.In(1).Dim(0)
	batch, err := q.components(c, n)
	if err = cmp.Or(err, budget.Admit(min(n, q.capacity), tupleBytes*len(batch))); err != nil || n == 0 {
		return err
	}
	return q.put(c, n, func(row int) tuple {
		values := make(tuple, len(batch))
		for i, component := range batch {
			values[i] = variant.Row(component, row).Tensor()
		}
		return values
	})
}

// put adds n tuples in a row, each as soon as there is room for it.
func (q *queue) put(c *kernel.Call, n int, next func(i int) tuple) error {
	return q.writers.serve(c, &q.monitor, func() error {
		for i := range n {
			err := q.await(c, func() bool { return q.closed || q.tuples.Len() < q.capacity })
			if err = cmp.Or(err, poll(c, i)); err != nil {
				return err
			}
			if q.closed {
				return status.Errorf(status.Cancelled, "the queue is closed")
			}
			q.tuples.push(next(i))
		}
		return nil
	})
}

// take removes n tuples in a row, so a batch may be larger than the capacity. Once the queue is closed and empty it
// returns OutOfRange, unless some will do.
func (q *queue) take(c *kernel.Call, n int, someWillDo bool) (taken []tuple, err error) {
	needed := q.reserve + 1
	if q.kind == "PriorityQueue" {
		needed, someWillDo = n, false // A batch is sorted only if it is taken at once, and TensorFlow takes no less.
	}
	err = q.readers.serve(c, &q.monitor, func() error {
		for ; len(taken) < n; needed = q.reserve + 1 {
			if err := q.await(c, func() bool { return q.closed || q.tuples.Len() >= needed }); err != nil {
				return err
			}
			left := q.tuples.Len()
			if q.closed && len(taken)+left < n && (!someWillDo || len(taken)+left == 0) {
				return status.Errorf(status.OutOfRange, "the queue is closed, and has %d of the %d elements asked for",
					len(taken)+left, n)
			}
			if left == 0 {
				break
			}
			taken = append(taken, q.tuples.pop())
		}
		return nil
	})
	if err != nil {
		q.tuples.restore(taken)
		return nil, err
	}
	return taken, nil
}

func (q *queue) dequeue(c *kernel.Call) error {
	if err := q.checkOutputs(c, 0); err != nil {
		return err
	}
	taken, err := q.take(c, 1, false)
	if err != nil {
		return err
	}
	return setAll(c, 0, taken[0])
}

func dequeueBatch(someWillDo bool) func(*queue, *kernel.Call) error {
	return func(q *queue, c *kernel.Call) (err error) {
		n, err := args.Int(c.In(1), "n")
		switch err = cmp.Or(err, q.checkOutputs(c, 0)); {
		case err != nil:
			return err
		case n < 0:
			return args.Invalid("n must not be negative, but is %d", n)
		case len(q.shapes) == 0:
			return args.Invalid("only a queue that was given shapes can dequeue a batch")
		}
		var taken []tuple
		if n > 0 {
			if taken, err = q.take(c, n, someWillDo); err != nil {
				return err
			}
		}
		return q.setBatch(c, 0, taken)
	}
}

// newQueueClose closes a queue after the enqueues that are waiting, or at once if it is to cancel them.
func newQueueClose(n *kernel.Node) (kernel.Func, error) {
	cancel := n.Bool("cancel_pending_enqueues")
	return lockedResource(func(q *queue, c *kernel.Call) error {
		if cancel {
			q.closed = true
			return nil
		}
		return q.writers.serve(c, &q.monitor, func() error {
			if q.closed {
				return status.Errorf(status.Cancelled, "the queue is already closed")
			}
			q.closed = true
			return nil
		})
	})(n)
}
