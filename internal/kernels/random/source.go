package random

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The values of the input alg.
const (
	algorithmPhilox = 1 + iota
	algorithmThreeFry
	algorithmAuto
)

// blocksPerSample is how far a stream advances for each number drawn: far enough for any rejection method.
const blocksPerSample = 256

// A source is where an op gets its generator, and how that arranges its inputs.
type source struct {
	// shape is the input with the sizes of the result, and parameters the first that describes the distribution.
	shape, parameters int
	// reserve returns a generator and, if the source has state, moves that past the given number of blocks. It is nil
	// until [source.with] binds a source that belongs to a node.
	reserve func(c *kernel.Call, blocks int) (philox.Generator, error)
}

// A sampler is the kernel of a distribution.
type sampler func(c *kernel.Call, s *source) error

func (s source) with(sample sampler) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		bound := s
		if bound.reserve == nil {
			stream := StreamOf(n)
			bound.reserve = func(_ *kernel.Call, blocks int) (philox.Generator, error) { return stream.Reserve(blocks), nil }
		}
		return func(c *kernel.Call) error { return sample(c, &bound) }, nil
	}
}

// output allocates the result in the shape that the op is given, followed by more sizes.
func (s *source) output(c *kernel.Call, more ...int) (*tensor.Dense, error) {
	shape := c.In(s.shape)
	if !shape.DType().IsInteger() || shape.Len() > tensor.MaxRank {
		return nil, args.Invalid("shape must be a vector of at most %d integers, not %v", tensor.MaxRank, shape.Spec())
	}
	var buf [8]int
	dims, err := args.Vector(buf[:0], shape, "shape")
	if err != nil {
		return nil, err
	}
	return c.Out(0, append(dims, more...)...)
}

// StreamOf returns the stream of a node with the attributes seed and seed2. It lasts as long as the session.
func StreamOf(n *kernel.Node) *philox.Stream {
	return kernel.State(n, func() *philox.Stream { return philox.NewStream(n.Int("seed"), n.Int("seed2")) })
}

func fromNode() source { return source{parameters: 1} }

func fromSeed(input int) source {
	return source{parameters: input + 1, reserve: func(c *kernel.Call, _ int) (philox.Generator, error) {
		return Seeded(c.In(input))
	}}
}

// Seeded returns the generator for the input seed of a stateless op.
func Seeded(seed *tensor.Dense) (philox.Generator, error) {
	if err := args.Dims(seed, "seed", 2); err != nil {
		return philox.Generator{}, err
	}
	var pair [2]int
	args.AppendInts(pair[:0], seed)
	return philox.FromSeed(pair[0], pair[1]), nil
}

// keyAndCounter turns a seed into the inputs of the ops that take a key.
func keyAndCounter(c *kernel.Call) error {
	gen, err := Seeded(c.In(0))
	if err != nil {
		return err
	}
	for o, values := range [][]uint64{{gen.Key}, gen.Counter[:]} {
		out, err := kernel.Out[uint64](c, o, len(values))
		if err != nil {
			return err
		}
		copy(out, values)
	}
	if c.NumOut() > 2 {
		return kernel.SetScalar[int32](c, 2, algorithmPhilox)
	}
	return nil
}

func checkAlgorithm(id int) error {
	switch id {
	case algorithmPhilox, algorithmAuto:
		return nil
	case algorithmThreeFry:
		return status.Errorf(status.Unimplemented, "the ThreeFry generator needs XLA; use Philox (1)")
	}
	return args.Invalid("%d is no random number algorithm; use Philox (1)", id)
}

func checkAlgorithmInput(t *tensor.Dense) error {
	id, err := args.Int(t, "alg")
	if err != nil {
		return err
	}
	return checkAlgorithm(id)
}

func fromKey() source {
	return source{parameters: 4, reserve: func(c *kernel.Call, _ int) (gen philox.Generator, err error) {
		if err := checkAlgorithmInput(c.In(3)); err != nil {
			return gen, args.Invalid("%v", err)
		}
		if err := args.Dims(c.In(1), "key", 1); err != nil {
			return gen, err
		}
		if counter := c.In(2); counter.Rank() != 1 || counter.Len() < 2 {
			return gen, args.Invalid("counter must be a vector of 2 or more elements, but has shape %v", counter.Shape())
		}
		return philox.Generator{Key: kernel.In[uint64](c, 1)[0], Counter: [2]uint64(kernel.In[uint64](c, 2))}, nil
	}}
}

// lockState returns the elements of the variable behind input 0, of which there must be at least size.
func lockState(c *kernel.Call, size int) ([]int64, error) {
	variable, err := c.Var(0)
	if err != nil {
		return nil, err
	}
	var value [1]*tensor.Dense
	if err := c.Edit(value[:], variable); err != nil {
		return nil, err
	}
	if t := value[0]; t.DType() != tensor.Int64 || t.Rank() != 1 || t.Len() < size {
		return nil, args.Invalid("the generator's state must be a vector of %d or more int64, not %v", size, t.Spec())
	}
	return tensor.MustData[int64](value[0]), nil
}

// advance returns the generator whose counter and key are in state, and moves state on.
func advance(state []int64, blocks int) philox.Generator {
	gen := philox.Generator{Counter: [2]uint64{uint64(state[0]), uint64(state[1])}, Key: uint64(state[2])}
	next := gen.Skip(blocks)
	state[0], state[1] = int64(next.Counter[0]), int64(next.Counter[1])
	return gen
}

func reserveFromVariable(c *kernel.Call, blocks int) (philox.Generator, error) {
	if err := checkAlgorithmInput(c.In(1)); err != nil {
		return philox.Generator{}, err
	}
	state, err := lockState(c, 3)
	if err != nil {
		return philox.Generator{}, err
	}
	return advance(state, blocks), nil
}

func fromVariable() source { return source{shape: 2, parameters: 3, reserve: reserveFromVariable} }

// fromTaggedVariable is the source of the oldest such op, whose variable starts with the algorithm.
func fromTaggedVariable() source {
	return source{shape: 1, reserve: func(c *kernel.Call, blocks int) (philox.Generator, error) {
		state, err := lockState(c, 4)
		if err == nil {
			err = checkAlgorithm(int(state[0]))
		}
		if err != nil {
			return philox.Generator{}, err
		}
		return advance(state[1:], blocks), nil
	}}
}

// skip advances a variable as drawing delta numbers would. If the op has an output, that is the state before.
func skip(c *kernel.Call) error {
	delta, err := args.Int(c.In(2), "delta")
	if err != nil {
		return err
	}
	gen, err := reserveFromVariable(c, delta*blocksPerSample)
	if err != nil || c.NumOut() == 0 {
		return err
	}
	out, err := kernel.Out[int64](c, 0, 3)
	copy(out, []int64{int64(gen.Counter[0]), int64(gen.Counter[1]), int64(gen.Key)})
	return err
}
