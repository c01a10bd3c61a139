// Package philox is the counter-based generator Philox4x32-10 (Salmon et al., 2011), seeded and turned into numbers as
// TensorFlow does, so that equal seeds give equal streams. Any block of a stream can be reached at once, which lets
// workers fill parts of a tensor without changing the result.
package philox

import (
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
)

// A Block is what one step of a generator yields.
type Block [4]uint32

// A Generator is a position in a stream of blocks. A copy advances on its own.
type Generator struct {
	// Counter holds the low half first.
	Counter [2]uint64
	Key     uint64
}

// FromSeed returns the generator of a stateless op. It scrambles the seed, since users pick similar ones.
func FromSeed(first, second int) Generator {
	mixer := Generator{Counter: [2]uint64{uint64(first), uint64(second)}, Key: 0x02461e29_3ec8f720}
	b := mixer.Next()
	return Generator{Counter: [2]uint64{0, Join(b[2], b[3])}, Key: Join(b[0], b[1])}
}

// Join makes 64 bits of two words.
func Join(low, high uint32) uint64 { return uint64(low) | uint64(high)<<32 }

// Skip returns the generator that is the given number of blocks further on.
func (g Generator) Skip(blocks int) Generator {
	var carry uint64
	g.Counter[0], carry = bits.Add64(g.Counter[0], uint64(blocks), 0)
	g.Counter[1] += carry
	return g
}

// Next returns the current block and advances.
func (g *Generator) Next() Block {
	const (
		multiplier0, multiplier1 = 0xD2511F53, 0xCD9E8D57
		weyl0, weyl1             = 0x9E3779B9, 0xBB67AE85
	)
	a, b := uint32(g.Counter[0]), uint32(g.Counter[0]>>32)
	c, d := uint32(g.Counter[1]), uint32(g.Counter[1]>>32)
	k0, k1 := uint32(g.Key), uint32(g.Key>>32)
	for range 10 {
		p, q := uint64(a)*multiplier0, uint64(c)*multiplier1
		a, b, c, d = uint32(q>>32)^b^k0, uint32(q), uint32(p>>32)^d^k1, uint32(p)
		k0, k1 = k0+weyl0, k1+weyl1
	}
	if g.Counter[0]++; g.Counter[0] == 0 {
		g.Counter[1]++
	}
	return Block{a, b, c, d}
}

// A Stream deals out disjoint stretches of one generator to the runs of a stateful op. It is safe for concurrent use.
type Stream struct {
	start Generator
	used  atomic.Int64
}

// NewStream returns the stream for the attributes seed and seed2. If both are zero it differs every time.
func NewStream(seed, seed2 int) *Stream {
	if seed == 0 && seed2 == 0 {
		seed, seed2 = rand.Int(), rand.Int()
	}
	return &Stream{start: Generator{Counter: [2]uint64{0, uint64(seed2)}, Key: uint64(seed)}}
}

// Reserve returns a generator whose next blocks nobody else is given.
func (s *Stream) Reserve(blocks int) Generator {
	return s.start.Skip(int(s.used.Add(int64(blocks))) - blocks)
}

// ReserveWords is [Stream.Reserve] for a number of 32-bit words.
func (s *Stream) ReserveWords(words int) *Words { return s.Reserve((words + 3) / 4).Words() }
