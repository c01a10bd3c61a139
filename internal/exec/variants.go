package exec

import (
	"context"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	// A program has a plan of their own for at most maxVariants combinations of feed shapes: the first that it sees,
	// and those that it has seen specializeAfter times. All others share one general plan.
	maxVariants     = 8
	specializeAfter = 4
	// maxCounted bounds the combinations whose sightings are counted.
	maxCounted = 256
	// A plan that reads changing variables looks at them again after thawedRuns runs, then twice as many, and so on.
	thawedRuns = 64
)

// A variant is a plan with the conditions under which it is right.
type variant struct {
	plan   *plan
	frames cache[frame]
	large  []reservable
	keeps  bool // whether it may keep the strings of feeds

	shapes []tensor.Shape
	edits  uint64
	// frozen holds the variables whose values are compiled in, and thawed those that could be but had changed.
	// Those in absent did not exist yet.
	frozen []versioned
	thawed []versioned
	absent []invoke.Name
	runs   atomic.Uint64
}

type versioned struct {
	name     invoke.Name
	variable *invoke.Variable
	version  uint64
}

func (v versioned) changed() bool { return v.variable.Version() != v.version }

// variants is a program's plans.
type variants struct {
	exact   atomic.Pointer[[]*variant]
	general atomic.Pointer[variant]

	lock     chan struct{} // full while compiling; a channel, so that waiting for it can be cancelled
	seed     maphash.Seed
	seen     map[uint64]int
	relaxed  []tensor.Shape       // what all feeds so far had in common
	volatile map[invoke.Name]bool // by name, so as not to keep the values of dropped variables alive
}

func (v *variant) accepts(feeds []*tensor.Dense) bool {
	for i, feed := range feeds {
		if !v.shapes[i].Accepts(feed.Dims()) {
			return false
		}
	}
	return true
}

func (p *Program) isCurrent(v *variant) bool {
	return v.edits == p.engine.graph.Edits() && !slices.ContainsFunc(v.frozen, versioned.changed)
}

// isDue reports whether it is time to see if the thawed variables have come to rest.
func (v *variant) isDue() bool {
	if len(v.thawed)+len(v.absent) == 0 {
		return false
	}
	runs := v.runs.Add(1)
	return runs >= thawedRuns && bits.OnesCount64(runs) == 1
}

func (s *variants) list() []*variant {
	if list := s.exact.Load(); list != nil {
		return *list
	}
	return nil
}

func (s *variants) find(feeds []*tensor.Dense) *variant {
	for _, v := range s.list() {
		if v.accepts(feeds) {
			return v
		}
	}
	return nil
}

func (s *variants) tryLock() bool {
	select {
	case s.lock <- struct{}{}:
		return true
	default:
		return false
	}
}

func (p *Program) planFor(ctx context.Context, feeds []*tensor.Dense) (*variant, error) {
	s := &p.plans
	v, locked := s.find(feeds), false
	if general := s.general.Load(); v == nil && general != nil && general.accepts(feeds) {
		// Counting is optional, so a run does not wait behind a compilation for it.
		v, locked = general, len(s.list()) < maxVariants && s.tryLock()
	}
	due := v != nil && v.isDue()
	if v != nil && !locked && !due && p.isCurrent(v) {
		return v, nil
	}
	if !locked && !s.tryLock() {
		select {
		case s.lock <- struct{}{}:
		case <-ctx.Done():
			return nil, status.Convert(ctx.Err())
		}
	}
	defer func() { <-s.lock }()
	if due {
		s.reviewThawed(v, p.engine.options.Env.Resources)
	}
	return p.choose(ctx, feeds)
}

// reviewThawed drops v if one of its thawed variables has rested since the last review, so that the next plan freezes
// it. That is the case after weights were reloaded, and not during training.
func (s *variants) reviewThawed(v *variant, resources *invoke.Resources) {
	rested := slices.ContainsFunc(v.absent, func(name invoke.Name) bool {
		_, exists := resources.Get(name).(*invoke.Variable)
		return exists
	})
	for i, thawed := range v.thawed {
		if thawed.changed() {
			v.thawed[i].version = thawed.variable.Version()
		} else if thawed.version > 0 { // It has been assigned.
			rested = true
			delete(s.volatile, thawed.name)
		}
	}
	if rested {
		s.drop(func(other *variant) bool { return other == v })
	}
}

func (s *variants) drop(stale func(*variant) bool) {
	if slices.ContainsFunc(s.list(), stale) {
		s.exact.Store(new(slices.DeleteFunc(slices.Clone(s.list()), stale)))
	}
	if general := s.general.Load(); general != nil && stale(general) {
		s.general.Store(nil)
	}
}

// choose finds or compiles the plan for feeds. The caller holds the lock.
func (p *Program) choose(ctx context.Context, feeds []*tensor.Dense) (*variant, error) {
	s := &p.plans
	if s.seen == nil {
		s.seed, s.seen, s.volatile = maphash.MakeSeed(), map[uint64]int{}, map[invoke.Name]bool{}
	}
	s.drop(func(v *variant) bool {
		for _, frozen := range v.frozen {
			if frozen.changed() {
				s.volatile[frozen.name] = true
			}
		}
		return !p.isCurrent(v)
	})
	if v := s.find(feeds); v != nil {
		return v, nil
	}
	recurs := s.count(feeds) >= specializeAfter
	general := s.general.Load()
	exact := len(s.list()) < maxVariants && (recurs || len(s.list()) == 0 && general == nil)
	if !exact && general != nil && general.accepts(feeds) {
		return general, nil
	}
	shapes := make([]tensor.Shape, len(feeds))
	for i, feed := range feeds {
		shapes[i] = feed.Shape()
	}
	if s.relax(shapes); !exact {
		shapes = slices.Clone(s.relaxed)
	}
	v, err := p.compile(ctx, shapes, true)
	switch {
	case err != nil:
	case exact:
		s.exact.Store(new(append(slices.Clone(s.list()), v)))
	default:
		s.general.Store(v)
	}
	return v, err
}

// count notes a sighting of the feeds' shapes, and returns how many there have been.
func (s *variants) count(feeds []*tensor.Dense) int {
	var h maphash.Hash
	h.SetSeed(s.seed)
	for _, feed := range feeds {
		for _, d := range feed.Dims() {
			maphash.WriteComparable(&h, d)
		}
		maphash.WriteComparable(&h, -1)
	}
	if len(s.seen) >= maxCounted {
		clear(s.seen)
	}
	s.seen[h.Sum64()]++
	return s.seen[h.Sum64()]
}

func (s *variants) relax(shapes []tensor.Shape) {
	if s.relaxed == nil {
		s.relaxed = slices.Clone(shapes)
	}
	for i, shape := range shapes {
		s.relaxed[i] = s.relaxed[i].Relax(shape)
	}
}

// compile makes a plan for feeds of the given shapes. To freeze variables, the caller holds the lock.
func (p *Program) compile(ctx context.Context, shapes []tensor.Shape, freeze bool) (*variant, error) {
	e, snapshot := p.engine, p.engine.graph.Snapshot()
	v := &variant{shapes: shapes, edits: snapshot.Edits}
	m, err := ir.Build(ctx, snapshot, &p.request, e.options.Place)
	if err != nil {
		return nil, err
	}
	options := optimize.Options{Shapes: shapes, Skip: e.options.Skip}
	if freeze {
		options.Variable = func(name invoke.Name) *tensor.Dense { return p.freeze(v, name) }
	}
	if err := optimize.Run(ctx, m, options); err != nil {
		return nil, err
	}
	v.large, v.keeps = reservables(m.Main), keepsStrings(m.Main)
	v.plan, err = compileModule(e, m)
	return v, err
}

// freeze returns the value that v may assume for a variable, or nil.
func (p *Program) freeze(v *variant, name invoke.Name) *tensor.Dense {
	variable, ok := p.engine.options.Env.Resources.Get(name).(*invoke.Variable)
	if !ok {
		v.absent = append(v.absent, name)
		return nil
	}
	if !p.plans.volatile[name] {
		if value, version := variable.Snapshot(); value != nil {
			v.frozen = append(v.frozen, versioned{name, variable, version})
			return value
		}
	}
	v.thawed = append(v.thawed, versioned{name, variable, variable.Version()})
	return nil
}
