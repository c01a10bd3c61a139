package split

import (
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Functions that span tasks must be opened, so these bound recursion, and growth that is exponential in a library.
const (
	maxDepth = 64
	maxNodes = 1 << 20
)

func resolve(v value) value {
	if v.node.forward != nil {
		return v.node.forward[v.index]
	}
	return v
}

func resolveControl(n *node) *node {
	if n.after != nil {
		return n.after
	}
	return n
}

// home returns the device that holds the resource behind v, or nil if v is a plain value or a feed.
func home(v value) *device.Info {
	if v.dtype() == tensor.Resource {
		return v.node.device
	}
	return nil
}

// beside returns where to put a node that only hands v on: with its resource, or else on the given device.
func beside(v value, otherwise *device.Info) *device.Info {
	if d := home(v); d != nil {
		return d
	}
	return otherwise
}

func sameTask(a, b *device.Info) bool { return a.Name.Process() == b.Name.Process() }

// add appends a node whose inputs have been added. If its functions reach beyond its task, it is opened up; any other
// node goes to the resources that it uses.
func (s *splitter) add(n *node) error {
	for i, in := range n.in {
		n.in[i] = resolve(in)
	}
	for i, before := range n.control {
		n.control[i] = resolveControl(before)
	}
	callees := s.functions.named(n.op, n.attrs)
	if open := s.opener(n); open != nil {
		if !s.spansTasks(n, callees) {
			s.nodes = append(s.nodes, n)
			return nil
		}
		s.depth++
		defer func() { s.depth-- }()
		if s.depth > 1 {
			return open(n)
		}
		return n.wrap(open(n))
	}
	var holder *device.Info
	for _, in := range n.in {
		switch d := home(in); {
		case d == nil:
		case holder == nil:
			holder, n.device = d, d
		case !sameTask(holder, d) && !n.is("Merge"):
			return n.wrap(status.Errorf(status.Unimplemented, "it uses resources on both %v and %v, but runs on one task",
				holder.Name.Process(), d.Name.Process()))
		}
	}
	s.nodes = append(s.nodes, n)
	return nil
}

// opener returns what replaces a node with the operations of its functions, or nil.
func (s *splitter) opener(n *node) func(*node) error {
	switch strings.TrimPrefix(strings.TrimPrefix(n.op, "Stateless"), "_") {
	case "PartitionedCall", "StatefulPartitionedCall":
		return func(n *node) error { return s.openCall(n, n.attrs.Func("f")) }
	case "If":
		return s.openIf
	case "Case":
		return s.openCase
	case "While":
		return s.openWhile
	}
	if s.snapshot.Library.Function(n.op) != nil {
		return func(n *node) error { return s.openCall(n, &tfpb.NameAttrList{Name: n.op, Attr: n.attrs}) }
	}
	return nil
}

func (s *splitter) spansTasks(n *node, callees []string) bool {
	if slices.ContainsFunc(n.in, func(v value) bool { return !sameTask(beside(v, n.device), n.device) }) {
		return true
	}
	for _, callee := range callees {
		for _, request := range s.functions.requests(callee) {
			if name, err := device.Parse(request); err != nil || !name.Process().Matches(n.device.Name) {
				return true
			}
		}
	}
	return false
}

func (s *splitter) openCall(n *node, f *tfpb.NameAttrList) (err error) {
	n.forward, n.after, err = s.inline(n, n.name, f, n.in, n.control, n.out)
	return err
}

// inline adds a copy of a function, and returns its results and a node that follows all of it. As in a call, nothing
// starts before the arguments and control inputs, a dead one kills all, and the results wait for the effects. Unless
// want is nil, it gives the dtypes of the results.
func (s *splitter) inline(caller *node, scope string, f *tfpb.NameAttrList, args []value, control []*node,
	want []tensor.DType,
) (results []value, after *node, err error) {
	body, err := s.instantiate(f, args, want)
	if err != nil {
		return nil, nil, err
	}
	on := caller.device
	gate := s.gate(scope, on, args, control)
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = s.identity(scope+"/"+body.Args[i].Name, beside(arg, on), arg, gate).output(0)
	}
	rets, effects, err := s.copyBody(body, scope, on, args, gate)
	if err != nil {
		return nil, nil, err
	}
	done := s.emit(&node{name: scope + "/done", op: "NoOp", device: on, control: append(effects, gate)})
	all := []*node{done}
	for _, ret := range rets {
		result := s.identity(scope+"/result", beside(ret, on), ret, done)
		if results = append(results, result.output(0)); home(ret) == nil {
			all = append(all, result)
		}
	}
	return results, s.emit(&node{name: scope + "/after", op: "NoOp", device: on, control: all}), nil
}

func (s *splitter) instantiate(f *tfpb.NameAttrList, args []value, want []tensor.DType) (*fnbody.Body, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, status.Convert(err)
	}
	if s.depth > maxDepth || len(s.nodes) > maxNodes {
		return nil, status.Errorf(status.Unimplemented,
			"function %q spans tasks, so it cannot be recursive, over %d calls deep, or grow past %d operations",
			f.GetName(), maxDepth, maxNodes)
	}
	fn := s.snapshot.Library.Function(f.GetName())
	if fn == nil {
		return nil, status.Errorf(status.NotFound, "the graph has no function %q", f.GetName())
	}
	body, err := fnbody.Instantiate(fn, f.GetAttr(), s.snapshot.Library.Function)
	if err != nil {
		return nil, err
	}
	if given := dtypes(args); !slices.Equal(body.ArgTypes, given) {
		return nil, invalid("function %q takes %v, but is given %v", body.Name(), body.ArgTypes, given)
	}
	if want != nil && !slices.Equal(body.RetTypes, want) {
		return nil, invalid("function %q returns %v, but must return %v", body.Name(), body.RetTypes, want)
	}
	return body, nil
}

func dtypes(values []value) []tensor.DType {
	types := make([]tensor.DType, len(values))
	for i, v := range values {
		types[i] = v.dtype().Base()
	}
	return types
}

// gate emits the node that all of a function's copy follows. It waits for handles only if nothing else ties it to the
// caller's loop and branch, because each would cost a round trip.
func (s *splitter) gate(scope string, on *device.Info, args []value, control []*node) *node {
	control = slices.Clone(control)
	for _, arg := range args {
		if home(arg) == nil {
			control = append(control, s.identity(scope+"/input", on, arg))
		}
	}
	if len(control) == 0 && len(args) > 0 {
		control = append(control, s.identity(scope+"/input", home(args[0]), args[0]))
	}
	return s.emit(&node{name: scope + "/gate", op: "NoOp", device: on, control: control})
}

// copyBody adds the operations of a function, and returns its results and the nodes that must run.
func (s *splitter) copyBody(body *fnbody.Body, scope string, on *device.Info, args []value, gate *node) (
	rets []value, effects []*node, err error,
) {
	nodes, byName := make([]node, len(body.Nodes)), map[string]*node{}
	values := func(refs []fnbody.Ref) (list []value) {
		for _, ref := range refs {
			if ref.IsArg() {
				list = append(list, args[ref.Index])
			} else {
				list = append(list, resolve(nodes[ref.Node].output(ref.Index)))
			}
		}
		return list
	}
	for i, source := range body.Nodes {
		nodes[i] = node{name: s.unique(scope + "/" + source.Name), op: source.Op, attrs: source.Attrs, out: source.OutTypes}
	}
	for i, arg := range args {
		byName[body.Args[i].Name] = arg.node
	}
	branches := false
	for i, source := range body.Nodes {
		n := &nodes[i]
		n.in = values(source.Inputs)
		for _, before := range source.Control {
			n.control = append(n.control, &nodes[before])
		}
		for _, before := range source.ArgControl {
			n.control = append(n.control, args[before].node)
		}
		if len(n.in)+len(n.control) == 0 {
			n.control = []*node{gate}
		}
		if n.is("Enter") { // Each copy of a loop is a frame of its own.
			n.attrs = maps.Clone(n.attrs)
			maps.Copy(n.attrs, attrs(map[string]any{"frame_name": gate.name + "/" + n.attrs.String("frame_name")}))
		}
		if n.device, err = s.placeInBody(n, source.Device, on, byName); err != nil {
			return nil, nil, n.wrap(err)
		}
		if err := s.add(n); err != nil {
			return nil, nil, err
		}
		byName[source.Name], branches = n, branches || n.is("Switch")
		// A function from before there were control outputs runs all that is stateful.
		if slices.Contains(body.ControlRets, i) || len(body.ControlRets) == 0 && source.Def.GetIsStateful() {
			effects = append(effects, resolveControl(n))
		}
	}
	if branches && len(effects) > 0 { // An effect on a branch that is not taken must not make the whole call dead.
		effects = []*node{s.emit(&node{name: scope + "/effects", op: "ControlTrigger", device: on, control: effects})}
	}
	return values(body.Rets), effects, nil
}

// placeInBody returns the device of a function's operation: that of what it is colocated with, or the one that it asks
// for, as near to its caller as that allows. An operation on a resource goes to the resource afterwards.
func (s *splitter) placeInBody(n *node, request string, caller *device.Info, byName map[string]*node) (*device.Info, error) {
	for _, group := range n.attrs.Strings(graph.ColocationAttr) {
		if with := byName[strings.TrimPrefix(group, graph.ColocationPrefix)]; with != nil {
			return with.device, nil
		}
	}
	for _, in := range n.in {
		if in.dtype().IsRef() && in.node.device != nil {
			return in.node.device, nil
		}
	}
	name, err := device.Parse(request)
	if err != nil || name.Matches(caller.Name) {
		return caller, err
	}
	patterns := []device.Name{name.WithDefaults(caller.Name.Process()), name}
	if s.placer.Soft || slices.ContainsFunc(n.in, func(v value) bool { return home(v) != nil }) {
		patterns = append(patterns, patterns[0].Process(), name.Process(), caller.Name)
	}
	for _, pattern := range patterns {
		if d := s.find(pattern); d != nil {
			return d, nil
		}
	}
	return nil, invalid("it asks for device %q, which the session does not have; soft placement would move it", request)
}
