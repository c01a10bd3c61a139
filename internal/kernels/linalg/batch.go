package linalg

import (
	"cmp"
	"slices"
	"sync"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A size is the rows and columns of a matrix.
type size struct{ rows, cols int }

// A layout is the shape contract of an op on batches of matrices.
type layout struct {
	// inputs is how many of the op's inputs are matrices.
	inputs int
	// broadcast lets the batch axes of two inputs broadcast. Otherwise they must be equal.
	broadcast bool
	// outputs checks the sizes of the matrices, and returns those of each output for one member of the batch. Outputs
	// that it leaves out become scalars.
	outputs func(in []size) ([][]int, error)
}

// A solver computes one member of a batch. It may overwrite the inputs. Outputs start as zeros, and a vector or
// scalar is one row.
type solver[T scalar] func(w *workspace[T], in, out []matrix[T]) error

// A batch is the validated inputs and the allocated outputs of a call.
type batch struct {
	count     int
	shape     []int
	ins       []*tensor.Dense
	inSizes   []size
	inStrides [][]int
	outs      []*tensor.Dense
	outSizes  []size
}

// workingCopies bounds the memory of any solver, in multiples of its inputs and outputs.
const workingCopies = 8

func (l layout) prepare(c *kernel.Call) (*batch, error) {
	b := new(batch)
	for i := range l.inputs {
		in := c.In(i)
		if in.Rank() < 2 {
			return nil, args.Invalid("input %d must be a matrix or a batch of them, but has shape %v", i, in.Shape())
		}
		outer := in.Dims()[:in.Rank()-2]
		if i > 0 && !l.broadcast && !slices.Equal(outer, b.shape) {
			return nil, args.Invalid("the batch sizes of %v and %v must be equal", c.In(0).Shape(), in.Shape())
		}
		var err error
		if b.shape, err = shapes.Broadcast(nil, b.shape, outer); err != nil {
			return nil, err
		}
		b.ins, b.inSizes = append(b.ins, in), append(b.inSizes, size{in.Dim(-2), in.Dim(-1)})
	}
	for _, in := range b.ins {
		b.inStrides = append(b.inStrides, shapes.BroadcastStrides(nil, in.Dims()[:in.Rank()-2], len(b.shape), true))
	}
	outputs, err := l.outputs(b.inSizes)
	if err != nil {
		return nil, err
	}
	for o := range c.NumOut() {
		var dims []int
		if o < len(outputs) {
			dims = slices.Concat(b.shape, outputs[o])
		}
		out, err := c.Out(o, dims...)
		if err != nil {
			return nil, err
		}
		if o >= len(outputs) {
			move.Zero(out, 0, 1)
			continue
		}
		padded := append([]int{1, 1}, outputs[o]...)
		b.outs, b.outSizes = append(b.outs, out), append(b.outSizes, size{padded[len(padded)-2], padded[len(padded)-1]})
		if out.Len() > 0 {
			b.count = shapes.Product(b.shape)
		}
	}
	return b, nil
}

// member returns which matrix of input i belongs to member n of the batch.
func (b *batch) member(i, n int) int {
	index := 0
	for axis, size := range slices.Backward(b.shape) {
		index += n % size * b.inStrides[i][axis]
		n /= size
	}
	return index
}

// cost returns the rough nanoseconds for one member, having checked that the workers' memory is within the budget.
func (b *batch) cost(workers int) (int, error) {
	elements := 0
	for _, s := range slices.Concat(b.inSizes, b.outSizes) {
		elements += s.rows * s.cols
	}
	depth := min(b.inSizes[0].rows, b.inSizes[0].cols, 1<<10)
	return 100 + elements*(depth+2), budget.Admit(elements, workingCopies*16*min(workers, b.count))
}

// batched returns the kernel that applies solve to each member of a batch.
func batched[T scalar](l layout, solve solver[T]) kernel.Func {
	return func(c *kernel.Call) error {
		b, err := l.prepare(c)
		if err != nil || b.count == 0 {
			return err
		}
		cost, err := b.cost(c.Workers())
		if err != nil {
			return err
		}
		spaces := make([]workspace[T], c.Workers())
		var failure firstFailure
		run := func(worker, lo, hi int) {
			w := &spaces[worker]
			w.team, w.epsilon = table.Team(c), epsilonOf(b.ins[0].DType())
			failure.note(solveRange(w, b, solve, lo, hi))
		}
		if b.count == 1 {
			run(0, 0, 1) // Outside a loop, the products inside can use the other workers.
		} else if err := c.Parallel(b.count, cost, run); err != nil {
			return err
		}
		return cmp.Or(c.Err(), failure.err)
	}
}

// firstFailure keeps the error of the earliest member, whichever worker meets it.
type firstFailure struct {
	sync.Mutex
	member int
	err    error
}

func (f *firstFailure) note(member int, err error) {
	f.Lock()
	defer f.Unlock()
	if err != nil && (f.err == nil || member < f.member) {
		f.member, f.err = member, args.Invalid("matrix %d of the batch: %v", member, err)
	}
}

func solveRange[T scalar](w *workspace[T], b *batch, solve solver[T], lo, hi int) (int, error) {
	in, out := make([]matrix[T], len(b.ins)), make([]matrix[T], len(b.outs))
	for n := lo; n < hi; n++ {
		w.reset()
		for i, s := range b.inSizes {
			in[i] = w.zeros(s.rows, s.cols)
			for lo, hi := range w.team.Spans(len(in[i].data)) {
				load(in[i].data[lo:hi], b.ins[i], b.member(i, n)*len(in[i].data)+lo)
			}
		}
		for o, s := range b.outSizes {
			out[o] = w.zeros(s.rows, s.cols)
		}
		if err := solve(w, in, out); err != nil {
			return n, err
		}
		for o, m := range out {
			for lo, hi := range w.team.Spans(len(m.data)) {
				store(b.outs[o], n*len(m.data)+lo, m.data[lo:hi])
			}
		}
	}
	return 0, nil
}

func epsilonOf(dtype tensor.DType) float64 {
	if dtype == tensor.Float32 || dtype == tensor.Complex64 {
		return 0x1p-23
	}
	return 0x1p-52
}

func load[T scalar](dst []T, src *tensor.Dense, offset int) {
	switch src.DType() {
	case tensor.Float32:
		loadReal(dst, tensor.MustData[float32](src)[offset:])
	case tensor.Float64:
		loadReal(dst, tensor.MustData[float64](src)[offset:])
	case tensor.Complex64:
		for i, x := range tensor.MustData[complex64](src)[offset:][:len(dst)] {
			dst[i] = from[T](float64(real(x)), float64(imag(x)))
		}
	default:
		copy(dst, tensor.MustData[T](src)[offset:])
	}
}

func loadReal[T scalar, S float32 | float64](dst []T, src []S) {
	for i := range dst {
		dst[i] = fromReal[T](float64(src[i]))
	}
}

func store[T scalar](dst *tensor.Dense, offset int, src []T) {
	switch dst.DType() {
	case tensor.Float32:
		storeReal(tensor.MustData[float32](dst)[offset:], src)
	case tensor.Float64:
		storeReal(tensor.MustData[float64](dst)[offset:], src)
	case tensor.Int32:
		storeReal(tensor.MustData[int32](dst)[offset:], src)
	case tensor.Int64:
		storeReal(tensor.MustData[int64](dst)[offset:], src)
	case tensor.Complex64:
		data := tensor.MustData[complex64](dst)[offset:]
		for i, x := range src {
			data[i] = complex64(complex(re(x), im(x)))
		}
	default:
		copy(tensor.MustData[T](dst)[offset:], src)
	}
}

func storeReal[D float32 | float64 | int32 | int64, T scalar](dst []D, src []T) {
	for i, x := range src {
		dst[i] = D(re(x))
	}
}

// square is the layout of an op on square matrices of one order n, with outputs of the given ranks and size n along
// each axis.
func square(inputs int, ranks ...int) layout {
	return layout{inputs: inputs, outputs: func(in []size) ([][]int, error) {
		n := in[0].rows
		for i, s := range in {
			if s != (size{n, n}) {
				return nil, args.Invalid("input %d must hold %d×%d matrices, not %d×%d", i, n, n, s.rows, s.cols)
			}
		}
		outputs := make([][]int, len(ranks))
		for o, rank := range ranks {
			outputs[o] = slices.Repeat([]int{n}, rank)
		}
		return outputs, nil
	}}
}

// system is the layout of an op that solves for x in a·x = b.
func system(mustBeSquare, broadcast bool) layout {
	return layout{inputs: 2, broadcast: broadcast, outputs: func(in []size) ([][]int, error) {
		a, b := in[0], in[1]
		if mustBeSquare && a.rows != a.cols {
			return nil, args.Invalid("matrix must be square, but is %d×%d", a.rows, a.cols)
		}
		if a.rows != b.rows {
			return nil, args.Invalid("matrix has %d rows, but rhs has %d", a.rows, b.rows)
		}
		return [][]int{{a.cols, b.cols}}, nil
	}}
}
