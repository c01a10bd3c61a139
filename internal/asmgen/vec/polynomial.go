package main

import (
	"math"
	"slices"
)

// fit returns the coefficients, lowest first, of the polynomial that meets g at the Chebyshev nodes of [lo, hi]. Its
// error is within a small factor of the least possible.
func fit(g func(float64) float64, lo, hi float64, degree int) []float64 {
	nodes, differences := make([]float64, degree+1), make([]float64, degree+1)
	for i := range nodes {
		nodes[i] = (lo+hi)/2 + (hi-lo)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(degree+1))
		differences[i] = g(nodes[i])
	}
	for order := 1; order <= degree; order++ {
		for i := degree; i >= order; i-- {
			differences[i] = (differences[i] - differences[i-1]) / (nodes[i] - nodes[i-order])
		}
	}
	// Multiply Newton's form out.
	coefficients := make([]float64, degree+1)
	for i, node := range slices.Backward(nodes) {
		for k := degree; k > 0; k-- {
			coefficients[k] = coefficients[k-1] - node*coefficients[k]
		}
		coefficients[0] = differences[i] - node*coefficients[0]
	}
	return coefficients
}

// polynomial evaluates by Horner's rule.
func (f gen) polynomial(x V, coefficients []float64) V {
	p := f.Const(coefficients[len(coefficients)-1])
	for _, c := range slices.Backward(coefficients[:len(coefficients)-1]) {
		p = f.MulAdd(p, x, f.Const(c))
	}
	return p
}
