package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/pool"
	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// maxFilters bounds the selections of outputs that a version keeps plans for. Others run the whole signature.
const maxFilters = 64

// A version is one loaded version of a model. All its requests share one state.
type version struct {
	name string
	folder
	pool       *pool.Pool
	batcher    *batcher // or nil
	signatures *servingpb.SignatureDefMap
	users      sync.WaitGroup

	filtered sync.Map // key and output positions → *savedmodel.Signature
	filters  atomic.Int32
}

// load returns a version that is ready for requests.
func (s *Server) load(ctx context.Context, name string, f folder) (_ *version, err error) {
	v, stamp := &version{name: name, folder: f}, f.stamp()
	s.note(v, servingpb.ModelVersionStatus_LOADING, nil)
	defer func() {
		s.metrics.loads.WithLabelValues(name, status.CodeOf(err).String()).Inc()
		if err != nil {
			s.note(v, servingpb.ModelVersionStatus_END, err)
		}
	}()
	v.pool, err = pool.Open(ctx, f.path, pool.WithModel(s.options.Model...),
		pool.WithInstances(1), pool.WithConcurrency(s.options.MaxRuns), pool.WithQueue(s.options.MaxRequests))
	if err != nil {
		return nil, err
	}
	err = v.pool.Do(ctx, func(in *pool.Instance) error { return s.check(ctx, v, in) })
	if err == nil && !s.options.SkipWarmup {
		err = warm(ctx, v)
	}
	if err == nil && f.stamp() != stamp {
		err = status.Errorf(status.Aborted, "its files changed while it was loading")
	}
	if err != nil {
		_ = v.pool.Close() // The first error is the one to report.
		return nil, status.Wrapf(err, "%s", f.path)
	}
	if s.batching != nil {
		v.batcher = newBatcher(s.batching, v.runAlone, s.metrics.rows.WithLabelValues(name).Observe)
	}
	return v, nil
}

// check fails if the default signature cannot run or, in a model without one, if none can. It logs the others.
func (s *Server) check(ctx context.Context, v *version, in *pool.Instance) error {
	v.signatures = &servingpb.SignatureDefMap{SignatureDef: in.MetaGraph().GetSignatureDef()}
	usable, failure := false, error(nil)
	for _, key := range in.SignatureKeys() {
		signature, err := in.Signature(key)
		if err == nil {
			err = in.Check(ctx, signature)
		}
		switch {
		case err == nil:
			usable = true
		case key == savedmodel.DefaultSignature:
			return err
		default:
			failure = cmp.Or(failure, err)
			s.options.Logger.WarnContext(ctx, "a signature cannot run", "model", v.name, "version", v.number, "error", err)
		}
	}
	if usable {
		return nil
	}
	return cmp.Or(failure, status.Errorf(status.FailedPrecondition, "the model has no signatures"))
}

// signature is Pool.Signature with the code that a protocol's method gives an unknown key.
func (v *version) signature(key string, missing status.Code) (*savedmodel.Signature, error) {
	s, err := v.pool.Signature(key)
	if errors.Is(err, status.NotFound) {
		return nil, status.Errorf(missing, "%s", err.Error())
	}
	return s, err
}

// run calls a signature, in a batch if it can be.
func (v *version) run(ctx context.Context, s *savedmodel.Signature, args []*tensor.Dense) ([]*tensor.Dense, error) {
	if v.batcher != nil {
		return v.batcher.run(ctx, s, args)
	}
	return v.runAlone(ctx, s, args)
}

func (v *version) runAlone(ctx context.Context, s *savedmodel.Signature, args []*tensor.Dense) ([]*tensor.Dense, error) {
	in, err := v.pool.Acquire(ctx)
	if errors.Is(err, pool.ErrFull) {
		return nil, errOverloaded
	} else if err != nil {
		return nil, err
	}
	defer in.Release()
	return in.Run(ctx, s, args)
}

// filter returns a signature that computes the named outputs of s, and as few others as it can. No names means all.
func (v *version) filter(s *savedmodel.Signature, names []string) (*savedmodel.Signature, error) {
	if len(names) == 0 {
		return s, nil
	}
	all := portNames(s.Outputs)
	wanted := make([]bool, len(all))
	for _, name := range names {
		i := slices.Index(all, name)
		if i < 0 {
			return nil, invalid("signature %q has no output %q, only %q%s", s.Key, name, all, suggest.Hint(name, slices.Values(all)))
		}
		if wanted[i] {
			return nil, invalid("the output filter names %q twice", name)
		}
		wanted[i] = true
	}
	key := fmt.Sprint(s.Key, wanted)
	if found, ok := v.filtered.Load(key); ok {
		return found.(*savedmodel.Signature), nil
	}
	if len(names) == len(all) || v.filters.Load() >= maxFilters {
		return s, nil
	}
	narrow := *s
	narrow.Outputs = slices.DeleteFunc(slices.Clone(s.Outputs), func(p savedmodel.Port) bool {
		return !slices.Contains(names, p.Name)
	})
	v.filters.Add(1)
	found, _ := v.filtered.LoadOrStore(key, &narrow)
	return found.(*savedmodel.Signature), nil
}

func portNames(ports []savedmodel.Port) []string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.Name
	}
	return names
}
