package vec

// A Binary is a function of two elements, a and b.
type Binary uint8

// The functions of two elements. The gradients take their operands in the order of TensorFlow's ops.
const (
	Add Binary = iota
	Sub
	Mul
	Div
	Max               // NaN if either is
	Min               // NaN if either is
	SquaredDifference // (a − b)²
	ReluGrad          // a·[b > 0]
	Relu6Grad         // a·[0 < b < 6]
	TanhGrad          // b·(1 − a²)
	SigmoidGrad       // b·a·(1 − a)
)

// An Operand is one side of a binary function over a matrix.
type Operand struct {
	Data   []float32
	Stride int  // the distance between rows; 0 repeats one row
	Splat  bool // each row is one element, which stands for all of its columns
}

// Apply sets dst[i] = op(a[i], b[i]).
func (op Binary) Apply(dst, a, b []float32) {
	if n := len(dst); n > 0 && n <= maxCall && native() {
		_, _ = a[n-1], b[n-1]
		binaryAsm(op, &dst[0], &a[0], &b[0], n, 1, 0, 0)
		return
	}
	op.ApplyRows(dst, len(dst), Operand{Data: a}, Operand{Data: b})
}

// ApplyScalar sets dst[i] = op(a[i], b).
func (op Binary) ApplyScalar(dst, a []float32, b float32) {
	op.ApplyRows(dst, len(dst), Operand{Data: a}, Operand{Data: []float32{b}, Splat: true})
}

// ApplyScalarLeft sets dst[i] = op(a, b[i]).
func (op Binary) ApplyScalarLeft(dst []float32, a float32, b []float32) {
	op.ApplyRows(dst, len(dst), Operand{Data: []float32{a}, Splat: true}, Operand{Data: b})
}

// ApplyRow sets dst[i] = op(a[i], row[i%len(row)]), where dst holds whole rows. With Add it adds a bias.
func (op Binary) ApplyRow(dst, a, row []float32) {
	op.ApplyRows(dst, len(row), Operand{Data: a, Stride: len(row)}, Operand{Data: row})
}

// ApplyRows applies op over dst, which holds whole rows of n elements. At most one operand may be a splat.
func (op Binary) ApplyRows(dst []float32, n int, a, b Operand) {
	if len(dst) == 0 {
		return
	}
	rows := 1
	if n != len(dst) {
		rows = len(dst) / n
	}
	_, _ = a.Data[a.at(rows-1, n-1)], b.Data[b.at(rows-1, n-1)]
	switch {
	case !native():
		op.applyGo(dst, n, a, b)
	case n < shortRow && rows >= 2*tileRows && a.Stride == n && b.Stride == 0 && !a.Splat && !b.Splat:
		op.applyTiled(dst, a.Data, b.Data[:n])
	case len(dst) <= maxCall:
		op.call(&dst[0], n, rows, &a, &b, 0, 0)
	default:
		step := rowsPerCall(n)
		for r := 0; r < rows; r += step {
			for c := 0; c < n; c += maxCall {
				op.call(&dst[r*n+c], min(n-c, maxCall), min(rows-r, step), &a, &b, r, c)
			}
		}
	}
}

func (o *Operand) at(row, col int) int {
	if o.Splat {
		return row * o.Stride
	}
	return row*o.Stride + col
}

func (op Binary) call(dst *float32, n, rows int, a, b *Operand, row, col int) {
	x, y := &a.Data[a.at(row, col)], &b.Data[b.at(row, col)]
	switch {
	case a.Splat:
		binaryLeftAsm(op, dst, x, y, n, rows, a.Stride, b.Stride)
	case b.Splat:
		binaryRightAsm(op, dst, x, y, n, rows, a.Stride, b.Stride)
	default:
		binaryAsm(op, dst, x, y, n, rows, a.Stride, b.Stride)
	}
}

const (
	shortRow = 16 // rows shorter than this leave much of a vector idle
	tileRows = 16 // this many rows of any length fill whole vectors
)

// applyTiled repeats a short row, such as the mean of three colours, until it fills whole vectors.
func (op Binary) applyTiled(dst, a, row []float32) {
	var buffer [shortRow * tileRows]float32
	tile := buffer[:len(row)*tileRows]
	for filled := copy(tile, row); filled < len(tile); filled *= 2 {
		copy(tile[filled:], tile[:filled])
	}
	whole := len(dst) - len(dst)%len(tile)
	op.ApplyRow(dst[:whole], a, tile)
	op.Apply(dst[whole:], a[whole:], tile)
}

func (op Binary) applyGo(dst []float32, n int, a, b Operand) {
	for r := range len(dst) / n {
		out := dst[r*n:][:n]
		for c := range out {
			out[c] = Flush(op.Of(Flush(a.Data[a.at(r, c)]), Flush(b.Data[b.at(r, c)])))
		}
	}
}

// Of returns op(a, b). It does not flush denormals.
func (op Binary) Of(a, b float32) float32 {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	case Max:
		return max(a, b)
	case Min:
		return min(a, b)
	case SquaredDifference:
		return (a - b) * (a - b)
	case ReluGrad:
		return a * indicator(b > 0)
	case Relu6Grad:
		return a * indicator(b > 0 && b < 6)
	case TanhGrad:
		return b * (1 - float32(a*a))
	default:
		return b * a * (1 - a)
	}
}

func indicator(b bool) float32 {
	if b {
		return 1
	}
	return 0
}
