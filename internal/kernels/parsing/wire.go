package parsing

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/tensor"
)

// The tags of the fields that Example and SequenceExample are made of. Nearly all are the first or second field of
// their message, and delimited by a length.
const (
	firstTag  = 1<<3 | uint64(protowire.BytesType)
	secondTag = 2<<3 | uint64(protowire.BytesType)

	bytesListTag = firstTag
	floatListTag = secondTag
	int64ListTag = 3<<3 | uint64(protowire.BytesType)

	looseFloatTag = 1<<3 | uint64(protowire.Fixed32Type)
	looseInt64Tag = 1<<3 | uint64(protowire.VarintType)
)

// fields steps through a serialized message without copying it.
type fields struct {
	rest    string
	tag     uint64
	value   string // without its length, so a loose number looks like a packed list of one
	damaged bool
}

func (f *fields) next() bool {
	s := f.rest
	if len(s) >= 2 && s[0]&0x87 == byte(protowire.BytesType) && s[1] < 0x80 && int(s[1])+2 <= len(s) {
		f.tag, f.value, f.rest = uint64(s[0]), s[2:2+int(s[1])], s[2+int(s[1]):]
		return true
	}
	return s != "" && f.nextLong()
}

func (f *fields) nextLong() bool {
	b := text.Bytes(f.rest)
	number, kind, start := protowire.ConsumeTag(b)
	size := -1
	if start > 0 {
		size = protowire.ConsumeFieldValue(number, kind, b[start:])
	}
	if f.damaged = size < 0; f.damaged {
		return false
	}
	end := start + size
	if kind == protowire.BytesType {
		_, width := protowire.ConsumeVarint(b[start:])
		start += width
	}
	f.tag, f.value, f.rest = protowire.EncodeTag(number, kind), f.rest[start:end], f.rest[end:]
	return true
}

// splitEntry returns the key and value of an entry of a map.
func splitEntry(entry string) (key, value string, ok bool) {
	f := fields{rest: entry}
	for f.next() {
		switch f.tag {
		case firstTag:
			key = f.value
		case secondTag:
			value = f.value
		}
	}
	return key, value, !f.damaged
}

// listOf returns the list inside a Feature, and its dtype, which is Invalid if there is none.
func listOf(feature string) (list string, dtype tensor.DType, ok bool) {
	f := fields{rest: feature}
	for f.next() {
		switch f.tag {
		case bytesListTag:
			list, dtype = f.value, tensor.String
		case floatListTag:
			list, dtype = f.value, tensor.Float32
		case int64ListTag:
			list, dtype = f.value, tensor.Int64
		}
	}
	return list, dtype, !f.damaged
}

// countValues checks a list and returns its length.
func countValues(list string, dtype tensor.DType) (count int, ok bool) {
	f := fields{rest: list}
	for f.next() {
		switch {
		case dtype == tensor.String && f.tag == firstTag:
			count++
		case dtype == tensor.Float32 && (f.tag == firstTag || f.tag == looseFloatTag):
			if count += len(f.value) / 4; len(f.value)%4 != 0 {
				return 0, false
			}
		case dtype == tensor.Int64 && (f.tag == firstTag || f.tag == looseInt64Tag):
			width := 0
			for _, b := range text.Bytes(f.value) {
				if width++; b < 0x80 && width <= binary.MaxVarintLen64 {
					count, width = count+1, 0
				}
			}
			if width > 0 {
				return 0, false
			}
		}
	}
	return count, !f.damaged
}

// readValues stores a list that countValues has accepted in out, from an offset on.
func readValues(out *tensor.Dense, at int, list string) {
	f := fields{rest: list}
	switch out.DType() {
	case tensor.String:
		for dst := tensor.MustData[string](out); f.next(); {
			if f.tag == firstTag {
				dst[at] = f.value
				at++
			}
		}
	case tensor.Float32:
		for dst := out.Bytes()[4*at:]; f.next(); {
			if f.tag == firstTag || f.tag == looseFloatTag {
				dst = dst[copy(dst, f.value):]
			}
		}
	default:
		for dst := tensor.MustData[int64](out); f.next(); {
			if f.tag == firstTag || f.tag == looseInt64Tag {
				at += readVarints(dst[at:], f.value)
			}
		}
	}
}

func readVarints(dst []int64, packed string) (count int) {
	var v uint64
	var shift uint
	for _, b := range text.Bytes(packed) {
		v |= uint64(b&0x7f) << shift
		if shift += 7; b < 0x80 {
			dst[count], v, shift = int64(v), 0, 0
			count++
		}
	}
	return count
}
