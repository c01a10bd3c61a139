package strings

import (
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// joinCost is the time to join one more part, in nanoseconds.
const joinCost = 15

// newStringJoin joins its inputs element by element. They are scalars or have one shape.
func newStringJoin(n *kernel.Node) (kernel.Func, error) {
	sep := n.String("separator")
	return func(c *kernel.Call) error {
		var dims []int
		ins := make([][]string, c.NumIn())
		for i := range ins {
			switch in := c.In(i); {
			case len(dims) == 0:
				dims = in.Dims()
			case in.Rank() > 0 && !slices.Equal(dims, in.Dims()):
				return args.Invalid("input %d must be a scalar or have shape %v, but has %v", i, dims, in.Shape())
			}
			ins[i] = kernel.In[string](c, i)
		}
		return generate(c, dims, joinCost*len(ins), func(w *worker, i int) (string, error) {
			w.parts = w.parts[:0]
			for _, in := range ins {
				w.parts = append(w.parts, in[min(i, len(in)-1)])
			}
			return w.Join(w.parts, sep)
		})
	}, nil
}

// newReduceJoin joins along axes in the order listed, so the first varies fastest in the result.
func newReduceJoin(n *kernel.Node) (kernel.Func, error) {
	sep, keep := n.String("separator"), n.Bool("keep_dims")
	return func(c *kernel.Call) error {
		in := c.In(0)
		axes, err := args.Indices(c, c.In(1))
		if err != nil {
			return err
		}
		for i := range axes {
			if axes[i], err = shapes.Axis(axes[i], in.Rank()); err != nil {
				return status.Errorf(status.OutOfRange, "reduction_indices: %s", err.Error())
			}
			if slices.Contains(axes[:i], axes[i]) {
				return args.Invalid("reduction_indices lists axis %d twice", axes[i])
			}
		}
		var dims, order []int
		for axis, size := range in.Dims() {
			if !slices.Contains(axes, axis) {
				dims, order = append(dims, size), append(order, axis)
			} else if keep {
				dims = append(dims, 1)
			}
		}
		slices.Reverse(axes)
		parts, err := permuted(c, in, append(order, axes...))
		if err != nil {
			return err
		}
		width := len(parts) / max(shapes.Product(dims), 1)
		return generate(c, dims, joinCost*width+1, func(w *worker, i int) (string, error) {
			return w.Join(parts[i*width:][:width], sep)
		})
	}, nil
}

// permuted returns t's elements with its axes in the given order.
func permuted(c *kernel.Call, t *tensor.Dense, order []int) ([]string, error) {
	if slices.IsSorted(order) || t.Len() == 0 {
		return tensor.MustData[string](t), nil
	}
	var dims, from []int
	strides := shapes.Strides(nil, t.Dims())
	for _, axis := range order {
		dims, from = append(dims, t.Dim(axis)), append(from, strides[axis])
	}
	moved, err := c.Temp(tensor.String, dims...)
	if err != nil {
		return nil, err
	}
	move.Strided(moved, 0, shapes.Strides(nil, dims), t, 0, from, dims)
	return tensor.MustData[string](moved), nil
}

// newSegmentJoin joins the rows of each segment in their order. As in TensorFlow, no separator follows the empty
// strings at a segment's start.
func newSegmentJoin(n *kernel.Node) (kernel.Func, error) {
	sep := n.String("separator")
	return func(c *kernel.Call) error {
		in, rank := c.In(0), c.In(1).Rank()
		count, err := args.Int(c.In(2), "num_segments")
		switch {
		case err != nil:
			return err
		case count < 0:
			return args.Invalid("num_segments is negative: %d", count)
		case rank == 0 || rank > in.Rank() || !slices.Equal(in.Dims()[:rank], c.In(1).Dims()):
			return args.Invalid("segment_ids must have the leading axes of inputs %v, but has shape %v",
				in.Shape(), c.In(1).Shape())
		}
		last, previous, err := chainSegments(c, c.In(1), count)
		if err != nil {
			return err
		}
		data, width := kernel.In[string](c, 0), shapes.Product(in.Dims()[rank:])
		dims := append([]int{count}, in.Dims()[rank:]...)
		return generate(c, dims, joinCost*(len(previous)/max(count, 1)+1), func(w *worker, i int) (string, error) {
			w.parts = w.parts[:0]
			for row := last[i/width]; row > 0; row = previous[row-1] {
				w.parts = append(w.parts, data[(row-1)*width+i%width])
			}
			slices.Reverse(w.parts)
			first := slices.IndexFunc(w.parts, func(s string) bool { return s != "" })
			if first < 0 {
				return "", nil
			}
			return w.Join(w.parts[first:], sep)
		})
	}, nil
}

// chainSegments links the rows of each segment from last to first. Rows count from 1, and 0 ends a chain.
func chainSegments(c *kernel.Call, segmentIDs *tensor.Dense, count int) (last, previous []int, err error) {
	if previous, err = args.Indices(c, segmentIDs); err != nil {
		return nil, nil, err
	}
	if last, err = kernel.Scratch[int](c, count); err != nil {
		return nil, nil, err
	}
	clear(last)
	for row, id := range previous {
		if id < 0 || id >= count {
			return nil, nil, args.Invalid("segment_ids[%d] = %d is not in [0, %d)", row, id, count)
		}
		previous[row], last[id] = last[id], row+1
	}
	return last, previous, nil
}

// ngrams holds the attributes of StringNGrams.
type ngrams struct {
	sep, left, right string
	widths           []int
	pad              int // negative for as much as each width can use
	keepShort        bool
}

// newNGrams joins each window of each row of a ragged tensor, width by width.
func newNGrams(n *kernel.Node) (kernel.Func, error) {
	g := ngrams{
		n.String("separator"), n.String("left_pad"), n.String("right_pad"),
		n.Ints("ngram_widths"), n.Int("pad_width"), n.Bool("preserve_short_sequences"),
	}
	const limit = 1 << 30
	if g.pad > limit || slices.ContainsFunc(g.widths, func(w int) bool { return w <= 0 || w > limit }) {
		return nil, args.Invalid("ngram_widths %v must be in [1, 2³⁰], and pad_width %d at most 2³⁰", g.widths, g.pad)
	}
	return g.run, nil
}

func (g *ngrams) run(c *kernel.Call) error {
	data := kernel.In[string](c, 0)
	splits, err := rowSplits(c, 1, len(data))
	if err != nil {
		return err
	}
	ends, err := kernel.Scratch[int](c, len(splits))
	if err != nil {
		return err
	}
	clear(ends)
	for row := 1; row < len(splits) && len(data) > 0; row++ {
		length, count := splits[row]-splits[row-1], 0
		for _, width := range g.widths {
			count += max(length+2*g.padding(width)-width+1, 0)
		}
		if count == 0 && length > 0 && g.keepShort {
			if count = 1; g.pad < 0 {
				return args.Invalid("pad_width must not be negative to preserve a sequence that has no n-grams")
			}
		}
		ends[row] = ends[row-1] + count
	}
	total := 0
	if len(ends) > 0 {
		total = ends[len(ends)-1]
	}
	err = generate(c, []int{total}, joinCost*slices.Max(append([]int{4}, g.widths...)), func(w *worker, i int) (string, error) {
		row, _ := slices.BinarySearch(ends, i+1)
		return g.join(w, data[splits[row-1]:splits[row]], i-ends[row-1])
	})
	if err != nil {
		return err
	}
	return args.SetInts(c, 1, ends, len(ends))
}

func (g *ngrams) padding(width int) int {
	if g.pad < 0 {
		return width - 1
	}
	return min(g.pad, width-1)
}

// join returns n-gram i of a row.
func (g *ngrams) join(w *worker, row []string, i int) (_ string, err error) {
	start, end := -g.pad, len(row)+g.pad // the whole of a short row, unless a width has the n-gram
	for _, width := range g.widths {
		count := max(len(row)+2*g.padding(width)-width+1, 0)
		if i < count {
			start = i - g.padding(width)
			end = start + width
			break
		}
		i -= count
	}
	if w.parts, err = text.Grow(w.parts[:0], end-start); err != nil {
		return "", err
	}
	for at := start; at < end; at++ {
		switch {
		case at < 0:
			w.parts = append(w.parts, g.left)
		case at < len(row):
			w.parts = append(w.parts, row[at])
		default:
			w.parts = append(w.parts, g.right)
		}
	}
	return w.Join(w.parts, g.sep)
}

// rowSplits reads input i as the boundaries of rows among a number of values. It may be empty.
func rowSplits(c *kernel.Call, i, values int) ([]int, error) {
	if err := args.Rank(c.In(i), "the splits", 1); err != nil {
		return nil, err
	}
	splits, err := args.Indices(c, c.In(i))
	if len(splits) > 0 && (splits[0] != 0 || splits[len(splits)-1] != values || !slices.IsSorted(splits)) {
		return nil, args.Invalid("the splits must rise from 0 to the number of values, %d", values)
	}
	return splits, err
}
