package signal

import (
	"math"
	"math/bits"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
)

// newSpectrogram gives the magnitudes of the spectra of Hann-windowed frames, padded to a power of two. It takes
// [samples, channels] to [channels, frames, frequencies].
func newSpectrogram(n *kernel.Node) (kernel.Func, error) {
	size, stride, squared := n.Int("window_size"), n.Int("stride"), n.Bool("magnitude_squared")
	if size < 2 || size > 1<<30 || stride < 1 {
		return nil, args.Invalid("window_size must be in [2, 2³⁰] and stride positive, but they are %d and %d",
			size, stride)
	}
	length := 1 << bits.Len(uint(size-1))
	return func(c *kernel.Call) error {
		in := c.In(0)
		if err := args.Rank(in, "input", 2); err != nil {
			return err
		}
		channels, frames, bins := in.Dim(1), 0, length/2+1
		if in.Dim(0) >= size {
			frames = 1 + (in.Dim(0)-size)/stride
		}
		out, err := kernel.Out[float32](c, 0, channels, frames, bins)
		if err != nil || len(out) == 0 {
			return err
		}
		t, err := transformFor(c, fromReal, length)
		if err != nil {
			return err
		}
		window, err := kernel.Scratch[float64](c, size)
		if err != nil {
			return err
		}
		for i := range window {
			window[i] = 0.5 - 0.5*math.Cos(2*math.Pi*float64(i)/float64(size))
		}
		return eachLine(c, t, channels*frames, func(line int, buffer []complex128) {
			samples := kernel.In[float32](c, 0)[line%frames*stride*channels+line/frames:]
			for i, w := range window {
				buffer[i] = complex(w*float64(samples[i*channels]), 0)
			}
			clear(buffer[size:length])
			t.apply(table.Team(c), buffer)
			for i, x := range buffer[:bins] {
				power := real(x)*real(x) + imag(x)*imag(x)
				if !squared {
					power = math.Sqrt(power)
				}
				out[line*bins+i] = float32(power)
			}
		})
	}, nil
}

// A cepstrum turns power spectra into mel-frequency cepstral coefficients.
type cepstrum struct {
	melSettings
	rate, bins int
	// Bin first+i falls between triangular filters shares[i].filter-1 and shares[i].filter.
	first   int
	shares  []melShare
	cosines []float64
}

type melSettings struct {
	low, high             float64
	filters, coefficients int
}

type melShare struct {
	filter int
	below  float64
}

func mel(hertz float64) float64 { return 1127 * math.Log1p(hertz/700) }

func (s melSettings) cepstrum(rate, bins int) (*cepstrum, error) {
	if err := budget.Admit(s.filters*s.coefficients+2*bins, 8); err != nil {
		return nil, err
	}
	m := &cepstrum{melSettings: s, rate: rate, bins: bins, cosines: make([]float64, s.filters*s.coefficients)}
	hertzPerBin := float64(rate) / 2 / float64(bins-1)
	last := s.high / hertzPerBin
	if last >= float64(bins) {
		return m, nil // The spectrum ends below the upper limit, and TensorFlow then gives zeros.
	}
	m.first = int(1.5 + s.low/hertzPerBin)
	spacing := (mel(s.high) - mel(s.low)) / float64(s.filters+1)
	for bin := m.first; bin <= int(last); bin++ {
		place := (mel(float64(bin)*hertzPerBin) - mel(s.low)) / spacing
		filter := min(int(place), s.filters)
		m.shares = append(m.shares, melShare{filter, float64(filter+1) - place})
	}
	for i := range m.cosines {
		k, j, n := float64(i/s.filters), float64(i%s.filters), float64(s.filters)
		m.cosines[i] = math.Sqrt(2/n) * math.Cos(math.Pi/n*k*(j+0.5))
	}
	return m, nil
}

// compute uses sums, which has room for a filter before the first and one after the last.
func (m *cepstrum) compute(dst, power []float32, sums []float64) {
	const floor = 1e-12
	clear(sums)
	for i, share := range m.shares {
		magnitude := math.Sqrt(float64(power[m.first+i]))
		sums[share.filter] += magnitude * share.below
		sums[share.filter+1] += magnitude * (1 - share.below)
	}
	logs := sums[1 : 1+m.filters]
	for i, x := range logs {
		logs[i] = math.Log(max(x, floor))
	}
	for k := range dst {
		sum := 0.0
		for j, cos := range m.cosines[k*m.filters:][:m.filters] {
			sum += cos * logs[j]
		}
		dst[k] = float32(sum)
	}
}

func newMFCC(n *kernel.Node) (kernel.Func, error) {
	s := melSettings{
		float64(n.Float("lower_frequency_limit")), float64(n.Float("upper_frequency_limit")),
		n.Int("filterbank_channel_count"), n.Int("dct_coefficient_count"),
	}
	if !(0 <= s.low && s.low < s.high) {
		return nil, args.Invalid("the frequency limits must rise from 0 or more, but are %v and %v", s.low, s.high)
	}
	if s.coefficients < 1 || s.coefficients > s.filters || s.filters >= math.MaxInt32 {
		return nil, args.Invalid("cannot make %d coefficients from %d filterbank channels", s.coefficients, s.filters)
	}
	return func(c *kernel.Call) error {
		in := c.In(0)
		rate, err := args.Int(c.In(1), "sample_rate")
		if err != nil {
			return err
		}
		if in.Rank() != 3 || in.Dim(2) < 2 || rate <= 0 {
			return args.Invalid("spectrogram must have rank 3 and 2 or more frequencies, and sample_rate be positive, "+
				"but they are %v and %d", in.Shape(), rate)
		}
		out, err := kernel.Out[float32](c, 0, in.Dim(0), in.Dim(1), s.coefficients)
		if err != nil || len(out) == 0 {
			return err
		}
		m := kernel.Local[cepstrum](c)
		if m.rate != rate || m.bins != in.Dim(2) {
			fresh, err := s.cepstrum(rate, in.Dim(2))
			if err != nil {
				return err
			}
			*m = *fresh
		}
		sums, err := kernel.Scratch[float64](c, c.Workers(), s.filters+2)
		if err != nil {
			return err
		}
		return c.Parallel(len(out)/s.coefficients, 4*m.bins+len(m.cosines), func(worker, lo, hi int) {
			for i := lo; i < hi; i++ {
				m.compute(out[i*s.coefficients:][:s.coefficients], kernel.In[float32](c, 0)[i*m.bins:],
					sums[worker*(s.filters+2):][:s.filters+2])
			}
		})
	}, nil
}
