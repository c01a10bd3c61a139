package structures

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/tensor"
)

// An order holds a queue's tuples and decides which leaves next.
type order interface {
	Len() int
	push(tuple)
	pop() tuple
	// restore takes back the tuples of a batch that was not completed.
	restore([]tuple)
}

type fifo []tuple

func (f *fifo) Len() int               { return len(*f) }
func (f *fifo) push(t tuple)           { *f = append(*f, t) }
func (f *fifo) restore(tuples []tuple) { *f = slices.Insert(*f, 0, tuples...) }

func (f *fifo) pop() tuple {
	t := (*f)[0]
	(*f)[0], *f = nil, (*f)[1:]
	return t
}

// shuffled draws as TensorFlow does, so that a seeded queue gives the same order.
type shuffled struct {
	fifo
	random *philox.Words
}

func (s *shuffled) pop() tuple {
	i, last := int(s.random.Uint32())%len(s.fifo), len(s.fifo)-1
	t := s.fifo[i]
	s.fifo[i] = s.fifo[last]
	s.fifo[last], s.fifo = nil, s.fifo[:last]
	return t
}

// byPriority is a heap on the first component, an int64 scalar, and then on the order of arrival.
type byPriority struct {
	entries  []ranked
	arrivals int
}

type ranked struct {
	tuple
	priority int64
	arrival  int
}

func (p *byPriority) Len() int      { return len(p.entries) }
func (p *byPriority) Swap(i, j int) { p.entries[i], p.entries[j] = p.entries[j], p.entries[i] }
func (p *byPriority) Push(x any)    { p.entries = append(p.entries, x.(ranked)) }

func (p *byPriority) Less(i, j int) bool {
	a, b := &p.entries[i], &p.entries[j]
	return cmp.Or(cmp.Compare(a.priority, b.priority), a.arrival-b.arrival) < 0
}

func (p *byPriority) Pop() any {
	last := len(p.entries) - 1
	entry := p.entries[last]
	p.entries[last], p.entries = ranked{}, p.entries[:last]
	return entry
}

func (p *byPriority) push(t tuple) {
	p.arrivals++
	heap.Push(p, ranked{t, tensor.MustData[int64](t[0])[0], p.arrivals})
}

func (p *byPriority) pop() tuple { return heap.Pop(p).(ranked).tuple }

func (p *byPriority) restore(tuples []tuple) {
	for _, t := range tuples {
		p.push(t)
	}
}
