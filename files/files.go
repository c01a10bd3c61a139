// Package files defines the file systems through which kernels read and write. A session hands one to its kernels,
// which never use package os, so the session's owner decides what a graph may touch.
package files

import (
	"io"
	"io/fs"
)

// A System is a file system whose names are those that graphs use: slash-separated, and absolute or relative. Errors
// match those of package fs, such as [fs.ErrNotExist] and [fs.ErrPermission].
type System interface {
	// Open opens a file or folder for reading.
	Open(name string) (fs.File, error)
	// Create makes an empty file, replacing any of that name.
	Create(name string) (Writer, error)
	// Rename moves a file, atomically replacing any at the new name.
	Rename(from, to string) error
	// Remove deletes a file or an empty folder.
	Remove(name string) error
	// MkdirAll makes a folder and its missing parents.
	MkdirAll(name string) error
}

// A Writer is a file being written.
type Writer interface {
	io.WriteCloser
	// Sync returns once what was written would survive a crash.
	Sync() error
}
