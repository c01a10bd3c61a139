// Package status gives errors TensorFlow's canonical codes.
//
// A [Code] is itself an error, so callers test for one with the standard library:
//
//	if errors.Is(err, status.InvalidArgument) { ... }
package status

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
)

// Code classifies an error. Its numbers are those of TensorFlow's TF_Code and of gRPC.
type Code int

// The canonical codes.
const (
	OK Code = iota
	Cancelled
	Unknown
	InvalidArgument
	DeadlineExceeded
	NotFound
	AlreadyExists
	PermissionDenied
	ResourceExhausted
	FailedPrecondition
	Aborted
	OutOfRange
	Unimplemented
	Internal
	Unavailable
	DataLoss
	Unauthenticated
)

var names = [...]string{
	"OK", "Cancelled", "Unknown", "InvalidArgument", "DeadlineExceeded", "NotFound", "AlreadyExists",
	"PermissionDenied", "ResourceExhausted", "FailedPrecondition", "Aborted", "OutOfRange", "Unimplemented",
	"Internal", "Unavailable", "DataLoss", "Unauthenticated",
}

// String returns the name of the code's constant.
func (c Code) String() string {
	if c < 0 || int(c) >= len(names) {
		return "Code(" + strconv.Itoa(int(c)) + ")"
	}
	return names[c]
}

// Error makes a code a target for [errors.Is].
func (c Code) Error() string { return c.String() }

type coded struct {
	code Code
	err  error
}

func (e *coded) Error() string { return e.err.Error() }
func (e *coded) Unwrap() error { return e.err }

func (e *coded) Is(target error) bool {
	code, ok := target.(Code)
	return ok && code == e.code
}

// Errorf returns an error with the given code. It formats as [fmt.Errorf] does, %w included.
func Errorf(code Code, format string, args ...any) error {
	return &coded{code, fmt.Errorf(format, args...)}
}

// Wrapf puts context before err's message, as "context: message", and keeps its code. It returns nil for nil.
func Wrapf(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return &coded{CodeOf(err), fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)}
}

// Convert returns err with the code that [CodeOf] finds for it, so that [errors.Is] matches that code.
// It returns nil for nil.
func Convert(err error) error {
	if code := CodeOf(err); code != OK && !errors.Is(err, code) {
		return &coded{code, err}
	}
	return err
}

// CodeOf returns the outermost code in err's chain. The errors of packages context and io/fs have their natural
// codes, nil is OK, and anything else is Unknown.
func CodeOf(err error) Code {
	if err == nil {
		return OK
	}
	if e, ok := errors.AsType[*coded](err); ok {
		return e.code
	}
	if code, ok := errors.AsType[Code](err); ok {
		return code
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Cancelled
	case errors.Is(err, context.DeadlineExceeded):
		return DeadlineExceeded
	case errors.Is(err, fs.ErrNotExist):
		return NotFound
	case errors.Is(err, fs.ErrExist):
		return AlreadyExists
	case errors.Is(err, fs.ErrPermission):
		return PermissionDenied
	case errors.Is(err, fs.ErrInvalid):
		return InvalidArgument
	}
	return Unknown
}
