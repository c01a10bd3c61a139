package structures

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A tuple is one element of a queue, barrier or staging area: an immutable tensor for each component.
type tuple = []*tensor.Dense

// A tupleSpec describes the components of tuples.
type tupleSpec struct {
	dtypes []tensor.DType
	shapes []tensor.Shape // empty if they may be any
	padded bool           // sizes may be unknown, and a batch pads them to the largest
}

func newTupleSpec(n *kernel.Node, padded bool) (tupleSpec, error) {
	s := tupleSpec{n.Types("component_types"), n.Shapes("shapes"), padded}
	if len(s.shapes) != len(s.dtypes) && (padded || len(s.shapes) > 0) {
		return s, args.Invalid("there are %d component_types but %d shapes", len(s.dtypes), len(s.shapes))
	}
	for i, shape := range s.shapes {
		if shape.Rank() < 0 || !padded && !shape.IsKnown() {
			return s, args.Invalid("component %d has the shape %v; only a padding queue allows unknown sizes, and none an unknown rank", i, shape)
		}
	}
	return s, nil
}

// capacityOf returns a node's capacity, in which a negative number means no limit.
func capacityOf(n *kernel.Node) int {
	if capacity := n.Int("capacity"); capacity >= 0 {
		return capacity
	}
	return math.MaxInt32
}

func (s *tupleSpec) equal(t *tupleSpec) bool {
	return slices.Equal(s.dtypes, t.dtypes) && slices.EqualFunc(s.shapes, t.shapes,
		tensor.Shape.Equal) && s.padded == t.padded
}

// checkComponent checks a value of component i or, if batch is not negative, a batch of that many.
func (s *tupleSpec) checkComponent(i int, value *tensor.Dense, batch int) error {
	dims := value.Dims()
	if batch >= 0 {
		if len(dims) == 0 || dims[0] != batch {
			return args.Invalid("component %d must have %d rows, but has shape %v", i, batch, value.Shape())
		}
		dims = dims[1:]
	}
	if value.DType() != s.dtypes[i] {
		return args.Invalid("component %d must be %v, but is %v", i, s.dtypes[i], value.DType())
	}
	if len(s.shapes) > 0 && !s.shapes[i].Accepts(dims) {
		return args.Invalid("component %d must have shape %v, but has shape %v", i, s.shapes[i], dims)
	}
	return nil
}

func (s *tupleSpec) check(values tuple, batch int) (err error) {
	if len(values) != len(s.dtypes) {
		return args.Invalid("there must be %d components, but there are %d", len(s.dtypes), len(values))
	}
	for i := 0; i < len(values) && err == nil; i++ {
		err = s.checkComponent(i, values[i], batch)
	}
	return err
}

// checkOutputs checks, before anything is taken, that the outputs from first on can hold the components.
func (s *tupleSpec) checkOutputs(c *kernel.Call, first int) error {
	if outputs := table.State(c).Info.Outputs[first:]; !slices.Equal(outputs, s.dtypes) {
		return args.Invalid("the components are %v, but the op is for %v", s.dtypes, outputs)
	}
	return nil
}

// setBatch stacks each component of the tuples into an output, from first on.
func (s *tupleSpec) setBatch(c *kernel.Call, first int, tuples []tuple) (err error) {
	column := make([]*tensor.Dense, len(tuples))
	for i := 0; i < len(s.dtypes) && err == nil; i++ {
		for row, t := range tuples {
			column[row] = t[i]
		}
		switch {
		case s.padded:
			err = stackPadded(c, first+i, s.shapes[i], column)
		case len(s.shapes) > 0:
			err = stackItems(c, first+i, len(column), s.shapes[i], wholeItems(column))
		case len(column) == 0:
			_, err = c.Out(first+i, 0)
		default:
			err = stackItems(c, first+i, len(column), tensor.Shape{}, wholeItems(column))
		}
	}
	return err
}

func stackPadded(c *kernel.Call, o int, shape tensor.Shape, values []*tensor.Dense) error {
	dims := append([]int{len(values)}, shape.Dims()...)
	for axis := range shape.Rank() {
		dims[axis+1] = max(dims[axis+1], 0)
		for _, value := range values {
			dims[axis+1] = max(dims[axis+1], value.Dim(axis))
		}
	}
	out, err := zerosOut(c, o, dims...)
	if err != nil {
		return err
	}
	strides := shapes.Strides(nil, dims)
	for row, value := range values {
		if value.Len() > 0 {
			move.Strided(out, row*strides[0], strides[1:], value, 0, shapes.Strides(nil, value.Dims()), value.Dims())
		}
	}
	return nil
}
