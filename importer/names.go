package importer

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/graph"
)

// namespace is a set of names, together with the scopes that they lie in: "a/b/c" takes "a" and "a/b" too.
type namespace map[string]bool

// maxScopeLength keeps a long name with many slashes from taking quadratic time. Longer scopes are not recorded.
const maxScopeLength = 1 << 10

func newNamespace(names iter.Seq[string]) namespace {
	taken := namespace{}
	for name := range names {
		for name != "" && !taken[name] {
			taken[name] = true
			name = name[:max(strings.LastIndexByte(name[:min(len(name), maxScopeLength)], '/'), 0)]
		}
	}
	return taken
}

// chooseNames decides what each node is called in the graph.
func (im *importer) chooseNames(tx *graph.Tx) error {
	inGraph := newNamespace(tx.Names())
	var inDef namespace
	unique := func(name string) string {
		if inDef == nil {
			inDef = newNamespace(maps.Keys(im.position))
		}
		for i := 1; ; i++ {
			if next := name + "_" + strconv.Itoa(i); !inGraph[next] && !inDef[next] {
				return next
			}
		}
	}
	if prefix := strings.TrimSuffix(im.Prefix, "/"); im.Prefix != "" {
		if !graph.ValidName(prefix) {
			return invalid("the prefix %q would give invalid names", im.Prefix)
		}
		if im.UniquifyPrefix && inGraph[prefix] {
			prefix = unique(prefix)
		}
		im.Prefix, inDef = prefix+"/", nil
	}
	im.names = make([]string, len(im.def.GetNode()))
	for i, n := range im.def.GetNode() {
		im.names[i] = im.Prefix + n.Name
	}
	for i, name := range im.names {
		switch {
		case !inGraph[name]:
		case im.UniquifyNames:
			if inDef == nil {
				inDef = newNamespace(slices.Values(im.names))
			}
			im.names[i] = unique(name)
		case im.Prefix == "" || tx.Operation(name) != nil:
			return invalid("the graph already uses the name %q; import with a prefix, or with unique names", name)
		}
	}
	return nil
}

// renameGroups rewrites the value of a colocation attribute for the names that chooseNames gave.
func (im *importer) renameGroups(groups []string) []string {
	for i, group := range groups {
		name, ok := strings.CutPrefix(group, graph.ColocationPrefix)
		if node, imported := im.position[name]; ok && imported {
			groups[i] = graph.ColocationPrefix + im.names[node]
		} else if ok {
			groups[i] = graph.ColocationPrefix + im.Prefix + name
		}
	}
	return groups
}
