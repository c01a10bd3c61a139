package importer_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/importer"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// Package tests compares imports, option by option, with TensorFlow's.

const negation = `# y = -x
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
`

func Example() {
	ctx := context.Background()
	g, _ := importer.FromBytes(ctx, []byte(negation))
	y, _ := g.Tensor("y")

	// Import the same GraphDef again, behind the first.
	def, _ := importer.Parse([]byte(negation))
	result, _ := importer.Import(ctx, g, def, importer.Options{
		Prefix:        "again",
		InputMap:      map[string]graph.Tensor{"x": y},
		ReturnTensors: []string{"y"},
	})
	twice := result.Tensors[0]
	fmt.Println(twice.Name(), "reads", twice.Op.Input(0).Name())
	// Output: again/y:0 reads y:0
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestParseFormats(t *testing.T) {
	want := must(importer.Parse([]byte(negation)))
	windows := strings.ReplaceAll(negation, "\n", "\r\n")
	for name, data := range map[string][]byte{
		"binary":        must(proto.Marshal(want)),
		"leading blank": []byte("\n" + negation),
		"BOM and CRLF":  []byte("\ufeff" + windows),
		"UTF-16":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(windows))),
		"UTF-16, big":   must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(windows))),
	} {
		path := filepath.Join(t.TempDir(), "graph")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := importer.ReadFile(path)
		if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" || len(want.Node) != 2 {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestErrorsSayWhatAndWhere(t *testing.T) {
	with := func(old, new string) string { return strings.Replace(negation, old, new, 1) }
	for text, want := range map[string]string{
		with(`input: "x"`, `input: "xx"`): `(Neg): input 0: the GraphDef has no operation "xx"; did you mean "x"?`,
		with(`input: "x"`, `input: "y"`):  `cycle: "y" → "y"`,
		with(`"Neg"`, `"neg"`):            `op "y" (neg): op type "neg" is not registered; did you mean "Neg"`,
		with(`op: "Neg"`, `opp: "Neg"`):   `line 3:`,

		"node { attr { value {" + strings.Repeat("func { attr { value {", 1e5): "not a text GraphDef",

		"\x0a\x7f\x12": "truncated or damaged",
	} {
		if _, err := importer.FromBytes(t.Context(), []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %s", err, want)
		}
	}
	for path, want := range map[string]status.Code{"absent.pb": status.NotFound, ".": status.InvalidArgument} {
		if _, err := importer.FromFile(t.Context(), path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func TestOptionsBeyondTheCAPI(t *testing.T) {
	g, def := must(importer.FromBytes(t.Context(), []byte(negation))), must(importer.Parse([]byte(negation)))
	y := must(g.Tensor("y"))
	def.Node[1].Attr["_class"] = must(opdef.Value([]string{"loc:@pruned"}))
	result := must(importer.Import(t.Context(), g, def, importer.Options{
		Prefix: "p", SkipMapped: true, SkipColocationCheck: true, DefaultDevice: "/cpu:0", PropagateDevice: true,
		InputMap: map[string]graph.Tensor{"x": y, "z": y, "y:1": y}, ControlMap: map[string]*graph.Operation{"w": y.Op},
	}))
	if diff := cmp.Diff([]string{"^w", "y:1", "z:0"}, result.MissingMappings); diff != "" {
		t.Error(diff)
	}
	if n := g.Operation("p/y").Node(); g.Operation("p/x") != nil || !n.Assigned || n.Colocations()[0] != "p/pruned" {
		t.Errorf("got %v", g.GraphDef())
	}

	foreign := must(graph.New().AddPlaceholders("x", tensor.Float32))[0]
	for want, options := range map[string]importer.Options{
		`already uses the name "p/y"`: {Prefix: "p", SkipColocationCheck: true},
		"not part of the graph":       {InputMap: map[string]graph.Tensor{"x": foreign}},
		"the zero Tensor":             {InputMap: map[string]graph.Tensor{"x": {}}},
		"mapped to two tensors":       {InputMap: map[string]graph.Tensor{"x": y, "x:0": y.Op.Input(0)}},
		"the control dependency":      {ControlDependencies: []*graph.Operation{nil}},
	} {
		_, err := importer.Import(t.Context(), g, def, options)
		if !errors.Is(err, status.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCancelledImportChangesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g := graph.New()
	_, err := importer.Import(ctx, g, must(importer.Parse([]byte(negation))), importer.Options{})
	if !errors.Is(err, status.Cancelled) || g.NumOperations() != 0 || g.Versions().Producer != graph.Version {
		t.Errorf("%v, leaving %v", err, g.GraphDef())
	}
}

func TestAFewBytesCannotCallForEndlessOutputs(t *testing.T) {
	text := negation
	for i := range 1000 {
		text += fmt.Sprintf(`node { name: "u%d" op: "Unpack" input: "x"
			attr { key: "T" value { type: DT_FLOAT } } attr { key: "num" value { i: 1000000 } } }`, i)
	}
	if _, err := importer.FromBytes(t.Context(), []byte(text)); !errors.Is(err, status.ResourceExhausted) {
		t.Errorf("got %v, want ResourceExhausted", err)
	}
}

func TestUnknownFieldsSurvive(t *testing.T) {
	def := must(importer.Parse([]byte(negation)))
	def.Node[1].ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 7))
	got := must(importer.FromGraphDef(t.Context(), def)).GraphDef()
	if diff := cmp.Diff(def.Node[1], got.Node[1], protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

func TestFileHoldsOneCopyOfEachWeight(t *testing.T) {
	const size = 1 << 17
	source := graph.New()
	for i := range 8 { // names of every length put the contents at every alignment
		values := make([]float64, size)
		for j := range values {
			values[j] = float64(i + j)
		}
		must(source.AddOperation(graph.OpSpec{Type: "Const", Name: strings.Repeat("w", i+1), Attrs: map[string]any{
			"dtype": tensor.Float64, "value": tensor.Vector(values...), "_small": tensor.Vector[int32](1, 2),
		}}))
	}
	data, path := must(source.MarshalBinary()), filepath.Join(t.TempDir(), "graph.pb")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	g := must(importer.FromFile(t.Context(), path))
	for _, n := range g.Snapshot().Nodes {
		must(n.Value())
	}
	runtime.ReadMemStats(&after)
	if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated > len(data)*9/8 {
		t.Errorf("loading %d bytes allocated %d", len(data), allocated)
	}
	if diff := graph.Diff(source.GraphDef(), g.GraphDef()); diff != "" {
		t.Error(diff)
	}
}

// reversedChain lists a chain of n negations last first, the worst order for sorting.
func reversedChain(n int) *tfpb.GraphDef {
	def := must(importer.Parse([]byte(negation)))
	x, neg := def.Node[0], def.Node[1]
	x.Name, def.Node = "0", nil
	for i := n; i > 0; i-- {
		def.Node = append(def.Node, &tfpb.NodeDef{
			Name: strconv.Itoa(i), Op: "Neg", Input: []string{strconv.Itoa(i - 1)}, Attr: neg.Attr,
		})
	}
	def.Node = append(def.Node, x)
	return def
}

func TestLongChain(t *testing.T) {
	const n = 50_000
	g := must(importer.FromGraphDef(t.Context(), reversedChain(n)))
	if err := g.Operation("0").SetAttr("shape", tensor.ShapeOf(3)); err != nil {
		t.Fatal(err)
	}
	if got, want := g.OperationByID(n).Output(0).String(), "50000:0 float32[3]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func BenchmarkMillionOperations(b *testing.B) {
	def := reversedChain(1e6)
	b.ReportAllocs()
	for b.Loop() {
		must(importer.FromGraphDef(b.Context(), def))
	}
}

func FuzzImport(f *testing.F) {
	f.Add([]byte(negation))
	f.Add(must(proto.Marshal(must(importer.Parse([]byte(negation))))))
	f.Fuzz(func(t *testing.T, data []byte) {
		g, err := importer.FromBytes(t.Context(), data)
		if code := status.CodeOf(err); code == status.Unknown || code == status.Internal {
			t.Fatal(err)
		}
		if err != nil {
			return
		}
		again, err := importer.FromGraphDef(t.Context(), g.GraphDef())
		if err != nil {
			t.Fatalf("the export does not import: %v", err)
		}
		if diff := graph.Diff(g.GraphDef(), again.GraphDef()); diff != "" {
			t.Fatal(diff)
		}
	})
}
