package random

import (
	"math"
	"math/bits"
	"sort"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// shuffle permutes the first axis.
func shuffle(c *kernel.Call, s *source) error {
	in, rows := c.In(0), 1
	if in.Len() > 1 {
		rows = in.Dim(0)
	}
	gen, err := s.reserve(c, (rows+2)/4)
	if err != nil {
		return err
	}
	if rows == 1 {
		return c.Set(0, in)
	}
	order, err := kernel.Scratch[int](c, rows)
	if err != nil {
		return err
	}
	for i := range order {
		order[i] = i
	}
	words := gen.Words()
	for i := range rows - 1 {
		if i%(1<<16) == 0 && c.Err() != nil {
			return c.Err()
		}
		j := i + int(words.Uint32())%(rows-i)
		order[i], order[j] = order[j], order[i]
	}
	out, err := c.Out(0, in.Dims()...)
	if err == nil {
		move.Gather(out, 0, in, 0, order, in.Len()/rows)
	}
	return err
}

// multinomial draws classes for each row of logits. Logits that are not finite are never drawn.
func multinomial(c *kernel.Call, s *source) error {
	if err := args.Rank(c.In(0), "logits", 2); err != nil {
		return err
	}
	samples, err := args.Int(c.In(1), "num_samples")
	if err != nil {
		return err
	}
	rows, classes := c.In(0).Dim(0), c.In(0).Dim(1)
	if classes == 0 {
		return args.Invalid("logits must have at least one class, but has shape %v", c.In(0).Shape())
	}
	drawn, err := kernel.Scratch[int](c, rows, samples)
	if err != nil {
		return err
	}
	logits, err := toFloat64(c, c.In(0))
	if err != nil {
		return err
	}
	gen, err := s.reserve(c, rows*((samples+3)/4*4)*2*blocksPerSample)
	if err != nil {
		return err
	}
	err = c.Parallel(rows, 10*classes, func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			accumulateSoftmax(logits[row*classes:][:classes])
		}
	})
	if err != nil {
		return err
	}
	err = c.Parallel(len(drawn), 50, func(_, lo, hi int) {
		words := gen.Skip(lo / 2).Words()
		if lo%2 == 1 {
			words.Uint64()
		}
		for i := lo; i < hi; i++ {
			sums := logits[i/samples*classes:][:classes]
			target := words.Float64() * sums[classes-1]
			drawn[i] = sort.Search(classes, func(k int) bool { return sums[k] > target })
		}
	})
	if err != nil {
		return err
	}
	return args.SetInts(c, 0, drawn, rows, samples)
}

// accumulateSoftmax overwrites logits with the running sums of their unnormalised probabilities.
func accumulateSoftmax(logits []float64) {
	top, sum := -math.MaxFloat64, 0.0
	for _, x := range logits {
		if x > top && x <= math.MaxFloat64 {
			top = x
		}
	}
	for i, x := range logits {
		if math.Abs(x) <= math.MaxFloat64 {
			sum += math.Exp(x - top)
		}
		logits[i] = sum
	}
}

// maxRounds bounds the work that one index can ask for.
const maxRounds = 256

// newIndexShuffle gives the place of an index in a permutation of [0, max_index], without making the permutation.
func newIndexShuffle(n *kernel.Node) (kernel.Func, error) {
	rounds := n.Int("rounds")
	if rounds < 4 || rounds > maxRounds || rounds%2 != 0 {
		return nil, args.Invalid("rounds must be even and between 4 and %d, not %d", maxRounds, rounds)
	}
	return func(c *kernel.Call) (err error) {
		seed := c.In(1)
		if seed.Rank() < 1 || seed.Rank() > 2 || seed.Dim(-1) != 3 {
			return args.Invalid("seed must have shape [3] or [n,3], not %v", seed.Shape())
		}
		var ins [3][]int
		counts := [3]int{c.In(0).Len(), seed.Len() / 3, c.In(2).Len()}
		dims := []int{max(counts[0], counts[1], counts[2])}
		for i, count := range counts {
			if count != 1 && count != dims[0] || i != 1 && c.In(i).Rank() > 1 {
				return args.Invalid("input %d has shape %v, but must give 1 or %d values", i, c.In(i).Shape(), dims[0])
			}
			if ins[i], err = args.Indices(c, c.In(i)); err != nil {
				return err
			}
		}
		if c.In(0).Rank() == 0 && seed.Rank() == 1 && c.In(2).Rank() == 0 {
			dims = nil
		}
		out, err := c.Out(0, dims...)
		for i := 0; err == nil && i < out.Len(); i++ {
			index, last := ins[0][i%counts[0]], ins[2][i%counts[2]]
			if uint64(index) > uint64(last) || last < 0 && !out.DType().IsUnsigned() {
				return args.Invalid("index %d is not in [0, %d]", index, last)
			}
			setBits(out, i, permute(uint64(index), uint64(last), ins[1][i%counts[1]*3:], rounds))
			err = c.Err()
		}
		return err
	}, nil
}

func setBits(t *tensor.Dense, i int, x uint64) {
	size := t.DType().Size()
	for b := range size {
		t.Bytes()[i*size+b] = byte(x >> (8 * b))
	}
}

// permute enciphers index with Simon (Beaulieu et al., 2013) until the result is in range again.
func permute(index, last uint64, seed []int, rounds int) uint64 {
	width := max((bits.Len64(max(last, 1)-1)+1)/2, 8)
	mask := uint64(1)<<width - 1
	rotate := func(x uint64, n int) uint64 { return (x<<n | x>>(width-n)) & mask }
	var keys [maxRounds]uint64
	for i, z := 0, 0x7369f885192c0ef5&mask; i < rounds; i++ {
		if i < 3 {
			keys[i] = uint64(seed[i]) & mask
			continue
		}
		keys[i] = 0xfffffffc&mask ^ z&1 ^ keys[i-3] ^ rotate(keys[i-1], width-3) ^ rotate(keys[i-1], width-4)
		z >>= 1
	}
	for {
		high, low := index>>width&mask, index&mask
		for _, key := range keys[:rounds] {
			high, low = low, high^rotate(low, 1)&rotate(low, 8)^rotate(low, 2)^key
		}
		if index = high<<width | low; index <= last {
			return index
		}
	}
}
