package gemm

import (
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
)

const (
	maxBlockRows = 528 // a multiple of every kernel's height
	rowMultiple  = 24
	maxSegments  = 128

	// If all of B stays in cache, A is cut into blocks this short, which keeps
	// the rows of C that a block touches close together.
	residentRows = 48

	// An unpacked B is read in place if it meets few rows, or if it is small or narrow enough to be a panel itself.
	directRows   = 16
	directBytes  = 16 << 10
	directStride = 256
	directDepth  = 32 // rows of a large B that are streamed together

	// An unpacked B is packed as a whole if it meets many rows, and has between these numbers of bytes.
	sharedRows           = 256
	minShared, maxShared = 128 << 10, 16 << 20

	// A job is cut into about this many items for each worker, so that a faster one can take over from a slower one.
	itemsPerWorker = 12
	minPartRows    = 24

	// In nanoseconds.
	callCost    = 30
	minParallel = 4000
)

var jobs = sync.Pool{New: func() any { return &job{spaces: []*workspace{new(workspace)}} }}

// operands holds the references of a job, which are dropped when it ends.
type operands struct {
	a, b, c               unsafe.Pointer
	bias, residual, scale unsafe.Pointer
	packed                *Packed
	batch                 []Axis
	rowDims, colDims      []Dim
	team                  *par.Team
	packing               packing
}

// A job is a product without its element type, and the way it is cut up. An item of its loop is one part of one
// panel of one block of rows of one matrix; each item walks the inner dimension in slices.
type job struct {
	operands
	*engine
	layout
	m, n, k, matrices int
	ldb, ldc          int
	transposed        bool
	activation        vec.Activation
	plain             [2]Dim // backs rowDims and colDims for a plain matrix

	direct            bool // whether whole vectors of B are read in place
	blocks, blockRows int
	parts             int // of the rows of a block: a power of two
	run, segments     int // a row of A is this many runs
	sliceRun          int // a slice is part of one run, or sliceSegments whole ones
	sliceSegments     int

	spaces []*workspace // by worker
	shared Packed
	dotted dotJob
}

// A workspace is one worker's memory.
type workspace struct {
	tile     tile
	rows     [maxBlockRows]int
	segments [maxSegments]int
	sums     [dotRows]float32
	panel    []byte

	// rows[:tabled] holds the multiples of tableStride, which serve every plain matrix with that stride.
	tabled, tableStride int
}

func (j *job) execute(team *par.Team) error {
	j.team = team
	switch {
	case j.matrices == 0:
		return nil
	case j.k == 0:
		return j.executeEmpty()
	case j.dotted.plan(j):
		return j.dotted.execute()
	}
	if j.packed == nil {
		j.turnColumn()
		j.layout = j.layoutFor(j.n)
		if err := j.share(); err != nil {
			return err
		}
	}
	j.planSlices()

	// Few rows leave the kernels waiting for B, not for the arithmetic.
	work := times(j.matrices, times(max(j.m, 3), times(j.k, j.padded))/j.speed+callCost)
	workers := j.enlist(work)
	j.planBlocks(workers)
	j.reservePanels(workers)
	items := j.matrices * j.blocks * j.panels * j.parts
	return j.loop(items, work/items, j)
}

// turnColumn makes a transposed matrix times a vector into the vector times the matrix, whose rows fill the lanes.
func (j *job) turnColumn() {
	if j.n != 1 || j.ldc != 1 || j.matrices > 1 || j.bias != nil || j.scale != nil ||
		len(j.rowDims) > 1 || len(j.colDims) > 1 || j.rowDims[0].Stride != 1 {
		return
	}
	step := j.ldb
	if j.transposed {
		step = 1
	}
	j.a, j.b, j.m, j.n, j.ldb, j.ldc, j.transposed = j.b, j.a, 1, j.m, j.colDims[0].Stride, j.m, false
	j.setPlain(0, step)
}

// setPlain makes A a matrix with the given strides.
func (j *job) setPlain(down, across int) {
	j.plain = [2]Dim{{j.m, down}, {j.k, across}}
	j.rowDims, j.colDims = j.plain[:1], j.plain[1:]
}

// share packs all of B up front if many rows will use it. That reads it in order and only once, whereas each block of
// rows would otherwise gather each panel for itself.
func (j *job) share() error {
	bytes := times(j.k, j.padded*j.size)
	if j.team == nil || j.matrices > 1 || j.m < sharedRows || bytes < minShared || bytes > maxShared {
		return nil
	}
	data := j.shared.data
	if cap(data) < bytes {
		data = mem.Bytes(bytes)
	}
	j.shared = Packed{engine: j.engine, layout: j.layout, k: j.k, n: j.n, count: 1, data: data[:bytes]}
	j.packed, j.packing = &j.shared, packing{Packed: &j.shared, source: j.unpacked()}
	return j.packing.execute(j.team)
}

func (j *job) unpacked() block {
	return block{data: j.b, scale: j.scale, stride: j.ldb, transposed: j.transposed}
}

// executeEmpty applies the epilogue to a product of no terms, by giving it the one term 0·0.
func (j *job) executeEmpty() error {
	zeros := pointer(mem.Bytes(j.n*j.size + cacheLine))
	j.a, j.b, j.scale, j.packed = zeros, zeros, nil, nil
	j.k, j.ldb, j.transposed = 1, 0, false
	j.setPlain(0, 0)
	j.batch = append([]Axis(nil), j.batch...)
	for i := range j.batch {
		j.batch[i].A, j.batch[i].B = 0, 0
	}
	return j.execute(j.team)
}

// planSlices cuts the inner dimension. That fixes the order of the sums, so it must not look at the workers.
func (j *job) planSlices() {
	depth := j.depth
	j.direct = false
	if j.packed == nil {
		compact := j.ldb*j.size <= directStride || j.k*j.ldb*j.size <= directBytes
		j.direct = !j.transposed && j.scale == nil && (compact || j.m <= directRows)
		if j.direct && !compact {
			depth = directDepth
		} else if j.m*depth*j.size > j.blockBytes {
			depth = min(depth, 256) // more rows share each packed panel
		}
	} else if j.m >= 2*sharedRows && j.colDims[len(j.colDims)-1].Stride == 1 {
		depth *= 2 // C is too large to stay in cache between slices, and A is read in longer runs
	}
	j.run = j.colDims[len(j.colDims)-1].Size
	j.segments = 1
	if j.run != j.k {
		j.segments = j.k / j.run
	}
	j.sliceRun, j.sliceSegments = evenPart(j.run, depth), 1
	if j.segments > 1 && j.run < depth {
		j.sliceSegments = evenPart(j.segments, min(depth/j.run, maxSegments))
	}
}

// evenPart returns the size of the parts when n is cut evenly into parts of at most limit.
func evenPart(n, limit int) int {
	if n <= limit {
		return n
	}
	return ceilDiv(n, ceilDiv(n, limit))
}

// planBlocks cuts the rows, so that a block of A stays in cache and every worker gets an equal share.
func (j *job) planBlocks(workers int) {
	j.blocks, j.blockRows, j.parts = 1, j.m, 1
	if j.m <= residentRows && workers == 1 {
		return
	}
	limit := j.blockBytes / (j.sliceRun * j.sliceSegments * j.size)
	switch {
	case j.packed == nil && !j.direct:
		limit += limit / 3
	case j.k*j.padded*j.size <= j.blockBytes:
		limit = max(residentRows, (16<<10)/(j.k+j.padded))
	}
	blocks := ceilDiv(j.m, min(max(limit, rowMultiple), maxBlockRows))
	if j.matrices < 4*workers && j.matrices%workers != 0 {
		// Workers that split the rows each read all of B, and those that split the panels all of A.
		share := j.panels
		if j.m > j.n || j.n%j.width != 0 && j.panels < 4*workers {
			share = 1
		} else if j.packed != nil && j.m >= 2*minPartRows {
			share *= 2 // the parts will do
		}
		for j.matrices*blocks*share%workers != 0 && blocks*share < itemsPerWorker*workers && j.m >= 6*(blocks+1) {
			blocks++
		}
	}
	j.blockRows = ceilDiv(j.m, blocks)
	if rounded := ceilDiv(j.blockRows, rowMultiple) * rowMultiple; blocks >= itemsPerWorker*workers {
		j.blockRows = rounded
	}
	j.blocks = ceilDiv(j.m, j.blockRows)
	for items := j.matrices * j.blocks * j.panels; workers > 1 && (j.packed != nil || j.direct) &&
		items*j.parts < itemsPerWorker*workers && j.blockRows >= 2*j.parts*minPartRows; {
		j.parts *= 2
	}
}

// enlist returns the number of workers for a job of this many nanoseconds, and gives each a workspace.
func (j *job) enlist(work int) int {
	if j.team == nil || work < minParallel {
		j.team = nil
		return 1
	}
	workers := j.team.Workers()
	for len(j.spaces) < workers {
		j.spaces = append(j.spaces, new(workspace))
	}
	return workers
}

func (j *job) loop(items, cost int, task par.Task) error {
	if err := forEach(j.team, items, cost, task); err != nil || j.team == nil {
		return err
	}
	return j.team.Err() // an item may have stopped between two slices
}

func (j *job) reservePanels(workers int) {
	if j.packed != nil || j.direct && j.n == j.padded {
		return
	}
	need := j.sliceRun * j.sliceSegments * j.width * j.size
	for _, s := range j.spaces[:workers] {
		if len(s.panel) < need {
			s.panel = mem.Bytes(max(need, 2*len(s.panel)))
		}
	}
}

// locate returns the offsets of a matrix of the batch, in elements.
func (j *job) locate(matrix int) (at Axis) {
	for i := len(j.batch) - 1; i >= 0 && matrix != 0; i-- {
		axis := &j.batch[i]
		digit := matrix % axis.Size
		matrix /= axis.Size
		at.A += digit * axis.A
		at.B += digit * axis.B
		at.C += digit * axis.C
		at.Bias += digit * axis.Bias
	}
	return at
}

// spell fills table with the byte offsets of the indices first, first+1, ... of dims.
func spell(table []int, dims []Dim, first, size int) {
	if len(dims) == 0 {
		clear(table)
		return
	}
	inner := dims[len(dims)-1]
	outer, digit := first/inner.Size, first%inner.Size
	for ; len(table) > 0; outer, digit = outer+1, 0 {
		at := digit * inner.Stride
		for i, rest := len(dims)-2, outer; i >= 0 && rest != 0; i, rest = i-1, rest/dims[i].Size {
			at += rest % dims[i].Size * dims[i].Stride
		}
		row := table[:min(len(table), inner.Size-digit)]
		for i := range row {
			row[i] = (at + i*inner.Stride) * size
		}
		table = table[len(row):]
	}
}
