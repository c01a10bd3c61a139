package main

import (
	"math"
	"math/rand/v2"

	"github.com/weft/weft/tensor"
)

// side is the width and height of an image.
const side = 16

// outlines tells for each class whether a point, in units of the figure's radius, lies on its outline.
var outlines = [...]func(x, y float64) bool{
	func(x, y float64) bool { return math.Abs(math.Hypot(x, y)-0.9) < 0.2 },                          // ring
	func(x, y float64) bool { return math.Abs(max(math.Abs(x), math.Abs(y))-0.9) < 0.2 },             // square
	func(x, y float64) bool { return min(math.Abs(x), math.Abs(y)) < 0.2 && math.Hypot(x, y) < 1.1 }, // plus
	func(x, y float64) bool {
		return math.Abs(math.Abs(x)-math.Abs(y)) < 0.28 && math.Hypot(x, y) < math.Sqrt2
	}, // cross
}

// generate draws noisy figures of random size and position. Each stream is a different batch.
func generate(stream uint64, count int) (images, labels *tensor.Dense, err error) {
	rng := rand.New(rand.NewPCG(1, stream))
	pixels, classes := make([]float32, count*side*side), make([]int64, count)
	for n := range classes {
		classes[n] = rng.Int64N(int64(len(outlines)))
		radius := 3.5 + 2*rng.Float64()
		centre := func() float64 { return radius + (side-1-2*radius)*rng.Float64() }
		cx, cy := centre(), centre()
		for i := range side * side {
			value := 0.3 * rng.NormFloat64()
			if outlines[classes[n]]((float64(i%side)-cx)/radius, (float64(i/side)-cy)/radius) {
				value++
			}
			pixels[n*side*side+i] = float32(value)
		}
	}
	images, err = tensor.FromSlice(pixels, count, side, side, 1)
	return images, tensor.Vector(classes...), err
}
