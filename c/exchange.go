package main

// #include "bridge.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// An exchange carries the tensors of one run between C and Go. Exchanges are pooled, so that a run allocates nothing
// in Go.
type exchange struct {
	headers []*tensor.Dense // the first are the feeds
	fetched []*C.TF_Tensor
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

// exchangeTensors lends inputs to run as feeds, and copies the fetches that it gives to the exchange into outputs.
// If it fails, it leaves outputs alone.
func exchangeTensors(inputs, outputs []*C.TF_Tensor, run func(feeds []*tensor.Dense, sink *exchange) error) error {
	e := exchanges.Get().(*exchange)
	for len(e.headers) < len(inputs) {
		e.headers = append(e.headers, new(tensor.Dense))
	}
	feeds := e.headers[:len(inputs)]
	defer e.recycle(feeds)
	for i, t := range inputs {
		if err := borrow(feeds[i], t); err != nil {
			return status.Wrapf(err, "input %d", i)
		}
	}
	e.fetched = append(e.fetched, make([]*C.TF_Tensor, len(outputs))...)
	if err := run(feeds, e); err != nil {
		return err
	}
	copy(outputs, e.fetched)
	e.fetched = e.fetched[:0]
	return nil
}

func (e *exchange) recycle(feeds []*tensor.Dense) {
	for _, feed := range feeds {
		invoke.Header(feed).Ptr = nil
	}
	for _, t := range e.fetched {
		C.TF_DeleteTensor(t)
	}
	e.fetched = e.fetched[:0]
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
	dims, size := spec.Shape.Dims(), spec.Shape.Len()*spec.DType.Size()
	if budget.Admit(spec.Shape.Len(), spec.DType.Size()) != nil {
		return nil
	}
	firstDim := (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(dims)))
	if e.fetched[i] = C.TF_AllocateTensor(C.TF_DataType(spec.DType), firstDim, C.int(len(dims)), C.size_t(size)); e.fetched[i] == nil {
		return nil
	}
	return unsafe.Slice((*byte)(e.fetched[i].storage.data), size)
}

// putAll takes the results of a run that returns them.
func (e *exchange) putAll(values []*tensor.Dense, err error) error {
	for i := 0; i < len(values) && err == nil; i++ {
		err = e.Put(i, values[i])
	}
	return err
}
