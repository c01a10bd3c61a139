package philox

// Words reads a generator 32 bits at a time.
type Words struct {
	gen   Generator
	block Block
	left  int
}

// Words returns a reader that starts at g.
func (g Generator) Words() *Words { return &Words{gen: g} }

// Uint32 returns the next word.
func (w *Words) Uint32() uint32 {
	if w.left == 0 {
		w.block, w.left = w.gen.Next(), len(w.block)
	}
	w.left--
	return w.block[3-w.left]
}

// Uint64 returns the next two words.
func (w *Words) Uint64() uint64 { return Join(w.Uint32(), w.Uint32()) }

// Float32 returns a number in [0, 1) made of one word.
func (w *Words) Float32() float32 { return Float32(w.Uint32()) }

// Float64 returns a number in [0, 1) made of two words.
func (w *Words) Float64() float64 { return Float64(w.Uint32(), w.Uint32()) }

// Below returns a number in [0, n) without bias, or 0 if n is 0.
func (w *Words) Below(n uint32) uint32 { return below(n, w.Uint32) }

// Below64 is [Words.Below] for 64 bits.
func (w *Words) Below64(n uint64) uint64 { return below(n, w.Uint64) }

func below[T uint32 | uint64](n T, next func() T) T {
	x := next()
	if n == 0 {
		return 0
	}
	if n&(n-1) != 0 {
		for surplus := ^T(0)%n + 1; x < surplus; {
			x = next()
		}
	}
	return x % n
}
