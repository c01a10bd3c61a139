package structures

import (
	"slices"
	"sync"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// An iterator is a position in a dataset.
type iterator struct {
	dtypes []tensor.DType

	mu      sync.Mutex
	dataset *dataset
	next    int
}

func addIterators(t table.Table) {
	addVersions(t, "Iterator", []string{"", "V2"}, newIterator)
	addVersions(t, "AnonymousIterator", []string{"", "V3"}, newIterator)
	t.Add("MakeIterator", onValue(makeIterator))
	addVersions(t, "IteratorGetNext", []string{"", "Sync"}, takingNext(func(c *kernel.Call, element tuple) error {
		if element == nil {
			return status.Errorf(status.OutOfRange, "end of sequence")
		}
		return setAll(c, 0, element)
	}))
	t.Add("IteratorGetNextAsOptional", takingNext(func(c *kernel.Call, element tuple) error {
		if element == nil {
			return setBox(c, new(variant.Optional))
		}
		o, err := variant.Some(element)
		if err != nil {
			return err
		}
		return setBox(c, o)
	}))
}

func (it *iterator) holds(dtypes []tensor.DType) error {
	if !slices.Equal(it.dtypes, dtypes) {
		return args.Invalid("the iterator is for %v, not %v", it.dtypes, dtypes)
	}
	return nil
}

func newIterator(n *kernel.Node) (kernel.Func, error) {
	dtypes := n.Types("output_types")
	return sessionResource(n, "Iterator", func(*kernel.Call) (*iterator, error) { return &iterator{dtypes: dtypes}, nil },
		func(it *iterator) error { return it.holds(dtypes) }), nil
}

// makeIterator puts an iterator at the start of a dataset.
func makeIterator(c *kernel.Call, d *dataset) error {
	it, err := kernel.Resource[*iterator](c, 1)
	if err == nil {
		err = it.holds(d.dtypes)
	}
	if err != nil {
		return err
	}
	it.mu.Lock()
	defer it.mu.Unlock()
	it.dataset, it.next = d, 0
	return nil
}

// advance returns the next element, or nil after the last.
func (it *iterator) advance(c *kernel.Call) (tuple, error) {
	it.mu.Lock()
	d, position := it.dataset, it.next
	it.next = sizeSum(position, 1)
	it.mu.Unlock()
	switch {
	case d == nil:
		return nil, status.Errorf(status.FailedPrecondition, "the iterator has no dataset; run its MakeIterator first")
	case position >= d.size:
		return nil, nil
	}
	return d.at(c, position)
}

// takingNext makes the constructor of an op that advances an iterator, and outputs what it gave.
func takingNext(output func(c *kernel.Call, element tuple) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		spec := tupleSpec{dtypes: n.Types("output_types"), shapes: n.Shapes("output_shapes")}
		if len(spec.shapes) != len(spec.dtypes) {
			return nil, args.Invalid("there are %d output_types but %d output_shapes", len(spec.dtypes), len(spec.shapes))
		}
		return onResource(func(it *iterator, c *kernel.Call) error {
			element, err := it.advance(c)
			if err == nil && element != nil {
				err = spec.check(element, -1)
			}
			if err != nil {
				return err
			}
			return output(c, element)
		})(n)
	}
}
