// Package signal holds the kernels of the signal ops.
package signal

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	return t
})
