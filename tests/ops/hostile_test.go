package ops_test

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/optimize"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/shapeinfer"
	"github.com/weft/weft/tensor"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of damage")
	copies   = flag.Int("copies", 3, "how many damaged copies to make of each golden")
	patience = flag.Duration("patience", 30*time.Second, "how long damaged work may outlast its deadline")
)

// Damage can ask for endless work, so each piece has a deadline.
const deadline = 50 * time.Millisecond

// forEachVictim runs a test of each golden, with a vandal that depends only on the golden and the seed.
func forEachVictim(t *testing.T, test func(*testing.T, *golden, vandal)) {
	if os.Getenv("GOMEMLIMIT") == "" {
		defer budget.SetLimit(budget.SetLimit(512 << 20))
	}
	forEachGolden(t, func(t *testing.T, g *golden) {
		test(t, g, vandal{rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE(g.Graph))))})
	})
}

// survive fails the test if work panics, even if that is recovered, and ends the program if it hangs.
func survive(t *testing.T, what fmt.Stringer, work func(context.Context) error) {
	t.Helper()
	watchdog := time.AfterFunc(deadline+*patience, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("%s hangs on %v", t.Name(), what))
	})
	defer watchdog.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	defer cancel()
	if err := work(ctx); err != nil && strings.Contains(err.Error(), "panic") {
		t.Errorf("%v\non %v", err, what)
	}
}

// TestDamagedGraphs damages each golden's graph and feeds, and runs what still imports, with and without the passes.
func TestDamagedGraphs(t *testing.T) {
	var made, accepted int
	defer func() {
		// Damage that import always refuses would test little.
		if t.Logf("%d of %d damaged graphs were imported and run", accepted, made); made > 1000 && accepted < made/4 {
			t.Fail()
		}
	}()
	forEachVictim(t, func(t *testing.T, g *golden, v vandal) {
		for range *copies {
			w := &wreck{vandal: v, def: new(tfpb.GraphDef)}
			if proto.Unmarshal(g.Graph, w.def) != nil || len(g.Steps) == 0 {
				t.Skip("there is nothing to damage")
			}
			for _, step := range g.Steps {
				w.feeds = append(w.feeds, denseFeeds(t, step.Feeds))
			}
			data := w.damage()
			var imported *graph.Graph
			survive(t, w, func(ctx context.Context) (err error) {
				imported, err = importer.FromBytes(context.WithoutCancel(ctx), data)
				return err
			})
			if made++; imported != nil {
				accepted++
				w.run(t, g, imported)
				w.run(t, g, imported, session.WithoutPasses(optimize.Names()...))
			}
		}
	})
}

func (w *wreck) run(t *testing.T, g *golden, imported *graph.Graph, options ...session.Option) {
	sess, err := session.New(imported, append(options, session.WithFiles(g.scratchFiles(t)))...)
	if err != nil {
		t.Fatal(err)
	}
	defer sess.Close()
	for n, late := 0, false; n < len(g.Steps) && !late; n++ {
		survive(t, w, func(ctx context.Context) error {
			_, err := sess.RunNames(ctx, w.feeds[n], g.Steps[n].Fetches, session.TargetNames(g.Steps[n].Targets...))
			late = ctx.Err() != nil
			return err
		})
	}
}

func (w *wreck) String() string {
	return fmt.Sprintf("feeds %.1500v\ngraph %.4000v", fmt.Sprint(w.feeds), w.def)
}

// TestDistortedInputs gives the kernel and shape function of each op that has no state odd shapes and extreme values,
// directly, so that nothing refuses them first.
func TestDistortedInputs(t *testing.T) {
	const roundsPerCopy, opsPerGolden = 5, 3
	forEachVictim(t, func(t *testing.T, g *golden, v vandal) {
		for _, valid := range g.calls(t, v, opsPerGolden) {
			for range roundsPerCopy * *copies {
				c := call{valid.op, slices.Clone(valid.ins)}
				for range 1 + v.IntN(2) {
					v.tensors(c.ins)
				}
				survive(t, c, c.infer)
				survive(t, c, c.run)
			}
		}
	})
}

// A call is an operation with values for its inputs.
type call struct {
	op  *graph.Operation
	ins []*tensor.Dense
}

func (c call) String() string { return fmt.Sprintf("%.600v\ninputs %.300v", c.op.NodeDef(), c.ins) }

// isSelfContained reports whether an operation computes from its inputs alone, with no session.
func isSelfContained(op *graph.Operation) bool {
	isState := func(t graph.Tensor) bool { return t.DType() == tensor.Resource || t.DType().IsRef() }
	_, found := kernels.Find(op.Type(), kernel.CPU, op.Attrs())
	return found && op.NumInputs() > 0 && op.Type() != "Identity" && !fileOps.MatchString(op.Type()) &&
		!slices.ContainsFunc(slices.Concat(op.Inputs(), op.Outputs()), isState)
}

// calls returns at most n of the calls that the golden's first step can make.
func (g *golden) calls(t *testing.T, v vandal, n int) (calls []call) {
	imported, err := importer.FromBytes(t.Context(), g.Graph)
	if err != nil || len(g.Steps) == 0 {
		return nil
	}
	sess, err := session.New(imported)
	if err != nil {
		t.Fatal(err)
	}
	defer sess.Close()
	ops := slices.DeleteFunc(imported.Operations(), func(op *graph.Operation) bool { return !isSelfContained(op) })
	v.Shuffle(len(ops), func(i, j int) { ops[i], ops[j] = ops[j], ops[i] })
	for _, op := range ops[:min(n, len(ops))] {
		var names []string
		for _, in := range op.Inputs() {
			names = append(names, in.Name())
		}
		survive(t, call{op: op}, func(ctx context.Context) error {
			ins, err := sess.RunNames(ctx, denseFeeds(t, g.Steps[0].Feeds), names)
			if err == nil {
				calls = append(calls, call{op, ins})
			}
			return err
		})
	}
	return calls
}

func (c call) infer(context.Context) error {
	node := &shapeinfer.Node{Op: c.op.Type(), Attrs: c.op.Attrs(), Outputs: c.op.Node().OutTypes}
	for _, in := range c.ins {
		node.Inputs = append(node.Inputs, shapeinfer.Fact{DType: in.DType(), Shape: in.Shape(), Value: in})
	}
	_, err := shapeinfer.Infer(node)
	return err
}

func (c call) run(ctx context.Context) error {
	n := c.op.Node()
	def, _ := kernels.Find(n.Type, kernel.CPU, n.Attrs)
	f, err := def.New(&kernel.Node{Op: n.Type, Attrs: n.Attrs, Inputs: n.InTypes, Outputs: n.OutTypes})
	if err == nil {
		_, err = table.NewSub(f, n.OutTypes...).Eval(ctx, 1<<22, c.ins...)
	}
	return err
}
