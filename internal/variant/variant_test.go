package variant

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents returns a list of int64 scalars as a slice in which 0 is unset, and checks that All and At agree.
func contents(t *testing.T, l *List) []int64 {
	t.Helper()
	values := make([]int64, l.Len())
	for i, it := range l.All() {
		values[i] = tensor.MustData[int64](it.Tensor())[0]
	}
	for i, want := range values {
		if it := l.At(i); it.IsSet() != (want != 0) || it.IsSet() && it.Tensor().At(0) != want {
			t.Fatalf("At(%d) disagrees with All, which gave %d", i, want)
		}
	}
	return values
}

func TestEveryVersionOfAListKeepsItsContents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	first, err := ListOfRows(tensor.Vector[int64](1, 2, 3, 4, 5), tensor.ShapeOf())
	must(t, err)
	lists, models := []*List{first}, [][]int64{{1, 2, 3, 4, 5}}
	for step := range int64(400) {
		from := max(0, len(lists)-1-random.IntN(8))
		l, model := *lists[from], slices.Clone(models[from])
		n := random.IntN([]int{4, 17, 300, 5000}[random.IntN(4)])
		model = append(model, make([]int64, max(n+1-len(model), 0))...)
		if random.IntN(4) == 0 {
			must(t, l.Resize(n))
			model = model[:n]
		} else {
			must(t, l.Set(n, tensor.Scalar(step+10)))
			model[n] = step + 10
		}
		lists, models = append(lists, &l), append(models, model)
	}
	for i, l := range lists {
		decoded, err := As[*List](tensor.Encoded{Proto: l.Encode()})
		must(t, err)
		if !slices.Equal(models[i], contents(t, l)) || !slices.Equal(models[i], contents(t, decoded)) {
			t.Fatalf("version %d differs from its model", i)
		}
	}
}

func TestEveryVersionOfAMapKeepsItsContents(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	versions, models := []*Map{new(Map)}, []map[int64]int64{{}}
	for step := range int64(300) {
		m, model, key := *versions[step], maps.Clone(models[step]), random.Int64N(40)
		if random.IntN(3) == 0 {
			must(t, m.Set(tensor.Scalar(key), nil))
			delete(model, key)
		} else {
			must(t, m.Set(tensor.Scalar(key), tensor.Scalar(step)))
			model[key] = step
		}
		versions, models = append(versions, &m), append(models, model)
	}
	for i, m := range versions {
		decoded, err := As[*Map](tensor.Encoded{Proto: m.Encode()})
		must(t, err)
		got := map[int64]int64{}
		for key := range decoded.All() {
			value, err := m.Get(key)
			must(t, err)
			got[key.At(0).(int64)] = value.At(0).(int64)
		}
		if diff := cmp.Diff(models[i], got); diff != "" || m.Len() != len(got) {
			t.Fatalf("version %d, of length %d: %s", i, m.Len(), diff)
		}
	}
}

func TestDamagedEncodingsAreRefused(t *testing.T) {
	one := []*tfpb.TensorProto{tensor.Scalar[float32](1).Proto()}
	for name, p := range map[string]*tfpb.VariantTensorDataProto{
		"list without metadata":  {TypeName: listName},
		"huge count of unset":    {TypeName: listName, Metadata: []byte{0xff, 0xff, 0xff, 0xff, 0x7f}},
		"unset past the end":     {TypeName: listName, Metadata: []byte{1, 9, 1, 0}, Tensors: one},
		"element of other dtype": {TypeName: listName, Metadata: []byte{0, 3, 0}, Tensors: one},
		"key without a value":    {TypeName: mapName, Tensors: one},
		"optional without flag":  {TypeName: optionalName},
	} {
		if _, err := Decode(tensor.Encoded{Proto: p}); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s: got %v, want InvalidArgument", name, err)
		}
	}
}

func TestNestingIsLimited(t *testing.T) {
	o, depth := new(Optional), 0
	var err error
	for ; err == nil && depth <= 2*maxDepth; depth++ {
		o, err = Some([]*tensor.Dense{tensor.Scalar(tensor.Box{Value: o})})
	}
	if !errors.Is(err, status.InvalidArgument) || depth != maxDepth+1 {
		t.Errorf("at depth %d got %v, want InvalidArgument at %d", depth, err, maxDepth+1)
	}
}
