package exec

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A Transfer identifies one value that a Send hands to a Recv.
type Transfer struct {
	Tensor      string
	From, To    string // devices
	Incarnation uint64 // of From
	// Loops holds the loops around the node, outermost first.
	Loops []Iteration
}

// An Iteration is one turn of a loop.
type Iteration struct {
	Frame  string
	Number int
}

// A Rendezvous pairs Sends with Recvs. A nil value is a dead one. Values are immutable.
type Rendezvous interface {
	// Send does not wait for the receiver.
	Send(t Transfer, value *tensor.Dense) error
	Recv(ctx context.Context, t Transfer) (*tensor.Dense, error)
}

// NewTransfer returns the transfer that the attributes of a Send or Recv describe, outside any loop.
func NewTransfer(attrs opdef.Attrs) Transfer {
	return Transfer{
		Tensor: attrs.String("tensor_name"), From: attrs.String("send_device"), To: attrs.String("recv_device"),
		Incarnation: uint64(attrs.Int("send_device_incarnation")),
	}
}

// transfer returns the identity of a node's value in the current iteration.
func (f *flowFrame) transfer(id int) Transfer {
	t := *f.plan.nodes[id].transfer
	for at := f.plan.nodes[id].loop; at != 0; at = f.plan.loops[at].parent {
		t.Loops = append(t.Loops, Iteration{f.plan.loops[at].name, f.loops[at].iteration})
	}
	slices.Reverse(t.Loops)
	return t
}

func (f *flowFrame) send(r *runner, id int) (err error) {
	var value *tensor.Dense
	if s := &f.nodes[id]; s.dead == 0 {
		if value, err = invoke.Keep(s.call.Ins[0]); err != nil {
			return err
		}
	}
	return r.rendezvous().Send(f.transfer(id), value)
}

func (f *flowFrame) receive(r *runner, id int) {
	n, t, rendezvous := &f.plan.nodes[id], f.transfer(id), r.rendezvous()
	f.background.start(r, func(ctx context.Context) outcome {
		value, err := rendezvous.Recv(ctx, t)
		if err == nil && value != nil && value.DType() != n.info.Outputs[0] {
			err = status.Errorf(status.InvalidArgument, "received %v in place of %v", value.DType(), n.info.Outputs[0])
		}
		return outcome{node: id, outputs: []*tensor.Dense{value}, dead: value == nil, err: n.label.Wrap(err)}
	})
}

func (r *runner) rendezvous() Rendezvous {
	if r.Rendezvous != nil {
		return r.Rendezvous
	}
	return r.Step.GetOrAdd(invoke.Name{Name: "rendezvous"}, new(mailboxes)).(*mailboxes)
}

// mailboxes is the Rendezvous of a run that has both ends of each transfer.
type mailboxes struct{ boxes sync.Map }

func (m *mailboxes) box(t Transfer) (string, chan *tensor.Dense) {
	key := fmt.Sprintf("%q %q %q %v", t.Tensor, t.From, t.To, t.Loops)
	box, _ := m.boxes.LoadOrStore(key, make(chan *tensor.Dense, 1))
	return key, box.(chan *tensor.Dense)
}

func (m *mailboxes) Send(t Transfer, value *tensor.Dense) error {
	_, box := m.box(t)
	select {
	case box <- value:
		return nil
	default:
		return status.Errorf(status.Aborted, "tensor %q was sent twice", t.Tensor)
	}
}

func (m *mailboxes) Recv(ctx context.Context, t Transfer) (*tensor.Dense, error) {
	key, box := m.box(t)
	select {
	case value := <-box:
		m.boxes.Delete(key)
		return value, nil
	case <-ctx.Done():
		return nil, status.Convert(ctx.Err())
	}
}
