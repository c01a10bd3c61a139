package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// New files and folders are open to all, less the process's umask.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

// Host returns the machine's file system, with no limit but the process's own permissions. It is for graphs that are
// trusted as much as the program.
func Host() System { return host{} }

type host struct{}

func (host) Open(name string) (fs.File, error)  { return opened(os.Open(name)) }
func (host) Create(name string) (Writer, error) { return opened(os.Create(name)) }
func (host) Rename(from, to string) error       { return os.Rename(from, to) }
func (host) Remove(name string) error           { return os.Remove(name) }
func (host) MkdirAll(name string) error         { return os.MkdirAll(name, folderMode) }

type osFile interface {
	fs.File
	Writer
}

// opened keeps a nil *os.File out of the interfaces.
func opened(f *os.File, err error) (osFile, error) {
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Dir returns the files in one folder of the machine. A relative name starts from that folder, and an absolute one
// must lie inside it. Nothing outside can be reached, through ".." or through links, and devices and pipes cannot be
// opened; the error then matches [fs.ErrPermission].
//
// It holds nothing open, and the folder need not exist until it is used.
func Dir(path string) System {
	root, err := filepath.Abs(path)
	return dir{root, err}
}

type dir struct {
	root string
	err  error
}

// relative returns name as a path from the root, if it is spelled as one inside.
func (d dir) relative(name string) (string, bool) {
	name = filepath.Clean(filepath.FromSlash(name))
	if !filepath.IsAbs(name) {
		return name, filepath.IsLocal(name)
	}
	rel, err := filepath.Rel(d.root, name)
	if err != nil || !filepath.IsLocal(rel) {
		if resolved, failure := filepath.EvalSymlinks(d.root); failure == nil {
			rel, err = filepath.Rel(resolved, name)
		}
	}
	return rel, err == nil && filepath.IsLocal(rel)
}

// inside calls f with the open root and with name as a path from it.
func (d dir) inside(op, name string, f func(root *os.Root, rel string) error) error {
	if d.err != nil {
		return d.err
	}
	rel, ok := d.relative(name)
	if !ok {
		return denied(op, name, "it is outside "+d.root)
	}
	root, err := os.OpenRoot(d.root)
	if err != nil {
		return err
	}
	defer root.Close()
	// Package os does not export this error.
	if err = f(root, rel); err != nil && strings.HasSuffix(err.Error(), "path escapes from parent") {
		return denied(op, name, "a link leads outside "+d.root)
	}
	return err
}

func (d dir) open(name string, flag int) (f osFile, err error) {
	err = d.inside("open", name, func(root *os.Root, rel string) error {
		// Opening a pipe could block for good.
		if info, err := root.Stat(rel); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return denied("open", name, "it is not a regular file")
		}
		f, err = opened(root.OpenFile(rel, flag, fileMode))
		return err
	})
	return f, err
}

func (d dir) Open(name string) (fs.File, error) { return d.open(name, os.O_RDONLY) }

func (d dir) Create(name string) (Writer, error) {
	return d.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
}

func (d dir) Rename(from, to string) error {
	target, ok := d.relative(to)
	if !ok {
		return denied("rename", to, "it is outside "+d.root)
	}
	return d.inside("rename", from, func(root *os.Root, rel string) error { return root.Rename(rel, target) })
}

func (d dir) Remove(name string) error { return d.inside("remove", name, (*os.Root).Remove) }

func (d dir) MkdirAll(name string) error {
	return d.inside("mkdir", name, func(root *os.Root, rel string) error { return root.MkdirAll(rel, folderMode) })
}
