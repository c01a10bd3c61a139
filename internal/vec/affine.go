package vec

import "math"

// Axpy sets dst[i] = alpha·x[i] + y[i].
func Axpy(dst []float32, alpha float32, x, y []float32) {
	if len(dst) == 0 {
		return
	}
	_, _ = x[len(dst)-1], y[len(dst)-1]
	if !native() {
		for i := range dst {
			dst[i] = Flush(alpha*x[i] + y[i])
		}
		return
	}
	for i := 0; i < len(dst); i += maxCall {
		axpyAsm(&dst[i], &x[i], &y[i], min(len(dst)-i, maxCall), alpha)
	}
}

// ScaleShift sets dst[i] = src[i]·scale[c] + shift[c], where c = i % len(scale) and dst holds whole rows.
func ScaleShift(dst, src, scale, shift []float32) {
	if len(dst) == 0 {
		return
	}
	n := len(scale)
	_, _ = src[len(dst)-1], shift[n-1]
	rows := len(dst) / n
	if !native() {
		for r := range rows {
			for c, s := range scale {
				dst[r*n+c] = Flush(src[r*n+c]*s + shift[c])
			}
		}
		return
	}
	step := rowsPerCall(n)
	for r := 0; r < rows; r += step {
		for c := 0; c < n; c += maxCall {
			scaleShiftAsm(&dst[r*n+c], &src[r*n+c], &scale[c], &shift[c], min(n-c, maxCall), min(rows-r, step))
		}
	}
}

// Adam holds the scalars of one step of the Adam optimiser.
type Adam struct {
	Alpha        float32 // the learning rate times √(1 − beta2^t) / (1 − beta1^t)
	Beta1, Beta2 float32
	Epsilon      float32
	Nesterov     bool
}

// Update moves the moments m and v towards the gradient g and its square, then subtracts Alpha·m / (√v + Epsilon) from
// w. With Nesterov, Beta1·m + (1 − Beta1)·g takes the place of m in that last step.
func (a Adam) Update(w, m, v, g []float32) {
	if len(w) == 0 {
		return
	}
	_, _, _ = m[len(w)-1], v[len(w)-1], g[len(w)-1]
	rate1, rate2 := 1-a.Beta1, 1-a.Beta2
	ofM, ofG := a.Alpha, float32(0)
	if a.Nesterov {
		ofM, ofG = a.Alpha*a.Beta1, a.Alpha*rate1
	}
	if native() {
		for i := 0; i < len(w); i += maxCall {
			adamAsm(&w[i], &m[i], &v[i], &g[i], min(len(w)-i, maxCall), rate1, rate2, ofM, ofG, a.Epsilon)
		}
		return
	}
	for i := range w {
		m[i] = Flush(m[i] + (g[i]-m[i])*rate1)
		v[i] = Flush(v[i] + (g[i]*g[i]-v[i])*rate2)
		w[i] = Flush(w[i] - (m[i]*ofM+g[i]*ofG)/(float32(math.Sqrt(float64(v[i])))+a.Epsilon))
	}
}
