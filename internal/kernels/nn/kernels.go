// Package nn holds the kernels of neural networks: convolutions, pooling, normalisation, activations, losses,
// recurrent cells and sequence decoding.
package nn

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	addActivations(t)
	addDepthwise(t)
	addLayers(t)
	addConvolutions(t)
	return t
})
