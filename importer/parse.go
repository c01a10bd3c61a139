package importer

import (
	"io"
	"os"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

const maxStream = 512 << 20

// Parse reads a GraphDef in protobuf's binary or text format. Text may begin with a byte order mark, for UTF-8 or
// UTF-16. The result shares no memory with data. A damaged GraphDef is InvalidArgument.
func Parse(data []byte) (*tfpb.GraphDef, error) {
	if err := budget.Admit(len(data), 1); err != nil {
		return nil, err
	}
	if wire.IsText(data) {
		return parseText(data)
	}
	def := new(tfpb.GraphDef)
	if err := wire.Unmarshal(data, def); err != nil {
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
	parse := wire.ShareGraph
	if wire.IsText(data) {
		parse = parseText
	}
	def, err := parse(data)
	if err != nil {
		return nil, status.Wrapf(err, "%s", path)
	}
	return def, nil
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

func parseText(data []byte) (*tfpb.GraphDef, error) {
	def := new(tfpb.GraphDef)
	if err := wire.UnmarshalText(data, def); err != nil {
		return nil, err
	}
	return def, nil
}
