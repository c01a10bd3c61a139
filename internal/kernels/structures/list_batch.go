package structures

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func (o *listOp) fromTensor(c *kernel.Call) error {
	shape, err := shapeIn(c, 1)
	if err != nil {
		return err
	}
	if in := c.In(0); in.Rank() == 0 || !shape.Accepts(in.Dims()[1:]) {
		return args.Invalid("the tensor must have rows of shape %v, but has shape %v", shape, in.Shape())
	}
	rows, err := c.Keep(c.In(0))
	if err != nil {
		return err
	}
	l, err := variant.ListOfRows(rows, shape)
	if err != nil {
		return err
	}
	return setBox(c, l)
}

func (o *listOp) stack(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	if o.numElements != -1 && o.numElements != l.Len() {
		return args.Invalid("num_elements is %d, but the list has %d", o.numElements, l.Len())
	}
	shape, err := shapeOfElements(c, l, 1)
	if err != nil {
		return err
	}
	return stackItems(c, 0, l.Len(), shape, l.All())
}

func (o *listOp) gather(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	shape, err := shapeOfElements(c, l, 2)
	if err != nil {
		return err
	}
	indices := kernel.In[int32](c, 1)
	for _, i := range indices {
		if i < 0 || int(i) >= l.Len() {
			return errListIndex(l, int(i))
		}
	}
	return stackItems(c, 0, len(indices), shape, func(yield func(int, variant.Item) bool) {
		for row, i := range indices {
			if it := l.At(int(i)); it.IsSet() && !yield(row, it) {
				return
			}
		}
	})
}

func (o *listOp) scatter(c *kernel.Call) error {
	l, n, err := o.newList(c, 2, 3)
	if err != nil {
		return err
	}
	if n != -1 {
		if err := l.Resize(n); err != nil {
			return err
		}
		for _, i := range kernel.In[int32](c, 1) {
			if int(i) >= n {
				return errListIndex(l, int(i))
			}
		}
	}
	return setScattered(c, *l, 0)
}

func (o *listOp) scatterInto(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	return setScattered(c, *l, 1)
}

// setScattered outputs l with the rows of input values at the indices in the input after it.
func setScattered(c *kernel.Call, l variant.List, values int) error {
	rows, indices, err := rowsAt(c, values, values+1)
	for row := 0; row < len(indices) && err == nil; row++ {
		if err = l.Set(int(indices[row]), variant.Row(rows, row).Tensor()); err == nil {
			err = poll(c, row)
		}
	}
	if err != nil {
		return err
	}
	return setBox(c, &l)
}

func (o *listOp) split(c *kernel.Call) error {
	shape, err := shapeIn(c, 1)
	if err != nil {
		return err
	}
	parts, err := splitRows(c, 0, 2)
	if err != nil {
		return err
	}
	if shape.Rank() == 0 || !dropFirst(shape).Accepts(c.In(0).Dims()[1:]) {
		return args.Invalid("a tensor of shape %v cannot be split into elements of shape %v", c.In(0).Shape(), shape)
	}
	l := variant.NewList(o.dtype, shape)
	for i, part := range parts {
		if err := l.Set(i, part); err != nil {
			return err
		}
	}
	return setBox(c, l)
}

// concat gives an unset element the length that the shape states or all set ones share, else that in leading_dims.
func (o *listOp) concat(c *kernel.Call) error {
	l, err := o.list(c)
	if err != nil {
		return err
	}
	var leading []int64
	shape, err := o.shape.Merge(l.Shape)
	if c.NumIn() > 1 {
		leading = kernel.In[int64](c, 2)
		shape, err = shapeOfElements(c, l, 1)
	}
	if err != nil {
		return err
	}
	if shape.Rank() == 0 {
		return args.Invalid("cannot concatenate scalars; stack them")
	}
	length := sharedLength(l, shape.Dim(0))
	return concatItems(c, l.Len(), dropFirst(shape), l.All(), func(i int) (int, error) {
		switch {
		case length >= 0:
			return length, nil
		case i < len(leading):
			return int(leading[i]), nil
		}
		return 0, args.Invalid("element %d is unset, and neither element_shape nor leading_dims gives its length", i)
	})
}

// sharedLength returns stated if that is known, else the size of the first axis if all set elements agree, else -1.
func sharedLength(l *variant.List, stated int) int {
	if stated >= 0 {
		return stated
	}
	length := -1
	for _, it := range l.All() {
		if len(it.Dims) == 0 || length >= 0 && it.Dims[0] != length {
			return -1
		}
		length = it.Dims[0]
	}
	return length
}

// mapLists outputs f of each list in input 0.
func (o *listOp) mapLists(c *kernel.Call, f func(i int, l variant.List) (*variant.List, error)) error {
	out, err := kernel.Out[tensor.Box](c, 0, c.In(0).Dims()...)
	if err != nil {
		return err
	}
	for i, box := range kernel.In[tensor.Box](c, 0) {
		l, err := o.open(box)
		if err != nil {
			return err
		}
		if out[i].Value, err = f(i, *l); err != nil {
			return err
		}
	}
	return nil
}

func (o *listOp) pushBatch(c *kernel.Call) error {
	if lists, in := c.In(0), c.In(1); lists.Rank() != 1 || in.Rank() == 0 || in.Dim(0) != lists.Len() {
		return args.Invalid("there must be a vector of lists and a row for each, but the shapes are %v and %v",
			lists.Shape(), in.Shape())
	}
	rows, err := c.Keep(c.In(1))
	if err != nil {
		return err
	}
	return o.mapLists(c, func(i int, l variant.List) (*variant.List, error) {
		return with(c, l, l.Len(), variant.Row(rows, i).Tensor())
	})
}

func (o *listOp) concatLists(c *kernel.Call) error {
	if err := args.Dims(c.In(1), "input_b", c.In(0).Dims()...); err != nil {
		return err
	}
	return o.mapLists(c, func(i int, a variant.List) (*variant.List, error) {
		b, err := o.open(kernel.In[tensor.Box](c, 1)[i])
		if err != nil {
			return nil, err
		}
		if !a.Shape.Equal(b.Shape) {
			return nil, args.Invalid("the lists at %d have elements of shapes %v and %v", i, a.Shape, b.Shape)
		}
		start := a.Len()
		if err := a.Resize(start + b.Len()); err != nil {
			return nil, err
		}
		for j, it := range b.All() {
			if err := a.Set(start+j, it.Tensor()); err != nil {
				return nil, err
			}
			if err := poll(c, j); err != nil {
				return nil, err
			}
		}
		return &a, nil
	})
}
