// Package wire reads protobuf messages from files that may be large or hostile: within the memory budget, to a bounded
// depth, a part at a time, and without a second copy of the weights.
package wire

import (
	"bytes"
	"iter"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
)

const (
	// maxNesting is how deep messages may lie within each other, as in TensorFlow.
	maxNesting = 100
	// bytesPerField is about what an empty message, two bytes on the wire, takes once it is an operation.
	bytesPerField = 1 << 10
)

// A Field is one field of an encoded message.
type Field struct {
	Number protowire.Number
	// Raw is all of the field, with its tag.
	Raw []byte
	// Value is the contents of a length-delimited field, and nil for any other.
	Value []byte
}

// Fields yields the fields of a message. If the message is damaged, the last has the Number 0 and holds the remainder.
func Fields(data []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for rest := data; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				yield(Field{Raw: rest})
				return
			}
			f := Field{Number: number, Raw: rest[:size:size]}
			if kind == protowire.BytesType {
				_, _, tagSize := protowire.ConsumeTag(f.Raw)
				f.Value, _ = protowire.ConsumeBytes(f.Raw[tagSize:])
			}
			if rest = rest[size:]; !yield(f) {
				return
			}
		}
	}
}

// Values yields the contents of the length-delimited fields with the given number.
func Values(data []byte, number protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for f := range Fields(data) {
			if f.Number == number && f.Value != nil && !yield(f.Value) {
				return
			}
		}
	}
}

// Unmarshal merges a binary message into m. A damaged one is InvalidArgument.
func Unmarshal(data []byte, m proto.Message) error {
	count := 0
	for range Fields(data) {
		count++
	}
	if err := budget.Admit(count, bytesPerField); err != nil {
		return err
	}
	return Decode(data, m)
}

// Decode is [Unmarshal] for a message whose fields do not go on to become operations.
func Decode(data []byte, m proto.Message) error {
	if err := Admit(data, m); err != nil {
		return err
	}
	if err := (proto.UnmarshalOptions{RecursionLimit: maxNesting, Merge: true}).Unmarshal(data, m); err != nil {
		return status.Errorf(status.InvalidArgument, "not a %s, or a truncated or damaged one: %w", nameOf(m), err)
	}
	return nil
}

func nameOf(m proto.Message) string { return string(m.ProtoReflect().Descriptor().Name()) }

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
}

// IsText tells a text graph from a binary one, in which the tags of an operation's type and of a version are control
// characters.
func IsText(data []byte) bool {
	return isUTF16(data) || !slices.ContainsFunc(data, func(c byte) bool {
		return c < ' ' && c != '\t' && c != '\n' && c != '\r'
	})
}

// UnmarshalText reads a text message, which may begin with a byte order mark for UTF-8 or UTF-16, into m.
func UnmarshalText(data []byte, m proto.Message) (err error) {
	if err := admitText(data); err != nil {
		return err
	}
	if isUTF16(data) {
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	}
	if err == nil {
		err = prototext.UnmarshalOptions{RecursionLimit: maxNesting}.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), m)
	}
	if err != nil {
		return status.Errorf(status.InvalidArgument, "not a text %s: %w", nameOf(m), err)
	}
	return nil
}
