package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/proto/tfpb"
)

// newDetachedSession returns a session with an empty graph of its own. It is the value of a TF_DeprecatedSession.
func newDetachedSession(options *C.TF_SessionOptions) (*cSession, error) {
	g := newGraph()
	defer g.leave()
	return newSession(g, options)
}

// extend imports operations that may have the graph's own as inputs.
func (g *cGraph) extend(def *tfpb.GraphDef) error {
	options := importer.Options{
		InputMap: map[string]graph.Tensor{}, ControlMap: map[string]*graph.Operation{}, SkipColocationCheck: true,
	}
	for _, node := range def.GetNode() {
		for _, input := range node.GetInput() {
			name, index := graph.ParseTensorName(input)
			switch op := g.Operation(name); {
			case op == nil:
			case index == graph.ControlIndex:
				options.ControlMap[name] = op
			default:
				options.InputMap[op.Output(index).Name()] = op.Output(index)
			}
		}
	}
	_, err := importer.Import(context.Background(), g.Graph, def, options)
	return err
}

// requestByName looks up the names of a run.
func (g *cGraph) requestByName(feeds, fetches, targets []string) *request {
	output := func(name string) C.TF_Output {
		op, index := graph.ParseTensorName(name)
		return g.cOutput(g.find(op, unknownTensor).Output(index))
	}
	operation := func(name string) *C.TF_Operation {
		op, _ := graph.ParseTensorName(name)
		return g.cOperation(g.find(op, unknownTarget))
	}
	return &request{mapped(feeds, output), mapped(fetches, output), mapped(targets, operation)}
}

func names(first **C.char, n C.int) []string { return mapped(array(first, n), goString) }

//export TF_NewDeprecatedSession
func TF_NewDeprecatedSession(options *C.TF_SessionOptions, st *C.TF_Status) *C.TF_DeprecatedSession {
	return answer(st, nil, func() (*C.TF_DeprecatedSession, error) {
		s, err := newDetachedSession(options)
		if err != nil {
			return nil, err
		}
		return newObject[C.TF_DeprecatedSession](s), nil
	})
}

//export TF_CloseDeprecatedSession
func TF_CloseDeprecatedSession(s *C.TF_DeprecatedSession, st *C.TF_Status) {
	report(st, func() error { return valueOf[cSession](s).close() })
}

//export TF_DeleteDeprecatedSession
func TF_DeleteDeprecatedSession(s *C.TF_DeprecatedSession, st *C.TF_Status) {
	deleteObject(s)
	setStatus(st, nil)
}

//export TF_ExtendGraph
func TF_ExtendGraph(s *C.TF_DeprecatedSession, data *byte, length C.size_t, st *C.TF_Status) {
	report(st, func() error {
		def, err := importer.Parse(array(data, length))
		if err != nil {
			return err
		}
		return valueOf[cSession](s).graph.extend(def)
	})
}

//export TF_Run
func TF_Run(
	deprecated *C.TF_DeprecatedSession, runOptions *C.TF_Buffer, feeds **C.char, inputs **C.TF_Tensor, numFeeds C.int,
	fetches **C.char, outputs **C.TF_Tensor, numFetches C.int, targets **C.char, numTargets C.int,
	runMetadata *C.TF_Buffer, st *C.TF_Status,
) {
	report(st, func() error {
		values, s := results(outputs, numFetches), valueOf[cSession](deprecated)
		r := s.graph.requestByName(names(feeds, numFeeds), names(fetches, numFetches), names(targets, numTargets))
		return s.run(r, array(inputs, numFeeds), values, runOptions, runMetadata)
	})
}

//export TF_PRunSetup
func TF_PRunSetup(
	deprecated *C.TF_DeprecatedSession, feeds **C.char, numFeeds C.int, fetches **C.char, numFetches C.int,
	targets **C.char, numTargets C.int, handle **C.char, st *C.TF_Status,
) {
	report(st, func() error {
		store(handle, nil)
		s := valueOf[cSession](deprecated)
		r := s.graph.requestByName(names(feeds, numFeeds), names(fetches, numFetches), names(targets, numTargets))
		return s.startPartial(r, handle)
	})
}

//export TF_PRun
func TF_PRun(
	deprecated *C.TF_DeprecatedSession, handle *C.char, feeds **C.char, inputs **C.TF_Tensor, numFeeds C.int,
	fetches **C.char, outputs **C.TF_Tensor, numFetches C.int, targets **C.char, numTargets C.int, st *C.TF_Status,
) {
	report(st, func() error {
		values, s := results(outputs, numFetches), valueOf[cSession](deprecated)
		r := s.graph.requestByName(names(feeds, numFeeds), names(fetches, numFetches), nil)
		return s.continuePartial(goString(handle), r, array(inputs, numFeeds), values)
	})
}
