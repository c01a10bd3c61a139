package rpc

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/weft/weft/status"
)

// NewID returns a random number for a request or step. It is never zero.
func NewID() int64 { return 1 + rand.Int64N(math.MaxInt64) }

// remembered is the least number of requests that [Requests] knows.
const remembered = 1 << 14

// Requests refuses a call that is made twice. TensorFlow's clients repeat one that ended as Unavailable, but a step
// that may have changed variables must not run again. The zero value is ready.
type Requests struct {
	mu            sync.Mutex
	recent, older map[int64]bool
}

// Admit returns Aborted if it has seen id, unless that is zero.
func (r *Requests) Admit(id int64) error {
	if id == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recent[id] || r.older[id] {
		return status.Errorf(status.Aborted, "request %d was made before, and may have had its effect", id)
	}
	if r.recent == nil || len(r.recent) == remembered {
		r.recent, r.older = map[int64]bool{}, r.recent
	}
	r.recent[id] = true
	return nil
}
