package nn

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
)

// decodedLabels is a batch of label sequences as a sparse tensor.
type decodedLabels struct {
	indices, values []int
	longest         int
}

func (d *decodedLabels) add(example int, labels []int) {
	for i := range labels {
		d.indices = append(d.indices, example, i)
	}
	d.values, d.longest = append(d.values, labels...), max(d.longest, len(labels))
}

// setDecoded outputs the indices of every path, then their values, then their shapes.
func setDecoded(c *kernel.Call, batch int, paths ...decodedLabels) error {
	for p, d := range paths {
		err := cmp.Or(args.SetInts(c, p, d.indices, len(d.values), 2),
			args.SetInts(c, len(paths)+p, d.values, len(d.values)),
			args.SetInts(c, 2*len(paths)+p, []int{batch, d.longest}, 2))
		if err != nil {
			return err
		}
	}
	return nil
}

// newCTCGreedyDecoder takes the best class of each step and drops the blanks. Its score is minus the sum of their logits.
func newCTCGreedyDecoder[T num.Float](n *kernel.Node) (kernel.Func, error) {
	merge, blankIndex := n.Bool("merge_repeated"), n.Int("blank_index")
	return func(c *kernel.Call) error {
		b, err := readCTCBatch(c, 1)
		if err != nil {
			return err
		}
		if blankIndex < -b.classes || blankIndex >= b.classes {
			return args.Invalid("blank_index is %d, but there are %d classes", blankIndex, b.classes)
		}
		scores, err := kernel.Zeros[T](c, 3, b.batch, 1)
		if err != nil {
			return err
		}
		var decoded decodedLabels
		var labels []int
		logits, blank := kernel.In[T](c, 0), (blankIndex+b.classes)%b.classes
		for example, steps := range b.lengths {
			labels = labels[:0]
			for t, previous := 0, -1; t < int(steps); t++ {
				row, best := logits[b.frame(t, example):][:b.classes], 0
				for class, v := range row {
					if v > row[best] {
						best = class
					}
				}
				if best != blank && (!merge || best != previous) {
					labels = append(labels, best)
				}
				scores[example], previous = scores[example]-row[best], best
			}
			decoded.add(example, labels)
		}
		return setDecoded(c, b.batch, decoded)
	}, nil
}

// prefixScore holds the log probabilities of the alignments of a prefix: all, and those that end in a blank or a label.
type prefixScore struct{ total, blank, label float64 }

func impossibleScore() prefixScore { return prefixScore{math.Inf(-1), math.Inf(-1), math.Inf(-1)} }

// A beamPrefix is a node in the tree of label sequences.
type beamPrefix struct {
	parent      *beamPrefix
	children    []*beamPrefix
	label       int
	before, now prefixScore
}

// prefixBytes is about the memory of a beamPrefix, with its link from its parent.
const prefixBytes = 112

func (p *beamPrefix) inBeam() bool { return !math.IsInf(p.now.total, -1) }

// leadsTo returns the log probability of p's alignments before this step that a label would extend by a new symbol.
func (p *beamPrefix) leadsTo(label int) float64 {
	if label == p.label {
		return p.before.blank
	}
	return p.before.total
}

func (p *beamPrefix) labels(merge bool) []int {
	var labels []int
	for ; p.parent != nil; p = p.parent {
		labels = append(labels, p.label)
	}
	slices.Reverse(labels)
	if merge {
		return slices.Compact(labels)
	}
	return labels
}

// prefixHeap has the least likely prefix at its root.
type prefixHeap []*beamPrefix

func (h prefixHeap) Len() int           { return len(h) }
func (h prefixHeap) Less(i, j int) bool { return h[i].now.total < h[j].now.total }
func (h prefixHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *prefixHeap) Push(p any)        { *h = append(*h, p.(*beamPrefix)) }

func (h *prefixHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// A beamSearch keeps the likeliest prefixes of one example. The last class is the blank.
type beamSearch struct {
	width    int
	beam     prefixHeap
	prefixes int           // made so far
	byLabel  []*beamPrefix // the children of the prefix being extended
}

// ranked empties the beam, and returns its prefixes from the likeliest down.
func (s *beamSearch) ranked() []*beamPrefix {
	all := s.beam
	s.beam = make(prefixHeap, 0, len(all))
	slices.SortStableFunc(all, func(a, b *beamPrefix) int { return cmp.Compare(b.now.total, a.now.total) })
	return all
}

func (s *beamSearch) admits(score float64) bool {
	return score > math.Inf(-1) && (len(s.beam) < s.width || score > s.beam[0].now.total)
}

// step takes in the log probabilities of one frame.
func (s *beamSearch) step(c *kernel.Call, frame []float64) error {
	branches, blank := s.ranked(), len(frame)-1
	for _, p := range branches {
		p.before = p.now
	}
	for _, p := range branches {
		if p.parent != nil {
			if p.parent.inBeam() {
				p.now.label = logAdd(p.now.label, p.parent.leadsTo(p.label))
			}
			p.now.label += frame[p.label]
		}
		p.now.blank = p.before.total + frame[blank]
		p.now.total = logAdd(p.now.blank, p.now.label)
		heap.Push(&s.beam, p)
	}
	for _, p := range branches {
		if !s.admits(p.before.total) {
			continue
		}
		if err := cmp.Or(c.Err(), budget.Admit(s.prefixes+blank, prefixBytes)); err != nil {
			return err
		}
		s.extend(p, frame[:blank])
	}
	return nil
}

// extend offers the beam each child of p that it does not hold.
func (s *beamSearch) extend(p *beamPrefix, frame []float64) {
	clear(s.byLabel)
	for _, child := range p.children {
		s.byLabel[child.label] = child
	}
	for label, logit := range frame {
		child, score := s.byLabel[label], logit+p.leadsTo(label)
		if child != nil && child.inBeam() {
			continue
		}
		if !s.admits(score) {
			if child != nil {
				child.before = impossibleScore()
			}
			continue
		}
		if child == nil {
			child = &beamPrefix{parent: p, label: label, before: impossibleScore()}
			p.children = append(p.children, child)
			s.prefixes++
		}
		if len(s.beam) == s.width {
			heap.Pop(&s.beam).(*beamPrefix).now = impossibleScore()
		}
		child.now = prefixScore{total: score, blank: math.Inf(-1), label: score}
		heap.Push(&s.beam, child)
	}
}

// searchBeam returns the prefixes that survive an example's steps, from the likeliest down.
func searchBeam[T num.Float](c *kernel.Call, b ctcBatch, example, width int, frame []float64) ([]*beamPrefix, error) {
	root := &beamPrefix{label: -1, now: prefixScore{label: math.Inf(-1)}}
	s := beamSearch{width: width, beam: prefixHeap{root}, byLabel: make([]*beamPrefix, b.classes)}
	for t := range int(b.lengths[example]) {
		for class, v := range kernel.In[T](c, 0)[b.frame(t, example):][:b.classes] {
			frame[class] = float64(v)
		}
		logProbabilities(frame, frame, b.classes)
		if err := s.step(c, frame); err != nil {
			return nil, err
		}
	}
	return s.ranked(), nil
}

func newCTCBeamSearchDecoder[T num.Float](n *kernel.Node) (kernel.Func, error) {
	width, top, merge := n.Int("beam_width"), n.Int("top_paths"), n.Bool("merge_repeated")
	return func(c *kernel.Call) error {
		b, err := readCTCBatch(c, 1)
		if err != nil {
			return err
		}
		scores, outErr := kernel.Out[T](c, 3*top, b.batch, top)
		frame, err := kernel.Scratch[float64](c, b.classes)
		if err := cmp.Or(outErr, err); err != nil {
			return err
		}
		paths := make([]decodedLabels, top)
		for example := range b.batch {
			found, err := searchBeam[T](c, b, example, width, frame)
			if err != nil {
				return err
			}
			if len(found) < top {
				return args.Invalid("top_paths is %d, but a beam of width %d holds only %d paths for example %d",
					top, width, len(found), example)
			}
			for p, prefix := range found[:top] {
				paths[p].add(example, prefix.labels(merge))
				scores[example*top+p] = T(prefix.now.total)
			}
		}
		return setDecoded(c, b.batch, paths...)
	}, nil
}
