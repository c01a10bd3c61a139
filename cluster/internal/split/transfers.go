package split

import (
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

// A site is a node's output, or its control edge, as seen from a device.
type site struct {
	value
	on *device.Info
}

const controlIndex = -1

// replicate gives each device its own copy of the feeds, constants and loop invariants that it reads, which spares a
// transfer in every step or iteration.
func (s *splitter) replicate() {
	copies := map[site]*node{}
	near := func(n *node, on *device.Info) *node {
		if n.isFeed() {
			on = s.host(on)
		}
		cheap := n.isFeed() || n.op == "Const" && len(n.control) == 0 || n.isInvariant() && !n.in[0].dtype().IsRef()
		if !cheap || n.device == on {
			return n
		}
		key := site{n.output(0), on}
		if copies[key] == nil {
			twin := *n
			twin.device, twin.in, twin.control = on, slices.Clone(n.in), slices.Clone(n.control)
			copies[key] = s.emit(&twin)
		}
		return copies[key]
	}
	for next := 0; next < len(s.nodes); next++ {
		n := s.nodes[next]
		for i, in := range n.in {
			n.in[i].node = near(in.node, n.device)
		}
		n.control = slices.Clone(n.control) // Nodes that were emitted together may share the list.
		for i, before := range n.control {
			n.control[i] = near(before, n.device)
		}
	}
}

// transfers makes the Sends and Recvs, one pair for each value and device that reads it.
type transfers struct {
	*splitter
	made map[site]*node
}

// connect replaces every edge between devices.
func (s *splitter) connect() error {
	for _, n := range s.nodes {
		s.readLate(n)
	}
	t := &transfers{s, map[site]*node{}}
	for _, n := range s.nodes { // Those that are added meanwhile have no such edges.
		var err error
		for i := 0; i < len(n.in) && err == nil; i++ {
			n.in[i], err = t.bring(n.in[i], n.device)
		}
		for i := 0; i < len(n.control) && err == nil; i++ {
			n.control[i], err = t.await(n.control[i], n.device)
		}
		if err != nil {
			return n.wrap(err)
		}
	}
	return nil
}

// readLate makes n read a TensorFlow 1 variable on another device after its control inputs, as it would on one device.
func (s *splitter) readLate(n *node) {
	for i, in := range n.in {
		if in.dtype().IsRef() && in.node.device != n.device && len(n.control) > 0 && !n.is("Merge") {
			read := s.identity(n.name+"/read", in.node.device, in, slices.Clone(n.control)...)
			read.loop, n.in[i] = in.node.loop, read.output(0)
		}
	}
}

// bring returns v as it is on a device.
func (t *transfers) bring(v value, to *device.Info) (value, error) {
	from, l := v.node.device, v.node.loop
	if from == to {
		return v, nil
	}
	if recv := t.made[site{v, to}]; recv != nil {
		return recv.output(0), nil
	}
	dtype := v.dtype().Base()
	send := t.emit(&node{name: v.node.name + "/send", op: opSend, device: from, in: []value{v}})
	recv := t.emit(&node{name: v.node.name + "/recv", op: opRecv, device: to, out: []tensor.DType{dtype}})
	send.attrs = transferAttrs("T", dtype, send.name, from, to, false)
	recv.attrs = transferAttrs("tensor_type", dtype, send.name, from, to, false)
	t.made[site{v, to}] = recv
	if l == nil {
		return recv.output(0), nil
	}
	if _, err := t.turn(l, from); err != nil {
		return value{}, err
	}
	turn, err := t.turn(l, to)
	recv.control = []*node{turn}
	return recv.output(0), err
}

// await returns a node on a device that follows n, and is dead if n is.
func (t *transfers) await(n *node, on *device.Info) (*node, error) {
	if n.device == on {
		return n, nil
	}
	key := site{n.output(controlIndex), on}
	if t.made[key] == nil {
		token := t.token(n.name+"/signal", n.device, n)
		token.loop = n.loop
		received, err := t.bring(token.output(0), on)
		if err != nil {
			return nil, err
		}
		t.made[key] = t.identity(n.name+"/signalled", on, received) // A Recv's own control edges are never dead.
	}
	return t.made[key], nil
}

func transferAttrs(typeAttr string, dtype tensor.DType, name string, from, to *device.Info, toMaster bool) opdef.Attrs {
	return attrs(map[string]any{
		typeAttr: dtype, "tensor_name": name, "client_terminated": toMaster,
		"send_device": from.Name.String(), "send_device_incarnation": int64(from.Incarnation),
		"recv_device": to.Name.String(),
	})
}
