package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// maxClusterDepth bounds the nesting of scopes in DOT.
const maxClusterDepth = 16

// dotLabel returns lines as a quoted label in which no character has a meaning.
func dotLabel(lines ...string) string {
	var b strings.Builder
	for i, line := range slices.DeleteFunc(lines, func(line string) bool { return line == "" }) {
		if i > 0 {
			b.WriteString(`\n`)
		}
		for _, r := range line {
			switch {
			case r == '"' || r == '\\':
				b.WriteString(`\` + string(r))
			case r == '&':
				b.WriteString("&amp;")
			case unicode.IsGraphic(r):
				b.WriteRune(r)
			default:
				b.WriteRune(unicode.ReplacementChar)
			}
		}
	}
	return `"` + b.String() + `"`
}

// WriteDOT writes a graph for Graphviz, with a cluster for each scope and dashed control edges.
func WriteDOT(w io.Writer, g *Graph) error {
	var b strings.Builder
	fmt.Fprintf(&b, "digraph {\nlabel=%s;\nnode [shape=box, style=rounded];\n", dotLabel(g.Title))
	paths, order := make([][]string, len(g.Nodes)), make([]int, len(g.Nodes))
	for i, n := range g.Nodes {
		paths[i], order[i] = strings.SplitN(n.Name, "/", maxClusterDepth+1), i
	}
	slices.SortStableFunc(order, func(i, j int) int { return slices.Compare(paths[i], paths[j]) })
	var open []string
	for _, i := range order {
		n, scopes := g.Nodes[i], paths[i][:len(paths[i])-1]
		for len(open) > len(scopes) || !slices.Equal(open, scopes[:len(open)]) {
			open = open[:len(open)-1]
			b.WriteString("}\n")
		}
		for _, scope := range scopes[len(open):] {
			open = append(open, scope)
			fmt.Fprintf(&b, "subgraph cluster_%d_%d {\nlabel=%s;\n", i, len(open), dotLabel(scope))
		}
		took := ""
		if n.Time > 0 {
			took = n.Time.String()
		}
		fmt.Fprintf(&b, "n%d [label=%s];\n", i, dotLabel(paths[i][len(scopes)], n.Op, n.Device, took))
	}
	b.WriteString(strings.Repeat("}\n", len(open)))
	for i, n := range g.Nodes {
		for _, in := range n.Inputs {
			fmt.Fprintf(&b, "n%d -> n%d [label=%s];\n", in[0], i, dotLabel(g.Nodes[in[0]].Outputs[in[1]]))
		}
		for _, from := range n.Control {
			fmt.Fprintf(&b, "n%d -> n%d [style=dashed];\n", from, i)
		}
	}
	_, err := io.WriteString(w, b.String()+"}\n")
	return err
}
