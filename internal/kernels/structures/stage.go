package structures

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func addStages(t table.Table) {
	t.Add("Stage", onStage((*stage).put), kernel.Blocking)
	t.Add("Unstage", onStage((*stage).take), kernel.Blocking)
	t.Add("StagePeek", onStage((*stage).peek), kernel.Blocking)
	t.Add("StageSize", onStage((*stage).size))
	t.Add("StageClear", onStage((*stage).clear))
	for _, kind := range []string{"Map", "OrderedMap"} {
		t.Add(kind+"Stage", onStage((*stage).putKeyed), kernel.Blocking)
		t.Add(kind+"Unstage", onStage((*stage).takeKeyed), kernel.Blocking)
		t.Add(kind+"UnstageNoKey", onStage((*stage).takeSmallest), kernel.Blocking)
		t.Add(kind+"Peek", onStage((*stage).peekKeyed), kernel.Blocking)
		t.Add(kind+"Size", onStage((*stage).size))
		t.Add(kind+"IncompleteSize", onStage((*stage).incompleteSize))
		t.Add(kind+"Clear", onStage((*stage).clear))
	}
}

// A stage is a staging area: tuples in the order of arrival, or by key. It has no handle; its ops share a name.
type stage struct {
	monitor
	capacity, byteLimit int // 0 for none
	dtypes              []tensor.DType
	bytes               int

	queued fifo
	// The components that a keyed tuple has not been given yet, or has given up already, are nil.
	complete, incomplete map[int64]tuple
	keys                 []int64 // those of complete, sorted
}

func onStage(f func(*stage, *kernel.Call) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		// Each kind of area has names of its own.
		kind, _, _ := strings.Cut(n.Op, "Map")
		if kind == n.Op {
			kind = "Queued"
		}
		h := &tensor.Handle{Container: n.String("container"), Name: cmp.Or(n.String("shared_name"), n.Name) + "/" + kind + "Stage"}
		create := func() (*stage, error) {
			return &stage{
				capacity: n.Int("capacity"), byteLimit: n.Int("memory_limit"), dtypes: n.Types("dtypes"),
				complete: map[int64]tuple{}, incomplete: map[int64]tuple{},
			}, nil
		}
		return func(c *kernel.Call) error {
			s, err := kernel.Find(c, h, create)
			if err != nil {
				return err
			}
			s.Lock()
			defer s.Unlock()
			return f(s, c)
		}, nil
	}
}

func tupleSize(t tuple) (bytes int) {
	for _, value := range t {
		if value != nil {
			bytes += value.Len() * value.DType().Size()
		}
	}
	return bytes
}

func (s *stage) len() int { return len(s.queued) + len(s.complete) }

// admit waits until a tuple fits, and counts its bytes.
func (s *stage) admit(c *kernel.Call, t tuple) error {
	bytes := tupleSize(t)
	if s.byteLimit > 0 && bytes > s.byteLimit {
		return status.Errorf(status.ResourceExhausted, "the tuple has %d bytes, but memory_limit is %d",
			bytes, s.byteLimit)
	}
	err := s.await(c, func() bool {
		return (s.capacity == 0 || s.len() < s.capacity) && (s.byteLimit == 0 || s.bytes+bytes <= s.byteLimit)
	})
	if err == nil {
		s.bytes += bytes
	}
	return err
}

func (s *stage) put(c *kernel.Call) error {
	t, err := keepAll(c, 0)
	if err != nil {
		return err
	}
	if err = s.admit(c, t); err == nil {
		s.queued.push(t)
	}
	return err
}

func (s *stage) take(c *kernel.Call) error {
	if err := s.await(c, func() bool { return len(s.queued) > 0 }); err != nil {
		return err
	}
	t := s.queued.pop()
	s.bytes -= tupleSize(t)
	return setAll(c, 0, t)
}

func (s *stage) peek(c *kernel.Call) error {
	i, err := args.Int(c.In(0), "index")
	if err != nil {
		return err
	}
	if i < 0 {
		return args.Invalid("index must not be negative, but is %d", i)
	}
	if err := s.await(c, func() bool { return i < len(s.queued) }); err != nil {
		return err
	}
	return setAll(c, 0, s.queued[i])
}

func (s *stage) size(c *kernel.Call) error { return kernel.SetScalar(c, 0, int32(s.len())) }

func (s *stage) incompleteSize(c *kernel.Call) error {
	return kernel.SetScalar(c, 0, int32(len(s.incomplete)))
}

func (s *stage) clear(*kernel.Call) error {
	s.queued, s.keys, s.bytes = nil, nil, 0
	clear(s.complete)
	clear(s.incomplete)
	return nil
}

// componentsIn returns the n components that input i lists, in increasing order.
func (s *stage) componentsIn(c *kernel.Call, i, n int) ([]int32, error) {
	indices := kernel.In[int32](c, i)
	if len(indices) != n {
		return nil, args.Invalid("there are %d indices for %d components", len(indices), n)
	}
	for k, index := range indices {
		if index < 0 || int(index) >= len(s.dtypes) || k > 0 && index <= indices[k-1] {
			return nil, args.Invalid("indices must increase within [0, %d), but are %v", len(s.dtypes), c.In(i))
		}
	}
	return indices, nil
}

// keyed returns the key at input 0 and the n components at input 1.
func (s *stage) keyed(c *kernel.Call, n int) (int64, []int32, error) {
	if c.In(0).Len() != 1 {
		return 0, nil, args.Invalid("key must be a scalar, but has shape %v", c.In(0).Shape())
	}
	indices, err := s.componentsIn(c, 1, n)
	return kernel.In[int64](c, 0)[0], indices, err
}

// putKeyed gives a key some of its components. A key that is complete already keeps what it has.
func (s *stage) putKeyed(c *kernel.Call) error {
	key, indices, err := s.keyed(c, c.NumIn()-2)
	if err != nil {
		return err
	}
	values, err := keepAll(c, 2)
	if err != nil {
		return err
	}
	if err := s.admit(c, values); err != nil {
		return err
	}
	t := make(tuple, len(s.dtypes))
	if len(values) < len(t) {
		copy(t, s.incomplete[key])
	}
	for k, index := range indices {
		if t[index] != nil {
			s.bytes -= tupleSize(values)
			return args.Invalid("the key %d already has component %d", key, index)
		}
		t[index] = values[k]
	}
	if slices.Contains(t, nil) {
		s.incomplete[key] = t
		return nil
	}
	if len(values) < len(t) {
		delete(s.incomplete, key)
	}
	if at, found := slices.BinarySearch(s.keys, key); found {
		s.bytes -= tupleSize(t)
	} else {
		s.complete[key], s.keys = t, slices.Insert(s.keys, at, key)
	}
	return nil
}

// output waits for a key to be complete, and sets the outputs from first on to some of its components.
func (s *stage) output(c *kernel.Call, first int, key int64, indices []int32) error {
	err := s.await(c, func() bool { return s.complete[key] != nil })
	for k := 0; k < len(indices) && err == nil; k++ {
		value := s.complete[key][indices[k]]
		if value == nil {
			return args.Invalid("component %d of the key %d has already been removed", indices[k], key)
		}
		err = c.Set(first+k, value)
	}
	return err
}

// release is output, and removes the components. The key goes with its last one.
func (s *stage) release(c *kernel.Call, first int, key int64, indices []int32) error {
	if err := s.output(c, first, key, indices); err != nil {
		return err
	}
	t := s.complete[key]
	for _, index := range indices {
		s.bytes -= tupleSize(t[index : index+1])
		t[index] = nil
	}
	if !slices.ContainsFunc(t, func(value *tensor.Dense) bool { return value != nil }) {
		delete(s.complete, key)
		if at, _ := slices.BinarySearch(s.keys, key); at == 0 {
			s.keys = s.keys[1:]
		} else {
			s.keys = slices.Delete(s.keys, at, at+1)
		}
	}
	return nil
}

func (s *stage) peekKeyed(c *kernel.Call) error {
	key, indices, err := s.keyed(c, c.NumOut())
	if err != nil {
		return err
	}
	return s.output(c, 0, key, indices)
}

func (s *stage) takeKeyed(c *kernel.Call) error {
	key, indices, err := s.keyed(c, c.NumOut())
	if err != nil {
		return err
	}
	return s.release(c, 0, key, indices)
}

func (s *stage) takeSmallest(c *kernel.Call) error {
	indices, err := s.componentsIn(c, 0, c.NumOut()-1)
	if err != nil {
		return err
	}
	if err := s.await(c, func() bool { return len(s.keys) > 0 }); err != nil {
		return err
	}
	return cmp.Or(kernel.SetScalar(c, 0, s.keys[0]), s.release(c, 1, s.keys[0], indices))
}
