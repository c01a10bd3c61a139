package files

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
)

func denied(op, name, why string) error {
	return &fs.PathError{Op: op, Path: name, Err: fmt.Errorf("%w: %s", fs.ErrPermission, why)}
}

// readOnly makes a System of a way to open files.
type readOnly func(name string) (fs.File, error)

const notWritable = "the file system is read-only"

func (r readOnly) Open(name string) (fs.File, error) { return r(name) }
func (readOnly) Create(name string) (Writer, error)  { return nil, denied("create", name, notWritable) }
func (readOnly) Rename(from, _ string) error         { return denied("rename", from, notWritable) }
func (readOnly) Remove(name string) error            { return denied("remove", name, notWritable) }
func (readOnly) MkdirAll(name string) error          { return denied("mkdir", name, notWritable) }

// ReadOnly returns a view of system in which every change fails with [fs.ErrPermission].
func ReadOnly(system System) System { return readOnly(system.Open) }

// Mount returns a read-only system in which fsys is the folder called at, such as "/models/a", "embed://a", or "."
// for relative names. Any other name fails with [fs.ErrPermission]. Whether a link can lead out is up to fsys.
func Mount(at string, fsys fs.FS) System {
	return readOnly(func(name string) (fs.File, error) {
		rel, ok := below(at, name)
		if !ok {
			return nil, denied("open", name, "it is outside "+at)
		}
		return fsys.Open(rel)
	})
}

// below returns name as an [fs.ValidPath] from folder, if it is that folder or inside it.
func below(folder, name string) (string, bool) {
	folder, name = path.Clean(folder), path.Clean(name)
	switch {
	case name == folder:
		return ".", true
	case folder == ".":
		return name, fs.ValidPath(name)
	}
	rel, ok := strings.CutPrefix(name, strings.TrimSuffix(folder, "/")+"/")
	return rel, ok && fs.ValidPath(rel)
}

// Routes is a system made of others. Each key is a folder, such as "/data", or a scheme, such as "gs://". A name goes
// unchanged to the system of the longest key that it lies in, else to that of the key "", else fails with
// [fs.ErrPermission].
type Routes map[string]System

// route returns the key that a name falls under.
func (r Routes) route(op, name string) (string, error) {
	best := ""
	for key := range r {
		if _, ok := below(key, name); ok && len(key) > len(best) {
			best = key
		}
	}
	if r[best] == nil {
		return "", denied(op, name, "no file system is routed there")
	}
	return best, nil
}

// Open implements [System].
func (r Routes) Open(name string) (fs.File, error) {
	key, err := r.route("open", name)
	if err != nil {
		return nil, err
	}
	return r[key].Open(name)
}

// Create implements [System].
func (r Routes) Create(name string) (Writer, error) {
	key, err := r.route("create", name)
	if err != nil {
		return nil, err
	}
	return r[key].Create(name)
}

// Rename implements [System]. Both names must have one route.
func (r Routes) Rename(from, to string) error {
	key, err := r.route("rename", from)
	if err != nil {
		return err
	}
	if other, err := r.route("rename", to); err != nil || other != key {
		return denied("rename", from, to+" is on another file system")
	}
	return r[key].Rename(from, to)
}

// Remove implements [System].
func (r Routes) Remove(name string) error {
	key, err := r.route("remove", name)
	if err != nil {
		return err
	}
	return r[key].Remove(name)
}

// MkdirAll implements [System].
func (r Routes) MkdirAll(name string) error {
	key, err := r.route("mkdir", name)
	if err != nil {
		return err
	}
	return r[key].MkdirAll(name)
}
