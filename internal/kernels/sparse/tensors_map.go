package sparse

import (
	"cmp"
	"sync"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A tensorsMap holds sparse tensors under numbers until they are taken.
type tensorsMap struct {
	mu      sync.Mutex
	next    int64
	tensors map[int64]triple
}

func (m *tensorsMap) put(t triple) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tensors[m.next] = t
	m.next++
	return m.next - 1
}

func (m *tensorsMap) take(handles []int64) ([]triple, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var taken []triple
	for _, h := range handles {
		t, ok := m.tensors[h]
		if !ok {
			return nil, args.Invalid("the map has no sparse tensor %d; each can be taken once", h)
		}
		taken = append(taken, t)
		delete(m.tensors, h)
	}
	return taken, nil
}

// mapFinder returns the way to a node's map, which has the node's name unless shared_name gives another.
func mapFinder(n *kernel.Node) func(*kernel.Call) (*tensorsMap, error) {
	h := &tensor.Handle{
		Device: n.Device, Container: n.String("container"), Name: cmp.Or(n.String("shared_name"), n.Name),
		Type: "SparseTensorsMap",
	}
	return func(c *kernel.Call) (*tensorsMap, error) {
		return kernel.Find(c, h, func() (*tensorsMap, error) { return &tensorsMap{tensors: map[int64]triple{}}, nil })
	}
}

// newAddToMap stores a sparse tensor, or each of its slices along the first axis.
func newAddToMap(n *kernel.Node) (kernel.Func, error) {
	find, many := mapFinder(n), n.Op == "AddManySparseToTensorsMap"
	return func(c *kernel.Call) error {
		m, err := find(c)
		if err != nil {
			return err
		}
		if !many {
			t, err := keepTriple(c)
			if err != nil {
				return err
			}
			return kernel.SetScalar(c, 0, m.put(t))
		}
		rows, err := unstack(c)
		if err != nil {
			return err
		}
		handles, err := kernel.Out[int64](c, 0, len(rows))
		for _, empty := range []bool{false, true} { // TensorFlow numbers the empty slices last.
			for i := range handles {
				if (rows[i][1].Len() == 0) == empty {
					handles[i] = m.put(rows[i])
				}
			}
		}
		return err
	}, nil
}

func newTakeFromMap(n *kernel.Node) (kernel.Func, error) {
	find, dtype := mapFinder(n), n.Type("dtype")
	return func(c *kernel.Call) error {
		m, err := find(c)
		if err = cmp.Or(err, args.Rank(c.In(0), "sparse_handles", 1)); err != nil {
			return err
		}
		parts, err := m.take(kernel.In[int64](c, 0))
		if err != nil {
			return err
		}
		return stack(c, dtype, []int{len(parts)}, parts)
	}, nil
}
