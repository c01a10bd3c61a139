package math

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A ranker fills keys with integers that are ordered as the elements of x[from:] are, so that selection is compiled
// once for all dtypes. NaN ranks above every number.
type ranker func(keys []int64, x *tensor.Dense, from int)

func rankIntegers[T num.Integer](keys []int64, x *tensor.Dense, from int) {
	var flip int64
	if x.DType() == tensor.Uint64 {
		flip = math.MinInt64
	}
	for i, v := range tensor.MustData[T](x)[from:][:len(keys)] {
		keys[i] = int64(v) ^ flip
	}
}

func rankFloats[T num.Float](keys []int64, x *tensor.Dense, from int) {
	const infinity = 0x7ff << 52
	for i, v := range tensor.MustData[T](x)[from:][:len(keys)] {
		bits := int64(math.Float64bits(float64(v)))
		magnitude, sign := bits&math.MaxInt64, bits>>63
		keys[i] = magnitude ^ sign - sign
		if magnitude > infinity {
			keys[i] = math.MaxInt64
		}
	}
}

// A ranking orders the positions of a row: by falling key, and among equal keys by rising position.
type ranking []int64

func (r ranking) compare(i, j int) int {
	if r[i] != r[j] {
		return cmp.Compare(r[j], r[i])
	}
	return i - j
}

// sift restores a heap, whose root ranks last, below position at.
func (r ranking) sift(heap []int, at int) {
	moving := heap[at]
	for child := 2*at + 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && r.compare(heap[child+1], heap[child]) > 0 {
			child++
		}
		if r.compare(heap[child], moving) < 0 {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = moving
}

// replaceRoot pops the heap, then pushes position i.
func (r ranking) replaceRoot(heap []int, i int) {
	at := len(heap) - 1
	if at > 0 {
		heap[0] = heap[at]
		r.sift(heap[:at], 0)
	}
	for ; at > 0 && r.compare(i, heap[(at-1)/2]) > 0; at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at] = i
}

// best returns the k first positions, using room, which has k+1 elements. They are a heap whose root ranks last, or
// in their own order if k is the whole row. The heap is built as TensorFlow's, since unsorted results expose it.
func (r ranking) best(team *par.Team, room []int, k int) []int {
	for i := range team.Each(len(room), 1) {
		room[i] = i
	}
	heap := room[:k]
	if k == len(r) {
		return heap
	}
	for i := range team.Each((k+1)/2, 16) {
		r.sift(room, (k-1)/2-i)
	}
	heap[0] = room[k]
	r.sift(heap, 0)
	for lo, hi := range team.Spans(len(r)) {
		for i, bar := max(lo, k+1), r[heap[0]]; i < hi; i++ {
			if r[i] > bar {
				r.replaceRoot(heap, i)
				bar = r[heap[0]]
			}
		}
	}
	return heap
}

// A selection finds the k first elements of each row of a tensor.
type selection struct {
	rank       ranker
	k          int
	descending bool
}

// run calls found with the ranking of each row and its best positions, as ranking.best leaves them.
func (s selection) run(c *kernel.Call, x *tensor.Dense, found func(row int, r ranking, best []int)) error {
	n, team := x.Dim(-1), table.Team(c)
	keys, err := kernel.Scratch[int64](c, c.Workers(), n)
	if err != nil {
		return err
	}
	rooms, err := kernel.Scratch[int](c, c.Workers(), s.k+1)
	if err != nil {
		return err
	}
	return c.Parallel(x.Len()/n, 2*n+100*s.k, func(worker, lo, hi int) {
		r, room := ranking(keys[worker*n:][:n]), rooms[worker*(s.k+1):][:s.k+1]
		for row := lo; row < hi; row++ {
			for from, to := range team.Spans(n) {
				s.rank(r[from:to], x, row*n+from)
				for i := from; i < to && !s.descending; i++ {
					r[i] = ^r[i]
				}
			}
			found(row, r, r.best(team, room, s.k))
		}
	})
}

// newTopK finds the k largest elements of each row. Of equal ones, the earlier comes first.
func (rank ranker) newTopK(n *kernel.Node) (kernel.Func, error) {
	fixed, sorted := n.Int("k"), n.Bool("sorted")
	return func(c *kernel.Call) (err error) {
		k := fixed
		if c.NumIn() > 1 {
			if k, err = sizeInput(c.In(1), "k"); err != nil {
				return err
			}
		}
		return selection{rank: rank, k: k, descending: true}.top(c, sorted)
	}, nil
}

// newApproxTopK is exact, which meets any recall target.
func (rank ranker) newApproxTopK(n *kernel.Node) (kernel.Func, error) {
	s, axis := selection{rank: rank, k: n.Int("k"), descending: n.Bool("is_max_k")}, n.Int("reduction_dimension")
	return func(c *kernel.Call) error {
		if axis != -1 && axis != c.In(0).Rank()-1 {
			return args.Invalid("reduction_dimension must be the last axis, but is %d", axis)
		}
		return s.top(c, true)
	}, nil
}

func (s selection) top(c *kernel.Call, sorted bool) error {
	x := c.In(0)
	if x.Rank() == 0 || x.Dim(-1) < s.k {
		return args.Invalid("k is %d, so the input must have rows at least that long, but has shape %v", s.k, x.Shape())
	}
	dims := slices.Clone(x.Dims())
	dims[len(dims)-1] = s.k
	values, err := c.Out(0, dims...)
	if err != nil {
		return err
	}
	indices, err := c.Out(1, dims...)
	if err != nil || indices.Len() == 0 {
		return err
	}
	positions, err := kernel.Scratch[int](c, indices.Len())
	if err != nil {
		return err
	}
	err = s.run(c, x, func(row int, r ranking, best []int) {
		if sorted || s.k == len(r) {
			par.Sort(table.Team(c), best, r.compare)
		}
		copy(positions[row*s.k:], best)
		move.Gather(values, row*s.k, x, row*len(r), best, 1)
	})
	if err == nil {
		storeIndices(indices, positions)
	}
	return err
}

// newNthElement finds the element of each row that sorting would put at position n.
func (rank ranker) newNthElement(node *kernel.Node) (kernel.Func, error) {
	reverse := node.Bool("reverse")
	return func(c *kernel.Call) error {
		x := c.In(0)
		n, err := sizeInput(c.In(1), "n")
		if err != nil {
			return err
		}
		if x.Rank() == 0 || x.Dim(-1) <= n {
			return args.Invalid("n is %d, so the input must have longer rows, but has shape %v", n, x.Shape())
		}
		out, err := c.Out(0, x.Dims()[:x.Rank()-1]...)
		if err != nil || out.Len() == 0 {
			return err
		}
		s := selection{rank: rank, k: n + 1, descending: reverse}
		if fromEnd := x.Dim(-1) - n; fromEnd < s.k {
			s.k, s.descending = fromEnd, !reverse
		}
		return s.run(c, x, func(row int, r ranking, best []int) { move.Copy(out, row, x, row*len(r)+best[0], 1) })
	}, nil
}

// newInTopK tells whether fewer than k predictions of each row exceed its target's. A target out of range, or a
// prediction that is not finite, makes the answer false.
func newInTopK(n *kernel.Node) (kernel.Func, error) {
	fixed := n.Int("k")
	return func(c *kernel.Call) (err error) {
		k := fixed
		if c.NumIn() > 2 {
			k, err = args.Int(c.In(2), "k")
		}
		if err := cmp.Or(err, args.Rank(c.In(0), "predictions", 2)); err != nil {
			return err
		}
		targets, err := args.Indices(c, c.In(1))
		if err := cmp.Or(err, args.Dims(c.In(1), "targets", c.In(0).Dim(0))); err != nil {
			return err
		}
		out, err := kernel.Out[bool](c, 0, len(targets))
		if err != nil {
			return err
		}
		predictions, width := kernel.In[float32](c, 0), c.In(0).Dim(1)
		return c.Parallel(len(out), 1+width, func(_, lo, hi int) {
			for r := lo; r < hi; r++ {
				out[r] = inTopK(predictions[r*width:][:width], targets[r], k)
			}
		})
	}, nil
}

func inTopK(row []float32, target, k int) bool {
	if target < 0 || target >= len(row) {
		return false
	}
	above := 0
	for _, v := range row {
		if !(-math.MaxFloat32 <= v && v <= math.MaxFloat32) {
			return false
		}
		if v > row[target] {
			above++
		}
	}
	return above < k
}
