package variant

import (
	"encoding/binary"
	"iter"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// A List is a sequence of tensors of one dtype, some of which may be unset. Assignment copies it in constant time,
// and a change to the copy takes logarithmic time. Once a list is in a variant it is not changed.
type List struct {
	DType tensor.DType
	// Shape is what the list was told of its elements.
	Shape tensor.Shape
	// Limit is the length past which a push fails, or -1.
	Limit int

	nesting
	length int
	items  trie
	// Where items has nothing, the first numRows elements are the rows of one tensor.
	rows    *tensor.Dense
	numRows int
}

// NewList returns an empty list without a limit.
func NewList(dtype tensor.DType, shape tensor.Shape) *List {
	return &List{DType: dtype, Shape: shape, Limit: -1}
}

// ListOfRows returns the list of the rows of t, which has at least one axis.
func ListOfRows(t *tensor.Dense, shape tensor.Shape) (*List, error) {
	l := NewList(t.DType(), shape)
	l.rows, l.numRows = t, t.Dim(0)
	if err := l.Resize(t.Dim(0)); err != nil {
		return nil, err
	}
	return l, l.admit(t)
}

// Len returns the number of elements, set or not.
func (l *List) Len() int { return l.length }

// At returns element i, which must be in range.
func (l *List) At(i int) Item {
	if t := l.items.get(i); t != nil || i >= l.numRows {
		return Whole(t)
	}
	return Row(l.rows, i)
}

// All yields the elements that are set, in order, in time that does not depend on how many are not.
func (l *List) All() iter.Seq2[int, Item] {
	return func(yield func(int, Item) bool) {
		for i := range l.numRows {
			if !yield(i, l.At(i)) {
				return
			}
		}
		l.items.root.walk(l.items.shift, 0, l.numRows, func(i int, t *tensor.Dense) bool { return yield(i, Whole(t)) })
	}
}

// Set replaces element i, and lengthens the list if it ends before that.
func (l *List) Set(i int, t *tensor.Dense) error {
	if i < 0 {
		return invalid("list index %d is negative", i)
	}
	if i >= l.length {
		if err := l.Resize(i + 1); err != nil {
			return err
		}
	}
	l.items = l.items.with(i, t, false)
	return l.admit(t)
}

// Resize drops the last elements, or adds unset ones.
func (l *List) Resize(n int) error {
	if n < 0 || n > math.MaxInt32 {
		return invalid("a list's length must be in [0, %d], but is %d", math.MaxInt32, n)
	}
	if n < l.length {
		l.items, l.numRows = l.items.with(n, nil, true), min(l.numRows, n)
	} else if n > l.length+1 {
		// Unset elements take no room here, but each does once the list is encoded.
		if err := budget.Admit(n-l.length, binary.MaxVarintLen64); err != nil {
			return err
		}
	}
	l.length = n
	return nil
}

// TypeName implements [tensor.Boxed].
func (*List) TypeName() string { return listName }

// Encode implements [tensor.Boxed]. The metadata is a run of varints (the number of unset elements, their indices,
// the dtype and the limit) and then the element shape.
func (l *List) Encode() *tfpb.VariantTensorDataProto {
	var tensors []*tensor.Dense
	var unset []byte
	for i := range l.length {
		if it := l.At(i); it.IsSet() {
			tensors = append(tensors, it.Tensor())
		} else {
			unset = binary.AppendUvarint(unset, uint64(i))
		}
	}
	metadata := append(binary.AppendUvarint(nil, uint64(l.length-len(tensors))), unset...)
	metadata = binary.AppendUvarint(binary.AppendUvarint(metadata, uint64(l.DType)), uint64(l.Limit))
	metadata, _ = proto.MarshalOptions{}.MarshalAppend(metadata, l.Shape.Proto()) // It has no field that can fail.
	return encode(listName, metadata, tensors)
}

func decodeList(metadata []byte, tensors []*tensor.Dense) (tensor.Boxed, error) {
	damaged := false
	next := func() int {
		value, n := binary.Uvarint(metadata)
		damaged = damaged || n <= 0
		metadata = metadata[max(n, 0):]
		return int(value)
	}
	var unset []int
	for n := next(); n > 0 && !damaged; n-- {
		unset = append(unset, next())
	}
	l := &List{DType: tensor.DType(next()), Limit: int(int32(next())), length: len(unset) + len(tensors)}
	shape := new(tfpb.TensorShapeProto)
	if damaged || wire.Decode(metadata, shape) != nil {
		return nil, invalid("an encoded list has damaged metadata")
	}
	var err error
	l.Shape, err = tensor.ShapeFromProto(shape)
	for i := 0; i < l.length && err == nil; i++ {
		switch {
		case len(unset) > 0 && unset[0] == i:
			unset = unset[1:]
		case len(tensors) == 0 || tensors[0].DType() != l.DType:
			err = invalid("an encoded list of %v has no such tensor for element %d", l.DType, i)
		default:
			err, tensors = l.Set(i, tensors[0]), tensors[1:]
		}
	}
	return l, err
}

// ZerosLike implements [Summand]. Unset elements stay unset.
func (l *List) ZerosLike() (tensor.Boxed, error) {
	zeros := NewList(l.DType, l.Shape)
	zeros.length = l.length
	var last *tensor.Dense
	for i, it := range l.All() {
		var err error
		if last == nil || l.DType == tensor.Variant || !last.Shape().Accepts(it.Dims) {
			if last, err = ZerosLike(it.Tensor()); err != nil {
				return nil, err
			}
		}
		if err := zeros.Set(i, last); err != nil {
			return nil, err
		}
	}
	return zeros, nil
}

// Add implements [Summand]. An unset element counts as zero.
func (l *List) Add(other tensor.Boxed, add Adder) (tensor.Boxed, error) {
	m, err := As[*List](other)
	if err != nil {
		return nil, err
	}
	sum := *l
	if sum.Shape, err = l.Shape.Merge(m.Shape); err != nil || l.DType != m.DType || l.length != m.length {
		return nil, invalid("cannot add a list of %d × %v%v and one of %d × %v%v",
			l.length, l.DType, l.Shape, m.length, m.DType, m.Shape)
	}
	sum.Limit = -1
	for i, it := range m.All() {
		t := it.Tensor()
		if mine := l.At(i); mine.IsSet() {
			if t, err = Add(mine.Tensor(), t, add); err != nil {
				return nil, err
			}
		}
		if err := sum.Set(i, t); err != nil {
			return nil, err
		}
	}
	return &sum, nil
}
