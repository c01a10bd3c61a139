package sparse

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/variant"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// boxedRagged is a ragged tensor inside a variant: the splits of each level, then the values.
type boxedRagged struct{ parts []*tensor.Dense }

const boxedRaggedName = "RaggedTensorVariant"

func (*boxedRagged) TypeName() string { return boxedRaggedName }

func (b *boxedRagged) Encode() *tfpb.VariantTensorDataProto {
	p := &tfpb.VariantTensorDataProto{TypeName: boxedRaggedName}
	for _, part := range b.parts {
		p.Tensors = append(p.Tensors, part.ListProto())
	}
	return p
}

// ZerosLike implements [variant.Summand].
func (b *boxedRagged) ZerosLike() (tensor.Boxed, error) {
	zeros, err := variant.ZerosLike(b.values())
	return b.withValues(zeros), err
}

// Add implements [variant.Summand].
func (b *boxedRagged) Add(other tensor.Boxed, add variant.Adder) (tensor.Boxed, error) {
	parts, err := unboxRagged(tensor.Box{Value: other}, b.values().DType())
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(b.parts[:len(b.parts)-1], parts[:len(parts)-1], (*tensor.Dense).Equal) {
		return nil, args.Invalid("cannot add ragged tensors with different splits")
	}
	sum, err := variant.Add(b.values(), parts[len(parts)-1], add)
	return b.withValues(sum), err
}

func (b *boxedRagged) values() *tensor.Dense { return b.parts[len(b.parts)-1] }

func (b *boxedRagged) withValues(values *tensor.Dense) *boxedRagged {
	return &boxedRagged{append(slices.Clone(b.parts[:len(b.parts)-1]), values)}
}

// unboxRagged returns the parts of the ragged tensor in a variant, whose values must have the given dtype.
func unboxRagged(box tensor.Box, dtype tensor.DType) (parts []*tensor.Dense, err error) {
	if b, ok := box.Value.(*boxedRagged); ok {
		parts = b.parts
	} else if parts, err = decodeTensors(box, boxedRaggedName); err != nil {
		return nil, err
	}
	if have := parts[len(parts)-1].DType(); have != dtype {
		return nil, args.Invalid("the ragged tensor's values are %v, not %v", have, dtype)
	}
	return parts, nil
}

// newRaggedToVariant boxes a ragged tensor, or each of its rows.
func newRaggedToVariant(n *kernel.Node) (kernel.Func, error) {
	batched := n.Bool("batched_input")
	return func(c *kernel.Call) (err error) {
		parts := firstInputs(c, c.NumIn())
		for i := range parts {
			if parts[i], err = c.Keep(parts[i]); err != nil {
				return err
			}
		}
		if !batched {
			return kernel.SetScalar(c, 0, tensor.Box{Value: &boxedRagged{parts}})
		}
		r, err := newRagged(c, parts)
		if err != nil {
			return err
		}
		const partOverhead = 192 // the header of a tensor
		if err = budget.Admit(r.rows(0), partOverhead*len(parts)); err != nil {
			return err
		}
		out, err := kernel.Out[tensor.Box](c, 0, r.rows(0))
		for row := 0; row < len(out) && err == nil; row++ {
			out[row].Value, err = r.row(row, parts[0].DType())
			err = cmp.Or(err, c.Err())
		}
		return err
	}, nil
}

// row returns one row, which shares the values.
func (r ragged) row(row int, splitsType tensor.DType) (*boxedRagged, error) {
	b, lo, hi := new(boxedRagged), row, row+1
	for level, splits := range r.splits {
		if level > 0 && splitsType == tensor.Int32 {
			b.parts = append(b.parts, rebased[int32](splits[lo:hi+1]))
		} else if level > 0 {
			b.parts = append(b.parts, rebased[int64](splits[lo:hi+1]))
		}
		lo, hi = splits[lo], splits[hi]
	}
	values, err := r.values.Slice(lo, hi)
	if err == nil && len(r.splits) == 0 {
		values, err = values.Reshape(r.values.Dims()[1:]...)
	}
	b.parts = append(b.parts, values)
	return b, err
}

// rebased returns splits that are shifted to start at 0.
func rebased[T num.Index](splits []int) *tensor.Dense {
	data := make([]T, len(splits))
	for i, v := range splits {
		data[i] = T(v - splits[0])
	}
	return tensor.Vector(data...)
}

// newRaggedFromVariant stacks the ragged tensors in a tensor of variants, whose axes become ragged axes.
func newRaggedFromVariant(n *kernel.Node) (kernel.Func, error) {
	given, outLevels := n.Int("input_ragged_rank"), n.Int("output_ragged_rank")
	valuesType, splitsType := n.Type("Tvalues"), n.Type("Tsplits")
	return func(c *kernel.Call) (err error) {
		in, levels := c.In(0), given
		if levels < 0 {
			levels = max(outLevels-in.Rank(), 0)
		}
		dense := outLevels == 0 && levels == 0 && in.Rank() == 1
		if outLevels != in.Rank()+levels && !dense {
			return args.Invalid("output_ragged_rank %d must be input_ragged_rank %d plus the rank of encoded_ragged, %d",
				outLevels, levels, in.Rank())
		}
		all := make([][]*tensor.Dense, in.Len())
		for i, box := range kernel.In[tensor.Box](c, 0) {
			if all[i], err = unboxRagged(box, valuesType); err != nil {
				return status.Wrapf(err, "element %d", i)
			}
			if len(all[i]) != levels+1 ||
				slices.ContainsFunc(all[i][:levels], func(t *tensor.Dense) bool { return t.DType() != splitsType }) {
				return args.Invalid("element %d must have ragged rank %d and splits of %v", i, levels, splitsType)
			}
		}
		switch {
		case dense:
			return stackDense(c, all)
		case in.Rank() > 0:
			return stackRagged(c, all, levels)
		}
		for o, part := range all[0] {
			err = cmp.Or(err, c.Set(o, part))
		}
		return err
	}, nil
}

func stackDense(c *kernel.Call, all [][]*tensor.Dense) error {
	dims := []int{len(all)}
	if len(all) > 0 {
		dims = append(dims, all[0][0].Dims()...)
	}
	out, err := c.Out(0, dims...)
	for i := 0; i < len(all) && err == nil; i++ {
		values := all[i][0]
		if err = args.Dims(values, "each element, like the first,", dims[1:]...); err == nil {
			move.Copy(out, i*values.Len(), values, 0, values.Len())
		}
	}
	return err
}

func stackRagged(c *kernel.Call, all [][]*tensor.Dense, levels int) (err error) {
	elements, dims := make([]ragged, len(all)), []int{0}
	for i, parts := range all {
		if elements[i], err = newRagged(c, parts); err != nil {
			return status.Wrapf(err, "element %d", i)
		}
		// Elements without rows often have made-up inner sizes, so the first with rows decides them.
		switch have := elements[i].values.Dims(); {
		case i == 0 || dims[0] == 0 && have[0] > 0:
			dims = slices.Clone(have)
		case have[0] > 0 && !slices.Equal(have[1:], dims[1:]):
			return args.Invalid("the values of element %d have the inner sizes %v, not %v", i, have[1:], dims[1:])
		default:
			dims[0] += have[0]
		}
	}
	if err = setUniformSplits(c, c.In(0).Dims()); err != nil {
		return err
	}
	first, splits := c.In(0).Rank()-1, []int{0}
	for _, r := range elements {
		splits = append(splits, splits[len(splits)-1]+r.rows(0))
	}
	err = setVector(c, first, splits)
	for level := 0; level < levels && err == nil; level++ {
		splits = splits[:1]
		for _, r := range elements {
			base := splits[len(splits)-1]
			for _, end := range r.splits[level][1:] {
				splits = append(splits, base+end)
			}
		}
		err = setVector(c, first+1+level, splits)
	}
	out, outErr := c.Out(c.NumOut()-1, dims...)
	if err = cmp.Or(err, outErr); err != nil {
		return err
	}
	at := 0
	for _, r := range elements {
		move.Copy(out, at, r.values, 0, r.values.Len())
		at += r.values.Len()
	}
	return nil
}

// newRaggedVariantGrad joins the gradients of the values of each row. An empty variant stands for zeros.
func newRaggedVariantGrad(n *kernel.Node) (kernel.Func, error) {
	dtype := n.Type("Tvalues")
	return func(c *kernel.Call) error {
		dims, dimsErr := args.Vector(nil, c.In(2), "dense_values_shape")
		splits, err := args.Indices(c, c.In(1))
		if err = cmp.Or(dimsErr, err); err != nil {
			return err
		}
		out, err := c.Out(0, dims...)
		if err != nil {
			return err
		}
		move.Zero(out, 0, out.Len())
		at := 0
		for i, box := range kernel.In[tensor.Box](c, 0) {
			if box.Value == nil {
				if i+1 < len(splits) && out.Len() > 0 && len(dims) > 0 {
					at = min(max(splits[i+1], 0), dims[0]) * (out.Len() / dims[0])
				}
				continue
			}
			parts, err := unboxRagged(box, dtype)
			if err != nil {
				return status.Wrapf(err, "element %d", i)
			}
			values := parts[len(parts)-1]
			if values.Len() > out.Len()-at {
				return args.Invalid("the gradients have more elements than dense_values_shape %v", dims)
			}
			move.Copy(out, at, values, 0, values.Len())
			at += values.Len()
		}
		return nil
	}, nil
}
