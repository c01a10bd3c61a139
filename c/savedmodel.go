package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/weft/weft/files"
	"github.com/weft/weft/savedmodel"
)

//export TF_LoadSessionFromSavedModel
func TF_LoadSessionFromSavedModel(
	options *C.TF_SessionOptions, runOptions *C.TF_Buffer, dir *C.char, tags **C.char, numTags C.int,
	into *C.TF_Graph, metaGraph *C.TF_Buffer, st *C.TF_Status,
) *C.TF_Session {
	return answer(st, nil, func() (*C.TF_Session, error) {
		g := graphOf(into)
		if g.NumOperations() > 0 {
			return nil, invalid("a SavedModel loads into an empty graph, but this one has %d operations", g.NumOperations())
		}
		forSession, err := valueOf[sessionOptions](options).list()
		if err != nil {
			return nil, err
		}
		forRuns, _, err := readRunOptions(runOptions, nil)
		if err != nil {
			return nil, err
		}
		model, err := savedmodel.LoadDir(context.Background(), goString(dir),
			savedmodel.WithTags(goStrings(tags, numTags)...), savedmodel.WithGraph(g.Graph),
			savedmodel.WithFiles(files.Host()), savedmodel.WithSession(forSession...), savedmodel.WithRunOptions(forRuns...))
		if err != nil {
			return nil, err
		}
		if err := exportMetaGraph(metaGraph, model); err != nil {
			_ = model.Close() // The first error is the one to report.
			return nil, err
		}
		return newObject[C.TF_Session](wrapSession(model.Session(), g, options)), nil
	})
}

// exportMetaGraph fills out, unless it is nil.
func exportMetaGraph(out *C.TF_Buffer, model *savedmodel.Model) (err error) {
	if out == nil {
		return nil
	}
	def := model.MetaGraph()
	def.GraphDef = model.Graph().GraphDef()
	if def.ObjectGraphDef, err = model.ObjectGraph(); err != nil {
		return err
	}
	return serialize(out, def)
}
