package nn

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
)

// cutGrid returns the grid over NHWC images whose rows and columns are cut at the given places.
func cutGrid(dims, rows, columns []int, overlapping bool) *poolGrid {
	g := &poolGrid{rank: 4, batch: dims[0], channels: dims[3], z: unitPoolAxis()}
	copy(g.in[:], dims)
	g.out = g.in
	g.y.cuts, g.x.cuts = rows, columns
	for i, a := range []*poolAxis{&g.y, &g.x} {
		a.In, a.Out = dims[1+i], len(a.cuts)-1
		g.out[1+i] = a.Out
		if overlapping {
			a.overlap = 1
		}
	}
	return g
}

// fractionalPooling makes the constructor of an op that pools regions of random sizes (Graham, 2014), and also outputs
// where it cut. A deterministic node cuts alike in every run.
func fractionalPooling(run func(*kernel.Call, *poolGrid) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		ratios, pseudo, overlapping := n.Floats("pooling_ratio"), n.Bool("pseudo_random"), n.Bool("overlapping")
		seeds := [2]int{n.Int("seed"), n.Int("seed2")}
		switch deterministic := n.Bool("deterministic"); {
		case len(ratios) != 4 || !(min(ratios[0], ratios[1], ratios[2], ratios[3]) >= 1):
			return nil, args.Invalid("pooling_ratio must have 4 values of at least 1, but is %v", ratios)
		case ratios[0] != 1 || ratios[3] != 1:
			return nil, status.Errorf(status.Unimplemented, "pooling_ratio %v must be 1 for the batch and channels", ratios)
		case !deterministic && seeds != [2]int{}:
			return nil, args.Invalid("seed and seed2 must be 0 unless deterministic is set")
		case deterministic && seeds == [2]int{}:
			seeds = *kernel.State(n, func() *[2]int { return &[2]int{rand.Int(), rand.Int()} })
		}
		return func(c *kernel.Call) (err error) {
			x := c.In(0)
			if err := args.Rank(x, "value", 4); err != nil {
				return err
			}
			if x.Len() == 0 {
				return args.Invalid("value must not be empty, but has shape %v", x.Shape())
			}
			stream := philox.NewStream(seeds[0], seeds[1])
			var cuts [2][]int
			for i := range cuts {
				if cuts[i], err = fractionalCuts(c, stream, x.Dim(1+i), ratios[1+i], pseudo); err != nil {
					return err
				}
				if err := args.SetInts(c, 1+i, cuts[i], len(cuts[i])); err != nil {
					return err
				}
			}
			return run(c, cutGrid(x.Dims(), cuts[0], cuts[1], overlapping))
		}, nil
	}
}

// fractionalCuts divides an axis into ⌊in/ratio⌋ parts whose lengths differ by at most one.
func fractionalCuts(c *kernel.Call, stream *philox.Stream, in int, ratio float32, pseudo bool) ([]int, error) {
	out := min(int(float32(in)/ratio), in)
	if out < 1 {
		return nil, args.Invalid("a pooling ratio of %v exceeds the size of its axis, %d", ratio, in)
	}
	cuts, err := kernel.Scratch[int](c, out+1)
	if err != nil {
		return nil, err
	}
	short := in / out
	cuts[0], cuts[out] = 0, in
	if pseudo {
		alpha := float64(in) / float64(out)
		limit := min(float64(short+2)/alpha-1, float64(in+1-short)/alpha-float64(out-1))
		offset := stream.ReserveWords(2).Float64() * limit
		for i := 1; i < out; i++ {
			cuts[i] = int(math.Ceil(alpha*(float64(i)+offset))) - 1
		}
		return cuts, nil
	}
	lengths, words := cuts[1:], stream.ReserveWords(out)
	for i := range lengths {
		if lengths[i] = short; i < in%out {
			lengths[i]++
		}
	}
	for i := range out - 1 {
		j := i + int(words.Uint32())%(out-i)
		lengths[i], lengths[j] = lengths[j], lengths[i]
	}
	for i := range out {
		cuts[i+1] += cuts[i]
	}
	return cuts, nil
}

// givenCutGrid lays the cuts of the last two inputs over images with the given sizes. The input before them is the
// gradient of the pooled images.
func givenCutGrid(c *kernel.Call, dims []int, overlapping bool) (*poolGrid, error) {
	first := c.NumIn() - 2
	grad := c.In(first - 1)
	if err := args.Dims(grad, "out_backprop", dims[0], -1, -1, dims[3]); err != nil {
		return nil, err
	}
	var cuts [2][]int
	for i, name := range []string{"row_pooling_sequence", "col_pooling_sequence"} {
		given, err := args.Indices(c, c.In(first+i))
		if err != nil {
			return nil, err
		}
		if len(given) <= grad.Dim(1+i) {
			return nil, args.Invalid("%s has %d values, too few for out_backprop of shape %v",
				name, len(given), grad.Shape())
		}
		cuts[i] = given[:grad.Dim(1+i)+1]
		for j, cut := range cuts[i] {
			if cut < 0 {
				return nil, args.Invalid("%s[%d] is negative: %d", name, j, cut)
			}
			cuts[i][j] = min(cut, dims[1+i])
		}
	}
	return cutGrid(dims, cuts[0], cuts[1], overlapping), nil
}

func (p maxPooler) newFractionalGrad(n *kernel.Node) (kernel.Func, error) {
	overlapping := n.Bool("overlapping")
	return func(c *kernel.Call) error {
		x := c.In(0)
		if x.Rank() != 4 || x.Len() == 0 || c.In(1).Len() == 0 {
			return args.Invalid("orig_input and orig_output must have rank 4 and not be empty, but have shapes %v and %v",
				x.Shape(), c.In(1).Shape())
		}
		g, err := givenCutGrid(c, x.Dims(), overlapping)
		if err != nil {
			return err
		}
		return p.grad(c, g)
	}, nil
}

// newFractionalAvgPoolGrad sums the shares in double precision, so that integers are rounded only once.
func newFractionalAvgPoolGrad[T num.Real](n *kernel.Node) (kernel.Func, error) {
	overlapping := n.Bool("overlapping")
	return func(c *kernel.Call) error {
		dims, err := shapeInput(nil, c.In(0), 4)
		if err != nil {
			return err
		}
		g, err := givenCutGrid(c, dims, overlapping)
		if err != nil {
			return err
		}
		dx, outErr := kernel.Out[T](c, 0, dims...)
		sums, err := kernel.Scratch[float64](c, len(dx))
		if err := cmp.Or(outErr, err); err != nil {
			return err
		}
		dy := kernel.In[T](c, 1)
		clear(sums)
		if len(dx) == 0 || len(dy) == 0 {
			clear(dx)
			return nil
		}
		err = g.walk(c, true, func(r poolRun) {
			for in := r.in; in < r.end; in += g.channels {
				for i, v := range dy[r.out:][:g.channels] {
					sums[in+i] += float64(v) / float64(r.area)
				}
			}
		})
		for i, v := range sums {
			dx[i] = T(v)
		}
		return err
	}, nil
}
