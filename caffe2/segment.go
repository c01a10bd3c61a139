package caffe2

import (
	"context"
	"slices"

	"github.com/weft/weft/caffe2/internal/lower"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// maxVariants bounds the segments that are kept for one position of a net.
const maxVariants = 32

type segmentKey struct {
	start int
	// single limits the segment to one operator.
	single bool
}

// A segment is a run of operators, translated for inputs of certain dtypes and shapes. Its session holds no state, so
// one that is dropped needs no closing, and may finish the runs that it has begun.
type segment struct {
	end   int
	feeds []*lower.Feed
	seeds []lower.Seed
	// callable gives the blobs in fetched. It is nil if there are none.
	callable  *session.Callable
	fetched   []string
	constants map[string]*tensor.Dense
}

// bind returns the values of the placeholders, and whether the segment is right for the blobs.
func (s *segment) bind(blob func(name string) *tensor.Dense) ([]*tensor.Dense, bool) {
	var values []*tensor.Dense
	for _, f := range s.feeds {
		value := blob(f.Name)
		if !f.Accepts(value) {
			return nil, false
		}
		for range f.Placeholders {
			values = append(values, value)
		}
	}
	return values, true
}

func (s *segment) run(ctx context.Context, w *Workspace, p *program, feeds []*tensor.Dense) error {
	if s.callable != nil {
		for _, seed := range s.seeds {
			feeds = append(feeds, p.steps[seed.Position].nextSeed())
		}
		results, err := s.callable.Run(ctx, feeds)
		if err != nil {
			return err
		}
		for i, name := range s.fetched {
			w.set(name, results[i])
		}
	}
	for name, value := range s.constants {
		w.set(name, value)
	}
	return nil
}

// segment returns a segment that suits the blobs of w, and its feeds.
func (p *program) segment(ctx context.Context, w *Workspace, key segmentKey) (*segment, []*tensor.Dense, error) {
	if s, feeds := p.cached(w, key); s != nil {
		return s, feeds, nil
	}
	// Other nets may be writing to w, so the run must use the values that the translation saw.
	seen := map[string]*tensor.Dense{}
	b := lower.NewBuilder(func(name string) (lower.Input, error) {
		t, err := w.tensor(name)
		if err != nil {
			return lower.Input{}, err
		}
		_, owner := w.find(name)
		seen[name] = t
		return lower.Input{Spec: t.Spec(), Value: t, Constant: w.overlay && owner != w}, nil
	})
	s, err := p.compile(ctx, w, b, key)
	if err != nil {
		return nil, nil, err
	}
	w.Count(CounterGraphs, 1)
	feeds, _ := s.bind(func(name string) *tensor.Dense { return seen[name] })
	p.remember(key, s)
	return s, feeds, nil
}

// remember makes s the most recently used segment of its key.
func (p *program) remember(key segmentKey, s *segment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := []*segment{s}
	for _, other := range p.segments[key] {
		if other != s && len(known) < maxVariants {
			known = append(known, other)
		}
	}
	p.segments[key] = known
}

func (p *program) cached(w *Workspace, key segmentKey) (*segment, []*tensor.Dense) {
	blob := func(name string) *tensor.Dense {
		value, _ := w.find(name)
		t, _ := value.(*tensor.Dense)
		return t
	}
	p.mu.Lock()
	known := p.segments[key]
	p.mu.Unlock()
	for i, s := range known {
		if feeds, ok := s.bind(blob); ok {
			if i > 0 {
				p.remember(key, s)
			}
			return s, feeds
		}
	}
	return nil, nil
}

// compile translates as many operators as it can. Whatever stops one but the first is left for the next segment, which
// knows more, to overcome or report.
func (p *program) compile(ctx context.Context, w *Workspace, b *lower.Builder, key segmentKey) (*segment, error) {
	if err := p.translate(b, key.start); err != nil {
		return nil, err
	}
	s := &segment{end: key.start + 1, constants: map[string]*tensor.Dense{}}
	for !key.single && s.end < len(p.steps) && ctx.Err() == nil && p.translate(b, s.end) == nil {
		s.end++
	}
	if err := ctx.Err(); err != nil {
		return nil, status.Convert(err)
	}
	b.Finish()
	s.feeds, s.seeds = b.Feeds, b.Seeds

	var signature session.Signature
	for _, f := range b.Feeds {
		signature.Feeds = append(signature.Feeds, f.Placeholders...)
	}
	for _, seed := range b.Seeds {
		signature.Feeds = append(signature.Feeds, seed.Placeholder)
	}
	for _, name := range p.stored(key.start, s.end) {
		t, _ := b.Written(name)
		// A predictor hands its results over, so they cannot be shared constants.
		if value := b.Constant(t); value != nil && !w.overlay {
			s.constants[name] = value
		} else {
			s.fetched, signature.Fetches = append(s.fetched, name), append(signature.Fetches, t)
		}
	}
	if len(s.fetched) == 0 {
		return s, nil
	}
	sess, err := session.New(b.Graph, w.session...)
	if err != nil {
		return nil, err
	}
	s.callable, err = sess.NewCallable(ctx, signature)
	return s, err
}

// stored lists the blobs that a range of operators writes and that are needed afterwards.
func (p *program) stored(start, end int) []string {
	var names []string
	for i := start; i < end; i++ {
		for _, name := range p.steps[i].def.GetOutput() {
			if p.neededUntil == nil || p.neededUntil[name] >= end {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
