package main

// #include "bridge.h"
import "C"

import (
	"os"
	"sync"
	"unsafe"
)

// printed is where sessions and contexts send what ops print.
var printed printer

// A printer writes to its listeners, or to standard error while it has none.
type printer struct {
	mu        sync.Mutex
	listeners []*[0]byte
}

func (p *printer) Write(text []byte) (int, error) {
	p.mu.Lock()
	listeners := p.listeners
	p.mu.Unlock()
	if len(listeners) == 0 {
		return os.Stderr.Write(text)
	}
	cText := C.CString(string(text))
	defer C.free(unsafe.Pointer(cText))
	for _, listener := range listeners {
		C.weft_call_listener(listener, cText)
	}
	return len(text), nil
}

//export TF_RegisterLogListener
func TF_RegisterLogListener(listener unsafe.Pointer) {
	printed.mu.Lock()
	defer printed.mu.Unlock()
	if listener != nil {
		printed.listeners = append(printed.listeners, (*[0]byte)(listener))
	}
}
