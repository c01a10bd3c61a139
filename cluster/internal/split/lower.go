package split

import (
	"maps"
	"strconv"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// A conditional or loop that spans tasks becomes Switch and Merge, whose dead values can cross between them.

// truth emits the scalar that a condition of any dtype and shape stands for.
func (s *splitter) truth(n *node, condition value) value {
	t := s.pass(n.name+"/truth", "ToBool", n.device, 1, condition)
	t.out[0] = tensor.Bool
	return t.output(0)
}

func (s *splitter) openIf(n *node) error {
	predicate := s.truth(n, n.in[0])
	choice := s.pass(n.name+"/switch", "Switch", n.device, 2, predicate, predicate)
	return s.openBranches(n, choice, n.attrs.Func("else_branch"), n.attrs.Func("then_branch"))
}

func (s *splitter) openCase(n *node) error {
	branches := n.attrs.Funcs("branches")
	choice := s.pass(n.name+"/switch", "_SwitchN", n.device, len(branches), n.in[0], n.in[0])
	maps.Copy(choice.attrs, attrs(map[string]any{"num_outs": len(branches)}))
	return s.openBranches(n, choice, branches...)
}

// openBranches inlines a branch for each output of choice, and merges their results.
func (s *splitter) openBranches(n, choice *node, branches ...*tfpb.NameAttrList) error {
	choice.control = n.control
	outputs := make([][]value, len(n.out))
	var ends []value
	for b, f := range branches {
		scope := n.name + "/" + strconv.Itoa(b)
		taken := s.identity(scope+"/taken", n.device, choice.output(b))
		results, after, err := s.inline(n, scope, f, n.in[1:], []*node{taken}, append([]tensor.DType{}, n.out...))
		if err != nil {
			return err
		}
		for o, result := range results {
			outputs[o] = append(outputs[o], result)
		}
		ends = append(ends, s.identity(scope+"/end", n.device, taken.output(0), after).output(0))
	}
	for _, results := range outputs {
		n.forward = append(n.forward, s.merge(n.name+"/merge", beside(results[0], n.device), results...).output(0))
	}
	n.after = s.merge(n.name+"/after", n.device, ends...)
	return nil
}

// parallelIterations is what a lowered loop tells TensorFlow's workers. Its iterations wait for each other's effects
// whatever this is.
const parallelIterations = 10

func (s *splitter) openWhile(n *node) error {
	frame := s.unique(n.name + "/frame")
	// The first variable is the loop's own. It keeps the loop on its device, and carries its order and liveness.
	start := s.token(n.name+"/start", n.device, s.gate(n.name, n.device, n.in, n.control))
	var merges []value
	for _, v := range append([]value{start.output(0)}, n.in...) {
		on := beside(v, n.device)
		entered := s.enter(n.name+"/enter", on, v, frame, parallelIterations).output(0)
		merges = append(merges, s.merge(n.name+"/merge", on, entered, entered).output(0))
	}
	turn := s.identity(n.name+"/turn", n.device, merges[0])
	condition, _, err := s.inline(n, n.name+"/cond", n.attrs.Func("cond"), merges[1:], []*node{turn}, nil)
	if err != nil {
		return err
	}
	if len(condition) != 1 {
		return invalid("the condition must return one value, not %d", len(condition))
	}
	again := s.emit(&node{
		name: n.name + "/again", op: "LoopCond", device: n.device, in: []value{s.truth(n, condition[0])},
		out: []tensor.DType{tensor.Bool},
	})
	var inside, exits []value
	for _, m := range merges {
		route := s.pass(n.name+"/switch", "Switch", m.node.device, 2, m, again.output(0))
		inside = append(inside, route.output(1))
		exits = append(exits, s.pass(n.name+"/exit", "Exit", m.node.device, 1, route.output(0)).output(0))
	}
	taken := s.identity(n.name+"/taken", n.device, inside[0])
	results, after, err := s.inline(n, n.name+"/body", n.attrs.Func("body"), inside[1:], []*node{taken}, dtypes(n.in))
	if err != nil {
		return err
	}
	end := s.identity(n.name+"/end", n.device, taken.output(0), after)
	for i, result := range append([]value{end.output(0)}, results...) {
		m := merges[i].node
		m.in[1] = s.pass(n.name+"/next", "NextIteration", m.device, 1, result).output(0)
	}
	n.forward, n.after = exits[1:], s.identity(n.name+"/after", n.device, exits[0])
	return nil
}
