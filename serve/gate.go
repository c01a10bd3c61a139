package serve

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/weft/weft/status"
)

// maxMessageBytes is the most that a protobuf message can hold.
const maxMessageBytes = math.MaxInt32

var (
	errOverloaded = status.Errorf(status.Unavailable, "the server is overloaded; try again later")
	errTooLarge   = errors.New("the request is too large")
)

// A gate bounds the number and the total size of the requests in progress.
type gate struct {
	maxRequests, maxBytes int64
	maxEach               int
	requests, bytes       atomic.Int64
}

// A pass is one request's share of a gate.
type pass struct {
	gate  *gate
	bytes int64
}

func (g *gate) enter() (*pass, error) {
	if g.requests.Add(1) > g.maxRequests {
		g.requests.Add(-1)
		return nil, errOverloaded
	}
	return &pass{gate: g}, nil
}

func (g *gate) tooLarge() error {
	return status.Errorf(status.ResourceExhausted, "%w: the limit is %d bytes", errTooLarge, g.maxEach)
}

// hold records that the request takes count items of size bytes in some form: as sent, or decoded. Its share is that
// of its largest form.
func (p *pass) hold(count, size int) error {
	if size > 0 && count > p.gate.maxEach/size {
		return p.gate.tooLarge()
	}
	more := max(int64(count*size)-p.bytes, 0)
	if p.gate.bytes.Add(more) > p.gate.maxBytes {
		p.gate.bytes.Add(-more)
		return errOverloaded
	}
	p.bytes += more
	return nil
}

func (p *pass) leave() {
	p.gate.bytes.Add(-p.bytes)
	p.gate.requests.Add(-1)
}
