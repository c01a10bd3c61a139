package ops_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// A largeCall is big enough for its kernel to use several workers.
type largeCall struct {
	name, op string
	attrs    map[string]any
	ins      []*tensor.Dense
}

func largeCalls() []largeCall {
	rng := rand.New(rand.NewPCG(1, 2))
	floats := func(dims ...int) *tensor.Dense {
		t, _ := tensor.New(tensor.Float32, dims...)
		for i := range t.Len() {
			tensor.MustData[float32](t)[i] = rng.Float32()
		}
		return t
	}
	type attrs = map[string]any
	ints, of := tensor.Vector[int32], func(ins ...*tensor.Dense) []*tensor.Dense { return ins }
	seeded, photo := attrs{"seed": 1, "dtype": tensor.Float32}, floats(1, 481, 641, 3)
	return []largeCall{
		{"scores", "Einsum", attrs{"equation": "aecd,abcd->acbe"}, of(floats(2, 129, 8, 64), floats(2, 127, 8, 64))},
		{"heads", "Einsum", attrs{"equation": "abc,cde->abde"}, of(floats(2, 129, 256), floats(256, 8, 32))},
		{"one", "MatrixInverse", nil, of(floats(257, 257))},
		{"many", "MatrixInverse", nil, of(floats(5001, 4, 4))},
		{"one", "Qr", nil, of(floats(257, 129))},
		{"one", "Svd", nil, of(floats(129, 129))},
		{"many", "Svd", nil, of(floats(2001, 3, 3))},
		{"one", "SelfAdjointEigV2", nil, of(floats(129, 129))},
		{"512", "RFFT", nil, of(floats(401, 512), ints(512))},
		{"400", "RFFT", nil, of(floats(401, 400), ints(400))},
		{"second", "AudioSpectrogram", attrs{"window_size": 640, "stride": 320}, of(floats(16000, 1))},
		{"second", "Mfcc", nil, of(floats(1, 49, 513), tensor.Scalar[int32](16000))},
		{"flat", "RandomUniform", seeded, of(ints(300001))},
		{"flat", "RandomStandardNormal", seeded, of(ints(300001))},
		{"flat", "TruncatedNormal", seeded, of(ints(300001))},
		{"rows", "RandomGamma", attrs{"seed": 1}, of(ints(10001), floats(3))},
		{"rows", "Multinomial", attrs{"seed": 1}, of(floats(33, 1001), tensor.Scalar[int32](301))},
		{"photo", "ResizeBilinear", nil, of(photo, ints(299, 299))},
		{"features", "ResizeBilinear", nil, of(floats(1, 33, 33, 64), ints(129, 129))},
		{"features", "ResizeNearestNeighbor", nil, of(floats(1, 33, 33, 64), ints(66, 66))},
		{"photo", "ResizeBicubic", nil, of(photo, ints(299, 299))},
		{"photo", "ResizeArea", nil, of(photo, ints(299, 299))},
		{"photo", "CropAndResize", nil, of(photo, floats(201, 4), ints(make([]int32, 201)...), ints(24, 24))},
		{"photo", "AdjustHue", nil, of(photo, tensor.Scalar[float32](0.2))},
		{"boxes", "NonMaxSuppression", nil, of(floats(5001, 4), floats(5001), tensor.Scalar[int32](200))},
	}
}

func (c largeCall) prepare(t testing.TB, options ...session.Option) *session.Callable {
	t.Helper()
	s, spec := op.NewScope(), graph.OpSpec{Type: c.op, Attrs: c.attrs}
	var signature session.Signature
	for _, in := range c.ins {
		signature.Feeds = append(signature.Feeds, op.Placeholder(s, in.DType()))
		spec.Input = append(spec.Input, signature.Feeds[len(spec.Input)])
	}
	if c.op == "Einsum" {
		spec.Input = []graph.Input{graph.List(signature.Feeds)}
	}
	operation := s.AddOperation(spec)
	g, err := s.Finalize()
	if err != nil {
		t.Fatal(err)
	}
	sess, err := session.New(g, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sess.Close() })
	signature.Fetches = operation.Outputs()
	callable, err := sess.NewCallable(t.Context(), signature)
	if err != nil {
		t.Fatal(err)
	}
	return callable
}

func TestResultsDoNotDependOnWorkers(t *testing.T) {
	for _, c := range largeCalls() {
		t.Run(c.op+"/"+c.name, func(t *testing.T) {
			var results [2][]*tensor.Dense
			for i, threads := range []int{1, 4} {
				var err error
				if results[i], err = c.prepare(t, session.WithThreads(threads)).Run(t.Context(), c.ins); err != nil {
					t.Fatal(err)
				}
			}
			for o, want := range results[0] {
				if !want.Equal(results[1][o]) {
					t.Errorf("output %d differs between one worker and four", o)
				}
			}
		})
	}
}

func BenchmarkLargeCalls(b *testing.B) {
	for _, c := range largeCalls() {
		b.Run(c.op+"/"+c.name, func(b *testing.B) {
			callable := c.prepare(b)
			outs, err := callable.Run(b.Context(), c.ins)
			for b.ReportAllocs(); err == nil && b.Loop(); {
				err = callable.RunInto(b.Context(), c.ins, outs)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
