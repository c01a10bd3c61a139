package fused

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A schedule is a program laid out for one set of input shapes. The instructions whose results have one shape form a
// stage, so that work on scalars and vectors is not repeated for every element of the tensors that they broadcast to.
type schedule struct {
	program *program
	key     []int // the rank and sizes of each input

	stages  []*stage
	stageOf []*stage // by value
	outputs []output
	carried []int // the values, other than outputs, that later stages read

	data [][]float32 // by value; nil for those that live only inside their stage
}

type output struct {
	dims       []int
	first      int   // the first output that is the same value
	overwrites []int // the inputs that nothing reads once this output is written
	tensor     *tensor.Dense
}

func (s *schedule) fits(c *kernel.Call, p *program) bool {
	if s.program != p {
		return false
	}
	key := s.key
	for i := range p.inputs {
		dims := c.In(i).Dims()
		if key[0] != len(dims) || !slices.Equal(key[1:][:len(dims)], dims) {
			return false
		}
		key = key[1+len(dims):]
	}
	return true
}

func (s *schedule) build(c *kernel.Call, p *program) error {
	*s = schedule{program: p, key: s.key[:0], stageOf: make([]*stage, p.values()), data: make([][]float32, p.values())}
	for i := range p.constants {
		s.data[p.inputs+i] = p.constants[i : i+1]
	}
	ranks, err := s.assignStages(c)
	if err != nil {
		return err
	}
	// lastRead is the last instruction to read each value, by the value that it defines, or past them all if another
	// stage reads it.
	lastRead, stored := make([]int, p.values()), make([]bool, p.values())
	for _, in := range p.code {
		for _, v := range [2]int{in.a, in.b} {
			if lastRead[v] = max(lastRead[v], in.dst); s.stageOf[v] != s.stageOf[in.dst] {
				lastRead[v] = p.values()
			}
		}
	}
	for _, v := range p.results {
		stored[v] = true
	}
	s.planOutputs(c, ranks, lastRead, stored)
	for v := range stored {
		if v >= p.defined() && !stored[v] && lastRead[v] == p.values() {
			s.carried = append(s.carried, v)
		}
		stored[v] = stored[v] || v < p.defined() || lastRead[v] == p.values()
	}

	s.stages = slices.DeleteFunc(s.stages, func(st *stage) bool { return st.size == 0 || len(st.code) == 0 })
	// Broadcasting only turns sizes of 1 into others, so this order puts a stage after those that it reads.
	slices.SortStableFunc(s.stages, func(a, b *stage) int { return cmp.Compare(a.axes, b.axes) })
	for _, st := range s.stages {
		st.prepare(lastRead, stored)
	}
	return nil
}

// assignStages works out the shape of every value, as a stage and a rank.
func (s *schedule) assignStages(c *kernel.Call) (ranks []int, err error) {
	p := s.program
	ranks = make([]int, p.values())
	for v := range p.defined() {
		var dims []int
		if v < p.inputs {
			dims = c.In(v).Dims()
			s.key = append(append(s.key, len(dims)), dims...)
		}
		if s.stageOf[v], err = s.stageFor(dims); err != nil {
			return nil, err
		}
		ranks[v] = len(dims)
	}
	for _, in := range p.code {
		st, other := s.stageOf[in.a], s.stageOf[in.b]
		if st != other {
			var buf [8]int
			dims, err := shapes.Broadcast(buf[:0], st.dims, other.dims)
			if err != nil {
				_, err = shapes.Broadcast(nil, st.withRank(ranks[in.a]), other.withRank(ranks[in.b]))
				return nil, err
			}
			if st, err = s.stageFor(dims); err != nil {
				return nil, err
			}
		}
		s.stageOf[in.dst], ranks[in.dst] = st, max(ranks[in.a], ranks[in.b])
		st.code = append(st.code, in)
	}
	return ranks, nil
}

// stageFor returns the stage of a shape. Leading sizes of 1 make no difference.
func (s *schedule) stageFor(dims []int) (*stage, error) {
	for len(dims) > 0 && dims[0] == 1 {
		dims = dims[1:]
	}
	for _, st := range s.stages {
		if slices.Equal(st.dims, dims) {
			return st, nil
		}
	}
	size, err := tensor.Count(dims)
	if err != nil {
		return nil, err
	}
	st := &stage{schedule: s, dims: slices.Clone(dims), size: size}
	for _, d := range dims {
		if d != 1 {
			st.axes++
		}
	}
	s.stages = append(s.stages, st)
	return st, nil
}

func (s *schedule) planOutputs(c *kernel.Call, ranks, lastRead []int, isResult []bool) {
	p := s.program
	// A tensor that is two of the inputs could be read as one after it was overwritten as the other.
	uses := map[*tensor.Dense]int{}
	for i := range p.inputs {
		uses[c.In(i)]++
	}
	for _, v := range p.results {
		out := output{dims: s.stageOf[v].withRank(ranks[v]), first: slices.Index(p.results, v)}
		for i := range p.inputs {
			if s.stageOf[i] == s.stageOf[v] && lastRead[i] <= v && !isResult[i] && uses[c.In(i)] == 1 {
				out.overwrites = append(out.overwrites, i)
			}
		}
		s.outputs = append(s.outputs, out)
	}
}
