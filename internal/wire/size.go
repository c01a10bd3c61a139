package wire

import (
	"bytes"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weft/weft/internal/budget"
)

// A decoded message can be hundreds of times larger than its encoding. These sizes, in bytes, are generous guesses.
const (
	messageBase    = 64  // a message's header, and the pointer to it
	messageSlot    = 24  // each field that its type declares
	largestMessage = 768 // any message that has nothing in it
	scalarSize     = 32  // a number or a string's header, in a list that has room to grow
)

// Admit returns ResourceExhausted unless data, decoded as a message of m's type, fits in the budget.
func Admit(data []byte, m proto.Message) error {
	// Most messages would fit whatever they held, and need not be read twice.
	const expansion, short = largestMessage / 2, 1 << 10
	if len(data) < short {
		return budget.Admit(len(data), 1)
	}
	if int64(len(data)) < budget.Limit()/4/expansion && budget.Admit(len(data), expansion) == nil {
		return nil
	}
	return budget.Admit(decodedSize(data, m.ProtoReflect().Descriptor(), maxNesting), 1)
}

func decodedSize(data []byte, m protoreflect.MessageDescriptor, depth int) (size int) {
	fields := m.Fields()
	for f := range Fields(data) {
		field := fields.ByNumber(f.Number)
		switch {
		case field == nil:
			size += len(f.Raw)
		case field.Message() != nil && depth > 0:
			size += messageBase + messageSlot*field.Message().Fields().Len() + decodedSize(f.Value, field.Message(), depth-1)
		default:
			size += scalarSize + len(f.Value)*packedWidth(field.Kind())
		}
	}
	return size
}

// packedWidth is the most memory that one byte of a length-delimited field of the given kind stands for.
func packedWidth(kind protoreflect.Kind) int {
	switch kind {
	case protoreflect.Int64Kind, protoreflect.Uint64Kind, protoreflect.Sint64Kind:
		return 8
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Sint32Kind, protoreflect.EnumKind:
		return 4
	default:
		return 1
	}
}

// admitText is [Admit] for the text format, in which a bracket opens each message and a comma may end each number.
func admitText(data []byte) error {
	count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
	return budget.Admit(len(data)+(count("{")+count("<"))*largestMessage/2+count(",")*scalarSize/2, 1)
}
