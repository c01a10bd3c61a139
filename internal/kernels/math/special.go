package math

import (
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/special"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// specialCost is the rough time of a special function, in nanoseconds.
const specialCost = 150

// addSpecialFunctions lists the special functions, which are all evaluated in double precision.
func addSpecialFunctions[T num.Float](t table.Table) {
	for op, f := range map[string]func(float64) float64{
		"Lgamma": special.Lgamma, "Digamma": special.Digamma, "Erfinv": math.Erfinv, "Ndtri": special.Ndtri,
		"BesselI0": special.I0, "BesselI0e": special.I0e, "BesselI1": special.I1, "BesselI1e": special.I1e,
		"BesselK0": special.K0, "BesselK0e": special.K0e, "BesselK1": special.K1, "BesselK1e": special.K1e,
		"BesselJ0": special.J0, "BesselJ1": special.J1, "BesselY0": special.Y0, "BesselY1": special.Y1,
		"Dawsn": special.Dawson, "Expint": special.Ei, "Spence": special.Spence,
		"FresnelSin": special.FresnelSin, "FresnelCos": special.FresnelCos,
	} {
		t.Add(op, func(*kernel.Node) (kernel.Func, error) {
			return cwise.Map(specialCost, func(x T) T { return T(f(float64(x))) }), nil
		})
	}
	for op, f := range map[string]func(a, b float64) float64{
		"Polygamma": special.Polygamma, "Zeta": special.Zeta, "Igamma": special.GammaP, "Igammac": special.GammaQ,
		"IgammaGradA": special.GammaPGradA, "RandomGammaGrad": special.GammaSampleGrad,
	} {
		t.Add(op, func(*kernel.Node) (kernel.Func, error) {
			return cwise.Map2(cwise.Broadcast, 4*specialCost, func(a, b T) T { return T(f(float64(a), float64(b))) }), nil
		})
	}
	t.Add("Betainc", table.Plain(betainc[T]))
}

// betainc takes operands of one shape, or scalars.
func betainc[T num.Float](c *kernel.Call) error {
	var dims []int
	for i, name := range []string{"a", "b", "x"} {
		if in := c.In(i); in.Rank() > 0 && dims == nil {
			dims = in.Dims()
		} else if in.Rank() > 0 {
			if err := args.Dims(in, name, dims...); err != nil {
				return err
			}
		}
	}
	out, err := c.Out(0, dims...)
	if err != nil {
		return err
	}
	dst, a, b, x := tensor.MustData[T](out), kernel.In[T](c, 0), kernel.In[T](c, 1), kernel.In[T](c, 2)
	return c.Parallel(len(dst), 4*specialCost, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			dst[i] = T(special.BetaI(float64(a[i%len(a)]), float64(b[i%len(b)]), float64(x[i%len(x)])))
		}
	})
}
