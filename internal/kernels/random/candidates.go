package random

import (
	"math"
	"sync"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/philox"
	"github.com/weft/weft/kernel"
)

// classes is a distribution over [0, range_max).
type classes interface {
	draw(*philox.Words) int64
	probability(class int64) float64
	// support returns how many classes can be drawn.
	support() int
}

// A learner is a distribution that changes with the true classes it sees.
type learner interface{ observe(class int64) }

// candidateState is what a sampler keeps between runs.
type candidateState struct {
	sync.Mutex
	stream  *philox.Stream
	classes classes
}

// wordsPerCandidate is the share of the stream that is set aside for each candidate.
const wordsPerCandidate = 2048

// candidateSampler makes the constructor of an op that draws classes for sampled losses, and says how often each of
// them and of the true classes is expected among the draws.
func candidateSampler(newClasses func(*kernel.Call, *kernel.Node) (classes, error)) kernel.Constructor {
	return func(n *kernel.Node) (kernel.Func, error) {
		count, size, unique := n.Int("num_sampled"), n.Int("range_max"), n.Bool("unique")
		state := kernel.State(n, func() *candidateState {
			return &candidateState{stream: philox.NewStream(n.Int("seed"), n.Int("seed2"))}
		})
		return func(c *kernel.Call) (err error) {
			out, err := allocateCandidates(c, n.Int("num_true"), count)
			if err != nil {
				return err
			}
			truth := kernel.In[int64](c, 0)
			for _, class := range truth {
				if class < 0 || class >= int64(size) {
					return args.Invalid("true class %d is not in [0, %d)", class, size)
				}
			}
			state.Lock()
			defer state.Unlock()
			if state.classes == nil {
				if state.classes, err = newClasses(c, n); err != nil {
					return err
				}
			}
			words := state.stream.ReserveWords(count * wordsPerCandidate)
			tries, err := drawCandidates(c, out.sampled, state.classes, words, unique)
			if err != nil {
				return err
			}
			expect(out.trueCounts, truth, state.classes, count, tries)
			expect(out.sampledCounts, out.sampled, state.classes, count, tries)
			if l, ok := state.classes.(learner); ok {
				for _, class := range truth {
					l.observe(class)
				}
			}
			return nil
		}, nil
	}
}

type candidateOutputs struct {
	sampled                   []int64
	trueCounts, sampledCounts []float32
}

func allocateCandidates(c *kernel.Call, numTrue, count int) (out candidateOutputs, err error) {
	if err = args.Dims(c.In(0), "true_classes", -1, numTrue); err != nil {
		return out, err
	}
	if out.sampled, err = kernel.Out[int64](c, 0, count); err != nil {
		return out, err
	}
	if out.trueCounts, err = kernel.Out[float32](c, 1, c.In(0).Dims()...); err != nil {
		return out, err
	}
	out.sampledCounts, err = kernel.Out[float32](c, 2, count)
	return out, err
}

// mapEntryBytes is about what a Go map of small keys and values takes for each.
const mapEntryBytes = 48

// drawCandidates fills out, and returns how many draws that took.
func drawCandidates(c *kernel.Call, out []int64, from classes, words *philox.Words, unique bool) (tries int, err error) {
	var seen map[int64]bool
	if unique {
		if len(out) > from.support() {
			return 0, args.Invalid("cannot draw %d unique candidates from %d classes", len(out), from.support())
		}
		if err := budget.Admit(len(out), mapEntryBytes); err != nil {
			return 0, err
		}
		seen = make(map[int64]bool, len(out))
	}
	for ; len(out) > 0; tries++ {
		if tries%4096 == 0 && c.Err() != nil {
			return 0, c.Err()
		}
		if class := from.draw(words); !seen[class] {
			if out[0], out = class, out[1:]; unique {
				seen[class] = true
			}
		}
	}
	return tries, nil
}

func expect(counts []float32, of []int64, from classes, count, tries int) {
	for i, class := range of {
		if p := from.probability(class); tries == count {
			counts[i] = float32(p * float64(count))
		} else {
			counts[i] = float32(-math.Expm1(float64(tries) * math.Log1p(-p)))
		}
	}
}

// newAllCandidates takes each of the first num_sampled classes once.
func newAllCandidates(n *kernel.Node) (kernel.Func, error) {
	numTrue, count := n.Int("num_true"), n.Int("num_sampled")
	return func(c *kernel.Call) error {
		out, err := allocateCandidates(c, numTrue, count)
		if err != nil {
			return err
		}
		for i := range out.sampled {
			out.sampled[i], out.sampledCounts[i] = int64(i), 1
		}
		for i := range out.trueCounts {
			out.trueCounts[i] = 1
		}
		return nil
	}, nil
}

// newAccidentalHits lists the true classes that are also candidates, each with its row, the candidate's place and a
// weight that removes it from a softmax.
func newAccidentalHits(n *kernel.Node) (kernel.Func, error) {
	numTrue := n.Int("num_true")
	return func(c *kernel.Call) error {
		if in := c.In(0); in.Rank() != 2 || in.Dim(1) != numTrue {
			return args.Invalid("true_classes must have shape [?,%d], but has %v", numTrue, in.Shape())
		}
		if err := args.Rank(c.In(1), "sampled_candidates", 1); err != nil {
			return err
		}
		if err := budget.Admit(c.In(0).Len()+c.In(1).Len(), mapEntryBytes); err != nil {
			return err
		}
		places := make(map[int64]int, c.In(1).Len())
		for i, class := range kernel.In[int64](c, 1) {
			places[class] = i
		}
		var rows, hits []int
		for i, class := range kernel.In[int64](c, 0) {
			if place, ok := places[class]; ok {
				rows, hits = append(rows, i/numTrue), append(hits, place)
			}
		}
		for o, values := range [][]int{rows, hits} {
			if err := args.SetInts(c, o, values, len(values)); err != nil {
				return err
			}
		}
		weights, err := kernel.Out[float32](c, 2, len(rows))
		for i := range weights {
			weights[i] = -math.MaxFloat32
		}
		return err
	}, nil
}
