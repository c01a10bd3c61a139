package importer

import (
	"bytes"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

const (
	// maxNesting is how deep messages may lie within each other, as in TensorFlow.
	maxNesting = 100
	maxStream  = 512 << 20
)

// Parse reads a GraphDef in protobuf's binary or text format. Text may begin with a byte order mark, for UTF-8 or
// UTF-16. The result shares no memory with data. A damaged GraphDef is InvalidArgument.
func Parse(data []byte) (*tfpb.GraphDef, error) {
	if err := budget.Admit(len(data), 1); err != nil {
		return nil, err
	}
	if isText(data) {
		return parseText(data)
	}
	def := new(tfpb.GraphDef)
	if err := unmarshal(data, def); err != nil {
		return nil, err
	}
	return def, nil
}

// ReadFile is [Parse] for a file. It never holds a second copy of the weights of a binary one.
func ReadFile(path string) (*tfpb.GraphDef, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, status.Convert(err)
	}
	if info.IsDir() {
		return nil, invalid("%s is a folder, not a GraphDef file; package savedmodel reads SavedModels", path)
	}
	if err := budget.Admit(int(info.Size()), 1); err != nil {
		return nil, status.Wrapf(err, "%s", path)
	}
	read := os.ReadFile
	if !info.Mode().IsRegular() {
		read = readStream
	}
	data, err := read(path)
	if err != nil {
		return nil, status.Convert(err)
	}
	parse := parseInPlace
	if isText(data) {
		parse = parseText
	}
	def, err := parse(data)
	return def, status.Wrapf(err, "%s", path)
}

// readStream reads a pipe or device, which has no size and may have no end.
func readStream(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	limit := min(maxStream, budget.Limit()/4)
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return nil, status.Errorf(status.ResourceExhausted,
			"%s is a stream of more than %d bytes; save it to a file", path, limit)
	}
	return data, err
}

// countFields returns the number of fields at the top level of a message, as far as it is well formed.
func countFields(data []byte) int {
	for count := 0; ; count++ {
		_, _, size := protowire.ConsumeField(data)
		if size < 0 {
			return count
		}
		data = data[size:]
	}
}

func unmarshal(data []byte, def *tfpb.GraphDef) error {
	if err := budget.Admit(countFields(data), bytesPerNode); err != nil { // an empty node takes two bytes
		return err
	}
	if err := (proto.UnmarshalOptions{RecursionLimit: maxNesting}).Unmarshal(data, def); err != nil {
		return invalid("not a GraphDef, or a truncated or damaged one: %w", err)
	}
	return nil
}

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
}

// isText relies on the binary format's tags: those of an operation's type and of a version are control characters.
func isText(data []byte) bool {
	return isUTF16(data) || !slices.ContainsFunc(data, func(c byte) bool {
		return c < ' ' && c != '\t' && c != '\n' && c != '\r'
	})
}

func parseText(data []byte) (def *tfpb.GraphDef, err error) {
	if isUTF16(data) {
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	}
	def = new(tfpb.GraphDef)
	if err == nil {
		err = prototext.UnmarshalOptions{RecursionLimit: maxNesting}.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), def)
	}
	if err != nil {
		return nil, invalid("not a text GraphDef: %w", err)
	}
	return def, nil
}
