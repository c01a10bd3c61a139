package storage

import (
	"cmp"
	"errors"
	"io/fs"
	"path"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// namedSlices returns the n names at input 1 and, if sliced, the slices at input 2.
func namedSlices(c *kernel.Call, n int, sliced bool) (names []string, boxes []checkpoint.Slice, err error) {
	names, boxes = kernel.In[string](c, 1), make([]checkpoint.Slice, n)
	if len(names) != n {
		return nil, nil, args.Invalid("there are %d tensors but %d names", n, len(names))
	}
	if !sliced {
		return names, boxes, nil
	}
	specs := kernel.In[string](c, 2)
	if len(specs) != n {
		return nil, nil, args.Invalid("there are %d tensors but %d slices", n, len(specs))
	}
	for i := 0; i < n && err == nil; i++ {
		boxes[i], err = checkpoint.ParseSlice(specs[i])
	}
	return names, boxes, err
}

func saveV2(c *kernel.Call, system files.System, prefix string) error {
	w, err := checkpoint.Create(system, prefix)
	if err != nil {
		return err
	}
	return save(c, w, true)
}

func saveV1(sliced bool) func(*kernel.Call, files.System, string) error {
	return func(c *kernel.Call, system files.System, name string) error {
		return save(c, checkpoint.CreateV1(system, name), sliced)
	}
}

func save(c *kernel.Call, w *checkpoint.Writer, sliced bool) error {
	defer w.Close()
	first := 2
	if sliced {
		first++
	}
	names, boxes, err := namedSlices(c, c.NumIn()-first, sliced)
	for i := 0; i < len(names) && err == nil; i++ {
		err = w.AddSlice(c.Context(), names[i], boxes[i], c.In(first+i))
	}
	if err != nil {
		return err
	}
	return w.Commit()
}

// newRestore reads either format. Its outputs are outside the run's arena, so variables take them without a copy.
func newRestore(n *kernel.Node) (kernel.Func, error) {
	dtypes := n.Outputs
	return onFile(func(c *kernel.Call, system files.System, prefix string) error {
		names, boxes, err := namedSlices(c, len(dtypes), c.NumIn() > 2)
		if err != nil {
			return err
		}
		r, err := checkpoint.Open(system, prefix)
		if err != nil {
			return err
		}
		defer r.Close()
		for i, name := range names {
			if spec, ok := r.Spec(name); ok && spec.DType != dtypes[i] {
				return args.Invalid("tensor %q of checkpoint %s is of dtype %v, but the op is for %v",
					name, prefix, spec.DType, dtypes[i])
			}
		}
		const readNanoseconds = 100_000
		values, errs := make([]*tensor.Dense, len(names)), make([]error, len(names))
		err = c.Parallel(len(names), readNanoseconds, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				values[i], errs[i] = r.ReadSlice(c.Context(), names[i], boxes[i])
			}
		})
		err = cmp.Or(err, cmp.Or(errs...))
		for o := 0; o < len(values) && err == nil; o++ {
			err = c.Set(o, values[o])
		}
		return err
	})(n)
}

func newMerge(n *kernel.Node) (kernel.Func, error) {
	deleteFolders, mayBeMissing := n.Bool("delete_old_dirs"), n.Bool("allow_missing_files")
	return func(c *kernel.Call) error {
		prefix, err := args.Scalar[string](c.In(1), "destination_prefix")
		if err = cmp.Or(err, args.Rank(c.In(0), "checkpoint_prefixes", 1)); err != nil {
			return err
		}
		system, err := c.Files()
		if err != nil {
			return err
		}
		var present []string
		for _, source := range kernel.In[string](c, 0) {
			if !isMissing(system, source+".index") {
				present = append(present, source)
			} else if !mayBeMissing {
				return args.Invalid("there is no checkpoint %s; allow_missing_files=true would skip it", source)
			}
		}
		if err := checkpoint.Merge(c.Context(), system, prefix, present...); err != nil || !deleteFolders {
			return err
		}
		for _, source := range present {
			if folder, _ := path.Split(source); path.Dir(source) != path.Dir(prefix) && folder != "" {
				_ = system.Remove(folder) // A folder that still holds something stays.
			}
		}
		return nil
	}, nil
}

func isMissing(system files.System, name string) bool {
	f, err := system.Open(name)
	if err == nil {
		_ = f.Close() // Nothing was read or written.
	}
	return errors.Is(err, fs.ErrNotExist)
}
