package checkpoint

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/sstable"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// In a bundle's data file, a plain tensor is its bytes. A string tensor is a varint for each length, the checksum so
// far, and then the strings. A variant tensor has, for each element, a varint length, a VariantTensorDataProto and
// the checksum so far. A length enters the checksum as a fixed-size integer, not as its varint.

// chunkSize is how much is moved at a time: little enough to be checksummed while it is in the cache.
const chunkSize = 256 << 10

type order interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

func byteOrder(header *tfpb.BundleHeaderProto) order {
	if header.GetEndianness() == tfpb.BundleHeaderProto_BIG {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// appendLength appends the form in which a length enters the checksum.
func appendLength(dst []byte, o order, dtype tensor.DType, n uint64) []byte {
	if dtype == tensor.String && n <= math.MaxUint32 {
		return o.AppendUint32(dst, uint32(n))
	}
	return o.AppendUint64(dst, n)
}

// A decoder reads one tensor's data. After its first error it reads nothing more.
type decoder struct {
	ctx   context.Context
	r     io.Reader
	left  int64
	order order
	sum   sstable.Checksum
	err   error
	word  [8]byte
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) fill(data []byte) {
	if d.fail(d.ctx.Err()); d.err != nil {
		return
	}
	n, err := io.ReadFull(d.r, data)
	if d.left -= int64(n); err != nil {
		d.fail(damaged("its data is cut short: %w", err))
	}
}

func (d *decoder) read(data []byte) {
	for chunk := range slices.Chunk(data, chunkSize) {
		if d.fill(chunk); d.err != nil {
			return
		}
		d.sum.Add(chunk)
	}
}

// ReadByte reads a byte of a varint.
func (d *decoder) ReadByte() (byte, error) {
	d.fill(d.word[:1])
	return d.word[0], d.err
}

func (d *decoder) length(dtype tensor.DType) int {
	n, err := binary.ReadUvarint(d)
	if err != nil || n > uint64(d.left) {
		d.fail(damaged("an element is longer than the tensor's data"))
		return 0
	}
	d.sum.Add(appendLength(d.word[:0], d.order, dtype, n))
	return int(n)
}

func (d *decoder) bytes(n int) []byte {
	if d.fail(budget.Admit(n, 1)); d.err != nil {
		return nil
	}
	data := make([]byte, n)
	d.read(data)
	return data
}

func (d *decoder) verify() {
	want := d.sum.Masked()
	if d.read(d.word[:4]); d.order.Uint32(d.word[:]) != want {
		d.fail(damaged("its data does not match its checksum"))
	}
}

func (d *decoder) tensor(dtype tensor.DType, dims []int) (*tensor.Dense, error) {
	n, err := tensor.Count(dims)
	if err != nil || int64(n) > d.left || dtype.IsPlain() && int64(n)*int64(dtype.Size()) != d.left {
		return nil, damaged("%d bytes cannot be a %v%v", d.left, dtype, tensor.ShapeOf(dims...))
	}
	t, err := tensor.New(dtype, dims...)
	switch {
	case err != nil:
		return nil, err
	case dtype == tensor.String:
		d.strings(tensor.MustData[string](t))
	case dtype == tensor.Variant:
		return d.variants(t)
	case dtype.IsPlain():
		d.plain(t)
	default:
		return nil, errUnstorable(dtype)
	}
	return t, d.err
}

func errUnstorable(dtype tensor.DType) error {
	return status.Errorf(status.Unimplemented, "this checkpoint format cannot hold tensors of dtype %v", dtype)
}

func (d *decoder) plain(t *tensor.Dense) {
	data, width := t.Bytes(), t.DType().Size()
	d.read(data)
	if t.DType() == tensor.Bool {
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	if t.DType().IsComplex() {
		width /= 2
	}
	if d.order == binary.BigEndian {
		for number := range slices.Chunk(data, width) {
			slices.Reverse(number)
		}
	}
}

// strings reads all the elements into one allocation, which they share.
func (d *decoder) strings(elements []string) {
	ends, total := make([]int, len(elements)), 0
	for i := 0; i < len(ends) && d.err == nil; i++ {
		if total += d.length(tensor.String); int64(total) > d.left {
			d.fail(damaged("the strings are longer than the tensor's data"))
		}
		ends[i] = total
	}
	d.verify()
	data := d.bytes(total)
	if d.err != nil {
		return
	}
	all, start := unsafe.String(unsafe.SliceData(data), len(data)), 0
	for i, end := range ends {
		elements[i], start = all[start:end], end
	}
}

func (d *decoder) variants(t *tensor.Dense) (*tensor.Dense, error) {
	boxes := tensor.MustData[tensor.Box](t)
	for i := 0; i < len(boxes) && d.err == nil; i++ {
		p := new(tfpb.VariantTensorDataProto)
		data := d.bytes(d.length(tensor.Variant))
		d.verify()
		if d.fail(unmarshal(data, p)); p.GetTypeName() != "" {
			boxes[i].Value = tensor.Encoded{Proto: p}
		}
	}
	return t, d.err
}

// An encoder writes one tensor's data. After its first error it writes nothing more.
type encoder struct {
	ctx  context.Context
	w    io.Writer
	size int64
	sum  sstable.Checksum
	err  error
	word [binary.MaxVarintLen64]byte
}

func (e *encoder) emit(data []byte) {
	if e.err == nil {
		e.err = e.ctx.Err()
	}
	if e.err == nil {
		_, e.err = e.w.Write(data)
		e.size += int64(len(data))
	}
}

func (e *encoder) write(data []byte) {
	for chunk := range slices.Chunk(data, chunkSize) {
		if e.emit(chunk); e.err != nil {
			return
		}
		e.sum.Add(chunk)
	}
}

func (e *encoder) length(dtype tensor.DType, n int) {
	e.emit(binary.AppendUvarint(e.word[:0], uint64(n)))
	e.sum.Add(appendLength(e.word[:0], binary.LittleEndian, dtype, uint64(n)))
}

func (e *encoder) checksum() { e.write(binary.LittleEndian.AppendUint32(e.word[:0], e.sum.Masked())) }

func (e *encoder) tensor(t *tensor.Dense) error {
	switch dtype := t.DType(); {
	case dtype.IsPlain():
		e.write(t.Bytes())
	case dtype == tensor.String:
		for _, s := range tensor.MustData[string](t) {
			e.length(dtype, len(s))
		}
		e.checksum()
		for _, s := range tensor.MustData[string](t) {
			e.write(unsafe.Slice(unsafe.StringData(s), len(s)))
		}
	case dtype == tensor.Variant:
		for _, p := range t.ListProto().GetVariantVal() {
			data, err := proto.Marshal(p)
			if err != nil {
				return err
			}
			e.length(dtype, len(data))
			e.write(data)
			e.checksum()
		}
	default:
		return errUnstorable(dtype)
	}
	return e.err
}
