package structures

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func addMaps(t table.Table) {
	t.Add("EmptyTensorMap", table.Plain(func(c *kernel.Call) error { return setBox(c, new(variant.Map)) }))
	t.Add("TensorMapSize", onValue(mapSize))
	t.Add("TensorMapHasKey", onValue(mapHasKey))
	t.Add("TensorMapLookup", onValue(mapLookup))
	t.Add("TensorMapInsert", onValue(mapInsert))
	t.Add("TensorMapErase", onValue(mapErase))
	t.Add("TensorMapStackKeys", onValue(mapStackKeys))
}

// onValue makes a kernel of a function of the container in the variant at input 0.
func onValue[T tensor.Boxed](f func(*kernel.Call, T) error) kernel.Constructor {
	return table.Plain(func(c *kernel.Call) error {
		value, err := unbox[T](c, 0)
		if err != nil {
			return err
		}
		return f(c, value)
	})
}

func mapSize(c *kernel.Call, m *variant.Map) error { return kernel.SetScalar(c, 0, int32(m.Len())) }

func mapHasKey(c *kernel.Call, m *variant.Map) error {
	value, err := m.Get(c.In(1))
	if err != nil {
		return err
	}
	return kernel.SetScalar(c, 0, value != nil)
}

func mustGet(m *variant.Map, key *tensor.Dense) (*tensor.Dense, error) {
	value, err := m.Get(key)
	if err == nil && value == nil {
		err = args.Invalid("the map has no key %v", key)
	}
	return value, err
}

func mapLookup(c *kernel.Call, m *variant.Map) error {
	value, err := mustGet(m, c.In(1))
	if err != nil {
		return err
	}
	return c.Set(0, value)
}

func mapInsert(c *kernel.Call, m *variant.Map) error {
	pair, err := keepAll(c, 1)
	if err != nil {
		return err
	}
	return setChanged(c, *m, pair[0], pair[1])
}

func mapErase(c *kernel.Call, m *variant.Map) error {
	if _, err := mustGet(m, c.In(1)); err != nil {
		return err
	}
	return setChanged(c, *m, c.In(1), nil)
}

func setChanged(c *kernel.Call, m variant.Map, key, value *tensor.Dense) error {
	if err := m.Set(key, value); err != nil {
		return err
	}
	return setBox(c, &m)
}

func mapStackKeys(c *kernel.Call, m *variant.Map) error {
	if m.Len() == 0 {
		return args.Invalid("the map is empty, so the shape of its keys is unknown")
	}
	keys := make([]*tensor.Dense, 0, m.Len())
	for key := range m.All() {
		keys = append(keys, key)
	}
	return stackItems(c, 0, len(keys), tensor.Shape{}, wholeItems(keys))
}
