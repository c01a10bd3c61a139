package main

// #include "bridge.h"
import "C"

import "github.com/weft/weft/status"

//export TF_LoadSessionFromSavedModel
func TF_LoadSessionFromSavedModel(
	options *C.TF_SessionOptions, runOptions *C.TF_Buffer, dir *C.char, tags **C.char, numTags C.int,
	g *C.TF_Graph, metaGraph *C.TF_Buffer, st *C.TF_Status,
) *C.TF_Session {
	return answer(st, nil, func() (*C.TF_Session, error) {
		return nil, status.Errorf(status.Unimplemented, "this library cannot load SavedModels")
	})
}
