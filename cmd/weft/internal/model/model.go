// Package model opens a model of any format as a graph, a session and signatures, which is all that commands see.
package model

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Request names a model and says how it will be used.
type Request struct {
	Path string
	// Init is the net that fills the weights of a Caffe2 net.
	Init string
	// Tags picks a meta graph of a SavedModel, unless it is nil.
	Tags []string
	// Signature is a key, or empty for the model's usual signature.
	Signature string
	// Feeds has the names that will be fed, with what their values say of themselves. It is there for formats whose
	// inputs have no types; the dtype is invalid for a value that has none of its own, such as a CSV table.
	Feeds map[string]tensor.Spec
	// Arrays has the feeds that are tensors already, on which the shapes in such a model may depend.
	Arrays map[string]*tensor.Dense
	// Fetches and Targets replace the signature's outputs and targets, unless both are empty.
	Fetches, Targets []string
	// Setup names operations to run once, after loading.
	Setup   []string
	Session []session.Option
}

// Chooses reports whether r asks for anything but the model as it is.
func (r Request) Chooses() bool {
	return r.Signature != "" || len(r.Feeds)+len(r.Fetches)+len(r.Targets) > 0
}

// A Model is an open model of any format. The caller must close it.
type Model struct {
	*savedmodel.Model
	// Format names the format for people.
	Format string
	// Guessed is set if the file declares no signature, so that the model's was inferred from the graph.
	Guessed bool

	// lookup finds a tensor by the format's name for it. Nil means the graph's own names.
	lookup func(name string) (graph.Tensor, error)
	// loader is how a Go program opens the model.
	loader Loader
}

// A Loader is Go source that leaves a *savedmodel.Model in the variable model, or else a *graph.Graph in g. It may use
// ctx and check(err).
type Loader struct {
	// Packages are those of Weft that Code uses, such as "onnx".
	Packages []string
	Code     string
	// Graph is set if Code defines g.
	Graph bool
}

// A source is what a request's path holds.
type source struct {
	Request
	isDir bool
	data  []byte // the contents of a file
}

// ext returns the path's extension in lower case.
func (s *source) ext() string { return strings.ToLower(filepath.Ext(s.Path)) }

// enterFolder points s at the model file in its folder, unless the folder itself is a model or has none.
func (s *source) enterFolder() error {
	entries, _ := os.ReadDir(s.Path) // Loading reports a folder that cannot be read.
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, "saved_model.pb") || filepath.Ext(name) == ".meta" {
			return nil
		}
		if ext := strings.ToLower(filepath.Ext(name)); !entry.IsDir() && name[0] != '.' &&
			slices.Contains([]string{".pb", ".pbtxt", ".onnx", ".bytes"}, ext) {
			names = append(names, name)
		}
	}
	if len(names) > 1 {
		return status.Errorf(status.InvalidArgument, "%s is no SavedModel; give one of its files: %s",
			s.Path, strings.Join(names, ", "))
	}
	if len(names) == 1 {
		s.Path, s.isDir = filepath.Join(s.Path, names[0]), false
	}
	return nil
}

// A format is one kind of model file.
type format struct {
	name    string
	matches func(*source) bool
	open    func(context.Context, *source) (*Model, error)
}

// formats lists the formats in the order in which they are tried. The last takes whatever is left.
func formats() []format {
	return []format{
		{"SavedModel", isSavedModel, openSavedModel},
		{"checkpoint", isCheckpoint, openCheckpoint},
		{"ONNX", isONNX, openONNX},
		{netDefFormat, isNetDef, openNetDef},
		{GraphDefFormat, func(*source) bool { return true }, openGraphDef},
	}
}

func identify(r Request) (*source, format, error) {
	s := &source{Request: r}
	info, err := os.Stat(r.Path)
	if err == nil {
		if s.isDir = info.IsDir(); s.isDir {
			if err := s.enterFolder(); err != nil {
				return nil, format{}, err
			}
		}
	} else if s.Path = checkpointOfPrefix(r.Path); s.Path == "" {
		return nil, format{}, status.Errorf(status.CodeOf(err), "%s: %w", r.Path, errors.Unwrap(err))
	}
	if !s.isDir {
		if s.data, err = files.ReadFile(files.Host(), filepath.ToSlash(s.Path)); err != nil {
			return nil, format{}, status.Convert(err)
		}
	}
	all := formats()
	for !all[0].matches(s) {
		all = all[1:]
	}
	if r.Init != "" && all[0].name != netDefFormat {
		return nil, format{}, status.Errorf(status.InvalidArgument, "--init is for a %s, but %s is not one", netDefFormat, r.Path)
	}
	return s, all[0], nil
}

// Open loads a model, whose format it tells from the contents.
func Open(ctx context.Context, r Request) (*Model, error) {
	s, f, err := identify(r)
	if err != nil {
		return nil, err
	}
	m, err := f.open(ctx, s)
	if err != nil {
		return nil, err
	}
	m.Format = f.name
	if len(r.Setup) > 0 {
		if _, err := m.Session().RunNames(ctx, nil, nil, session.TargetNames(r.Setup...)); err != nil {
			_ = m.Close() // The first error is the one to report.
			return nil, status.Wrapf(err, "--setup")
		}
	}
	return m, nil
}

// fromGraph returns the model of a graph that holds its own weights and has one signature. Each port needs only a Name
// and a Tensor.
func fromGraph(ctx context.Context, s *source, g *graph.Graph, inputs, outputs []savedmodel.Port) (*Model, error) {
	signature := &savedmodel.Signature{Key: savedmodel.DefaultSignature, Inputs: inputs, Outputs: outputs}
	m, err := savedmodel.New(ctx, g, []*savedmodel.Signature{signature}, savedmodel.WithSession(s.Session...))
	if err != nil {
		return nil, status.Wrapf(err, "%s", s.Path)
	}
	return &Model{Model: m}, nil
}

// Tensor finds a tensor by the name that the model's format gives it.
func (m *Model) Tensor(name string) (graph.Tensor, error) {
	if m.lookup != nil {
		return m.lookup(name)
	}
	return m.Graph().Tensor(name)
}

// Loader returns how a Go program opens the model.
func (m *Model) Loader() Loader { return m.loader }
