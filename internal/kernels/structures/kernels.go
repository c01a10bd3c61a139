// Package structures holds the kernels of the ops on containers: lists, maps, optionals and datasets, which are
// values; tensor arrays and stacks, which last for one run; and tables, queues and their kin, which last for a session.
package structures

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	t.Where("T", tensor.Variant).Add("AddN", table.Plain(addVariants))
	t.Add("CompositeTensorVariantFromComponents", newCompositeFromComponents)
	t.Add("CompositeTensorVariantToComponents", newCompositeToComponents)
	addLists(t)
	addMaps(t)
	addOptionals(t)
	addTensorArrays(t)
	addStacks(t)
	addTables(t)
	addQueues(t)
	addReaders(t)
	addBarriers(t)
	addStages(t)
	addAccumulators(t)
	addDatasets(t)
	addIterators(t)
	return t
})
