package savedmodel_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func TestSignatures(t *testing.T) {
	m := load(t, moduleDir)
	if diff := cmp.Diff([]string{"add", "power", "see", "serving_default", "unsupported", "words"}, m.SignatureKeys()); diff != "" {
		t.Error(diff)
	}
	if got, want := must(m.Signature("")).String(), "serving_default(x float32[?,2]) → (sum float32[?], y float32[?,2])"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantError(t, m.Check(t.Context(), must(m.Signature("unsupported"))), status.Unimplemented, "NcclBroadcast", "CrossReplicaSum")
	call{"sparse", values{
		"s/indices": must(tensor.FromSlice([]int64{1}, 1, 1)), "s/values": tensor.Vector[float32](5), "s/dense_shape": tensor.Vector[int64](3),
	}, values{"dense": tensor.Vector[float32](0, 5, 0)}}.check(t, load(t, estimatorDir))
}

func TestDefaults(t *testing.T) {
	m := must(savedmodel.Load(t.Context(), edited(estimatorDir, func(def *tfpb.MetaGraphDef) {
		def.SignatureDef["serving_default"].Defaults = map[string]*tfpb.TensorProto{"x": matrix(1, 6).Proto()}
	})))
	defer m.Close()
	call{"", nil, values{"y": matrix(1, 5)}}.check(t, m)
}

func TestCallErrors(t *testing.T) {
	m := load(t, moduleDir)
	for _, c := range []struct {
		key  string
		in   values
		code status.Code
		says string
	}{
		{"predict", nil, status.NotFound, `"serving_default"`},
		{"", nil, status.InvalidArgument, `input "x" of "serving_default" is missing`},
		{"", values{"x": nil}, status.InvalidArgument, "is missing"},
		{"", values{"X": matrix(1, 1, 2)}, status.InvalidArgument, `did you mean "x"`},
		{"", values{"x": tensor.Vector[int32](1)}, status.InvalidArgument, "must be float32[?,2], but is int32[1]"},
		{"", values{"x": matrix(1, 1, 2, 3)}, status.InvalidArgument, "should be float32[?,2], but is float32[1,3]"},
	} {
		_, err := m.Call(t.Context(), c.key, c.in)
		wantError(t, err, c.code, c.says)
	}
	m.Close()
	_, err := m.Call(t.Context(), "", values{"x": matrix(1, 1, 2)})
	wantError(t, err, status.Cancelled)
}

func TestVariables(t *testing.T) {
	for _, c := range []struct {
		dir   string
		want  values
		set   string
		value *tensor.Dense
		then  call
	}{
		{
			moduleDir,
			values{"count": tensor.Scalar[int32](0), "inner.scale": tensor.Vector[float32](2, 3), "spare": tensor.Scalar[float32](7)},
			"inner.scale", tensor.Vector[float32](1, -1),
			call{"power", values{"n": tensor.Scalar[int32](3)}, values{"output_0": tensor.Vector[float32](1, -1)}},
		},
		{
			estimatorDir, values{"b": tensor.Vector[float32](2), "w": matrix(1, 0.5)},
			"w", matrix(1, 10), call{"", values{"x": matrix(1, 1)}, values{"y": matrix(1, 12)}},
		},
	} {
		m, got := load(t, c.dir), values{}
		for _, name := range must(m.Variables(t.Context())) {
			got[name] = must(m.Variable(t.Context(), name))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Error(diff)
		}
		if err := m.SetVariable(t.Context(), c.set, c.value); err != nil {
			t.Fatal(err)
		}
		c.then.check(t, m)
		wantError(t, m.SetVariable(t.Context(), c.set, tensor.Scalar[float32](1)), status.InvalidArgument)
		_, err := m.Variable(t.Context(), c.set+"x")
		wantError(t, err, status.NotFound, `"`+c.set+`"`)
	}
}

func TestFunctions(t *testing.T) {
	type list = []*tensor.Dense
	m, float := load(t, moduleDir), tensor.Scalar[float32]
	for _, c := range []struct {
		name  string
		args  list
		named values
		want  list
	}{
		{"inner.apply", list{matrix(1, 1, 2)}, nil, list{tensor.Vector[float32](3), matrix(1, 12, 26)}},
		{"use_spare", list{float(2)}, values{"b": float(4)}, list{float(10)}},
		{"look_up", list{tensor.Vector("one")}, nil, list{tensor.Vector[int64](1)}},
		{"double", list{float(2)}, nil, list{float(4)}},
		{"double", nil, values{"x": tensor.Vector[int32](1, 2)}, list{tensor.Vector[int32](2, 4)}},
		{"add", list{tensor.Scalar[int32](2)}, nil, list{tensor.Scalar[int32](2)}},
		{"signatures.add", nil, values{"by": tensor.Scalar[int32](3)}, list{tensor.Scalar[int32](5)}},
	} {
		got, err := m.CallFunction(t.Context(), c.name, c.args, c.named)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.name, err, diff)
		}
	}
	add(1, 6).check(t, m)
	for _, name := range must(m.Functions(t.Context())) {
		if _, err := m.Function(t.Context(), name); err != nil {
			t.Error(err)
		}
	}
	_, err := m.CallFunction(t.Context(), "double", list{tensor.Scalar("x")}, nil)
	wantError(t, err, status.InvalidArgument, "x float32[]", "x int32[?]")
	_, err = m.CallFunction(t.Context(), "use_spare", list{float(1)}, values{"a": float(1)})
	wantError(t, err, status.InvalidArgument, "both by position and by name")
	_, err = m.CallFunction(t.Context(), "inner.aply", nil, nil)
	wantError(t, err, status.NotFound, `did you mean "inner.apply"`)
}

func add(by, total int32) call {
	return call{"add", values{"by": tensor.Scalar(by)}, values{"output_0": tensor.Scalar(total)}}
}

func see(times int64) call {
	return call{"see", values{"word": tensor.Vector("saved")}, values{"output_0": tensor.Vector(times)}}
}

func TestReplicate(t *testing.T) {
	for dir, calls := range pureCalls() {
		m := load(t, dir)
		replica := must(m.Replicate(t.Context(), nil))
		m.Close()
		for _, c := range calls {
			c.check(t, replica)
		}
		replica.Close()
	}
	m := load(t, moduleDir)
	add(1, 1).check(t, m)
	see(6).check(t, m)
	replica := must(m.Replicate(t.Context(), nil))
	defer replica.Close()
	for _, each := range []*savedmodel.Model{m, replica} {
		add(1, 2).check(t, each)
		see(7).check(t, each)
	}
	state := must(m.Session().State())
	for range 2 {
		add(5, 7).check(t, replica)
		see(8).check(t, replica)
		if err := replica.Session().SetState(state); err != nil {
			t.Fatal(err)
		}
	}
}
