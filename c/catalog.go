package main

// #include "bridge.h"
import "C"

import (
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/session"
)

// permanent holds the few strings that last as long as the process.
var permanent arena

//export TF_Version
func TF_Version() *C.char { return permanent.cString(session.TensorFlowVersion) }

//export TF_GetAllOpList
func TF_GetAllOpList() *C.TF_Buffer {
	return answer(nil, nil, func() (*C.TF_Buffer, error) { return newBuffer(opdef.List()) })
}

//export TF_GetAllRegisteredKernels
func TF_GetAllRegisteredKernels(st *C.TF_Status) *C.TF_Buffer {
	return answer(st, nil, func() (*C.TF_Buffer, error) { return newBuffer(session.Kernels()) })
}

//export TF_GetRegisteredKernelsForOp
func TF_GetRegisteredKernelsForOp(name *C.char, st *C.TF_Status) *C.TF_Buffer {
	return answer(st, nil, func() (*C.TF_Buffer, error) { return newBuffer(session.Kernels(goString(name))) })
}
