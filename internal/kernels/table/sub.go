package table

import (
	"context"
	"unsafe"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// State returns the engine's side of a call.
func State(c *kernel.Call) *invoke.Call { return (*invoke.Call)(unsafe.Pointer(c)) }

// Call returns the kernel's side of a call.
func Call(s *invoke.Call) *kernel.Call { return (*kernel.Call)(unsafe.Pointer(s)) }

// Team returns the call's workers, for the arithmetic packages and for loops that must not allocate a closure.
func Team(c *kernel.Call) *par.Team { return &State(c).Run.Team }

// A Sub is a kernel that another runs as part of its work.
type Sub struct {
	f    kernel.Func
	info invoke.Info
}

// NewSub wraps a Func whose outputs have the given dtypes.
func NewSub(f kernel.Func, outputs ...tensor.DType) *Sub {
	return &Sub{f: f, info: invoke.Info{Outputs: outputs}}
}

// Sub constructs the table's kernel for an op. The attributes are Go values, as [opdef.Values] takes them, and must
// include the type attributes.
func (t Table) Sub(op string, values map[string]any) (*Sub, error) {
	attrs, err := opdef.Values(values)
	if err != nil {
		return nil, err
	}
	return t.SubFor(op, attrs)
}

// SubFor is [Table.Sub] for attributes in wire form.
func (t Table) SubFor(op string, attrs opdef.Attrs) (*Sub, error) {
	signature := opdef.Lookup(op)
	attrs = opdef.WithDefaults(signature, attrs)
	def, ok := t.Find(op, attrs)
	if !ok {
		return nil, status.Errorf(status.Unimplemented, "no %s kernel for dtype %v", op, attrs.Type("T"))
	}
	in, out, err := opdef.Types(signature, attrs)
	if err != nil {
		return nil, err
	}
	f, err := def.New(&kernel.Node{Attrs: attrs, Name: op, Op: op, Inputs: in, Outputs: out})
	if err != nil {
		return nil, err
	}
	return NewSub(f, out...), nil
}

// Run runs the kernel on ins. Its outputs are read-only temporaries of c; the slice that lists them is valid until
// the next Run.
func (s *Sub) Run(c *kernel.Call, ins ...*tensor.Dense) ([]*tensor.Dense, error) {
	call := s.nested(State(c))
	call.Ins = append(call.Ins[:0], ins...)
	for o := range call.Outs {
		call.Outs[o] = call.Run.Temp()
	}
	mark := call.Run.Mark()
	err := s.f(Call(call))
	call.Run.Unwind(mark)
	clear(call.Ins)
	if err != nil {
		return nil, err
	}
	return call.Outs, nil
}

// nestedLimit bounds the calls remembered for a kernel that makes a new Sub every time.
const nestedLimit = 32

func (s *Sub) nested(parent *invoke.Call) *invoke.Call {
	for _, call := range parent.Nested {
		if call.Info == &s.info {
			call.Run = parent.Run
			return call
		}
	}
	if len(parent.Nested) == nestedLimit {
		parent.Nested = nil
	}
	call := &invoke.Call{Run: parent.Run, Info: &s.info, Outs: make([]*tensor.Dense, len(s.info.Outputs))}
	parent.Nested = append(parent.Nested, call)
	return call
}

// Eval runs the kernel outside any session, on one worker, and returns immutable outputs, nil for those it left
// unset. A positive limit bounds the bytes of its plain outputs and scratch.
func (s *Sub) Eval(ctx context.Context, limit int, ins ...*tensor.Dense) (outs []*tensor.Dense, err error) {
	run := &invoke.Run{Ctx: ctx, Env: &invoke.Env{Resources: new(invoke.Resources)}, Arena: mem.Arena{Limit: limit}}
	run.Step = run.Env.Resources
	run.Team.Reset(ctx, 1)
	defer func() {
		if value := recover(); value != nil {
			outs, err = nil, invoke.Recovered(value)
		}
	}()
	outs, err = s.Run(Call(&invoke.Call{Run: run}), ins...)
	for o := 0; o < len(outs) && err == nil; o++ {
		if invoke.IsSet(outs[o]) {
			outs[o], err = invoke.Keep(outs[o])
		} else {
			outs[o] = nil
		}
	}
	return outs, err
}
