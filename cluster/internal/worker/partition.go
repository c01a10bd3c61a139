package worker

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/cluster/internal/rendezvous"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/opdef"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
)

// A partition is a registered graph. Its feeds and fetches are Recvs and Sends whose other end is the master.
type partition struct {
	def    *tfpb.GraphDef
	engine *exec.Engine
	// whole runs the graph as it was sent, so that feeds can come, and fetches leave, while it runs.
	whole *exec.Program
	// direct has the feeds and fetches as its own. It is optimised for their shapes, and needs no dataflow for them.
	direct         *exec.Program
	feeds, fetches []string        // the keys of direct's
	sends          map[string]bool // the keys of all fetches
}

func (w *Worker) registerGraph(ctx context.Context, r *pb.RegisterGraphRequest) (*pb.RegisterGraphResponse, error) {
	w.mu.Lock()
	s, err := w.session(r.SessionHandle)
	w.mu.Unlock()
	if err != nil {
		return nil, err
	}
	p, err := newPartition(ctx, r.GraphDef, exec.Options{
		Env:     invoke.Env{Resources: s.resources, Files: w.options.Files, Log: w.options.Log},
		Threads: w.options.Threads, State: &s.state,
	})
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if s, err = w.session(r.SessionHandle); err != nil {
		return nil, err
	}
	w.lastHandle++
	handle := strconv.FormatUint(w.lastHandle, 16)
	s.partitions[handle] = p
	return &pb.RegisterGraphResponse{GraphHandle: handle}, nil
}

func (w *Worker) deregisterGraph(_ context.Context, r *pb.DeregisterGraphRequest) (*pb.Empty, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.sessions[r.SessionHandle]; s != nil {
		delete(s.partitions, r.GraphHandle) // Its steps finish, and the garbage collector takes the rest.
	}
	return nil, nil
}

func newPartition(ctx context.Context, def *tfpb.GraphDef, options exec.Options) (*partition, error) {
	adapted := adapt(def)
	g, err := importer.FromGraphDef(ctx, adapted)
	if err != nil {
		return nil, err
	}
	p := &partition{def: def, sends: map[string]bool{}}
	var whole, direct ir.Request
	nodes := g.Snapshot().Nodes
	for _, n := range nodes {
		if isRecv(n.Type) && !n.Attrs.Bool(toMaster) {
			// A variable that is read after a Recv may be written meanwhile, by a step that the sender waited for.
			options.Skip = []string{"freeze"}
		}
		if isSend(n.Type) && n.Attrs.Bool(toMaster) {
			p.sends[keyOf(n)] = true
		}
	}
	used := usedOperations(nodes)
	for _, n := range nodes {
		// A loop that only counts iterations for its Sends has no end to be found from.
		root := !used[n.Op.ID()] || strings.HasSuffix(n.Type, "NextIteration")
		if root {
			whole.Targets = append(whole.Targets, n.Op)
		}
		switch {
		case n.Type == "PlaceholderWithDefault" && isFeed(n.Inputs[0].Op.Type(), n.Inputs[0].Op.Node().Attrs):
			direct.Feeds, p.feeds = append(direct.Feeds, n.Op.Output(0)), append(p.feeds, keyOf(n.Inputs[0].Op.Node()))
		case isSend(n.Type) && n.Attrs.Bool(toMaster) && root && len(n.Control) == 0:
			direct.Fetches, p.fetches = append(direct.Fetches, n.Inputs[0]), append(p.fetches, keyOf(n))
		case root:
			direct.Targets = append(direct.Targets, n.Op)
		}
	}
	p.engine = exec.New(g, options)
	if len(whole.Targets) == 0 {
		return nil, invalid("the partition has no operations")
	}
	if len(direct.Fetches)+len(direct.Targets) == 0 {
		direct.Targets = whole.Targets
	}
	if p.whole, err = p.engine.Prepare(whole); err != nil {
		return nil, err
	}
	p.direct, err = p.engine.Prepare(direct)
	return p, err
}

// usedOperations tells, by ID, which operations another waits for.
func usedOperations(nodes []*graph.Node) []bool {
	used := make([]bool, len(nodes))
	for _, n := range nodes {
		for _, in := range n.Inputs {
			used[in.Op.ID()] = true
		}
		for _, before := range n.Control {
			used[before.ID()] = true
		}
	}
	return used
}

// toMaster is the attribute that marks the Send of a fetch and the Recv of a feed.
const toMaster = "client_terminated"

func isSend(op string) bool { return op == "_Send" || op == "_HostSend" }
func isRecv(op string) bool { return op == "_Recv" || op == "_HostRecv" }

func isFeed(op string, attrs opdef.Attrs) bool { return isRecv(op) && attrs.Bool(toMaster) }

func keyOf(n *graph.Node) string { return rendezvous.Key(exec.NewTransfer(n.Attrs)) }

// adapt returns a partition in the form of a user's graph, and leaves def as it is.
func adapt(def *tfpb.GraphDef) *tfpb.GraphDef {
	adapted := &tfpb.GraphDef{Versions: def.GetVersions(), Library: def.GetLibrary()}
	for _, source := range def.GetNode() {
		n := copyNode(source)
		n.Name = userName(n.Name)
		for i, input := range n.Input {
			if name, isControl := strings.CutPrefix(input, "^"); isControl {
				n.Input[i] = "^" + userName(name)
			} else {
				n.Input[i] = userName(name)
			}
		}
		delete(n.Attr, "_output_shapes") // They held for the graph before it was cut and rewritten.
		if adapted.Node = append(adapted.Node, n); isFeed(n.Op, n.Attr) {
			// Feeding a placeholder also satisfies the control edges from it.
			attrs := opdef.Attrs{"dtype": n.Attr["tensor_type"], "shape": {
				Value: &tfpb.AttrValue_Shape{Shape: &tfpb.TensorShapeProto{UnknownRank: true}},
			}}
			feed := &tfpb.NodeDef{Name: n.Name, Op: "PlaceholderWithDefault", Device: n.Device, Attr: attrs}
			n.Name += "/.recv"
			feed.Input, adapted.Node = []string{n.Name}, append(adapted.Node, feed)
		}
	}
	return adapted
}

// copyNode returns a node whose name, inputs and set of attributes can be changed.
func copyNode(n *tfpb.NodeDef) *tfpb.NodeDef {
	return &tfpb.NodeDef{
		Name: n.GetName(), Op: n.GetOp(), Device: n.GetDevice(), Input: slices.Clone(n.GetInput()),
		Attr: maps.Clone(n.GetAttr()),
	}
}

// userName respells the names that TensorFlow's master gives its own nodes, which a graph may not have.
func userName(name string) string {
	if strings.HasPrefix(name, "_") {
		return "." + name
	}
	return name
}
