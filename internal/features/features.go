// Package features reads the attributes with which the Example parsing ops describe their outputs, once for their
// kernels and shape functions.
package features

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

// A Group describes the features of an example, or its feature lists. Its outputs are the indices, values and shapes
// of the sparse features, the dense values, perhaps their step counts, and the values and splits of the ragged ones.
type Group struct {
	Sparse, Dense, Ragged []tensor.DType
	// Shapes has the shape of each dense feature or step. Only a plain example's may have an unknown first size.
	Shapes []tensor.Shape
	// The first output of each kind, and the one after the group's last. CountsAt is RaggedAt if there are no counts.
	SparseAt, DenseAt, CountsAt, RaggedAt, End int
}

// Len returns the number of features.
func (g *Group) Len() int { return len(g.Sparse) + len(g.Dense) + len(g.Ragged) }

// names lists a group's attributes. Those that an op lacks read as empty.
type names struct{ sparse, sparseCount, dense, denseCount, shapes, ragged string }

// OfExample describes the outputs of ParseExample, ParseExampleV2 and ParseSingleExample.
func OfExample(a opdef.Attrs) (Group, error) {
	n := names{"sparse_types", "num_sparse", "Tdense", "Ndense", "dense_shapes", "ragged"}
	if a.Has("Nsparse") {
		n.sparseCount = "Nsparse"
	}
	g, err := read(a, n, true)
	g.place(0, 0, 2)
	return g, err
}

// OfSequence describes the outputs of the ops that parse a SequenceExample.
func OfSequence(op string, a opdef.Attrs) (context, lists Group, err error) {
	context, err = read(a, names{
		"context_sparse_types", "Ncontext_sparse", "Tcontext_dense", "Ncontext_dense", "context_dense_shapes",
		"context_ragged",
	}, false)
	if err != nil {
		return context, lists, err
	}
	lists, err = read(a, names{
		"feature_list_sparse_types", "Nfeature_list_sparse", "feature_list_dense_types", "Nfeature_list_dense",
		"feature_list_dense_shapes", "feature_list_ragged",
	}, false)
	counts := len(lists.Dense)
	if op == "ParseSingleSequenceExample" {
		counts = 0
	}
	context.place(0, 0, 2)
	lists.place(context.End, counts, 3)
	return context, lists, err
}

func (g *Group) place(first, counts, raggedParts int) {
	g.SparseAt = first
	g.DenseAt = g.SparseAt + 3*len(g.Sparse)
	g.CountsAt = g.DenseAt + len(g.Dense)
	g.RaggedAt = g.CountsAt + counts
	g.End = g.RaggedAt + raggedParts*len(g.Ragged)
}

func read(a opdef.Attrs, n names, variableLength bool) (Group, error) {
	g := Group{
		Sparse: a.Types(n.sparse), Dense: a.Types(n.dense), Ragged: a.Types(n.ragged + "_value_types"),
		Shapes: a.Shapes(n.shapes),
	}
	switch {
	case a.Int(n.sparseCount) != len(g.Sparse):
		return g, args.Invalid("%s must be the length of %s, %d", n.sparseCount, n.sparse, len(g.Sparse))
	case a.Has(n.denseCount) && a.Int(n.denseCount) != len(g.Dense):
		return g, args.Invalid("%s must be the length of %s, %d", n.denseCount, n.dense, len(g.Dense))
	case len(g.Shapes) != len(g.Dense):
		return g, args.Invalid("%s must have the length of %s, %d", n.shapes, n.dense, len(g.Dense))
	case len(a.Types(n.ragged+"_split_types")) != len(g.Ragged):
		return g, args.Invalid("%s_split_types must have the length of %[1]s_value_types, %d", n.ragged, len(g.Ragged))
	}
	for i, shape := range g.Shapes {
		if block, ok := Block(shape); ok && variableLength {
			shape = block
		}
		if shape.Len() < 0 {
			return g, args.Invalid("%s[%d] = %v must be known and of a possible size", n.shapes, i, g.Shapes[i])
		}
	}
	return g, nil
}

// Block returns the shape without its first axis, and whether that axis has a variable length.
func Block(shape tensor.Shape) (tensor.Shape, bool) {
	if shape.Rank() < 1 || shape.Dim(0) >= 0 {
		return shape, false
	}
	return tensor.ShapeOf(shape.Dims()[1:]...), true
}
