package structures

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// bytesPerKey is about what a key takes in a store.
const bytesPerKey = 64

type tableKey interface{ int32 | int64 | string }

// A hashStore keeps entries with scalar keys in adjacent rows, in the order of insertion but for removals.
type hashStore[K tableKey] struct {
	*tableSpec
	rows   map[K]int
	keys   []K
	values *tensor.Dense // nil, or a matrix with room for more rows than there are keys
}

func newHashStore(spec *tableSpec) store {
	switch spec.keyType {
	case tensor.Int32:
		return &hashStore[int32]{tableSpec: spec}
	case tensor.Int64:
		return &hashStore[int64]{tableSpec: spec}
	default:
		return &hashStore[string]{tableSpec: spec}
	}
}

func (s *hashStore[K]) len() int { return len(s.keys) }

func (s *hashStore[K]) clone(spec *tableSpec) (_ store, err error) {
	c := &hashStore[K]{tableSpec: spec}
	if s.values == nil {
		return c, nil
	}
	if err := budget.Admit(len(s.keys), bytesPerKey); err != nil {
		return nil, err
	}
	c.rows, c.keys = maps.Clone(s.rows), slices.Clone(s.keys)
	c.values, err = s.values.Clone()
	return c, err
}

// A probe looks keys up on several workers.
type probe[K tableKey] struct {
	index map[K]int
	keys  []K
	rows  []int
}

// Run handles the keys in [lo, hi).
func (p *probe[K]) Run(_, lo, hi int) {
	for i := lo; i < hi; i++ {
		row, ok := p.index[p.keys[i]]
		if !ok {
			row = -1
		}
		p.rows[i] = row
	}
}

func (s *hashStore[K]) locate(c *kernel.Call, keys *tensor.Dense, rows []int) (*tensor.Dense, error) {
	const probeNanoseconds = 25
	p := kernel.Local[probe[K]](c)
	*p = probe[K]{s.rows, tensor.MustData[K](keys), rows}
	err := table.Team(c).For(len(rows), probeNanoseconds, p)
	*p = probe[K]{}
	return s.values, err
}

// reserve makes room for n entries.
func (s *hashStore[K]) reserve(n int) error {
	if s.values != nil && n <= s.values.Dim(0) {
		return nil
	}
	n = max(n, 2*len(s.keys))
	values, err := tensor.New(s.valueType, n, s.valueSize)
	if err = cmp.Or(err, budget.Admit(n, bytesPerKey)); err != nil {
		return err
	}
	if s.values == nil {
		s.rows = make(map[K]int, n)
	} else {
		move.Copy(values, 0, s.values, 0, len(s.keys)*s.valueSize)
	}
	s.values = values
	return nil
}

func (s *hashStore[K]) insert(c *kernel.Call, keys, values *tensor.Dense) error {
	err := s.reserve(len(s.keys) + keys.Len())
	given := tensor.MustData[K](keys)
	for i := 0; i < len(given) && err == nil; i++ {
		row, ok := s.rows[given[i]]
		if !ok {
			row = len(s.keys)
			s.rows[given[i]], s.keys = row, append(s.keys, given[i])
		} else if s.fixed && s.values.At(row) != values.At(i) {
			return status.Errorf(status.FailedPrecondition, "the key %#v has two values, %#v and %#v",
				given[i], s.values.At(row), values.At(i))
		}
		move.Copy(s.values, row*s.valueSize, values, i*s.valueSize, s.valueSize)
		err = poll(c, i)
	}
	return err
}

func (s *hashStore[K]) remove(c *kernel.Call, keys *tensor.Dense) error {
	for i, key := range tensor.MustData[K](keys) {
		if row, ok := s.rows[key]; ok {
			last := len(s.keys) - 1
			move.Copy(s.values, row*s.valueSize, s.values, last*s.valueSize, s.valueSize)
			move.Zero(s.values, last*s.valueSize, s.valueSize)
			s.keys[row], s.rows[s.keys[last]] = s.keys[last], row
			s.keys = s.keys[:last]
			delete(s.rows, key)
		}
		if err := poll(c, i); err != nil {
			return err
		}
	}
	return nil
}

func (s *hashStore[K]) export(c *kernel.Call) error {
	keys, err := kernel.Out[K](c, 0, len(s.keys))
	if err != nil {
		return err
	}
	copy(keys, s.keys)
	values, err := c.Out(1, append([]int{len(keys)}, s.valueDims...)...)
	if err == nil && values.Len() > 0 {
		move.Copy(values, 0, s.values, 0, values.Len())
	}
	return err
}

func (s *hashStore[K]) load(c *kernel.Call, keys, values *tensor.Dense) error {
	*s = hashStore[K]{tableSpec: s.tableSpec}
	return s.insert(c, keys, values)
}
