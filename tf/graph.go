package tf

import (
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/status"
)

// Graph is a set of operations. It is safe for concurrent use.
type Graph struct{ native *graph.Graph }

// NewGraph returns an empty graph.
func NewGraph() *Graph { return WrapGraph(graph.New()) }

// WrapGraph returns a view of g: what is added to either is in both.
func WrapGraph(g *graph.Graph) *Graph { return &Graph{g} }

// Native returns the graph that g is a view of.
func (g *Graph) Native() *graph.Graph {
	if g == nil {
		return nil
	}
	return g.native
}

// WriteTo writes g as a binary GraphDef.
func (g *Graph) WriteTo(w io.Writer) (int64, error) { return g.native.WriteTo(w) }

// GraphImportOptions controls [Graph.ImportWithOptions].
type GraphImportOptions struct {
	// Prefix, and a slash, go before the name of every imported operation.
	Prefix string
	// Device is the device of the operations that name none.
	Device string

	inputs map[string]graph.Tensor
}

// AddInputMapping makes the imported operations read dst in place of output srcIndex of the GraphDef's operation src.
func (o *GraphImportOptions) AddInputMapping(src string, srcIndex int, dst Output) {
	if o.inputs == nil {
		o.inputs = map[string]graph.Tensor{}
	}
	o.inputs[src+":"+strconv.Itoa(srcIndex)] = dst.Native()
}

// ImportWithOptions adds the contents of a serialized GraphDef. If it fails, g is unchanged.
func (g *Graph) ImportWithOptions(def []byte, options GraphImportOptions) error {
	parsed, err := importer.Parse(def)
	if err != nil {
		return err
	}
	_, err = importer.Import(context.Background(), g.native, parsed,
		importer.Options{Prefix: options.Prefix, DefaultDevice: options.Device, InputMap: options.inputs})
	return err
}

// Import is [Graph.ImportWithOptions] with only a prefix.
func (g *Graph) Import(def []byte, prefix string) error {
	return g.ImportWithOptions(def, GraphImportOptions{Prefix: prefix})
}

// Operation returns the operation of the given name, or nil.
func (g *Graph) Operation(name string) *Operation { return WrapOperation(g.native.Operation(name)) }

// Operations returns all operations, in the order in which they were added.
func (g *Graph) Operations() []Operation {
	all := []Operation{}
	for _, op := range g.native.Operations() {
		all = append(all, Operation{op})
	}
	return all
}

// AddGradients adds the derivative of the sum of y with respect to each of x. If dx is not empty, it has a weight for
// each of y.
//
// The new operations' names begin with prefix, which must not be in use. An empty prefix is the first free one of
// "gradients", "gradients_1" and so on.
func (g *Graph) AddGradients(prefix string, y []Output, x []Output, dx []Output) ([]Output, error) {
	gradients, err := grad.AddToGraph(g.native, prefix, each(y, Output.Native), each(x, Output.Native), each(dx, Output.Native))
	return each(gradients, WrapOutput), err
}

// OpSpec describes an operation to add.
type OpSpec struct {
	// Type is the op, such as "MatMul".
	Type string
	// Name is unique in the graph. It is Type if empty.
	Name string
	// Input has an entry for each input argument of the op.
	Input []Input
	// Attrs holds values of type string, int64, float32, bool, [DataType], [Shape] and *[Tensor], or slices of them.
	Attrs map[string]any
	// ControlDependencies must finish before the operation starts.
	ControlDependencies []*Operation
	// Device is a full or partial device name, or empty.
	Device string
}

// AddOperation checks an operation, infers its output shapes and adds it.
func (g *Graph) AddOperation(args OpSpec) (*Operation, error) {
	if slices.Contains(args.Input, nil) {
		return nil, invalid("an input of %s is nil", args.Type)
	}
	attrs := make(map[string]any, len(args.Attrs))
	for name, value := range args.Attrs {
		var err error
		if attrs[name], err = nativeAttr(value); err != nil {
			return nil, status.Wrapf(err, "attribute %q of %s", name, args.Type)
		}
	}
	op, err := g.native.AddOperation(graph.OpSpec{
		Type: args.Type, Name: args.Name, Device: args.Device, Attrs: attrs,
		Input:               each(args.Input, Input.nativeInput),
		ControlDependencies: each(args.ControlDependencies, (*Operation).Native),
	})
	return WrapOperation(op), err
}
