// Package math holds the kernels of arithmetic: element-wise ops, matrix products, reductions, scans, segments, counts
// and selections.
package math

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	addElementwise(t)
	addAggregates(t)
	addMatMuls(t)
	return t
})
