package nn

import (
	"cmp"
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
)

// localResponse divides each element by norm^beta, where norm is bias + alpha·Σx² over the channels within radius.
type localResponse struct {
	radius            int
	bias, alpha, beta float32
}

func readLocalResponse(n *kernel.Node) (localResponse, error) {
	l := localResponse{
		radius: n.Int("depth_radius"), bias: n.Float("bias"), alpha: n.Float("alpha"), beta: n.Float("beta"),
	}
	if l.radius < 0 || l.radius > math.MaxInt32 {
		return l, args.Invalid("depth_radius must be a non-negative int32, but is %d", l.radius)
	}
	return l, nil
}

// An lrnBlock is some whole pixels, with two buffers of their size.
type lrnBlock struct {
	call         *kernel.Call
	lo, hi       int
	depth        int
	first, other []float32
}

// blocks calls f on blocks that cover the first input.
func (l localResponse) blocks(c *kernel.Call, f func(b lrnBlock)) error {
	const cached = 2048
	total, depth := c.In(0).Len(), c.In(0).Dim(3)
	size := max(cached/depth, 1) * depth
	buffers, err := kernel.Scratch[float32](c, c.Workers(), 2, size)
	if err != nil {
		return err
	}
	err = c.Parallel((total+size-1)/size, size*(2+min(l.radius, depth)/4), func(worker, first, end int) {
		for lo := first * size; lo < end*size; lo += size {
			hi, mine := min(lo+size, total), buffers[2*worker*size:]
			f(lrnBlock{call: c, lo: lo, hi: hi, depth: depth, first: mine[:hi-lo], other: mine[size:][:hi-lo]})
		}
	})
	return cmp.Or(err, c.Err())
}

// windowSums sets dst to the sums of src over the channels within the radius.
func (l localResponse) windowSums(b lrnBlock, dst, src []float32) {
	copy(dst, src)
	poll := max(1, 1<<20/b.depth)
	for at := 0; at < len(dst); at += b.depth {
		sums, terms := dst[at:][:b.depth], src[at:][:b.depth]
		for shift := 1; shift <= min(l.radius, b.depth-1); shift++ {
			vec.Add.Apply(sums[shift:], sums[shift:], terms)
			vec.Add.Apply(sums[:b.depth-shift], sums, terms[shift:])
			if shift%poll == 0 && b.call.Err() != nil {
				return
			}
		}
	}
}

// norms sets the block's first buffer to the norms of x.
func (l localResponse) norms(b lrnBlock, x []float32) {
	vec.Square.Apply(b.other, x[b.lo:])
	l.windowSums(b, b.first, b.other)
	vec.Mul.ApplyScalar(b.first, b.first, l.alpha)
	vec.Add.ApplyScalar(b.first, b.first, l.bias)
}

// factors raises norms to the power −beta.
func (l localResponse) factors(norms []float32) {
	switch l.beta {
	case 0:
		vec.Fill(norms, 1)
	case 0.5:
		vec.Rsqrt.Apply(norms, norms)
	case 1:
		vec.Reciprocal.Apply(norms, norms)
	default:
		vec.Log.Apply(norms, norms)
		vec.Mul.ApplyScalar(norms, norms, -l.beta)
		vec.Exp.Apply(norms, norms)
	}
}

func newLRN(n *kernel.Node) (kernel.Func, error) {
	l, err := readLocalResponse(n)
	return func(c *kernel.Call) error {
		if err := args.Rank(c.In(0), "input", 4); err != nil {
			return err
		}
		x := kernel.In[float32](c, 0)
		y, err := kernel.Out[float32](c, 0, c.In(0).Dims()...)
		if err != nil || len(y) == 0 {
			return err
		}
		return l.blocks(c, func(b lrnBlock) {
			l.norms(b, x)
			l.factors(b.first)
			vec.Mul.Apply(y[b.lo:b.hi], x[b.lo:], b.first)
		})
	}, err
}

// newLRNGrad computes dy·norm^−beta − 2·alpha·beta·x·Σ(dy·y/norm), the sum being over the channels within the radius.
func newLRNGrad(n *kernel.Node) (kernel.Func, error) {
	l, err := readLocalResponse(n)
	return func(c *kernel.Call) error {
		dims := c.In(0).Dims()
		err := cmp.Or(args.Rank(c.In(0), "input_grads", 4), args.Dims(c.In(1), "input_image", dims...),
			args.Dims(c.In(2), "output_image", dims...))
		if err != nil {
			return err
		}
		dy, x, y := kernel.In[float32](c, 0), kernel.In[float32](c, 1), kernel.In[float32](c, 2)
		out, err := kernel.Out[float32](c, 0, dims...)
		if err != nil || len(out) == 0 {
			return err
		}
		return l.blocks(c, func(b lrnBlock) {
			dx := out[b.lo:b.hi]
			l.norms(b, x)
			vec.Mul.Apply(b.other, dy[b.lo:], y[b.lo:])
			vec.Div.Apply(b.other, b.other, b.first)
			l.windowSums(b, dx, b.other)
			vec.Mul.Apply(dx, dx, x[b.lo:])
			l.factors(b.first)
			vec.Mul.Apply(b.first, b.first, dy[b.lo:])
			vec.Axpy(dx, -2*l.alpha*l.beta, dx, b.first)
		})
	}, err
}
