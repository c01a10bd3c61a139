package files

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
)

// ReadFile returns the contents of a file, or ResourceExhausted if they would pass the memory budget.
func ReadFile(system System, name string) ([]byte, error) {
	f, err := system.Open(name)
	if err != nil {
		return nil, status.Convert(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, status.Convert(err)
	}
	if info.IsDir() {
		return nil, status.Errorf(status.FailedPrecondition, "%s is a folder, not a file", name)
	}
	// The stated size is a hint: a file may grow, and an archive may lie.
	var data []byte
	for room := int(max(info.Size(), 0)) + 1; ; room = max(len(data), 4096) {
		if err := budget.Admit(len(data)+room, 1); err != nil {
			return nil, status.Wrapf(err, "reading %s", name)
		}
		data = slices.Grow(data, room)
		for len(data) < cap(data) {
			n, err := f.Read(data[len(data):cap(data)])
			if data = data[:len(data)+n]; errors.Is(err, io.EOF) {
				return data, nil
			} else if err != nil {
				return nil, status.Wrapf(err, "reading %s", name)
			}
		}
	}
}

const (
	wildcards = `*?[\`
	// maxMatches stops a pattern that links to parent folders would multiply without end.
	maxMatches = 1 << 20
)

// Glob returns the sorted names that match a pattern, in the syntax of [path.Match]. They keep the pattern's spelling
// up to its first wildcard.
func Glob(system System, pattern string) ([]string, error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, status.Errorf(status.InvalidArgument, "the pattern %q is malformed", pattern)
	}
	first := strings.IndexAny(pattern, wildcards)
	if first < 0 {
		f, err := system.Open(pattern)
		if errors.Is(err, fs.ErrNotExist) || pattern == "" {
			return nil, nil
		} else if err != nil {
			return nil, status.Convert(err)
		}
		return []string{pattern}, f.Close()
	}
	start := strings.LastIndexByte(pattern[:first], '/') + 1
	parts := strings.FieldsFunc(pattern[start:], func(r rune) bool { return r == '/' })
	matches := []string{pattern[:start]}
	for level, part := range parts {
		var next []string
		for _, folder := range matches {
			if level > 0 {
				folder += "/"
			}
			entries, err := list(system, folder)
			if level == 0 && errors.Is(err, fs.ErrPermission) {
				return nil, status.Convert(err)
			}
			for _, entry := range entries {
				if ok, _ := path.Match(part, entry.Name()); ok { // The pattern was checked above.
					next = append(next, folder+entry.Name())
				}
			}
			if len(next) > maxMatches {
				return nil, status.Errorf(status.ResourceExhausted, "%q matches more than %d names", pattern, maxMatches)
			}
		}
		matches = next
	}
	slices.Sort(matches)
	return matches, nil
}

func list(system System, folder string) ([]fs.DirEntry, error) {
	if folder == "" {
		folder = "."
	}
	f, err := system.Open(folder)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if dir, ok := f.(fs.ReadDirFile); ok {
		return dir.ReadDir(-1)
	}
	return nil, nil
}
