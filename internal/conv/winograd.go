package conv

//go:generate go run -C ../asmgen ./winograd -out ../conv/winograd_few_amd64.s -stubs ../conv/winograd_few_amd64.go -pkg conv

import (
	"math"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/isa"
	"github.com/weft/weft/internal/par"
)

// Winograd's F(4×4, 3×3) turns a 6×6 tile of input and a 3×3 filter into 36 values each, whose 36 products give 4×4
// outputs that would otherwise take 144. Summed over the channels, that is 36 matrix products, one for each plane.
//
// The filter is transformed on every call, a chunk at a time. Stored transformed, it would be four times the size,
// and would take longer to read from memory than it takes to transform.
const (
	tileIn, tileOut = 6, 4
	planes          = tileIn * tileIn
	filterTaps      = 9

	// The block and the chunk that fewTilesAVX512 is built for.
	fewTiles, fewChunk = 4, 64

	minWinogradChannels = 16
	maxWinogradChannels = 4096 // bounds the working memory, and the length of a work item
	planeGap            = 16   // keeps the planes from competing for the same sets of the cache
)

// Sizes that keep a worker's planes near its second-level cache.
const (
	chunkChannels  = 64        // input channels that are multiplied at a time
	blockTiles     = 80        // tiles that share one transform of the filter
	keptFilter     = 300 << 10 // elements of a transformed filter that a worker keeps whole
	keptBlockTiles = 24        // tiles in a block when it does
	gradTiles      = 64        // tiles in a block of a filter gradient
)

type transformOp uint8

const (
	spreadInput   transformOp = iota // 6×6 inputs to planes
	spreadFilter                     // 3×3 taps to planes
	spreadOutput                     // 4×4 gradients of outputs to planes
	collectOutput                    // planes to 4×4 outputs
	collectFilter                    // planes to 3×3 gradients of taps
)

// A transform holds the arguments of the assembly. It transforms count tiles of the given number of channels. Element
// i of tile t is read at from[i] + fromOffset + t·fromStep, and written likewise. The collecting transforms then add
// bias and addend, which is placed like the result and whose entries may be nil, and clamp to [lo, hi].
type transform struct {
	from, to             [planes]*float32
	addend               [tileOut * tileOut]*float32
	bias, temp           *float32
	fromOffset, toOffset int
	fromStep, toStep     int
	count, channels      int
	lo, hi               float32
}

// point aims a table at equally spaced parts of data, each of which must hold size elements.
func point(table []*float32, data []float32, stride, size int) {
	_ = data[(len(table)-1)*stride+size-1]
	for i := range table {
		table[i] = &data[i*stride]
	}
}

func isFloat32[T gemm.Number]() bool {
	_, ok := any((*T)(nil)).(*float32)
	return ok
}

// asFloats is the identity, for generic code that has checked isFloat32.
func asFloats[T gemm.Number](s []T) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}

// suitsWinograd reports whether the algorithm applies to s, and clearly beats the direct one.
func suitsWinograd[T gemm.Number](s *Shape) bool {
	y, x := &s.Axes[1], &s.Axes[2]
	if y.Size != 3 || x.Size != 3 || y.Stride != 1 || x.Stride != 1 || y.Dilation != 1 || x.Dilation != 1 ||
		s.Axes[0] != Flat() || s.Groups != 1 || !isFloat32[T]() || isa.Current() == isa.Go ||
		s.InChannels < minWinogradChannels || max(s.InChannels, s.OutChannels) > maxWinogradChannels {
		return false
	}
	// The costs are in multiply-adds for each pair of channels. Both algorithms fill a vector with too few outputs.
	const filterCost, tileCost = 280, 400
	tiles := float64(s.Batch * ceilDiv(y.Out, tileOut) * ceilDiv(x.Out, tileOut))
	cost := filterCost + tiles*planes
	if hasFewTiles(s) {
		cost = math.Ceil(tiles/fewTiles) * 1.5 * fewTiles * planes
	}
	cost += tiles * (tileCost/float64(s.InChannels) + tileCost/float64(max(s.OutChannels, minWinogradChannels)))
	return cost < float64(s.Batch*s.outPixels()*filterTaps)
}

// hasFewTiles reports whether s has so few tiles that writing out the transformed filter would take longer than the
// products. With enough registers, one routine then does both.
func hasFewTiles(s *Shape) bool {
	return isa.Current() == isa.AVX512 && s.OutChannels%16 == 0 &&
		s.Batch*ceilDiv(s.Axes[1].Out, tileOut)*ceilDiv(s.Axes[2].Out, tileOut) <= 2*fewTiles
}

// A winogradJob is one convolution or filter gradient.
type winogradJob struct {
	winogradOperands
	Shape
	tilesY, tilesX, tiles int
	blocks                int // of tiles
	blockSize             int // the most tiles in one
	width, lanes, panels  int // of output channels
	chunk, chunks         int // of input channels
	inPlane               int // the strides of the planes of input, filter and output
	filterPlane, outPlane int
	slots                 int  // chunks of transformed filter that a worker keeps: all, or one
	few                   bool // see hasFewTiles
	parts                 int  // of a filter gradient

	spaces  []*winogradSpace // by worker
	partial buffer
}

type winogradOperands struct {
	team     *par.Team
	x, y     []float32 // y is read for a gradient
	filter   Filter[float32]
	epilogue gemm.Epilogue[float32]
	sums     []float32 // the parts of a gradient
}

// A winogradSpace is one worker's memory.
type winogradSpace struct {
	args   transform
	tiler  gemm.Tiler
	memory buffer

	in, filter, out []float32 // planes; in is by chunk first, filter by slot first
	zeros, discard  []float32 // stand for the pixels outside the image
	block           int       // whose input is in in, or -1
	ready           uint64    // the slots that hold their chunk, if all are kept
}

var winogradJobs = sync.Pool{New: func() any { return new(winogradJob) }}

func newWinogradJob(s *Shape, operands winogradOperands) *winogradJob {
	j := winogradJobs.Get().(*winogradJob)
	j.Shape, j.winogradOperands = *s, operands
	j.tilesY, j.tilesX = ceilDiv(s.Axes[1].Out, tileOut), ceilDiv(s.Axes[2].Out, tileOut)
	j.tiles = s.Batch * j.tilesY * j.tilesX
	j.width, j.lanes = gemm.Panels(s.OutChannels)
	j.panels, j.chunks = ceilDiv(s.OutChannels, j.width), ceilDiv(s.InChannels, chunkChannels)
	j.chunk = j.roundUp(ceilDiv(s.InChannels, j.chunks))
	j.chunks = ceilDiv(s.InChannels, j.chunk)
	j.filterPlane, j.slots, j.few = j.chunk*j.width+planeGap, 1, false
	return j
}

func (j *winogradJob) release() {
	j.winogradOperands = winogradOperands{}
	for _, w := range j.spaces {
		w.args = transform{}
	}
	winogradJobs.Put(j)
}

func (j *winogradJob) roundUp(channels int) int { return ceilDiv(channels, j.lanes) * j.lanes }

// prepare cuts the tiles into blocks, and gives each worker its memory.
func (j *winogradJob) prepare(blocks int) error {
	j.blocks, j.blockSize = blocks, ceilDiv(j.tiles, blocks)
	if j.few {
		j.blockSize = fewTiles
	}
	j.inPlane, j.outPlane = j.blockSize*j.chunk+planeGap, j.blockSize*j.width+planeGap
	channels := j.roundUp(max(j.InChannels, j.OutChannels))
	sizes := [...]int{j.chunks * planes * j.inPlane, j.slots * planes * j.filterPlane, planes * j.outPlane, channels, channels}
	total := planes * j.lanes
	for _, size := range sizes {
		total += size
	}
	for len(j.spaces) < j.team.Workers() {
		j.spaces = append(j.spaces, new(winogradSpace))
	}
	for _, w := range j.spaces[:j.team.Workers()] {
		memory, err := reserve[float32](&w.memory, total)
		if err != nil {
			return err
		}
		for i, part := range [...]*[]float32{&w.in, &w.filter, &w.out, &w.zeros, &w.discard} {
			*part, memory = memory[:sizes[i]], memory[sizes[i]:]
		}
		w.args.temp, w.block, w.ready = &memory[0], -1, 0
		w.args.lo, w.args.hi = float32(math.Inf(-1)), float32(math.Inf(1))
	}
	return nil
}

// cost estimates the nanoseconds of one panel of one block.
func (j *winogradJob) cost() int { return (j.blockSize + 8) * j.InChannels * j.width / 2 }

// blockRange returns the first tile of a block and how many it has.
func (j *winogradJob) blockRange(block int) (first, count int) {
	size, larger := j.tiles/j.blocks, j.tiles%j.blocks
	if block < larger {
		return block * (size + 1), size + 1
	}
	return block*size + larger, size
}

// columns returns the first output channel of a panel and how many it has.
func (j *winogradJob) columns(panel int) (left, count int) {
	return panel * j.width, min(j.width, j.OutChannels-panel*j.width)
}

// A raster is a batch of images.
type raster struct {
	data                    []float32
	height, width, channels int
	top, left               int // the position of the first tile
}

func (j *winogradJob) outputs(data []float32) raster {
	return raster{data: data, height: j.Axes[1].Out, width: j.Axes[2].Out, channels: j.OutChannels}
}

// aim points a table at the size×size pixels of a tile, from the given channel on. Pixels outside go to outside.
func (j *winogradJob) aim(table []*float32, size int, r *raster, tile, channel int, outside *float32) {
	row := tile / j.tilesX
	image := row / j.tilesY
	top, left := (row-image*j.tilesY)*tileOut+r.top, (tile-row*j.tilesX)*tileOut+r.left
	for y := range size {
		inside := uint(top+y) < uint(r.height)
		at := ((image*r.height+top+y)*r.width + left) * r.channels
		entries := table[y*size:][:size]
		for x := range entries {
			p := outside
			if inside && uint(left+x) < uint(r.width) {
				p = &r.data[at+x*r.channels+channel]
			}
			entries[x] = p
		}
	}
}

// spreadInputs transforms the input of a block, unless the worker still has it.
func (j *winogradJob) spreadInputs(w *winogradSpace, block int) {
	if w.block == block {
		return
	}
	if w.block < 0 {
		clear(w.zeros)
	}
	w.block = block
	y, x, t := &j.Axes[1], &j.Axes[2], &w.args
	in := raster{j.x, y.In, x.In, j.InChannels, -y.Pad, -x.Pad}
	first, count := j.blockRange(block)
	whole, rest := j.InChannels/j.chunk, j.InChannels%j.chunk
	t.fromStep, t.toStep = j.chunk, planes*j.inPlane
	point(t.to[:], w.in, j.inPlane, (j.chunks-1)*t.toStep+count*j.chunk)
	for tile := range count {
		j.aim(t.from[:], tileIn, &in, first+tile, 0, &w.zeros[0])
		if whole > 0 {
			t.fromOffset, t.toOffset, t.count, t.channels = 0, tile*j.chunk, whole, j.chunk
			winogradAsm(spreadInput, t)
		}
		if rest > 0 {
			t.fromOffset, t.toOffset, t.count, t.channels = whole*t.fromStep, tile*j.chunk+whole*t.toStep, 1, rest
			winogradAsm(spreadInput, t)
		}
	}
}
