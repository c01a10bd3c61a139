// Package split cuts the part of a graph that one run needs into a graph for each task.
//
// It prunes and places the operations, opens up the calls, conditionals and loops that span tasks, and replaces each
// edge between devices with a Send and a Recv. The results are plain GraphDefs, which TensorFlow's workers run too.
package split

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/place"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Part is what one task runs.
type Part struct {
	Task  device.Name
	Graph *tfpb.GraphDef
	// A feed is given to every device that reads it, and a fetch comes from the task that computes it.
	Feeds, Fetches []Port
}

// A Port ties a position in the request's feeds or fetches to a rendezvous key.
type Port struct {
	Index int
	Key   string
}

// A Result is a request, split.
type Result struct {
	Parts []*Part
	// Needs holds, if the request is partial, the feeds that each fetch depends on.
	Needs [][]int
}

// A value is one output of a node.
type value struct {
	node  *node
	index int
}

func (v value) dtype() tensor.DType { return v.node.out[v.index] }

// A node is an operation on its way into a part.
type node struct {
	name, op string
	attrs    opdef.Attrs
	fullType *tfpb.FullTypeDef
	in       []value
	control  []*node
	out      []tensor.DType

	// device is nil for a feed, until it is copied to where it is read.
	device *device.Info
	// port is the position of a feed or fetch in the request, plus one.
	port int
	// loop is the one that the node's outputs are in, or nil.
	loop *loop

	// Once a node has been opened up, forward replaces its outputs, and after its control edges.
	forward []value
	after   *node
}

func (n *node) output(i int) value { return value{n, i} }

// is reports whether the node is a control flow op of the given kind, for values or for variables.
func (n *node) is(op string) bool { return strings.TrimPrefix(n.op, "Ref") == op }

func (n *node) wrap(err error) error { return status.Wrapf(err, "op %q (%s)", n.name, n.op) }

type splitter struct {
	ctx      context.Context
	snapshot *graph.Snapshot
	placer   *place.Placer

	// nodes is in an order of execution, but for back edges, until the loops have been found.
	nodes []*node
	roots []*node // the targets, and the Sends of the fetches
	names map[string]int

	functions functions
	depth     int // of the function that is being opened
}

// Split returns the parts of a request that has passed its Check. Unplaced operations go to the placer's first device.
func Split(ctx context.Context, snapshot *graph.Snapshot, r *ir.Request, placer *place.Placer) (*Result, error) {
	s := &splitter{
		ctx: ctx, snapshot: snapshot, placer: placer, names: map[string]int{},
		functions: functions{library: snapshot.Library},
	}
	if err := s.cut(r); err != nil {
		return nil, err
	}
	s.prune()
	result := new(Result)
	if r.Partial {
		result.Needs = s.needs(len(r.Fetches))
	}
	if err := s.findLoops(); err != nil {
		return nil, err
	}
	s.gatherLoops()
	s.replicate()
	s.prune()
	if err := s.connect(); err != nil {
		return nil, err
	}
	result.Parts = s.write()
	return result, nil
}

// unique returns name, with a suffix if it is taken.
func (s *splitter) unique(name string) string {
	for base := name; s.names[name] > 0; s.names[base]++ {
		name = base + "_" + strconv.Itoa(s.names[base])
	}
	s.names[name]++
	return name
}

// attrs converts values that this package chose.
func attrs(values map[string]any) opdef.Attrs {
	converted, err := opdef.Values(values)
	if err != nil {
		panic(fmt.Sprintf("split: %v", err))
	}
	return converted
}

// emit appends a node that is in no graph or function, under a name of its own.
func (s *splitter) emit(n *node) *node {
	n.name, s.nodes = s.unique(n.name), append(s.nodes, n)
	return n
}

// pass emits an op whose outputs have the dtype of its first input, which is its attribute T.
func (s *splitter) pass(name, op string, on *device.Info, outputs int, in ...value) *node {
	dtype := in[0].dtype().Base()
	return s.emit(&node{
		name: name, op: op, device: on, in: in, attrs: attrs(map[string]any{"T": dtype}),
		out: slices.Repeat([]tensor.DType{dtype}, outputs),
	})
}

// identity emits a copy of v that waits for other nodes, and is dead if one of them is.
func (s *splitter) identity(name string, on *device.Info, v value, control ...*node) *node {
	n := s.pass(name, "Identity", on, 1, v)
	n.control = control
	return n
}

func (s *splitter) merge(name string, on *device.Info, in ...value) *node {
	n := s.pass(name, "Merge", on, 2, in...)
	n.out[1], n.attrs["N"] = tensor.Int32, attrs(map[string]any{"N": len(in)})["N"]
	return n
}

func (s *splitter) enter(name string, on *device.Info, v value, frame string, parallel int) *node {
	n := s.pass(name, "Enter", on, 1, v)
	n.attrs = attrs(map[string]any{"T": n.out[0], "frame_name": frame, "is_constant": false, "parallel_iterations": parallel})
	return n
}

// token emits an empty constant, which carries only its liveness.
func (s *splitter) token(name string, on *device.Info, control ...*node) *node {
	return s.emit(&node{
		name: name, op: "Const", device: on, control: control, out: []tensor.DType{tensor.Float32},
		attrs: attrs(map[string]any{"dtype": tensor.Float32, "value": tensor.Vector[float32]()}),
	})
}

// ancestors returns the given nodes and all that they wait for.
func ancestors(roots ...*node) map[*node]bool {
	seen := map[*node]bool{}
	for stack := slices.Clone(roots); len(stack) > 0; {
		n := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !seen[n] {
			seen[n], stack = true, append(stack, n.control...)
			for _, in := range n.in {
				stack = append(stack, in.node)
			}
		}
	}
	return seen
}

func (s *splitter) prune() {
	needed := ancestors(s.roots...)
	s.nodes = slices.DeleteFunc(s.nodes, func(n *node) bool { return !needed[n] })
}

func (s *splitter) needs(fetches int) [][]int {
	needs := make([][]int, fetches)
	for _, root := range s.roots {
		if root.op != opSend || root.port == 0 {
			continue
		}
		for n := range ancestors(root) {
			if n.isFeed() {
				needs[root.port-1] = append(needs[root.port-1], n.port-1)
			}
		}
		slices.Sort(needs[root.port-1])
	}
	return needs
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
