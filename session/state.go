package session

import (
	"strings"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A State is the variables and tables of a session at one moment. It never changes. It shares the values of variables,
// and tables that cannot change, with the sessions that it came from or went to, until one of them writes.
type State struct {
	variables map[invoke.Name]savedVariable
	others    map[invoke.Name]forker
	partial   bool
}

type savedVariable struct {
	name  string
	value *tensor.Dense
}

// A forker is a resource that can be part of a State. Fork returns a forker with its contents that no later change to
// either affects, or the resource itself if it can no longer change.
type forker interface{ Fork() (any, error) }

// Partial reports whether the session also had resources that a State leaves out, such as queues.
func (s *State) Partial() bool { return s.partial }

func (s *Session) resources() (*invoke.Resources, error) {
	l, ok := s.backend.(*local)
	switch {
	case s.closed.Load():
		return nil, status.Errorf(status.Cancelled, "the session has been closed")
	case !ok:
		return nil, status.Errorf(status.Unimplemented, "the session's state is not in this process")
	}
	return &l.containers.resources, nil
}

// isBookkeeping reports whether a resource is one that kernels keep for themselves.
func isBookkeeping(name invoke.Name) bool { return strings.HasPrefix(name.Container, "__") }

// State returns the session's variables and tables. Each is taken whole, but a run that writes several meanwhile may
// be seen in part.
func (s *Session) State() (*State, error) {
	resources, err := s.resources()
	if err != nil {
		return nil, err
	}
	state := &State{variables: map[invoke.Name]savedVariable{}, others: map[invoke.Name]forker{}}
	for name, object := range resources.All() {
		switch object := object.(type) {
		case *invoke.Variable:
			if value, _ := object.Snapshot(); value != nil {
				state.variables[name] = savedVariable{object.Name, value}
			}
		case forker:
			fork, err := object.Fork()
			if err != nil {
				return nil, status.Wrapf(err, "resource %q", name.Name)
			}
			state.others[name] = fork.(forker)
		default:
			state.partial = state.partial || !isBookkeeping(name)
		}
	}
	return state, nil
}

// SetState replaces the session's variables and tables with those of a state, which may come from any session whose
// operations have the same names. A run in progress may see some of each.
func (s *Session) SetState(state *State) error {
	resources, err := s.resources()
	if err != nil {
		return err
	}
	if state == nil {
		return invalid("the state is nil")
	}
	forks := map[invoke.Name]any{}
	for name, saved := range state.others {
		if forks[name], err = saved.Fork(); err != nil {
			return status.Wrapf(err, "resource %q", name.Name)
		}
	}
	for name, object := range resources.All() {
		if !state.canUpdate(name, object, forks[name]) {
			resources.Delete(name)
		}
	}
	for name, fork := range forks {
		resources.GetOrAdd(name, fork)
	}
	for name, saved := range state.variables {
		v, ok := resources.GetOrAdd(name, invoke.NewVariable(saved.name, saved.value.DType())).(*invoke.Variable)
		if !ok {
			return invalid("resource %q is not a variable in this session", name.Name)
		}
		// Leaving an unchanged variable alone keeps the plans that treat it as a constant.
		if have, _ := v.Snapshot(); have == nil || !sameMemory(have, saved.value) {
			if err := v.Assign(saved.value); err != nil {
				return err
			}
		}
	}
	return nil
}

// canUpdate reports whether a session's resource stays when the session takes this state.
func (s *State) canUpdate(name invoke.Name, object, fork any) bool {
	switch object := object.(type) {
	case *invoke.Variable:
		saved, ok := s.variables[name]
		return ok && saved.value.DType() == object.DType
	case forker:
		return object == fork
	}
	return true
}

func sameMemory(a, b *tensor.Dense) bool {
	return invoke.Header(a).Ptr == invoke.Header(b).Ptr && a.Shape().Equal(b.Shape())
}
