package caffe2_test

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/weft/weft/caffe2"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

var suite = flag.String("suite", "testdata/goldens.jsonl.gz", "the file of goldens to run")

// A golden is a net with Caffe2's results. scripts/caffe2_goldens.py records them.
type golden struct {
	ID             string
	Net, Init      []byte
	Feeds, Outputs map[string]recorded
	// Seeds names the gradients of the outputs, if the net is one operator followed by its gradient operators.
	Seeds []string
}

type recorded struct {
	DType tensor.DType
	Shape []int
	Data  []byte
}

// must returns v, and stops the test if there is an error.
func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readGoldens(t *testing.T) []golden {
	t.Helper()
	file := must(os.Open(*suite))(t)
	defer file.Close()
	decoder := json.NewDecoder(must(gzip.NewReader(file))(t))
	var all []golden
	for {
		var g golden
		err := decoder.Decode(&g)
		if errors.Is(err, io.EOF) {
			return all
		}
		check(t, err)
		all = append(all, g)
	}
}

func decoded(t *testing.T, values map[string]recorded) map[string]*tensor.Dense {
	t.Helper()
	tensors := map[string]*tensor.Dense{}
	for name, r := range values {
		tensors[name] = must(tensor.FromBytes(r.DType, r.Data, r.Shape...))(t)
	}
	return tensors
}

// nets returns the init net and the net, whose external outputs are the recorded ones.
func (g golden) nets(t *testing.T) (init, net *caffe2pb.NetDef) {
	t.Helper()
	net = must(caffe2.ParseNet(g.Net))(t)
	net.ExternalOutput = slices.Sorted(maps.Keys(g.Outputs))
	return must(caffe2.ParseNet(g.Init))(t), net
}

// near compares floating-point elements with a tolerance that grows with the tensor's typical size.
func near(t *testing.T, name string, got, want *tensor.Dense) {
	t.Helper()
	if got.DType() != want.DType() || !slices.Equal(got.Dims(), want.Dims()) {
		t.Errorf("%s is %v, want %v", name, got.Spec(), want.Spec())
		return
	}
	if want.DType() != tensor.Float32 && want.DType() != tensor.Float64 {
		if !got.Equal(want) {
			t.Errorf("%s = %v, want %v", name, got, want)
		}
		return
	}
	at := func(x *tensor.Dense, i int) float64 { return reflect.ValueOf(x.At(i)).Float() }
	sizes := []float64{0}
	for i := range want.Len() {
		if size := math.Abs(at(want, i)); size > 0 && !math.IsInf(size, 0) {
			sizes = append(sizes, size)
		}
	}
	slices.Sort(sizes)
	for i := range want.Len() {
		a, b := at(got, i), at(want, i)
		tolerance := 1e-4*math.Abs(b) + 1e-5*(sizes[len(sizes)/2]+0.1)
		if ok := a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= tolerance && !math.IsInf(b, 0); !ok {
			t.Errorf("%s[%d] = %v, want %v", name, i, a, b)
			return
		}
	}
}

type runner func(t *testing.T, init, net *caffe2pb.NetDef, feeds map[string]*tensor.Dense) map[string]*tensor.Dense

func workspaceWith(t *testing.T, feeds map[string]*tensor.Dense) *caffe2.Workspace {
	t.Helper()
	w := caffe2.NewWorkspace()
	for name, value := range feeds {
		check(t, w.Feed(name, value))
	}
	return w
}

func inWorkspace(t *testing.T, init, net *caffe2pb.NetDef, feeds map[string]*tensor.Dense) map[string]*tensor.Dense {
	t.Helper()
	w := caffe2.NewWorkspace()
	check(t, w.RunNetOnce(t.Context(), init))
	for name, value := range feeds {
		check(t, w.Feed(name, value))
	}
	check(t, w.RunNetOnce(t.Context(), net))
	results := map[string]*tensor.Dense{}
	for _, name := range net.GetExternalOutput() {
		results[name] = must(w.FetchTensor(name))(t)
	}
	return results
}

func inPredictor(t *testing.T, init, net *caffe2pb.NetDef, feeds map[string]*tensor.Dense) map[string]*tensor.Dense {
	t.Helper()
	net.ExternalInput = slices.Sorted(maps.Keys(feeds))
	return must(must(caffe2.NewPredictor(t.Context(), init, net))(t).RunNames(t.Context(), feeds))(t)
}

func inputsOf(feeds map[string]*tensor.Dense) map[string]caffe2.Input {
	inputs := map[string]caffe2.Input{}
	for name, value := range feeds {
		inputs[name] = caffe2.Input{Value: value}
	}
	return inputs
}

func asGraph(t *testing.T, init, net *caffe2pb.NetDef, feeds map[string]*tensor.Dense) map[string]*tensor.Dense {
	t.Helper()
	m := must(caffe2.Import(t.Context(), init, net, inputsOf(feeds)))(t)
	sess := must(session.New(m.Graph))(t)
	defer sess.Close()
	fed, fetches := session.Feeds{}, []graph.Tensor{}
	for _, p := range m.Inputs {
		fed[p.Tensor] = feeds[p.Name]
	}
	for _, p := range m.Outputs {
		fetches = append(fetches, p.Tensor)
	}
	results := map[string]*tensor.Dense{}
	for i, value := range must(sess.Run(t.Context(), fed, fetches))(t) {
		results[m.Outputs[i].Name] = value
		if shape := fetches[i].Shape(); !shape.Accepts(value.Dims()) {
			t.Errorf("%s has shape %v, but %v was inferred", m.Outputs[i].Name, value.Dims(), shape)
		}
	}
	return results
}

func TestGoldens(t *testing.T) {
	for _, g := range readGoldens(t) {
		t.Run(g.ID, func(t *testing.T) {
			for _, run := range []runner{inWorkspace, inPredictor, asGraph} {
				init, net := g.nets(t)
				got := run(t, init, net, decoded(t, g.Feeds))
				for name, want := range decoded(t, g.Outputs) {
					near(t, name, got[name], want)
				}
				if t.Failed() {
					return
				}
			}
		})
	}
}

// TestGradientOperators puts our gradient operators in the place of Caffe2's.
func TestGradientOperators(t *testing.T) {
	for _, g := range readGoldens(t) {
		if g.Seeds == nil {
			continue
		}
		t.Run(g.ID, func(t *testing.T) {
			init, net := g.nets(t)
			var seeds []caffe2.Gradient
			for _, name := range g.Seeds {
				seeds = append(seeds, caffe2.Gradient{Dense: name})
			}
			ops, _, err := caffe2.GradientOperators(net.GetOp()[0], seeds)
			check(t, err)
			for _, o := range ops {
				check(t, must(caffe2.SchemaOf(o.GetType()))(t).Verify(o))
			}
			net.Op = append(net.Op[:1], ops...)
			got := inWorkspace(t, init, net, decoded(t, g.Feeds))
			for name, want := range decoded(t, g.Outputs) {
				near(t, name, got[name], want)
			}
		})
	}
}
