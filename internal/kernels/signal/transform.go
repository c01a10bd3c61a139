package signal

import (
	"math/bits"
	"math/cmplx"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/kernel"
)

// A direction is one of the four transforms along an axis.
type direction int

const (
	forward  direction = iota
	inverse            // divides by the length
	fromReal           // gives the first n/2+1 frequencies
	toReal             // inverts fromReal, ignoring the imaginary parts that a real signal cannot have
)

// A transform is a plan for one direction. It computes a real signal of even length as a complex one of half that.
type transform struct {
	direction direction
	n         int
	plan      *plan
	twists    []complex128
}

// planBytes bounds the memory of a plan, for each element of its length.
const planBytes = 16 * 16

// transformFor returns a transform of positive length n. The node remembers those that it last used.
func transformFor(c *kernel.Call, d direction, n int) (*transform, error) {
	recent := kernel.Local[[4]*transform](c)
	for _, t := range recent {
		if t != nil && t.direction == d && t.n == n {
			return t, nil
		}
	}
	if err := budget.Admit(n, planBytes); err != nil {
		return nil, err
	}
	t, team := &transform{direction: d, n: n}, table.Team(c)
	if d >= fromReal && n%2 == 0 {
		t.plan, t.twists = newPlan(team, n/2), unitRoots(team, n/4+1, n)
	} else {
		t.plan = newPlan(team, n)
	}
	copy(recent[1:], recent[:])
	recent[0] = t
	return t, nil
}

// lengths returns how many elements the transform reads and writes.
func (t *transform) lengths() (in, out int) {
	switch t.direction {
	case fromReal:
		return t.n, t.n/2 + 1
	case toReal:
		return t.n/2 + 1, t.n
	}
	return t.n, t.n
}

// space returns the length of the buffer that apply needs.
func (t *transform) space() int { return t.n + t.plan.work() }

// cost returns the rough nanoseconds that apply takes.
func (t *transform) cost() int { return 2 * t.plan.work() * (bits.Len(uint(t.n)) + 2) }

// apply transforms the start of buffer in place. Real numbers are held as complex ones.
func (t *transform) apply(team *par.Team, buffer []complex128) {
	x, work := buffer[:t.n], buffer[t.n:]
	switch {
	case t.twists != nil && t.direction == fromReal:
		t.realForward(team, x, work)
	case t.twists != nil:
		t.realInverse(team, x, work)
	case t.direction == forward || t.direction == fromReal:
		t.plan.transform(team, x, work)
	default:
		for k := 1; t.direction == toReal && 2*k < t.n; k++ {
			x[t.n-k] = cmplx.Conj(x[k])
		}
		t.invert(team, x, work)
	}
}

func (t *transform) invert(team *par.Team, x, work []complex128) {
	for k := range team.Each(len(x), 1) {
		x[k] = cmplx.Conj(x[k])
	}
	t.plan.transform(team, x, work)
	factor := 1 / float64(len(x))
	for k := range team.Each(len(x), 1) {
		x[k] = scaled(cmplx.Conj(x[k]), factor)
	}
}

func (t *transform) realForward(team *par.Team, x, work []complex128) {
	half := t.n / 2
	for k := range team.Each(half, 1) {
		x[k] = complex(real(x[2*k]), real(x[2*k+1]))
	}
	t.plan.transform(team, x[:half], work)
	x[half] = x[0]
	for k := range team.Each(len(t.twists), 1) {
		a, b, w := x[k], cmplx.Conj(x[half-k]), t.twists[k]
		even, odd := scaled(a+b, 0.5), scaled(timesMinusI(a-b), 0.5)*w
		x[k], x[half-k] = even+odd, cmplx.Conj(even-odd)
	}
}

func (t *transform) realInverse(team *par.Team, x, work []complex128) {
	half := t.n / 2
	x[0], x[half] = complex(real(x[0]), 0), complex(real(x[half]), 0)
	for k := range team.Each(len(t.twists), 1) {
		a, b, w := x[k], cmplx.Conj(x[half-k]), t.twists[k]
		even, odd := scaled(a+b, 0.5), scaled(timesMinusI(b-a), 0.5)*cmplx.Conj(w)
		x[k], x[half-k] = even+odd, cmplx.Conj(even-odd)
	}
	t.invert(team, x[:half], work)
	for k := half - 1; k >= 0; k-- {
		x[2*k], x[2*k+1] = complex(real(x[k]), 0), complex(imag(x[k]), 0)
	}
}
