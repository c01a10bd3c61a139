// Package kernel is the contract between the engine and the code that computes an op. Built-in ops and users' ops
// are written against the same one.
//
// A [Constructor] runs once for a node: it reads the attributes and returns a [Func]. The Func runs once for each
// execution of the node, on many goroutines at once, and reaches everything through its [Call].
//
// # Ownership
//
// The engine counts references to memory, so a kernel declares nothing about aliasing. It follows three rules:
//
//   - It writes only to tensors from [Call.Out], [Call.Reuse], [Call.Temp] and [Call.Edit], and to [Scratch].
//   - Tensors and slices from a Call are valid until the Func returns. To store one, it calls [Call.Keep].
//   - To output memory it did not allocate, it passes the tensor, or a view made by the tensor's own methods, to
//     [Call.Set]. A tensor made over a Call's slice with tensor.FromSlice would hide the owner.
package kernel

import (
	"slices"
	"sync"

	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// CPU is the device type of the built-in kernels.
const CPU = "CPU"

// A Def offers a kernel for the nodes of one op that meet its constraints.
type Def struct {
	Op string
	// Device is the device type. Empty means [CPU].
	Device string
	Types  []Constraint
	Flags  Flags
	New    Constructor
}

// A Constraint limits a type or list(type) attribute to some dtypes.
type Constraint struct {
	Attr    string
	Allowed []tensor.DType
}

// Flags tell the engine how a kernel behaves.
type Flags uint8

const (
	// Blocking marks a kernel that may wait for another op, as a dequeue does. It gets a goroutine of its own, and
	// must return once the call's context ends.
	Blocking Flags = 1 << iota
	// NoFold marks a kernel that must run every time although its op is not stateful, such as one that reads a file.
	NoFold
)

// A Constructor prepares the kernel for a node. Its error is reported by the runs that need the node.
type Constructor func(*Node) (Func, error)

// A Func computes a node's outputs. It must set every output that is used.
type Func func(*Call) error

// Matches reports whether a node with these attributes meets the constraints.
func (d *Def) Matches(attrs opdef.Attrs) bool {
	for _, c := range d.Types {
		if dtype := attrs.Type(c.Attr); dtype != tensor.Invalid && !slices.Contains(c.Allowed, dtype) {
			return false
		}
		for _, dtype := range attrs.Types(c.Attr) {
			if !slices.Contains(c.Allowed, dtype) {
				return false
			}
		}
	}
	return true
}

// A Node is what a [Constructor] knows of an operation. Its attributes have been validated and include defaults.
type Node struct {
	opdef.Attrs
	Name, Op, Device string
	Inputs, Outputs  []tensor.DType
	// Unused tells, for each output, that nothing reads it. It may be shorter than Outputs.
	Unused []bool
	// Store keeps what [State] returns. Without one, state lasts as long as the Func.
	Store *sync.Map
}

// Used reports whether anything reads output o. A kernel need not set the others.
func (n *Node) Used(o int) bool { return o >= len(n.Unused) || !n.Unused[o] }

// State returns the value that belongs to this node in this session, such as a random stream, and calls create if
// there is none yet. It outlives the Func, and concurrent runs share it.
func State[T any](n *Node, create func() *T) *T {
	if n.Store == nil {
		return create()
	}
	type key struct{ name, op string }
	found, ok := n.Store.Load(key{n.Name, n.Op})
	if !ok {
		found, _ = n.Store.LoadOrStore(key{n.Name, n.Op}, create())
	}
	return found.(*T)
}

var registered struct {
	sync.RWMutex
	defs []Def
}

// Register adds a kernel to the process. Sessions prefer it to built-in kernels and to those registered before it.
func Register(def Def) error {
	if def.Op == "" || def.New == nil {
		return status.Errorf(status.InvalidArgument, "a kernel needs an op name and a constructor")
	}
	if def.Device == "" {
		def.Device = CPU
	}
	registered.Lock()
	defer registered.Unlock()
	registered.defs = append(registered.defs, def)
	return nil
}

// Registered returns the kernels given to [Register], oldest first. The caller must not change them.
func Registered() []Def {
	registered.RLock()
	defer registered.RUnlock()
	return slices.Clip(registered.defs)
}
