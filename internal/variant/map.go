package variant

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// A Map takes tensors to tensors. Assignment copies it in constant time, and a change to the copy takes logarithmic
// time. Once a map is in a variant it is not changed. The zero value is empty.
type Map struct {
	nesting
	root   *entry
	length int
}

// An entry is a node of a persistent treap: a search tree by id, and a heap by random priority.
type entry struct {
	id          string
	key, value  *tensor.Dense
	priority    uint64
	left, right *entry
}

// idOf returns a string that two keys share only if they are equal.
func idOf(key *tensor.Dense) (string, error) {
	id := []byte{byte(key.DType()), byte(key.Rank())}
	for _, size := range key.Dims() {
		id = binary.AppendUvarint(id, uint64(size))
	}
	switch {
	case key.DType() == tensor.String:
		for _, s := range tensor.MustData[string](key) {
			id = append(binary.AppendUvarint(id, uint64(len(s))), s...)
		}
	case !key.DType().IsPlain():
		return "", invalid("a map's key cannot be of dtype %v", key.DType())
	}
	return string(append(id, key.Bytes()...)), nil
}

// split returns the trees of the entries before and after id, and whether id was there.
func (e *entry) split(id string) (before, after *entry, found bool) {
	if e == nil {
		return nil, nil, false
	}
	if id == e.id {
		return e.left, e.right, true
	}
	own := *e
	if id < e.id {
		before, own.left, found = e.left.split(id)
		return before, &own, found
	}
	own.right, after, found = e.right.split(id)
	return &own, after, found
}

// join returns the union of two trees, all of whose entries are in order.
func join(a, b *entry) *entry {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.priority > b.priority:
		own := *a
		own.right = join(a.right, b)
		return &own
	}
	own := *b
	own.left = join(a, b.left)
	return &own
}

func (e *entry) walk(yield func(key, value *tensor.Dense) bool) bool {
	return e == nil || e.left.walk(yield) && yield(e.key, e.value) && e.right.walk(yield)
}

// Len returns the number of keys.
func (m *Map) Len() int { return m.length }

// All yields the keys and values in an order that depends only on the keys.
func (m *Map) All() iter.Seq2[*tensor.Dense, *tensor.Dense] {
	return func(yield func(key, value *tensor.Dense) bool) { m.root.walk(yield) }
}

// Get returns the value of a key, or nil.
func (m *Map) Get(key *tensor.Dense) (*tensor.Dense, error) {
	id, err := idOf(key)
	for e := m.root; e != nil && err == nil; {
		switch {
		case id == e.id:
			return e.value, nil
		case id < e.id:
			e = e.left
		default:
			e = e.right
		}
	}
	return nil, err
}

// Set gives a key a value, or removes the key if value is nil.
func (m *Map) Set(key, value *tensor.Dense) error {
	id, err := idOf(key)
	if err != nil {
		return err
	}
	before, after, found := m.root.split(id)
	if found {
		m.length--
	}
	if value != nil {
		m.length++
		before, err = join(before, &entry{id: id, key: key, value: value, priority: rand.Uint64()}), m.admit(value)
	}
	m.root = join(before, after)
	return err
}

// TypeName implements [tensor.Boxed].
func (*Map) TypeName() string { return mapName }

// Encode implements [tensor.Boxed]. Keys and values alternate.
func (m *Map) Encode() *tfpb.VariantTensorDataProto {
	tensors := make([]*tensor.Dense, 0, 2*m.length)
	for key, value := range m.All() {
		tensors = append(tensors, key, value)
	}
	return encode(mapName, nil, tensors)
}

func decodeMap(_ []byte, tensors []*tensor.Dense) (tensor.Boxed, error) {
	if len(tensors)%2 != 0 {
		return nil, invalid("an encoded map has a key without a value")
	}
	m := new(Map)
	for i := 0; i < len(tensors); i += 2 {
		if err := m.Set(tensors[i], tensors[i+1]); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// ZerosLike implements [Summand]: a missing key counts as zero, so the zero is the empty map.
func (*Map) ZerosLike() (tensor.Boxed, error) { return new(Map), nil }

// Add implements [Summand].
func (m *Map) Add(other tensor.Boxed, add Adder) (tensor.Boxed, error) {
	n, err := As[*Map](other)
	if err != nil {
		return nil, err
	}
	sum := *m
	for key, value := range n.All() {
		mine, err := m.Get(key)
		if mine != nil {
			value, err = Add(mine, value, add)
		}
		if err != nil {
			return nil, err
		}
		if err := sum.Set(key, value); err != nil {
			return nil, err
		}
	}
	return &sum, nil
}
