package graph

import (
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// maxStack is how many calls an operation remembers of those that created it.
const maxStack = 24

func callers() []uintptr {
	var stack [maxStack]uintptr
	return slices.Clone(stack[:runtime.Callers(3, stack[:])])
}

// moduleDir is what the names of Weft's source files begin with.
var moduleDir = sync.OnceValue(func() string {
	_, file, _, _ := runtime.Caller(0)
	return path.Dir(path.Dir(file)) + "/"
})

// isLibrary reports whether a frame is Weft's own or the runtime's, and so of no use in finding a mistake.
func isLibrary(frame runtime.Frame) bool {
	if file, ok := strings.CutPrefix(frame.File, moduleDir()); ok {
		return !strings.HasSuffix(file, "_test.go") && !strings.HasPrefix(file, "examples/")
	}
	return strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(path.Base(frame.File), "_cgo_")
}

// Stack returns the calls that created op, innermost first, without Weft's own. It is empty for an imported operation.
func (op *Operation) Stack() []runtime.Frame {
	var stack []runtime.Frame
	frames := runtime.CallersFrames(op.stack)
	for more := len(op.stack) > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !isLibrary(frame) {
			stack = append(stack, frame)
		}
	}
	return stack
}

// Site returns the file and line that created op, as "model.go:41", or "" if there are none.
func (op *Operation) Site() string {
	stack := op.Stack()
	if len(stack) == 0 {
		return ""
	}
	return path.Base(stack[0].File) + ":" + strconv.Itoa(stack[0].Line)
}
