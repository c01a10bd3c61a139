package invoke

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Variable is the layout of kernel.Variable: a copy-on-write tensor. Readers pin its storage, and a writer that
// finds a pin copies first.
type Variable struct {
	Mu    sync.Mutex
	Name  string
	DType tensor.DType
	// Order ranks variables for locking.
	Order uint64

	value   *tensor.Dense // nil until assigned
	pins    *atomic.Int32
	version atomic.Uint64
}

var variables atomic.Uint64

// NewVariable returns a variable without a value.
func NewVariable(name string, dtype tensor.DType) *Variable {
	return &Variable{Name: name, DType: dtype, Order: variables.Add(1)}
}

// Version returns a number that changes whenever the value may have.
func (v *Variable) Version() uint64 { return v.version.Load() }

// Close marks the variable as changed when its container drops it, so that plans stop relying on its value.
func (v *Variable) Close() error {
	v.version.Add(1)
	return nil
}

// Spec returns the dtype and shape of the value, if there is one.
func (v *Variable) Spec() (tensor.Spec, bool) {
	v.Mu.Lock()
	defer v.Mu.Unlock()
	if v.value == nil {
		return tensor.Spec{}, false
	}
	return v.value.Spec(), true
}

// Bytes returns the size of the value.
func (v *Variable) Bytes() int64 {
	spec, _ := v.Spec()
	return int64(max(spec.Shape.Len(), 0) * spec.DType.Size())
}

func (v *Variable) errUnset() error {
	return status.Errorf(status.FailedPrecondition, "variable %q has no value; run its initializer first", v.Name)
}

// Read puts a snapshot of the value in an empty slot.
func (v *Variable) Read(r *Run, slot *tensor.Dense) error {
	v.Mu.Lock()
	defer v.Mu.Unlock()
	if v.value == nil {
		return v.errUnset()
	}
	Share(slot, v.value)
	Header(slot).Buf = r.Arena.Lease(v.pins)
	return nil
}

// Snapshot returns the value, which no later write changes, and its version. The value is nil if there is none.
func (v *Variable) Snapshot() (*tensor.Dense, uint64) {
	v.Mu.Lock()
	defer v.Mu.Unlock()
	if v.value == nil {
		return nil, v.Version()
	}
	v.pins.Store(pinnedForGood)
	return Alias(v.value, mem.Constant), v.Version()
}

// pinnedForGood is a count that the leases outstanding can neither overflow nor bring to zero.
const pinnedForGood = 1 << 30

// Assign replaces the value with t's. It shares immutable memory and copies any other.
func (v *Variable) Assign(t *tensor.Dense) error {
	v.Mu.Lock()
	defer v.Mu.Unlock()
	if Header(t).Buf.Immutable() {
		v.replace(Alias(t, nil))
		v.pins.Store(pinnedForGood)
		return nil
	}
	if v.value != nil && v.pins.Load() == 0 && v.value.Len() == t.Len() && v.value.DType() == t.DType() {
		v.version.Add(1)
		SetDims(Header(v.value), t.Dims())
		return v.value.CopyFrom(t)
	}
	own, err := t.Clone()
	if err == nil {
		v.replace(own)
	}
	return err
}

func (v *Variable) replace(t *tensor.Dense) {
	v.value, v.pins = t, new(atomic.Int32)
	v.version.Add(1)
}

// Writable puts the value in an empty slot, to be changed in place. The caller holds Mu while it uses the slot.
func (v *Variable) Writable(slot *tensor.Dense) error {
	if v.value == nil {
		return v.errUnset()
	}
	if v.pins.Load() != 0 {
		own, err := v.value.Clone()
		if err != nil {
			return err
		}
		v.replace(own)
	}
	v.version.Add(1)
	Share(slot, v.value)
	Header(slot).Buf = mem.Borrowed
	return nil
}

// Deref puts what a ref edge refers to in an empty slot: a variable's value, or else the container and name of a
// resource, as TensorFlow 1 spells a handle.
func (r *Run) Deref(slot, ref *tensor.Dense) error {
	h := tensor.MustData[*tensor.Handle](ref)[0]
	if v, ok := h.Object.(*Variable); ok {
		return v.Read(r, slot)
	}
	Share(slot, tensor.Vector(h.Container, h.Name))
	return nil
}
