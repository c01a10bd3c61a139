//go:build !linux

package budget

import (
	"runtime"

	"github.com/pbnjay/memory"
)

// machineMemory returns physical memory, or the size of WebAssembly's address space.
func machineMemory() int64 {
	if runtime.GOARCH == "wasm" {
		return 4 << 30
	}
	return int64(memory.TotalMemory())
}
