package files

import (
	"cmp"
	"io/fs"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/weft/weft/status"
)

// A Draft is a file that takes its name only once it is complete, so that a crash leaves any older file whole.
type Draft struct {
	Writer
	system     System
	name, temp string
	done       bool
}

// NewDraft starts a file beside name, and makes its folder if that is missing. The caller must close it.
func NewDraft(system System, name string) (*Draft, error) {
	if slash := strings.LastIndexByte(name, '/'); slash > 0 {
		if err := system.MkdirAll(name[:slash]); err != nil {
			return nil, status.Convert(err)
		}
	}
	temp := name + ".temp" + strconv.FormatUint(rand.Uint64(), 36)
	w, err := system.Create(temp)
	if err != nil {
		return nil, status.Convert(err)
	}
	return &Draft{Writer: w, system: system, name: name, temp: temp}, nil
}

// Commit syncs the file and gives it its name, atomically replacing any other.
func (d *Draft) Commit() error {
	if d.done {
		return status.Errorf(status.FailedPrecondition, "committing %s: %w", d.name, fs.ErrClosed)
	}
	d.done = true
	err := cmp.Or(d.Sync(), d.Writer.Close())
	if err == nil {
		err = d.system.Rename(d.temp, d.name)
	}
	if err != nil {
		_ = d.system.Remove(d.temp) // The first error is the one to act on.
	}
	return status.Convert(err)
}

// Close discards the file unless it has been committed.
func (d *Draft) Close() error {
	if d.done {
		return nil
	}
	d.done = true
	return status.Convert(cmp.Or(d.Writer.Close(), d.system.Remove(d.temp)))
}

// WriteFile replaces a file atomically, and makes its folder if that is missing.
func WriteFile(system System, name string, data []byte) error {
	d, err := NewDraft(system, name)
	if err != nil {
		return err
	}
	defer d.Close()
	if _, err := d.Write(data); err != nil {
		return status.Convert(err)
	}
	return d.Commit()
}
