package variant

import (
	"unsafe"

	"github.com/weft/weft/tensor"
)

const (
	trieBits = 4
	trieFan  = 1 << trieBits
)

// A trie is a persistent sparse array of tensors. The zero value holds nil everywhere.
type trie struct {
	root  *trieNode
	shift uint // the bits of an index below those that choose among the root's slots
}

// A trieNode points to tensors at shift 0 and to nodes above that. One array for both halves what a write copies.
type trieNode [trieFan]unsafe.Pointer

func (t trie) get(i int) *tensor.Dense {
	if i>>t.shift >= trieFan {
		return nil
	}
	n := t.root
	for shift := t.shift; shift > 0 && n != nil; shift -= trieBits {
		n = (*trieNode)(n[i>>shift%trieFan])
	}
	if n == nil {
		return nil
	}
	return (*tensor.Dense)(n[i%trieFan])
}

// with returns a trie that holds value at i. If last is set, it holds nothing after i.
func (t trie) with(i int, value *tensor.Dense, last bool) trie {
	for ; i>>t.shift >= trieFan; t.shift += trieBits {
		if t.root != nil {
			t.root = &trieNode{unsafe.Pointer(t.root)}
		}
	}
	slot, old := (*unsafe.Pointer)(unsafe.Pointer(&t.root)), t.root
	for shift := t.shift; ; shift -= trieBits {
		n, k := new(trieNode), i>>shift%trieFan
		if old != nil {
			*n = *old
		}
		if last {
			clear(n[k+1:])
		}
		*slot, slot = unsafe.Pointer(n), &n[k]
		if shift == 0 {
			*slot = unsafe.Pointer(value)
			return t
		}
		old = (*trieNode)(*slot)
	}
}

// walk yields in order the tensors under n, whose first index is base, skipping the indices below from.
func (n *trieNode) walk(shift uint, base, from int, yield func(int, *tensor.Dense) bool) bool {
	if n == nil {
		return true
	}
	for k, p := range n {
		i := base + k<<shift
		switch {
		case p == nil || i+1<<shift <= from:
		case shift == 0:
			if !yield(i, (*tensor.Dense)(p)) {
				return false
			}
		case !(*trieNode)(p).walk(shift-trieBits, i, from, yield):
			return false
		}
	}
	return true
}
