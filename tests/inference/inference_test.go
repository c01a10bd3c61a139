// Package inference checks, on random calls, that what shape functions state is true of what kernels compute.
package inference

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// TestMain fixes the seed, so that a failure is the code's and not the day's. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := cmp.Or(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type attrs = map[string]any

// A call is an op's inputs, and those attributes that do not follow from them.
type call struct {
	attrs attrs
	ins   []*tensor.Dense
}

// A family draws calls, most of them valid, for ops that take the same arguments.
type family struct {
	ops  string
	draw func(draw) call
}

func TestInferredFactsHold(t *testing.T) {
	for _, f := range slices.Concat(arrayCalls(), mathCalls(), nnCalls(), numericCalls()) {
		for op := range strings.FieldsSeq(f.ops) {
			t.Run(op, func(t *testing.T) {
				valid := 0
				rapid.Check(t, func(t *rapid.T) {
					if check(draw{t}, op, f.draw(draw{t})) {
						valid++
					}
				})
				if valid < 10 && !testing.Short() { // With -short, rapid makes a fifth of the calls.
					t.Errorf("the kernel accepted only %d calls, too few to show anything", valid)
				}
			})
		}
	}
}

// check runs a call, and compares the results with what is inferred when parts of the inputs are hidden. It reports
// whether the kernel accepted the call. Neither side may panic on one that is invalid.
func check(d draw, op string, c call) bool {
	node := newNode(d, op, c)
	outs, runErr := run(d, node, c.ins)
	for _, in := range c.ins {
		node.Inputs = append(node.Inputs, d.partOf(in))
	}
	facts, err := shapeinfer.Infer(node)
	describe := func() string {
		var specs []string
		for i, in := range node.Inputs {
			specs = append(specs, fmt.Sprintf("%v, known as %v %v", c.ins[i], in.Shape, in.Partial))
		}
		return fmt.Sprintf("%s %v of\n%s", op, c.attrs, strings.Join(specs, "\n"))
	}
	switch {
	case errors.Is(runErr, status.Internal) || errors.Is(err, status.Internal):
		d.Fatalf("%s\nkernel: %v\nshape function: %v", describe(), runErr, err)
	case runErr != nil:
		return false
	case err != nil:
		d.Fatalf("%s\nruns, but the shape function says: %v", describe(), err)
	}
	for o, fact := range facts {
		if outs[o] != nil && !holds(fact, outs[o]) {
			d.Fatalf("%s\noutput %d is %v, but was inferred as %v %v %v",
				describe(), o, outs[o], fact.Shape, fact.Partial, fact.Value)
		}
	}
	return true
}

func holds(fact shapeinfer.Fact, t *tensor.Dense) bool {
	agrees := func(stated, v int) bool { return stated == v || stated == shapeinfer.Unknown }
	return fact.Shape.Accepts(t.Dims()) && (fact.Value == nil || fact.Value.Equal(t)) &&
		(fact.Partial == nil || slices.EqualFunc(fact.Partial, args.AppendInts(nil, t), agrees))
}

// newNode completes a call's attributes from its inputs.
func newNode(d draw, op string, c call) *shapeinfer.Node {
	signature, values, ins := opdef.Lookup(op), attrs{}, c.ins
	maps.Copy(values, c.attrs)
	for _, arg := range signature.GetInputArg() {
		if name := arg.GetTypeAttr(); name != "" {
			values[name] = ins[0].DType()
		}
		n, _ := values[arg.GetNumberAttr()].(int)
		ins = ins[max(n, 1):]
	}
	wire, err := opdef.Values(values)
	if err != nil {
		d.Fatal(err)
	}
	node := &shapeinfer.Node{Op: op, Attrs: opdef.WithDefaults(signature, wire)}
	_, node.Outputs, err = opdef.Types(signature, node.Attrs)
	if err := cmp.Or(opdef.Validate(signature, node.Attrs), err); err != nil {
		d.Fatal(err)
	}
	return node
}

func run(d draw, node *shapeinfer.Node, ins []*tensor.Dense) ([]*tensor.Dense, error) {
	def, ok := kernels.Find(node.Op, kernel.CPU, node.Attrs)
	if !ok {
		d.Fatalf("%s has no kernel", node.Op)
	}
	n := &kernel.Node{Attrs: node.Attrs, Op: node.Op, Outputs: node.Outputs}
	for _, in := range ins {
		n.Inputs = append(n.Inputs, in.DType())
	}
	f, err := def.New(n)
	if err != nil {
		return nil, err
	}
	return table.NewSub(f, node.Outputs...).Eval(d.Context(), 0, ins...)
}
