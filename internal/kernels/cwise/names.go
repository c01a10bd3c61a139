package cwise

import (
	"sync"

	"github.com/weft/weft/internal/vec"
)

// Unaries maps the math ops of one input to the functions of vec that compute them. Callers must not change it.
var Unaries = sync.OnceValue(func() map[string]vec.Unary {
	return map[string]vec.Unary{
		"Abs": vec.Abs, "Neg": vec.Neg, "Square": vec.Square, "Sqrt": vec.Sqrt, "Rsqrt": vec.Rsqrt,
		"Reciprocal": vec.Reciprocal, "Inv": vec.Reciprocal, "Floor": vec.Floor, "Ceil": vec.Ceil, "Round": vec.Round,
		"Rint": vec.Round, "Exp": vec.Exp, "Expm1": vec.Expm1, "Log": vec.Log, "Log1p": vec.Log1p, "Tanh": vec.Tanh,
		"Sigmoid": vec.Sigmoid, "Erf": vec.Erf, "Erfc": vec.Erfc, "Sin": vec.Sin, "Cos": vec.Cos,
	}
})

// Binaries is [Unaries] for the math ops of two inputs that broadcast.
var Binaries = sync.OnceValue(func() map[string]vec.Binary {
	return map[string]vec.Binary{
		"Add": vec.Add, "AddV2": vec.Add, "Sub": vec.Sub, "Mul": vec.Mul, "Div": vec.Div, "RealDiv": vec.Div,
		"Maximum": vec.Max, "Minimum": vec.Min, "SquaredDifference": vec.SquaredDifference,
	}
})
