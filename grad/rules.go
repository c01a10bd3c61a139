package grad

import (
	"strings"
	"sync"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/status"
)

// A rule sets the gradients of a node's inputs from those of its outputs.
type rule func(n *node)

// A table holds rules by op. A nil rule marks an op that is constant as far as gradients go.
type table map[string]rule

func (t table) add(r rule, ops ...string) {
	for _, name := range ops {
		t[name] = r
	}
}

// constant takes the names of ops in one string, which is smaller in a program than a slice.
func (t table) constant(ops string) { t.add(nil, strings.Fields(ops)...) }

// The rules for functions look up rules themselves, so a package-level sync.OnceValue would be a cycle.
var builtIn struct {
	once  sync.Once
	rules table
}

func builtInRules() table {
	builtIn.once.Do(func() {
		builtIn.rules = table{}
		for _, family := range []func(table){
			addControl, addArray, addIndexing, addMath, addSpecial, addReductions, addProducts, addNN, addState,
			addStructures, addSparse, addLinalg, addSignal, addImage, addRandom, addQuantization,
		} {
			family(builtIn.rules)
		}
	})
	return builtIn.rules
}

// A Func builds the gradient of an operation in s. It is given the gradient of each output: zeros where none arrived,
// and the zero Tensor for an output that cannot have one, such as an integer. It returns the gradient of each input, or
// the zero Tensor for none, and reports errors with [op.Scope.Fail].
type Func func(s *op.Scope, o *graph.Operation, dys []graph.Tensor) []graph.Tensor

var registered sync.Map // Funcs by name

// Register gives a gradient to an op that has none, for the rest of the process's life; otherwise it is AlreadyExists.
// A nil f marks the op as constant, so that gradients stop there without an error.
//
// The name may also be one that operations give in their attribute _gradient_op_type, to use in place of their op's.
func Register(name string, f Func) error {
	if _, taken := builtInRules()[name]; !taken {
		if _, taken = registered.LoadOrStore(name, f); !taken {
			return nil
		}
	}
	return status.Errorf(status.AlreadyExists, "op %q already has a gradient", name)
}

// Has reports whether an op has a gradient, or is known to be constant.
func Has(name string) bool {
	_, ok := lookup(name)
	return ok
}

func lookup(name string) (rule, bool) {
	if r, ok := builtInRules()[name]; ok {
		return r, true
	}
	entry, ok := registered.Load(name)
	if f, _ := entry.(Func); f != nil {
		return f.apply, true
	}
	return nil, ok
}

func (f Func) apply(n *node) {
	dys := make([]graph.Tensor, len(n.out))
	for o, y := range n.out {
		if n.pass.differentiable(y.Tensor) {
			dys[o] = n.dy(o).Tensor
		}
	}
	if dxs := f(n.s, n.forward, dys); len(dxs) == len(n.in) {
		n.dxs = gradients(dxs)
	} else {
		n.fail(invalid("its gradient returned %d tensors for %d inputs", len(dxs), len(n.in)))
	}
}

func (p *pass) ruleFor(o *graph.Operation) (rule, error) {
	name := o.Type()
	// Python names a gradient of its own on every call, which stands for nothing but that of the function.
	override := o.Attrs().String("_gradient_op_type")
	if r, ok := lookup(override); ok {
		return r, nil
	}
	if override != "" && !strings.HasPrefix(override, "PartitionedCall") && !p.ignoreOverrides {
		return nil, status.Errorf(status.NotFound, "its gradient %q is not registered in this process; "+
			"grad.Register supplies it, and grad.IgnoreCustomGradients does without", override)
	}
	if r, ok := lookup(name); ok {
		return r, nil
	}
	if o.Graph().Function(name) != nil {
		return callByName, nil
	}
	return nil, noGradient(name)
}

func noGradient(name string) error {
	return status.Errorf(status.NotFound, "No gradient defined for op: %s. Register one, or put a StopGradient after it", name)
}

func (p *pass) isConstant(o *graph.Operation) bool {
	r, err := p.ruleFor(o)
	return r == nil && err == nil
}

// linear returns the rule of an op that is linear in its first input, from its adjoint.
func linear(adjoint func(n *node, dy expr) expr) rule {
	return func(n *node) { n.want(0, func() expr { return adjoint(n, n.dy(0)) }) }
}

// adjointOp is linear where the adjoint is another op, with the same attributes and further inputs.
func adjointOp(opType string) rule {
	return linear(func(n *node, dy expr) expr { return n.like(opType, arguments(dy, n.in[1:])...) })
}

func arguments(first expr, rest []expr) []any {
	args := []any{first}
	for _, x := range rest {
		args = append(args, x)
	}
	return args
}
