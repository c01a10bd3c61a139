package invoke

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Info is what all calls of one step share.
type Info struct {
	Outputs []tensor.DType
	// Dying tells, for each input, that no later step reads its slot. It may be shorter than the inputs.
	Dying []bool
	// Derived keeps the step's packed weights alive.
	Derived DerivedSet
}

// A Call is the layout of kernel.Call: one step's view of one run.
type Call struct {
	Run       *Run
	Info      *Info
	Ins, Outs []*tensor.Dense
	// Local is the kernel's own, from call to call.
	Local any
	// Nested holds the calls through which this kernel runs others.
	Nested []*Call
}

// Recovered turns the value of a recovered panic into an Internal error that names where it happened, unless it
// is a cancellation. It must be called from the deferred function.
func Recovered(value any) error {
	if err := par.Abandoned(value); err != nil {
		return err
	}
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	var sites []string
	for more := true; more && len(sites) < 3; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			sites = append(sites, fmt.Sprintf("%s:%d", frame.File[strings.LastIndexByte(frame.File, '/')+1:], frame.Line))
		}
	}
	return status.Errorf(status.Internal, "panic at %s: %v", strings.Join(sites, ", from "), value)
}
