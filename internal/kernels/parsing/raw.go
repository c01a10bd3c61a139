package parsing

import (
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// newDecodeRaw reads each string as a row of numbers. The strings have one length, or DecodePaddedRaw clips them and
// pads them with zeros to the length that it is given.
func newDecodeRaw(n *kernel.Node) (kernel.Func, error) {
	dtype, bigEndian := n.Type("out_type"), !n.Bool("little_endian")
	word := dtype.Size()
	if dtype.IsComplex() {
		word /= 2
	}
	return func(c *kernel.Call) error {
		length, err := rowLength(c)
		if err != nil {
			return err
		}
		if length%dtype.Size() != 0 {
			return args.Invalid("%d bytes are no whole number of %v, which has %d", length, dtype, dtype.Size())
		}
		var buf [8]int
		out, err := c.Out(0, append(append(buf[:0], c.In(0).Dims()...), length/dtype.Size())...)
		if err != nil {
			return err
		}
		data := out.Bytes()
		for i, s := range kernel.In[string](c, 0) {
			row := data[i*length:][:length]
			clear(row[copy(row, s):])
		}
		for at := 0; bigEndian && word > 1 && at < len(data); at += word {
			slices.Reverse(data[at : at+word])
		}
		for at := 0; dtype == tensor.Bool && at < len(data); at++ {
			data[at] = min(data[at], 1)
		}
		return nil
	}, nil
}

func rowLength(c *kernel.Call) (int, error) {
	if c.NumIn() > 1 {
		length, err := args.Int(c.In(1), "fixed_length")
		if err == nil && length <= 0 {
			err = args.Invalid("fixed_length must be positive, not %d", length)
		}
		return length, err
	}
	in, length := kernel.In[string](c, 0), 0
	for i, s := range in {
		if length = len(in[0]); len(s) != length {
			return 0, args.Invalid("element %d has %d bytes but the first has %d; DecodePaddedRaw allows that",
				i, len(s), length)
		}
	}
	return length, nil
}

// newDecodeCompressed inflates each string. As in TensorFlow, one that is cut short gives what it has.
func newDecodeCompressed(n *kernel.Node) (kernel.Func, error) {
	var open func(io.Reader) (io.Reader, error)
	switch kind := n.String("compression_type"); kind {
	case "":
		return func(c *kernel.Call) error { return c.Set(0, c.In(0)) }, nil
	case "ZLIB":
		open = func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	case "GZIP":
		open = func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	default:
		return nil, args.Invalid(`compression_type must be "", "ZLIB" or "GZIP", not %q`, kind)
	}
	return func(c *kernel.Call) error {
		out, err := kernel.Out[string](c, 0, c.In(0).Dims()...)
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = inflate(c, open, kernel.In[string](c, 0)[i])
			err = status.Wrapf(err, "element %d", i)
		}
		return err
	}, nil
}

func inflate(c *kernel.Call, open func(io.Reader) (io.Reader, error), s string) (string, error) {
	var data []byte
	r, readErr := open(strings.NewReader(s))
	for readErr == nil {
		var err error
		if data, err = text.Grow(data, min(len(s), 1<<12)); cmp.Or(err, c.Err()) != nil {
			return "", cmp.Or(err, c.Err())
		}
		var n int
		n, readErr = r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
	}
	if !errors.Is(readErr, io.EOF) && !errors.Is(readErr, io.ErrUnexpectedEOF) {
		return "", status.Errorf(status.DataLoss, "%w", readErr)
	}
	return text.String(data), nil
}

func parseTensor(c *kernel.Call) error {
	serialized, err := args.Scalar[string](c.In(0), "serialized")
	if err != nil {
		return err
	}
	t, err := text.ParseTensor(serialized)
	if err != nil {
		return err
	}
	return c.Set(0, t)
}

func serializeTensor(c *kernel.Call) error {
	serialized, err := text.Marshal(c.In(0).Proto())
	if err != nil {
		return err
	}
	return kernel.SetScalar(c, 0, serialized)
}
