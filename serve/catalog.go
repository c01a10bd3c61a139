package serve

import (
	"cmp"
	"context"
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/status"
)

// retryAfter is how long a version that failed to load is left alone, unless its files change.
const retryAfter = time.Minute

var errNoName = invalid("Missing model name in request")

// A model is a configuration and the versions that serve it, newest first. It does not change.
type model struct {
	config   *servingpb.ModelConfig
	versions []*version
}

// An attempt is what is known of a folder that is not served.
type attempt struct {
	stamp  uint64
	failed time.Time // zero if it has not been tried with this stamp
}

// number returns the version that spec asks for, if it asks for one.
func (m *model) number(spec *servingpb.ModelSpec) (number int64, chosen bool, _ error) {
	switch choice := spec.GetVersionChoice().(type) {
	case *servingpb.ModelSpec_Version:
		return choice.Version.GetValue(), true, nil
	case *servingpb.ModelSpec_VersionLabel:
		if number, chosen = m.config.GetVersionLabels()[choice.VersionLabel]; !chosen {
			return 0, false, invalid("Unrecognized servable version label: %s", choice.VersionLabel)
		}
	}
	return number, chosen, nil
}

// find returns a version that is served, or nil.
func (m *model) find(is func(*version) bool) *version {
	if i := slices.IndexFunc(m.versions, is); i >= 0 {
		return m.versions[i]
	}
	return nil
}

// model returns the model that spec names, which has no versions if it is not served. The caller holds mu.
func (s *Server) model(spec *servingpb.ModelSpec) (*model, error) {
	if spec.GetName() == "" {
		return nil, errNoName
	}
	return cmp.Or(s.models[spec.Name], &model{}), nil
}

// acquire returns the version that spec names, with one more user. Clients match the wording of its errors.
func (s *Server) acquire(spec *servingpb.ModelSpec) (*version, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	m, err := s.model(spec)
	if err != nil {
		return nil, err
	}
	number, chosen, err := m.number(spec)
	if err != nil {
		return nil, err
	}
	if v := m.find(func(v *version) bool { return !chosen || v.number == number }); v != nil {
		v.users.Add(1)
		return v, nil
	}
	if chosen {
		return nil, status.Errorf(status.NotFound, "Servable not found for request: Specific(%s, %d)", spec.Name, number)
	}
	return nil, status.Errorf(status.NotFound, "Servable not found for request: Latest(%s)", spec.Name)
}

// Reload replaces the set of models. It changes nothing unless each has a version ready, as do the versions that its
// policy and labels name. Versions that are already served stay as they are.
func (s *Server) Reload(ctx context.Context, configs []*servingpb.ModelConfig) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	s.updating.Lock()
	defer s.updating.Unlock()
	if s.ctx.Err() != nil {
		return status.Errorf(status.Cancelled, "the server has been closed")
	}
	next := map[string]*model{}
	for _, config := range configs {
		if config.GetName() == "" || config.GetBasePath() == "" || next[config.Name] != nil {
			return invalid("each model needs a base_path and a name of its own, unlike {%v}", config)
		}
		if config.LoggingConfig != nil {
			s.options.Logger.WarnContext(ctx, "logging_config has no effect: requests are not recorded", "model", config.Name)
		}
		next[config.Name] = &model{config: proto.CloneOf(config)}
	}
	for _, config := range configs {
		m := next[config.Name]
		failure := s.choose(m, func(f folder) (*version, error) { return s.load(ctx, config.Name, f) })
		if err := m.checkComplete(failure); err != nil {
			s.retire(next, s.models)
			return status.Wrapf(err, "model %q", config.Name)
		}
	}
	s.publish(next)
	return nil
}

// checkComplete returns an error if m lacks a version that it needs, which failure may explain.
func (m *model) checkComplete(failure error) error {
	if len(m.versions) == 0 {
		return cmp.Or(failure, status.Errorf(status.NotFound,
			"%s has no version to serve: each is a folder whose name is a number", m.config.BasePath))
	}
	named := slices.Collect(maps.Values(m.config.VersionLabels))
	for _, number := range append(named, m.config.GetModelVersionPolicy().GetSpecific().GetVersions()...) {
		if m.find(func(v *version) bool { return v.number == number }) == nil {
			return cmp.Or(failure, status.Errorf(status.FailedPrecondition,
				"version %d is named in the configuration, but is missing or outside the version policy", number))
		}
	}
	return nil
}

// choose gives m the versions that its policy asks for, passing over those that fail to load. It returns the first
// failure. load may also decline a folder, with nil. The caller holds the updating lock.
func (s *Server) choose(m *model, load func(folder) (*version, error)) error {
	folders, failure := listVersions(m.config.BasePath)
	current, policy := cmp.Or(s.models[m.config.Name], &model{}), m.config.GetModelVersionPolicy()
	room := max(int(policy.GetLatest().GetNumVersions()), 1)
	if policy.GetAll() != nil || policy.GetSpecific() != nil {
		room = len(folders)
	}
	for _, f := range folders {
		if len(m.versions) == room || policy.GetSpecific() != nil && !slices.Contains(policy.GetSpecific().Versions, f.number) {
			continue
		}
		v := current.find(func(v *version) bool { return v.folder == f })
		if v == nil {
			var err error
			v, err = load(f)
			failure = cmp.Or(failure, err)
		}
		if v != nil {
			m.versions = append(m.versions, v)
		}
	}
	return failure
}

func (s *Server) watch() {
	ticker := time.NewTicker(s.options.PollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.poll()
		case <-s.ctx.Done():
			return
		}
	}
}

// poll brings each model in line with its folder. One whose folder has nothing that loads keeps what it has.
func (s *Server) poll() {
	s.updating.Lock()
	defer s.updating.Unlock()
	earlier := s.attempts
	s.attempts = map[string]attempt{}
	for name, current := range s.models {
		m := &model{config: current.config}
		_ = s.choose(m, func(f folder) (*version, error) { // Failures are logged and in the status.
			key := name + "\x00" + f.path
			last, now := earlier[key], attempt{stamp: f.stamp()}
			// A folder that has changed since the last look is still being copied.
			if s.attempts[key] = now; now.stamp != last.stamp {
				return nil, nil
			}
			if s.attempts[key] = last; time.Since(last.failed) < retryAfter {
				return nil, nil
			}
			v, err := s.load(s.ctx, name, f)
			if err != nil {
				s.attempts[key] = attempt{now.stamp, time.Now()}
			}
			return v, err
		})
		if len(m.versions) > 0 && !slices.Equal(m.versions, current.versions) {
			next := maps.Clone(s.models)
			next[name] = m
			s.publish(next)
		}
	}
}

// without returns the versions of a that b does not have.
func without(a, b map[string]*model) (versions []*version) {
	for name, m := range a {
		for _, v := range m.versions {
			if b[name] == nil || !slices.Contains(b[name].versions, v) {
				versions = append(versions, v)
			}
		}
	}
	return versions
}

// publish makes next the models that requests see. The caller holds the updating lock.
func (s *Server) publish(next map[string]*model) {
	s.mu.Lock()
	previous := s.models
	s.models = next
	s.mu.Unlock()
	for _, v := range without(previous, next) {
		s.metrics.versions.DeleteLabelValues(v.name, strconv.FormatInt(v.number, 10))
	}
	for _, v := range without(next, previous) {
		s.metrics.versions.WithLabelValues(v.name, strconv.FormatInt(v.number, 10)).Set(1)
		s.note(v, servingpb.ModelVersionStatus_AVAILABLE, nil)
	}
	s.retire(previous, next)
}

// retire frees the versions of old that kept does not have, each once its last request has ended. No request can find
// them any more.
func (s *Server) retire(old, kept map[string]*model) {
	for _, v := range without(old, kept) {
		s.note(v, servingpb.ModelVersionStatus_UNLOADING, nil)
		s.background.Go(func() {
			closeNow := context.AfterFunc(s.ctx, func() { _ = v.pool.Close() }) // It is closed again below.
			v.users.Wait()
			closeNow()
			err := v.pool.Close()
			if s.ctx.Err() == nil {
				debug.FreeOSMemory() // An idle server might not collect for minutes.
			}
			s.note(v, servingpb.ModelVersionStatus_END, err)
		})
	}
}
