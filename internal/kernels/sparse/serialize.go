package sparse

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A triple is the indices, values and shape of a sparse tensor that outlives a call.
type triple [3]*tensor.Dense

// boxedTensor is a tensor inside a variant.
type boxedTensor struct{ *tensor.Dense }

const boxedTensorName = "tensorflow::Tensor"

func (boxedTensor) TypeName() string { return boxedTensorName }

func (b boxedTensor) Encode() *tfpb.VariantTensorDataProto {
	return &tfpb.VariantTensorDataProto{TypeName: boxedTensorName, Tensors: []*tfpb.TensorProto{b.ListProto()}}
}

// decodeTensors returns the tensors of a variant that came off the wire, which must have the given type.
func decodeTensors(b tensor.Box, typeName string) ([]*tensor.Dense, error) {
	if b.Value == nil || b.Value.TypeName() != typeName {
		return nil, args.Invalid("the variant must hold a %s, but is %v", typeName, b)
	}
	var tensors []*tensor.Dense
	for _, p := range b.Value.Encode().GetTensors() {
		t, err := tensor.FromProto(p)
		if err != nil {
			return nil, err
		}
		tensors = append(tensors, t)
	}
	if len(tensors) == 0 {
		return nil, args.Invalid("the %s holds no tensor", typeName)
	}
	return tensors, nil
}

// keepTriple returns inputs 0 to 2 in a form that may be stored.
func keepTriple(c *kernel.Call) (t triple, err error) {
	_, err = readCOO(c, 0)
	for i := 0; i < len(t) && err == nil; i++ {
		t[i], err = c.Keep(c.In(i))
	}
	return t, err
}

// unstack returns the slices along the first axis of the sparse tensor in inputs 0 to 2.
func unstack(c *kernel.Call) ([]triple, error) {
	x, err := readCOO(c, 0)
	if err != nil {
		return nil, err
	}
	if _, err = tensor.Count(x.shape); err != nil || x.rank < 2 {
		return nil, cmp.Or(err, args.Invalid("the tensor must have rank 2 or more, but has shape %v", x.shape))
	}
	const sliceOverhead = 512 // the headers of a triple
	if err = cmp.Or(x.checkCanonical(x.shape), budget.Admit(x.shape[0], sliceOverhead)); err != nil {
		return nil, err
	}
	rows := make([]triple, x.shape[0])
	shape := tensor.Vector(slices.Clone(kernel.In[int64](c, 2)[1:])...)
	for row, end := 0, 0; row < x.shape[0]; row++ {
		start := end
		for end < x.n && x.at(end)[0] == row {
			end++
		}
		indices, indicesErr := tensor.New(tensor.Int64, end-start, x.rank-1)
		values, err := tensor.New(x.values.DType(), end-start)
		if err = cmp.Or(indicesErr, err, c.Err()); err != nil {
			return nil, err
		}
		move.Strided(indices, 0, []int{x.rank - 1, 1}, c.In(0), start*x.rank+1, []int{x.rank, 1}, indices.Dims())
		move.Copy(values, 0, x.values, start, end-start)
		rows[row] = triple{indices, values, shape}
	}
	return rows, nil
}

// stack outputs one sparse tensor with the given leading axes, and along the others the largest size of any part.
func stack(c *kernel.Call, dtype tensor.DType, leading []int, parts []triple) error {
	if len(parts) == 0 {
		return args.Invalid("there must be at least one sparse tensor")
	}
	all, values, total := make([]coo, len(parts)), make([]*tensor.Dense, len(parts)), 0
	for i, t := range parts {
		if t[0].DType() != tensor.Int64 || t[1].DType() != dtype || t[2].DType() != tensor.Int64 {
			return args.Invalid("sparse tensor %d must have the dtypes int64, %v and int64, but has %v, %v and %v",
				i, dtype, t[0].DType(), t[1].DType(), t[2].DType())
		}
		x, err := newCOO(c, t[0], t[1], t[2])
		if all[i], values[i], total = x, t[1], total+x.n; err == nil && x.rank != all[0].rank {
			err = args.Invalid("it has rank %d, but the first has rank %d", x.rank, all[0].rank)
		}
		if err != nil {
			return status.Wrapf(err, "sparse tensor %d", i)
		}
	}
	shape := slices.Concat(leading, all[0].shape)
	y, yErr := newCoordinates(c, total, len(shape))
	flat, err := joined(c, dtype, values...)
	if err = cmp.Or(yErr, err); err != nil {
		return err
	}
	next := 0
	for i, x := range all {
		for axis, size := range x.shape {
			shape[len(leading)+axis] = max(shape[len(leading)+axis], size)
		}
		for j := range x.n {
			unravel(y.at(next), i, leading)
			copy(y.at(next)[len(leading):], x.at(j))
			next++
		}
	}
	return cmp.Or(y.set(c, 0), c.Set(1, flat), setVector(c, 2, shape))
}

// store puts a triple in row i of a matrix of variants or of serialized TensorProtos.
func store(out *tensor.Dense, i int, t triple) error {
	for k, part := range t {
		if out.DType() == tensor.Variant {
			tensor.MustData[tensor.Box](out)[3*i+k] = tensor.Box{Value: boxedTensor{part}}
			continue
		}
		p, err := contentProto(part)
		if err != nil {
			return err
		}
		if tensor.MustData[string](out)[3*i+k], err = text.Marshal(p); err != nil {
			return err
		}
	}
	return nil
}

// contentProto returns t's wire form with even strings in tensor_content: every length as a varint, then the bytes.
func contentProto(t *tensor.Dense) (_ *tfpb.TensorProto, err error) {
	if t.DType() != tensor.String {
		return t.Proto(), nil
	}
	var content []byte
	values, size := tensor.MustData[string](t), 0
	for _, s := range values {
		size += protowire.SizeBytes(len(s))
	}
	if content, err = text.Grow(content, size); err != nil {
		return nil, err
	}
	for _, s := range values {
		content = protowire.AppendVarint(content, uint64(len(s)))
	}
	for _, s := range values {
		content = append(content, s...)
	}
	return &tfpb.TensorProto{Dtype: tfpb.DataType(tensor.String), TensorShape: t.Shape().Proto(), TensorContent: content}, nil
}

// load is the inverse of store, for element i.
func load(in *tensor.Dense, i int) (*tensor.Dense, error) {
	if in.DType() == tensor.String {
		return text.ParseTensor(tensor.MustData[string](in)[i])
	}
	box := tensor.MustData[tensor.Box](in)[i]
	if b, ok := box.Value.(boxedTensor); ok {
		return b.Dense, nil
	}
	tensors, err := decodeTensors(box, boxedTensorName)
	if err != nil {
		return nil, err
	}
	return tensors[0], nil
}

func serialize(c *kernel.Call) error {
	t, tripleErr := keepTriple(c)
	out, err := c.Out(0, 3)
	if err = cmp.Or(tripleErr, err); err != nil {
		return err
	}
	return store(out, 0, t)
}

func serializeMany(c *kernel.Call) error {
	rows, err := unstack(c)
	if err != nil {
		return err
	}
	out, err := c.Out(0, len(rows), 3)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = store(out, i, rows[i])
	}
	return err
}

func newDeserialize(n *kernel.Node) (kernel.Func, error) {
	dtype := n.Type("dtype")
	return func(c *kernel.Call) (err error) {
		in := c.In(0)
		if in.Rank() == 0 || in.Dim(-1) != 3 {
			return args.Invalid("the last axis of serialized_sparse must have size 3, but its shape is %v", in.Shape())
		}
		parts := make([]triple, in.Len()/3)
		for i := range in.Len() {
			if parts[i/3][i%3], err = load(in, i); err != nil {
				return status.Wrapf(err, "element %d of serialized_sparse", i)
			}
		}
		return stack(c, dtype, in.Dims()[:in.Rank()-1], parts)
	}, nil
}
