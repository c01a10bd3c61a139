package vec

import "math"

// A Reduction folds many elements into one. A NaN among them makes the result NaN.
type Reduction uint8

// The reductions. Of no elements they give 0, −∞ and +∞.
const (
	Sum Reduction = iota
	Largest
	Smallest
)

// Sums are taken in float32 over blocks of these sizes, and the blocks are then added, which bounds the rounding error.
const (
	sumBlock       = 4096 // elements of a row
	sumColumnBlock = 128  // rows under a column
)

func (op Reduction) identity() float64 {
	return [...]float64{Sum: 0, Largest: math.Inf(-1), Smallest: math.Inf(1)}[op]
}

func (op Reduction) fold(a, b float64) float64 {
	switch op {
	case Sum:
		return a + b
	case Largest:
		return max(a, b)
	default:
		return min(a, b)
	}
}

// Of reduces all of x.
func (op Reduction) Of(x []float32) float32 {
	total := op.identity()
	if !native() {
		for _, v := range x {
			total = op.fold(total, float64(Flush(v)))
		}
		return Flush(float32(total))
	}
	for i := 0; i < len(x); i += sumBlock {
		var part float32
		reduceRowsAsm(op, &part, &x[i], min(len(x)-i, sumBlock), 1)
		total = op.fold(total, float64(part))
	}
	return Flush(float32(total))
}

// Rows sets dst[r] to the reduction of row r of src, whose rows have n elements. The two must not overlap.
func (op Reduction) Rows(dst, src []float32, n int) {
	if len(dst) == 0 || n == 0 || n > sumBlock || !native() {
		for r := range dst {
			dst[r] = op.Of(src[r*n:][:n])
		}
		return
	}
	_ = src[len(dst)*n-1]
	step := rowsPerCall(n)
	for r := 0; r < len(dst); r += step {
		reduceRowsAsm(op, &dst[r], &src[r*n], n, min(len(dst)-r, step))
	}
}

// Columns sets dst[c] to the reduction of src[r·stride+c] over r < rows. The two must not overlap. A column's result
// does not depend on which other columns are reduced with it.
func (op Reduction) Columns(dst, src []float32, rows, stride int) {
	Fill(dst, float32(op.identity()))
	if len(dst) == 0 || rows == 0 {
		return
	}
	_ = src[(rows-1)*stride+len(dst)-1]
	const width = maxCall / sumColumnBlock
	for r := 0; r < rows; r += sumColumnBlock {
		height := min(rows-r, sumColumnBlock)
		for c := 0; c < len(dst); c += width {
			out, in := dst[c:min(c+width, len(dst))], src[r*stride+c:]
			if native() {
				reduceColumnsAsm(op, &out[0], &in[0], len(out), height, stride)
			} else {
				op.columnsGo(out, in, height, stride)
			}
		}
	}
}

// columnsGo folds the columns of src into dst.
func (op Reduction) columnsGo(dst, src []float32, rows, stride int) {
	for c := range dst {
		total := float64(dst[c])
		for r := range rows {
			total = op.fold(total, float64(Flush(src[r*stride+c])))
		}
		dst[c] = Flush(float32(total))
	}
}

// Dot returns the sum of a[i]·b[i] over the length of a.
func Dot(a, b []float32) float32 {
	if len(a) == 0 {
		return 0
	}
	_ = b[len(a)-1]
	var total float64
	if !native() {
		for i, x := range a {
			total += float64(x) * float64(b[i])
		}
		return Flush(float32(total))
	}
	for i := 0; i < len(a); i += sumBlock {
		var part float32
		dotAsm(&part, &a[i], &b[i], min(len(a)-i, sumBlock))
		total += float64(part)
	}
	return Flush(float32(total))
}

// Fill sets every element of dst to x.
func Fill(dst []float32, x float32) {
	if len(dst) < 8 || !native() {
		for i := range dst {
			dst[i] = x
		}
		return
	}
	for i := 0; i < len(dst); i += maxCall {
		fillAsm(&dst[i], min(len(dst)-i, maxCall), x)
	}
}
