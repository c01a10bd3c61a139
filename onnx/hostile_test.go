package onnx_test

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/onnx"
	"github.com/weft/weft/onnx/internal/codec"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

var rounds = flag.Int("rounds", 12, "how many times to distort each golden")

// A distorter makes small, mostly invalid changes to a model.
type distorter struct{ *rand.Rand }

func pick[T any](d distorter, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d distorter) integer() int64 {
	return pick[int64](d, 0, 0, 1, 2, 3, -1, -2, -5, 255, 1<<31, 1<<62, math.MaxInt64, math.MinInt64)
}

func resized[T any](d distorter, list []T) []T {
	if len(list) == 0 || d.IntN(4) == 0 {
		return nil
	}
	return pick(d, list[1:], append(slices.Clone(list), list[0]))
}

func (d distorter) attribute(a *onnxpb.AttributeProto) {
	switch {
	case a.G != nil && d.IntN(2) == 0:
		d.node(a.G)
	case a.G != nil:
		a.G.Output = resized(d, a.G.Output)
	case len(a.Ints) > 0 && d.IntN(2) == 0:
		a.Ints[d.IntN(len(a.Ints))] = d.integer()
	default:
		a.I, a.S, a.F = proto.Int64(d.integer()), nil, proto.Float32(float32(d.integer()))
		a.Ints, a.Floats, a.Strings = resized(d, a.Ints), resized(d, a.Floats), resized(d, a.Strings)
	}
}

func (d distorter) node(g *onnxpb.GraphProto) {
	switch n := pick(d, g.Node...); {
	case len(n.Attribute) > 0 && d.IntN(4) > 0:
		d.attribute(pick(d, n.Attribute...))
	case d.IntN(3) == 0:
		n.Attribute = resized(d, n.Attribute)
	case d.IntN(3) == 0:
		n.Output = resized(d, n.Output)
	default:
		n.Input = resized(d, n.Input)
	}
}

func (d distorter) tensor(t *tensor.Dense) *tensor.Dense {
	if values, err := tensor.Data[int64](must(t.Clone())); err == nil && len(values) > 0 && d.IntN(2) == 0 {
		values[d.IntN(len(values))] = d.integer()
		return must(tensor.FromSlice(values, t.Dims()...))
	}
	dims, dtype := slices.Clone(t.Dims()), t.DType()
	switch d.IntN(3) {
	case 0:
		dtype = pick(d, tensor.Float32, tensor.Float16, tensor.Int64, tensor.Uint8, tensor.Bool, tensor.String)
	case 1:
		dims = resized(d, dims)
	default:
		dims = append(dims, 1)[:max(len(dims), 1)]
		dims[d.IntN(len(dims))] = d.IntN(4)
	}
	return must(tensor.New(dtype, dims...))
}

// TestDistortedModels checks that a model which makes no sense is refused or runs, and trips no check of Go's.
func TestDistortedModels(t *testing.T) {
	archive, models := goldens()
	for _, file := range models {
		original := new(onnxpb.ModelProto)
		if err := proto.Unmarshal(must(fs.ReadFile(archive, file)), original); err != nil {
			t.Fatal(err)
		}
		inputs := readTensors(t, archive, path.Dir(file)+"/test_data_set_0/input")
		for round := range *rounds {
			d := distorter{rand.New(rand.NewPCG(uint64(round), uint64(proto.Size(original))))}
			if err := d.try(t.Context(), proto.CloneOf(original), slices.Clone(inputs)); errors.Is(err, status.Internal) {
				t.Errorf("%s, round %d: %v", file, round, err)
			}
		}
	}
}

func (d distorter) try(ctx context.Context, model *onnxpb.ModelProto, inputs []*tensor.Dense) error {
	g := model.Graph
	for range 1 + d.IntN(2) {
		switch i := d.IntN(len(inputs) + 1); {
		case i < len(inputs) && d.IntN(3) > 0:
			inputs[i] = d.tensor(inputs[i])
		case d.IntN(5) == 0:
			*pick(d, model.OpsetImport...).Version = 1 + d.Int64N(26)
		default:
			d.node(g)
		}
	}
	values := map[string]*tensor.Dense{}
	for i, info := range g.Input {
		values[info.GetName()], info.Type = inputs[i], must(codec.Type(inputs[i].Spec(), nil))
		pick(d, makeConstant, makeDynamic, makeConstant)(g, info, inputs[i])
	}
	m, err := onnx.Import(ctx, model)
	if err != nil {
		return err
	}
	s := must(session.New(m.Graph, session.WithRunMemory(1<<24), session.WithTimeout(time.Second/10)))
	defer s.Close()
	feeds := session.Feeds{}
	for _, p := range m.Inputs {
		feeds[p.Tensor] = values[p.Name]
	}
	_, err = s.Run(ctx, feeds, tensorsOf(m.Outputs))
	return err
}
