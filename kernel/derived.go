package kernel

import (
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/mem"
	"github.com/weft/weft/tensor"
)

// IsConstant reports whether t, an input or a view of one, keeps its address and value from run to run: a Const, a
// folded value, or a variable that is not being trained.
func IsConstant(t *tensor.Dense) bool { return invoke.Header(t).Buf == mem.Constant }

// Derived returns what build computes from t, such as packed weights. If t [IsConstant], build runs once and every
// plan and session that has the same constant shares the result; otherwise it runs each time.
//
// The key holds whatever else the result depends on, and is of a type private to the kernel. Another constant may
// stand in it as a pointer to its first element. The result is read-only and must not use memory of the Call.
func Derived[T any, K comparable](c *Call, t *tensor.Dense, key K, build func() (T, error)) (T, error) {
	if !IsConstant(t) {
		return build()
	}
	d := findDerived(&c.s.Info.Derived, t, key)
	if !d.Ready.Load() {
		d.Mu.Lock()
		defer d.Mu.Unlock()
		if !d.Ready.Load() {
			value, err := build()
			if err != nil {
				return value, err
			}
			d.Value = value
			d.Ready.Store(true)
		}
	}
	return d.Value.(T), nil
}

func findDerived[K comparable](set *invoke.DerivedSet, t *tensor.Dense, key K) *invoke.Derived {
	for i := range set.Entries {
		if d := set.Entries[i].Load(); d.Of(t) {
			if have, ok := d.Key.(K); ok && have == key {
				return d
			}
		}
	}
	return set.Add(t, key)
}
