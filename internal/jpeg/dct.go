package jpeg

import "math"

// A line is a row or column of a block.
type line [8]int32

// descale divides by 2ⁿ, rounding halves up.
func descale(x int32, n int) int32 { return (x + 1<<(n-1)) >> n }

func clampByte(x int32) byte {
	if uint32(x) > 255 {
		return byte(^x >> 31)
	}
	return byte(x)
}

// An inverse turns blocks into size×size samples, by one transform along the columns and another along the rows.
type inverse struct {
	size        int
	multipliers [64]int32
	// pass transforms x in place. The results of the two passes are rounded by shifts[0] and shifts[1] bits.
	pass   func(x *line)
	shifts [2]int
	biases [2]int32
}

func newInverse(quantizer *[64]int32, size int, accurate bool) *inverse {
	t := &inverse{size: size, multipliers: *quantizer}
	switch {
	case size == 8 && !accurate:
		t.pass, t.shifts = inverseFast, [2]int{0, 5}
		for i, q := range quantizer {
			t.multipliers[i] = descale(q*int32(math.Round(1<<14*fastScale(i/8)*fastScale(i%8))), 12)
		}
		return t
	case size == 8:
		t.pass, t.shifts = inverseAccurate, [2]int{11, 18}
	case size == 4:
		t.pass, t.shifts = inverseHalf, [2]int{12, 19}
	case size == 2:
		t.pass, t.shifts = inverseQuarter, [2]int{13, 20}
	default:
		t.pass, t.shifts = func(*line) {}, [2]int{0, 3}
	}
	t.biases = [2]int32{1 << t.shifts[0] >> 1, 1 << t.shifts[1] >> 1}
	return t
}

// fastScale is the factor of frequency k that the fast transform leaves to the quantizer.
func fastScale(k int) float64 {
	if k == 0 {
		return 1
	}
	return math.Sqrt2 * math.Cos(float64(k)*math.Pi/16)
}

// apply writes the samples of b to dst, using work as scratch.
func (t *inverse) apply(dst []byte, stride int, b *block, work *[9]line) {
	x, first, second := &work[8], t.shifts[0]&31, t.shifts[1]&31
	for col := range 8 {
		in, by := (*[57]int16)(b[col:]), (*[57]int32)(t.multipliers[col:])
		x[0], x[1], x[2], x[3] = int32(in[0])*by[0], int32(in[8])*by[8], int32(in[16])*by[16], int32(in[24])*by[24]
		x[4], x[5], x[6], x[7] = int32(in[32])*by[32], int32(in[40])*by[40], int32(in[48])*by[48], int32(in[56])*by[56]
		if x[0]|x[1]|x[2]|x[3]|x[4]|x[5]|x[6]|x[7] != 0 {
			t.pass(x)
		}
		for row, v := range x {
			work[row][col] = (v + t.biases[0]) >> first
		}
	}
	bias := t.biases[1] + 128<<second
	for row := range t.size {
		x, out := &work[row], dst[row*stride:][:t.size]
		t.pass(x)
		for col := range out {
			out[col] = clampByte((x[col&7] + bias) >> second)
		}
	}
}

// inverseFast is the transform of Arai, Agui and Nakajima, with constants of 8 bits and products rounded down.
func inverseFast(x *line) {
	sum04, gap04, sum26 := x[0]+x[4], x[0]-x[4], x[2]+x[6]
	turn26 := (x[2]-x[6])*362>>8 - sum26
	e0, e1, e2, e3 := sum04+sum26, gap04+turn26, gap04-turn26, sum04-sum26

	sum17, gap17, sum53, gap53 := x[1]+x[7], x[1]-x[7], x[5]+x[3], x[5]-x[3]
	shared := (gap53 + gap17) * 473 >> 8
	o0 := sum17 + sum53
	o1 := gap53*-669>>8 + shared - o0
	o2 := (sum17-sum53)*362>>8 - o1
	o3 := shared - gap17*277>>8 - o2
	x[0], x[1], x[2], x[3] = e0+o0, e1+o1, e2+o2, e3+o3
	x[7], x[6], x[5], x[4] = e0-o0, e1-o1, e2-o2, e3-o3
}

// The accurate transforms are those of Loeffler, Ligtenberg and Moschytz, with constants of 13 bits. Their even and
// odd parts are symmetric matrices, and so serve both directions.

func evenPart(a, b int32) (int32, int32) { return 10703*a + 4433*b, 4433*a - 10704*b }

func oddPart(a, b, c, d int32) (int32, int32, int32, int32) {
	shared := (a + b + c + d) * 9633
	ad, bc, bd, ac := (a+d)*-7373, (b+c)*-20995, (b+d)*-16069+shared, (a+c)*-3196+shared
	return a*12299 + ad + ac, b*25172 + bc + bd, c*16819 + bc + ac, d*2446 + ad + bd
}

func inverseAccurate(x *line) {
	sum, gap := (x[0]+x[4])<<13, (x[0]-x[4])<<13
	p, q := evenPart(x[2], x[6])
	e0, e1, e2, e3 := sum+p, gap+q, gap-q, sum-p
	o0, o1, o2, o3 := oddPart(x[1], x[3], x[5], x[7])
	x[0], x[1], x[2], x[3] = e0+o0, e1+o1, e2+o2, e3+o3
	x[7], x[6], x[5], x[4] = e0-o0, e1-o1, e2-o2, e3-o3
}

// inverseHalf gives the means of neighbouring pairs of samples.
func inverseHalf(x *line) {
	even := 15137*x[2] - 6270*x[6]
	e0, e1 := x[0]<<14+even, x[0]<<14-even
	o0, o1 := 20995*x[1]+7373*x[3]-4926*x[5]-4176*x[7], 8697*x[1]-17799*x[3]+11893*x[5]-1730*x[7]
	x[0], x[1], x[2], x[3] = e0+o0, e1+o1, e1-o1, e0-o0
}

// inverseQuarter gives the means of the first and of the last four samples.
func inverseQuarter(x *line) {
	odd := 29692*x[1] - 10426*x[3] + 6967*x[5] - 5906*x[7]
	x[0], x[1] = x[0]<<15+odd, x[0]<<15-odd
}

func forwardAccurate(x line, shift int) line {
	s0, s1, s2, s3 := x[0]+x[7], x[1]+x[6], x[2]+x[5], x[3]+x[4]
	y := line{0: (s0 + s1 + s2 + s3) << 13, 4: (s0 - s1 - s2 + s3) << 13}
	y[2], y[6] = evenPart(s0-s3, s1-s2)
	y[1], y[3], y[5], y[7] = oddPart(x[0]-x[7], x[1]-x[6], x[2]-x[5], x[3]-x[4])
	for i := range y {
		y[i] = descale(y[i], shift)
	}
	return y
}

// forward quantizes the cosine transform of 8×8 samples that are centred on zero.
func forward(b *block, samples *[8]line, quantizer *[64]int32) {
	var columns [8]line
	for row, x := range samples {
		for col, y := range forwardAccurate(x, 11) {
			columns[col][row] = y
		}
	}
	for col, x := range columns {
		for row, y := range forwardAccurate(x, 15) {
			step := 8 * quantizer[8*row+col]
			if y < 0 {
				y -= step
			}
			b[8*row+col] = int16((y + step/2) / step)
		}
	}
}
