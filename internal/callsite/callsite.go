// Package callsite finds the place in a user's program that called into Weft.
package callsite

import (
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// maxDepth is how many calls a Stack remembers.
const maxDepth = 24

// Stack is a list of return addresses. Recording one is cheap; names are looked up only when they are asked for.
type Stack []uintptr

// Here returns the calls that led to its caller.
func Here() Stack {
	var stack [maxDepth]uintptr
	return slices.Clone(stack[:runtime.Callers(3, stack[:])])
}

// moduleDir is what the names of Weft's source files begin with.
var moduleDir = sync.OnceValue(func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(path.Dir(file), "internal/callsite")
})

// isLibrary reports whether a frame is Weft's own or the runtime's, and so of no use in finding a mistake.
func isLibrary(frame runtime.Frame) bool {
	if file, ok := strings.CutPrefix(frame.File, moduleDir()); ok {
		return !strings.HasSuffix(file, "_test.go") && !strings.HasPrefix(file, "examples/")
	}
	return strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(path.Base(frame.File), "_cgo_")
}

// Frames returns the user's calls, innermost first.
func (s Stack) Frames() []runtime.Frame {
	var user []runtime.Frame
	frames := runtime.CallersFrames(s)
	for more := len(s) > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !isLibrary(frame) {
			user = append(user, frame)
		}
	}
	return user
}

// Site returns the file and line of the user's innermost call, as "model.go:41", or "" if there is none.
func (s Stack) Site() string {
	frames := s.Frames()
	if len(frames) == 0 {
		return ""
	}
	return path.Base(frames[0].File) + ":" + strconv.Itoa(frames[0].Line)
}
