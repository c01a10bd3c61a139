package exec

import (
	"bytes"
	"cmp"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// MaxCallDepth bounds the conditionals, loops and recursive calls that a run may be inside at once.
const MaxCallDepth = 4096

// bodies is the plans that a node runs.
type bodies []*plan

// callState is the Local of a node with bodies.
type callState struct {
	frames []frame
}

func (c *compiler) callKernel(n *ir.Node) (kernel.Func, error) {
	if n.Callee != nil {
		b := bodies{c.shared[n.Callee]}
		return func(c *kernel.Call) error { return b.call(c, 0, 0) }, nil
	}
	var first error
	b := make(bodies, len(n.Bodies))
	for i, g := range n.Bodies {
		var err error
		b[i], err = c.compile(g)
		first = cmp.Or(first, err)
	}
	switch n.Op {
	case ir.If:
		return b.runIf, first
	case ir.Case:
		return b.runCase, first
	case ir.While:
		return b.runWhile, first
	}
	return b.runFor, first
}

func (b bodies) frame(c *kernel.Call, i int) frame {
	state := kernel.Local[callState](c)
	if state.frames == nil {
		state.frames = make([]frame, len(b))
	}
	if state.frames[i] == nil {
		state.frames[i] = b[i].newFrame()
	}
	return state.frames[i]
}

// enter runs a frame whose arguments are in place. After an error the frame is clear.
func (r *runner) enter(f frame) (err error) {
	if r.depth++; r.depth > MaxCallDepth {
		err = status.Errorf(status.ResourceExhausted, "calls nest more than %d deep", MaxCallDepth)
	} else {
		err = f.run(r)
	}
	if r.depth--; err != nil {
		f.clear(true)
	}
	return err
}

// pass hands the inputs from first on to slots. Dying inputs are moved, so that the body can overwrite them.
func pass(c *kernel.Call, first int, slots []*tensor.Dense) {
	s := table.State(c)
	for i, slot := range slots {
		if in := s.Ins[first+i]; first+i < len(s.Info.Dying) && s.Info.Dying[first+i] && runnerOf(c).Observer == nil {
			invoke.Move(slot, in)
		} else {
			invoke.Share(slot, in)
		}
	}
}

// collect takes a finished frame's results, and clears it.
func collect(f frame, slots []*tensor.Dense) {
	for i, result := range f.results() {
		invoke.Share(slots[i], result)
	}
	f.clear(false)
}

// call runs body i on the inputs from first on.
func (b bodies) call(c *kernel.Call, i, first int) error {
	f := b.frame(c, i)
	pass(c, first, f.args())
	if err := runnerOf(c).enter(f); err != nil {
		return nested{err}
	}
	collect(f, table.State(c).Outs)
	return nil
}

// nested marks the error of a step inside a body. It already names its node, and the nodes around it would only
// repeat that name, thousands of times in a recursion.
type nested struct{ error }

func (n nested) Unwrap() error { return n.error }

func (b bodies) runIf(c *kernel.Call) error {
	if truth(c.In(0)) {
		return b.call(c, 0, 1)
	}
	return b.call(c, 1, 1)
}

func (b bodies) runCase(c *kernel.Call) error {
	i, err := index(c.In(0))
	if err != nil {
		return err
	}
	if i < 0 || i >= len(b) {
		i = len(b) - 1
	}
	return b.call(c, i, 1)
}

// truth reads a condition: a scalar is true unless it is zero or an empty string, and any other tensor unless it is
// empty.
func truth(t *tensor.Dense) bool {
	switch {
	case t.Rank() > 0:
		return t.Len() > 0
	case t.DType() == tensor.Bool:
		return tensor.MustData[bool](t)[0]
	case t.DType() == tensor.String:
		return tensor.MustData[string](t)[0] != ""
	case t.DType() == tensor.Float32:
		return tensor.MustData[float32](t)[0] != 0
	case t.DType() == tensor.Float64:
		return tensor.MustData[float64](t)[0] != 0
	}
	return len(bytes.TrimLeft(t.Bytes(), "\x00")) > 0
}

// A loop keeps its variables in its node's output slots, and passes their ownership to the body and back.

func (b bodies) runWhile(c *kernel.Call) error {
	r, vars := runnerOf(c), table.State(c).Outs
	cond, body := b.frame(c, 0), b.frame(c, 1)
	pass(c, 0, vars)
	for {
		for i, arg := range cond.args() {
			invoke.Share(arg, vars[i])
		}
		if err := r.enter(cond); err != nil {
			return nested{err}
		}
		again := truth(cond.results()[0])
		if cond.clear(false); !again {
			return nil
		}
		if err := r.iterate(body, body.args(), vars); err != nil {
			return err
		}
	}
}

func (r *runner) iterate(body frame, args, vars []*tensor.Dense) error {
	for i, arg := range args {
		invoke.Move(arg, vars[i])
	}
	if err := r.enter(body); err != nil {
		return nested{err}
	}
	collect(body, vars)
	return nil
}

func (b bodies) runFor(c *kernel.Call) error {
	var bounds [3]int
	for i := range bounds {
		var err error
		if bounds[i], err = index(c.In(i)); err != nil {
			return err
		}
	}
	start, limit, delta := bounds[0], bounds[1], bounds[2]
	if start != limit && (delta == 0 || (start < limit) != (delta > 0)) {
		return status.Errorf(status.InvalidArgument, "steps of %d do not lead from %d to %d", delta, start, limit)
	}
	r, vars, body := runnerOf(c), table.State(c).Outs, b.frame(c, 0)
	pass(c, len(bounds), vars)
	for i := start; delta > 0 && i < limit || delta < 0 && i > limit; i += delta {
		counter := body.args()[0]
		if err := r.Alloc(counter, tensor.Int32, nil); err != nil {
			return err
		}
		tensor.MustData[int32](counter)[0] = int32(i)
		if err := r.iterate(body, body.args()[1:], vars); err != nil {
			return err
		}
	}
	return nil
}
