package random

import (
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A truncator draws from normal distributions cut to intervals, by Robert's methods (1995). It reads one stream from
// start to end, so it runs on one worker.
type truncator struct {
	c               *kernel.Call
	gen             philox.Generator
	uniform, normal func(gen philox.Generator) []float64
	accepted        []float64
	rounds          int
}

func newTruncator(c *kernel.Call, gen philox.Generator, dtype tensor.DType) *truncator {
	return &truncator{c: c, gen: gen, uniform: widened(uniform, dtype), normal: widened(normal, dtype)}
}

// widened returns a function that makes one group of a distribution in float64. The next call overwrites it.
func widened(d distribution, dtype tensor.DType) func(philox.Generator) []float64 {
	narrow, wide := d(dtype)
	var single [4]float32
	var double [4]float64
	return func(gen philox.Generator) []float64 {
		if dtype == tensor.Float64 {
			wide.draw(double[:2], gen)
			return double[:2]
		}
		narrow.draw(single[:], gen)
		convert(double[:], single[:])
		return double[:]
	}
}

func (t *truncator) next(group func(philox.Generator) []float64) []float64 {
	gen := t.gen
	t.gen = gen.Skip(1)
	return group(gen)
}

func (t *truncator) acceptIf(ok bool, z float64) {
	if ok {
		t.accepted = append(t.accepted, z)
	}
}

// propose draws one group of candidates for the standard normal distribution on [lo, hi], and keeps those accepted.
func (t *truncator) propose(lo, hi float64) {
	const wide = 1.3 // From this far past the mean, about half of all normal numbers fall inside.
	t.accepted = t.accepted[:0]
	if lo < -wide && hi >= 0 || hi > wide && lo <= 0 {
		for _, z := range t.next(t.normal) {
			t.acceptIf(lo <= z && z <= hi, z)
		}
		return
	}
	root := math.Sqrt(lo*lo + 4)
	if hi-lo < 2*math.Exp(0.5+lo*(lo-root)/4)/(lo+root) {
		var places [4]float64
		copy(places[:], t.next(t.uniform))
		for i, u := range t.next(t.uniform) {
			z, peak := lo+places[i]*(hi-lo), max(lo, 0)
			t.acceptIf(u <= math.Exp((peak*peak-z*z)/2), z)
		}
		return
	}
	rate := (lo + root) / 2
	for pairs := t.next(t.uniform); len(pairs) > 0; pairs = pairs[2:] {
		z := lo - math.Log(pairs[0])/rate
		gap := rate - z
		if lo >= rate {
			gap = lo - rate
		}
		t.acceptIf(pairs[1] <= math.Exp(-gap*gap/2) && z < hi, z)
	}
}

// fill draws count numbers into out, stride apart.
func (t *truncator) fill(out []float64, count, stride int, mean, deviation, lo, hi float64) error {
	if !(deviation > 0 && lo < hi) || math.IsInf(lo, 0) && math.IsInf(hi, 0) {
		return args.Invalid("a truncated normal needs stddev > 0 and minval < maxval, one of them finite, not %v, %v and %v",
			deviation, lo, hi)
	}
	if math.IsInf(lo, -1) || hi < mean { // The methods expect the tail on the right.
		lo, hi, deviation = hi, lo, -deviation
	}
	lo, hi = (lo-mean)/deviation, (hi-mean)/deviation
	for done, failures := 0, 0; done < count; failures++ {
		if failures > maxAttempts {
			return status.Errorf(status.Internal, "no sample was found between %v and %v deviations from the mean", lo, hi)
		}
		if t.rounds++; t.rounds%4096 == 0 && t.c.Err() != nil {
			return t.c.Err()
		}
		t.propose(lo, hi)
		for _, z := range t.accepted[:min(len(t.accepted), count-done)] {
			out[done*stride] = mean + z*deviation
			done, failures = done+1, 0
		}
	}
	return nil
}

// batchedTruncatedNormal takes parameters that are scalars, or have an element for each index of the first axis.
func batchedTruncatedNormal(c *kernel.Call, s *source) error {
	const scalarBatch = 100
	out, err := s.output(c)
	if err != nil {
		return err
	}
	if out.Rank() == 0 {
		return args.Invalid("shape must have at least one size, the batch")
	}
	var parameters [4][]float64
	size, scalars := out.Len()/max(out.Dim(0), 1), true
	for i := range parameters {
		in := c.In(s.parameters + i)
		if in.Rank() > 1 || in.Len() != 1 && in.Len() != out.Dim(0) {
			return args.Invalid("input %d must be a scalar or have shape [%d], not %v",
				s.parameters+i, out.Dim(0), in.Shape())
		}
		scalars = scalars && in.Rank() == 0
		if parameters[i], err = toFloat64(c, in); err != nil {
			return err
		}
	}
	values, err := kernel.Scratch[float64](c, out.Len())
	if err != nil || len(values) == 0 {
		return err
	}
	if scalars {
		size = scalarBatch
	}
	batches := (len(values) + size - 1) / size
	gen, err := s.reserve(c, batches*2*maxAttempts*(size+3)/4)
	t := newTruncator(c, gen, out.DType())
	for b := 0; b < batches && err == nil; b++ {
		at := func(i int) float64 { return parameters[i][b%len(parameters[i])] }
		err = t.fill(values[b*size:], min(size, len(values)-b*size), 1, at(0), at(1), at(2), at(3))
	}
	if err != nil {
		return err
	}
	return fromFloat64(c, out, values)
}

// broadcastTruncatedNormal takes parameters that broadcast to the last axes of the result.
func broadcastTruncatedNormal(c *kernel.Call, s *source) error {
	g, err := newGrid(c, s, inShape)
	if err != nil {
		return err
	}
	gen, err := s.reserve(c, 0)
	t, p := newTruncator(c, gen, g.out.DType()), g.parameters
	for col := 0; col < g.cols && err == nil; col++ {
		err = t.fill(g.values[col:], g.rows, g.cols, p[0][col], p[1][col], p[2][col], p[3][col])
	}
	if err != nil {
		return err
	}
	return fromFloat64(c, g.out, g.values)
}
