package model

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/files"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
)

const netDefFormat = "Caffe2 net"

// The numbers of NetDef.op and OperatorDef.type.
const netOperatorField, operatorTypeField = 2, 4

// isNetDef looks for an operator with a type. The field that holds a NetDef's operators is a GraphDef's library, which
// has no field of that number.
func isNetDef(s *source) bool {
	if s.isDir {
		return false
	}
	for operator := range wire.Values(s.data, netOperatorField) {
		for range wire.Values(operator, operatorTypeField) {
			return true
		}
		break
	}
	var net caffe2pb.NetDef
	return wire.IsText(s.data) && wire.UnmarshalText(s.data, &net) == nil && len(net.GetOp()) > 0
}

func readInitNet(path string) (*caffe2pb.NetDef, error) {
	if path == "" {
		return &caffe2pb.NetDef{}, nil
	}
	data, err := files.ReadFile(files.Host(), filepath.ToSlash(path))
	if err != nil {
		return nil, status.Convert(err)
	}
	net, err := caffe2.ParseNet(data)
	return net, status.Wrapf(err, "%s", path)
}

// openNetDef translates a net for the shapes of the feeds, since it declares none.
func openNetDef(ctx context.Context, s *source) (*Model, error) {
	net, err := caffe2.ParseNet(s.data)
	if err != nil {
		return nil, status.Wrapf(err, "%s", s.Path)
	}
	init, err := readInitNet(s.Init)
	if err != nil {
		return nil, err
	}
	if len(s.Fetches) > 0 {
		net.ExternalOutput = slices.Compact(slices.Sorted(slices.Values(s.Fetches)))
	}
	inputs := map[string]caffe2.Input{}
	for name, spec := range s.Feeds {
		inputs[name] = caffe2.Input{Spec: spec, Value: s.Arrays[name]}
	}
	imported, err := caffe2.Import(ctx, init, net, inputs,
		caffe2.WithSession(s.Session...), caffe2.WithReadOnlyFolder(filepath.Dir(s.Init)))
	if err != nil {
		return nil, explainUnfed(s, init, net, status.Wrapf(err, "%s", s.Path))
	}
	m, err := fromGraph(ctx, s, imported.Graph, blobPorts(imported.Inputs), blobPorts(imported.Outputs))
	if err != nil {
		return nil, err
	}
	m.lookup, m.loader = imported.Tensor, netLoader(s, imported)
	return m, nil
}

// An UnfedError reports a net that cannot become a graph until the shapes of its inputs are given. It has what is
// known without them.
type UnfedError struct {
	Format          string
	Inputs, Outputs []string
	// Ops has the type of each of the net's operators.
	Ops    []string
	advice string
	cause  error
}

func (e *UnfedError) Error() string { return e.cause.Error() + "\n" + e.advice }
func (e *UnfedError) Unwrap() error { return e.cause }

// explainUnfed adds to the error of an import the blobs that the net reads and that nothing gives a shape.
func explainUnfed(s *source, init, net *caffe2pb.NetDef, err error) error {
	e := &UnfedError{Format: netDefFormat, Outputs: net.GetExternalOutput(), cause: err}
	known := map[string]bool{}
	for name, spec := range s.Feeds {
		known[name] = spec.Shape.IsKnown()
	}
	for _, operator := range slices.Concat(init.GetOp(), net.GetOp()) {
		for _, name := range operator.GetInput() {
			if !known[name] {
				e.Inputs, known[name] = append(e.Inputs, name), true
			}
		}
		for _, name := range operator.GetOutput() {
			known[name] = true
		}
	}
	if len(e.Inputs) == 0 {
		return err
	}
	for _, operator := range net.GetOp() {
		e.Ops = append(e.Ops, operator.GetType())
	}
	e.advice = fmt.Sprintf("a net declares no shapes, so give each input a value or sizes, as in --feed '%s=random[1,3,224,224]'",
		e.Inputs[0])
	if s.Init == "" {
		e.advice += ", and its weights with --init"
	}
	return e
}

func blobPorts(blobs []caffe2.Port) []savedmodel.Port {
	ports := make([]savedmodel.Port, len(blobs))
	for i, b := range blobs {
		ports[i] = savedmodel.Port{Name: b.Name, Tensor: b.Tensor}
	}
	return ports
}

func netLoader(s *source, m *caffe2.Model) Loader {
	code, init := "", "nil"
	paths := map[string]string{"net": s.Path}
	if s.Init != "" {
		paths["initNet"], init = s.Init, "initNet"
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		code += fmt.Sprintf("%[1]sData, err := files.ReadFile(files.Host(), %[2]q)\ncheck(err)\n"+
			"%[1]s, err := caffe2.ParseNet(%[1]sData)\ncheck(err)\n", name, filepath.ToSlash(paths[name]))
	}
	code += "imported, err := caffe2.Import(ctx, " + init + ", net, map[string]caffe2.Input{\n"
	for _, p := range m.Inputs {
		dtype, sizes := p.Tensor.DType().String(), strings.Trim(p.Tensor.Shape().String(), "[]")
		code += fmt.Sprintf("\t%q: {Spec: tensor.Spec{DType: tensor.%s, Shape: tensor.ShapeOf(%s)}},\n",
			p.Name, strings.ToUpper(dtype[:1])+dtype[1:], strings.ReplaceAll(sizes, ",", ", "))
	}
	code += "})\ncheck(err)\ng := imported.Graph"
	return Loader{Packages: []string{"caffe2", "files", "tensor"}, Code: code, Graph: true}
}
