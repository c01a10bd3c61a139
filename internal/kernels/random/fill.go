package random

import (
	"math"
	"unsafe"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

type sample interface {
	float32 | float64 | uint32 | uint64
}

// A recipe makes numbers in groups that are as large as a block: four of 32 bits, or two of 64.
type recipe[T sample] struct {
	// rejects is set if a group takes an unknown number of blocks, and so has a stretch of the stream to itself.
	rejects bool
	// cost is the rough nanoseconds for a group.
	cost int
	draw func(group []T, gen philox.Generator)
}

// A filling is the task of filling a tensor from a recipe.
type filling[T sample] struct {
	recipe[T]
	gen philox.Generator
	out []T
}

func groupSize[T sample]() int { return int(unsafe.Sizeof(philox.Block{}) / unsafe.Sizeof(T(0))) }

// Run fills groups lo to hi-1.
func (f *filling[T]) Run(_, lo, hi int) {
	size, stride := groupSize[T](), 1
	if f.rejects {
		stride = size * blocksPerSample / 4
	}
	for i := lo; i < hi; i++ {
		if rest := f.out[i*size:]; len(rest) >= size {
			f.draw(rest[:size], f.gen.Skip(i*stride))
		} else {
			last := make([]T, size)
			f.draw(last, f.gen.Skip(i*stride))
			copy(rest, last)
		}
	}
}

// fill writes the bits of T into out, whose elements are as large.
func (r recipe[T]) fill(c *kernel.Call, s *source, out *tensor.Dense) error {
	gen, err := s.reserve(c, out.Len()*blocksPerSample)
	if err != nil || out.Len() == 0 {
		return err
	}
	f := kernel.Local[filling[T]](c)
	*f = filling[T]{r, gen, unsafe.Slice((*T)(unsafe.Pointer(&out.Bytes()[0])), out.Len())}
	err = table.Team(c).For((out.Len()-1)/groupSize[T]()+1, r.cost, f)
	f.out = nil
	return err
}

func (r recipe[T]) sample(c *kernel.Call, s *source) error {
	out, err := s.output(c)
	if err != nil {
		return err
	}
	return r.fill(c, s, out)
}

// A distribution gives its recipes for a dtype: the first unless that is float64.
type distribution func(tensor.DType) (recipe[float32], recipe[float64])

// floats makes the constructor for a distribution. Half precision is drawn in float32 and rounded.
func (s source) floats(d distribution) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		narrow, wide := d(n.Outputs[0])
		switch n.Outputs[0] {
		case tensor.Float64:
			return s.with(wide.sample)(n)
		case tensor.Float32:
			return s.with(narrow.sample)(n)
		}
		return table.Widen(s.with(narrow.sample))(n)
	}
}

// uniform takes as many low bits of a word as the dtype's fraction has, so no rounding can reach 1.
func uniform(dtype tensor.DType) (recipe[float32], recipe[float64]) {
	shift := 0
	switch dtype {
	case tensor.Float16:
		shift = 23 - 10
	case tensor.BFloat16:
		shift = 23 - 7
	}
	narrow := func(group []float32, gen philox.Generator) {
		for i, x := range gen.Next() {
			group[i] = philox.Float32(x << (shift & 31))
		}
	}
	wide := func(group []float64, gen philox.Generator) {
		b := gen.Next()
		group[0], group[1] = philox.Float64(b[0], b[1]), philox.Float64(b[2], b[3])
	}
	return recipe[float32]{cost: 15, draw: narrow}, recipe[float64]{cost: 15, draw: wide}
}

func normal32(group []float32, gen philox.Generator) {
	b := gen.Next()
	group[0], group[1] = philox.Normal32(b[0], b[1])
	group[2], group[3] = philox.Normal32(b[2], b[3])
}

func normal64(group []float64, gen philox.Generator) {
	group[0], group[1] = philox.Normal64(gen.Next())
}

func normal(tensor.DType) (recipe[float32], recipe[float64]) {
	return recipe[float32]{cost: 90, draw: normal32}, recipe[float64]{cost: 50, draw: normal64}
}

// keepCentral copies numbers less than two deviations from the mean to dst, and returns the part still unfilled.
func keepCentral[T float32 | float64](dst, candidates []T) []T {
	for _, x := range candidates {
		if len(dst) > 0 && math.Abs(float64(x)) < 2 {
			dst[0], dst = x, dst[1:]
		}
	}
	return dst
}

func truncatedNormal(tensor.DType) (recipe[float32], recipe[float64]) {
	narrow := func(group []float32, gen philox.Generator) {
		for candidates := [4]float32{}; len(group) > 0; gen = gen.Skip(1) {
			normal32(candidates[:], gen)
			group = keepCentral(group, candidates[:])
		}
	}
	wide := func(group []float64, gen philox.Generator) {
		for candidates := [2]float64{}; len(group) > 0; gen = gen.Skip(1) {
			normal64(candidates[:], gen)
			group = keepCentral(group, candidates[:])
		}
	}
	return recipe[float32]{true, 110, narrow}, recipe[float64]{true, 60, wide}
}

// fillInts fills out with low plus random bits modulo span, where a span of 0 keeps all the bits.
func fillInts(c *kernel.Call, s *source, out *tensor.Dense, low, span uint64) error {
	if out.DType().Size() == 4 {
		return recipe[uint32]{cost: 25, draw: func(group []uint32, gen philox.Generator) {
			for i, x := range gen.Next() {
				group[i] = confine(x, uint32(low), uint32(span))
			}
		}}.fill(c, s, out)
	}
	return recipe[uint64]{cost: 25, draw: func(group []uint64, gen philox.Generator) {
		b := gen.Next()
		group[0], group[1] = confine(philox.Join(b[0], b[1]), low, span), confine(philox.Join(b[2], b[3]), low, span)
	}}.fill(c, s, out)
}

func confine[T uint32 | uint64](x, low, span T) T {
	if span == 0 {
		return x
	}
	return low + x%span
}

func fullInts(c *kernel.Call, s *source) error {
	out, err := s.output(c)
	if err != nil {
		return err
	}
	return fillInts(c, s, out, 0, 0)
}

// boundedInts draws from [minval, maxval), with a slight bias unless its length is a power of two.
func boundedInts(c *kernel.Call, s *source) error {
	low, err := args.Int(c.In(s.parameters), "minval")
	if err != nil {
		return err
	}
	high, err := args.Int(c.In(s.parameters+1), "maxval")
	if err != nil {
		return err
	}
	out, err := s.output(c)
	if err != nil {
		return err
	}
	if low >= high && out.Len() > 0 {
		return args.Invalid("minval must be less than maxval, but they are %d and %d", low, high)
	}
	return fillInts(c, s, out, uint64(low), uint64(high-low))
}
