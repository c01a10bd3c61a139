package gemm

import (
	"math/bits"
	"unsafe"

	"github.com/weft/weft/internal/vec"
)

// A sweep is some panels of one block of rows of one matrix.
type sweep struct {
	*job
	*workspace
	at          Axis // the offsets of the matrix
	top, height int
	first, end  int // panels
}

// Run computes the items [lo, hi).
func (j *job) Run(worker, lo, hi int) {
	s := sweep{job: j, workspace: j.spaces[worker]}
	var strip, part int
	if lo != 0 {
		part, s.first, strip = lo%j.parts, lo/j.parts%j.panels, lo/j.parts/j.panels
	}
	for lo < hi {
		matrix, block := j.stripAt(strip)
		s.at, s.top = j.locate(matrix), block*j.blockRows
		s.height = min(j.blockRows, j.m-s.top)
		if part == 0 && hi-lo >= j.parts {
			s.end = min(j.panels, s.first+(hi-lo)>>bits.TrailingZeros(uint(j.parts)))
			lo += (s.end - s.first) * j.parts
		} else {
			end := min(j.parts, part+hi-lo)
			from, to := s.height*part/j.parts, s.height*end/j.parts
			s.top, s.height, s.end = s.top+from, to-from, s.first+1
			lo, part = lo+end-part, 0
		}
		if s.height > 0 {
			s.compute()
		}
		if s.first = s.end; s.first == j.panels {
			s.first, strip = 0, strip+1
		}
	}
}

// stripAt numbers the blocks of all matrices. Matrices that lie side by side, as the groups of a convolution do, share
// pages and cache sets, so each block of rows goes through all of them.
func (j *job) stripAt(strip int) (matrix, block int) {
	switch {
	case j.matrices == 1:
		return 0, strip
	case j.batch[len(j.batch)-1].C < j.ldc && j.m > j.n:
		return strip % j.matrices, strip / j.matrices
	}
	return strip / j.blocks, strip % j.blocks
}

// tabulateRows fills the table of rows and returns the address to which its offsets apply.
func (s *sweep) tabulateRows() unsafe.Pointer {
	if len(s.rowDims) > 1 {
		s.tabled = 0
		spell(s.rows[:s.height], s.rowDims, s.top, s.size)
		return unsafe.Add(s.a, s.at.A*s.size)
	}
	stride := s.rowDims[0].Stride * s.size
	s.tabulate(s.height, stride)
	return unsafe.Add(s.a, s.at.A*s.size+s.top*stride)
}

// tabulate returns the table of rows of a plain matrix.
func (s *workspace) tabulate(height, stride int) []int {
	if s.tableStride != stride {
		s.tabled, s.tableStride = 0, stride
	}
	for ; s.tabled < height; s.tabled++ {
		s.rows[s.tabled] = s.tabled * stride
	}
	return s.rows[:height]
}

// slicesPerPoll spaces the checks for cancellation inside an item, which a long inner dimension makes slow.
const slicesPerPoll = 16

func (s *sweep) compute() {
	j, t, a := s.job, &s.tile, s.tabulateRows()
	outer, inner := j.colDims[:len(j.colDims)-1], j.colDims[len(j.colDims)-1]
	t.segments, t.step, t.ldc, t.finish = &s.workspace.segments[0], inner.Stride*j.size, j.ldc*j.size, finishNone
	corner := (s.at.C + s.top*j.ldc) * j.size
	c, addend, bias := unsafe.Add(j.c, corner), offset(j.residual, corner), offset(j.bias, s.at.Bias*j.size)

	finished, slices := true, 0
	for segment := 0; segment < j.segments; segment += j.sliceSegments {
		t.segmentCount = min(j.sliceSegments, j.segments-segment)
		spell(s.workspace.segments[:t.segmentCount], outer, segment, j.size)
		for start := 0; start < j.run; start += j.sliceRun {
			t.a, t.run = unsafe.Add(a, start*t.step), min(j.sliceRun, j.run-start)
			row, depth := segment*j.run+start, t.run*t.segmentCount
			if row+depth == j.k {
				finished = t.setFinish(j.activation)
			}
			s.slice(row, depth, c, addend, bias)
			addend, bias = c, nil
			if slices++; slices%slicesPerPoll == 0 && j.team != nil && j.team.Err() != nil {
				segment, start = j.segments, j.run
			}
		}
	}
	if !finished {
		s.activate(c)
	}
	t.release()
}

// release drops the references that would keep operands alive while the tile is in the pool.
func (t *tile) release() { t.a, t.b, t.c, t.bias, t.addend = nil, nil, nil, nil, nil }

// setFinish reports whether the kernels can apply the activation themselves.
func (t *tile) setFinish(a vec.Activation) (ok bool) {
	switch a.Op {
	case vec.Identity:
		return true
	case vec.LeakyRelu:
		t.finish, t.lo = finishLeaky, a.Alpha
		return true
	}
	if t.lo, t.hi, ok = a.Bounds(); ok {
		t.finish = finishClamp
	}
	return ok
}

// activate applies the activation to the sweep's part of C, which is still in cache.
func (s *sweep) activate(c unsafe.Pointer) {
	left, right := s.first*s.width, min(s.end*s.width, s.n)
	data := unsafe.Slice((*float32)(c), (s.height-1)*s.ldc+right)
	if right-left == s.ldc {
		s.activation.Apply(data[left:], data[left:])
		return
	}
	for r := range s.height {
		row := data[r*s.ldc:][left:right]
		s.activation.Apply(row, row)
	}
}

// slice multiplies by the rows [row, row+depth) of B.
func (s *sweep) slice(row, depth int, c, addend, bias unsafe.Pointer) {
	j, t := s.job, &s.tile
	for panel := s.first; panel < s.end; panel++ {
		left, width := panel*j.width, j.widthOf(panel)
		t.tail = j.tail(j.n-left, width)
		t.c, t.addend, t.bias = unsafe.Add(c, left*j.size), offset(addend, left*j.size), offset(bias, left*j.size)
		reach := 0
		if s.selectPanel(panel, row, depth) {
			reach = min(s.end*j.width, j.n) - left
		}
		panel += t.span(j.engine, s.rows[:s.height], width, reach) - 1
	}
}

// tail returns tile.tail for a panel of the given width, where there are this many columns left.
func (e *engine) tail(columns, width int) int {
	if columns >= width {
		return 0
	}
	return (columns - width + e.lanes) * e.size
}

// span computes the tile's panel, or several if the rows are few and reach columns can be read from there. It returns
// the number of panels.
func (t *tile) span(e *engine, rows []int, width, reach int) int {
	if len(rows) <= len(e.wide) && width == len(e.narrow)*e.lanes {
		if w := e.wide[len(rows)-1]; w.panels*width <= reach {
			t.rows, t.count = &rows[0], 1
			w.run(t)
			return w.panels
		}
	}
	t.column(rows, e.narrow[width>>bits.TrailingZeros(uint(e.lanes))-1])
	return 1
}

// selectPanel points the tile at a slice of a panel. It reports whether the next panels can be read from there too.
func (s *sweep) selectPanel(panel, row, depth int) bool {
	j, t := s.job, &s.tile
	t.ldb, t.aheadStep = j.widthOf(panel)*j.size, 0
	if j.packed != nil {
		t.b, t.panelStride = j.packed.at(s.at.B, panel, row), j.width*j.k*j.size
		s.prefetchNext(panel, row, depth)
		return true
	}
	b := j.unpacked().advance(s.at.B*j.size, s.at.Bias*j.size).part(j.engine, &j.layout, j.n, panel, row, depth)
	inPlace := j.direct && t.tail == 0
	if inPlace {
		t.b, t.ldb, t.panelStride = b.data, j.ldb*j.size, j.width*j.size
	} else {
		t.b = pointer(s.panel)
		j.pack(t.b, b)
	}
	t.ahead = uintptr(t.b)
	return inPlace
}

// prefetchNext spreads the loading of the next slice of packed weights, which may be in main memory, over this one.
func (s *sweep) prefetchNext(panel, row, depth int) {
	j, t := s.job, &s.tile
	if s.height <= 2 {
		return
	}
	matrix := s.at.B
	switch {
	case panel+1 < s.end:
		panel++
	case row+depth < j.k:
		panel, row = s.first, row+depth
	case s.end < j.panels:
		panel, row = s.end, 0
	case s.top+s.height == j.m && matrix+1 < j.packed.count:
		matrix, panel, row = matrix+1, 0, 0
	default:
		panel, row = 0, 0
	}
	tiles := ceilDiv(s.height, len(j.narrow[j.width/j.lanes-1]))
	t.ahead, t.aheadStep = uintptr(j.packed.at(matrix, panel, row)), min(cacheLine, ceilDiv(j.width*j.size, tiles))
}

// column covers the rows with tiles of two adjacent heights, since one short tile would be slow.
func (t *tile) column(rows []int, byHeight []func(*tile)) {
	t.rows, t.count = &rows[0], 1
	if len(rows) <= len(byHeight) {
		byHeight[len(rows)-1](t)
		return
	}
	tiles := ceilDiv(len(rows), len(byHeight))
	short, tall := len(rows)/tiles, len(rows)%tiles
	if tall > 0 {
		t.count = tall
		byHeight[short](t)
		done := tall * (short + 1)
		t.rows, t.c, t.addend = &rows[done], unsafe.Add(t.c, done*t.ldc), offset(t.addend, done*t.ldc)
		t.ahead += uintptr(tall * t.run * t.segmentCount * t.aheadStep)
	}
	t.count = tiles - tall
	byHeight[short-1](t)
}
