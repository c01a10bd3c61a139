package exec

import (
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A loop runs one iteration at a time, which is a schedule that TensorFlow allows too. So each loop has at most one
// live instance, and all the state of a dataflow run has a fixed place. An empty slot is a dead value.

type nodeState struct {
	call    invoke.Call
	waiting int  // inputs still to come
	dead    int  // dead inputs so far
	live    int  // of a Merge: one more than the index of its first live input
	fired   bool // of a Merge: in this iteration
	exited  bool // of an Exit: in this instance of its loop
	passed  bool // of an invariant Enter: whether it was alive
}

type loopState struct {
	active    bool
	iteration int
	enters    int   // still to come
	busy      int   // ready and running nodes, and active inner loops
	next      []int // the NextIteration nodes that hold a value
}

type flowFrame struct {
	plan    *flowPlan
	nodes   []nodeState
	loops   []loopState
	slots   []tensor.Dense
	in, out []*tensor.Dense
	arrived []bool // for each result, dead or alive

	ready, spare []int
	background   background
}

func newFlowFrame(p *flowPlan) *flowFrame {
	f := &flowFrame{
		plan: p, nodes: make([]nodeState, len(p.nodes)), loops: make([]loopState, len(p.loops)),
		slots: newSlots(p.slots + len(p.rets)), arrived: make([]bool, len(p.rets)),
	}
	pointers := make([]*tensor.Dense, len(f.slots))
	for i := range pointers {
		pointers[i] = &f.slots[i]
	}
	for id := range p.nodes {
		n := &p.nodes[id]
		ins, outs := pointers[n.in:n.out], pointers[n.out:][:len(n.info.Outputs)]
		f.nodes[id].call = invoke.Call{Info: &n.info, Ins: ins, Outs: outs}
	}
	for _, id := range p.args {
		f.in = append(f.in, f.nodes[id].call.Outs[0])
	}
	f.out = pointers[p.slots:]
	return f
}

func (f *flowFrame) args() []*tensor.Dense    { return f.in }
func (f *flowFrame) results() []*tensor.Dense { return f.out }

func (f *flowFrame) clear(bool) {
	f.background.abandon()
	clearSlots(f.slots)
}

func (f *flowFrame) run(r *runner) error {
	f.start()
	for i := range f.in {
		f.feed(i)
	}
	if err := f.advance(r, nil); err != nil {
		return err
	}
	for i := range f.out {
		if err := f.checkResult(i); err != nil {
			return err
		}
	}
	return nil
}

func (f *flowFrame) checkResult(i int) error {
	if invoke.IsSet(f.out[i]) {
		return nil
	}
	return f.plan.rets[i].Wrap(status.Errorf(status.InvalidArgument,
		"its output has no value in this run: it is on a branch that was not taken"))
}

func (f *flowFrame) start() {
	for i := range f.loops {
		f.loops[i] = loopState{next: f.loops[i].next[:0]}
	}
	clear(f.arrived)
	f.ready = f.ready[:0]
	f.resetLoop(0)
	for _, id := range f.plan.roots {
		f.schedule(id)
	}
}

// feed releases argument i, whose slot has been filled.
func (f *flowFrame) feed(i int) { f.schedule(f.plan.args[i]) }

func (f *flowFrame) resetLoop(loop int) {
	for _, id := range f.plan.loops[loop].nodes {
		n, s := &f.plan.nodes[id], &f.nodes[id]
		if s.waiting != 0 {
			clearAll(s.call.Ins)
		}
		s.waiting, s.dead, s.live, s.fired = n.inputs+n.controls, 0, 0, false
		if n.kind == flowMerge {
			s.waiting = n.controls
		}
	}
}

func (f *flowFrame) schedule(id int) {
	f.loops[f.plan.nodes[id].loop].busy++
	f.ready = append(f.ready, id)
}

// advance runs nodes until none can run or, if there is a goal, until it is met and all others block.
func (f *flowFrame) advance(r *runner, goal func() bool) (err error) {
	id, mark := 0, r.Mark()
	defer func() {
		if value := recover(); value != nil {
			r.Unwind(mark)
			err = f.plan.nodes[id].label.Wrap(invoke.Recovered(value))
		}
	}()
	for {
		for len(f.ready) > 0 {
			f.ready, f.spare = f.spare[:0], f.ready
			for _, id = range f.spare {
				if err := f.fire(r, id, mark); err != nil {
					return err
				}
			}
			if err := f.collectBackground(r, false); err != nil {
				return err
			}
		}
		if f.background.running == 0 || goal != nil && goal() {
			return nil
		}
		if err := f.collectBackground(r, true); err != nil {
			return err
		}
	}
}

// fire runs a node whose inputs have arrived.
func (f *flowFrame) fire(r *runner, id int, mark invoke.Mark) (err error) {
	n, s := &f.plan.nodes[id], &f.nodes[id]
	ins, outs, dead := s.call.Ins, s.call.Outs, s.dead > 0
	switch {
	case n.kind == flowMerge:
		if dead = s.live == 0; !dead {
			err = merge(r, s)
		}
	case n.kind == flowTrigger:
		dead = false
	case n.kind == flowSend:
		err = f.send(r, id)
	case n.kind == flowRecv:
		f.receive(r, id)
		return nil
	case dead || n.kind == flowArg:
	case n.kind == flowKernel:
		if err := r.execute(n.step, &s.call, mark); err != nil {
			return err
		}
	case n.kind == flowBlocking:
		return f.detach(r, id)
	case n.kind == flowConst:
		invoke.Share(outs[0], n.constant)
	case n.kind == flowSwitch:
		err = route(ins, outs)
	default:
		invoke.Move(outs[0], ins[0])
	}
	if err != nil {
		return n.label.Wrap(err)
	}
	f.finish(id, dead)
	return nil
}

func merge(r *runner, s *nodeState) error {
	invoke.Move(s.call.Outs[0], s.call.Ins[s.live-1])
	if err := r.Alloc(s.call.Outs[1], tensor.Int32, nil); err != nil {
		return err
	}
	tensor.MustData[int32](s.call.Outs[1])[0] = int32(s.live - 1)
	return nil
}

// route moves the first input to the output that the second selects.
func route(ins, outs []*tensor.Dense) error {
	selector, o := ins[1], 0
	switch {
	case selector.Rank() != 0:
		return status.Errorf(status.InvalidArgument,
			"the predicate must be a scalar, but has shape %v", selector.Shape())
	case selector.DType() != tensor.Bool:
		if o = int(tensor.MustData[int32](selector)[0]); o < 0 || o >= len(outs) {
			o = len(outs) - 1
		}
	case truth(selector):
		o = 1
	}
	invoke.Move(outs[o], ins[0])
	return nil
}

// finish passes on the outputs of a node that has run.
func (f *flowFrame) finish(id int, dead bool) {
	n, s := &f.plan.nodes[id], &f.nodes[id]
	clearAll(s.call.Ins)
	switch n.kind {
	case flowEnter, flowInvariant:
		f.enter(id, dead)
	case flowNext:
		if loop := &f.loops[n.loop]; !dead {
			loop.next = append(loop.next, id)
		}
	case flowExit:
		// A dead value leaves only when the loop ends, since every iteration but the last makes one.
		if !dead && !s.exited {
			s.exited = true
			f.deliver(id, false)
		}
		clearAll(s.call.Outs)
	default:
		f.deliver(id, dead)
		clearAll(s.call.Outs)
	}
	f.loops[n.loop].busy--
	f.settle(n.loop)
}

func (f *flowFrame) enter(id int, dead bool) {
	n, s := &f.plan.nodes[id], &f.nodes[id]
	loop, static := &f.loops[n.into], &f.plan.loops[n.into]
	if !loop.active {
		loop.active, loop.iteration, loop.enters = true, 0, static.enters
		f.loops[n.loop].busy++
		f.resetLoop(n.into)
		for _, exit := range static.exits {
			f.nodes[exit].exited = false
		}
	}
	loop.enters--
	s.passed = !dead
	if f.deliver(id, dead); n.kind == flowEnter {
		clearAll(s.call.Outs)
	}
	f.settle(n.into)
}

// settle starts a loop's next iteration, or ends the loop, if its current iteration is over; and so on outwards.
func (f *flowFrame) settle(at int) {
	for at != 0 {
		loop, static := &f.loops[at], &f.plan.loops[at]
		if !loop.active || loop.busy > 0 || loop.enters > 0 {
			return
		}
		f.resetLoop(at)
		if len(loop.next) > 0 {
			loop.iteration++
			for _, id := range loop.next {
				f.deliver(id, false)
				clearAll(f.nodes[id].call.Outs)
			}
			loop.next = loop.next[:0]
			for _, id := range static.invariants {
				f.deliver(id, !f.nodes[id].passed)
			}
			continue
		}
		for _, id := range static.invariants {
			clearAll(f.nodes[id].call.Outs)
		}
		for _, id := range static.exits {
			if !f.nodes[id].exited {
				f.deliver(id, true)
			}
		}
		loop.active, at = false, static.parent
		f.loops[at].busy--
	}
}

// deliver sends a node's outputs along its edges.
func (f *flowFrame) deliver(id int, dead bool) {
	n, outs := &f.plan.nodes[id], f.nodes[id].call.Outs
	for _, e := range n.edges {
		var value *tensor.Dense
		if e.output != control && invoke.IsSet(outs[e.output]) {
			value = outs[e.output]
		}
		if e.to == result {
			if f.arrived[e.input] = true; value != nil {
				invoke.Share(f.out[e.input], value)
			}
			continue
		}
		s := &f.nodes[e.to]
		if f.plan.nodes[e.to].kind == flowMerge {
			f.deliverToMerge(e, value, n.kind == flowEnter || n.kind == flowInvariant)
			continue
		}
		if value != nil {
			invoke.Share(s.call.Ins[e.input], value)
		} else if dead || e.output != control {
			s.dead++
		}
		if s.waiting--; s.waiting == 0 {
			f.schedule(e.to)
		}
	}
}

// deliverToMerge readies a Merge once its control inputs are in, and one input is live or none can be.
func (f *flowFrame) deliverToMerge(e edge, value *tensor.Dense, entering bool) {
	s, inputs := &f.nodes[e.to], f.plan.nodes[e.to].inputs
	switch {
	case s.fired:
		return
	case e.output == control:
		s.waiting--
	case value == nil && entering: // The loop is dead, so its back edge will never come.
		s.dead = inputs
	case value == nil:
		s.dead++
	case s.live == 0:
		s.live = e.input + 1
		invoke.Share(s.call.Ins[e.input], value)
	}
	if s.waiting == 0 && (s.live > 0 || s.dead >= inputs) {
		s.fired = true
		f.schedule(e.to)
	}
}
