package main

// #include "bridge.h"
import "C"

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/refcache"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

// sessionOptions is the value of a TF_SessionOptions.
type sessionOptions struct {
	target string
	config *tfpb.ConfigProto
}

func (o *sessionOptions) setConfig(data []byte) error {
	config := new(tfpb.ConfigProto)
	if err := parse(data, config); err != nil {
		return err
	}
	o.config = config
	return nil
}

// list returns the options of a session that, like TensorFlow's, can reach any file and prints to standard error.
func (o *sessionOptions) list() ([]session.Option, error) {
	options := []session.Option{session.WithFiles(files.Host()), session.WithLog(&printed)}
	if o.config != nil {
		options = append(options, session.WithConfig(o.config))
	}
	if o.target == "" {
		return options, nil
	}
	backend, err := remoteBackend(o.target)
	return append(options, backend), err
}

// A cSession is the value of a TF_Session.
type cSession struct {
	*session.Session
	graph     *cGraph
	remote    bool
	callables refcache.Cache[*session.Callable]
	partials  partialRuns
}

// localSessions is the set of open *cSession that have no target, for TF_Reset.
var localSessions sync.Map

// wrapSession returns the value for a session of g, which it keeps alive.
func wrapSession(s *session.Session, g *cGraph, options *C.TF_SessionOptions) *cSession {
	g.users.Add(1)
	wrapped := &cSession{Session: s, graph: g, remote: valueOf[sessionOptions](options).target != ""}
	if !wrapped.remote {
		localSessions.Store(wrapped, nil)
	}
	return wrapped
}

func newSession(g *cGraph, options *C.TF_SessionOptions) (*cSession, error) {
	list, err := valueOf[sessionOptions](options).list()
	if err != nil {
		return nil, err
	}
	s, err := session.New(g.Graph, list...)
	if err != nil {
		return nil, err
	}
	return wrapSession(s, g, options), nil
}

func sessionOf(s *C.TF_Session) *cSession { return valueOf[cSession](s) }

func (s *cSession) close() error {
	localSessions.Delete(s)
	defer s.callables.Clear()
	defer s.partials.clear()
	return s.Close()
}

func (s *cSession) release() {
	_ = s.close() // Those who want the error call TF_CloseSession.
	s.graph.leave()
}

// idOf returns an operation's ID in the session's graph. As in TensorFlow, one of another graph stands for its
// namesake.
func (s *cSession) idOf(op *C.TF_Operation, unknown status.Code) int {
	if op != nil && op.graph == s.graph.object {
		return int(op.id)
	}
	return s.graph.find(operationOf(op).Name(), unknown).ID()
}

func (s *cSession) target(op *C.TF_Operation) *graph.Operation {
	return s.graph.OperationByID(s.idOf(op, unknownTarget))
}

func (s *cSession) tensor(output C.TF_Output) graph.Tensor {
	return existing(s.graph.OperationByID(s.idOf(output.oper, unknownTensor)).Output(int(output.index)))
}

// A request is a signature in C's terms.
type request struct {
	feeds, fetches []C.TF_Output
	targets        []*C.TF_Operation
}

func (s *cSession) signature(r *request) session.Signature {
	return session.Signature{
		Feeds: mapped(r.feeds, s.tensor), Fetches: mapped(r.fetches, s.tensor), Targets: mapped(r.targets, s.target),
	}
}

func (s *cSession) appendKey(key []byte, r *request) []byte {
	for _, outputs := range [...][]C.TF_Output{r.feeds, r.fetches} {
		key = binary.AppendUvarint(key, uint64(len(outputs)))
		for _, output := range outputs {
			key = binary.AppendUvarint(key, uint64(s.idOf(output.oper, unknownTensor)))
			key = binary.AppendUvarint(key, uint64(output.index))
		}
	}
	for _, op := range r.targets {
		key = binary.AppendUvarint(key, uint64(s.idOf(op, unknownTarget)))
	}
	return key
}

// run runs a request. The two buffers may be nil.
func (s *cSession) run(r *request, inputs, outputs []*C.TF_Tensor, runOptions, runMetadata *C.TF_Buffer) error {
	options, metadata, err := readRunOptions(runOptions, runMetadata)
	if err != nil {
		return err
	}
	ctx := context.Background()
	var key [128]byte
	entry, err := s.callables.Acquire(s.appendKey(key[:0], r), func() (*session.Callable, error) {
		tightenHeap()
		return s.NewCallable(ctx, s.signature(r))
	})
	if err != nil {
		return err
	}
	defer entry.Release()
	e := newExchange()
	defer e.recycle()
	feeds, err := e.lend(inputs)
	if err == nil && s.remote {
		err = e.Detach()
	}
	if err == nil {
		err = entry.Value.RunTo(ctx, feeds, e.expect(len(outputs)), options...)
	}
	if err == nil && metadata != nil {
		err = serialize(runMetadata, metadata)
	}
	if err == nil {
		e.deliver(outputs)
	}
	return err
}

// readRunOptions returns the options of a run, and the message that the run fills if the caller wants metadata.
func readRunOptions(runOptions, runMetadata *C.TF_Buffer) ([]session.RunOption, *tfpb.RunMetadata, error) {
	if runOptions == nil && runMetadata == nil {
		return nil, nil, nil
	}
	p := new(tfpb.RunOptions)
	if err := parse(bufferBytes(runOptions), p); err != nil {
		return nil, nil, err
	}
	if runMetadata == nil {
		return []session.RunOption{session.WithRunOptions(p)}, nil, nil
	}
	if runMetadata.data != nil {
		return nil, nil, invalid("the TF_Buffer for a run's metadata must be an empty one, from TF_NewBuffer")
	}
	metadata := new(tfpb.RunMetadata)
	return []session.RunOption{session.WithRunOptions(p), session.WithMetadata(metadata)}, metadata, nil
}

//export TF_NewSessionOptions
func TF_NewSessionOptions() *C.TF_SessionOptions {
	return newObject[C.TF_SessionOptions](new(sessionOptions))
}

//export TF_DeleteSessionOptions
func TF_DeleteSessionOptions(options *C.TF_SessionOptions) { deleteObject(options) }

//export TF_SetTarget
func TF_SetTarget(options *C.TF_SessionOptions, target *C.char) {
	with(options, func(o *sessionOptions) { o.target = goString(target) })
}

//export TF_SetConfig
func TF_SetConfig(options *C.TF_SessionOptions, config *byte, length C.size_t, st *C.TF_Status) {
	report(st, func() error { return valueOf[sessionOptions](options).setConfig(array(config, length)) })
}

//export TF_NewSession
func TF_NewSession(g *C.TF_Graph, options *C.TF_SessionOptions, st *C.TF_Status) *C.TF_Session {
	return answer(st, nil, func() (*C.TF_Session, error) {
		s, err := newSession(graphOf(g), options)
		if err != nil {
			return nil, err
		}
		return newObject[C.TF_Session](s), nil
	})
}

//export TF_CloseSession
func TF_CloseSession(s *C.TF_Session, st *C.TF_Status) {
	report(st, func() error { return sessionOf(s).close() })
}

//export TF_DeleteSession
func TF_DeleteSession(s *C.TF_Session, st *C.TF_Status) {
	deleteObject(s)
	setStatus(st, nil)
}

// TF_ExtendSession has nothing to do, because every run sees the whole graph.
//
//export TF_ExtendSession
func TF_ExtendSession(_ *C.TF_Session, st *C.TF_Status) { setStatus(st, nil) }

//export TF_SessionRun
func TF_SessionRun(
	s *C.TF_Session, runOptions *C.TF_Buffer,
	feeds *C.TF_Output, inputs **C.TF_Tensor, numFeeds C.int,
	fetches *C.TF_Output, outputs **C.TF_Tensor, numFetches C.int,
	targets **C.TF_Operation, numTargets C.int,
	runMetadata *C.TF_Buffer, st *C.TF_Status,
) {
	report(st, func() error {
		r := request{array(feeds, numFeeds), array(fetches, numFetches), array(targets, numTargets)}
		return sessionOf(s).run(&r, array(inputs, numFeeds), results(outputs, numFetches), runOptions, runMetadata)
	})
}

// TF_Reset also closes the sessions that it resets in this process, as TensorFlow's does.
//
//export TF_Reset
func TF_Reset(options *C.TF_SessionOptions, containers **C.char, n C.int, st *C.TF_Status) {
	report(st, func() (err error) {
		ctx, names := context.Background(), goStrings(containers, n)
		if valueOf[sessionOptions](options).target != "" {
			s, err := newDetachedSession(options)
			if err != nil {
				return err
			}
			defer s.release()
			return s.Reset(ctx, names...)
		}
		for s := range localSessions.Range {
			err = errors.Join(err, s.(*cSession).close()) // which drops all its containers
		}
		return err
	})
}
