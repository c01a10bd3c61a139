package model

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
)

// isONNX knows a model by its name, or by a version number followed by a graph. The other formats begin with text.
func isONNX(s *source) bool {
	const versionTag, graphField = 1 << 3, 7
	if len(s.data) > 0 && s.data[0] == versionTag {
		for range wire.Values(s.data, graphField) {
			return true
		}
	}
	return !s.isDir && s.ext() == ".onnx"
}

func openONNX(ctx context.Context, s *source) (*Model, error) {
	imported, err := importONNX(ctx, s, onnx.WithInputs(slices.Sorted(maps.Keys(s.Feeds))...))
	if err != nil {
		return nil, err
	}
	m, err := fromGraph(ctx, s, imported.Graph, portsOfONNX(imported.Inputs), portsOfONNX(imported.Outputs))
	if err != nil {
		return nil, err
	}
	m.lookup = imported.Tensor
	m.loader = Loader{
		Packages: []string{"onnx"}, Graph: true,
		Code: fmt.Sprintf("imported, err := onnx.LoadFile(ctx, %q)\ncheck(err)\ng := imported.Graph", filepath.ToSlash(s.Path)),
	}
	return m, nil
}

// importONNX reads a file again, so as to hold its weights once and to find its external data. A pipe cannot be.
func importONNX(ctx context.Context, s *source, inputs onnx.Option) (*onnx.Model, error) {
	data := s.data
	s.data = nil
	if info, err := os.Stat(s.Path); err == nil && info.Mode().IsRegular() {
		return onnx.LoadFile(ctx, s.Path, inputs)
	}
	p := new(onnxpb.ModelProto)
	if err := wire.Unmarshal(data, p); err != nil {
		return nil, status.Wrapf(err, "%s", s.Path)
	}
	m, err := onnx.Import(ctx, p, inputs)
	return m, status.Wrapf(err, "%s", s.Path)
}

func portsOfONNX(ports []onnx.Port) []savedmodel.Port {
	converted := make([]savedmodel.Port, len(ports))
	for i, p := range ports {
		converted[i] = savedmodel.Port{Name: p.Name, Tensor: p.Tensor}
	}
	return converted
}
