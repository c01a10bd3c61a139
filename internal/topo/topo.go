// Package topo orders the nodes of a graph so that each follows those it depends on.
package topo

import (
	"container/heap"
	"slices"
	"strconv"
	"strings"
)

// Edge says that node From must come before node To.
type Edge struct{ From, To int32 }

// IsBackEdge reports whether a data edge between operations of the given types closes a loop, and so has no say in the
// order.
func IsBackEdge(from, to string) bool {
	return (from == "NextIteration" || from == "RefNextIteration") && IsMerge(to)
}

// IsMerge reports whether operations of the given type run as soon as one input is there.
func IsMerge(op string) bool { return op == "Merge" || op == "RefMerge" || op == "_XlaMerge" }

// Sort orders the nodes 0 to n-1. Of the nodes that are ready it always takes the lowest, so an order that is already
// right is kept. If there is no order it returns the nodes of one cycle, each feeding the next.
func Sort(n int, edges []Edge) (order, cycle []int) {
	order = make([]int, 0, n)
	if !slices.ContainsFunc(edges, func(e Edge) bool { return e.From >= e.To }) {
		for i := range n {
			order = append(order, i)
		}
		return order, nil
	}
	// The edges that leave a node form a list through next, by their position plus one.
	first, next, waiting := make([]int, n), make([]int, len(edges)), make([]int, n)
	for i, e := range edges {
		next[i], first[e.From] = first[e.From], i+1
		waiting[e.To]++
	}
	var ready minHeap
	for i, count := range waiting {
		if count == 0 {
			ready = append(ready, i)
		}
	}
	for len(ready) > 0 {
		node := heap.Pop(&ready).(int)
		order = append(order, node)
		for i := first[node]; i > 0; i = next[i-1] {
			to := int(edges[i-1].To)
			if waiting[to]--; waiting[to] == 0 {
				heap.Push(&ready, to)
			}
		}
	}
	if len(order) < n {
		return nil, findCycle(edges, waiting)
	}
	return order, nil
}

// findCycle walks backwards among the nodes that still wait, each of which waits for another.
func findCycle(edges []Edge, waiting []int) []int {
	before := make([]int, len(waiting))
	node := 0
	for _, e := range edges {
		if waiting[e.From] > 0 {
			node = int(e.To)
			before[node] = int(e.From)
		}
	}
	for range waiting {
		node = before[node]
	}
	cycle := []int{node}
	for i := before[node]; i != node; i = before[i] {
		cycle = append(cycle, i)
	}
	slices.Reverse(cycle)
	lowest := slices.Index(cycle, slices.Min(cycle))
	return slices.Concat(cycle[lowest:], cycle[:lowest])
}

// Describe writes a cycle as "a" → "b" → "a", leaving out the middle of a long one.
func Describe(cycle []int, name func(int) string) string {
	const shown = 8
	var parts []string
	for _, node := range cycle[:min(len(cycle), shown)] {
		parts = append(parts, strconv.Quote(name(node)))
	}
	if len(cycle) > shown {
		parts = append(parts, "("+strconv.Itoa(len(cycle)-shown)+" more)")
	}
	return strings.Join(append(parts, parts[0]), " → ")
}

type minHeap []int

func (h minHeap) Len() int           { return len(h) }
func (h minHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h minHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *minHeap) Push(x any)        { *h = append(*h, x.(int)) }

func (h *minHeap) Pop() any {
	last := len(*h) - 1
	x := (*h)[last]
	*h = (*h)[:last]
	return x
}
