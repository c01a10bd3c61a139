package onnx

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/onnx/internal/lower"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
)

// A Port is an input or output of a model.
type Port struct {
	// Name is the value's name in ONNX.
	Name string
	// Tensor is what to feed or fetch. A sequence is a variant that holds a TensorList.
	Tensor graph.Tensor
	// Dims names the axes, such as "batch". It is empty for an axis without a name, and may be nil.
	Dims []string
}

// A Model is an imported ONNX model. It is safe for concurrent use.
type Model struct {
	Graph *graph.Graph
	// Inputs and Outputs are in the model's order. Inputs leaves out those that have an initializer, unless
	// [WithInputs] names them. A run is InvalidArgument if an input does not have its declared shape.
	Inputs, Outputs []Port

	lowered *lower.Model
}

// Tensor returns the tensor for an input, an output, or any other value that a node of the main graph computes from the
// inputs. Feed only inputs: the graph may hold the others in another layout, and adds an operation to fetch them. An
// unknown name is NotFound.
func (m *Model) Tensor(name string) (graph.Tensor, error) { return m.lowered.Tensor(name) }

// An Option adjusts an import.
type Option func(*lower.Options)

// WithExternalData gives the folder that holds the files of a model's external tensors. Whether a link can lead out of
// it is up to folder: [os.DirFS] follows them, and [os.Root.FS] does not.
func WithExternalData(folder fs.FS) Option { return func(o *lower.Options) { o.Folder = folder } }

// WithInputs makes the named initializers inputs, whose values are the defaults. Other initializers are constants.
// Names that belong to no initializer are ignored.
func WithInputs(names ...string) Option {
	return func(o *lower.Options) { o.Inputs = append(o.Inputs, names...) }
}

// Import translates a model. The graph shares the memory of its tensors, which must not be changed afterwards.
//
// A model with operators that are not [Supported] is Unimplemented, and the error lists them all. One that breaks
// ONNX's rules is InvalidArgument, and one that is too large ResourceExhausted.
func Import(ctx context.Context, model *onnxpb.ModelProto, options ...Option) (*Model, error) {
	return translate(ctx, model, lower.Options{}, options)
}

// Load is [Import] for the file of the given name in fsys, which may be embedded or a zip archive. External data is
// read from the file's folder, on the terms of [WithExternalData].
func Load(ctx context.Context, fsys fs.FS, name string, options ...Option) (*Model, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, status.Convert(err)
	}
	defer f.Close()
	folder, err := fs.Sub(fsys, path.Dir(name))
	if err != nil {
		return nil, status.Convert(err)
	}
	m, err := read(ctx, f, folder, options)
	return m, status.Wrapf(err, "%s", name)
}

// LoadFile is [Load] for a file of the machine. No link leads the model out of the file's folder.
func LoadFile(ctx context.Context, file string, options ...Option) (*Model, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, status.Convert(err)
	}
	defer f.Close()
	root, err := os.OpenRoot(filepath.Dir(file))
	if err != nil {
		return nil, status.Convert(err)
	}
	defer root.Close()
	m, err := read(ctx, f, root.FS(), options)
	return m, status.Wrapf(err, "%s", file)
}

func read(ctx context.Context, f fs.File, folder fs.FS, options []Option) (*Model, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, status.Convert(err)
	}
	if info.IsDir() {
		return nil, status.Errorf(status.InvalidArgument, "this is a folder, not an ONNX file")
	}
	size := info.Size()
	if !info.Mode().IsRegular() {
		size = -1
	}
	model, err := codec.ReadModel(ctx, f, size)
	if err != nil {
		return nil, err
	}
	return translate(ctx, model, lower.Options{Folder: folder, Owned: true}, options)
}

func translate(ctx context.Context, model *onnxpb.ModelProto, o lower.Options, options []Option) (*Model, error) {
	for _, option := range options {
		option(&o)
	}
	lowered, err := lower.Lower(ctx, model, o)
	if err != nil {
		return nil, err
	}
	m := &Model{Graph: lowered.Graph, lowered: lowered}
	for _, p := range lowered.Inputs {
		m.Inputs = append(m.Inputs, Port(p))
	}
	for _, p := range lowered.Outputs {
		m.Outputs = append(m.Outputs, Port(p))
	}
	return m, nil
}

// Supported reports whether [Import] translates an operator, in all its versions. The default domain is "" or
// "ai.onnx". A model's own functions need no support.
func Supported(domain, opType string) bool { return lower.Supported(domain, opType) }

// Operators lists the supported operators, sorted. Those outside the default domain begin with theirs and a dot.
func Operators() []string { return lower.Operators() }
