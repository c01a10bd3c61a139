package lower

import (
	"slices"
	"strings"
)

func addRecurrent(t table) {
	t["RNN"] = cellKind{gates: 1, states: 1, activations: []string{"Tanh"}, build: plainCell}.lower
	t["GRU"] = cellKind{gates: 3, states: 1, activations: []string{"Sigmoid", "Tanh"}, build: gruCell}.lower
	t["LSTM"] = cellKind{gates: 4, states: 2, activations: []string{"Sigmoid", "Tanh", "Tanh"}, build: lstmCell}.lower
}

// A cellKind is one of the recurrent operators.
type cellKind struct {
	gates, states int
	activations   []string
	build         func(*layer) (bias *value, step stepFunc)
}

// A stepFunc returns the next states, given the input's part of the gates. The first state is the output.
type stepFunc func(gates *value, states []*value) []*value

// A layer is one direction of a recurrent node.
type layer struct {
	*node
	direction, hidden int
	// recurrence is [gates·hidden, hidden], and the biases are [gates·hidden].
	recurrence, inputBias, recurrenceBias *value
	functions                             []func(*value) *value
}

// weights returns the direction's part of input i.
func (l *layer) weights(i, rank int) *value {
	x := l.inRank(i, rank).asWeight()
	if t := x.constant(); t != nil {
		return l.constant(must(t.Slice(l.direction, l.direction+1))).reshape(x.dims()[1:]).wide()
	}
	return x.take(0, l.integer(l.direction)).wide()
}

// activate applies function i to a gate, within the node's limit.
func (l *layer) activate(i int, x *value) *value {
	if limit := l.float("clip", 0); limit > 0 {
		x = x.clip(-limit, limit)
	}
	return l.functions[i](x)
}

// gateFunctions returns the activations of all directions. Each takes the next alpha and beta, if it has use for them.
func (n *node) gateFunctions(defaults []string, directions int) []func(*value) *value {
	names := n.texts("activations")
	if len(names) == 0 {
		names = slices.Repeat(defaults, directions)
	}
	if len(names) < len(defaults)*directions {
		invalid("there are %d activations, not %d", len(names), len(defaults)*directions)
	}
	known, given := activations(), [][]float32{n.floats("activation_alpha"), n.floats("activation_beta")}
	return each(names[:len(defaults)*directions], func(name string) func(*value) *value {
		i := slices.IndexFunc(known, func(a activation) bool { return strings.EqualFold(a.name, name) })
		if i < 0 {
			invalid("%q is not an activation", name)
		}
		p := slices.Clone(known[i].defaults)
		for j := range p {
			if len(given[j]) > 0 {
				p[j], given[j] = float64(given[j][0]), given[j][1:]
			}
		}
		return func(x *value) *value { return known[i].apply(x, p) }
	})
}

func (k cellKind) lower(n *node) []*value {
	// Version 1 of GRU misspells its default.
	mode, directions := n.choice("direction", "forward", "reverse", "bidirectional", "foward"), 1
	if mode == "bidirectional" {
		directions = 2
	}
	timeFirst := func(x *value) *value { return x.moveAxis(n.int("layout", 0), 0) }
	x, hidden := timeFirst(n.inRank(0, 3).wide()), n.int("hidden_size", 0)
	if hidden == 0 {
		hidden = n.inRank(2, 3).staticSize(2)
	}
	checkSize("hidden_size", hidden, 1)
	functions := n.gateFunctions(k.activations, directions)
	results := make([][]*value, 1+k.states)
	for d := range directions {
		l := &layer{node: n, direction: d, hidden: hidden, functions: functions[d*len(k.activations):]}
		states := each(upTo(k.states), func(i int) *value {
			if n.optional(5+i) == nil {
				return n.fill(n.vector(x.dim(1), hidden), x.like(0))
			}
			return timeFirst(n.inRank(5+i, 3)).take(0, n.integer(d)).wide()
		})
		for i, result := range k.run(l, x, states, d == 1 || mode == "reverse") {
			results[i] = append(results[i], result.cast(n.in(0).dtype()).unsqueeze(-3))
		}
	}
	return each(results, func(parts []*value) *value {
		if n.flag("layout") {
			return concat(-3, parts...).moveAxis(-2, 0)
		}
		return concat(-3, parts...)
	})
}

// run returns the outputs of every step of one direction, and then its last states.
func (k cellKind) run(l *layer, x *value, states []*value, backward bool) []*value {
	steps, batch, width := x.dim(0), x.dim(1), k.gates*l.hidden
	var lengths *value
	if l.optional(4) != nil {
		lengths = l.inRank(4, 1).int64()
	}
	turn := func(x *value) *value {
		switch {
		case !backward:
			return x
		case lengths == nil:
			return x.reverse(0)
		}
		return l.op("ReverseSequence", x, lengths, attrs{"seq_dim": 0, "batch_dim": 1})
	}
	l.recurrence, l.inputBias = l.weights(2, 3), l.fill(l.vector(width), x.like(0))
	l.recurrenceBias = l.inputBias
	if l.optional(3) != nil {
		biases := l.weights(3, 2).chunks(0, 2)
		l.inputBias, l.recurrenceBias = biases[0], biases[1]
	}
	bias, step := k.build(l)
	// One product serves all steps.
	gates := turn(x).flatten(2).matmul(l.weights(1, 3).transpose(1, 0)).add(bias).reshape(steps, batch, width)
	final := l.repeat(steps, append(l.emptyLists(1), states...), func(i *value, vars []*value) []*value {
		next := step(gates.take(0, i), vars[1:])
		output, outputs := next[0], vars[0]
		if lengths != nil {
			active := i.less(lengths).unsqueeze(1)
			output = active.choose(output, 0)
			for j := range next {
				next[j] = active.choose(next[j], vars[1+j])
			}
		}
		return append([]*value{outputs.push(output)}, next...)
	})
	final[0] = turn(final[0].stack().reshape(steps, batch, l.hidden))
	for j := 1; j < len(final) && lengths != nil; j++ {
		final[j] = lengths.greater(0).unsqueeze(1).choose(final[j], 0)
	}
	return final
}

func plainCell(l *layer) (*value, stepFunc) {
	return l.inputBias.add(l.recurrenceBias), func(gates *value, states []*value) []*value {
		return []*value{l.activate(0, states[0].matmul(l.recurrence.transpose(1, 0)).add(gates))}
	}
}

// gruCell has the gates update, reset and candidate.
func gruCell(l *layer) (*value, stepFunc) {
	sizes := l.integers([]int{2 * l.hidden, l.hidden})
	recurrence, bias := l.recurrence.split(0, sizes, 2), l.recurrenceBias.split(0, sizes, 2)
	return l.inputBias, func(gates *value, states []*value) []*value {
		recur := func(i int, h *value) *value { return h.matmul(recurrence[i].transpose(1, 0)).add(bias[i]) }
		h, parts := states[0], gates.split(1, sizes, 2)
		opened := l.activate(0, recur(0, h).add(parts[0])).chunks(1, 2)
		update, reset := opened[0], opened[1]
		var carried *value
		if l.flag("linear_before_reset") {
			carried = recur(1, h).mul(reset)
		} else {
			carried = recur(1, h.mul(reset))
		}
		return []*value{update.from(1).mul(l.activate(1, carried.add(parts[1]))).add(update.mul(h))}
	}
}

// lstmCell has the gates input, output, forget and candidate. The first three may peep at the cell.
func lstmCell(l *layer) (*value, stepFunc) {
	const input, output, forget, candidate = 0, 1, 2, 3
	var peepholes []*value
	if l.optional(7) != nil {
		peepholes = l.weights(7, 2).chunks(0, 3)
	}
	return l.inputBias.add(l.recurrenceBias), func(gates *value, states []*value) []*value {
		parts := states[0].matmul(l.recurrence.transpose(1, 0)).add(gates).chunks(1, 4)
		gate := func(i int, cell *value) *value {
			if peepholes != nil {
				return l.activate(0, parts[i].add(cell.mul(peepholes[i])))
			}
			return l.activate(0, parts[i])
		}
		admitted, kept := gate(input, states[1]), gate(forget, states[1])
		if l.flag("input_forget") {
			kept = admitted.from(1)
		}
		cell := kept.mul(states[1]).add(admitted.mul(l.activate(1, parts[candidate])))
		return []*value{gate(output, cell).mul(l.functions[2](cell)), cell}
	}
}
