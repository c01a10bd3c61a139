package random

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// The distributions with parameters compute in float64, whatever the dtypes of the parameters and of the result.

func convert[D, S float32 | float64 | int32 | int64](dst []D, src []S) {
	for i, x := range src {
		dst[i] = D(x)
	}
}

func toFloat64(c *kernel.Call, t *tensor.Dense) ([]float64, error) {
	wide, err := kernel.Scratch[float64](c, t.Len())
	if err != nil {
		return nil, err
	}
	switch t.DType() {
	case tensor.Float64:
		copy(wide, tensor.MustData[float64](t))
	case tensor.Float32:
		convert(wide, tensor.MustData[float32](t))
	case tensor.Int32:
		convert(wide, tensor.MustData[int32](t))
	case tensor.Int64:
		convert(wide, tensor.MustData[int64](t))
	default:
		single, err := kernel.Scratch[float32](c, t.Len())
		if err != nil {
			return nil, err
		}
		table.FromHalf(single, t)
		convert(wide, single)
	}
	return wide, nil
}

func fromFloat64(c *kernel.Call, t *tensor.Dense, wide []float64) error {
	switch t.DType() {
	case tensor.Float64:
		copy(tensor.MustData[float64](t), wide)
	case tensor.Float32:
		convert(tensor.MustData[float32](t), wide)
	case tensor.Int32:
		convert(tensor.MustData[int32](t), wide)
	case tensor.Int64:
		convert(tensor.MustData[int64](t), wide)
	default:
		single, err := kernel.Scratch[float32](c, t.Len())
		if err != nil {
			return err
		}
		convert(single, wide)
		table.ToHalf(t, single)
	}
	return nil
}

// largest returns the greatest count that a dtype holds.
func largest(dtype tensor.DType) float64 {
	switch dtype {
	case tensor.Float16:
		return 65504
	case tensor.Int32:
		return math.MaxInt32
	case tensor.Int64:
		return math.Nextafter(1<<63, 0)
	case tensor.Float64:
		return math.MaxFloat64
	}
	return math.MaxFloat32
}

// A placement says where an op expects the shape of its parameters.
type placement bool

const (
	inShape    placement = false // as the last sizes of the input shape
	afterShape placement = true  // added to the input shape
)

// A grid is a result with a row for each sample and a column for each set of parameters.
type grid struct {
	out        *tensor.Dense
	values     []float64
	rows, cols int
	parameters [][]float64
}

// newGrid broadcasts the op's parameters against each other, and allocates its result.
func newGrid(c *kernel.Call, s *source, where placement) (g *grid, err error) {
	var batch, more []int
	for i := s.parameters; i < c.NumIn(); i++ {
		if batch, err = shapes.Broadcast(nil, batch, c.In(i).Dims()); err != nil {
			return nil, err
		}
	}
	if where == afterShape {
		more = batch
	}
	g = &grid{cols: shapes.Product(batch)}
	if g.out, err = s.output(c, more...); err != nil {
		return nil, err
	}
	if dims := g.out.Dims(); !slices.Equal(dims[max(len(dims)-len(batch), 0):], batch) {
		return nil, args.Invalid("shape %v must end with the parameters' shape %v",
			g.out.Shape(), tensor.ShapeOf(batch...))
	}
	if g.out.Len() == 0 {
		g.cols = 0
		return g, nil
	}
	g.rows = g.out.Len() / g.cols
	for i := s.parameters; i < c.NumIn(); i++ {
		in := c.In(i)
		full, err := c.Temp(in.DType(), batch...)
		if err != nil {
			return nil, err
		}
		strides := shapes.BroadcastStrides(nil, in.Dims(), len(batch), true)
		move.Strided(full, 0, shapes.Strides(nil, batch), in, 0, strides, batch)
		values, err := toFloat64(c, full)
		if err != nil {
			return nil, err
		}
		g.parameters = append(g.parameters, values)
	}
	g.values, err = kernel.Scratch[float64](c, g.out.Len())
	return g, err
}

// fill calls draw for each element with its column, and its place when elements are counted down the columns.
func (g *grid) fill(c *kernel.Call, draw func(col, place int) float64) error {
	err := c.Parallel(g.out.Len(), 150, func(_, lo, hi int) {
		for place := lo; place < hi; place++ {
			row, col := place%g.rows, place/g.rows
			g.values[row*g.cols+col] = draw(col, place)
		}
	})
	if err != nil {
		return err
	}
	return fromFloat64(c, g.out, g.values)
}

// draws hands out float64 numbers from one generator. A block makes two, and the second is used first.
type draws struct {
	gen                     philox.Generator
	nextUniform, nextNormal float64
	hasUniform, hasNormal   bool
}

func (d *draws) uniform() float64 {
	if d.hasUniform = !d.hasUniform; !d.hasUniform {
		return d.nextUniform
	}
	b := d.gen.Next()
	d.nextUniform = philox.Float64(b[0], b[1])
	return philox.Float64(b[2], b[3])
}

func (d *draws) normal() (x float64) {
	if d.hasNormal = !d.hasNormal; !d.hasNormal {
		return d.nextNormal
	}
	d.nextNormal, x = philox.Normal64(d.gen.Next())
	return x
}
