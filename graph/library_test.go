package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// chain returns a function of one float that applies the given ops or functions in turn. Each must call its result y.
func chain(t *testing.T, name string, steps ...string) *tfpb.FunctionDef {
	t.Helper()
	text := fmt.Sprintf(`signature {
		name: %q input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }
	}`, name)
	last := "x"
	for i, step := range steps {
		text += fmt.Sprintf(`node_def { name: "n%d" op: %q input: %q attr { key: "T" value { type: DT_FLOAT } } }`,
			i, step, last)
		last = fmt.Sprintf("n%d:y:0", i)
	}
	fn := new(tfpb.FunctionDef)
	must(t, prototext.Unmarshal(fmt.Appendf(nil, `%s ret { key: "y" value: %q }`, text, last), fn))
	return fn
}

func TestLibrary(t *testing.T) {
	g := graph.New()
	f, gradient := chain(t, "f", "Neg"), chain(t, "df", "Neg")
	must(t, g.AddFunction(f, gradient))
	must(t, g.AddFunction(f, nil))
	before := g.Library()
	f.NodeDef[0].Op = "Abs"
	wantError(t, g.AddFunction(f, nil), status.InvalidArgument, `op "n0": type: got "Abs", want "Neg"`)
	wantError(t, g.AddFunction(chain(t, "f", "Neg"), chain(t, "other")),
		status.InvalidArgument, `already has the gradient "df"`)
	wantError(t, g.AddFunction(chain(t, "Neg"), nil), status.InvalidArgument, "the name of an op")
	wantError(t, g.AddFunction(nil, nil), status.InvalidArgument, "no name")
	wantError(t, g.RemoveFunction("ff"), status.InvalidArgument, `did you mean "df" or "f"`)
	wantEqual(t, []any{uint64(0), 12, "df"}, []any{g.Edits(), g.Versions().MinConsumer, g.Library().Gradient("f")})

	must(t, g.RemoveFunction("f"))
	wantEqual(t, [][]string{{"df", "f"}, {"df"}}, [][]string{before.Names(), g.Library().Names()})
	wantEqual(t, uint64(1), g.Edits())
	must(t, g.AddFunction(f, nil))
}

func TestShapesPassThroughFunctions(t *testing.T) {
	g := builder{graph.New(), t}
	add := func(name string, steps ...string) *tfpb.NameAttrList {
		must(t, g.AddFunction(chain(t, name, steps...), nil))
		return &tfpb.NameAttrList{Name: name}
	}
	keep, recursive, missing := add("keep", "Neg", "Abs"), add("recursive", "recursive"), &tfpb.NameAttrList{Name: "missing"}
	// Following every call here would take 2^30 steps.
	add("double0", "Neg")
	for i := range 30 {
		add(fmt.Sprint("double", i+1), fmt.Sprint("double", i), fmt.Sprint("double", i))
	}
	x, flag, i := g.placeholder("x", tensor.Float32, 2, 3), g.placeholder("flag", tensor.Bool), g.placeholder("i", tensor.Int32)
	args, floats := graph.List{x}, []tensor.DType{tensor.Float32}
	for n, c := range []struct {
		op    string
		attrs attrs
		in    inputs
		want  string
	}{
		{"keep", nil, inputs{x}, "[2,3]"},
		{"double30", nil, inputs{x}, "[2,3]"},
		{"recursive", nil, inputs{x}, "[...]"},
		{"PartitionedCall", attrs{"f": keep, "Tout": floats}, inputs{args}, "[2,3]"},
		{"PartitionedCall", attrs{"f": missing, "Tout": floats}, inputs{args}, "[...]"},
		{"If", attrs{"then_branch": keep, "else_branch": keep, "Tout": floats}, inputs{flag, args}, "[2,3]"},
		{"Case", attrs{"branches": []*tfpb.NameAttrList{keep, recursive}, "Tout": floats}, inputs{i, args}, "[...]"},
		{"While", attrs{"cond": missing, "body": keep}, inputs{args}, "[2,3]"},
		{"While", attrs{"cond": missing, "body": recursive}, inputs{args}, "[...]"},
		{"SymbolicGradient", attrs{"f": keep, "Tout": floats}, inputs{graph.List{x, x}}, "[2,3]"},
		{"Switch", nil, inputs{x, flag}, "[2,3]"},
		{"Merge", nil, inputs{graph.List{x, g.placeholder("y", tensor.Float32, 2, 4)}}, "[2,?]"},
		{"Enter", attrs{"frame_name": "loop"}, inputs{x}, "[...]"},
		{"Enter", attrs{"frame_name": "loop", "is_constant": true}, inputs{x}, "[2,3]"},
	} {
		if got := g.add(c.op, fmt.Sprint(n), c.attrs, c.in...).Shape().String(); got != c.want {
			t.Errorf("case %d, %s: got %s, want %s", n, c.op, got, c.want)
		}
	}
}

func TestDiff(t *testing.T) {
	const base = `
		node { name: "a" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "b" op: "Neg" input: ["a", "^a", "^c"] attr { key: "_note" value { i: 1 } } }
		library { function { signature { name: "f" } ret { key: "y" value: "x" } } }`
	parse := func(text string) *tfpb.GraphDef {
		def := new(tfpb.GraphDef)
		must(t, prototext.Unmarshal([]byte(text), def))
		return def
	}
	explicit := `op: "Placeholder" attr { key: "shape" value { shape { unknown_rank: true } } }`
	for _, c := range []struct {
		old, new, want string
		options        graph.DiffOptions
	}{
		{old: `["a", "^a", "^c"]`, new: `["a:0", "^c", "^a"]`},
		{old: `["a", `, new: `["a:1", `, want: `op "b": inputs: got ["a:1" "^a" "^c"], want ["a" "^a" "^c"]`},
		{old: `name: "b"`, new: `name: "a"`, want: "op \"a (repeat 1)\" is unexpected\nop \"b\" is missing"},
		{old: `DT_FLOAT`, new: `DT_BOOL`, want: `op "a": attribute "dtype": got bool, want float32`},
		{old: `i: 1`, new: `i: 2`, want: `op "b": attribute "_note": got 2, want 1`},
		{old: `i: 1`, new: `i: 2`, options: graph.DiffOptions{IgnoreInternalAttrs: true}},
		{old: `op: "Placeholder"`, new: explicit, want: `op "a": attribute "shape" is unexpected`},
		{old: `op: "Placeholder"`, new: explicit, options: graph.DiffOptions{IgnoreDefaults: true}},
		{old: `value: "x"`, new: `value: "z"`, want: `function "f": output "y": got "z", want "x"`},
	} {
		wantEqual(t, c.want, c.options.Graph(parse(base), parse(strings.Replace(base, c.old, c.new, 1))))
	}
}
