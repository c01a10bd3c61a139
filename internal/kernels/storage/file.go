package storage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func readFile(c *kernel.Call, system files.System, name string) error {
	if err := args.Rank(c.In(0), "filename", 0); err != nil {
		return err
	}
	data, err := files.ReadFile(system, name)
	if err != nil {
		return err
	}
	return kernel.SetScalar(c, 0, unsafe.String(unsafe.SliceData(data), len(data)))
}

func writeFile(c *kernel.Call, system files.System, name string) error {
	contents, err := args.Scalar[string](c.In(1), "contents")
	if err = cmp.Or(err, args.Rank(c.In(0), "filename", 0)); err != nil {
		return err
	}
	return files.WriteFile(system, name, unsafe.Slice(unsafe.StringData(contents), len(contents)))
}

// matchingFiles lists in one sorted vector what each pattern matches.
func matchingFiles(c *kernel.Call) error {
	if c.In(0).Rank() > 1 {
		return args.Invalid("pattern must be a scalar or a vector, but has shape %v", c.In(0).Shape())
	}
	system, err := c.Files()
	if err != nil {
		return err
	}
	var all []string
	for _, pattern := range kernel.In[string](c, 0) {
		// TensorFlow names the folder that a search starts from, even if the pattern does not.
		if end := strings.IndexAny(pattern, `/*?[\`); end >= 0 && pattern[end] != '/' {
			pattern = "./" + pattern
		}
		names, err := files.Glob(system, pattern)
		if err = cmp.Or(err, c.Err()); err != nil {
			return err
		}
		all = append(all, names...)
	}
	slices.Sort(all)
	return c.Set(0, tensor.Vector(all...))
}

// shardedName names one shard of a checkpoint or, without an input for which, is the pattern of them all.
func shardedName(c *kernel.Call) error {
	for i := range c.NumIn() {
		if err := args.Rank(c.In(i), "each input", 0); err != nil {
			return err
		}
	}
	shard := "?????"
	if c.NumIn() == 3 {
		shard = fmt.Sprintf("%05d", kernel.In[int32](c, 1)[0])
	}
	return kernel.SetScalar(c, 0, fmt.Sprintf("%s-%s-of-%05d",
		kernel.In[string](c, 0)[0], shard, kernel.In[int32](c, c.NumIn()-1)[0]))
}
