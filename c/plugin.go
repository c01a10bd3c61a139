package main

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include "bridge.h"
*/
import "C"

import (
	"errors"
	"os"
	"unsafe"

	"github.com/weft/weft/internal/plugins"
	"github.com/weft/weft/status"
)

// A library is the value of a TF_Library.
type library struct{ opList *C.TF_Buffer }

func (l *library) release() { C.TF_DeleteBuffer(l.opList) }

// openPlugin can rely on dlerror, which is per thread, because a call from C stays on its thread.
func openPlugin(path string) (unsafe.Pointer, error) {
	var scratch arena
	defer scratch.release()
	handle := C.dlopen(scratch.cString(path), C.RTLD_NOW|C.RTLD_LOCAL)
	if handle == nil {
		return nil, errors.New(goString(C.dlerror()))
	}
	address := C.dlsym(handle, scratch.cString(plugins.Symbol))
	if address == nil {
		C.dlclose(handle)
	}
	return address, nil
}

func callPlugin(function, argument unsafe.Pointer) int32 {
	return int32(C.weft_call_plugin(function, argument))
}

//export TF_LoadLibrary
func TF_LoadLibrary(path *C.char, st *C.TF_Status) *C.TF_Library {
	return answer(st, nil, func() (*C.TF_Library, error) {
		ops, err := plugins.Linker{Open: openPlugin, Call: callPlugin}.Load(goString(path))
		must(err)
		opList, err := newBuffer(ops)
		must(err)
		return newObject[C.TF_Library](&library{opList}), nil
	})
}

//export TF_GetOpList
func TF_GetOpList(l *C.TF_Library) C.TF_Buffer {
	return shielded(func() C.TF_Buffer {
		opList := valueOf[library](l).opList
		return C.TF_Buffer{data: opList.data, length: opList.length}
	})
}

//export TF_DeleteLibraryHandle
func TF_DeleteLibraryHandle(l *C.TF_Library) { deleteObject(l) }

// refusePlugin is the error for a kind of plug-in that only Go can add.
func refusePlugin(path *C.char, instead string) error {
	if _, err := os.Stat(goString(path)); err != nil {
		return status.Errorf(status.NotFound, "%w", err)
	}
	return status.Errorf(status.Unimplemented, "cannot load %q: Weft takes %s", goString(path), instead)
}

//export TF_LoadPluggableDeviceLibrary
func TF_LoadPluggableDeviceLibrary(path *C.char, st *C.TF_Status) *C.TF_Library {
	setStatus(st, refusePlugin(path, "kernels for other devices from Go, through package kernel"))
	return nil
}

//export TF_DeletePluggableDeviceLibraryHandle
func TF_DeletePluggableDeviceLibraryHandle(l *C.TF_Library) { deleteObject(l) }

//export TF_RegisterFilesystemPlugin
func TF_RegisterFilesystemPlugin(path *C.char, st *C.TF_Status) {
	setStatus(st, refusePlugin(path, "file systems from Go, as a files.System"))
}
