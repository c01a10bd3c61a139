package vec

// A Comparison is a test of two elements, a and b. Only NotEqual holds for NaN. Denormals are not flushed.
type Comparison uint8

// The comparisons.
const (
	Less Comparison = iota
	LessEqual
	Equal
	NotEqual
)

// Apply sets dst[i] = op(a[i], b[i]).
func (op Comparison) Apply(dst []bool, a, b []float32) {
	for n := nativePart(len(dst)); n > 0; n = nativePart(len(dst)) {
		compareAsm(op, &dst[0], &a[:n][0], &b[:n][0], n)
		dst, a, b = dst[n:], a[n:], b[n:]
	}
	for i := range dst {
		switch op {
		case Less:
			dst[i] = a[i] < b[i]
		case LessEqual:
			dst[i] = a[i] <= b[i]
		case Equal:
			dst[i] = a[i] == b[i]
		case NotEqual:
			dst[i] = a[i] != b[i]
		}
	}
}

// Select sets dst[i] to yes[i] where condition[i] holds, and to no[i] elsewhere.
func Select(dst []uint32, condition []bool, yes, no []uint32) {
	for n := nativePart(len(dst)); n > 0; n = nativePart(len(dst)) {
		selectAsm(&dst[0], &condition[:n][0], &yes[:n][0], &no[:n][0], n)
		dst, condition, yes, no = dst[n:], condition[n:], yes[n:], no[n:]
	}
	for i := range dst {
		if condition[i] {
			dst[i] = yes[i]
		} else {
			dst[i] = no[i]
		}
	}
}
