package conv

import (
	"unsafe"

	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/par"
)

// A forwardTask has one item for each panel of each block.
type forwardTask struct{ *winogradJob }

func winogradForward(team *par.Team, s *Shape, y, x []float32, f Filter[float32], e gemm.Epilogue[float32]) error {
	// The assembly is handed the first channel of a pixel, so the slices must hold whole ones.
	x, y = x[:s.Batch*s.inPixels()*s.InChannels], y[:s.Batch*s.outPixels()*s.OutChannels]
	if len(e.Residual) != 0 {
		e.Residual = e.Residual[:len(y)]
	}
	j := newWinogradJob(s, winogradOperands{team: team, x: x, y: y, filter: f, epilogue: e})
	defer j.release()

	// A small filter is transformed once by each worker. A large one is transformed for each block, so blocks are long.
	limit := blockTiles
	if j.few = hasFewTiles(s); j.few {
		j.chunk, j.chunks, j.slots, limit = fewChunk, ceilDiv(s.InChannels, fewChunk), 0, fewTiles
	} else if all := j.panels * j.chunks; all <= 64 && all*planes*j.filterPlane <= keptFilter {
		j.slots, limit = all, keptBlockTiles
	}
	blocks, workers := ceilDiv(j.tiles, limit), team.Workers()
	for blocks*j.panels%workers != 0 && blocks*j.panels < 12*workers && j.tiles >= 6*(blocks+1) {
		blocks++
	}
	if err := j.prepare(blocks); err != nil {
		return err
	}
	return team.For(j.blocks*j.panels, j.cost(), forwardTask{j})
}

// Run implements par.Task.
func (j forwardTask) Run(worker, lo, hi int) {
	w := j.spaces[worker]
	for item := lo; item < hi; item++ {
		block, panel := item/j.panels, item%j.panels
		j.spreadInputs(w, block)
		for chunk := range j.chunks {
			if j.few {
				j.multiplyFew(w, panel, chunk)
			} else {
				j.multiply(w, block, panel, chunk)
			}
		}
		j.collect(w, block, panel)
	}
}

// weights locates one chunk of one panel of the filter.
type weights struct {
	data                 []float32
	depth, columns       int
	tapStride, rowStride int
}

// size returns how far the elements of one tap reach.
func (w *weights) size() int { return (w.depth-1)*w.rowStride + w.columns }

func (j forwardTask) weights(panel, chunk int) weights {
	left, columns := j.columns(panel)
	w := weights{depth: min(j.chunk, j.InChannels-chunk*j.chunk), columns: columns}
	if j.filter.packed != nil {
		w.data, w.rowStride = j.filter.packed.Panel(left), j.roundUp(columns)
	} else {
		w.data, w.rowStride = j.filter.Data[left:], j.OutChannels
	}
	w.data, w.tapStride = w.data[chunk*j.chunk*w.rowStride:], j.InChannels*w.rowStride
	return w
}

func (j forwardTask) weightsAfter(panel, chunk int) weights {
	return j.weights((panel+(chunk+1)/j.chunks)%j.panels, (chunk+1)%j.chunks)
}

// multiplyFew is multiply for a block of fewTiles, whose layout the assembly knows.
func (j forwardTask) multiplyFew(w *winogradSpace, panel, chunk int) {
	src, next := j.weights(panel, chunk), j.weightsAfter(panel, chunk)
	in, taps := w.in[chunk*planes*j.inPlane:][:planes*j.inPlane], src.data[:(filterTaps-1)*src.tapStride+src.size()]
	ahead := int(uintptr(unsafe.Pointer(&next.data[0])) - uintptr(unsafe.Pointer(&taps[0])))
	for c := 0; c < src.columns; c += j.lanes {
		fewTilesAVX512(&w.out[c], &in[0], &taps[c], 4*j.outPlane, 4*src.columns,
			4*src.tapStride, 4*src.rowStride, src.depth, ahead, chunk)
	}
}

// multiply adds one chunk of input channels to the planes of the output.
func (j forwardTask) multiply(w *winogradSpace, block, panel, chunk int) {
	_, tiles := j.blockRange(block)
	_, columns := j.columns(panel)
	filter, fresh := j.spreadChunk(w, panel, chunk)
	depth := min(j.chunk, j.InChannels-chunk*j.chunk)
	w.tiler.Shape(gemm.Dim{Size: tiles, Stride: j.chunk}, gemm.Dim{Size: depth, Stride: 1}, j.roundUp(columns))

	// The weights of the next chunk may be in main memory. Each plane's product fetches a quarter of one tap's.
	var next weights
	if fresh && j.filter.packed != nil {
		next = j.weightsAfter(panel, chunk)
	}
	quarter := next.depth * next.rowStride / 4
	in := w.in[chunk*planes*j.inPlane:]
	for p := range planes {
		ahead := next.data[p/4*next.tapStride+p%4*quarter:][:quarter]
		w.tiler.Multiply(w.out[p*j.outPlane:], in[p*j.inPlane:], filter[p*j.filterPlane:], chunk > 0, ahead)
	}
}

// spreadChunk returns the planes of one chunk of one panel of the filter, and whether it had to transform them.
func (j forwardTask) spreadChunk(w *winogradSpace, panel, chunk int) ([]float32, bool) {
	dst := w.filter
	if j.slots == j.panels*j.chunks {
		slot := panel*j.chunks + chunk
		if dst = dst[slot*planes*j.filterPlane:]; w.ready>>slot&1 != 0 {
			return dst, false
		}
		w.ready |= 1 << slot
	}
	src, t := j.weights(panel, chunk), &w.args
	width := j.roundUp(src.columns)
	t.fromOffset, t.toOffset, t.fromStep, t.toStep, t.count, t.channels = 0, 0, src.rowStride, width, src.depth, src.columns
	if src.rowStride == width {
		t.count, t.channels = 1, src.size()
	}
	point(t.from[:filterTaps], src.data, src.tapStride, src.size())
	point(t.to[:], dst, j.filterPlane, src.depth*width)
	winogradAsm(spreadFilter, t)
	return dst, true
}

// collect turns the planes of one panel into outputs.
func (j forwardTask) collect(w *winogradSpace, block, panel int) {
	first, tiles := j.blockRange(block)
	left, columns := j.columns(panel)
	t, e, width := &w.args, &j.epilogue, j.roundUp(columns)
	out, residual := j.outputs(j.y), j.outputs(e.Residual)
	point(t.from[:], w.out, j.outPlane, tiles*width)
	t.toOffset, t.count, t.channels, t.bias = 0, 1, columns, &w.zeros[0]
	if len(e.Bias) != 0 {
		t.bias = &e.Bias[left : left+columns][0]
	}
	var clamps bool
	t.lo, t.hi, clamps = e.Activation.Bounds()
	for tile := range tiles {
		t.fromOffset = tile * width
		j.aim(t.to[:], tileOut, &out, first+tile, left, &w.discard[0])
		if len(e.Residual) != 0 {
			j.aim(t.addend[:], tileOut, &residual, first+tile, left, nil)
		}
		winogradAsm(collectOutput, t)
		if !clamps {
			j.activate(first+tile, left, columns)
		}
	}
}

func (j forwardTask) activate(tile, left, columns int) {
	height, width, n := j.Axes[1].Out, j.Axes[2].Out, j.OutChannels
	image, top, start := tile/j.tilesX/j.tilesY, tile/j.tilesX%j.tilesY*tileOut, tile%j.tilesX*tileOut
	pixels := min(tileOut, width-start)
	if columns == n {
		pixels, columns = 1, pixels*n
	}
	for row := top; row < min(top+tileOut, height); row++ {
		for pixel := range pixels {
			values := j.y[((image*height+row)*width+start+pixel)*n+left:][:columns]
			j.epilogue.Activation.Apply(values, values)
		}
	}
}
