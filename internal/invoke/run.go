// Package invoke holds the state behind a kernel.Call. The executor drives it, and package kernel presents it.
package invoke

import (
	"context"
	"io"
	"sync"
	"unsafe"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Env is what a session lends to all its runs.
type Env struct {
	Resources *Resources
	Files     files.System // nil denies all access
	Log       io.Writer    // nil discards
}

// A Run is the state that one goroutine needs to execute steps. It is reused from run to run.
type Run struct {
	Ctx   context.Context
	Env   *Env
	Step  *Resources // what lasts for one Session.Run: tensor arrays and stacks
	Arena mem.Arena
	Team  par.Team

	temps []*tensor.Dense // headers; the first live of them hold a reference each
	live  int
	locks []*sync.Mutex
}

// Header returns the fields of t.
func Header(t *tensor.Dense) *mem.Header { return (*mem.Header)(unsafe.Pointer(t)) }

// IsSet reports whether a slot holds a value.
func IsSet(slot *tensor.Dense) bool { return Header(slot).DType != 0 }

// Offer leaves a slot empty, but makes [Run.Alloc] use room for it if that is of the right size.
func Offer(slot *tensor.Dense, room []byte) {
	h := Header(slot)
	h.Ptr, h.Len = unsafe.Pointer(unsafe.SliceData(room)), len(room)
}

// Alloc puts a new tensor in an empty slot. Plain elements are not zeroed.
func (r *Run) Alloc(slot *tensor.Dense, dtype tensor.DType, dims []int) error {
	n, err := tensor.Count(dims)
	if err != nil {
		return err
	}
	h := Header(slot)
	if h.Ptr != nil && dtype.IsPlain() && h.Len == n*dtype.Size() && n < 1<<40 {
		h.Len, h.Buf, h.DType = n, mem.Borrowed, int32(dtype)
		SetDims(h, dims)
		return nil
	}
	var buf *mem.Buffer
	switch {
	case n < 1<<40 && dtype.IsPlain():
		buf, err = r.Arena.Get(n * dtype.Size())
	case n < 1<<40 && dtype == tensor.String:
		buf, err = r.Arena.GetStrings(n)
	default: // Handles and variants are not worth recycling, and New words the refusal of a huge size.
		t, err := tensor.New(dtype, dims...)
		if err == nil {
			Share(slot, t)
		}
		return err
	}
	if err != nil {
		return status.Wrapf(err, "tensor %v%v", dtype, tensor.ShapeOf(dims...))
	}
	h.Ptr, h.Len, h.Buf, h.DType = buf.Ptr, n, buf, int32(dtype)
	SetDims(h, dims)
	return nil
}

// SetDims copies dims into the header's own storage.
func SetDims(h *mem.Header, dims []int) {
	if cap(h.Dims) < len(dims) {
		h.Dims = make([]int, max(len(dims), 4))
	}
	own := h.Dims[:len(dims)]
	for i, d := range dims { //nolint:staticcheck // Ranks are too small to repay a call of memmove.
		own[i] = d
	}
	h.Dims = own
}

// Share makes an empty slot hold t's value, with a reference of its own.
func Share(slot, t *tensor.Dense) {
	to, from := Header(slot), Header(t)
	from.Buf.Retain()
	to.Ptr, to.Len, to.Buf, to.DType = from.Ptr, from.Len, from.Buf, from.DType
	SetDims(to, from.Dims)
}

// Move hands a slot's value and reference to an empty slot.
func Move(to, from *tensor.Dense) {
	a, b := Header(to), Header(from)
	*a, *b = *b, mem.Header{Dims: a.Dims}
}

// Clear empties a slot, which may be empty already.
func Clear(slot *tensor.Dense) {
	h := Header(slot)
	h.Buf.Release()
	h.Ptr, h.Buf, h.Len, h.DType = nil, nil, 0, 0
}

// Alias returns a new header for t's elements under another owner.
func Alias(t *tensor.Dense, owner *mem.Buffer) *tensor.Dense {
	alias := new(tensor.Dense)
	from, to := Header(t), Header(alias)
	to.Ptr, to.Len, to.Buf, to.DType = from.Ptr, from.Len, owner, from.DType
	SetDims(to, from.Dims)
	return alias
}

// Keep returns t's value in memory that stays valid and unchanged.
func Keep(t *tensor.Dense) (*tensor.Dense, error) {
	// Even a value that is shared costs a header, and a loop can store any number of those.
	if err := budget.Admit(1, int(unsafe.Sizeof(*t))); err != nil {
		return nil, err
	}
	buf := Header(t).Buf
	if buf == mem.Constant {
		return Alias(t, buf), nil
	}
	if buf.Detach(t.Len() * t.DType().Size()) {
		return Alias(t, nil), nil
	}
	return t.Clone()
}

// Temp returns an empty slot that is cleared when the current step ends.
func (r *Run) Temp() *tensor.Dense {
	if r.live == len(r.temps) {
		r.temps = append(r.temps, new(tensor.Dense))
	}
	r.live++
	return r.temps[r.live-1]
}

// Hold locks mu until the current step ends.
func (r *Run) Hold(mu *sync.Mutex) {
	mu.Lock()
	r.locks = append(r.locks, mu)
}

// A Mark is a point that [Run.Unwind] can return to.
type Mark struct{ temps, locks int }

// Mark returns the current point.
func (r *Run) Mark() Mark { return Mark{r.live, len(r.locks)} }

// Unwind clears the temporaries and releases the locks taken since m.
func (r *Run) Unwind(m Mark) {
	for ; r.live > m.temps; r.live-- {
		Clear(r.temps[r.live-1])
	}
	for last := len(r.locks) - 1; last >= m.locks; last-- {
		r.locks[last].Unlock()
		r.locks[last] = nil
		r.locks = r.locks[:last]
	}
}
