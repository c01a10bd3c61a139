package eager

import (
	"testing"

	"github.com/weft/weft/internal/refcache"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

type firstOutput struct{ value *tensor.Dense }

func (f *firstOutput) Put(_ int, value *tensor.Dense) (err error) {
	f.value, err = value.Clone()
	return err
}

func newContext(t *testing.T) *Context {
	t.Helper()
	c, err := NewContext()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func execute(
	t *testing.T, c *Context, opType string, attrs map[string]any, inputs ...*tensor.Dense,
) (*tensor.Dense, error) {
	t.Helper()
	values, err := opdef.Values(attrs)
	if err != nil {
		t.Fatal(err)
	}
	var sink firstOutput
	err = c.Execute(t.Context(), &Op{Type: opType, Attrs: values}, inputs, func(int, string) (session.Sink, error) {
		return &sink, nil
	})
	return sink.value, err
}

func TestErrors(t *testing.T) {
	c, float := newContext(t), map[string]any{"T": tensor.Float32}
	for name, test := range map[string]struct {
		op    string
		attrs map[string]any
		input *tensor.Dense
		want  status.Code
	}{
		"valid":             {"Neg", float, tensor.Scalar[float32](1), status.OK},
		"unknown op":        {"Nonesuch", nil, tensor.Scalar[float32](1), status.NotFound},
		"missing attribute": {"Neg", nil, tensor.Scalar[float32](1), status.NotFound},
		"other type":        {"Neg", float, tensor.Scalar[int32](1), status.InvalidArgument},
		"nil input":         {"Neg", float, nil, status.InvalidArgument},
	} {
		if _, err := execute(t, c, test.op, test.attrs, test.input); status.CodeOf(err) != test.want {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
	_ = c.Close()
	if _, err := execute(t, c, "Neg", float, tensor.Scalar[float32](1)); status.CodeOf(err) != status.Cancelled {
		t.Errorf("closed: got %v, want Cancelled", err)
	}
}

func TestVariablesOutliveTheOpsThatMadeThem(t *testing.T) {
	c := newContext(t)
	must := func(value *tensor.Dense, err error) *tensor.Dense {
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	v := must(execute(t, c, "VarHandleOp", map[string]any{"dtype": tensor.Int32, "shape": tensor.ShapeOf(), "shared_name": "v"}))
	must(execute(t, c, "AssignVariableOp", map[string]any{"dtype": tensor.Int32}, v, tensor.Scalar[int32](0)))
	const distinct = 3 * refcache.Capacity
	for i := range distinct {
		must(execute(t, c, "AssignAddVariableOp", map[string]any{"dtype": tensor.Int32, "_i": i}, v, tensor.Scalar[int32](1)))
	}
	got := must(execute(t, c, "ReadVariableOp", map[string]any{"dtype": tensor.Int32}, v))
	if !got.Equal(tensor.Scalar[int32](distinct)) {
		t.Errorf("got %v, want %d", got, distinct)
	}
	if most := 3*refcache.Capacity/operationsPerPage + 2; len(c.pages) > most {
		t.Errorf("%d graphs are kept, and the cached ops fit in %d", len(c.pages), most)
	}
}
