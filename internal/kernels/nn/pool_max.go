package nn

import (
	"cmp"

	"github.com/weft/weft/internal/conv"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// maxLoops holds the parts of max pooling that depend on the dtype. A winner is the offset in x of the element that
// a window picks, or -1.
type maxLoops interface {
	// largest fills y with each window's maximum, skipping NaN.
	largest(c *kernel.Call, g *poolGrid, y, x *tensor.Dense) error
	// firstLargest returns a visitor that picks the first maximum of each window.
	firstLargest(winners []int, x *tensor.Dense, channels int) func(poolRun)
	// firstEqual returns a visitor that picks the first element of each window that equals the one in y.
	firstEqual(winners []int, y, x *tensor.Dense, channels int) func(poolRun)
	// spread adds each element of dy to its winner in dx.
	spread(dx, dy *tensor.Dense, winners []int)
}

type maxLoopsOf[T num.Real] struct{}

func (maxLoopsOf[T]) largest(c *kernel.Call, g *poolGrid, y, x *tensor.Dense) error {
	dst, src := tensor.MustData[T](y), tensor.MustData[T](x)
	lowest, _ := num.Limits[T]()
	for i := range dst {
		dst[i] = lowest
	}
	return g.walk(c, false, func(r poolRun) {
		best := dst[r.out:][:g.channels]
		for in := r.in; in < r.end; in += len(best) {
			for i, v := range src[in:][:len(best)] {
				if v > best[i] {
					best[i] = v
				}
			}
		}
	})
}

func (maxLoopsOf[T]) firstLargest(winners []int, x *tensor.Dense, channels int) func(poolRun) {
	src := tensor.MustData[T](x)
	return func(r poolRun) {
		picks := winners[r.out:][:channels]
		for in := r.in; in < r.end; in += channels {
			for i, at := range picks {
				if at < 0 || src[in+i] > src[at] {
					picks[i] = in + i
				}
			}
		}
	}
}

func (maxLoopsOf[T]) firstEqual(winners []int, y, x *tensor.Dense, channels int) func(poolRun) {
	wanted, src := tensor.MustData[T](y), tensor.MustData[T](x)
	return func(r poolRun) {
		picks := winners[r.out:][:channels]
		for in := r.in; in < r.end; in += channels {
			for i, at := range picks {
				if at < 0 && src[in+i] == wanted[r.out+i] {
					picks[i] = in + i
				}
			}
		}
	}
}

func (maxLoopsOf[T]) spread(dx, dy *tensor.Dense, winners []int) {
	dst := tensor.MustData[T](dx)
	clear(dst)
	for i, v := range tensor.MustData[T](dy) {
		if at := winners[i]; at >= 0 {
			dst[at] += v
		}
	}
}

// A maxPooler runs the forms of max pooling for one dtype.
type maxPooler struct{ maxLoops }

func addMaxPools(t table.Table, loops maxLoops) {
	p := maxPooler{loops}
	for _, version := range []string{"", "V2"} {
		t.Add("MaxPool"+version, pooling(2, p.forward))
		t.Add("MaxPoolGrad"+version, pooling(2, p.grad))
		t.Add("MaxPoolGradGrad"+version, pooling(2, p.gradGrad))
	}
	t.Add("MaxPool3D", pooling(3, p.forward))
	t.Add("MaxPool3DGradGrad", pooling(3, p.gradGrad))
	t.Add("FractionalMaxPool", fractionalPooling(p.forward))
	t.Add("FractionalMaxPoolGrad", p.newFractionalGrad)
	t.Add("MaxPoolWithArgmax", argmaxPooling(p.withArgmax))
	t.Add("MaxPoolGradWithArgmax", argmaxPooling(p.gradWithArgmax))
	t.Add("MaxPoolGradGradWithArgmax", argmaxPooling(gradGradWithArgmax))
}

func (p maxPooler) forward(c *kernel.Call, g *poolGrid) error {
	y, err := c.Out(0, g.outDims()...)
	if err != nil || y.Len() == 0 {
		return err
	}
	if w, ok := g.flat(); ok && y.DType() == tensor.Float32 {
		return conv.MaxPool(table.Team(c), w, tensor.MustData[float32](y), kernel.In[float32](c, 0))
	}
	return p.largest(c, g, y, c.In(0))
}

// noWinners returns a winner for each element of a tensor with the given sizes, all -1.
func noWinners(c *kernel.Call, dims []int) ([]int, error) {
	winners, err := kernel.Scratch[int](c, dims...)
	for i := range winners {
		winners[i] = -1
	}
	return winners, err
}

// pickWinners runs the visitor that pick returns over all windows.
func pickWinners(c *kernel.Call, g *poolGrid, pick func(winners []int) func(poolRun)) ([]int, error) {
	winners, err := noWinners(c, g.outDims())
	if err != nil || len(winners) == 0 {
		return nil, err
	}
	return winners, g.walk(c, false, pick(winners))
}

func (p maxPooler) argmax(c *kernel.Call, g *poolGrid) ([]int, error) {
	return pickWinners(c, g, func(winners []int) func(poolRun) { return p.firstLargest(winners, c.In(0), g.channels) })
}

// gatherWinners sets the first output to the winners' elements of src, and to zero where there is no winner.
func gatherWinners(c *kernel.Call, g *poolGrid, src *tensor.Dense, winners []int) error {
	out, err := c.Out(0, g.outDims()...)
	if err != nil {
		return err
	}
	for start, i := 0, 0; i <= len(winners); i++ {
		if i == len(winners) || winners[i] < 0 {
			move.Gather(out, start, src, 0, winners[start:i], 1)
			move.Zero(out, i, min(len(winners)-i, 1))
			start = i + 1
		}
	}
	return nil
}

// checkPooled checks that the second and third inputs, the original output and its gradient, fit the grid.
func checkPooled(c *kernel.Call, g *poolGrid) error {
	return cmp.Or(args.Dims(c.In(1), "orig_output", g.outDims()...), args.Dims(c.In(2), "grad", g.outDims()...))
}

// grad gives each window's gradient to its first maximum.
func (p maxPooler) grad(c *kernel.Call, g *poolGrid) error {
	if err := checkPooled(c, g); err != nil {
		return err
	}
	dx, err := c.Out(0, g.inDims()...)
	if err != nil || dx.Len() == 0 {
		return err
	}
	if w, ok := g.flat(); ok && dx.DType() == tensor.Float32 && c.In(2).Len() > 0 {
		x, dy := kernel.In[float32](c, 0), kernel.In[float32](c, 2)
		return conv.MaxPoolGrad(table.Team(c), w, tensor.MustData[float32](dx), x, dy)
	}
	winners, err := p.argmax(c, g)
	if err == nil {
		p.spread(dx, c.In(2), winners)
	}
	return err
}

// gradGrad picks from grad where the original input first equals the original output.
func (p maxPooler) gradGrad(c *kernel.Call, g *poolGrid) error {
	err := cmp.Or(args.Dims(c.In(1), "orig_output", g.outDims()...), args.Dims(c.In(2), "grad", g.inDims()...))
	if err != nil {
		return err
	}
	winners, err := pickWinners(c, g, func(winners []int) func(poolRun) {
		return p.firstEqual(winners, c.In(1), c.In(0), g.channels)
	})
	if err != nil {
		return err
	}
	return gatherWinners(c, g, c.In(2), winners)
}

// argmaxPooling is pooling for the ops that exchange winners, which count from the start of the batch or of the image.
func argmaxPooling(run func(c *kernel.Call, g *poolGrid, withBatch bool) error) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		withBatch := n.Bool("include_batch_in_index")
		return pooling(2, func(c *kernel.Call, g *poolGrid) error { return run(c, g, withBatch) })(n)
	}
}

func (p maxPooler) withArgmax(c *kernel.Call, g *poolGrid, withBatch bool) error {
	winners, err := p.argmax(c, g)
	if err != nil {
		return err
	}
	if err := gatherWinners(c, g, c.In(0), winners); err != nil {
		return err
	}
	if !withBatch {
		for i := range winners {
			winners[i] %= c.In(0).Len() / g.batch
		}
	}
	return args.SetInts(c, 1, winners, g.outDims()...)
}

// givenWinners reads the third input, argmax, as offsets from the start of the batch.
func givenWinners(c *kernel.Call, g *poolGrid, withBatch bool) ([]int, error) {
	if err := args.Dims(c.In(2), "argmax", g.outDims()...); err != nil {
		return nil, err
	}
	winners, err := args.Indices(c, c.In(2))
	if err != nil || len(winners) == 0 {
		return nil, err
	}
	inSize, outSize := c.In(0).Len()/g.batch, len(winners)/g.batch
	for i, given := range winners {
		start := i / outSize * inSize
		if !withBatch {
			winners[i] += start
		}
		if winners[i] < start || winners[i] >= start+inSize {
			return nil, args.Invalid("argmax[%d] is %d, which is outside its image of %d elements", i, given, inSize)
		}
	}
	return winners, nil
}

func (p maxPooler) gradWithArgmax(c *kernel.Call, g *poolGrid, withBatch bool) error {
	winners, err := givenWinners(c, g, withBatch)
	if err := cmp.Or(err, args.Dims(c.In(1), "grad", g.outDims()...)); err != nil {
		return err
	}
	dx, err := c.Out(0, g.inDims()...)
	if err == nil {
		p.spread(dx, c.In(1), winners)
	}
	return err
}

func gradGradWithArgmax(c *kernel.Call, g *poolGrid, withBatch bool) error {
	winners, err := givenWinners(c, g, withBatch)
	if err := cmp.Or(err, args.Dims(c.In(1), "grad", g.inDims()...)); err != nil {
		return err
	}
	return gatherWinners(c, g, c.In(1), winners)
}

// maxPool3DGrad differs from the two-dimensional gradient, as in TensorFlow: a window's gradient goes in full to every
// element that is close to the original output.
func maxPool3DGrad[T num.Float](c *kernel.Call, g *poolGrid) error {
	const closeness = 1e-5
	if c.In(0).DType() != c.In(2).DType() {
		return args.Invalid("orig_input is %v, but grad is %v", c.In(0).DType(), c.In(2).DType())
	}
	if err := checkPooled(c, g); err != nil {
		return err
	}
	x, y, dy := kernel.In[T](c, 0), kernel.In[T](c, 1), kernel.In[T](c, 2)
	dx, err := kernel.Zeros[T](c, 0, g.inDims()...)
	if err != nil || len(dy) == 0 {
		return err
	}
	return g.walk(c, true, func(r poolRun) {
		for in := r.in; in < r.end; in += g.channels {
			for i, best := range y[r.out:][:g.channels] {
				if gap := x[in+i] - best; -closeness < gap && gap < closeness {
					dx[in+i] += dy[r.out+i]
				}
			}
		}
	})
}
