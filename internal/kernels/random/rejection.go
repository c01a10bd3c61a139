package random

import (
	"math"

	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// maxAttempts ends a rejection loop that parameters out of range would keep going for ever.
const maxAttempts = 1000

// perSample makes the sampler of a distribution with one parameter.
func perSample(where placement, draw func(gen philox.Generator, parameter float64, dtype tensor.DType) float64) sampler {
	return func(c *kernel.Call, s *source) error {
		g, err := newGrid(c, s, where)
		if err != nil {
			return err
		}
		gen, err := s.reserve(c, g.out.Len()*blocksPerSample)
		if err != nil {
			return err
		}
		return g.fill(c, func(col, place int) float64 {
			return draw(gen.Skip(place*blocksPerSample), g.parameters[0][col], g.out.DType())
		})
	}
}

func gamma(where placement) sampler { return perSample(where, drawGamma) }

// drawGamma is the method of Marsaglia and Tsang (2000).
func drawGamma(gen philox.Generator, alpha float64, _ tensor.DType) float64 {
	r := draws{gen: gen}
	if math.Abs(alpha-1) < 0x1p-52 {
		return -math.Log(1 - r.uniform())
	}
	d := alpha - 1.0/3
	if alpha < 1 {
		d = alpha + 2.0/3
	}
	spread := 1.0 / 3 / math.Sqrt(d)
	for range maxAttempts {
		x := r.normal()
		v := 1 + spread*x
		if v <= 0 {
			continue
		}
		v *= v * v
		if u := r.uniform(); u < 1-0.0331*x*x*x*x || math.Log(u) < x*x/2+d*(1-v+math.Log(v)) {
			if alpha < 1 {
				return d * v * math.Pow(r.uniform(), 1/alpha)
			}
			return d * v
		}
	}
	return math.NaN()
}

// Below smallMean, counting events one by one beats rejection.
const smallMean = 10

func poisson(where placement) sampler { return perSample(where, drawPoisson) }

// drawPoisson is Knuth's method for small rates, and otherwise Hörmann's transformed rejection (1993). A count that
// the dtype cannot hold is drawn again, and in the end saturates.
func drawPoisson(gen philox.Generator, rate float64, dtype tensor.DType) float64 {
	r, limit := draws{gen: gen}, largest(dtype)
	if math.IsNaN(rate) || math.IsInf(rate, 1) && dtype.IsFloat() {
		return rate
	}
	if rate < smallMean {
		count, end := 0.0, math.Exp(-rate)
		for product := r.uniform(); product > end; product *= r.uniform() {
			count++
		}
		return count
	}
	b := 0.931 + 2.53*math.Sqrt(rate)
	a, scale, squeeze := 0.02483*b-0.059, 1.1239+1.1328/(b-3.4), 0.9277-3.6224/(b-2)
	for range maxAttempts {
		u, v := r.uniform()-0.5, r.uniform()
		edge := 0.5 - math.Abs(u)
		k := math.Floor((2*a/edge+b)*u + rate + 0.43)
		if !(k >= 0 && k <= limit) || edge < 0.013 && v > edge {
			continue
		}
		if edge >= 0.07 && v <= squeeze {
			return k
		}
		if logFactorial, _ := math.Lgamma(k + 1); math.Log(v*scale/(a/(edge*edge)+b)) <= k*math.Log(rate)-rate-logFactorial {
			return k
		}
	}
	return limit
}

func binomial(c *kernel.Call, s *source) error {
	// The stream moves by 200 words a sample, and a sample drawn by inversion gets 42 blocks.
	const wordsPerSample, inversionBlocks = 200, 42
	g, err := newGrid(c, s, inShape)
	if err != nil {
		return err
	}
	gen, err := s.reserve(c, g.cols*wordsPerSample*(g.rows+3)/4)
	if err != nil {
		return err
	}
	double := c.In(s.parameters).DType() == tensor.Float64
	return g.fill(c, func(col, place int) float64 {
		n, p := g.parameters[0][col], g.parameters[1][col]
		switch {
		case n <= 0 || p <= 0:
			return 0
		case p >= 1:
			return n
		case math.IsNaN(n+p) || math.IsInf(n, 1):
			return n + p
		}
		rare, count := min(p, 1-p), 0.0
		if mean := n * rare; mean >= smallMean || !double && float32(mean) >= smallMean {
			count = binomialByRejection(gen.Skip(place*blocksPerSample), n, rare)
		} else {
			count = binomialByInversion(gen.Skip(place*inversionBlocks), n, rare)
		}
		if p > 0.5 {
			return n - count
		}
		return count
	})
}

// binomialByInversion counts how many geometric waiting times fit in n trials.
func binomialByInversion(gen philox.Generator, n, p float64) float64 {
	r, logMiss := draws{gen: gen}, math.Log1p(-p)
	for count, trials := 0.0, 0.0; ; count++ {
		if trials += math.Ceil(math.Log(r.uniform()) / logMiss); trials > n {
			return count
		}
	}
}

// binomialByRejection is Hörmann's algorithm BTRS (1993).
func binomialByRejection(gen philox.Generator, n, p float64) float64 {
	r, deviation := draws{gen: gen}, math.Sqrt(n*p*(1-p))
	b := 1.15 + 2.53*deviation
	a, scale, squeeze := 0.0248*b+0.01*p-0.0873, (2.83+5.1/b)*deviation, 0.92-4.2/b
	mode, odds := math.Floor((n+1)*p), p/(1-p)
	for range maxAttempts {
		u, v := r.uniform()-0.5, r.uniform()
		edge := 0.5 - math.Abs(u)
		k := math.Floor((2*a/edge+b)*u + n*p + 0.5)
		if edge >= 0.07 && v <= squeeze {
			return k
		}
		if k < 0 || k > n {
			continue
		}
		logRatio := (mode+0.5)*math.Log((mode+1)/(odds*(n-mode+1))) + (n+1)*math.Log((n-mode+1)/(n-k+1)) +
			(k+0.5)*math.Log(odds*(n-k+1)/(k+1)) +
			stirlingError(mode) + stirlingError(n-mode) - stirlingError(k) - stirlingError(n-k)
		if math.Log(v*scale/(a/(edge*edge)+b)) <= logRatio {
			return k
		}
	}
	return math.NaN()
}

// stirlingError returns log k! less Stirling's approximation to it.
func stirlingError(k float64) float64 {
	if k <= 9 {
		k = math.Floor(k)
		logFactorial, _ := math.Lgamma(k + 1)
		return logFactorial - (k+0.5)*math.Log(k+1) + k + 1 - math.Log(2*math.Pi)/2
	}
	square := (k + 1) * (k + 1)
	return (1.0/12 - (1.0/360-1.0/1260/square)/square) / (k + 1)
}
