package structures

import (
	"sync"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func addStacks(t table.Table) {
	versions := []string{"", "V2"}
	addVersions(t, "Stack", versions, newStack)
	addVersions(t, "StackPush", versions, lockedResource((*stack).push))
	addVersions(t, "StackPop", versions, lockedResource((*stack).pop))
	addVersions(t, "StackClose", versions, lockedResource((*stack).close))
}

// A stack carries values from a loop's iterations to those of its gradient.
type stack struct {
	sync.Mutex
	dtype  tensor.DType
	limit  int // negative for none
	values []*tensor.Dense
	closed bool
}

func newStack(n *kernel.Node) (kernel.Func, error) {
	dtype := n.Type("elem_type")
	return func(c *kernel.Call) (err error) {
		s := &stack{dtype: dtype, limit: -1}
		if c.NumIn() > 0 {
			if s.limit, err = args.Int(c.In(0), "max_size"); err != nil {
				return err
			}
		}
		return setStepResource(c, "Stack", s)
	}, nil
}

func errStackClosed() error {
	return status.Errorf(status.InvalidArgument, "the stack has been closed")
}

func (s *stack) push(c *kernel.Call) error {
	switch {
	case s.closed:
		return errStackClosed()
	case c.In(1).DType() != s.dtype:
		return args.Invalid("the stack holds %v, but the element is %v", s.dtype, c.In(1).DType())
	case len(s.values) == s.limit:
		return args.Invalid("the stack is full: max_size is %d", s.limit)
	}
	value, err := c.Keep(c.In(1))
	if err != nil {
		return err
	}
	s.values = append(s.values, value)
	return c.Set(0, value)
}

func (s *stack) pop(c *kernel.Call) error {
	last := len(s.values) - 1
	switch {
	case s.closed:
		return errStackClosed()
	case last < 0:
		return args.Invalid("cannot pop from an empty stack")
	}
	value := s.values[last]
	s.values[last], s.values = nil, s.values[:last]
	return c.Set(0, value)
}

func (s *stack) close(*kernel.Call) error {
	s.values, s.closed = nil, true
	return nil
}
