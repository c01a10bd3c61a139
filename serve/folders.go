package serve

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/weft/weft/status"
)

// A folder is where one version of a model lies.
type folder struct {
	number int64
	path   string
}

// listVersions returns the versions under a base path, newest first.
func listVersions(base string) ([]folder, error) {
	itself := []folder{{1, base}}
	if info, err := os.Stat(base); err == nil && !info.IsDir() {
		return itself, nil
	}
	entries, err := os.ReadDir(base)
	if err != nil {
		return nil, status.Convert(err)
	}
	var folders []folder
	isModel := false
	for _, entry := range entries {
		if number, err := strconv.ParseUint(entry.Name(), 10, 63); err == nil {
			folders = append(folders, folder{int64(number), filepath.Join(base, entry.Name())})
		}
		isModel = isModel || slices.Contains([]string{".pb", ".pbtxt", ".onnx"}, filepath.Ext(entry.Name()))
	}
	if len(folders) == 0 && isModel {
		return itself, nil
	}
	slices.SortStableFunc(folders, func(a, b folder) int { return cmp.Compare(b.number, a.number) })
	return slices.CompactFunc(folders, func(a, b folder) bool { return a.number == b.number }), nil
}

// stamp returns a number that changes when a file of the folder does.
func (f folder) stamp() uint64 {
	hash := fnv.New64a()
	_ = fs.WalkDir(os.DirFS(f.path), ".", func(name string, entry fs.DirEntry, err error) error { // It never fails.
		if err != nil {
			return nil //nolint:nilerr // Loading reports what cannot be read.
		}
		if info, err := entry.Info(); err == nil {
			_, _ = fmt.Fprintln(hash, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
		return nil
	})
	return hash.Sum64()
}
