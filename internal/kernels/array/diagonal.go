package array

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// diag outputs the tensor of twice the rank that has its input where the two halves of the coordinates are equal.
func diag(c *kernel.Call) error {
	in := c.In(0)
	if err := args.MinRank(in, "diagonal", 1); err != nil {
		return err
	}
	out, err := zeroOut(c, 0, slices.Concat(in.Dims(), in.Dims())...)
	if err != nil {
		return err
	}
	return copyBlock(c, out, 0, []int{in.Len() + 1}, in, 0, []int{1}, []int{in.Len()})
}

// diagPart undoes diag.
func diagPart(c *kernel.Call) error {
	dims := c.In(0).Dims()
	half := dims[:len(dims)/2]
	if len(dims) == 0 || !slices.Equal(half, dims[len(half):]) {
		return args.Invalid("the input's shape must be two equal halves, but is %v", c.In(0).Shape())
	}
	n := shapes.Product(half)
	return emitBlock(c, 0, []int{n + 1}, []int{n}, half)
}

// A Band is the diagonals Lower to Upper of a matrix, where 0 is the main one and those above it are positive. In
// packed form it has a row for each, the uppermost first; with a single diagonal that axis is left out. Sizes of -1
// are unknown.
type Band struct{ Lower, Upper, Rows, Columns int }

// NewBand returns the band that the values of an input k name, in a matrix of unknown size.
func NewBand(k []int) (Band, error) {
	if len(k) < 1 || len(k) > 2 || k[0] > k[len(k)-1] {
		return Band{}, args.Invalid("k must be one diagonal, or the lowest and the highest, but is %v", slices.Clone(k))
	}
	return Band{k[0], k[len(k)-1], -1, -1}, nil
}

func (b Band) count() int { return b.Upper - b.Lower + 1 }

func (b Band) longest() int {
	if b.Rows < 0 || b.Columns < 0 {
		return -1
	}
	return min(b.Rows+min(b.Upper, 0), b.Columns-max(b.Lower, 0))
}

// Pack lays the band over a batch of matrices with the given sizes, and returns the sizes of its packed form.
func (b *Band) Pack(dims []int) ([]int, error) {
	batch := len(dims) - 2
	if batch < 0 {
		return nil, args.Invalid("the input must have rank 2 or more, but has shape %v", tensor.ShapeOf(dims...))
	}
	b.Rows, b.Columns = dims[batch], dims[batch+1]
	for _, d := range [...]int{b.Lower, b.Upper} {
		if d != 0 && min(b.Rows, b.Columns) >= 0 && (d <= -b.Rows || d >= b.Columns) {
			return nil, args.Invalid("a %d×%d matrix has no diagonal %d", b.Rows, b.Columns, d)
		}
	}
	packed := slices.Clone(dims[:batch])
	if b.count() > 1 {
		packed = append(packed, b.count())
	}
	return append(packed, b.longest()), nil
}

// Unpack returns the sizes of the matrices that hold a packed form with the given sizes. Where the band's Rows or
// Columns is -1 it picks the least that fits, and where both are, the least square.
func (b *Band) Unpack(packed []int) ([]int, error) {
	batch := len(packed) - min(b.count(), 2)
	if batch < 0 || b.count() > 1 && packed[batch] >= 0 && packed[batch] != b.count() {
		return nil, args.Invalid("diagonal has shape %v, which does not hold the diagonals %d to %d",
			tensor.ShapeOf(packed...), b.Lower, b.Upper)
	}
	if longest := packed[len(packed)-1]; longest >= 0 {
		rows, columns := longest-min(b.Upper, 0), longest+max(b.Lower, 0)
		switch {
		case b.Rows == -1 && b.Columns == -1:
			b.Rows, b.Columns = max(rows, columns), max(rows, columns)
		case b.Rows == -1:
			b.Rows = rows
		case b.Columns == -1:
			b.Columns = columns
		}
		if b.Rows < rows || b.Columns < columns || b.Rows != rows && b.Columns != columns {
			return nil, args.Invalid("the longest of diagonals %d to %d of a %d×%d matrix does not have %d elements",
				b.Lower, b.Upper, b.Rows, b.Columns, longest)
		}
	}
	return append(slices.Clone(packed[:batch]), b.Rows, b.Columns), nil
}

// A packing tells at which end of their rows the short diagonals of a packed band stand.
type packing struct{ rightAbove, rightBelow bool }

// copy moves a band between matrices and their packed form.
func (p packing) copy(c *kernel.Call, b Band, matrices, packed *tensor.Dense, pack bool) (err error) {
	if packed.Len() == 0 || matrices.Len() == 0 {
		return nil
	}
	longest := b.longest()
	along, across := []int{b.Rows * b.Columns, b.Columns + 1}, []int{b.count() * longest, 1}
	for d := b.Lower; d <= b.Upper && err == nil; d++ {
		n := max(Band{d, d, b.Rows, b.Columns}.longest(), 0)
		corner, at := max(-d, 0)*b.Columns+max(d, 0), (b.Upper-d)*longest
		if d > 0 && p.rightAbove || d < 0 && p.rightBelow {
			at += longest - n
		}
		if dims := []int{matrices.Len() / along[0], n}; pack {
			err = copyBlock(c, packed, at, across, matrices, corner, along, dims)
		} else {
			err = copyBlock(c, matrices, corner, along, packed, at, across, dims)
		}
	}
	return err
}

// bandKernel makes a constructor for the three versions of an op on bands. Input k names the band, except in the
// first version, which works on the main diagonal. The last input may be the value for elements outside the band.
func bandKernel(k int, f func(c *kernel.Call, b Band, p packing, padding *tensor.Dense) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		align := n.String("align")
		p := packing{strings.HasPrefix(align, "RIGHT"), strings.HasSuffix(align, "RIGHT")}
		zero, err := tensor.New(n.Type("T"))
		return func(c *kernel.Call) error {
			if c.NumIn() <= k {
				return f(c, Band{Rows: -1, Columns: -1}, p, zero)
			}
			var room list
			values, err := room.sizes(c.In(k), "k")
			if err != nil {
				return err
			}
			b, err := NewBand(values)
			if err != nil {
				return err
			}
			return f(c, b, p, c.In(c.NumIn()-1))
		}, err
	}
}

// filledOut allocates output 0 and fills it with a scalar.
func filledOut(c *kernel.Call, dims []int, padding *tensor.Dense) (*tensor.Dense, error) {
	if err := single(padding, "padding_value"); err != nil {
		return nil, err
	}
	out, err := c.Out(0, dims...)
	if err != nil {
		return nil, err
	}
	return out, fillAll(c, out, padding)
}

// matrixDiag builds matrices from a packed band.
func matrixDiag(c *kernel.Call, b Band, p packing, padding *tensor.Dense) error {
	var errRows, errColumns error
	if c.NumIn() > 1 {
		b.Rows, errRows = args.Int(c.In(2), "num_rows")
		b.Columns, errColumns = args.Int(c.In(3), "num_cols")
	}
	dims, err := b.Unpack(c.In(0).Dims())
	if err := cmp.Or(errRows, errColumns, err, args.Rank(padding, "padding_value", 0)); err != nil {
		return err
	}
	out, err := filledOut(c, dims, padding)
	if err != nil {
		return err
	}
	return p.copy(c, b, out, c.In(0), false)
}

// matrixDiagPart packs a band of matrices.
func matrixDiagPart(c *kernel.Call, b Band, p packing, padding *tensor.Dense) error {
	dims, err := b.Pack(c.In(0).Dims())
	if err != nil {
		return err
	}
	out, err := filledOut(c, dims, padding)
	if err != nil {
		return err
	}
	return p.copy(c, b, c.In(0), out, true)
}

// matrixSetDiag replaces a band of matrices.
func matrixSetDiag(c *kernel.Call, b Band, p packing, _ *tensor.Dense) error {
	dims, err := b.Pack(c.In(0).Dims())
	if err := cmp.Or(err, args.Dims(c.In(1), "diagonal", dims...)); err != nil {
		return err
	}
	out, err := c.Copy(0, 0)
	if err != nil {
		return err
	}
	return p.copy(c, b, out, c.In(1), false)
}

// matrixBandPart keeps so many diagonals below and above the main one, all if the number is negative, and zeroes the
// rest.
func matrixBandPart(c *kernel.Call) error {
	below, errBelow := args.Int(c.In(1), "num_lower")
	above, errAbove := args.Int(c.In(2), "num_upper")
	if err := cmp.Or(args.MinRank(c.In(0), "input", 2), errBelow, errAbove); err != nil {
		return err
	}
	rows, columns := c.In(0).Dim(-2), c.In(0).Dim(-1)
	if below > rows || above > columns {
		return args.Invalid("a %d×%d matrix does not have %d diagonals below the main one and %d above",
			rows, columns, below, above)
	}
	if below < 0 && above < 0 || c.In(0).Len() == 0 {
		return forward(c)
	}
	out, err := c.Copy(0, 0)
	if err != nil {
		return err
	}
	return c.Parallel(out.Len()/columns, 10+copyCost(out, columns), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			if first := min(i%rows-below, columns); below >= 0 && first > 0 {
				move.Zero(out, i*columns, first)
			}
			if end := i%rows + above + 1; above >= 0 && end < columns {
				move.Zero(out, i*columns+end, columns-end)
			}
		}
	})
}
