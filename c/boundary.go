package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"os"
	"runtime/cgo"
	"runtime/debug"
	"unsafe"

	"github.com/weft/weft/status"
)

// report calls f, and sets st to its outcome. Every exported function runs inside report, [answer] or [shielded], so
// that no panic unwinds into C.
func report(st *C.TF_Status, f func() error) { setStatus(st, catch(f)) }

// answer is [report] for a function with a result, which is onError if it fails.
func answer[T any](st *C.TF_Status, onError T, f func() (T, error)) T {
	result := onError
	report(st, func() error {
		value, err := f()
		if err == nil {
			result = value
		}
		return err
	})
	return result
}

// quietly is [report] for a function that has no status. Standard error is the only place for its failures.
func quietly(f func() error) {
	if err := catch(f); err != nil {
		fmt.Fprintln(os.Stderr, "weft:", err)
	}
}

// shielded is [quietly] for a function with a result, which is zero if it panics.
func shielded[T any](f func() T) (result T) {
	quietly(func() error {
		result = f()
		return nil
	})
	return result
}

func catch(f func() error) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case misuse:
			err = p.error
		default:
			err = status.Errorf(status.Internal, "panic: %v\n%s", p, debug.Stack())
		}
	}()
	return f()
}

// A misuse is the panic for an argument that breaks the interface's rules, such as a NULL graph. It spares each
// function a check of each argument.
type misuse struct{ error }

// must ends the exported function that is running if an argument could not be read.
func must(err error) {
	if err != nil {
		panic(misuse{err})
	}
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

func setStatus(st *C.TF_Status, err error) {
	switch {
	case err != nil:
		message := C.CString(err.Error())
		C.TF_SetStatus(st, C.TF_Code(status.CodeOf(err)), message)
		C.free(unsafe.Pointer(message))
	case st != nil && st.code != C.TF_OK:
		C.TF_SetStatus(st, C.TF_OK, nil)
	}
}

// newObject returns an opaque C object that stands for value.
func newObject[Object any](value any) *Object {
	p := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(p) = cgo.NewHandle(value)
	return (*Object)(p)
}

// valueOf returns what an object stands for.
func valueOf[Value, Object any](object *Object) *Value {
	if object == nil {
		panic(misuse{invalid("a pointer to an object is NULL")})
	}
	return (*cgo.Handle)(unsafe.Pointer(object)).Value().(*Value)
}

// with calls f on what an object stands for, in a function that has neither a status nor a result.
func with[Value, Object any](object *Object, f func(*Value)) {
	quietly(func() error {
		f(valueOf[Value](object))
		return nil
	})
}

// deleteObject frees an object, which may be nil, after calling its value's release method if it has one.
func deleteObject[Object any](object *Object) {
	quietly(func() error {
		if object == nil {
			return nil
		}
		handle := *(*cgo.Handle)(unsafe.Pointer(object))
		if value, ok := handle.Value().(interface{ release() }); ok {
			value.release()
		}
		handle.Delete()
		C.free(unsafe.Pointer(object))
		return nil
	})
}
