package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

// partialRuns holds a session's unfinished partial runs by the text of their handles, which callers may copy.
type partialRuns struct{ runs sync.Map }

// partialRunCount numbers the handles of all sessions, so that one session cannot mistake another's.
var partialRunCount atomic.Int64

type partialRun struct {
	*session.PartialRun
	pending atomic.Int64 // feeds and fetches
}

func (p *partialRuns) end(handle any) {
	if run, ok := p.runs.LoadAndDelete(handle); ok {
		_ = run.(*partialRun).Close() // Its results, or its error, have been delivered.
	}
}

func (p *partialRuns) clear() {
	for handle := range p.runs.Range {
		p.end(handle)
	}
}

func (s *cSession) startPartial(r *request, handle **C.char) error {
	started, err := s.NewPartialRun(context.Background(), s.signature(r))
	if err != nil {
		return err
	}
	run, name := &partialRun{PartialRun: started}, "partial run "+strconv.FormatInt(partialRunCount.Add(1), 10)
	run.pending.Store(int64(len(r.feeds) + len(r.fetches)))
	s.partials.runs.Store(name, run)
	*handle = C.CString(name)
	return nil
}

func (s *cSession) continuePartial(handle string, r *request, inputs, outputs []*C.TF_Tensor) error {
	found, ok := s.partials.runs.Load(handle)
	if !ok {
		return invalid("the session has no partial run %q; it has ended or was never set up", handle)
	}
	run, signature, feeds := found.(*partialRun), s.signature(r), session.Feeds{}
	for i, t := range signature.Feeds {
		if feeds[t] != nil {
			return invalid("%q is fed twice", t.Name())
		}
		feeds[t] = goTensor(inputs[i]) // a copy, as the run outlasts this call
	}
	values, err := run.Run(context.Background(), feeds, signature.Fetches)
	if err != nil {
		if !errors.Is(err, status.InvalidArgument) {
			s.partials.end(handle)
		}
		return err
	}
	if run.pending.Add(-int64(len(feeds)+len(values))) <= 0 {
		s.partials.end(handle)
	}
	return fillOwned(unsafe.SliceData(outputs), C.int(len(outputs)), values, cTensor, deleteTensor)
}

//export TF_SessionPRunSetup
func TF_SessionPRunSetup(
	s *C.TF_Session, feeds *C.TF_Output, numFeeds C.int, fetches *C.TF_Output, numFetches C.int,
	targets **C.TF_Operation, numTargets C.int, handle **C.char, st *C.TF_Status,
) {
	report(st, func() error {
		store(handle, nil)
		r := request{array(feeds, numFeeds), array(fetches, numFetches), array(targets, numTargets)}
		return sessionOf(s).startPartial(&r, handle)
	})
}

// TF_SessionPRun ignores its targets, as TensorFlow's does: those of the setup run when their inputs are there.
//
//export TF_SessionPRun
func TF_SessionPRun(
	s *C.TF_Session, handle *C.char, feeds *C.TF_Output, inputs **C.TF_Tensor, numFeeds C.int,
	fetches *C.TF_Output, outputs **C.TF_Tensor, numFetches C.int,
	targets **C.TF_Operation, numTargets C.int, st *C.TF_Status,
) {
	report(st, func() error {
		values := results(outputs, numFetches)
		r := request{feeds: array(feeds, numFeeds), fetches: array(fetches, numFetches)}
		return sessionOf(s).continuePartial(goString(handle), &r, array(inputs, numFeeds), values)
	})
}

//export TF_DeletePRunHandle
func TF_DeletePRunHandle(handle *C.char) { C.free(unsafe.Pointer(handle)) }
