// Package steptest runs a kernel in tests as a step of a plan would: on all workers, again and again with the same
// state, and free to overwrite inputs that die.
package steptest

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A Step is a kernel and what the engine keeps for it.
type Step struct {
	f     kernel.Func
	call  invoke.Call
	slots []*tensor.Dense
}

// New returns a step whose outputs have the given dtypes.
func New(t testing.TB, f kernel.Func, outputs ...tensor.DType) *Step {
	run := &invoke.Run{Ctx: t.Context()}
	run.Team.Reset(t.Context(), 0)
	s := &Step{f: f, call: invoke.Call{Run: run, Info: &invoke.Info{Outputs: outputs}}}
	for range outputs {
		s.call.Outs = append(s.call.Outs, new(tensor.Dense))
	}
	return s
}

// Run runs the kernel. The outputs are valid until the next run.
func (s *Step) Run(ins ...*tensor.Dense) ([]*tensor.Dense, error) {
	for _, out := range s.call.Outs {
		invoke.Clear(out)
	}
	s.call.Ins = append(s.call.Ins[:0], ins...)
	defer s.call.Run.Unwind(s.call.Run.Mark())
	return s.call.Outs, s.f(table.Call(&s.call))
}

// RunDying is [Step.Run] on copies of the inputs that the kernel may overwrite. A tensor given twice is copied once.
func (s *Step) RunDying(ins ...*tensor.Dense) ([]*tensor.Dense, error) {
	copies := map[*tensor.Dense]*tensor.Dense{}
	s.slots, s.call.Info.Dying = nil, nil
	for _, in := range ins {
		if copies[in] == nil {
			slot := new(tensor.Dense)
			if err := s.call.Run.Alloc(slot, in.DType(), in.Dims()); err != nil {
				return nil, err
			}
			defer invoke.Clear(slot)
			if err := slot.CopyFrom(in); err != nil {
				return nil, err
			}
			copies[in] = slot
		}
		s.slots, s.call.Info.Dying = append(s.slots, copies[in]), append(s.call.Info.Dying, true)
	}
	return s.Run(s.slots...)
}

// Random returns a float32 tensor of normally distributed elements.
func Random(r *rand.Rand, dims ...int) *tensor.Dense {
	t, err := tensor.New(tensor.Float32, dims...)
	if err != nil {
		panic(err)
	}
	data := tensor.MustData[float32](t)
	for i := range data {
		data[i] = float32(r.NormFloat64())
	}
	return t
}

// Broadcastable returns the sizes of count tensors that broadcast together, to anything from no elements to enough for
// several workers.
func Broadcastable(r *rand.Rand, count int) [][]int {
	full := make([]int, r.IntN(5))
	for i, room := 0, 60_000; i < len(full); i++ {
		full[i] = min([]int{1, 2, 3, 5, 17, 64, 300, 5000}[r.IntN(8)], room)
		room /= full[i]
	}
	if len(full) > 0 && r.IntN(30) == 0 {
		full[r.IntN(len(full))] = 0
	}
	all := make([][]int, count)
	for k := range all {
		whole := r.IntN(3) == 0
		for i, size := range full {
			switch {
			case whole || r.IntN(3) > 0:
				all[k] = append(all[k], size)
			case len(all[k]) > 0 || i%2 == 1:
				all[k] = append(all[k], 1)
			}
		}
	}
	return all
}

// At returns the element of the float32 tensor t that broadcasts to element i of a tensor of the given sizes.
func At(t *tensor.Dense, dims []int, i int) float32 {
	at, stride := 0, 1
	for k := 1; k <= t.Rank(); k++ {
		size, own := dims[len(dims)-k], t.Dim(t.Rank()-k)
		at += i % size % own * stride
		i, stride = i/size, stride*own
	}
	return tensor.MustData[float32](t)[at]
}
