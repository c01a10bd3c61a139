package db

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
)

// headerSize is that of the two little-endian int32s, the sizes of the key and of the value, that begin a record.
const headerSize = 8

type miniDB struct {
	file *os.File
	// size is the end of the committed records.
	size atomic.Int64
	// writer is held by the transaction.
	writer sync.Mutex
}

func openMiniDB(folder *os.Root, name string, mode Mode) (DB, error) {
	flag := os.O_RDONLY
	if mode != Read {
		flag = os.O_RDWR | os.O_CREATE
	}
	file, err := folder.OpenFile(name, flag, 0o666)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		_ = file.Close() // The first error is the one to report.
		return nil, err
	}
	d := &miniDB{file: file}
	d.size.Store(size)
	return d, nil
}

func (d *miniDB) Close() error { return d.file.Close() }

func (d *miniDB) Begin() (Transaction, error) {
	d.writer.Lock()
	end := d.size.Load()
	return &miniTransaction{db: d, end: end, out: bufio.NewWriter(io.NewOffsetWriter(d.file, end))}, nil
}

type miniTransaction struct {
	db  *miniDB
	end int64
	// out is nil once the transaction has ended.
	out *bufio.Writer
}

func errEnded() error { return status.Errorf(status.FailedPrecondition, "the transaction has ended") }

func (t *miniTransaction) Put(key string, value []byte) error {
	if t.out == nil {
		return errEnded()
	}
	if key == "" || len(value) == 0 || max(len(key), len(value)) > math.MaxInt32 {
		return status.Errorf(status.InvalidArgument, "a minidb's keys and values must have from 1 byte to 2 GiB")
	}
	head := binary.LittleEndian.AppendUint32(nil, uint32(len(key)))
	head = append(binary.LittleEndian.AppendUint32(head, uint32(len(value))), key...)
	for _, part := range [][]byte{head, value} {
		if _, err := t.out.Write(part); err != nil {
			return status.Convert(err)
		}
		t.end += int64(len(part))
	}
	return nil
}

func (t *miniTransaction) Commit() error {
	if t.out == nil {
		return errEnded()
	}
	err := t.out.Flush()
	if err == nil {
		err = t.db.file.Sync()
	}
	if err != nil {
		_ = t.Rollback() // The first error is the one to report.
		return status.Convert(err)
	}
	t.db.size.Store(t.end)
	t.out = nil
	t.db.writer.Unlock()
	return nil
}

func (t *miniTransaction) Rollback() error {
	if t.out == nil {
		return errEnded()
	}
	t.out = nil
	defer t.db.writer.Unlock()
	return status.Convert(t.db.file.Truncate(t.db.size.Load()))
}

func (d *miniDB) NewCursor() (Cursor, error) {
	return &miniCursor{file: d.file, end: d.size.Load()}, nil
}

type miniCursor struct {
	file    *os.File
	at, end int64
}

func (c *miniCursor) Next() (Record, error) {
	if c.at == c.end {
		return Record{}, io.EOF
	}
	var head [headerSize]byte
	_, err := c.file.ReadAt(head[:], c.at)
	key, value := int64(binary.LittleEndian.Uint32(head[:])), int64(binary.LittleEndian.Uint32(head[4:]))
	if err != nil || key == 0 || key+value > c.end-c.at-headerSize {
		return Record{}, status.Errorf(status.DataLoss, "the minidb's record at byte %d is damaged or cut short", c.at)
	}
	if err := budget.Admit(int(key+value), 1); err != nil {
		return Record{}, err
	}
	data := make([]byte, key+value)
	if _, err := c.file.ReadAt(data, c.at+headerSize); err != nil {
		return Record{}, status.Errorf(status.DataLoss, "the minidb's record at byte %d: %v", c.at, err)
	}
	c.at += headerSize + key + value
	return Record{string(data[:key]), data[key:]}, nil
}

func (c *miniCursor) Rewind() error {
	c.at = 0
	return nil
}

// Seek reads from the start, because there is no index.
func (c *miniCursor) Seek(key string) error {
	for c.at = 0; c.at < c.end; {
		start := c.at
		r, err := c.Next()
		if err != nil {
			return err
		}
		if r.Key >= key {
			c.at = start
			break
		}
	}
	return nil
}

func (c *miniCursor) Close() error { return nil }
