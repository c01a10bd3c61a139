package par

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/mem"
)

// spanLength is how many elements simple work gets through in well under a millisecond.
const spanLength = 1 << 16

// An abandoned is the panic that leaves the work of a run that has ended.
type abandoned struct{ err error }

// Check abandons the caller, by a panic, once the team's context has ended. It suits serial algorithms that are too
// deep to hand an error up, and hold no lock. [Team.For] and the engine turn the panic into the context's error.
// A nil team never ends.
func (t *Team) Check() {
	if t == nil {
		return
	}
	if err := t.Err(); err != nil {
		panic(abandoned{err})
	}
}

// Make returns n zeros. Like [Team.Check], it abandons the caller if the context ends while it waits for them.
func Make[T any](t *Team, n int) []T {
	if t == nil {
		return make([]T, n)
	}
	var element T
	zeros, err := mem.Await(t.ctx, n*int(unsafe.Sizeof(element)), func(n int) []T { return make([]T, n) }, n)
	if err != nil {
		panic(abandoned{err})
	}
	return zeros
}

// Abandoned returns the context's error if a recovered value came from [Team.Check], and otherwise nil.
func Abandoned(recovered any) error {
	a, _ := recovered.(abandoned)
	return a.err
}

// Spans yields consecutive ranges that cover [0, n), and calls [Team.Check] between them.
func (t *Team) Spans(n int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for lo := 0; lo < n && yield(lo, min(lo+spanLength, n)); lo += spanLength {
			if n-lo > spanLength {
				t.Check()
			}
		}
	}
}

// Each yields the integers from 0 to below n, each of which stands for work on width elements, and calls [Team.Check]
// now and then.
func (t *Team) Each(n, width int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, done := 0, 0; i < n && yield(i); i++ {
			if done += width; done >= spanLength {
				done = 0
				t.Check()
			}
		}
	}
}

// Sort is [slices.SortFunc], and calls [Team.Check] now and then.
func Sort[T any](t *Team, list []T, compare func(a, b T) int) {
	const poll = spanLength / 4
	if len(list) < poll {
		slices.SortFunc(list, compare)
		return
	}
	steps := 0
	slices.SortFunc(list, func(a, b T) int {
		if steps++; steps%poll == 0 {
			t.Check()
		}
		return compare(a, b)
	})
}
