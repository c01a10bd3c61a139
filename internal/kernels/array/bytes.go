package array

import (
	"cmp"
	"encoding/binary"
	"unsafe"

	"github.com/dgryski/go-farm"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// BitcastDims returns the sizes of a tensor of dtype to that has the bytes of one of dtype from. The last axis holds
// the pieces of the wider dtype. Sizes of -1 are unknown.
func BitcastDims(dst, dims []int, from, to tensor.DType) ([]int, error) {
	switch last := len(dims) - 1; {
	case from.Size() == to.Size():
		return append(dst, dims...), nil
	case from.Size() > to.Size():
		return append(append(dst, dims...), from.Size()/to.Size()), nil
	case last >= 0 && (dims[last] < 0 || dims[last] == to.Size()/from.Size()):
		return append(dst, dims[:last]...), nil
	}
	return nil, args.Invalid("to be read as %v, a tensor of %v must have a last axis of size %d, but has shape %v",
		to, from, to.Size()/from.Size(), tensor.ShapeOf(dims...))
}

// newBitcast reads its input's bytes as another dtype.
func newBitcast(n *kernel.Node) (kernel.Func, error) {
	from, to := n.Type("T"), n.Type("type")
	return func(c *kernel.Call) error {
		var room list
		dims, err := BitcastDims(room[:0], c.In(0).Dims(), from, to)
		if err != nil {
			return err
		}
		return c.View(0, 0, 0, dims...)
	}, nil
}

// fingerprint outputs the eight bytes of the FarmHash fingerprint of each row. A row of several strings has the
// fingerprint of their fingerprints.
func fingerprint(c *kernel.Call) error {
	data := c.In(0)
	method, err := args.Scalar[string](c.In(1), "method")
	switch err := cmp.Or(err, args.MinRank(data, "data", 1)); {
	case err != nil:
		return err
	case method != "farmhash64":
		return args.Invalid("method must be farmhash64, not %q", method)
	case !data.DType().IsPlain() && data.DType() != tensor.String:
		return args.Invalid("a tensor of dtype %v has no fingerprint", data.DType())
	}
	rows := data.Dim(0)
	out, err := kernel.Out[byte](c, 0, rows, 8)
	if err != nil || rows == 0 {
		return err
	}
	content := data.Bytes()
	if data.DType() == tensor.String {
		if content, err = kernel.Scratch[byte](c, data.Len(), 8); err != nil {
			return err
		}
		for i, s := range tensor.MustData[string](data) {
			binary.LittleEndian.PutUint64(content[8*i:], farm.Fingerprint64(unsafe.Slice(unsafe.StringData(s), len(s))))
		}
		if data.Len() == rows {
			copy(out, content)
			return nil
		}
	}
	width := len(content) / rows
	return c.Parallel(rows, 10+width/8, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			binary.LittleEndian.PutUint64(out[8*i:], farm.Fingerprint64(content[i*width:][:width]))
		}
	})
}
