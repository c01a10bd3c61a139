package session

import (
	"github.com/weft/weft/internal/invoke"
)

// Containers holds variables, tables and queues by container and name, for sessions to share. The zero value is empty
// and ready. See [WithContainers].
type Containers struct {
	resources invoke.Resources
}

// Reset drops all that is in the named containers, or in the default one if none is named.
func (c *Containers) Reset(containers ...string) {
	if len(containers) == 0 {
		containers = []string{""}
	}
	for _, container := range containers {
		c.resources.Reset(invoke.NameOf(container, "").Container)
	}
}

// Memory is what a session holds, in bytes. Constants belong to the graph and are not counted.
type Memory struct {
	// State is variables, tables and queues.
	State int64
	// Temporaries is what is kept warm for the next run.
	Temporaries int64
}

// Memory returns what the session holds in this process.
func (s *Session) Memory() Memory {
	l, ok := s.backend.(*local)
	if !ok {
		return Memory{}
	}
	m := Memory{Temporaries: int64(l.engine.Held())}
	for _, object := range l.containers.resources.All() {
		if sized, ok := object.(interface{ Bytes() int64 }); ok {
			m.State += sized.Bytes()
		}
	}
	return m
}
