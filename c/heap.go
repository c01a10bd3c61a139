package main

import (
	"os"
	"runtime/debug"
	"sync"
)

// tightenHeap lets garbage grow to a quarter of the live heap, not to all of it, once the host starts to run graphs. The
// library has a Go runtime of its own, whose heap is then mostly weights: they cost nothing to scan, and a host does not
// expect their size again in garbage. GOGC overrides it.
var tightenHeap = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
})
