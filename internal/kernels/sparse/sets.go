package sparse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A family is a tensor whose last axis holds sets.
type family struct {
	values *tensor.Dense
	sets   []int // the set of each value, as an offset in shape
	shape  []int // without the last axis
}

func denseFamily(c *kernel.Call, t *tensor.Dense) (family, error) {
	if err := args.MinRank(t, "a tensor of sets", 2); err != nil {
		return family{}, err
	}
	sets, err := kernel.Scratch[int](c, t.Len())
	for i, width := 0, t.Dim(-1); i < len(sets); i++ {
		sets[i] = i / width
	}
	return family{t, sets, t.Dims()[:t.Rank()-1]}, err
}

func sparseFamily(c *kernel.Call, i int, validate bool) (family, error) {
	x, err := readCOO(c, i)
	if err != nil {
		return family{}, err
	}
	if _, err = tensor.Count(x.shape); err != nil || x.rank < 2 {
		return family{}, cmp.Or(err, args.Invalid("a tensor of sets must have rank 2 or more, but has shape %v", x.shape))
	}
	if validate {
		err = x.checkCanonical(x.shape)
	} else if err = x.checkBounds(x.shape); err != nil {
		err = status.Errorf(status.Internal, "%s", err.Error())
	}
	if err != nil {
		return family{}, err
	}
	shape := x.shape[:x.rank-1]
	sets, err := x.offsets(c, shapes.Strides(nil, shape))
	return family{x.values, sets, shape}, err
}

// members sorts the values by set and then by value, and finds the runs that agree in both.
func (f family) members(c *kernel.Call) (order, starts []int, err error) {
	var compare func(i, j int) int
	if f.values.DType() == tensor.String {
		compare = memberOrder(f.sets, tensor.MustData[string](f.values))
	} else {
		values, err := args.Indices(c, f.values)
		if err != nil {
			return nil, nil, err
		}
		compare = memberOrder(f.sets, values)
	}
	if order, err = sortedOrder(c, len(f.sets), compare); err != nil {
		return nil, nil, err
	}
	starts, err = runs(c, len(order), func(i, j int) bool { return compare(order[i], order[j]) == 0 })
	return order, starts, err
}

func memberOrder[T cmp.Ordered](sets []int, values []T) func(i, j int) int {
	return func(i, j int) int {
		if sets[i] != sets[j] {
			return cmp.Compare(sets[i], sets[j])
		}
		return cmp.Compare(values[i], values[j])
	}
}

// newSetSize counts the distinct values of each set.
func newSetSize(n *kernel.Node) (kernel.Func, error) {
	validate := n.Bool("validate_indices")
	return func(c *kernel.Call) error {
		f, err := sparseFamily(c, 0, validate)
		if err != nil {
			return err
		}
		order, starts, membersErr := f.members(c)
		sizes, err := kernel.Zeros[int32](c, 0, f.shape...)
		if err = cmp.Or(membersErr, err); err != nil {
			return err
		}
		for _, start := range starts[:len(starts)-1] {
			sizes[f.sets[order[start]]]++
		}
		return nil
	}, nil
}

// newSetOperation combines two tensors set by set, into a sparse tensor whose sets are sorted.
func newSetOperation(n *kernel.Node) (kernel.Func, error) {
	var keep func(inA, inB bool) bool
	switch name := n.String("set_operation"); strings.ToLower(name) {
	case "a-b":
		keep = func(_, inB bool) bool { return !inB }
	case "b-a":
		keep = func(inA, _ bool) bool { return !inA }
	case "intersection":
		keep = func(inA, inB bool) bool { return inA && inB }
	case "union":
		keep = func(_, _ bool) bool { return true }
	default:
		return nil, args.Invalid(`set_operation must be "a-b", "b-a", "intersection" or "union", not %q`, name)
	}
	validate, sparseA, sparseB := n.Bool("validate_indices"), len(n.Inputs) == 6, len(n.Inputs) > 2
	read := func(c *kernel.Call, sparse bool, first, last int) (family, error) {
		if sparse {
			return sparseFamily(c, first, validate)
		}
		return denseFamily(c, c.In(last))
	}
	return func(c *kernel.Call) error {
		a, aErr := read(c, sparseA, 0, 0)
		b, bErr := read(c, sparseB, c.NumIn()-3, 1)
		if err := cmp.Or(status.Wrapf(aErr, "set1"), status.Wrapf(bErr, "set2")); err != nil {
			return err
		}
		if !slices.Equal(a.shape, b.shape) {
			return args.Invalid("the shapes differ before their last axes: %v and %v", a.shape, b.shape)
		}
		return combineSets(c, a, b, keep)
	}, nil
}

func combineSets(c *kernel.Call, a, b family, keep func(inA, inB bool) bool) error {
	values, valuesErr := joined(c, a.values.DType(), a.values, b.values)
	sets, err := kernel.Scratch[int](c, len(a.sets)+len(b.sets))
	if err = cmp.Or(valuesErr, err); err != nil {
		return err
	}
	copy(sets[copy(sets, a.sets):], b.sets)
	order, starts, err := family{values, sets, a.shape}.members(c)
	if err != nil {
		return err
	}
	// The sort is stable, so a run begins with a's copies of the member and ends with b's.
	kept := order[:0]
	for r := range len(starts) - 1 {
		if first, last := order[starts[r]], order[starts[r+1]-1]; keep(first < len(a.sets), last >= len(a.sets)) {
			kept = append(kept, first)
		}
	}
	x, err := newCoordinates(c, len(kept), len(a.shape)+1)
	if err != nil {
		return err
	}
	size, largest := 0, 0
	for k, i := range kept {
		if k > 0 && sets[kept[k-1]] != sets[i] {
			size = 0
		}
		unravel(x.at(k), sets[i], a.shape)
		x.at(k)[len(a.shape)] = size
		size++
		largest = max(largest, size)
	}
	flat, err := c.Out(1, len(kept))
	if err != nil {
		return err
	}
	move.Gather(flat, 0, values, 0, kept, 1)
	return cmp.Or(x.set(c, 0), setVector(c, 2, append(slices.Clone(a.shape), largest)))
}
