package vec

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/isa"
)

var unaryCases = []struct {
	name string
	op   Unary
	ulps float64
}{
	{"Identity", Identity, 0}, {"Relu", Relu, 0}, {"Relu6", Relu6, 0}, {"LeakyRelu", LeakyRelu, 0},
	{"Sigmoid", Sigmoid, 3}, {"Tanh", Tanh, 3}, {"Gelu", Gelu, 7}, {"Swish", Swish, 4}, {"Elu", Elu, 3},
	{"GeluTanh", GeluTanh, 256}, // far below zero, the exponential magnifies the rounding of the cubic
	{"HardSwish", HardSwish, 3}, {"Softplus", Softplus, 3}, {"Neg", Neg, 0}, {"Abs", Abs, 0}, {"Square", Square, 0},
	{"Sqrt", Sqrt, 0}, {"Rsqrt", Rsqrt, 2}, {"Reciprocal", Reciprocal, 0}, {"Floor", Floor, 0}, {"Ceil", Ceil, 0},
	{"Round", Round, 0}, {"Exp", Exp, 2}, {"Expm1", Expm1, 3}, {"Log", Log, 2}, {"Log1p", Log1p, 2}, {"Erf", Erf, 2},
	{"Erfc", Erfc, 6}, {"Sin", Sin, 3}, {"Cos", Cos, 3},
}

// testPoints covers every exponent, and the range where functions bend more densely.
func testPoints() []float32 {
	x := []float32{0, inf, nan, 0.5, 1, 1.5, 2.5, 3, 6, 87.3, 88.5, 88.72, 88.73, math.MaxFloat32}
	for bits := uint32(0x00800000); bits < 0x7f800000; bits += 99991 {
		x = append(x, math.Float32frombits(bits))
	}
	for v := float32(0); v < 15; v += 0.00071 {
		x = append(x, v)
	}
	for _, v := range x {
		x = append(x, -v)
	}
	return x
}

func TestUnaryAccuracy(t *testing.T) {
	x := testPoints()
	isa.Each(t, func(t *testing.T) {
		for _, c := range unaryCases {
			got := output(t, len(x))
			Activation{c.op, 0.25}.Apply(got, x)
			worst, at := 0.0, 0
			for i, v := range x {
				want := c.op.Float64(float64(v), 0.25)
				// A factor may be flushed where the product is only nearly denormal.
				if math.Abs(want) < 1e-35 && math.Abs(float64(got[i])) < 1e-35 {
					continue
				}
				if e := ulps(got[i], want); e > worst {
					worst, at = e, i
				}
			}
			if worst > c.ulps {
				t.Errorf("%s(%v) = %v, which is %.2f ulp out; want at most %v", c.name, x[at], got[at], worst, c.ulps)
			}
		}
	})
}

func TestUnaryIgnoresPosition(t *testing.T) {
	x := random(slices.Max(lengths))
	isa.Each(t, func(t *testing.T) {
		for _, c := range unaryCases {
			whole := output(t, len(x))
			c.op.Apply(whole, x)
			for _, n := range lengths {
				got := output(t, n)
				copy(got, x[len(x)-n:])
				c.op.Apply(got, got)
				check(t, c.name, got, 0, func(i int) float64 { return float64(whole[len(x)-n+i]) })
			}
		}
	})
}

func TestKnownValues(t *testing.T) {
	cases := []struct {
		name    string
		x, want float32
	}{
		{"", -3, -3}, {"Relu", -1, 0}, {"Relu6", 7, 6}, {"LeakyRelu", -2, -0.5}, {"Sigmoid", 1, 0.73105858},
		{"Tanh", 1, 0.76159416}, {"Gelu", 1, 0.84134475}, {"GeluTanh", 1, 0.84119199}, {"Swish", -1, -0.26894142},
		{"Elu", -1, -0.63212056}, {"HardSwish", 1, 0.66666667},
	}
	isa.Each(t, func(t *testing.T) {
		for _, c := range cases {
			a, ok := ParseActivation(c.name, 0.25)
			if !ok {
				t.Fatalf("%q is unknown", c.name)
			}
			got := []float32{c.x}
			lo, hi, done := a.Bounds()
			if Clamp(got, got, lo, hi); !done {
				a.Apply(got, got)
			}
			check(t, c.name, got, 2e-7, func(int) float64 { return float64(c.want) })
		}
	})
	if _, ok := ParseActivation("Exp", 0); ok {
		t.Error("Exp is not an activation")
	}
}

func TestDenormalsAreFlushedInsideCallsOnly(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		x := []float32{1e-20, 1e-40}
		got := output(t, 2)
		Mul.Apply(got, x, []float32{1e-20, 1e20})
		check(t, "Mul", got, 0, func(int) float64 { return 0 })
		if x[0]*x[0] == 0 {
			t.Error("the processor still flushes denormals")
		}
	})
}

func BenchmarkUnary(b *testing.B) {
	x, y := random(4096), make([]float32, 4096)
	for _, c := range unaryCases {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(4 * int64(len(x)))
			for b.Loop() {
				c.op.Apply(y, x)
			}
		})
	}
}
