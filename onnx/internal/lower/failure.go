package lower

import (
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/status"
)

// A failure is the panic that abandons a translation.
type failure struct{ err error }

// fail abandons the translation, which lets lowerings read as formulas. Every entry to the package defers [catch].
func fail(err error) { panic(failure{err}) }

func check(err error) {
	if err != nil {
		fail(status.Convert(err))
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func invalid(format string, args ...any) {
	fail(status.Errorf(status.InvalidArgument, format, args...))
}

func unimplemented(format string, args ...any) {
	fail(status.Errorf(status.Unimplemented, format, args...))
}

func exhausted(format string, args ...any) {
	fail(status.Errorf(status.ResourceExhausted, format, args...))
}

// catch turns a panic into *err.
func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case failure:
		*err = caught.err
	default:
		*err = invoke.Recovered(caught)
	}
}

// within calls f, and says in its failure what it was working on.
func within(kind, name string, f func()) {
	var err error
	func() {
		defer catch(&err)
		f()
	}()
	check(status.Wrapf(err, "%s %q", kind, name))
}
