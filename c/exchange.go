package main

// #include "bridge.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// An exchange carries the tensors of one run between C and Go. Exchanges are pooled, so that a run allocates nothing
// in Go.
type exchange struct {
	headers []*tensor.Dense
	lent    int      // how many of the headers are feeds
	strings []string // the elements of string feeds
	fetched []*C.TF_Tensor
}

var _ exec.Lender = (*exchange)(nil)

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

// newExchange returns an exchange that the caller recycles.
func newExchange() *exchange { return exchanges.Get().(*exchange) }

// lend returns inputs as feeds, without a copy. The engine detaches their strings if it needs to; for any other
// backend, the caller must.
func (e *exchange) lend(inputs []*C.TF_Tensor) ([]*tensor.Dense, error) {
	for len(e.headers) < len(inputs) {
		e.headers = append(e.headers, new(tensor.Dense))
	}
	e.lent = len(inputs)
	for i, t := range inputs {
		if err := borrow(e.headers[i], t, &e.strings); err != nil {
			return nil, status.Wrapf(err, "input %d", i)
		}
	}
	return e.headers[:e.lent], nil
}

// Detach implements [exec.Lender].
func (e *exchange) Detach() error {
	for _, feed := range e.headers[:e.lent] {
		if err := detach(feed); err != nil {
			return err
		}
	}
	return nil
}

// expect returns a sink that copies n fetches into C memory.
func (e *exchange) expect(n int) session.Sink {
	e.fetched = append(e.fetched, make([]*C.TF_Tensor, n)...)
	return e
}

// deliver hands the fetches over, once the run has succeeded.
func (e *exchange) deliver(outputs []*C.TF_Tensor) {
	copy(outputs, e.fetched)
	e.fetched = e.fetched[:0]
}

// recycle frees the fetches that were not delivered.
func (e *exchange) recycle() {
	for _, feed := range e.headers[:e.lent] {
		invoke.Header(feed).Ptr = nil
	}
	for _, t := range e.fetched {
		deleteTensor(t)
	}
	clear(e.strings)
	e.lent, e.strings, e.fetched = 0, e.strings[:0], e.fetched[:0]
	exchanges.Put(e)
}

// Put implements session.Sink.
func (e *exchange) Put(i int, value *tensor.Dense) (err error) {
	if reserved := e.fetched[i]; reserved != nil {
		if reserved.storage.data == invoke.Header(value).Ptr {
			return nil
		}
		C.TF_DeleteTensor(reserved) // The kernel put the value somewhere else.
	}
	e.fetched[i], err = cTensor(value)
	return err
}

// Reserve lets the engine compute a large result straight into its TF_Tensor.
func (e *exchange) Reserve(i int, spec tensor.Spec) []byte {
	if budget.Admit(spec.Shape.Len(), spec.DType.Size()) != nil {
		return nil
	}
	size := spec.Shape.Len() * spec.DType.Size()
	if e.fetched[i] = allocateTensor(spec.DType, spec.Shape.Dims(), size); e.fetched[i] == nil {
		return nil
	}
	return unsafe.Slice((*byte)(e.fetched[i].storage.data), size)
}
