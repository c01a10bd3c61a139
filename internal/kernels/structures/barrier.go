package structures

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func addBarriers(t table.Table) {
	t.Add("Barrier", newBarrier)
	t.Add("BarrierInsertMany", newBarrierInsert)
	t.Add("BarrierTakeMany", newBarrierTake, kernel.Blocking)
	t.Add("BarrierClose", newBarrierClose)
	t.Add("BarrierReadySize", lockedResource(func(b *barrier, c *kernel.Call) error {
		return kernel.SetScalar(c, 0, int32(b.ready.Len()))
	}))
	t.Add("BarrierIncompleteSize", lockedResource(func(b *barrier, c *kernel.Call) error {
		return kernel.SetScalar(c, 0, int32(len(b.incomplete)))
	}))
}

// A barrier collects the components of tuples by key, and releases the complete ones, oldest first.
type barrier struct {
	monitor
	// The tuples start with the index of the insertion that began them, and their key.
	tupleSpec
	incomplete        map[string]tuple
	ready             byPriority
	readers           line
	index             int64
	closed, cancelled bool
}

const barrierExtras = 2

func newBarrier(n *kernel.Node) (kernel.Func, error) {
	spec, err := newTupleSpec(n, false)
	if err != nil {
		return nil, err
	}
	if n.Int("capacity") != -1 {
		return nil, args.Invalid("a barrier's capacity must be -1")
	}
	if slices.ContainsFunc(spec.shapes, func(s tensor.Shape) bool { return s.Len() == 0 }) {
		return nil, args.Invalid("a barrier's components must have elements, but the shapes are %v", spec.shapes)
	}
	if spec.dtypes = slices.Insert(spec.dtypes, 0, tensor.Int64, tensor.String); len(spec.shapes) > 0 {
		spec.shapes = slices.Insert(spec.shapes, 0, tensor.ShapeOf(), tensor.ShapeOf())
	}
	create := func(*kernel.Call) (*barrier, error) {
		return &barrier{tupleSpec: spec, incomplete: map[string]tuple{}, index: math.MinInt64}, nil
	}
	return sessionResource(n, "tensorflow::barrier::Barrier", create, func(b *barrier) error {
		if !b.equal(&spec) {
			return args.Invalid("the shared name belongs to a barrier with other components")
		}
		return nil
	}), nil
}

func newBarrierInsert(n *kernel.Node) (kernel.Func, error) {
	component := n.Int("component_index")
	return lockedResource(func(b *barrier, c *kernel.Call) error {
		if components := len(b.dtypes) - barrierExtras; component < 0 || component >= components {
			return args.Invalid("component_index must be in [0, %d), but is %d", components, component)
		}
		rows, err := c.Keep(c.In(2))
		keys := kernel.In[string](c, 1)
		switch err = cmp.Or(err, b.checkComponent(barrierExtras+component, c.In(2), len(keys))); {
		case err != nil:
			return err
		case b.closed && (b.cancelled || len(keys) > 0 && len(b.incomplete) == 0):
			return status.Errorf(status.Cancelled, "the barrier is closed")
		case len(keys) > 0 && rows.Len() == 0:
			return args.Invalid("a barrier's components must have elements, but the values have shape %v", rows.Shape())
		}
		index := b.index
		for i := 0; i < len(keys) && err == nil; i++ {
			err = cmp.Or(b.insert(index, keys[i], barrierExtras+component, variant.Row(rows, i).Tensor()), poll(c, i))
		}
		return err
	})(n)
}

func (b *barrier) insert(index int64, key string, component int, value *tensor.Dense) error {
	t := b.incomplete[key]
	switch {
	case t == nil && b.closed:
		return status.Errorf(status.Cancelled, "the barrier is closed, so it takes no new key such as %q", key)
	case t == nil:
		t = make(tuple, len(b.dtypes))
		t[0], t[1] = tensor.Scalar(index), tensor.Scalar(key)
		b.incomplete[key], b.index = t, index+1
	case t[component] != nil:
		return args.Invalid("the key %q already has component %d", key, component-barrierExtras)
	}
	if t[component] = value; !slices.Contains(t, nil) {
		delete(b.incomplete, key)
		b.ready.push(t)
	}
	return nil
}

func newBarrierTake(n *kernel.Node) (kernel.Func, error) {
	if err := checkUntimed(n); err != nil {
		return nil, err
	}
	someWillDo := n.Bool("allow_small_batch")
	return lockedResource(func(b *barrier, c *kernel.Call) error {
		count, err := args.Int(c.In(1), "num_elements")
		switch err = cmp.Or(err, b.checkOutputs(c, 0)); {
		case err != nil:
			return err
		case count < 0:
			return args.Invalid("num_elements must not be negative, but is %d", count)
		}
		if b.closed && someWillDo {
			count = max(min(count, b.ready.Len()), 1)
		}
		return b.readers.serve(c, &b.monitor, func() error { return b.take(c, count, someWillDo) })
	})(n)
}

func (b *barrier) take(c *kernel.Call, count int, someWillDo bool) error {
	hopeless := func() bool {
		return b.closed && (len(b.incomplete) == 0 || !someWillDo && b.ready.Len()+len(b.incomplete) < count)
	}
	if err := b.await(c, func() bool { return b.ready.Len() >= count || hopeless() }); err != nil {
		return err
	}
	if ready := b.ready.Len(); ready < count && (!someWillDo || ready == 0) {
		return status.Errorf(status.OutOfRange, "the barrier is closed, and has %d of the %d elements asked for",
			ready, count)
	}
	taken := make([]tuple, min(count, b.ready.Len()))
	for i := range taken {
		taken[i] = b.ready.pop()
	}
	return b.setBatch(c, 0, taken)
}

// newBarrierClose refuses new keys from now on. Incomplete tuples may still be completed, unless it cancels them.
func newBarrierClose(n *kernel.Node) (kernel.Func, error) {
	cancel := n.Bool("cancel_pending_enqueues")
	return lockedResource(func(b *barrier, _ *kernel.Call) error {
		if b.closed && (b.cancelled || !cancel) {
			return status.Errorf(status.Cancelled, "the barrier is already closed")
		}
		if b.closed, b.cancelled = true, cancel; cancel {
			clear(b.incomplete)
		}
		return nil
	})(n)
}
