//go:build (linux || darwin) && (amd64 || arm64)

package plugin

import (
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/weft/weft/internal/plugins"
	"github.com/weft/weft/proto/tfpb"
)

func load(path string) (*tfpb.OpList, error) {
	return plugins.Linker{Open: open, Call: call}.Load(path)
}

func open(path string) (unsafe.Pointer, error) {
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	address, err := purego.Dlsym(library, plugins.Symbol)
	if err != nil {
		return nil, purego.Dlclose(library)
	}
	return unsafe.Add(nil, address), nil // an address outside Go's heap
}

func call(function, argument unsafe.Pointer) int32 {
	result, _, _ := purego.SyscallN(uintptr(function), uintptr(argument))
	return int32(result)
}
