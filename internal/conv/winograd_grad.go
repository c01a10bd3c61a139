package conv

import (
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/internal/vec"
)

// gradItems is about how many items a filter gradient is cut into. It fixes the order of the sums, so it cannot follow
// the number of workers.
const gradItems = 8

// A gradTask has one item for each panel of each part. A part sums a run of blocks into a filter of its own.
type gradTask struct{ *winogradJob }

// A sumTask adds the other parts to the first. An item is an element.
type sumTask struct{ *winogradJob }

func winogradFilterGrad(team *par.Team, s *Shape, dFilter, x, dy []float32) (err error) {
	x, dy = x[:s.Batch*s.inPixels()*s.InChannels], dy[:s.Batch*s.outPixels()*s.OutChannels]
	j := newWinogradJob(s, winogradOperands{team: team, x: x, y: dy, filter: Filter[float32]{Data: dFilter}})
	defer j.release()
	blocks := ceilDiv(j.tiles, gradTiles)
	j.parts = min(blocks, ceilDiv(gradItems, j.panels))
	if j.sums, err = reserve[float32](&j.partial, (j.parts-1)*len(dFilter)); err != nil {
		return err
	}
	if err := j.prepare(blocks); err != nil {
		return err
	}
	if err := team.For(j.parts*j.panels, j.cost()*ceilDiv(blocks, j.parts), gradTask{j}); err != nil {
		return err
	}
	if err := team.Err(); err != nil || j.parts == 1 {
		return err
	}
	return team.For(len(dFilter), 1, sumTask{j})
}

// Run implements par.Task.
func (j sumTask) Run(_, lo, hi int) {
	total := j.filter.Data[lo:hi]
	for part := range j.parts - 1 {
		vec.Add.Apply(total, total, j.sums[part*len(j.filter.Data):][lo:hi])
	}
}

// Run implements par.Task.
func (j gradTask) Run(worker, lo, hi int) {
	w := j.spaces[worker]
	for item := lo; item < hi; item++ {
		part, panel := item/j.panels, item%j.panels
		sum := j.filter.Data
		if part > 0 {
			sum = j.sums[(part-1)*len(sum):][:len(sum)]
		}
		first := part * j.blocks / j.parts
		for block := first; block < (part+1)*j.blocks/j.parts && j.team.Err() == nil; block++ {
			j.spreadInputs(w, block)
			j.spreadOutputs(w, block, panel)
			for chunk := range j.chunks {
				j.accumulate(w, sum, block > first, block, panel, chunk)
			}
		}
	}
}

func (j gradTask) spreadOutputs(w *winogradSpace, block, panel int) {
	first, tiles := j.blockRange(block)
	left, columns := j.columns(panel)
	t, out, width := &w.args, j.outputs(j.y), j.roundUp(columns)
	point(t.to[:], w.out, j.outPlane, tiles*width)
	t.fromOffset, t.count, t.channels = 0, 1, columns
	for tile := range tiles {
		t.toOffset = tile * width
		j.aim(t.from[:], tileOut, &out, first+tile, left, &w.zeros[0])
		winogradAsm(spreadOutput, t)
	}
}

// accumulate sets one chunk of one panel of sum to a block's share of the gradient, or adds that to it.
func (j gradTask) accumulate(w *winogradSpace, sum []float32, add bool, block, panel, chunk int) {
	_, tiles := j.blockRange(block)
	left, columns := j.columns(panel)
	top, width, n := chunk*j.chunk, j.roundUp(columns), j.OutChannels
	depth := min(j.chunk, j.InChannels-top)
	w.tiler.Shape(gemm.Dim{Size: depth, Stride: 1}, gemm.Dim{Size: tiles, Stride: j.chunk}, width)
	in := w.in[chunk*planes*j.inPlane:]
	for p := range planes {
		w.tiler.Multiply(w.filter[p*j.filterPlane:], in[p*j.inPlane:], w.out[p*j.outPlane:], false, nil)
	}

	t := &w.args
	t.fromOffset, t.toOffset, t.fromStep, t.toStep = 0, 0, width, n
	t.count, t.channels, t.bias = depth, columns, &w.zeros[0]
	point(t.from[:], w.filter, j.filterPlane, depth*width)
	point(t.to[:filterTaps], sum[top*n+left:], j.InChannels*n, (depth-1)*n+columns)
	if clear(t.addend[:]); add {
		copy(t.addend[:], t.to[:filterTaps])
	}
	winogradAsm(collectFilter, t)
}
