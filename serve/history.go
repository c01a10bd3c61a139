package serve

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/status"
)

// maxEnded bounds the ended versions of a model that its status remembers.
const maxEnded = 16

// A history holds the last state of the versions of each model, in the order of their latest changes.
type history map[string][]event

type event struct {
	folder
	state servingpb.ModelVersionStatus_State
	err   error
}

// note records and logs a change of a version's state.
func (s *Server) note(v *version, state servingpb.ModelVersionStatus_State, err error) {
	level, attrs := slog.LevelInfo, []any{"model", v.name, "version", v.number, "path", v.path, "state", state.String()}
	if err != nil {
		level, attrs = slog.LevelError, append(attrs, "error", err)
	}
	s.options.Logger.Log(s.ctx, level, "version", attrs...)

	s.mu.Lock()
	defer s.mu.Unlock()
	events := slices.DeleteFunc(s.history[v.name], func(e event) bool { return e.number == v.number })
	events = append(events, event{v.folder, state, err})
	ended := 0
	for i := len(events) - 1; i >= 0; i-- {
		if events[i].state == servingpb.ModelVersionStatus_END {
			if ended++; ended > maxEnded {
				events = slices.Delete(events, i, i+1)
			}
		}
	}
	s.history[v.name] = events
}

func (s *Server) status(spec *servingpb.ModelSpec) (*servingpb.GetModelStatusResponse, error) {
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
	var list []*servingpb.ModelVersionStatus
	for _, e := range s.history[spec.Name] {
		// An older copy of a version may have ended after this one began to serve.
		if m.find(func(v *version) bool { return v.number == e.number }) != nil {
			e.state, e.err = servingpb.ModelVersionStatus_AVAILABLE, nil
		}
		if !chosen || e.number == number {
			list = append(list, &servingpb.ModelVersionStatus{Version: e.number, State: e.state, Status: statusProto(e.err)})
		}
	}
	switch {
	case len(list) > 0:
		slices.SortFunc(list, func(a, b *servingpb.ModelVersionStatus) int { return cmp.Compare(b.Version, a.Version) })
		return &servingpb.GetModelStatusResponse{ModelVersionStatus: list}, nil
	case chosen:
		return nil, status.Errorf(status.NotFound, "Could not find version %d of model %s", number, spec.Name)
	}
	return nil, status.Errorf(status.NotFound, "Could not find any versions of model %s", spec.Name)
}

func statusProto(err error) *servingpb.StatusProto {
	if err == nil {
		return new(servingpb.StatusProto)
	}
	return &servingpb.StatusProto{
		ErrorCode: servingpb.StatusProto_Code(status.CodeOf(err)), ErrorMessage: strings.ToValidUTF8(err.Error(), "\ufffd"),
	}
}
