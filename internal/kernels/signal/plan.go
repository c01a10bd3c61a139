package signal

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/weft/weft/internal/par"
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

func unitRoots(team *par.Team, count, n int) []complex128 {
	roots := par.Make[complex128](team, count)
	for k := range team.Each(count, 1) {
		roots[k] = unitRoot(k, n)
	}
	return roots
}

func newPlan(team *par.Team, n int) *plan {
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
		p.roots = unitRoots(team, n, n)
		return p
	}
	size := 1 << bits.Len(uint(2*n-2))
	p.padded, p.chirp, p.filter = newPlan(team, size), par.Make[complex128](team, n), par.Make[complex128](team, size)
	square := 0
	for k := range team.Each(n, 1) {
		p.chirp[k], square = unitRoot(square, 2*n), (square+2*k+1)%(2*n)
		p.filter[k] = cmplx.Conj(p.chirp[k]) / complex(float64(size), 0)
		p.filter[(size-k)%size] = p.filter[k]
	}
	p.padded.transform(team, p.filter, par.Make[complex128](team, size))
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
func (p *plan) transform(team *par.Team, x, work []complex128) {
	if p.padded != nil {
		p.convolve(team, x, work[:p.padded.n], work[p.padded.n:])
		return
	}
	src, dst, stride := x, work[:p.n], 1
	for _, radix := range p.radices {
		for lo, hi := range team.Spans(p.n / radix) {
			switch radix {
			case 2:
				p.pass2(dst, src, stride, lo, hi)
			case 4:
				p.pass4(dst, src, stride, lo, hi)
			default:
				p.passOdd(dst, src, stride, lo, hi, radix)
			}
		}
		src, dst, stride = dst, src, stride*radix
	}
	if len(p.radices)%2 == 1 {
		for lo, hi := range team.Spans(p.n) {
			copy(x[lo:hi], src[lo:hi])
		}
	}
}

func (p *plan) convolve(team *par.Team, x, line, work []complex128) {
	for k := range team.Each(p.n, 1) {
		line[k] = x[k] * p.chirp[k]
	}
	clear(line[p.n:])
	p.padded.transform(team, line, work)
	for k := range team.Each(len(line), 1) {
		line[k] = cmplx.Conj(line[k] * p.filter[k])
	}
	p.padded.transform(team, line, work)
	for k := range team.Each(p.n, 1) {
		x[k] = cmplx.Conj(line[k]) * p.chirp[k]
	}
}

// A pass combines elements that are n/radix apart, for stride interleaved transforms at once. It handles the
// groups that start from lo to below hi.

func (p *plan) pass2(dst, src []complex128, stride, lo, hi int) {
	half := p.n / 2
	for i := lo - lo%stride; i < hi; i += stride {
		w := p.roots[i]
		for j, end := max(i, lo), min(i+stride, hi); j < end; j++ {
			a, b := src[j], src[j+half]
			dst[i+j], dst[i+j+stride] = a+b, (a-b)*w
		}
	}
}

func timesMinusI(x complex128) complex128 { return complex(imag(x), -real(x)) }

func scaled(x complex128, by float64) complex128 { return complex(real(x)*by, imag(x)*by) }

func (p *plan) pass4(dst, src []complex128, stride, lo, hi int) {
	quarter := p.n / 4
	as, bs, cs, ds := src[:quarter], src[quarter:][:quarter], src[2*quarter:][:quarter], src[3*quarter:][:quarter]
	for i := lo - lo%stride; i < hi; i += stride {
		w1, w2, w3 := p.roots[i], p.roots[2*i], p.roots[3*i]
		for j, end := max(i, lo), min(i+stride, hi); j < end; j++ {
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
func (p *plan) passOdd(dst, src []complex128, stride, lo, hi, radix int) {
	part := p.n / radix
	var sums, gaps [maxRadix/2 + 1]complex128
	for i := lo - lo%stride; i < hi; i += stride {
		for j, end := max(i, lo), min(i+stride, hi); j < end; j++ {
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
