package model

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft/importer"
	"github.com/weft/weft/internal/sniff"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
)

// GraphDefFormat is the [Model.Format] of a binary or text GraphDef.
const GraphDefFormat = "GraphDef"

func isSavedModel(s *source) bool {
	if s.isDir {
		return metaGraphIn(s.Path) == ""
	}
	// A frozen graph is sometimes given this name too, and begins with a node where a SavedModel has its version.
	name := strings.ToLower(filepath.Base(s.Path))
	return name == "saved_model.pbtxt" || name == "saved_model.pb" && len(s.data) > 0 && s.data[0] != '\n'
}

func openSavedModel(ctx context.Context, s *source) (*Model, error) {
	dir, option := s.Path, ""
	if !s.isDir {
		dir = filepath.Dir(dir)
	}
	options := []savedmodel.Option{savedmodel.WithSession(s.Session...)}
	if s.Tags != nil {
		options, option = append(options, savedmodel.WithTags(s.Tags...)), fmt.Sprintf(", savedmodel.WithTags(%#v...)", s.Tags)
	}
	m, err := savedmodel.LoadDir(ctx, dir, options...)
	if err != nil {
		return nil, err
	}
	return &Model{Model: m, Guessed: len(m.SignatureKeys()) == 0, loader: Loader{
		Packages: []string{"savedmodel"},
		Code:     fmt.Sprintf("model, err := savedmodel.LoadDir(ctx, %q%s)\ncheck(err)", dir, option),
	}}, nil
}

// metaGraphIn returns the newest .meta file of a folder that is not a SavedModel, or "".
func metaGraphIn(dir string) string {
	entries, _ := os.ReadDir(dir) // Loading reports a folder that cannot be read.
	var newest os.FileInfo
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "saved_model.pb") {
			return ""
		}
		info, err := entry.Info()
		if err == nil && filepath.Ext(entry.Name()) == ".meta" && (newest == nil || !info.ModTime().Before(newest.ModTime())) {
			newest = info
		}
	}
	if newest == nil {
		return ""
	}
	return filepath.Join(dir, newest.Name())
}

// checkpointOfPrefix returns the .meta file of a checkpoint's prefix, or "".
func checkpointOfPrefix(prefix string) string {
	if _, err := os.Stat(prefix + ".meta"); err != nil {
		return ""
	}
	return prefix + ".meta"
}

func isCheckpoint(s *source) bool { return s.isDir || s.ext() == ".meta" }

func openCheckpoint(ctx context.Context, s *source) (*Model, error) {
	file := s.Path
	if s.isDir {
		file = metaGraphIn(file)
	}
	m, err := savedmodel.LoadMetaGraph(ctx, file, "", savedmodel.WithSession(s.Session...))
	if err != nil {
		return nil, err
	}
	return &Model{Model: m, Guessed: len(m.SignatureKeys()) == 0, loader: Loader{
		Packages: []string{"savedmodel"},
		Code:     fmt.Sprintf("model, err := savedmodel.LoadMetaGraph(ctx, %q, \"\")\ncheck(err)", file),
	}}, nil
}

func (s *source) graphDef() (*tfpb.GraphDef, error) {
	if err := sniff.Foreign(s.Path, s.data); err != nil {
		return nil, err
	}
	def, err := importer.Parse(s.data)
	if err == nil && len(def.GetNode())+len(def.GetLibrary().GetFunction()) == 0 {
		err = status.Errorf(status.InvalidArgument, "the file holds no operations")
	}
	return def, status.Wrapf(err, "%s", s.Path)
}

func openGraphDef(ctx context.Context, s *source) (*Model, error) {
	def, err := s.graphDef()
	if err != nil {
		return nil, err
	}
	g, err := importer.FromGraphDef(ctx, def)
	if err != nil {
		return nil, status.Wrapf(err, "%s", s.Path)
	}
	loaded, err := savedmodel.New(ctx, g, nil, savedmodel.WithSession(s.Session...))
	if err != nil {
		return nil, status.Wrapf(err, "%s", s.Path)
	}
	return &Model{Model: loaded, Guessed: true, loader: Loader{
		Packages: []string{"importer"},
		Code:     fmt.Sprintf("g, err := importer.FromFile(ctx, %q)\ncheck(err)", s.Path),
		Graph:    true,
	}}, nil
}

// ReadGraphDef returns a model's graph and the name of its format. That of a GraphDef file is as the file has it, with
// nothing checked or added.
func ReadGraphDef(ctx context.Context, r Request) (*tfpb.GraphDef, string, error) {
	s, f, err := identify(r)
	if err != nil {
		return nil, "", err
	}
	if f.name == GraphDefFormat {
		def, err := s.graphDef()
		return def, f.name, err
	}
	m, err := f.open(ctx, s)
	if err != nil {
		return nil, "", err
	}
	return m.Graph().GraphDef(), f.name, m.Close()
}
