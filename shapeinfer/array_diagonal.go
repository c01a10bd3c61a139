package shapeinfer

import (
	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/tensor"
)

func diagShape(c *Context) {
	c.MinRank(0, 1)
	c.Set(0, joinShapes(c.In(0), c.In(0)))
}

func diagPartShape(c *Context) {
	if dims, ok := c.MinRank(0, 2); ok {
		half := len(dims) / 2
		c.Set(0, c.Merge(tensor.ShapeOf(dims[:half]...), tensor.ShapeOf(dims[half:]...)))
	}
}

// bandFrom returns the band that input k names, or the main diagonal for an op without that input, if it is known.
func (c *Context) bandFrom(k int) (array.Band, bool) {
	values, ok := []int{0}, true
	if k < len(c.Inputs) {
		c.MaxRank(k, 1)
		values, ok = c.Ints(k)
	}
	if !ok {
		return array.Band{}, false
	}
	band, err := array.NewBand(values)
	return band, c.Check(err)
}

func matrixDiagShape(c *Context) {
	packed, okDims := c.MinRank(0, 1)
	band, okBand := c.bandFrom(1)
	okRows, okColumns := true, true
	if len(c.Inputs) > 1 {
		c.Scalars(2, 3, 4)
		band.Rows, okRows = c.IntValue(2)
		band.Columns, okColumns = c.IntValue(3)
	}
	if !okDims || !okBand {
		return
	}
	if !okRows || !okColumns {
		// The size that is given stands, but without the other the diagonals settle nothing.
		packed[len(packed)-1] = -1
		if !okRows {
			band.Rows = -1
		}
		if !okColumns {
			band.Columns = -1
		}
	}
	dims, err := band.Unpack(packed)
	c.Check(err)
	c.SetDims(0, dims...)
}

func matrixDiagPartShape(c *Context) {
	dims, okDims := c.MinRank(0, 2)
	if band, ok := c.bandFrom(1); ok && okDims {
		packed, err := band.Pack(dims)
		c.Check(err)
		c.SetDims(0, packed...)
	}
}

func matrixSetDiagShape(c *Context) {
	dims, okDims := c.MinRank(0, 2)
	packed, okPacked := c.MinRank(1, 1)
	band, okBand := c.bandFrom(2)
	c.Set(0, c.In(0))
	if !okBand {
		return
	}
	if okDims {
		_, err := band.Pack(dims)
		c.Check(err)
	}
	if batch := len(packed) - min(band.Upper-band.Lower+1, 2); okPacked && batch >= 0 {
		c.Set(0, c.Merge(c.In(0), tensor.ShapeOf(append(packed[:batch], -1, -1)...)))
	}
}
