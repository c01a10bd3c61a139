package gemm

import (
	"unsafe"

	"github.com/weft/weft/internal/vec"
)

const (
	dotRows    = 32   // of the matrix, in one item
	dotDepth   = 4096 // elements in one call of the assembly
	dotVectors = 4    // beyond this many, packing pays
	minDot     = 8    // shorter sums are dominated by adding up the lanes
)

// A dotJob computes a float32 product whose operands both run along the inner dimension, and one of which has only a
// few vectors, as inner products. Panels would be mostly padding, or cost more to pack than to use.
type dotJob struct {
	*job
	byColumns     bool // whether the matrix is B and the vectors are the rows of A
	rows, vectors int
	groups        int // of dotRows rows
}

// plan reports whether j is such a product.
func (d *dotJob) plan(j *job) bool {
	if j.packed != nil || j.dots == nil || j.scale != nil || j.k < minDot ||
		len(j.rowDims) > 1 || len(j.colDims) > 1 || j.colDims[0].Stride != 1 {
		return false
	}
	if !j.transposed && (j.n > 1 || j.ldb != 1) || min(j.m, j.n) > dotVectors {
		return false
	}
	*d = dotJob{job: j, byColumns: j.m < j.n, rows: max(j.m, j.n), vectors: min(j.m, j.n)}
	d.groups = ceilDiv(d.rows, dotRows)
	return true
}

func (d *dotJob) execute() error {
	cost := times(min(d.rows, dotRows)*d.vectors, d.k/32+2)
	items := d.matrices * d.groups
	d.enlist(times(items, cost))
	return d.loop(items, cost, d)
}

func floats(p unsafe.Pointer, at int) *float32 { return (*float32)(unsafe.Add(p, 4*at)) }

// Run computes the items [lo, hi).
func (d *dotJob) Run(worker, lo, hi int) {
	sums := &d.spaces[worker].sums
	for item := lo; item < hi; item++ {
		at, top := d.locate(item/d.groups), item%d.groups*dotRows
		rows := min(dotRows, d.rows-top)
		matrix, matrixStride := unsafe.Add(d.a, 4*at.A), d.rowDims[0].Stride
		vectors, vectorStride := unsafe.Add(d.b, 4*at.B), d.ldb
		if d.byColumns {
			matrix, matrixStride, vectors, vectorStride = vectors, vectorStride, matrix, matrixStride
		}
		for v := range d.vectors {
			clear(sums[:])
			for start := 0; start < d.k; start += dotDepth {
				if start > 0 && d.team != nil && d.team.Err() != nil {
					return
				}
				d.dots(&sums[0], floats(matrix, top*matrixStride+start), floats(vectors, v*vectorStride+start),
					4*matrixStride, rows, min(dotDepth, d.k-start))
			}
			if d.byColumns {
				d.finish(sums[:rows], at.C+v*d.ldc+top, 1, at.Bias+top, 1)
			} else {
				d.finish(sums[:rows], at.C+top*d.ldc+v, d.ldc, at.Bias+v, 0)
			}
		}
	}
}

// finish applies the epilogue to sums and stores them, given where they start and how they advance in C and the bias.
func (d *dotJob) finish(sums []float32, c, cStep, bias, biasStep int) {
	for i := range sums {
		if d.bias != nil {
			sums[i] += *floats(d.bias, bias+i*biasStep)
		}
		if d.residual != nil {
			sums[i] += *floats(d.residual, c+i*cStep)
		}
	}
	if d.activation.Op != vec.Identity {
		d.activation.Apply(sums, sums)
	}
	for i, sum := range sums {
		*floats(d.c, c+i*cStep) = sum
	}
}
