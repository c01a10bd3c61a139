package structures

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const tensorArrayKind = "TensorArray"

func addTensorArrays(t table.Table) {
	versions := []string{"", "V2", "V3"}
	addVersions(t, "TensorArray", versions, newTensorArray)
	for op, f := range map[string]func(*arrayOp, *kernel.Call, *tensorArray) error{
		"Grad": (*arrayOp).gradient, "Write": (*arrayOp).write, "Read": (*arrayOp).read, "Gather": (*arrayOp).gather,
		"Scatter": (*arrayOp).scatter, "Concat": (*arrayOp).concat, "Split": (*arrayOp).split, "Size": (*arrayOp).size,
		"Close": (*arrayOp).close,
	} {
		// The signatures of the second versions do not say that they are stateful.
		addVersions(t, "TensorArray"+op, versions, onArray(f), kernel.NoFold)
	}
	t.Add("TensorArrayGradWithShape", onArray((*arrayOp).gradient))
	t.Add("TensorArrayPack", onArray((*arrayOp).pack), kernel.NoFold)
	t.Add("TensorArrayUnpack", onArray((*arrayOp).unpack), kernel.NoFold)
}

func newTensorArray(n *kernel.Node) (kernel.Func, error) {
	dtype, shape := n.Type("dtype"), n.Shape("element_shape")
	dynamic, clearAfterRead, identical := n.Bool("dynamic_size"), n.Bool("clear_after_read"), n.Bool("identical_element_shapes")
	return func(c *kernel.Call) error {
		size, err := args.Int(c.In(0), "size")
		if err != nil {
			return err
		}
		if size < 0 {
			return args.Invalid("size must not be negative, but is %d", size)
		}
		a := &tensorArray{
			dtype: dtype, shape: shape, dynamic: dynamic, clearAfterRead: clearAfterRead, identicalShapes: identical,
		}
		return cmp.Or(a.grow(size), setStepResource(c, tensorArrayKind, a), setNewFlow(c))
	}, nil
}

// setNewFlow sets the flow output of the latest versions: a scalar that only orders the ops on an array.
func setNewFlow(c *kernel.Call) error {
	if c.NumOut() < 2 {
		return nil
	}
	return kernel.SetScalar[float32](c, 1, 0)
}

func passFlow(c *kernel.Call) error { return c.Set(0, c.In(c.NumIn()-1)) }

// An arrayOp holds the attributes of an op on a tensor array. Those that the op lacks are zero.
type arrayOp struct {
	dtype           tensor.DType
	shape, rowShape tensor.Shape
	source          string
}

func onArray(f func(*arrayOp, *kernel.Call, *tensorArray) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		o := &arrayOp{
			cmp.Or(n.Type("dtype"), n.Type("T")), n.Shape("element_shape"), n.Shape("element_shape_except0"), n.String("source"),
		}
		return lockedResource(func(a *tensorArray, c *kernel.Call) error {
			if err := a.check(o.dtype); err != nil {
				return err
			}
			return f(o, c, a)
		})(n)
	}
}

// gradient finds or makes the array that collects one source's gradient, and fixes the size of the forward array.
func (o *arrayOp) gradient(c *kernel.Call, a *tensorArray) error {
	if a.summed {
		return args.Invalid("the tensor array has summed several writes to one element, so it has no gradient")
	}
	a.dynamic = false
	var prefix []int
	forward, err := c.Handle(0)
	if err == nil && c.NumIn() > 2 {
		if prefix, err = args.Vector(nil, c.In(2), "shape_to_prepend"); err == nil {
			_, err = tensor.Count(prefix)
		}
	}
	if err != nil {
		return err
	}
	h := c.StepHandle(tensorArrayKind, forward.Name+"@"+o.source)
	if _, err := kernel.Find(c, h, func() (*tensorArray, error) { return a.newGradient(prefix) }); err != nil {
		return err
	}
	return cmp.Or(c.SetHandle(0, h), setNewFlow(c))
}

func (*arrayOp) write(c *kernel.Call, a *tensorArray) error {
	i, err := args.Int(c.In(1), "index")
	if err != nil {
		return err
	}
	value, err := c.Keep(c.In(2))
	if err != nil {
		return err
	}
	return cmp.Or(a.write(i, value), passFlow(c))
}

func (*arrayOp) read(c *kernel.Call, a *tensorArray) error {
	i, err := args.Int(c.In(1), "index")
	if err != nil {
		return err
	}
	value, err := a.read(i)
	if err != nil {
		return err
	}
	return c.Set(0, value)
}

// readMany reads n elements: those at indices, or the first if indices is nil.
func readMany(c *kernel.Call, a *tensorArray, n int, indices []int32) (values []*tensor.Dense, err error) {
	values = make([]*tensor.Dense, n)
	for row := 0; row < n && err == nil; row++ {
		i := row
		if indices != nil {
			i = int(indices[row])
		}
		if values[row], err = a.read(i); err == nil {
			err = poll(c, row)
		}
	}
	return values, err
}

func errEmptyArray(shape tensor.Shape) error {
	return status.Errorf(status.Unimplemented,
		"there are no elements, so their shape must be fully known, but it is %v", shape)
}

func (o *arrayOp) stack(c *kernel.Call, a *tensorArray, n int, indices []int32) error {
	shape, err := a.shape.Merge(o.shape)
	if err != nil {
		return err
	}
	if a.shape = shape; n == 0 && !o.shape.IsKnown() {
		return errEmptyArray(o.shape)
	}
	values, err := readMany(c, a, n, indices)
	if err != nil {
		return err
	}
	return stackItems(c, 0, n, shape, wholeItems(values))
}

func (o *arrayOp) gather(c *kernel.Call, a *tensorArray) error {
	if err := args.Rank(c.In(1), "indices", 1); err != nil {
		return err
	}
	return o.stack(c, a, c.In(1).Len(), kernel.In[int32](c, 1))
}

func (o *arrayOp) pack(c *kernel.Call, a *tensorArray) error {
	return o.stack(c, a, a.packedLen(), nil)
}

func (o *arrayOp) concat(c *kernel.Call, a *tensorArray) error {
	n := a.packedLen()
	if n == 0 && !o.rowShape.IsKnown() {
		return errEmptyArray(o.rowShape)
	}
	values, err := readMany(c, a, n, nil)
	if err != nil {
		return err
	}
	return concatItems(c, n, o.rowShape, wholeItems(values), nil)
}

func (*arrayOp) scatter(c *kernel.Call, a *tensorArray) error {
	rows, indices, err := rowsAt(c, 2, 1)
	if err == nil && a.dynamic && len(indices) > 0 {
		err = a.grow(int(slices.Max(indices)) + 1)
	}
	for row := 0; row < len(indices) && err == nil; row++ {
		err = cmp.Or(a.write(int(indices[row]), variant.Row(rows, row).Tensor()), poll(c, row))
	}
	return cmp.Or(err, passFlow(c))
}

func (*arrayOp) unpack(c *kernel.Call, a *tensorArray) error {
	if err := args.MinRank(c.In(1), "value", 1); err != nil {
		return err
	}
	rows, err := c.Keep(c.In(1))
	if err != nil {
		return err
	}
	err = a.fill(rows.Dim(0), func(i int) (*tensor.Dense, error) { return variant.Row(rows, i).Tensor(), poll(c, i) })
	return cmp.Or(err, passFlow(c))
}

func (*arrayOp) split(c *kernel.Call, a *tensorArray) error {
	parts, err := splitRows(c, 1, 2)
	if err != nil {
		return err
	}
	return cmp.Or(a.fill(len(parts), func(i int) (*tensor.Dense, error) { return parts[i], nil }), passFlow(c))
}

func (*arrayOp) size(c *kernel.Call, a *tensorArray) error {
	return kernel.SetScalar(c, 0, int32(len(a.cells)))
}

func (*arrayOp) close(_ *kernel.Call, a *tensorArray) error {
	a.cells, a.closed = nil, true
	return nil
}
