// Package fused holds the kernels of the fused ops.
package fused

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	addVectorOps(t)
	addProductOps(t)
	t.Add("_WeftLookups", newLookups)
	t.Add("_WeftSetRow", table.Plain(setRow))
	return t
})
