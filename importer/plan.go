package importer

import (
	"maps"
	"strconv"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/internal/topo"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// bytesPerNode is roughly what a graph keeps for each operation.
const bytesPerNode = 1 << 10

// importer is the state of one import. Nodes are known by their position in the GraphDef.
type importer struct {
	Options
	g   *graph.Graph
	def *tfpb.GraphDef

	position map[string]int
	mappings map[tensorName]*mapping
	sources  [][]source // of each node, one for each of its inputs
	order    []int

	names []string           // in the graph
	ops   []*graph.Operation // nil until added, and if skipped
}

// tensorName is a tensor of the GraphDef or, with graph.ControlIndex, a control input.
type tensorName struct {
	op    string
	index int
}

func parseName(name string) tensorName {
	op, index := graph.ParseTensorName(name)
	return tensorName{op, index}
}

func (n tensorName) String() string {
	if n.index == graph.ControlIndex {
		return "^" + n.op
	}
	return n.op + ":" + strconv.Itoa(n.index)
}

type mapping struct {
	to   graph.Tensor
	used bool
}

// source is where an input comes from: an output of a node, unless it is mapped.
type source struct {
	node, index int32
	mapped      *mapping
}

// plan does all that needs no lock on the graph: it checks the names and edges of the GraphDef, and orders its nodes.
func (im *importer) plan() error {
	if err := budget.Admit(len(im.def.GetNode()), bytesPerNode); err != nil {
		return err
	}
	for _, step := range []func() error{im.readMappings, im.indexNodes, im.sortNodes} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) readMappings() error {
	im.mappings = map[tensorName]*mapping{}
	for name, to := range im.InputMap {
		from := parseName(name)
		switch err := to.Check(); {
		case err != nil:
			return status.Wrapf(err, "the mapping of %q", name)
		case from.index == graph.ControlIndex:
			return invalid("%q is a control input, which cannot be mapped to a tensor", name)
		case im.mappings[from] != nil && im.mappings[from].to != to:
			return invalid("%q is mapped to two tensors", from)
		}
		im.mappings[from] = &mapping{to: to}
	}
	for name, op := range im.ControlMap {
		from := tensorName{strings.TrimPrefix(name, "^"), graph.ControlIndex}
		im.mappings[from] = &mapping{to: graph.Tensor{Op: op, Index: graph.ControlIndex}}
	}
	for from, m := range im.mappings {
		if m.to.Op == nil || m.to.Op.Graph() != im.g {
			return invalid("%q is mapped to %v, which is not part of the graph", from, m.to.Op)
		}
	}
	for _, op := range im.ControlDependencies {
		if op == nil || op.Graph() != im.g {
			return invalid("the control dependency, %v, is not part of the graph", op)
		}
	}
	if im.SkipMapped && len(im.ReturnOperations) > 0 {
		return invalid("operations cannot be returned when mapped ones are skipped")
	}
	return nil
}

func (im *importer) indexNodes() error {
	im.position = make(map[string]int, len(im.def.GetNode()))
	for i, n := range im.def.GetNode() {
		switch _, taken := im.position[n.GetName()]; {
		case !graph.ValidName(n.GetName()):
			return wrap(n, invalid(`a name must be letters, digits and dots, with any of "_-/>" after the first`))
		case taken:
			return invalid("two operations are named %q", n.Name)
		case n.Op == "":
			return invalid("operation %q has no op type", n.Name)
		}
		im.position[n.Name] = i
	}
	return nil
}

func wrap(n *tfpb.NodeDef, err error) error {
	return status.Wrapf(err, "op %q (%s)", n.GetName(), n.GetOp())
}

// find returns the position of the named node.
func (im *importer) find(name string) (int, error) {
	if i, ok := im.position[name]; ok {
		return i, nil
	}
	return 0, invalid("the GraphDef has no operation %q%s", name, suggest.Hint(name, maps.Keys(im.position)))
}

func (im *importer) sortNodes() error {
	nodes := im.def.GetNode()
	inputs := 0
	for _, n := range nodes {
		inputs += len(n.Input)
	}
	im.sources = make([][]source, len(nodes))
	all, edges := make([]source, inputs), make([]topo.Edge, 0, inputs)
	for i, n := range nodes {
		im.sources[i], all = all[:len(n.Input)], all[len(n.Input):]
		if err := im.resolve(n, im.sources[i]); err != nil {
			return wrap(n, err)
		}
		for _, s := range im.sources[i] {
			if s.mapped == nil && !im.isBackEdge(s, n) {
				edges = append(edges, topo.Edge{From: s.node, To: int32(i)})
			}
		}
	}
	var cycle []int
	if im.order, cycle = topo.Sort(len(nodes), edges); cycle != nil {
		return invalid("the graph has a cycle: %s", topo.Describe(cycle, func(i int) string { return nodes[i].Name }))
	}
	return nil
}

func (im *importer) isBackEdge(s source, to *tfpb.NodeDef) bool {
	return s.mapped == nil && s.index != graph.ControlIndex && topo.IsBackEdge(im.def.Node[s.node].Op, to.Op)
}

// resolve finds the source of each input of n, and checks that the operations it is colocated with exist.
func (im *importer) resolve(n *tfpb.NodeDef, sources []source) error {
	for i, input := range n.Input {
		name := parseName(input)
		if name.index != graph.ControlIndex && i > 0 && sources[i-1].index == graph.ControlIndex {
			return invalid("input %q follows a control input", input)
		}
		sources[i] = source{index: int32(name.index), mapped: im.mappings[name]}
		if m := sources[i].mapped; m != nil {
			m.used = true
			continue
		}
		node, err := im.find(name.op)
		if err != nil {
			return status.Wrapf(err, "input %d", i)
		}
		sources[i].node = int32(node)
	}
	if im.SkipColocationCheck {
		return nil
	}
	for _, group := range opdef.Attrs(n.Attr).Strings(graph.ColocationAttr) {
		if name, ok := strings.CutPrefix(group, graph.ColocationPrefix); ok {
			if _, err := im.find(name); err != nil {
				return status.Wrapf(err, "colocation")
			}
		}
	}
	return nil
}
