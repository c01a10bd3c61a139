package tf

import (
	"io"
	"slices"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Tensor is an array of elements of one data type. Its elements never change.
type Tensor struct {
	// The parts are held in place of a tensor.Dense so that reflect.DeepEqual compares tensors by value.
	dataType DataType
	shape    []int64 // nil for a scalar
	bytes    []byte  // of a plain data type
	strings  []string
	opaque   *tensor.Dense // resources and variants
}

// WrapTensor returns a Tensor that shares d's elements, which must not change while it is in use. Nil gives nil.
func WrapTensor(d *tensor.Dense) *Tensor {
	if d == nil {
		return nil
	}
	t := &Tensor{dataType: DataType(d.DType()), shape: widen(d.Dims())}
	switch {
	case d.Len() == 0 && (d.DType().IsPlain() || d.DType() == tensor.String):
	case d.DType().IsPlain():
		t.bytes = d.Bytes()
	case d.DType() == tensor.String:
		t.strings = tensor.MustData[string](d)
	default:
		t.opaque = d
	}
	return t
}

// Native returns a tensor that shares t's elements, which the caller must not change. A nil or zero Tensor gives nil.
func (t *Tensor) Native() *tensor.Dense {
	if t == nil {
		return nil
	}
	d, _ := t.withShape(t.shape) // It fails only for the zero Tensor.
	return d
}

func (t *Tensor) withShape(shape []int64) (*tensor.Dense, error) {
	switch dims := narrow(shape); {
	case t.opaque != nil:
		return t.opaque.Reshape(dims...)
	case t.dataType == String:
		return tensor.FromSlice(t.strings, dims...)
	default:
		return tensor.FromBytes(t.dataType.native(), t.bytes, dims...)
	}
}

// ReadTensor reads a tensor's elements as [Tensor.WriteContentsTo] writes them, and nothing beyond them.
func ReadTensor(dataType DataType, shape []int64, r io.Reader) (*Tensor, error) {
	if err := checkSerializable(dataType); err != nil {
		return nil, err
	}
	d, err := tensor.New(dataType.native(), narrow(shape)...)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(r, d.Bytes()); err != nil {
		return nil, err
	}
	if dataType == Bool {
		for i, b := range d.Bytes() {
			d.Bytes()[i] = min(b, 1)
		}
	}
	return WrapTensor(d), nil
}

// WriteContentsTo writes the elements, little-endian and in row-major order, without the data type or the shape.
// Strings, resources and variants are Unimplemented.
func (t *Tensor) WriteContentsTo(w io.Writer) (int64, error) {
	if err := checkSerializable(t.dataType); err != nil {
		return 0, err
	}
	n, err := w.Write(t.bytes)
	return int64(n), err
}

func checkSerializable(dt DataType) error {
	if dtype := dt.native(); !dtype.IsValid() || dtype.IsRef() || !dtype.IsPlain() {
		return status.Errorf(status.Unimplemented, "tensors of type %v have no raw form; only numbers and bools do", dtype)
	}
	return nil
}

// DataType returns the type of the elements.
func (t *Tensor) DataType() DataType { return t.dataType }

// Shape returns a copy of the sizes of the dimensions, nil for a scalar.
func (t *Tensor) Shape() []int64 { return slices.Clone(t.shape) }

// Reshape gives t new sizes, which must hold as many elements.
func (t *Tensor) Reshape(newShape []int64) error {
	if _, err := tensor.Count(narrow(newShape)); err != nil {
		return err
	}
	d, err := t.withShape(newShape)
	if err != nil {
		return status.Wrapf(err, "unable to convert shape %v into shape %v", t.shape, newShape)
	}
	t.shape = widen(d.Dims())
	return nil
}
