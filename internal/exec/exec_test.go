package exec_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft/importer"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	int32s = ` attr { key: "T" value { type: DT_INT32 } } `
	x      = `node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } } `
)

func function(name, nodes, result string) string {
	return fmt.Sprintf(`function {
		signature { name: %q input_arg { name: "n" type: DT_INT32 } output_arg { name: "r" type: DT_INT32 } }
		%s ret { key: "r" value: %q } }`, name, nodes, result)
}

// countdown returns n by recursing n deep.
func countdown() string {
	const one = `node_def { name: "one" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
		attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 1 } } } }`
	return x + `node { name: "y" op: "Count" input: "x" } library {` +
		function("Count", `node_def { name: "if" op: "If" input: ["n", "n"] attr { key: "Tcond" value { type: DT_INT32 } }
			attr { key: "Tin" value { list { type: DT_INT32 } } } attr { key: "Tout" value { list { type: DT_INT32 } } }
			attr { key: "then_branch" value { func { name: "More" } } } attr { key: "else_branch" value { func { name: "Done" } } } }`,
			"if:output:0") +
		function("Done", "", "n") +
		function("More", one+`node_def { name: "less" op: "Sub" input: ["n", "one:output:0"]`+int32s+`}
			node_def { name: "rest" op: "Count" input: "less:z:0" }
			node_def { name: "sum" op: "AddV2" input: ["rest:r:0", "one:output:0"]`+int32s+`}`, "sum:z:0") + "}"
}

// nest negates its input through functions that each call the next the given number of times.
func nest(depth, calls int) string {
	library := function("F0", `node_def { name: "neg" op: "Neg" input: "n"`+int32s+`}`, "neg:y:0")
	for level := 1; level <= depth; level++ {
		nodes, value := "", "n"
		for call := range calls {
			nodes += fmt.Sprintf(`node_def { name: "c%d" op: "F%d" input: %q }`, call, level-1, value)
			value = fmt.Sprintf("c%d:r:0", call)
		}
		library += function(fmt.Sprint("F", level), nodes, value)
	}
	return x + fmt.Sprintf(`node { name: "y" op: "F%d" input: "x" } library { %s }`, depth, library)
}

func TestGraphsThatTheBuildersDoNotMake(t *testing.T) {
	const entered = x + `node { name: "in" op: "Enter" input: "x" attr { key: "frame_name" value { s: "f" } }` + int32s + `}`
	for name, c := range map[string]struct {
		graph string
		feed  int32
		want  int32
		code  status.Code
		words string
	}{
		"recursion":            {graph: countdown(), feed: 100, want: 100},
		"endless recursion":    {graph: countdown(), feed: -1, code: status.ResourceExhausted, words: "calls nest"},
		"deeper than inlining": {graph: nest(200, 1), feed: 3, want: -3},
		"wide calls":           {graph: nest(6, 3), feed: 3, want: -3},
		"fetch inside a loop": {
			graph: entered + `node { name: "y" op: "Neg" input: "in"` + int32s + `}`,
			code:  status.InvalidArgument, words: `inside loop "f"`,
		},
		"inputs from two frames": {
			graph: entered + `node { name: "sum" op: "AddV2" input: ["x", "in"]` + int32s + `}
				node { name: "y" op: "Exit" input: "sum"` + int32s + `}`,
			code: status.InvalidArgument, words: "different frames",
		},
		"exit from nothing": {
			graph: x + `node { name: "y" op: "Exit" input: "x"` + int32s + `}`, code: status.InvalidArgument, words: "not inside",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := importer.FromBytes(t.Context(), []byte(c.graph))
			if err != nil {
				t.Fatal(err)
			}
			sess, err := session.New(g)
			if err != nil {
				t.Fatal(err)
			}
			defer sess.Close()
			for range 2 { // The second run reuses the frames of the first, even one that failed.
				out, err := sess.RunNames(t.Context(), map[string]*tensor.Dense{"x": tensor.Scalar(c.feed)}, []string{"y"})
				if c.code != status.OK {
					if !errors.Is(err, c.code) || !strings.Contains(err.Error(), c.words) || len(err.Error()) > 300 {
						t.Errorf("got %.400v, want %v with %q", err, c.code, c.words)
					}
				} else if err != nil || !out[0].Equal(tensor.Scalar(c.want)) {
					t.Errorf("got %v, %v; want %d", out, err, c.want)
				}
			}
		})
	}
}
