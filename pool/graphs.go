package pool

import (
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/onnx"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// loadFile loads a model that is one GraphDef or ONNX file.
func (c *config) loadFile(ctx context.Context, fsys fs.FS, name string) (*savedmodel.Model, error) {
	read := c.readGraphDef
	if path.Ext(name) == ".onnx" {
		read = readONNX
	}
	g, signatures, err := read(ctx, c.resolving(fsys), name)
	if err != nil {
		return nil, status.Wrapf(err, "%s", name)
	}
	return savedmodel.New(ctx, g, signatures, c.modelOptions()...)
}

func readONNX(ctx context.Context, fsys fs.FS, name string) (*graph.Graph, []*savedmodel.Signature, error) {
	m, err := onnx.Load(ctx, fsys, name)
	if err != nil {
		return nil, nil, err
	}
	convert := func(ports []onnx.Port) (converted []savedmodel.Port) {
		for _, p := range ports {
			converted = append(converted, savedmodel.Port{Name: p.Name, Tensor: p.Tensor})
		}
		return converted
	}
	s := &savedmodel.Signature{Key: savedmodel.DefaultSignature, Inputs: convert(m.Inputs), Outputs: convert(m.Outputs)}
	return m.Graph, []*savedmodel.Signature{s}, nil
}

func (c *config) readGraphDef(ctx context.Context, fsys fs.FS, name string) (*graph.Graph, []*savedmodel.Signature, error) {
	data, err := files.ReadFile(files.Mount(".", fsys), name)
	if err != nil {
		return nil, nil, err
	}
	g, err := importer.FromBytes(ctx, data)
	if err != nil {
		return nil, nil, err
	}
	named := c.signatures
	if len(named) == 0 {
		named = []namedSignature{ends(g)}
	}
	signatures := make([]*savedmodel.Signature, len(named))
	for i, n := range named {
		s := &savedmodel.Signature{Key: n.key}
		if s.Inputs, err = ports(g, n.inputs); err == nil {
			s.Outputs, err = ports(g, n.outputs)
		}
		if signatures[i] = s; err != nil {
			return nil, nil, status.Wrapf(err, "signature %q", n.key)
		}
	}
	return g, signatures, nil
}

func ports(g *graph.Graph, names []string) (_ []savedmodel.Port, err error) {
	found := make([]savedmodel.Port, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		found[i].Name = names[i]
		found[i].Tensor, err = g.Tensor(names[i])
	}
	return found, err
}

// ends returns the signature from a graph's placeholders to the values that nothing uses.
func ends(g *graph.Graph) namedSignature {
	s := namedSignature{key: savedmodel.DefaultSignature}
	for _, op := range g.Operations() {
		used := len(op.ControlOutputs()) > 0 ||
			slices.ContainsFunc(op.Outputs(), func(t graph.Tensor) bool { return len(t.Consumers()) > 0 })
		switch {
		case op.Type() == "Placeholder" && used:
			s.inputs = append(s.inputs, op.Name())
		case used || op.NumInputs() == 0:
		default:
			for i, t := range op.Outputs() {
				name := op.Name()
				if i > 0 {
					name = t.Name()
				}
				if t.DType().IsPlain() && !t.DType().IsRef() || t.DType() == tensor.String {
					s.outputs = append(s.outputs, name)
				}
			}
		}
	}
	return s
}
