package graph

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
)

// Graph is a set of named operations and a library of functions. Make one with [New].
type Graph struct {
	edits atomic.Uint64

	mu       sync.RWMutex
	nodes    []*Node // by ID
	byName   map[string]*Operation
	library  *Library
	versions Versions
	parts    int                   // the outputs and declared attributes of all operations
	calls    *shapeinfer.Functions // made on demand, and dropped when the library changes

	// Snapshots share the first sharedNodes of nodes and, if sharedLibrary is set, the library. A change to either is
	// made to a copy.
	sharedNodes   int
	sharedLibrary bool
	// unordered is set once an edge other than a loop's back edge leads to a lower ID. Until then, IDs rule out cycles.
	unordered bool
}

// New returns an empty graph.
func New() *Graph {
	return &Graph{byName: map[string]*Operation{}, library: new(Library), versions: Versions{Producer: Version}}
}

// NewWithLibrary returns a graph that has no operations and starts with the functions of lib, in constant time.
func NewWithLibrary(lib *Library) *Graph {
	g := New()
	if lib != nil && len(lib.functions) > 0 {
		g.library, g.sharedLibrary, g.versions.MinConsumer = lib, true, functionsVersion
	}
	return g
}

// NumOperations returns the number of operations. It is also the ID of the next, and so a mark for
// [Graph.OperationsSince].
func (g *Graph) NumOperations() int {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return len(g.nodes)
}

// Operations returns all operations, in the order in which they were added.
func (g *Graph) Operations() []*Operation { return g.OperationsSince(0) }

// OperationsSince returns the operations added since [Graph.NumOperations] returned mark, in order.
func (g *Graph) OperationsSince(mark int) []*Operation {
	g.mu.RLock()
	defer g.mu.RUnlock()
	nodes := g.nodes[min(max(mark, 0), len(g.nodes)):]
	ops := make([]*Operation, len(nodes))
	for i, n := range nodes {
		ops[i] = n.Op
	}
	return ops
}

// OperationByID returns the operation with the given [Operation.ID], or nil.
func (g *Graph) OperationByID(id int) *Operation {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if id < 0 || id >= len(g.nodes) {
		return nil
	}
	return g.nodes[id].Op
}

// Operation returns the operation of the given name, or nil.
func (g *Graph) Operation(name string) *Operation {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.byName[name]
}

// Find is [Graph.Operation] with a NotFound error that suggests near names.
func (g *Graph) Find(name string) (*Operation, error) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if op := g.byName[name]; op != nil {
		return op, nil
	}
	return nil, status.Errorf(status.NotFound, "no operation %q%s", name, suggest.Hint(name, maps.Keys(g.byName)))
}

// Tensor returns the tensor named "operation:index", or "operation" for the first output. An unknown operation is
// NotFound, and an index out of range InvalidArgument.
func (g *Graph) Tensor(name string) (Tensor, error) {
	opName, index := ParseTensorName(name)
	if index == ControlIndex {
		return Tensor{}, status.Errorf(status.InvalidArgument, "%q names a control edge, not a tensor", name)
	}
	op, err := g.Find(opName)
	if err != nil {
		return Tensor{}, err
	}
	t := Tensor{op, index}
	if err := t.Check(); err != nil {
		return Tensor{}, err
	}
	return t, nil
}

// ControlIndex stands where an input's or output's index would for a control edge.
const ControlIndex = -1

// ParseTensorName splits "operation:index". The index of "operation" is 0, and that of "^operation" [ControlIndex].
func ParseTensorName(name string) (op string, index int) {
	if op, ok := strings.CutPrefix(name, "^"); ok {
		return op, ControlIndex
	}
	if colon := strings.LastIndexByte(name, ':'); colon > 0 {
		if index, err := strconv.ParseUint(name[colon+1:], 10, 31); err == nil {
			return name[:colon], int(index)
		}
	}
	return name, 0
}

// ValidName reports whether a GraphDef may give an operation this name: a letter, digit or dot, followed by those and
// any of "_-/>".
func ValidName(name string) bool {
	for i, c := range []byte(name) {
		switch {
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z', c >= '0' && c <= '9', c == '.':
		case i > 0 && strings.IndexByte("_-/>", c) >= 0:
		default:
			return false
		}
	}
	return name != ""
}

// OpDef returns the signature of an op type, which may be a function of the graph. The caller must not change it.
func (g *Graph) OpDef(opType string) (*tfpb.OpDef, error) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.opDef(opType)
}

func (g *Graph) opDef(opType string) (*tfpb.OpDef, error) {
	if def, _ := fnbody.Library(g.library.Function).Signature(opType); def != nil {
		return def, nil
	}
	return nil, opdef.Unknown(opType, g.library.Names()...)
}

// Edits counts the changes made to operations and functions after they were added. Additions do not count, so what was
// compiled from a [Snapshot] holds for as long as the count is the snapshot's. It takes no lock.
func (g *Graph) Edits() uint64 { return g.edits.Load() }

// Snapshot is a graph as it was at one moment. Nothing in it changes, and its user must change nothing in it.
type Snapshot struct {
	Nodes    []*Node // by the IDs of their operations
	Library  *Library
	Versions Versions
	Edits    uint64
}

// Snapshot returns the graph as it is now, in constant time.
func (g *Graph) Snapshot() *Snapshot {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sharedNodes, g.sharedLibrary = len(g.nodes), true
	return &Snapshot{slices.Clip(g.nodes), g.library, g.versions, g.edits.Load()}
}

// Node returns op as it was, or nil if it was added later or belongs to another graph.
func (s *Snapshot) Node(op *Operation) *Node { return nodeOf(s.Nodes, op) }

func nodeOf(nodes []*Node, op *Operation) *Node {
	if op == nil || op.id >= len(nodes) || nodes[op.id].Op != op {
		return nil
	}
	return nodes[op.id]
}

// publish replaces the state of an operation.
func (g *Graph) publish(n *Node) {
	if n.Op.id < g.sharedNodes {
		g.nodes, g.sharedNodes = slices.Clone(g.nodes), 0
	}
	g.nodes[n.Op.id] = n
	n.Op.node.Store(n)
}

// checkOperation checks that op is one of g's.
func (g *Graph) checkOperation(op *Operation) error {
	switch {
	case op == nil || op.graph == nil:
		return invalid("the operation is nil; its constructor may have failed")
	case nodeOf(g.nodes, op) == nil:
		return invalid("%v is not part of this graph", op)
	}
	return nil
}

func (g *Graph) checkTensor(t Tensor) error {
	if err := t.Check(); err != nil {
		return err
	}
	return g.checkOperation(t.Op)
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
