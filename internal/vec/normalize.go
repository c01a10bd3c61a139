package vec

import "math"

// wholeRows reports whether one assembly call may take rows of n elements. Longer rows, and all rows where there is no
// assembly, are put together from the element-wise routines and reductions.
func wholeRows(n int) bool { return n <= sumBlock && native() }

// Softmax sets each row of n elements of dst to e^x / Σe^x over the same row of src.
func Softmax(dst, src []float32, n int) {
	if len(dst) == 0 {
		return
	}
	_ = src[len(dst)-1]
	if n <= fewClasses && native() {
		softmaxShortRows(dst, src, n)
		return
	}
	if wholeRows(n) {
		for i, step := 0, rowsPerCall(n); i < len(dst); i += step * n {
			softmaxAsm(&dst[i], &src[i], n, min((len(dst)-i)/n, step))
		}
		return
	}
	for i := 0; i < len(dst); i += n {
		out, in := dst[i:i+n], src[i:i+n]
		Sub.ApplyScalar(out, in, Largest.Of(in))
		Exp.Apply(out, out)
		Mul.ApplyScalar(out, out, 1/Sum.Of(out))
	}
}

// fewClasses is the longest row for which reducing within a vector costs more than turning the rows into columns, as with
// the few classes of each pixel of a segmentation.
const fewClasses = 6

func softmaxShortRows(dst, src []float32, n int) {
	const block = 256
	var buffer [(fewClasses + 1) * block]float32
	for at := 0; at < len(dst); at += block * n {
		rows := min((len(dst)-at)/n, block)
		columns, perRow := buffer[:n*rows], buffer[n*rows:][:rows]
		for c := range n {
			for r, column := 0, columns[c*rows:][:rows]; r < rows; r++ {
				column[r] = src[at+r*n+c]
			}
		}
		Largest.Columns(perRow, columns, n, rows)
		Sub.ApplyRow(columns, columns, perRow)
		Exp.Apply(columns, columns)
		Sum.Columns(perRow, columns, n, rows)
		Div.ApplyRow(columns, columns, perRow)
		for c := range n {
			for r, v := range columns[c*rows:][:rows] {
				dst[at+r*n+c] = v
			}
		}
	}
}

// LogSoftmax sets each row of n elements of dst to x − log Σe^x over the same row of src.
func LogSoftmax(dst, src []float32, n int) {
	if len(dst) == 0 {
		return
	}
	_ = src[len(dst)-1]
	if wholeRows(n) {
		for i, step := 0, rowsPerCall(n); i < len(dst); i += step * n {
			logSoftmaxAsm(&dst[i], &src[i], n, min((len(dst)-i)/n, step))
		}
		return
	}
	var buffer [512]float32
	for i := 0; i < len(dst); i += n {
		out, in := dst[i:i+n], src[i:i+n]
		Sub.ApplyScalar(out, in, Largest.Of(in))
		var total float64
		for j := 0; j < n; j += len(buffer) {
			powers := buffer[:min(n-j, len(buffer))]
			Exp.Apply(powers, out[j:])
			total += float64(Sum.Of(powers))
		}
		Sub.ApplyScalar(out, out, float32(math.Log(total)))
	}
}

// LayerNorm sets each row of dst to (x − mean) / √(variance + epsilon) · gamma + beta, where the mean and the variance
// are those of the same row of src. Rows are as long as gamma.
func LayerNorm(dst, src, gamma, beta []float32, epsilon float32) {
	if len(dst) == 0 {
		return
	}
	n := len(gamma)
	_, _ = src[len(dst)-1], beta[n-1]
	if wholeRows(n) {
		for i, step := 0, rowsPerCall(n); i < len(dst); i += step * n {
			layerNormAsm(&dst[i], &src[i], &gamma[0], &beta[0], n, min((len(dst)-i)/n, step), float32(n), epsilon)
		}
		return
	}
	for i := 0; i < len(dst); i += n {
		out, in := dst[i:i+n], src[i:i+n]
		Sub.ApplyScalar(out, in, Sum.Of(in)/float32(n))
		variance := Dot(out, out) / float32(n)
		Mul.ApplyScalar(out, out, float32(1/math.Sqrt(float64(variance+epsilon))))
		ScaleShift(out, out, gamma, beta)
	}
}
