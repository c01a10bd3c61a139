package exec

import (
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// An operand is a slot, or else a constant, which all frames share.
type operand struct {
	slot     int
	constant *tensor.Dense
}

type linearStep struct {
	*step
	ins     []operand
	out     int   // the slot of the first output
	release []int // the slots that no later step reads
}

// A linearPlan runs its steps in order. Every value has a slot of its own, and memory is what gets reused.
type linearPlan struct {
	steps []linearStep
	slots int
	args  []int
	rets  []operand
	// final lists the slots still full at the end: results, and arguments that nothing reads.
	final []int
}

func newLinearPlan(g *ir.Graph, steps []step) *linearPlan {
	p := new(linearPlan)
	first := make([]int, len(g.Nodes))
	operands := func(values []ir.Value) []operand {
		list := make([]operand, len(values))
		for i, v := range values {
			list[i] = operand{first[v.Node.ID] + v.Index, v.Node.Value}
		}
		return list
	}
	for i, n := range g.Nodes {
		if n.Op == ir.Const {
			continue
		}
		first[i], p.slots = p.slots, p.slots+len(n.Out)
		if n.Op != ir.Arg {
			p.steps = append(p.steps, linearStep{step: &steps[i], ins: operands(n.In), out: first[i]})
		}
	}
	for _, arg := range g.Args {
		p.args = append(p.args, first[arg.ID])
	}
	p.rets = operands(g.Rets)
	p.planReleases()
	return p
}

// planReleases walks backwards, so that the first sight of a slot is its last use.
func (p *linearPlan) planReleases() {
	live := make([]bool, p.slots)
	mark := func(list *[]int, slot int) bool {
		if live[slot] {
			return false
		}
		live[slot], *list = true, append(*list, slot)
		return true
	}
	for _, ret := range p.rets {
		if ret.constant == nil {
			mark(&p.final, ret.slot)
		}
	}
	dyingAt := map[int]int{}
	for at := len(p.steps) - 1; at >= 0; at-- {
		s := &p.steps[at]
		s.info.Dying = make([]bool, len(s.ins))
		for i, in := range s.ins {
			if in.constant != nil {
				continue
			}
			if mark(&s.release, in.slot) {
				s.info.Dying[i], dyingAt[in.slot] = true, i
			} else if earlier, ok := dyingAt[in.slot]; ok {
				s.info.Dying[earlier] = false // Overwriting it would change the step's other input.
			}
		}
		for _, slot := range s.release {
			delete(dyingAt, slot)
		}
		for o := range s.info.Outputs {
			mark(&s.release, s.out+o)
		}
	}
	for _, slot := range p.args {
		mark(&p.final, slot)
	}
}

type boundStep struct {
	*step
	call    invoke.Call
	release []*tensor.Dense
}

type linearFrame struct {
	steps            []boundStep
	slots            []tensor.Dense
	in, out, atClose []*tensor.Dense
}

func newLinearFrame(p *linearPlan) *linearFrame {
	f := &linearFrame{steps: make([]boundStep, len(p.steps)), slots: newSlots(p.slots)}
	var pointers []*tensor.Dense
	carve := func(n int, at func(int) *tensor.Dense) []*tensor.Dense {
		if len(pointers) < n {
			pointers = make([]*tensor.Dense, max(n, min(3*p.slots, 4096)))
		}
		list := pointers[:n:n]
		pointers = pointers[n:]
		for i := range list {
			list[i] = at(i)
		}
		return list
	}
	slots := func(list []int) []*tensor.Dense {
		return carve(len(list), func(i int) *tensor.Dense { return &f.slots[list[i]] })
	}
	operands := func(list []operand) []*tensor.Dense {
		return carve(len(list), func(i int) *tensor.Dense {
			if list[i].constant != nil {
				return list[i].constant
			}
			return &f.slots[list[i].slot]
		})
	}
	for i := range p.steps {
		s := &p.steps[i]
		outs := carve(len(s.info.Outputs), func(o int) *tensor.Dense { return &f.slots[s.out+o] })
		f.steps[i] = boundStep{s.step, invoke.Call{Info: &s.info, Ins: operands(s.ins), Outs: outs}, slots(s.release)}
	}
	f.in, f.out, f.atClose = slots(p.args), operands(p.rets), slots(p.final)
	return f
}

// newSlots returns empty slots, with room for the dimensions of most tensors in one allocation.
func newSlots(n int) []tensor.Dense {
	const rank = 4
	slots, dims := make([]tensor.Dense, n), make([]int, rank*n)
	for i := range slots {
		invoke.Header(&slots[i]).Dims = dims[rank*i : rank*i : rank*(i+1)]
	}
	return slots
}

func (f *linearFrame) args() []*tensor.Dense    { return f.in }
func (f *linearFrame) results() []*tensor.Dense { return f.out }

func (f *linearFrame) run(r *runner) (err error) {
	var s *boundStep
	mark := r.Mark()
	defer func() {
		if value := recover(); value != nil {
			r.Unwind(mark)
			err = s.label.Wrap(invoke.Recovered(value))
		}
	}()
	if err := r.Team.Err(); err != nil {
		return err
	}
	for i := range f.steps {
		s = &f.steps[i]
		if err := r.execute(s.step, &s.call, mark); err != nil {
			return err
		}
		for _, slot := range s.release {
			invoke.Clear(slot)
		}
	}
	return nil
}

func (f *linearFrame) clear(failed bool) {
	clearAll(f.atClose)
	if failed {
		clearSlots(f.slots)
	}
}

func clearAll(slots []*tensor.Dense) {
	for _, slot := range slots {
		invoke.Clear(slot)
	}
}

func clearSlots(slots []tensor.Dense) {
	for i := range slots {
		invoke.Clear(&slots[i])
	}
}
