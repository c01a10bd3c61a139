package sstable

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"
)

const (
	blockSize    = 256 << 10
	restartEvery = 16
)

// A builder collects the entries of one block.
type builder struct {
	data, restarts []byte
	last           string
	count          int
}

func (b *builder) add(key string, value []byte, restartEvery int) {
	shared := 0
	if b.count%restartEvery == 0 {
		b.restarts = binary.LittleEndian.AppendUint32(b.restarts, uint32(len(b.data)))
	} else {
		for shared < min(len(key), len(b.last)) && key[shared] == b.last[shared] {
			shared++
		}
	}
	for _, size := range []int{shared, len(key) - shared, len(value)} {
		b.data = binary.AppendUvarint(b.data, uint64(size))
	}
	b.data = append(append(b.data, key[shared:]...), value...)
	b.last = key
	b.count++
}

// A writer remembers its position and its first error.
type writer struct {
	w      io.Writer
	offset int
	err    error
}

func (w *writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.w.Write(data)
	}
	w.offset += len(data)
}

// flush writes and empties a block, and returns the encoding of its place.
func (w *writer) flush(b *builder) []byte {
	if b.count == 0 {
		b.restarts = make([]byte, 4)
	}
	data := binary.LittleEndian.AppendUint32(append(b.data, b.restarts...), uint32(len(b.restarts)/4))
	place := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(w.offset)), uint64(len(data)))
	data = append(data, uncompressed)
	var sum Checksum
	sum.Add(data)
	w.write(binary.LittleEndian.AppendUint32(data, sum.Masked()))
	*b = builder{data: data[:0]}
	return place
}

// Write writes a table without compression.
func Write(to io.Writer, entries map[string][]byte) error {
	w := &writer{w: to}
	var block, index builder
	keys := slices.Sorted(maps.Keys(entries))
	for i, key := range keys {
		if block.add(key, entries[key], restartEvery); len(block.data) >= blockSize || i == len(keys)-1 {
			index.add(key, w.flush(&block), 1)
		}
	}
	footer := make([]byte, footerSize-8)
	copy(footer, append(w.flush(new(builder)), w.flush(&index)...))
	w.write(binary.LittleEndian.AppendUint64(footer, magic))
	return w.err
}
