package caffe2

import (
	"context"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
)

var rewrites = [...]struct {
	name  string
	apply func(*editor)
}{
	{"FuseConvBN", fuseConvBN},
	{"FuseConvRelu", fuseConvRelu},
	{"ReuseBlobs", reuseBlobs},
	{"SSA", renameToSSA},
}

// Rewrites returns the sorted names that [Workspace.Rewrite] takes.
func Rewrites() []string {
	var names []string
	for _, r := range rewrites {
		names = append(names, r.name)
	}
	return names
}

// Rewrite returns a changed copy of a net that has the same outputs, which are as for a [Predictor].
//
//   - FuseConvBN folds each SpatialBN for inference into the convolution before it. The parameters of both must be in
//     the workspace, to which it adds the new ones.
//   - FuseConvRelu makes a ConvRelu of a Conv and the Relu after it.
//   - ReuseBlobs puts intermediate results in blobs whose values are no longer needed.
//   - SSA gives every write a blob of its own. The last write to a blob keeps its name, and operators that must
//     overwrite an input still do.
func (w *Workspace) Rewrite(name string, net *caffe2pb.NetDef) (*caffe2pb.NetDef, error) {
	if net == nil {
		return nil, status.Errorf(status.InvalidArgument, "the net is nil")
	}
	for _, r := range rewrites {
		if r.name == name {
			e := newEditor(w, proto.CloneOf(net))
			r.apply(e)
			return e.net, e.err
		}
	}
	return nil, status.Errorf(status.NotFound, "there is no rewrite %q, only %q", name, Rewrites())
}

// RewriteIfFaster times a number of runs of a net and of its rewritten form, each after one to warm up. It returns the
// latter if that is more than speedUp times as fast, and otherwise net. The runs change no blob of the workspace.
func (w *Workspace) RewriteIfFaster(ctx context.Context, name string, net *caffe2pb.NetDef, runs int, speedUp float64) (
	*caffe2pb.NetDef, error,
) {
	if runs < 1 {
		return nil, status.Errorf(status.InvalidArgument, "runs must be positive, but is %d", runs)
	}
	trial := w.snapshot()
	rewritten, err := trial.Rewrite(name, net)
	if err != nil {
		return nil, err
	}
	var seconds [2]float64
	for i, def := range []*caffe2pb.NetDef{net, rewritten} {
		n, err := trial.snapshot().newNet(def)
		if err != nil {
			return nil, err
		}
		b, err := n.Benchmark(ctx, 1, runs, false)
		if err != nil {
			return nil, err
		}
		seconds[i] = b.Net.Total.Seconds()
	}
	if seconds[0] <= speedUp*seconds[1] {
		return net, nil
	}
	return w.Rewrite(name, net)
}

// A version is one value of a blob.
type version struct {
	name string
	// writer is the position of the operator that gives it, or -1 if it is there before the net runs.
	writer int
	// readers has a position for each time that it is an input.
	readers []int
	// last is set if it is what the blob holds after the net.
	last bool
}

// An editor changes a net, and knows which version each input and output was to begin with.
type editor struct {
	workspace       *Workspace
	net             *caffe2pb.NetDef
	inputs, outputs [][]*version
	// results has the net's outputs, and taken the names that are in use, with the last suffix that each was given.
	results map[string]bool
	taken   map[string]int
	err     error
}

func newEditor(w *Workspace, net *caffe2pb.NetDef) *editor {
	e := &editor{workspace: w, net: net, results: setOf(netOutputs(net)), taken: map[string]int{}}
	current := map[string]*version{}
	for i, o := range net.GetOp() {
		var inputs, outputs []*version
		for _, name := range o.GetInput() {
			if current[name] == nil {
				current[name] = &version{name: name, writer: -1}
			}
			current[name].readers = append(current[name].readers, i)
			inputs = append(inputs, current[name])
		}
		for _, name := range o.GetOutput() {
			current[name] = &version{name: name, writer: i}
			outputs = append(outputs, current[name])
		}
		e.inputs, e.outputs = append(e.inputs, inputs), append(e.outputs, outputs)
	}
	for name, v := range current {
		v.last, e.taken[name] = true, 0
	}
	return e
}

// fresh returns a name that neither the net nor the workspace has.
func (e *editor) fresh(base string) string {
	for {
		e.taken[base]++
		name := base + "_" + strconv.Itoa(e.taken[base])
		if _, ok := e.taken[name]; !ok && !e.workspace.Has(name) {
			e.taken[name] = 0
			return name
		}
	}
}

// rename gives each blob of each operator the name that its version now has.
func (e *editor) rename() {
	for i, o := range e.net.GetOp() {
		for k, v := range e.inputs[i] {
			o.Input[k] = v.name
		}
		for k, v := range e.outputs[i] {
			o.Output[k] = v.name
		}
	}
}

// bound returns the versions that must keep their names because an operator has to overwrite them, or because Save or
// Load uses the names as keys.
func (e *editor) bound() map[*version]bool {
	bound := map[*version]bool{}
	for i, o := range e.net.GetOp() {
		found, _ := choose(o)
		for _, pair := range found.schema.MustOverwrite {
			if pair[0] < len(e.inputs[i]) && pair[1] < len(e.outputs[i]) {
				bound[e.inputs[i][pair[0]]] = true
			}
			if pair[1] < len(e.outputs[i]) {
				bound[e.outputs[i][pair[1]]] = true
			}
		}
		for _, v := range slices.Concat(e.inputs[i], e.outputs[i]) {
			bound[v] = bound[v] || found.usesWorkspace
		}
	}
	return bound
}

func renameToSSA(e *editor) {
	bound := e.bound()
	for _, v := range slices.Concat(e.outputs...) {
		if !v.last && !bound[v] {
			v.name = e.fresh(v.name)
		}
	}
	e.rename()
}

// reuseBlobs never makes an operator overwrite its own input, which few may.
func reuseBlobs(e *editor) {
	bound, state := e.bound(), setOf(netInputs(e.net), e.net.GetExternalInput())
	var free []string
	released := make([][]string, len(e.outputs))
	for i, outputs := range e.outputs {
		for _, v := range outputs {
			if bound[v] || v.last && (e.results[v.name] || state[v.name]) {
				continue
			}
			if n := len(free); n > 0 {
				v.name, free = free[n-1], free[:n-1]
			} else {
				v.name = e.fresh("shared")
			}
			end := slices.Max(append([]int{i}, v.readers...))
			released[end] = append(released[end], v.name)
		}
		free = append(free, released[i]...)
	}
	e.rename()
}
