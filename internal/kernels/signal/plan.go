package signal

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/kernel"
)

// maxRadix is the largest prime factor that a plan handles directly.
const maxRadix = 31

// A plan computes the discrete Fourier transform of one length in O(n log n): by Stockham's algorithm if the length
// has only small factors, and otherwise as Bluestein's convolution. It is immutable.
type plan struct {
	n       int
	radices []int
	roots   []complex128 // exp(−2πik/n)

	padded        *plan
	chirp, filter []complex128
}

func unitRoot(k, n int) complex128 {
	if 4*k%n == 0 { // These are exact, and so keep zeros in the spectra of simple signals.
		return [4]complex128{1, -1i, -1, 1i}[4*k/n]
	}
	return cmplx.Rect(1, -2*math.Pi*float64(k)/float64(n))
}

func unitRoots(count, n int) []complex128 {
	roots := make([]complex128, count)
	for k := range roots {
		roots[k] = unitRoot(k, n)
	}
	return roots
}

func newPlan(n int) *plan {
	p, rest := &plan{n: n}, n
	for ; rest%4 == 0; rest /= 4 {
		p.radices = append(p.radices, 4)
	}
	for radix := 2; radix <= maxRadix; radix++ {
		for ; rest%radix == 0; rest /= radix {
			p.radices = append(p.radices, radix)
		}
	}
	if rest == 1 {
		p.roots = unitRoots(n, n)
		return p
	}
	size := 1 << bits.Len(uint(2*n-2))
	p.padded, p.chirp, p.filter = newPlan(size), make([]complex128, n), make([]complex128, size)
	for k, square := 0, 0; k < n; k, square = k+1, (square+2*k+1)%(2*n) {
		p.chirp[k] = unitRoot(square, 2*n)
		p.filter[k] = cmplx.Conj(p.chirp[k]) / complex(float64(size), 0)
		p.filter[(size-k)%size] = p.filter[k]
	}
	p.padded.transform(p.filter, make([]complex128, size))
	return p
}

// work returns how much scratch the transform needs.
func (p *plan) work() int {
	if p.padded != nil {
		return 2 * p.padded.n
	}
	return p.n
}

// transform overwrites x with its spectrum.
func (p *plan) transform(x, work []complex128) {
	if p.padded != nil {
		p.convolve(x, work[:p.padded.n], work[p.padded.n:])
		return
	}
	src, dst, stride := x, work[:p.n], 1
	for _, radix := range p.radices {
		switch radix {
		case 2:
			p.pass2(dst, src, stride)
		case 4:
			p.pass4(dst, src, stride)
		default:
			p.passOdd(dst, src, stride, radix)
		}
		src, dst, stride = dst, src, stride*radix
	}
	if len(p.radices)%2 == 1 {
		copy(x, src)
	}
}

func (p *plan) convolve(x, line, work []complex128) {
	for k, w := range p.chirp {
		line[k] = x[k] * w
	}
	clear(line[p.n:])
	p.padded.transform(line, work)
	for k, w := range p.filter {
		line[k] = cmplx.Conj(line[k] * w)
	}
	p.padded.transform(line, work)
	for k, w := range p.chirp {
		x[k] = cmplx.Conj(line[k]) * w
	}
}

// A pass combines elements that are n/radix apart, for stride interleaved transforms at once.

func (p *plan) pass2(dst, src []complex128, stride int) {
	half := p.n / 2
	for i := 0; i < half; i += stride {
		w := p.roots[i]
		for j := i; j < i+stride; j++ {
			a, b := src[j], src[j+half]
			dst[i+j], dst[i+j+stride] = a+b, (a-b)*w
		}
	}
}

func timesMinusI(x complex128) complex128 { return complex(imag(x), -real(x)) }

func scaled(x complex128, by float64) complex128 { return complex(real(x)*by, imag(x)*by) }

func (p *plan) pass4(dst, src []complex128, stride int) {
	quarter := p.n / 4
	as, bs, cs, ds := src[:quarter], src[quarter:][:quarter], src[2*quarter:][:quarter], src[3*quarter:][:quarter]
	for i := 0; i < quarter; i += stride {
		w1, w2, w3 := p.roots[i], p.roots[2*i], p.roots[3*i]
		for j := i; j < i+stride; j++ {
			a, b, c, d := as[j], bs[j], cs[j], ds[j]
			evenSum, evenGap, oddSum, oddGap := a+c, a-c, b+d, timesMinusI(b-d)
			k := 3*i + j
			dst[k] = evenSum + oddSum
			dst[k+stride] = (evenGap + oddGap) * w1
			dst[k+2*stride] = (evenSum - oddSum) * w2
			dst[k+3*stride] = (evenGap - oddGap) * w3
		}
	}
}

// passOdd halves the work of a plain transform by pairing inputs t and radix−t, whose roots are conjugates.
func (p *plan) passOdd(dst, src []complex128, stride, radix int) {
	part := p.n / radix
	var sums, gaps [maxRadix/2 + 1]complex128
	for i := 0; i < part; i += stride {
		for j := i; j < i+stride; j++ {
			total, out := src[j], dst[(radix-1)*i+j:]
			for t := 1; 2*t < radix; t++ {
				a, b := src[j+t*part], src[j+(radix-t)*part]
				sums[t], gaps[t], total = a+b, timesMinusI(b-a), total+a+b
			}
			out[0] = total
			for k := 1; 2*k < radix; k++ {
				even, odd := src[j], complex128(0)
				for t, angle := 1, 0; 2*t < radix; t++ {
					if angle += k * part; angle >= p.n {
						angle -= p.n
					}
					even, odd = even+scaled(sums[t], real(p.roots[angle])), odd+scaled(gaps[t], imag(p.roots[angle]))
				}
				out[k*stride], out[(radix-k)*stride] = (even+odd)*p.roots[k*i], (even-odd)*p.roots[(radix-k)*i]
			}
		}
	}
}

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
	t := &transform{direction: d, n: n}
	if d >= fromReal && n%2 == 0 {
		t.plan, t.twists = newPlan(n/2), unitRoots(n/4+1, n)
	} else {
		t.plan = newPlan(n)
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
func (t *transform) apply(buffer []complex128) {
	x, work := buffer[:t.n], buffer[t.n:]
	switch {
	case t.twists != nil && t.direction == fromReal:
		t.realForward(x, work)
	case t.twists != nil:
		t.realInverse(x, work)
	case t.direction == forward || t.direction == fromReal:
		t.plan.transform(x, work)
	default:
		for k := 1; t.direction == toReal && 2*k < t.n; k++ {
			x[t.n-k] = cmplx.Conj(x[k])
		}
		t.invert(x, work)
	}
}

func (t *transform) invert(x, work []complex128) {
	for k, v := range x {
		x[k] = cmplx.Conj(v)
	}
	t.plan.transform(x, work)
	factor := 1 / float64(len(x))
	for k, v := range x {
		x[k] = scaled(cmplx.Conj(v), factor)
	}
}

func (t *transform) realForward(x, work []complex128) {
	half := t.n / 2
	for k := range half {
		x[k] = complex(real(x[2*k]), real(x[2*k+1]))
	}
	t.plan.transform(x[:half], work)
	x[half] = x[0]
	for k, w := range t.twists {
		a, b := x[k], cmplx.Conj(x[half-k])
		even, odd := scaled(a+b, 0.5), scaled(timesMinusI(a-b), 0.5)*w
		x[k], x[half-k] = even+odd, cmplx.Conj(even-odd)
	}
}

func (t *transform) realInverse(x, work []complex128) {
	half := t.n / 2
	x[0], x[half] = complex(real(x[0]), 0), complex(real(x[half]), 0)
	for k, w := range t.twists {
		a, b := x[k], cmplx.Conj(x[half-k])
		even, odd := scaled(a+b, 0.5), scaled(timesMinusI(b-a), 0.5)*cmplx.Conj(w)
		x[k], x[half-k] = even+odd, cmplx.Conj(even-odd)
	}
	t.invert(x[:half], work)
	for k := half - 1; k >= 0; k-- {
		x[2*k], x[2*k+1] = complex(real(x[k]), 0), complex(imag(x[k]), 0)
	}
}
