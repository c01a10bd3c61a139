package structures

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func addLists(t table.Table) {
	for op, f := range map[string]func(*listOp, *kernel.Call) error{
		"EmptyTensorList":                   (*listOp).empty,
		"TensorListReserve":                 (*listOp).reserve,
		"TensorListLength":                  (*listOp).length,
		"TensorListElementShape":            (*listOp).elementShape,
		"TensorListResize":                  (*listOp).resize,
		"TensorListGetItem":                 (*listOp).get,
		"TensorListSetItem":                 (*listOp).set,
		"TensorListPushBack":                (*listOp).push,
		"TensorListPopBack":                 (*listOp).pop,
		"TensorListFromTensor":              (*listOp).fromTensor,
		"TensorListStack":                   (*listOp).stack,
		"TensorListGather":                  (*listOp).gather,
		"TensorListScatter":                 (*listOp).scatter,
		"TensorListScatterV2":               (*listOp).scatter,
		"TensorListScatterIntoExistingList": (*listOp).scatterInto,
		"TensorListSplit":                   (*listOp).split,
		"TensorListConcat":                  (*listOp).concat,
		"TensorListConcatV2":                (*listOp).concat,
		"TensorListPushBackBatch":           (*listOp).pushBatch,
		"TensorListConcatLists":             (*listOp).concatLists,
	} {
		t.Add(op, func(n *kernel.Node) (kernel.Func, error) {
			o := &listOp{n.Type("element_dtype"), n.Shape("element_shape"), n.Int("num_elements"),
				n.Bool("resize_if_index_out_of_bounds")}
			return func(c *kernel.Call) error { return f(o, c) }, nil
		})
	}
}

// A listOp holds the attributes of a list op. Those that the op lacks are zero.
type listOp struct {
	dtype       tensor.DType
	shape       tensor.Shape
	numElements int
	grow        bool
}

// open returns the list in a variant, which must hold the op's dtype if the op states one.
func (o *listOp) open(box tensor.Box) (*variant.List, error) {
	l, err := variant.As[*variant.List](box.Value)
	if err == nil && o.dtype != tensor.Invalid && l.DType != o.dtype {
		err = args.Invalid("the list holds %v, but the op is for %v", l.DType, o.dtype)
	}
	return l, err
}

// list returns the list at input 0.
func (o *listOp) list(c *kernel.Call) (*variant.List, error) {
	box, err := args.Scalar[tensor.Box](c.In(0), "input_handle")
	if err != nil {
		return nil, err
	}
	return o.open(box)
}

// shapeOfElements returns what l and the shape at input i together say of the elements.
func shapeOfElements(c *kernel.Call, l *variant.List, i int) (tensor.Shape, error) {
	shape, err := shapeIn(c, i)
	if err != nil {
		return shape, err
	}
	return shape.Merge(l.Shape)
}

// newList returns an empty list whose element shape is at input shape, and the integer at input count.
func (o *listOp) newList(c *kernel.Call, shape, count int) (*variant.List, int, error) {
	s, err := shapeIn(c, shape)
	n := -1
	if err == nil && count < c.NumIn() {
		n, err = args.Int(c.In(count), "the number of elements")
	}
	return variant.NewList(o.dtype, s), n, err
}

func (o *listOp) empty(c *kernel.Call) error {
	l, limit, err := o.newList(c, 0, 1)
	if err != nil {
		return err
	}
	l.Limit = limit
	return setBox(c, l)
}

func (o *listOp) reserve(c *kernel.Call) error {
	l, n, err := o.newList(c, 0, 1)
	if err != nil {
		return err
	}
	return setResized(c, *l, n)
}

func setResized(c *kernel.Call, l variant.List, n int) error {
	if err := l.Resize(n); err != nil {
		return err
	}
	return setBox(c, &l)
}

func (o *listOp) resize(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	n, err := args.Int(c.In(1), "size")
	if err != nil {
		return err
	}
	return setResized(c, *l, n)
}

func (o *listOp) length(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	return kernel.SetScalar(c, 0, int32(l.Len()))
}

func (o *listOp) elementShape(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	if l.Shape.Rank() < 0 {
		return args.SetInts(c, 0, []int{-1})
	}
	return args.SetInts(c, 0, l.Shape.Dims(), l.Shape.Rank())
}

// indexed returns the list at input 0 and the index at input 1, which may be past the end only if the op grows it.
func (o *listOp) indexed(c *kernel.Call) (*variant.List, int, error) {
	l, err := o.list(c)
	if err != nil {
		return nil, 0, err
	}
	if c.In(1).Len() != 1 {
		return nil, 0, args.Invalid("index must be a scalar, but has shape %v", c.In(1).Shape())
	}
	i := int(kernel.In[int32](c, 1)[0])
	if i < 0 || i >= l.Len() && !o.grow {
		return nil, 0, errListIndex(l, i)
	}
	return l, i, nil
}

func errListIndex(l *variant.List, i int) error {
	return args.Invalid("there is no element %d in a list of %d", i, l.Len())
}

// get reads an unset element as zeros, in the shape of the set ones if nothing else tells.
func (o *listOp) get(c *kernel.Call) error {
	l, i, err := o.indexed(c)
	if err != nil {
		return err
	}
	if it := l.At(i); it.IsSet() {
		return setItem(c, 0, it)
	}
	shape, err := shapeOfElements(c, l, 2)
	if err != nil {
		return err
	}
	dims := shape.Dims()
	if !shape.IsKnown() {
		if dims, err = commonDims(c, shape, l.All()); err != nil {
			return err
		}
	}
	_, err = zerosOut(c, 0, dims...)
	return err
}

// with returns a copy of l whose element i is t.
func with(c *kernel.Call, l variant.List, i int, t *tensor.Dense) (*variant.List, error) {
	if !l.Shape.Accepts(t.Dims()) {
		return nil, args.Invalid("the list's elements have shape %v, but the tensor has shape %v", l.Shape, t.Shape())
	}
	kept, err := c.Keep(t)
	if err != nil {
		return nil, err
	}
	return &l, l.Set(i, kept)
}

func (o *listOp) set(c *kernel.Call) error {
	l, i, err := o.indexed(c)
	if err != nil {
		return err
	}
	if l, err = with(c, *l, i, c.In(2)); err != nil {
		return err
	}
	return setBox(c, l)
}

func (o *listOp) push(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	if l.Limit != -1 && l.Len() >= l.Limit {
		return args.Invalid("the list is full: max_num_elements is %d", l.Limit)
	}
	if l, err = with(c, *l, l.Len(), c.In(1)); err != nil {
		return err
	}
	return setBox(c, l)
}

func (o *listOp) pop(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	if l.Len() == 0 {
		return args.Invalid("cannot pop from an empty list")
	}
	if err := setResized(c, *l, l.Len()-1); err != nil {
		return err
	}
	if it := l.At(l.Len() - 1); it.IsSet() {
		return setItem(c, 1, it)
	}
	shape, err := shapeOfElements(c, l, 1)
	if err != nil {
		return err
	}
	if !shape.IsKnown() {
		return args.Invalid("the last element is unset, so element_shape must be fully known, but it is %v", shape)
	}
	_, err = zerosOut(c, 1, shape.Dims()...)
	return err
}
