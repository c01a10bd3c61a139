// Package sstable reads and writes LevelDB's table files, in which TensorFlow keeps the index of a checkpoint.
//
// A table is a run of blocks of sorted keys and values, an index block that lists them, and a footer that locates the
// index. A block is followed by its compression and a checksum.
package sstable

import (
	"hash/crc32"
	"math/bits"
)

const (
	magic       = 0xdb4775248b80fb57
	footerSize  = 48
	trailerSize = 5

	uncompressed     = 0
	snappyCompressed = 1
)

// A Checksum is a running CRC-32C.
type Checksum uint32

// Add extends the checksum.
func (c *Checksum) Add(data []byte) {
	*c = Checksum(crc32.Update(uint32(*c), crc32.MakeTable(crc32.Castagnoli), data))
}

// Masked returns the form that files hold, which is safe to checksum again.
func (c Checksum) Masked() uint32 { return bits.RotateLeft32(uint32(c), -15) + 0xa282ead8 }
