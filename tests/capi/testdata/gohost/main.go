// Command gohost uses the C library from Go, so that two runtimes share the process's threads and signals.
package main

/*
#include "../transcript.h"

static TF_Session* session;
static TF_Output x, y;

static void prepare(void) {
  TF_Graph* g = TF_NewGraph();
  x = placeholder(g, "x", TF_STRING);
  y = APPLY(g, "StringLength", "y", APPLY(g, "Add", "twice", x, x));
  session = open_session(g);
  TF_DeleteGraph(g);
}

static int doubled_length(const char* text) {
  TF_Status* s = TF_NewStatus();
  TF_Tensor *in = STRINGS(text), *out;
  TF_SessionRun(session, NULL, &x, &in, 1, &y, &out, 1, NONE, NULL, s);
  int length = out ? *(int32_t*)TF_TensorData(out) : -1;
  TF_DeleteTensor(in);
  TF_DeleteTensor(out);
  TF_DeleteStatus(s);
  return length;
}
*/
import "C"

import (
	"bytes"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

// recoverFault needs SIGSEGV to reach this runtime through the library's handler.
func recoverFault(p *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *p != 0
}

func main() {
	C.prepare()
	var wrong atomic.Int64
	var done atomic.Bool
	go func() {
		for !done.Load() { // Only a signal can stop this loop for a collection.
		}
	}()
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for i := range 2000 {
				text := append(bytes.Repeat([]byte("x"), 8*i), 0)
				if int(C.doubled_length((*C.char)(unsafe.Pointer(&text[0])))) != 16*i || !recoverFault(nil) {
					wrong.Add(1)
				}
				if i%500 == 0 {
					runtime.GC()
				}
			}
		})
	}
	workers.Wait()
	done.Store(true)
	fmt.Println("wrong results:", wrong.Load())
}
