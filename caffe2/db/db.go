// Package db holds the key-value databases that Caffe2 keeps blobs and datasets in.
//
// Two kinds are built in. "minidb" is Caffe2's own flat file, which keeps records in the order in which they were
// written. "bbolt" keeps them sorted by key, and is not available on WebAssembly. [Register] adds others.
package db

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/status"
)

// A Mode says what a database is opened for.
type Mode int

const (
	// Read opens a database that exists, for cursors only.
	Read Mode = iota
	// Write adds to a database, which it creates if need be.
	Write
	// New starts an empty database. It replaces any other of that name when it is closed, unless its last transaction
	// was rolled back.
	New
)

// A DB is an open database. Its transactions and cursors must be finished before it is closed, and each of them is for
// one goroutine.
type DB interface {
	// Begin starts a transaction, once any other has ended.
	Begin() (Transaction, error)
	// NewCursor returns a cursor before the first of the records that have been committed.
	NewCursor() (Cursor, error)
	Close() error
}

// A Transaction adds records. It ends with Commit or Rollback.
type Transaction interface {
	// Put does not keep value.
	Put(key string, value []byte) error
	Commit() error
	Rollback() error
}

// A Record is a key and its value.
type Record struct {
	Key   string
	Value []byte
}

// A Cursor reads records in the database's order.
type Cursor interface {
	// Next returns a record that belongs to the caller, or io.EOF after the last.
	Next() (Record, error)
	// Rewind goes back to before the first record.
	Rewind() error
	// Seek goes to before the first record whose key is not less than key.
	Seek(key string) error
	Close() error
}

// A Driver opens the database with a name in a folder, which stays open as long as the database. The mode is [Read] or
// [Write]; for [New] the driver is asked to write under an unused name.
type Driver func(folder *os.Root, name string, mode Mode) (DB, error)

type driverTable struct {
	sync.Mutex
	byKind map[string]Driver
}

var drivers = sync.OnceValue(func() *driverTable {
	t := &driverTable{byKind: map[string]Driver{"minidb": openMiniDB}}
	addBolt(t.byKind)
	return t
})

// Register adds a kind of database for the rest of the process's life. Case is ignored in kinds.
func Register(kind string, open Driver) error {
	t := drivers()
	t.Lock()
	defer t.Unlock()
	switch kind = strings.ToLower(kind); {
	case kind == "" || open == nil:
		return status.Errorf(status.InvalidArgument, "a kind of database needs a name and a driver")
	case t.byKind[kind] != nil:
		return status.Errorf(status.AlreadyExists, "there is a kind of database %q already", kind)
	}
	t.byKind[kind] = open
	return nil
}

// Kinds returns the sorted kinds of database.
func Kinds() []string {
	t := drivers()
	t.Lock()
	defer t.Unlock()
	return slices.Sorted(maps.Keys(t.byKind))
}

// Open opens the database at a path. The caller must close it.
func Open(kind, path string, mode Mode) (DB, error) {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, status.Convert(err)
	}
	return OpenIn(folder, kind, filepath.Base(path), mode)
}

// OpenIn is [Open] for a name that cannot lead out of a folder. It takes over folder, and closes it.
func OpenIn(folder *os.Root, kind, name string, mode Mode) (DB, error) {
	d := &opened{folder: folder, name: name, mode: mode}
	if err := d.open(kind); err != nil {
		return nil, errors.Join(status.Convert(err), folder.Close())
	}
	return d, nil
}

func (d *opened) open(kind string) (err error) {
	t := drivers()
	t.Lock()
	driver := t.byKind[strings.ToLower(kind)]
	t.Unlock()
	if driver == nil {
		return status.Errorf(status.NotFound, "there is no kind of database %q, only %q", kind, Kinds())
	}
	if info, err := d.folder.Stat(d.name); err == nil && info.Mode().Type()&^fs.ModeDir != 0 {
		return status.Errorf(status.PermissionDenied, "%s is a device or a pipe", d.name)
	}
	if d.mode != New {
		d.DB, err = driver(d.folder, d.name, d.mode)
		return err
	}
	d.draft = d.name + ".draft-" + rand.Text()
	d.DB, err = driver(d.folder, d.draft, Write)
	return err
}

// opened adds to a driver's database what all kinds share.
type opened struct {
	DB
	folder      *os.Root
	name, draft string
	mode        Mode
	// unfinished is set unless the last transaction was committed.
	unfinished atomic.Bool
}

func (d *opened) Begin() (Transaction, error) {
	if d.mode == Read {
		return nil, status.Errorf(status.FailedPrecondition, "%s is open for reading", d.name)
	}
	tx, err := d.DB.Begin()
	d.unfinished.Store(true)
	if err != nil {
		return nil, err
	}
	return tracked{tx, d}, nil
}

type tracked struct {
	Transaction
	db *opened
}

func (t tracked) Commit() error {
	err := t.Transaction.Commit()
	if err == nil {
		t.db.unfinished.Store(false)
	}
	return err
}

func (d *opened) Close() error {
	err := d.DB.Close()
	if d.mode == New {
		if err == nil && !d.unfinished.Load() {
			err = d.folder.Rename(d.draft, d.name)
		}
		err = errors.Join(err, d.folder.RemoveAll(d.draft))
	}
	return status.Convert(errors.Join(err, d.folder.Close()))
}

// Records yields every record of a database. An error is the last thing that it yields.
func Records(d DB) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		c, err := d.NewCursor()
		if err != nil {
			yield(Record{}, err)
			return
		}
		defer c.Close()
		for {
			if r, err := c.Next(); errors.Is(err, io.EOF) || !yield(r, err) || err != nil {
				return
			}
		}
	}
}
