package savedmodel

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// The fields that are taken apart before they are parsed.
const (
	fieldMetaGraphs  protowire.Number = 2 // of SavedModel
	fieldMetaInfo    protowire.Number = 1 // of MetaGraphDef
	fieldGraphDef    protowire.Number = 2
	fieldObjectGraph protowire.Number = 7
	fieldTags        protowire.Number = 4 // of MetaInfoDef
	fieldLibrary     protowire.Number = 2 // of GraphDef
	fieldFunction    protowire.Number = 1 // of FunctionDefLibrary
	fieldSignature   protowire.Number = 1 // of FunctionDef
	fieldName        protowire.Number = 1 // of OpDef
)

// A metaGraph is a MetaGraphDef whose functions and object graph are parsed on first use. Most of a Keras model's file
// is functions for training and for single layers, which serving never calls.
type metaGraph struct {
	def       *tfpb.MetaGraphDef // without the object graph, and without the GraphDef once that is imported
	functions map[string]func() *tfpb.FunctionDef
	objects   func() (*tfpb.SavedObjectGraph, error) // nil if there is none
}

// parseSavedModel returns the meta graph with the given tags, or the only one if tags is nil. It takes data over.
func parseSavedModel(data []byte, text bool, tags []string) (*metaGraph, error) {
	if text {
		model := new(tfpb.SavedModel)
		if err := wire.UnmarshalText(data, model); err != nil {
			return nil, err
		}
		sets := make([][]string, len(model.MetaGraphs))
		for i, def := range model.MetaGraphs {
			sets[i] = def.GetMetaInfoDef().GetTags()
		}
		i, err := chooseTags(sets, tags)
		if err != nil {
			return nil, err
		}
		return wholeMetaGraph(model.MetaGraphs[i]), nil
	}
	var encoded [][]byte
	var sets [][]string
	for f := range wire.Fields(data) {
		switch {
		case f.Number == 0:
			return nil, status.Errorf(status.DataLoss, "not a SavedModel, or a truncated or damaged one")
		case f.Number != fieldMetaGraphs || f.Value == nil:
		case len(encoded) == maxMetaGraphs:
			return nil, invalid("the model has more than %d meta graphs", maxMetaGraphs)
		default:
			encoded, sets = append(encoded, f.Value), append(sets, nestedStrings(f.Value, fieldMetaInfo, fieldTags))
		}
	}
	i, err := chooseTags(sets, tags)
	if err != nil {
		return nil, err
	}
	return parseMetaGraph(encoded[i])
}

const maxMetaGraphs = 1024

func nestedStrings(data []byte, outer, inner protowire.Number) (found []string) {
	for message := range wire.Values(data, outer) {
		for value := range wire.Values(message, inner) {
			found = append(found, string(value))
		}
	}
	return found
}

// chooseTags returns the position of the set that equals want. A nil want picks {"serve"}, or else the only set.
func chooseTags(sets [][]string, want []string) (int, error) {
	if len(sets) == 0 {
		return 0, status.Errorf(status.NotFound, "there are no meta graphs; if this is a frozen GraphDef, import it as one")
	}
	if want == nil {
		if len(sets) == 1 {
			return 0, nil
		}
		want = []string{ServeTag}
	}
	canonical := func(tags []string) []string { return slices.Compact(slices.Sorted(slices.Values(tags))) }
	want = canonical(want)
	if i := slices.IndexFunc(sets, func(set []string) bool { return slices.Equal(canonical(set), want) }); i >= 0 {
		return i, nil
	}
	return 0, status.Errorf(status.NotFound, "no meta graph has exactly the tags %q; the model's sets are %q", want, sets)
}

func wholeMetaGraph(def *tfpb.MetaGraphDef) *metaGraph {
	m := &metaGraph{def: def}
	if objects := def.ObjectGraphDef; objects != nil {
		m.objects, def.ObjectGraphDef = func() (*tfpb.SavedObjectGraph, error) { return objects, nil }, nil
	}
	return m
}

// parseMetaGraph parses a binary MetaGraphDef, and takes data over.
func parseMetaGraph(data []byte) (*metaGraph, error) {
	m := &metaGraph{def: new(tfpb.MetaGraphDef), functions: map[string]func() *tfpb.FunctionDef{}}
	for f := range wire.Fields(data) {
		var err error
		switch {
		case f.Number == fieldGraphDef && f.Value != nil:
			err = m.parseGraph(f.Value)
		case f.Number == fieldObjectGraph && f.Value != nil:
			m.objects = sync.OnceValues(func() (*tfpb.SavedObjectGraph, error) {
				objects := new(tfpb.SavedObjectGraph)
				return objects, wire.Unmarshal(f.Value, objects)
			})
		default:
			err = wire.Unmarshal(f.Raw, m.def)
		}
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

// parseGraph parses a GraphDef, but for its functions.
func (m *metaGraph) parseGraph(data []byte) (err error) {
	// Writers put the operations first, so they can be parsed where they lie.
	head, library := len(data), new(tfpb.FunctionDefLibrary)
	var tail []byte
	offset := 0
	for f := range wire.Fields(data) {
		if f.Number == fieldLibrary && f.Value != nil {
			head = min(head, offset)
			if err := m.parseLibrary(f.Value, library); err != nil {
				return err
			}
		} else if offset > head {
			tail = append(tail, f.Raw...)
		}
		offset += len(f.Raw)
	}
	if m.def.GraphDef, err = wire.ShareGraph(data[:head]); err != nil {
		return err
	}
	m.def.GraphDef.Library = library
	return wire.Unmarshal(tail, m.def.GraphDef)
}

func (m *metaGraph) parseLibrary(data []byte, rest *tfpb.FunctionDefLibrary) error {
	for f := range wire.Fields(data) {
		if f.Number == fieldFunction {
			if names := nestedStrings(f.Value, fieldSignature, fieldName); len(names) == 1 && m.functions[names[0]] == nil {
				m.functions[names[0]] = func() *tfpb.FunctionDef { return parseFunction(names[0], f.Value) }
				continue
			}
		}
		if err := wire.Unmarshal(f.Raw, rest); err != nil {
			return err
		}
	}
	return nil
}

// parseFunction stands a body that cannot run in for a damaged one, so that only its callers fail.
func parseFunction(name string, data []byte) *tfpb.FunctionDef {
	def, err := wire.ShareFunction(data)
	if err != nil {
		return &tfpb.FunctionDef{
			Signature: &tfpb.OpDef{Name: name},
			NodeDef:   []*tfpb.NodeDef{{Name: "damaged", Op: fmt.Sprintf("<%v>", err)}},
		}
	}
	return def
}

// importInto adds the operations and functions to g. It can be called once.
func (m *metaGraph) importInto(ctx context.Context, g *graph.Graph) error {
	options := importer.Options{SkipColocationCheck: true, DeferredFunctions: m.functions}
	_, err := importer.Import(ctx, g, m.def.GetGraphDef(), options)
	m.def.GraphDef, m.functions = nil, nil
	return err
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
