package grad_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"math/cmplx"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/op"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// A recorded case comes from scripts/gradients. Seeds and Want are missing if Python has no right answer.
type recorded struct {
	ID              string
	Graph           []byte
	Xs, Seeds, Want [][]byte
	Ys              []string
	Orders          int // how many orders of derivatives finite differences can confirm
}

func readCases() (cases []recorded) {
	file := must(os.Open("testdata/cases.jsonl.gz"))
	defer file.Close()
	for decoder := json.NewDecoder(must(gzip.NewReader(file))); decoder.More(); {
		var c recorded
		must(0, decoder.Decode(&c))
		cases = append(cases, c)
	}
	return cases
}

func decode(encoded [][]byte) []*tensor.Dense {
	values := make([]*tensor.Dense, len(encoded))
	for i, data := range encoded {
		if p := new(tfpb.TensorProto); data != nil {
			values[i] = must(tensor.FromProto(must(p, proto.Unmarshal(data, p))))
		}
	}
	return values
}

// load imports the case, with or without the static shapes of its inputs.
func (c recorded) load(t *testing.T, shapes bool) (*problem, tensors) {
	g := must(importer.FromBytes(t.Context(), c.Graph))
	var xs, ys tensors
	for i := range c.Xs {
		if xs = append(xs, must(g.Tensor(fmt.Sprint("x", i)))); !shapes {
			must(0, xs[i].Op.SetAttr("shape", tensor.Shape{}))
		}
	}
	for _, name := range c.Ys {
		ys = append(ys, must(g.Tensor(name)))
	}
	return newProblem(t, op.NewScopeWithGraph(g), xs, decode(c.Xs)), ys
}

func TestRecordedCases(t *testing.T) {
	for _, c := range readCases() {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			c.check(t, true)
			t.Run("unknown shapes", func(t *testing.T) { c.check(t, false) })
		})
	}
}

func (c recorded) check(t *testing.T, shapes bool) {
	p, ys := c.load(t, shapes)
	seeds := decode(c.Seeds)
	if c.Seeds == nil {
		seeds = p.randomSeeds(ys)
	}
	dxs := p.differentiate(ys, seeds)
	got := p.run(p.at, dxs)
	for i, want := range decode(c.Want) {
		tolerance := 1e-7
		if p.isSingle() {
			tolerance = 1e-4
		}
		near := cmp.Comparer(func(a, b complex128) bool { return cmplx.Abs(a-b) <= tolerance*(1+cmplx.Abs(a+b)) })
		if want != nil && !cmp.Equal(numbers(want), numbers(got[i]), near) {
			t.Errorf("the gradient of x%d is %v, but Python's is %v", i, got[i], want)
		}
	}
	if c.Orders == 0 {
		return
	}
	if p.checkDifferences("first", ys, seeds, dxs); t.Failed() || c.Orders == 1 {
		return
	}
	seeds = p.randomSeeds(dxs)
	p.checkDifferences("second", dxs, seeds, p.differentiate(dxs, seeds))
}

func loadBuilt(t *testing.T, build func(*op.Scope, graph.Tensor) (y, x graph.Tensor, setup []*graph.Operation)) (
	*problem, tensors,
) {
	// The oldest producer version may use ops that have been removed since.
	s := op.NewScopeWithGraph(must(importer.FromBytes(t.Context(), []byte(`node { name: "old" op: "NoOp" }`))))
	at := must(tensor.FromSlice([]float64{0.3, -0.8, 1.1, 0.5, -0.2, 0.9}, 3, 2))
	fed := op.Placeholder(s, at.DType(), op.PlaceholderShape(at.Shape()))
	p := newProblem(t, s, tensors{fed}, []*tensor.Dense{at})
	y, x, setup := build(s, fed)
	p.wrt, p.setup = tensors{x}, setup
	return p, tensors{y}
}

func TestBuiltCases(t *testing.T) {
	for _, c := range grad.BuiltCases() {
		t.Run(c.Name(), func(t *testing.T) {
			p, ys := loadBuilt(t, c.Build)
			p.checkOrders(ys)
		})
	}
}

func opTypes(g *graph.Graph, into map[string]bool) {
	def := g.GraphDef()
	for _, fn := range def.GetLibrary().GetFunction() {
		def.Node = append(def.Node, fn.NodeDef...)
	}
	for _, n := range def.Node {
		into[n.Op] = true
	}
}

func TestEveryRuleIsChecked(t *testing.T) {
	checked := map[string]bool{}
	for _, c := range readCases() {
		p, ys := c.load(t, true)
		if c.Orders == 2 { // the ops of its gradient are differentiated in turn
			grad.Of(p.s, ys, p.xs)
		}
		opTypes(p.s.Graph(), checked)
	}
	for _, c := range grad.BuiltCases() {
		p, _ := loadBuilt(t, c.Build)
		opTypes(p.s.Graph(), checked)
	}
	// PreventGradient has a test of its own, and the others share their rules with ops that are checked.
	for _, name := range strings.Fields(`PreventGradient CTCLossV2 Case DebugGradientIdentity QuantizeAndDequantize
		RandomGamma _EagerConst RefExit RefNextIteration`) {
		checked[name] = true
	}
	rules := grad.Rules()
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		if opdef.Lookup(name) == nil {
			t.Errorf("there is a rule for %s, which is no op", name)
		} else if rules[name] && !checked[name] {
			t.Errorf("no case has %s", name)
		}
	}
}

func TestEveryOpThatRunsAndPythonDifferentiatesHasAGradient(t *testing.T) {
	runs := map[string]bool{}
	for _, k := range session.Kernels().GetKernel() {
		runs[k.GetOp()] = true
	}
	var lacking []string
	for _, name := range strings.Fields(string(must(os.ReadFile("testdata/python_gradients.txt")))) {
		if !grad.Has(name) {
			lacking = append(lacking, name)
		}
	}
	manual := string(must(os.ReadFile("../docs/training.md")))
	for _, name := range lacking {
		if runs[name] || !strings.Contains(manual, name) {
			t.Errorf("%s has no gradient, but has a kernel or is missing from the manual's list", name)
		}
	}
	t.Log("only Python differentiates", lacking)
}
