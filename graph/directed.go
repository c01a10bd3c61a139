package graph

import (
	"slices"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
)

// Vertex is an operation as a node of the view that [Graph.Directed] returns.
type Vertex struct{ Op *Operation }

// ID returns the operation's ID.
func (v Vertex) ID() int64 { return int64(v.Op.id) }

// Directed returns a view of the graph as it is now, for gonum's algorithms. Its nodes are of type [Vertex], and it has
// an edge wherever one operation feeds or controls another.
func (g *Graph) Directed() gonum.Directed {
	nodes := g.Snapshot().Nodes
	d := &directed{nodes, make([][]int, len(nodes)), make([][]int, len(nodes))}
	for to, n := range nodes {
		for from := range n.sources {
			if next := d.from[from.Op.id]; len(next) == 0 || next[len(next)-1] != to {
				d.from[from.Op.id] = append(next, to)
				d.to[to] = append(d.to[to], from.Op.id)
			}
		}
	}
	return d
}

type directed struct {
	nodes []*Node
	from  [][]int // sorted
	to    [][]int
}

func (d *directed) has(id int64) bool { return id >= 0 && id < int64(len(d.nodes)) }

func (d *directed) Node(id int64) gonum.Node {
	if !d.has(id) {
		return nil
	}
	return Vertex{d.nodes[id].Op}
}

func (d *directed) Nodes() gonum.Nodes {
	return iterator.NewImplicitNodes(0, len(d.nodes), func(id int) gonum.Node { return d.Node(int64(id)) })
}

func (d *directed) From(id int64) gonum.Nodes { return d.neighbours(d.from, id) }
func (d *directed) To(id int64) gonum.Nodes   { return d.neighbours(d.to, id) }

func (d *directed) neighbours(lists [][]int, id int64) gonum.Nodes {
	if !d.has(id) || len(lists[id]) == 0 {
		return gonum.Empty
	}
	ids := lists[id]
	return iterator.NewImplicitNodes(0, len(ids), func(i int) gonum.Node { return d.Node(int64(ids[i])) })
}

func (d *directed) HasEdgeFromTo(u, v int64) bool {
	if !d.has(u) || !d.has(v) {
		return false
	}
	_, found := slices.BinarySearch(d.from[u], int(v))
	return found
}

func (d *directed) HasEdgeBetween(u, v int64) bool {
	return d.HasEdgeFromTo(u, v) || d.HasEdgeFromTo(v, u)
}

func (d *directed) Edge(u, v int64) gonum.Edge {
	if !d.HasEdgeFromTo(u, v) {
		return nil
	}
	return edge{d.Node(u), d.Node(v)}
}

type edge struct{ from, to gonum.Node }

func (e edge) From() gonum.Node         { return e.from }
func (e edge) To() gonum.Node           { return e.to }
func (e edge) ReversedEdge() gonum.Edge { return edge{e.to, e.from} }
