package session

import (
	"context"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// A Signature says what a run takes and gives.
type Signature struct {
	Feeds, Fetches []graph.Tensor
	// Targets are run for their effects.
	Targets []*graph.Operation
	// Connections makes the consumers of each key read its value in its place. Partial runs have none.
	Connections map[graph.Tensor]graph.Tensor
}

// A Connector opens a backend for a graph. See [WithBackend].
type Connector func(*graph.Graph, *tfpb.ConfigProto) (Backend, error)

// A Backend is where a session's runs happen: this process, or a cluster. Its methods are called concurrently.
type Backend interface {
	Prepare(ctx context.Context, s Signature) (Program, error)
	Start(ctx context.Context, s Signature) (Instalments, error)
	Devices(ctx context.Context) ([]device.Info, error)
	Reset(ctx context.Context, containers []string) error
	// Close cancels all runs, waits for them, and frees all programs.
	Close() error
}

// A Program is a backend's form of a [Signature].
type Program interface {
	// Run takes the feeds in the signature's order, and gives sink the fetches in theirs. A nil trace asks for none.
	Run(ctx context.Context, feeds []*tensor.Dense, sink Sink, trace *Trace) error
	// Close frees the program once the runs in flight have ended.
	Close() error
}

// Instalments is a backend's form of a [PartialRun].
type Instalments interface {
	// Run feeds values to some feeds and gives sink some fetches. Both are positions in the signature, and sink gets
	// positions in fetches.
	Run(ctx context.Context, feeds []int, values []*tensor.Dense, fetches []int, sink Sink) error
	Close() error
}

// A Sink receives the fetches of a run, in order, without a copy. Each is read-only, and valid only until Put returns.
type Sink interface {
	Put(i int, value *tensor.Dense) error
}

// results is the Sink that fills a slice: it copies into the tensors that are there, and clones where there are none.
type results []*tensor.Dense

func (r *results) Put(i int, value *tensor.Dense) (err error) {
	if into := (*r)[i]; into != nil {
		return into.CopyFrom(value)
	}
	(*r)[i], err = value.Clone()
	return err
}
