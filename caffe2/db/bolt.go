//go:build !wasm

package db

import (
	"bytes"
	"io"
	"os"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"

	"github.com/weft/weft/status"
)

const (
	boltBucket = "caffe2"
	// boltLockWait bounds the wait for another process that has the file open.
	boltLockWait = 5 * time.Second
)

func addBolt(drivers map[string]Driver) { drivers["bbolt"] = openBolt }

// guarded calls f, which uses bbolt. That trusts its file, and panics or faults on a damaged one.
func guarded(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if value := recover(); value != nil {
			err = status.Errorf(status.DataLoss, "the bbolt database is damaged: %v", value)
		}
	}()
	return status.Convert(f())
}

type boltDB struct{ *bbolt.DB }

func openBolt(folder *os.Root, name string, mode Mode) (DB, error) {
	var d boltDB
	err := guarded(func() (err error) {
		d.DB, err = bbolt.Open(name, 0o666, &bbolt.Options{ReadOnly: mode == Read, Timeout: boltLockWait,
			OpenFile: folder.OpenFile})
		return err
	})
	return d, err
}

func (d boltDB) Begin() (Transaction, error) {
	tx, err := d.DB.Begin(true)
	return boltTransaction{tx}, status.Convert(err)
}

type boltTransaction struct{ tx *bbolt.Tx }

func (t boltTransaction) Put(key string, value []byte) error {
	return guarded(func() error {
		bucket, err := t.tx.CreateBucketIfNotExists([]byte(boltBucket))
		if err != nil {
			return err
		}
		return bucket.Put([]byte(key), bytes.Clone(value))
	})
}

func (t boltTransaction) Commit() error   { return guarded(t.tx.Commit) }
func (t boltTransaction) Rollback() error { return guarded(t.tx.Rollback) }

func (d boltDB) NewCursor() (Cursor, error) { return &boltCursor{db: d.DB}, nil }

// A boltCursor holds no transaction between calls, since an open one would block a writer that must grow the file.
type boltCursor struct {
	db *bbolt.DB
	// next is the least key that has not been read.
	next string
}

func (c *boltCursor) Next() (Record, error) {
	var r Record
	err := guarded(func() error {
		return c.db.View(func(tx *bbolt.Tx) error {
			if bucket := tx.Bucket([]byte(boltBucket)); bucket != nil {
				key, value := bucket.Cursor().Seek([]byte(c.next))
				if key != nil && string(key) < c.next {
					return status.Errorf(status.DataLoss, "the bbolt database's keys are out of order")
				}
				r = Record{string(key), bytes.Clone(value)}
			}
			return nil
		})
	})
	if err != nil {
		return Record{}, err
	}
	if r.Key == "" {
		return Record{}, io.EOF
	}
	c.next = r.Key + "\x00"
	return r, nil
}

func (c *boltCursor) Rewind() error { return c.Seek("") }

func (c *boltCursor) Seek(key string) error {
	c.next = key
	return nil
}

func (c *boltCursor) Close() error { return nil }
