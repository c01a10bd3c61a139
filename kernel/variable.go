package kernel

import (
	"unsafe"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/tensor"
)

// A Variable is a tensor that outlives runs. A read is a snapshot that later writes do not change; a write is in
// place unless a snapshot is still in use.
type Variable struct {
	v invoke.Variable
}

func wrapVariable(v *invoke.Variable) *Variable { return (*Variable)(unsafe.Pointer(v)) }

// NewVariable returns a variable without a value, for [Find] to store.
func NewVariable(name string, dtype tensor.DType) *Variable {
	return wrapVariable(invoke.NewVariable(name, dtype))
}

// Var returns the variable behind input i, which is a ref edge or a resource handle.
func (c *Call) Var(i int) (*Variable, error) { return Resource[*Variable](c, i) }

// DType returns the dtype that the variable was created with.
func (v *Variable) DType() tensor.DType { return v.v.DType }

// Spec returns the dtype and shape of the value, and false if there is none yet.
func (v *Variable) Spec() (tensor.Spec, bool) { return v.v.Spec() }

// Ref returns the Object of a handle that leads straight to v, for ref edges and anonymous variables.
func (v *Variable) Ref() any { return &v.v }

// Read returns a read-only snapshot without copying, or FailedPrecondition if there is no value yet.
func (v *Variable) Read(c *Call) (*tensor.Dense, error) {
	slot := c.s.Run.Temp()
	return slot, v.v.Read(c.s.Run, slot)
}

// Assign replaces the value, and its shape, with t's. The caller has checked the dtype.
func (v *Variable) Assign(t *tensor.Dense) error { return v.v.Assign(t) }

// Edit locks the variables until the Func returns, and sets values[i] to the writable value of vars[i]. It returns
// FailedPrecondition if one has no value yet. A kernel calls it at most once, and no method of those variables
// afterwards.
func (c *Call) Edit(values []*tensor.Dense, vars ...*Variable) error {
	// Locking in one global order avoids deadlock, and takes a repeated variable once.
	for last := uint64(0); ; {
		var next *invoke.Variable
		for _, v := range vars {
			if v.v.Order > last && (next == nil || v.v.Order < next.Order) {
				next = &v.v
			}
		}
		if next == nil {
			break
		}
		c.s.Run.Hold(&next.Mu)
		last = next.Order
	}
	for i, v := range vars {
		values[i] = c.s.Run.Temp()
		if err := v.v.Writable(values[i]); err != nil {
			return err
		}
	}
	return nil
}
