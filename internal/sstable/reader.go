package sstable

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/golang/snappy"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
)

// maxExpansion bounds what decompression, and then the sharing of key prefixes, may each make of a block. Snappy
// reaches 22, and writers restart their prefixes every 16 keys.
const maxExpansion = 64

// A Reader finds the values in a table. It is safe for concurrent use.
type Reader struct {
	file   io.ReaderAt
	blocks []block
}

// A block lies at offset, and has no key after limit.
type block struct {
	limit        string
	offset, size int64
}

func damaged(what string) error { return status.Errorf(status.DataLoss, "damaged table: %s", what) }

// cutBlock reads a block's place from the front of data. The block must lie between from and to.
func cutBlock(data []byte, from, to int64) (block, []byte, error) {
	var fields [2]int64
	rest, ok := cutSizes(data, fields[:])
	b := block{offset: fields[0], size: fields[1]}
	if !ok || b.offset < from || b.offset > to || b.size > to-b.offset-trailerSize {
		return b, nil, damaged("a block is out of place")
	}
	return b, rest, nil
}

// cutSizes reads a varint into each field, and reports whether all are there and not negative.
func cutSizes(data []byte, fields []int64) ([]byte, bool) {
	for i := range fields {
		value, n := binary.Uvarint(data)
		if n <= 0 || int64(value) < 0 {
			return nil, false
		}
		fields[i], data = int64(value), data[n:]
	}
	return data, true
}

func readAt(file io.ReaderAt, data []byte, offset int64) error {
	if n, err := file.ReadAt(data, offset); n < len(data) {
		return status.Errorf(status.DataLoss, "reading a table: %w", err)
	}
	return nil
}

// Open reads the index of a table of the given size. It returns DataLoss if the file is no table or is damaged.
func Open(file io.ReaderAt, size int64) (*Reader, error) {
	footer, end := make([]byte, footerSize), size-footerSize
	if end >= 0 {
		if err := readAt(file, footer, end); err != nil {
			return nil, err
		}
	}
	if binary.LittleEndian.Uint64(footer[footerSize-8:]) != magic {
		return nil, status.Errorf(status.DataLoss, "the file does not end as a table does: it is cut short, or of another kind")
	}
	_, rest, err := cutBlock(footer, 0, end) // The first locates filters, which only speed up a miss.
	if err != nil {
		return nil, err
	}
	index, _, err := cutBlock(rest, 0, end)
	if err != nil {
		return nil, err
	}
	r, next := &Reader{file: file}, int64(0)
	return r, r.scan(index, func(limit string, place []byte) error {
		b, _, err := cutBlock(place, next, end)
		b.limit, next = limit, b.offset+b.size+trailerSize
		r.blocks = append(r.blocks, b)
		return err
	})
}

func (r *Reader) read(b block) ([]byte, error) {
	if err := budget.Admit(int(b.size), 1); err != nil {
		return nil, err
	}
	data := make([]byte, b.size+trailerSize)
	if err := readAt(r.file, data, b.offset); err != nil {
		return nil, err
	}
	var sum Checksum
	if sum.Add(data[:b.size+1]); sum.Masked() != binary.LittleEndian.Uint32(data[b.size+1:]) {
		return nil, damaged("a block does not match its checksum")
	}
	switch contents := data[:b.size]; data[b.size] {
	case uncompressed:
		return contents, nil
	case snappyCompressed:
		if n, err := snappy.DecodedLen(contents); err == nil && n <= maxExpansion*len(contents) {
			if err := budget.Admit(n, 1); err != nil {
				return nil, err
			}
			if contents, err = snappy.Decode(nil, contents); err == nil {
				return contents, nil
			}
		}
	}
	return nil, damaged("a block cannot be decompressed")
}

func (r *Reader) scan(b block, visit func(key string, value []byte) error) error {
	data, err := r.read(b)
	if err != nil {
		return err
	}
	// The block ends with the offsets of the keys that share no prefix, and their number.
	end := int64(len(data)) - 4
	if end >= 0 {
		end -= 4 * int64(binary.LittleEndian.Uint32(data[end:]))
	}
	if end < 0 {
		return damaged("a block is too short")
	}
	key, allowance := "", maxExpansion*len(data)
	for data = data[:end]; len(data) > 0; {
		var sizes [3]int64
		rest, ok := cutSizes(data, sizes[:])
		shared, own, size := sizes[0], sizes[1], sizes[2]
		if !ok || shared > int64(len(key)) || own > int64(len(rest)) || size > int64(len(rest))-own {
			return damaged("an entry overruns its block")
		}
		key, data = key[:shared]+string(rest[:own]), rest[own+size:]
		if allowance -= len(key); allowance < 0 {
			return damaged("the keys are too long for their block")
		}
		if err := visit(key, rest[own:own+size]); err != nil {
			return err
		}
	}
	return nil
}

// Scan visits every entry in order, and stops at the first error. The values may be kept.
func (r *Reader) Scan(visit func(key string, value []byte) error) error {
	for _, b := range r.blocks {
		if err := r.scan(b, visit); err != nil {
			return err
		}
	}
	return nil
}

// Get returns the value of a key, or nil if there is none.
func (r *Reader) Get(key string) (found []byte, err error) {
	i, _ := slices.BinarySearchFunc(r.blocks, key, func(b block, key string) int { return strings.Compare(b.limit, key) })
	if i == len(r.blocks) {
		return nil, nil
	}
	err = r.scan(r.blocks[i], func(k string, value []byte) error {
		if k == key {
			found = value
		}
		return nil
	})
	return found, err
}
