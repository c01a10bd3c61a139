package split

import (
	"maps"
	"strconv"

	"github.com/weft/weft/cluster/internal/rendezvous"
	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/proto/tfpb"
)

// write returns the nodes as a GraphDef for each task that has any.
func (s *splitter) write() []*Part {
	var parts []*Part
	byTask, callees := map[device.Name]*Part{}, map[*Part][]string{}
	for _, n := range s.nodes {
		task := n.device.Name.Process()
		p := byTask[task]
		if p == nil {
			p = &Part{Task: task, Graph: &tfpb.GraphDef{Versions: s.snapshot.Versions.Proto()}}
			byTask[task], parts = p, append(parts, p)
		}
		switch {
		case n.isFeed():
			n.attrs = transferAttrs("tensor_type", n.out[0], n.name, n.device, n.device, true)
			p.Feeds = append(p.Feeds, n.asPort())
		case n.port > 0:
			n.attrs = transferAttrs("T", n.in[0].dtype().Base(), n.name, n.device, n.device, true)
			p.Fetches = append(p.Fetches, n.asPort())
		}
		p.Graph.Node, callees[p] = append(p.Graph.Node, n.nodeDef()), append(callees[p], s.functions.named(n.op, n.attrs)...)
	}
	for _, p := range parts {
		p.Graph.Library = s.functions.libraryFor(callees[p])
	}
	return parts
}

func (n *node) asPort() Port { return Port{n.port - 1, rendezvous.Key(exec.NewTransfer(n.attrs))} }

func (n *node) nodeDef() *tfpb.NodeDef {
	def := &tfpb.NodeDef{
		Name: n.name, Op: n.op, Device: n.device.Name.String(), Attr: maps.Clone(n.attrs), ExperimentalType: n.fullType,
	}
	delete(def.Attr, graph.ColocationAttr) // It may name a node of another part.
	for _, in := range n.in {
		name := in.node.name
		if in.index > 0 {
			name += ":" + strconv.Itoa(in.index)
		}
		def.Input = append(def.Input, name)
	}
	seen := map[*node]bool{}
	for _, before := range n.control {
		if !seen[before] {
			seen[before], def.Input = true, append(def.Input, "^"+before.name)
		}
	}
	return def
}
