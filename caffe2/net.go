package caffe2

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
)

// A Net runs its operators on the blobs of a workspace, and stores all that they write. It is safe for concurrent use.
type Net struct {
	workspace *Workspace
	program   *program

	mu sync.Mutex
	// observers is replaced, never changed.
	observers []Observer
}

// newNet checks that every blob that the net reads will exist, and creates those that it writes.
func (w *Workspace) newNet(def *caffe2pb.NetDef) (*Net, error) {
	p, err := newProgram(def)
	if err != nil {
		return nil, err
	}
	written := map[string]bool{}
	for i, o := range def.GetOp() {
		for _, name := range o.GetInput() {
			if !written[name] && !w.Has(name) {
				return nil, p.blame(i, w.noBlob(name))
			}
		}
		for _, name := range o.GetOutput() {
			written[name] = true
		}
	}
	for name := range written {
		w.CreateBlob(name)
	}
	return &Net{workspace: w, program: p}, nil
}

// CreateNet adds a net under the name in def, of which it keeps a copy. The blobs that the net reads must exist, though
// they may be empty. A name in use is AlreadyExists, unless overwrite is set. Operators that have no implementation are
// Unimplemented, and the error lists them all.
func (w *Workspace) CreateNet(def *caffe2pb.NetDef, overwrite bool) (*Net, error) {
	if def.GetName() == "" {
		return nil, status.Errorf(status.InvalidArgument, "the net needs a name; RunNetOnce takes one that has none")
	}
	n, err := w.newNet(def)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.nets[n.Name()] != nil && !overwrite {
		return nil, status.Errorf(status.AlreadyExists, "there is a net %q already; overwrite or delete it", n.Name())
	}
	if w.nets == nil {
		w.nets = map[string]*Net{}
	}
	w.nets[n.Name()] = n
	return n, nil
}

// Net returns the net with the given name, or NotFound.
func (w *Workspace) Net(name string) (*Net, error) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if n := w.nets[name]; n != nil {
		return n, nil
	}
	return nil, status.Errorf(status.NotFound, "there is no net %q%s", name, suggest.Hint(name, maps.Keys(w.nets)))
}

// Nets returns the sorted names of the workspace's nets.
func (w *Workspace) Nets() []string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.Sorted(maps.Keys(w.nets))
}

// DeleteNet removes a net, though not its blobs, and reports whether there was one.
func (w *Workspace) DeleteNet(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, ok := w.nets[name]
	delete(w.nets, name)
	return ok
}

// RunNetOnce runs a net without keeping it.
func (w *Workspace) RunNetOnce(ctx context.Context, def *caffe2pb.NetDef) error {
	n, err := w.newNet(def)
	if err != nil {
		return err
	}
	return n.Run(ctx)
}

// RunOperator runs one operator a number of times.
func (w *Workspace) RunOperator(ctx context.Context, def *caffe2pb.OperatorDef, times int) error {
	n, err := w.newNet(&caffe2pb.NetDef{Op: []*caffe2pb.OperatorDef{def}})
	if err != nil {
		return err
	}
	_, err = n.Repeat(ctx, times, false)
	return err
}

// Name returns the net's name.
func (n *Net) Name() string { return n.program.def.GetName() }

// Run runs the net once. If an operator fails, the error is an [*OperatorError], and the blobs hold the results of the
// operators before it.
func (n *Net) Run(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return status.Convert(err)
	}
	if observers := n.attached(); len(observers) > 0 {
		return n.runObserved(ctx, observers)
	}
	return n.program.run(ctx, n.workspace, nil)
}

// Repeat runs the net a number of times, and returns how many runs succeeded. It stops at the first that fails, which
// with allowFailure is no error unless ctx has ended: a net that reads a dataset fails when that is exhausted.
func (n *Net) Repeat(ctx context.Context, times int, allowFailure bool) (succeeded int, err error) {
	for ; succeeded < times; succeeded++ {
		if err = n.Run(ctx); err != nil {
			break
		}
	}
	if allowFailure && ctx.Err() == nil {
		return succeeded, nil
	}
	return succeeded, err
}
