package philox

import "math"

// Float32 turns the low 23 bits of a word into a number in [0, 1).
func Float32(x uint32) float32 { return math.Float32frombits(127<<23|x&(1<<23-1)) - 1 }

// Float64 turns the low 20 bits of one word and all of another into a number in [0, 1).
func Float64(high, low uint32) float64 {
	return math.Float64frombits(1023<<52|Join(low, high&(1<<20-1))) - 1
}

// Normal32 turns two words into two standard normal numbers, by the Box-Muller transform.
func Normal32(x, y uint32) (float32, float32) {
	a, b := boxMuller(float64(Float32(x)), float64(float32(2*math.Pi*float64(Float32(y)))))
	return float32(a), float32(b)
}

// Normal64 turns a block into two standard normal numbers.
func Normal64(b Block) (float64, float64) {
	return boxMuller(Float64(b[0], b[1]), 2*math.Pi*Float64(b[2], b[3]))
}

func boxMuller(u, angle float64) (float64, float64) {
	radius := math.Sqrt(-2 * math.Log(max(u, 1e-7)))
	sin, cos := math.Sincos(angle)
	return radius * sin, radius * cos
}
