package pool

import (
	"archive/zip"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/files"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
)

// Open is [Load] for a folder, a zip archive, or a .pb, .pbtxt or .onnx file of the machine. No link leads the model out
// of its folder.
func Open(ctx context.Context, name string, options ...Option) (*Pool, error) {
	c, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return nil, status.Convert(err)
	}
	var m *savedmodel.Model
	switch base := filepath.Base(name); {
	case info.IsDir():
		m, err = c.load(ctx, files.Dir(name))
	case isGraphFile(base):
		m, err = c.loadFile(ctx, files.Dir(filepath.Dir(name)), base)
	case path.Ext(base) == ".zip":
		var archive *zip.ReadCloser
		if archive, err = zip.OpenReader(name); err != nil {
			return nil, invalid("%s: %w", name, err)
		}
		c.source = archive
		if m, err = c.load(ctx, archive); err != nil {
			_ = archive.Close() // Nothing was written.
		}
	default: // The error says what the file is.
		_, err = savedmodel.LoadDir(ctx, name)
		return nil, err
	}
	if err != nil {
		return nil, status.Wrapf(err, "%s", name)
	}
	return newPool(m, c)
}

// Load returns a pool of the model in a package: a SavedModel, or else the only GraphDef (.pb or .pbtxt) or ONNX model
// (.onnx). It is at the root of fsys or in the root's only folder. The pool may read fsys until it is closed.
func Load(ctx context.Context, fsys fs.FS, options ...Option) (*Pool, error) {
	c, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	if fsys == nil {
		return nil, invalid("the file system is nil")
	}
	m, err := c.load(ctx, fsys)
	if err != nil {
		return nil, err
	}
	return newPool(m, c)
}

func isGraphFile(name string) bool {
	stem := strings.TrimSuffix(name, path.Ext(name))
	return slices.Contains([]string{".pb", ".pbtxt", ".onnx"}, path.Ext(name)) &&
		!slices.Contains([]string{"saved_model", "fingerprint", "keras_metadata"}, stem)
}

func visibleEntries(fsys fs.FS) []fs.DirEntry {
	entries, _ := fs.ReadDir(fsys, ".") // A package need not be able to list its files.
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") || e.Name() == "__MACOSX" })
}

func (c *config) load(ctx context.Context, fsys fs.FS) (_ *savedmodel.Model, err error) {
	entries := visibleEntries(fsys)
	if len(entries) == 1 && entries[0].IsDir() {
		if fsys, err = fs.Sub(fsys, entries[0].Name()); err != nil {
			return nil, status.Convert(err)
		}
		entries = visibleEntries(fsys)
	}
	var graphs []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "saved_model.pb") {
			graphs = nil
			break
		}
		if isGraphFile(entry.Name()) {
			graphs = append(graphs, entry.Name())
		}
	}
	switch len(graphs) {
	case 0:
		return savedmodel.Load(ctx, c.resolving(fsys), c.modelOptions()...)
	case 1:
		// A file that is opened by itself gets no such right to the folder that it happens to lie in.
		own := resolverFiles{resolve: c.resolving(files.Mount(".", fsys)).Open}
		c.model = append([]savedmodel.Option{savedmodel.WithFiles(own)}, c.model...)
		return c.loadFile(ctx, fsys, graphs[0])
	}
	return nil, invalid("a package holds one model, but this has %q", graphs)
}

func (c *config) modelOptions() []savedmodel.Option {
	if c.resolve == nil {
		return c.model
	}
	return append([]savedmodel.Option{savedmodel.WithFiles(resolverFiles{files.Routes{}, c.resolve})}, c.model...)
}

// resolverFiles is a file system that opens what a resolver gives, and routes every change nowhere.
type resolverFiles struct {
	files.Routes
	resolve func(string) (fs.File, error)
}

func (r resolverFiles) Open(name string) (fs.File, error) { return r.resolve(name) }

// resolving returns fsys with the resolver's files in place of those that it lacks.
func (c *config) resolving(fsys fs.FS) fs.FS {
	if c.resolve == nil {
		return fsys
	}
	return resolverFiles{resolve: func(name string) (fs.File, error) {
		f, err := fsys.Open(name)
		if errors.Is(err, fs.ErrNotExist) || err != nil && !fs.ValidPath(name) {
			return c.resolve(name)
		}
		return f, err
	}}
}
