package lower

import (
	"slices"

	"github.com/weft/weft/tensor"
)

func addTrees(t table) {
	t.add(qualified(mlDomain, "TreeEnsemble"), treeEnsemble)
	t.add(qualified(mlDomain, "TreeEnsembleRegressor"), treeRegressor)
	t[qualified(mlDomain, "TreeEnsembleClassifier")] = treeClassifier
}

// The comparisons of a branch, numbered as TreeEnsemble does.
const (
	branchAtMost = iota
	branchLess
	branchAtLeast
	branchGreater
	branchEqual
	branchDiffers
	branchMember
)

// A forest has a slice for each property of its nodes. A leaf is a node that leads to itself.
type forest struct {
	roots                              []int
	features, modes, yes, no, yesIfNaN []int
	splits                             *value
	// members lists the values of all branchMember nodes, and owners the node of each.
	members *value
	owners  []int
	// Each vote adds a weight to a target if its leaf is reached.
	voteLeaves, voteTargets []int
	voteWeights             *value
}

// depth checks that every path ends at a leaf, and returns the length of the longest.
func (f *forest) depth() int {
	count := len(f.yes)
	for _, nodes := range [][]int{f.roots, f.yes, f.no, f.voteLeaves} {
		if len(nodes) > 0 && (slices.Min(nodes) < 0 || slices.Max(nodes) >= count) {
			invalid("a tree refers to a node that does not exist")
		}
	}
	parents := make([]int, count)
	children := func(node int) []int {
		if f.yes[node] == node && f.no[node] == node {
			return nil
		}
		return []int{f.yes[node], f.no[node]}
	}
	for node := range count {
		for _, child := range children(node) {
			parents[child]++
		}
	}
	depth, level := -1, slices.DeleteFunc(upTo(count), func(node int) bool { return parents[node] > 0 })
	for ; len(level) > 0; depth++ {
		var next []int
		for _, node := range level {
			for _, child := range children(node) {
				if parents[child]--; parents[child] == 0 {
					next = append(next, child)
				}
			}
		}
		level = next
	}
	if !allEqual(parents, 0) {
		invalid("a tree has a cycle")
	}
	return depth
}

// descend returns the leaf that each row of x reaches in each tree. All go down one level at a time.
func (f *forest) descend(x *value) *value {
	b := x.b
	features, modes, yes, no := b.integers(f.features), b.integers(f.modes), b.integers(f.yes), b.integers(f.no)
	splits, yesIfNaN := f.splits.cast(x.dtype()), b.integers(f.yesIfNaN).differs(0)
	start := b.integers(f.roots).broadcastTo(b.vector(x.dim(0), len(f.roots)))
	return b.repeat(b.integer(f.depth()), []*value{start}, func(_ *value, vars []*value) []*value {
		at := vars[0]
		feature := b.op("GatherV2", x, features.take(0, at), 1, attrs{"batch_dims": 1})
		taken := feature.differs(feature).and(yesIfNaN.take(0, at))
		for mode, opType := range []string{"LessEqual", "Less", "GreaterEqual", "Greater", "Equal", "NotEqual"} {
			if slices.Contains(f.modes, mode) {
				taken = taken.or(modes.take(0, at).equal(mode).and(feature.binary(opType, splits.take(0, at))))
			}
		}
		if len(f.owners) > 0 {
			listed := feature.unsqueeze(2).equal(f.members.cast(x.dtype())).and(at.unsqueeze(2).equal(b.integers(f.owners)))
			taken = taken.or(listed.reduce("Any", false, 2))
		}
		return []*value{taken.choose(yes.take(0, at), no.take(0, at))}
	})[0]
}

// scores returns, for each row of the node's input and each target, the aggregate of the votes of its leaves.
func (n *node) scores(f *forest, targets int, aggregate string) *value {
	if len(f.voteTargets) != len(f.voteLeaves) || f.voteWeights.size(0) != len(f.voteLeaves) ||
		slices.ContainsFunc(f.voteTargets, func(target int) bool { return target < 0 || target >= targets }) {
		invalid("the leaves must each have a weight, and a target below %d", targets)
	}
	x := asBatch(n.in(0)).real().settled()
	leaves := f.descend(x)
	cells := n.integers(f.voteLeaves).mul(targets).add(n.integers(f.voteTargets))
	perLeaf := func(opType string, votes *value) *value {
		table := n.op("UnsortedSegment"+opType, votes, cells, len(f.yes)*targets).reshape(len(f.yes), targets)
		return table.take(0, leaves).reduce(opType, false, 1)
	}
	weights := f.voteWeights.cast(x.dtype())
	switch aggregate {
	case "SUM":
		return perLeaf("Sum", weights)
	case "AVERAGE":
		return perLeaf("Sum", weights).div(len(f.roots))
	}
	opType := "Max"
	if aggregate == "MIN" {
		opType = "Min"
	}
	return perLeaf("Sum", n.op("OnesLike", weights)).greater(0).choose(perLeaf(opType, weights), 0)
}

func treeEnsemble(n *node) *value {
	f := &forest{roots: n.ints("tree_roots"), features: n.ints("nodes_featureids"), voteTargets: n.ints("leaf_targetids")}
	count, leaves := len(f.features), len(f.voteTargets)
	f.voteLeaves, f.voteWeights = span(count, count+leaves), n.tensor("leaf_weights").flat()
	successors := func(side string) []int {
		next, isLeaf := n.intsOr("nodes_"+side+"nodeids", count, 0), n.intsOr("nodes_"+side+"leafs", count, 0)
		for i := range next {
			if isLeaf[i] != 0 {
				next[i] += count
			}
		}
		return append(next, f.voteLeaves...)
	}
	f.yes, f.no = successors("true"), successors("false")
	modes, _ := n.tensor("nodes_modes").ints()
	if len(modes) != count {
		invalid("there are %d modes for %d nodes", len(modes), count)
	}
	if slices.Contains(modes, branchMember) {
		f.members = n.tensor("membership_values").flat()
		f.owners = memberOwners(f.members.dense, modes)
	}
	padding := make([]int, leaves)
	f.features, f.modes = append(f.features, padding...), append(modes, padding...)
	f.yesIfNaN = append(n.intsOr("nodes_missing_value_tracks_true", count, 0), padding...)
	f.splits = n.tensor("nodes_splits").flat().fitted(n.integer(count + leaves))
	aggregates, transforms := []string{"AVERAGE", "SUM", "MIN", "MAX"}, postTransforms()
	scores := n.scores(f, n.positive("n_targets"), aggregates[resolve(n.int("aggregate_function", 1), len(aggregates))])
	return transformScores(scores, transforms[resolve(n.int("post_transform", 0), len(transforms))]).cast(n.in(0).dtype())
}

// memberOwners returns the node of each member value. A NaN ends the values of each branchMember node.
func memberOwners(members *tensor.Dense, modes []int) []int {
	nodes := slices.DeleteFunc(upTo(len(modes)), func(node int) bool { return modes[node] != branchMember })
	return each(upTo(members.Len()), func(i int) int {
		if len(nodes) == 0 {
			invalid("membership_values has more sets than there are nodes that test one")
		}
		owner := nodes[0]
		if isNaN(members.At(i)) {
			nodes = nodes[1:]
		}
		return owner
	})
}

func isNaN(element any) bool {
	if half, ok := element.(tensor.F16); ok {
		element = half.Float32()
	}
	same := element
	return element != same
}

// reals returns a float vector that version 3 of the tree operators may also give as a tensor.
func (n *node) reals(name string) *value {
	if n.has(name + "_as_tensor") {
		return n.tensor(name + "_as_tensor").flat()
	}
	return n.floatVector(name)
}

// numberedForest reads trees whose nodes are named by tree and number. The attributes of the votes begin with prefix.
func (n *node) numberedForest(prefix string) *forest {
	type id struct{ tree, node int }
	trees := n.ints("nodes_treeids")
	count := len(trees)
	positions := map[id]int{}
	f := &forest{
		features: n.intsOr("nodes_featureids", count, 0), yesIfNaN: n.intsOr("nodes_missing_value_tracks_true", count, 0),
		splits: n.reals("nodes_values"), voteTargets: n.ints(prefix + "_ids"), voteWeights: n.reals(prefix + "_weights"),
	}
	for i, node := range n.intsOr("nodes_nodeids", count, 0) {
		if positions[id{trees[i], node}] = i + 1; i == 0 || trees[i] != trees[i-1] {
			f.roots = append(f.roots, i)
		}
	}
	locate := func(trees []int, name string) []int {
		nodes := n.intsOr(name, len(trees), 0)
		return each(upTo(len(trees)), func(i int) int { return positions[id{trees[i], nodes[i]}] - 1 })
	}
	f.yes, f.no = locate(trees, "nodes_truenodeids"), locate(trees, "nodes_falsenodeids")
	f.voteLeaves = locate(n.ints(prefix+"_treeids"), prefix+"_nodeids")
	modes := n.texts("nodes_modes")
	if len(modes) != count {
		invalid("there are %d modes for %d nodes", len(modes), count)
	}
	for i, name := range modes {
		mode := slices.Index([]string{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"}, name)
		if name == "LEAF" {
			f.features[i], f.yes[i], f.no[i] = 0, i, i
		} else if mode < 0 {
			invalid("%q is not the mode of a node", name)
		}
		f.modes = append(f.modes, mode)
	}
	return f
}

func (n *node) addBaseValues(scores *value) *value {
	if base := n.reals("base_values"); base.size(0) > 0 {
		scores = scores.add(base.cast(scores.dtype()))
	}
	return scores.float32()
}

func treeRegressor(n *node) *value {
	aggregate := n.choice("aggregate_function", "SUM", "AVERAGE", "MIN", "MAX")
	return n.postTransform(n.addBaseValues(n.scores(n.numberedForest("target"), n.positive("n_targets"), aggregate)))
}

func treeClassifier(n *node) []*value {
	f, labels := n.numberedForest("class"), n.column("classlabels")
	if labels.size(0) != 2 || len(f.voteTargets) == 0 || !allEqual(f.voteTargets, f.voteTargets[0]) {
		return n.classify(labels, n.addBaseValues(n.scores(f, labels.size(0), "SUM")))
	}
	// The leaves score only the second of two classes: with its probability if no weight is negative, else its margin.
	clear(f.voteTargets)
	score := n.addBaseValues(n.scores(f, 1, "SUM")).slice(1, -1, end)
	other := score.neg()
	if n.text("post_transform", "NONE") == "NONE" {
		other = f.voteWeights.atLeast(0).reduce("All", false, 0).choose(score.from(1), other)
	}
	return n.classify(labels, concat(1, other, score))
}
