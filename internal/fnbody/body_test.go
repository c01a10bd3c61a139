package fnbody_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/internal/fnbody"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// sum adds a list of tensors and negates the result. Its nodes are out of order.
const sum = `
signature {
  name: "sum"
  input_arg { name: "xs" type_attr: "T" number_attr: "N" }
  output_arg { name: "y" type_attr: "T" }
  output_arg { name: "first" type_attr: "T" }
  attr { name: "T" type: "type" }
  attr { name: "N" type: "int" default_value { i: 2 } }
}
node_def { name: "neg" op: "Neg" input: ["add:sum:0", "^add", "^xs"] attr { key: "T" value { placeholder: "T" } } }
node_def {
  name: "add" op: "AddN" input: "xs"
  attr { key: "T" value { placeholder: "T" } }
  attr { key: "N" value { placeholder: "N" } }
}
ret { key: "y" value: "neg:y" }
ret { key: "first" value: "xs:1" }
control_ret { key: "done" value: "neg" }`

func instantiate(t *testing.T, text string) (*fnbody.Body, error) {
	t.Helper()
	fn := new(tfpb.FunctionDef)
	if err := prototext.Unmarshal([]byte(text), fn); err != nil {
		t.Fatal(err)
	}
	attrs, _ := opdef.Values(map[string]any{"T": tensor.Int64})
	return fnbody.Instantiate(fn, attrs, nil)
}

func TestInstantiate(t *testing.T) {
	b, err := instantiate(t, sum)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{fmt.Sprint(b.Args[1].Name, b.ArgTypes, b.Rets, b.RetTypes, b.ControlRets)}
	for _, n := range b.Nodes {
		got = append(got, fmt.Sprint(n.Name, n.Inputs, n.Control, n.ArgControl, n.OutTypes))
	}
	want := []string{
		"xs_1[int64 int64] [{1 0} {-1 1}] [int64 int64] [1]",
		"add[{-1 0} {-1 1}] [] [] [int64]",
		"neg[{0 0}] [0] [0] [int64]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if fnbody.Key(b.Def, b.Attrs) == fnbody.Key(b.Def, nil) {
		t.Error("the key ignores an attribute")
	}
}

func TestInstantiateRefuses(t *testing.T) {
	for _, c := range []struct {
		old, new, want string
		code           status.Code
	}{
		{`"Neg"`, `"Negg"`, `did you mean "Neg"`, status.NotFound},
		{`name: "neg"`, `name: "add"`, `two operations are named "add"`, status.InvalidArgument},
		{`add:sum:0`, `adx:sum:0`, `did you mean "add"`, status.InvalidArgument},
		{`add:sum:0`, `add:0`, `does not read node:output:index`, status.InvalidArgument},
		{`add:sum:0`, `add:sum:1`, `out of range`, status.InvalidArgument},
		{`add:sum:0`, `xs`, `more than the 1 tensors needed`, status.InvalidArgument},
		{`input: "xs"`, `input: "xs:0"`, `has 1 inputs, but needs 2`, status.InvalidArgument},
		{`input: "xs"`, `input: ["xs", "^neg"]`, `cycle: "neg" → "add" → "neg"`, status.InvalidArgument},
		{`placeholder: "N"`, `placeholder: "M"`, `placeholder $M`, status.InvalidArgument},
		{`placeholder: "T"`, `type: DT_FLOAT`, `is int64, but float32 is needed`, status.InvalidArgument},
		{`key: "y"`, `key: "z"`, `nothing is returned for output "y"`, status.InvalidArgument},
		{`value: "neg" `, `value: "gone" `, `control output "done"`, status.InvalidArgument},
		{`i: 2`, `i: 99999999999`, `must be from 0 to`, status.InvalidArgument},
	} {
		_, err := instantiate(t, strings.Replace(sum, c.old, c.new, 1))
		if status.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: %v; want %v with %q", c.new, err, c.code, c.want)
		}
	}
}
