package caffe2

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/caffe2/internal/lower"
	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// An OperatorError tells which operator of a net failed. It has the status code of its cause.
type OperatorError struct {
	Net string
	// Position counts the net's operators from zero.
	Position int
	Type     string
	Err      error
}

func (e *OperatorError) Error() string {
	where := fmt.Sprintf("operator %d (%s)", e.Position, e.Type)
	if e.Net != "" {
		where += fmt.Sprintf(" of net %q", e.Net)
	}
	return where + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *OperatorError) Unwrap() error { return e.Err }

// A step is an operator with the implementation that was chosen for it.
type step struct {
	implementation
	def *caffe2pb.OperatorDef
	// seed and draws select the random numbers of the next run.
	seed  int64
	draws atomic.Int64
}

func (s *step) nextSeed() *tensor.Dense { return tensor.Vector(s.seed, s.draws.Add(1)) }

// A program is a net that is ready to run in any workspace. It runs as a series of segments, each of which is a graph,
// between the operators that are Go code. Most nets are one segment.
type program struct {
	def   *caffe2pb.NetDef
	steps []step
	// neededUntil has, for each blob that must be stored, the last position at which it is needed. If it is nil, all are.
	neededUntil map[string]int

	mu sync.Mutex
	// segments lists the most recently used first. The lists are replaced, never changed.
	segments map[segmentKey][]*segment
}

// newProgram takes a copy of def, and chooses the operators' implementations.
func newProgram(def *caffe2pb.NetDef) (*program, error) {
	if def == nil {
		return nil, status.Errorf(status.InvalidArgument, "the net is nil")
	}
	def = proto.CloneOf(def)
	p := &program{def: def, steps: make([]step, len(def.GetOp())), segments: map[segmentKey][]*segment{}}
	var unsupported []string
	for i, o := range def.GetOp() {
		s := &p.steps[i]
		if o.GetDeviceOption() == nil {
			o.DeviceOption = def.GetDeviceOption()
		}
		if s.def, s.seed = o, rand.Int64(); o.GetDeviceOption() != nil && o.DeviceOption.RandomSeed != nil {
			s.seed = int64(o.GetDeviceOption().GetRandomSeed())
		}
		var ok bool
		if s.implementation, ok = choose(o); !ok {
			unsupported = append(unsupported, o.GetType())
		} else if err := s.schema.checkArity(o); err != nil {
			return nil, p.blame(i, err)
		}
	}
	if len(unsupported) > 0 {
		return nil, unsupportedError(unsupported)
	}
	return p, nil
}

func unsupportedError(types []string) error {
	slices.Sort(types)
	types = slices.Compact(types)
	hint := ""
	if len(types) == 1 {
		hint = suggest.Hint(types[0], slices.Values(RegisteredOperators()))
	}
	return status.Errorf(status.Unimplemented, "unsupported Caffe2 operators: %s%s", strings.Join(types, ", "), hint)
}

func (p *program) blame(position int, err error) error {
	return &OperatorError{p.def.GetName(), position, p.steps[position].def.GetType(), status.Convert(err)}
}

// keepOnly lets runs drop every blob but the outputs, once no later operator reads it.
func (p *program) keepOnly(outputs []string) {
	p.neededUntil = map[string]int{}
	for i := range p.steps {
		if p.steps[i].usesWorkspace {
			p.neededUntil = nil
			return
		}
		for _, name := range p.steps[i].def.GetInput() {
			p.neededUntil[name] = i
		}
	}
	for _, name := range outputs {
		p.neededUntil[name] = len(p.steps)
	}
}

// A timer is told how long the operator at a position took.
type timer func(position int, elapsed time.Duration)

// run runs every operator. With a timer, each is a segment of its own.
func (p *program) run(ctx context.Context, w *Workspace, each timer) error {
	w.Count(CounterNetRuns, 1)
	err := p.runRange(ctx, w, 0, len(p.steps), each)
	if err != nil {
		w.Count(CounterNetFailures, 1)
	}
	return err
}

func (p *program) runRange(ctx context.Context, w *Workspace, at, end int, each timer) error {
	for at < end {
		if err := ctx.Err(); err != nil {
			return status.Convert(err)
		}
		next, elapsed, err := p.runFrom(ctx, w, segmentKey{at, each != nil})
		switch {
		case err == nil && each != nil:
			each(at, elapsed)
		case err == nil:
		case ctx.Err() != nil:
			return status.Convert(ctx.Err())
		case next == at+1:
			return p.blame(at, err)
		default:
			// A segment that fails has stored nothing. Going through it again one operator at a time finds the culprit,
			// and leaves the results of those before it, as Caffe2 does.
			if err := p.runRange(ctx, w, at, next, func(int, time.Duration) {}); err != nil {
				return err
			}
		}
		at = next
	}
	return nil
}

// runFrom runs one segment or one operator in Go. It returns the position after that, and the time less any translating.
func (p *program) runFrom(ctx context.Context, w *Workspace, key segmentKey) (int, time.Duration, error) {
	if s := &p.steps[key.start]; s.lowering == nil {
		begun := time.Now()
		err := s.call(ctx, w)
		return key.start + 1, time.Since(begun), err
	}
	s, feeds, err := p.segment(ctx, w, key)
	if err != nil {
		return key.start + 1, 0, err
	}
	begun := time.Now()
	err = s.run(ctx, w, p, feeds)
	return s.end, time.Since(begun), err
}

// translate adds the operator at a position to a graph.
func (p *program) translate(b *lower.Builder, position int) error {
	s := &p.steps[position]
	if s.lowering == nil {
		return status.Errorf(status.Unimplemented, "Go code cannot be part of a graph; use a Workspace or a Predictor")
	}
	return b.Add(position, s.def, s.lowering)
}
