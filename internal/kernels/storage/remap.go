package storage

import (
	"cmp"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// newLoadAndRemap restores a matrix whose rows and columns have moved, as those of an embedding do when its vocabulary
// changes. A new index maps to an old one or to -1, and the elements without an old value come from a list, in order.
func newLoadAndRemap(n *kernel.Node) (kernel.Func, error) {
	height, width := n.Int("num_rows"), n.Int("num_cols")
	return onFile(func(c *kernel.Call, system files.System, prefix string) error {
		old, err := readMatrix(c, system, prefix)
		if err != nil {
			return err
		}
		rows, columns, fresh := kernel.In[int64](c, 2), kernel.In[int64](c, 3), kernel.In[float32](c, 4)
		if len(rows) != height || len(columns) != width && (len(columns) > 0 || old.Dim(1) != width) {
			return args.Invalid("remappings of %d rows and %d columns cannot turn a matrix of shape %v into one of [%d,%d]",
				len(rows), len(columns), old.Shape(), height, width)
		}
		out, err := kernel.Out[float32](c, 0, height, width)
		err = cmp.Or(err, checkRemapping(rows, old.Dim(0), "row"), checkRemapping(columns, old.Dim(1), "column"))
		if err != nil {
			return err
		}
		from, needed := tensor.MustData[float32](old), 0
		for i, row := range rows {
			for j := range width {
				column := j
				if len(columns) > 0 {
					column = int(columns[j])
				}
				if row >= 0 && column >= 0 {
					out[i*width+j] = from[int(row)*old.Dim(1)+column]
				} else if needed++; needed <= len(fresh) {
					out[i*width+j] = fresh[needed-1]
				}
			}
		}
		if needed != len(fresh) {
			return args.Invalid("%d elements have no old value, but there are %d initializing_values", needed, len(fresh))
		}
		return nil
	})(n)
}

// readMatrix reads the float32 matrix that input 1 names.
func readMatrix(c *kernel.Call, system files.System, prefix string) (*tensor.Dense, error) {
	name, err := args.Scalar[string](c.In(1), "old_tensor_name")
	if err != nil {
		return nil, err
	}
	r, err := checkpoint.Open(system, prefix)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if spec, ok := r.Spec(name); ok && (spec.DType != tensor.Float32 || spec.Shape.Rank() != 2) {
		return nil, args.Invalid("tensor %q must be a float32 matrix, but is %v", name, spec)
	}
	return r.Read(c.Context(), name)
}

func checkRemapping(indices []int64, size int, axis string) error {
	seen := make(map[int64]bool, len(indices))
	for _, i := range indices {
		if i >= int64(size) {
			return args.Invalid("the old matrix has %d %ss, so no %s %d", size, axis, axis, i)
		}
		if i >= 0 && seen[i] {
			return status.Errorf(status.Unimplemented, "old %s %d is mapped to several new ones", axis, i)
		}
		seen[i] = true
	}
	return nil
}
