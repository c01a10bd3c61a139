package caffe2

import (
	"maps"
	"slices"
	"sync"

	"github.com/weft/weft/internal/suggest"
	"github.com/weft/weft/status"
)

// DefaultWorkspace names the workspace that a new set of [Workspaces] starts in.
const DefaultWorkspace = "default"

// Workspaces is a set of named workspaces, of which one is current. It is safe for concurrent use.
type Workspaces struct {
	options []Option

	mu      sync.Mutex
	byName  map[string]*Workspace
	current string
}

// NewWorkspaces returns a set that holds [DefaultWorkspace]. The options apply to every workspace that it makes.
func NewWorkspaces(options ...Option) *Workspaces {
	return &Workspaces{
		options: slices.Clone(options), current: DefaultWorkspace,
		byName: map[string]*Workspace{DefaultWorkspace: NewWorkspace(options...)},
	}
}

// Current returns the current workspace and its name.
func (s *Workspaces) Current() (*Workspace, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName[s.current], s.current
}

// Names returns the sorted names of the workspaces.
func (s *Workspaces) Names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.byName))
}

// Switch makes a workspace current and returns it. One that does not exist is NotFound, unless create is set.
func (s *Workspaces) Switch(name string, create bool) (*Workspace, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName[name] == nil {
		if !create {
			return nil, status.Errorf(status.NotFound, "there is no workspace %q%s", name,
				suggest.Hint(name, maps.Keys(s.byName)))
		}
		s.byName[name] = NewWorkspace(s.options...)
	}
	s.current = name
	return s.byName[name], nil
}

// Reset replaces the current workspace with a new one, which has these options after the set's, and returns it.
func (s *Workspaces) Reset(options ...Option) *Workspace {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName[s.current] = NewWorkspace(slices.Concat(s.options, options)...)
	return s.byName[s.current]
}
