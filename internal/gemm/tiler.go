package gemm

import "unsafe"

// MaxTilerRows is the most rows that a Tiler takes.
const MaxTilerRows = 128

// Panels returns how float32 operands of n columns are cut: into panels of width columns, but for a narrower last one,
// whose rows are padded to a multiple of lanes.
func Panels(n int) (width, lanes int) {
	e := engineFor[float32]()
	return e.layoutFor(n).width, e.lanes
}

// A Tiler runs many small float32 products of one shape straight on the micro-kernels, for an algorithm that does its
// own blocking. B and C are dense, and one panel wide. Misuse panics. It is not safe for concurrent use.
type Tiler struct {
	tile             tile
	byHeight         []func(*tile)
	rows             [MaxTilerRows]int
	start            int // the one segment's offset
	m, aLen          int
	bLen, cLen, runs int
}

// Shape prepares for products whose A has the given rows and columns. The width is a padded one from Panels.
func (t *Tiler) Shape(rows, cols Dim, width int) {
	e := engineFor[float32]()
	var a extent
	a.span([]Dim{rows, cols})
	t.byHeight, t.m = e.narrow[width/e.lanes-1], rows.Size
	t.aLen, t.bLen, t.cLen = int(a)+1, times(cols.Size, width), rows.Size*width
	t.runs = ceilDiv(rows.Size, len(t.byHeight)) * cols.Size
	for r := range t.rows[:rows.Size] {
		t.rows[r] = 4 * r * rows.Stride
	}
	t.tile = tile{segments: &t.start, segmentCount: 1, run: cols.Size, step: 4 * cols.Stride, ldb: 4 * width, ldc: 4 * width}
}

// Multiply sets c to a·b, or adds that to it, and meanwhile brings ahead into the cache.
func (t *Tiler) Multiply(c, a, b []float32, add bool, ahead []float32) {
	_, _, _ = a[t.aLen-1], b[t.bLen-1], c[t.cLen-1]
	k := &t.tile
	k.a, k.b, k.c, k.addend = unsafe.Pointer(&a[0]), unsafe.Pointer(&b[0]), unsafe.Pointer(&c[0]), nil
	if add {
		k.addend = k.c
	}
	k.ahead, k.aheadStep = uintptr(k.b), 0
	if len(ahead) > 0 {
		k.ahead, k.aheadStep = uintptr(unsafe.Pointer(&ahead[0])), min(ceilDiv(4*len(ahead), t.runs), cacheLine)
	}
	k.column(t.rows[:t.m], t.byHeight)
}
