package fused

import (
	"cmp"
	"sync/atomic"

	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A work item's scores stay in the second-level cache, unless that would leave too few queries to share the keys.
const (
	attentionScores  = 64 << 10
	attentionQueries = 24
	attentionItems   = 8 // the least that leaves workers enough to share
)

// newAttention makes _WeftAttention(q, k, v, [mask]), which is softmax(scale·q·kᵀ + mask)·v for each head. The float
// attribute scale has no default. The attribute layout is the order of the axes of q, k, v and the result: "BHSD" (or
// empty) for [batch, heads, sequence, depth], or "BSHD" for [batch, sequence, heads, depth]. The batch and the heads of
// all inputs broadcast, and in either layout the mask broadcasts against [batch, heads, queries, keys].
func newAttention(n *kernel.Node) (kernel.Func, error) {
	scale, headAxis := n.Float("scale"), 1
	switch layout := n.String("layout"); layout {
	case "BSHD":
		headAxis = 2
	case "BHSD", "":
	default:
		return nil, args.Invalid("the layout must be BHSD or BSHD, not %q", layout)
	}
	if len(n.Inputs) != 3 && len(n.Inputs) != 4 {
		return nil, args.Invalid("there must be 3 or 4 inputs, not %d", len(n.Inputs))
	}
	return func(c *kernel.Call) error {
		a := kernel.Local[attention](c)
		defer func() { *a = attention{} }()
		return a.run(c, scale, headAxis)
	}, nil
}

// heads is a tensor seen as a matrix for each head of each example.
type heads struct {
	data                    []float32
	batch, count            int
	rows, cols              int
	batchStep, step, stride int // 0 where the size is 1
}

func headsOf(t *tensor.Dense, axis int) heads {
	dims, steps := [4]int{1, 1, 1, 1}, [4]int{}
	copy(dims[4-t.Rank():], t.Dims())
	shapes.BroadcastStrides(steps[:0], dims[:], 4, true)
	return heads{
		tensor.MustData[float32](t), dims[0], dims[axis], dims[3-axis], dims[3], steps[0], steps[axis], steps[3-axis],
	}
}

func (h *heads) from(example, head, row int) []float32 {
	return h.data[example*h.batchStep+head*h.step+row*h.stride:]
}

// stretch repeats a lone row, as adding a mask with more rows would repeat its scores.
func (h *heads) stretch(c *kernel.Call, rows int) error {
	if h.rows != 1 || rows == 1 {
		return nil
	}
	data, err := kernel.Scratch[float32](c, h.batch, h.count, rows, h.cols)
	for at := 0; at < len(data); at += h.cols {
		copy(data[at:][:h.cols], h.data[at/(rows*h.cols)*h.cols:])
	}
	h.data, h.rows, h.stride = data, rows, h.cols
	h.step, h.batchStep = h.step*rows, h.batchStep*rows
	return err
}

// An attention is one call. An item of its loop is a block of the queries of one head.
type attention struct {
	q, k, v, mask, out heads
	block, blocks      int
	scales, scores     []float32
	failure            atomic.Pointer[error]
}

// lay checks the inputs and returns the sizes of the result.
func (a *attention) lay(c *kernel.Call, headAxis int) (dims [4]int, err error) {
	if c.In(0).Rank() != 4 || c.In(1).Rank() != 4 || c.In(2).Rank() != 4 || c.In(c.NumIn()-1).Rank() > 4 {
		return dims, args.Invalid("q, k and v must have rank 4, and the mask no more")
	}
	a.q, a.k, a.v = headsOf(c.In(0), headAxis), headsOf(c.In(1), headAxis), headsOf(c.In(2), headAxis)
	a.mask = heads{batch: 1, count: 1, rows: 1, cols: 1}
	if c.NumIn() == 4 {
		a.mask = headsOf(c.In(3), 1)
		if err := cmp.Or(a.q.stretch(c, a.mask.rows), a.k.stretch(c, a.mask.cols)); err != nil {
			return dims, err
		}
	}
	fits := func(size, want int) bool { return size == want || size == 1 }
	ok := a.q.cols == a.k.cols && a.k.rows == a.v.rows && fits(a.mask.rows, a.q.rows) && fits(a.mask.cols, a.k.rows)
	batch, count := 1, 1
	for _, h := range [...]*heads{&a.q, &a.k, &a.v, &a.mask} {
		if batch == 1 {
			batch = h.batch
		}
		if count == 1 {
			count = h.count
		}
		ok = ok && fits(h.batch, batch) && fits(h.count, count)
	}
	if !ok {
		return dims, args.Invalid("the shapes of q %v, k %v, v %v and any mask do not agree",
			c.In(0).Shape(), c.In(1).Shape(), c.In(2).Shape())
	}
	dims[0], dims[headAxis], dims[3-headAxis], dims[3] = batch, count, a.q.rows, a.v.cols
	return dims, nil
}

func (a *attention) run(c *kernel.Call, scale float32, headAxis int) error {
	dims, err := a.lay(c, headAxis)
	if err != nil {
		return err
	}
	out, err := c.Out(0, dims[:]...)
	if err != nil || out.Len() == 0 {
		return err
	}
	a.out = headsOf(out, headAxis)
	queries, keys, total := a.q.rows, a.k.rows, a.out.batch*a.out.count
	if keys == 0 {
		clear(a.out.data)
		return nil
	}
	a.blocks = (queries-1)/max(attentionScores/keys, attentionQueries) + 1
	for total*a.blocks < attentionItems && queries >= 2*a.blocks*attentionQueries {
		a.blocks *= 2
	}
	a.block = (queries-1)/a.blocks + 1
	a.blocks = (queries-1)/a.block + 1
	if a.scores, err = kernel.Scratch[float32](c, c.Workers(), a.block, keys); err != nil {
		return err
	}
	if scale != 1 {
		if a.scales, err = kernel.Scratch[float32](c, keys); err != nil {
			return err
		}
		vec.Fill(a.scales, scale)
	}
	if err := table.Team(c).For(total*a.blocks, a.block*keys*(a.q.cols+a.v.cols+30)/80+200, a); err != nil {
		return err
	}
	if err := a.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Run implements par.Task.
func (a *attention) Run(worker, lo, hi int) {
	size := a.block * a.k.rows
	for item := lo; item < hi; item++ {
		head, top := item/a.blocks, item%a.blocks*a.block
		if err := a.attend(a.scores[worker*size:][:size], head/a.out.count, head%a.out.count, top); err != nil {
			a.failure.Store(new(err))
		}
	}
}

func (a *attention) attend(scores []float32, example, head, top int) error {
	rows, keys := min(a.block, a.q.rows-top), a.k.rows
	scores = scores[:rows*keys]
	p := gemm.Product[float32]{M: rows, N: keys, K: a.q.cols, Scale: a.scales, C: scores, CStride: keys}
	if p.K > 0 {
		p.A = gemm.Matrix[float32]{Data: a.q.from(example, head, top), Stride: a.q.stride}
		p.B = gemm.Matrix[float32]{Data: a.k.from(example, head, 0), Stride: a.k.stride, Transposed: true}
	}
	switch mask := a.mask.from(example, head, top); {
	case len(mask) == 0:
	case a.mask.cols != keys:
		for row := range rows {
			vec.Fill(scores[row*keys:][:keys], mask[row*a.mask.stride])
		}
		p.Residual = scores
	case a.mask.rows == 1:
		// As a bias the mask would start each sum, and a large one would round every term.
		for row := range rows {
			copy(scores[row*keys:][:keys], mask)
		}
		p.Residual = scores
	default:
		p.Residual = mask
	}
	if err := gemm.Multiply(nil, &p); err != nil {
		return err
	}
	vec.Softmax(scores, scores, keys)
	return gemm.Multiply(nil, &gemm.Product[float32]{
		M: rows, N: a.v.cols, K: keys, A: gemm.Matrix[float32]{Data: scores, Stride: keys},
		B: gemm.Matrix[float32]{Data: a.v.from(example, head, 0), Stride: a.v.stride},
		C: a.out.from(example, head, top), CStride: a.out.stride,
	})
}
