// Package importer reads binary and text GraphDefs, from any TensorFlow since 1.0, into graphs.
//
// An import takes time linear in the size of the GraphDef, checks every operation as [graph.Graph.AddOperation] does,
// and leaves the graph unchanged if it fails.
package importer

import (
	"context"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// Options controls an import. Names in it are those of the GraphDef, before any prefix or suffix.
type Options struct {
	// Prefix, and a slash, go before the name of every imported operation.
	Prefix string
	// UniquifyPrefix adds "_1", "_2" and so on to Prefix if the graph already uses it.
	UniquifyPrefix bool
	// UniquifyNames adds "_1", "_2" and so on to each name that the graph already uses, which is otherwise an error.
	UniquifyNames bool

	// InputMap replaces uses of tensors, named "x" or "x:0", with tensors of the graph.
	InputMap map[string]graph.Tensor
	// ControlMap replaces control inputs from the named operations with ones from operations of the graph.
	ControlMap map[string]*graph.Operation
	// SkipMapped leaves out the operations whose outputs are all in InputMap.
	SkipMapped bool
	// ControlDependencies must finish before any imported operation starts.
	ControlDependencies []*graph.Operation

	// ReturnTensors and ReturnOperations name what the [Result] lists.
	ReturnTensors, ReturnOperations []string

	// DefaultDevice is the device of the operations that name none.
	DefaultDevice string
	// PropagateDevice takes each operation's device as where it has been placed, and not merely as a request.
	PropagateDevice bool
	// SkipColocationCheck accepts colocation with an operation that the GraphDef lacks, as pruned graphs often have.
	SkipColocationCheck bool

	// DeferredFunctions are imported with the GraphDef's own, by name. See [graph.Tx.AddDeferredFunction].
	DeferredFunctions map[string]func() *tfpb.FunctionDef
}

// Result reports on an import.
type Result struct {
	// Tensors has an entry for each of [Options.ReturnTensors]. That of a mapped tensor is its replacement.
	Tensors []graph.Tensor
	// Operations has an entry for each of [Options.ReturnOperations].
	Operations []*graph.Operation
	// MissingMappings lists, sorted, the mapped tensors ("x:0") and control inputs ("^x") that the GraphDef neither has
	// nor uses. They are most likely typing mistakes.
	MissingMappings []string
}

// Import adds the operations and functions of def to g. The graph shares def's attribute values and functions, so that
// there is one copy of each weight; they must not be changed afterwards.
//
// An unknown op is NotFound, an op that was removed before def's version is Unimplemented, and any other mistake is
// InvalidArgument.
func Import(ctx context.Context, g *graph.Graph, def *tfpb.GraphDef, opts Options) (*Result, error) {
	if g == nil {
		return nil, invalid("the graph is nil")
	}
	im := &importer{Options: opts, g: g, def: def}
	if err := im.plan(); err != nil {
		return nil, err
	}
	var result *Result
	err := g.Extend(func(tx *graph.Tx) (err error) {
		if err = im.add(ctx, tx); err == nil {
			result, err = im.result()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// FromBytes returns a new graph with the contents of a binary or text GraphDef. It does not keep data.
func FromBytes(ctx context.Context, data []byte) (*graph.Graph, error) {
	def, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return FromGraphDef(ctx, def)
}

// FromFile returns a new graph with the contents of a binary or text GraphDef file.
func FromFile(ctx context.Context, path string) (*graph.Graph, error) {
	def, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	g, err := FromGraphDef(ctx, def)
	return g, status.Wrapf(err, "%s", path)
}

// FromGraphDef is [Import] into a new graph. It accepts colocation with operations that def lacks, as a TensorFlow
// session that is created from a GraphDef does.
func FromGraphDef(ctx context.Context, def *tfpb.GraphDef) (*graph.Graph, error) {
	g := graph.New()
	if _, err := Import(ctx, g, def, Options{SkipColocationCheck: true}); err != nil {
		return nil, err
	}
	return g, nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
