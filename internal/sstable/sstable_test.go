package sstable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"github.com/golang/snappy"
	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/status"
)

func readAll(file []byte) (map[string]string, *Reader, error) {
	r, err := Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, nil, err
	}
	got := map[string]string{}
	return got, r, r.Scan(func(key string, value []byte) error {
		got[key] = string(value)
		return nil
	})
}

func TestRoundTrip(t *testing.T) {
	for _, n := range []int{0, 1, 17, 3000} {
		entries, want := map[string][]byte{}, map[string]string{}
		for i := range n {
			key := fmt.Sprint("layer/", i)
			want[key] = fmt.Sprintf("%0300d", i)
			entries[key] = []byte(want[key])
		}
		var file bytes.Buffer
		if err := Write(&file, entries); err != nil {
			t.Fatal(err)
		}
		got, r, err := readAll(file.Bytes())
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%d entries: %v %s", n, err, diff)
		}
		for _, key := range []string{"a", "layer/0", "layer/16", "layer/2999", "layer/5x", "z"} {
			if value, err := r.Get(key); err != nil || string(value) != want[key] {
				t.Errorf("%d entries: Get(%q) = %q, %v", n, key, value, err)
			}
		}
	}
}

// tableOf returns a table with valid checksums whose index lists one block the given number of times.
func tableOf(contents []byte, compression byte, listed int) []byte {
	var file bytes.Buffer
	var sum Checksum
	var index builder
	w, block := &writer{w: &file}, append(bytes.Clone(contents), compression)
	sum.Add(block)
	w.write(binary.LittleEndian.AppendUint32(block, sum.Masked()))
	for range listed {
		index.add("z", binary.AppendUvarint([]byte{0}, uint64(len(contents))), 1)
	}
	footer := make([]byte, footerSize-8)
	copy(footer, append(w.flush(new(builder)), w.flush(&index)...))
	w.write(binary.LittleEndian.AppendUint64(footer, magic))
	return file.Bytes()
}

const (
	entry    = "\x00\x01\x01kv"
	restarts = "\x00\x00\x00\x00\x01\x00\x00\x00"
)

func TestSnappyBlock(t *testing.T) {
	got, _, err := readAll(tableOf(snappy.Encode(nil, []byte(entry+restarts)), snappyCompressed, 1))
	if diff := cmp.Diff(map[string]string{"k": "v"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestDamageBehindValidChecksums(t *testing.T) {
	longKeys := "\x00\x80\x20\x00" + string(make([]byte, 4096)) + string(bytes.Repeat([]byte("\x80\x20\x00\x00"), 1000))
	for name, file := range map[string][]byte{
		"empty file":          nil,
		"empty block":         tableOf(nil, uncompressed, 1),
		"too many restarts":   tableOf([]byte(entry+"\xff\xff\xff\xff"), uncompressed, 1),
		"value past the end":  tableOf([]byte("\x00\x01\x7fkv"+restarts), uncompressed, 1),
		"prefix of no key":    tableOf([]byte("\x05\x01\x01kv"+restarts), uncompressed, 1),
		"keys that multiply":  tableOf([]byte(longKeys+restarts), uncompressed, 1),
		"block listed twice":  tableOf([]byte(entry+restarts), uncompressed, 2),
		"huge snappy length":  tableOf([]byte("\xff\xff\xff\xff\x07"), snappyCompressed, 1),
		"unknown compression": tableOf([]byte(entry+restarts), 9, 1),
	} {
		if _, _, err := readAll(file); !errors.Is(err, status.DataLoss) {
			t.Errorf("%s: got %v, want DataLoss", name, err)
		}
	}
}
