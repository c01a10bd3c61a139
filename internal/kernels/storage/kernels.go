// Package storage holds the kernels that read and write files and checkpoints. They reach only what the session's
// file system allows.
package storage

import (
	"sync"

	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	t.Add("SaveV2", onFile(saveV2))
	t.Add("Save", onFile(saveV1(false)))
	t.Add("SaveSlices", onFile(saveV1(true)))
	for _, op := range []string{"Restore", "RestoreSlice", "RestoreV2"} {
		t.Add(op, newRestore)
	}
	t.Add("MergeV2Checkpoints", newMerge)
	t.Add("LoadAndRemapMatrix", newLoadAndRemap)
	t.Add("ShardedFilename", table.Plain(shardedName))
	t.Add("ShardedFilespec", table.Plain(shardedName))
	t.Add("ReadFile", onFile(readFile), kernel.NoFold)
	t.Add("WriteFile", onFile(writeFile), kernel.NoFold)
	t.Add("MatchingFiles", table.Plain(matchingFiles), kernel.NoFold)
	return t
})

// onFile makes a kernel of a function of the file, prefix or pattern that input 0 names.
func onFile(f func(c *kernel.Call, system files.System, name string) error) kernel.Constructor {
	return table.Plain(func(c *kernel.Call) error {
		if c.In(0).Len() != 1 {
			return args.Invalid("input 0 must be one file name, but has shape %v", c.In(0).Shape())
		}
		system, err := c.Files()
		if err != nil {
			return err
		}
		return f(c, system, kernel.In[string](c, 0)[0])
	})
}
