package onnx_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/onnx"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

// BenchmarkModel times the models that WEFT_ONNX_MODELS lists, as PATH lists folders. Their inputs must be float32.
// Sizes that a model leaves open are 1.
func BenchmarkModel(b *testing.B) {
	files := filepath.SplitList(os.Getenv("WEFT_ONNX_MODELS"))
	if len(files) == 0 {
		b.Skip("set WEFT_ONNX_MODELS to the files to time")
	}
	for _, file := range files {
		b.Run(strings.TrimSuffix(filepath.Base(file), ".onnx"), func(b *testing.B) {
			m := must(onnx.LoadFile(b.Context(), file))
			s := must(session.New(m.Graph))
			defer s.Close()
			call := must(s.NewCallable(b.Context(), session.Signature{Feeds: tensorsOf(m.Inputs), Fetches: tensorsOf(m.Outputs)}))
			var inputs []*tensor.Dense
			for _, p := range m.Inputs {
				dims := p.Tensor.Shape().Dims()
				for i := range dims {
					dims[i] = max(dims[i], 1)
				}
				inputs = append(inputs, noise(dims...))
			}
			for range 5 {
				must(call.Run(b.Context(), inputs))
			}
			for b.Loop() {
				must(call.Run(b.Context(), inputs))
			}
		})
	}
}

// noise returns float32 values from -1 to 1, which depend only on the sizes.
func noise(dims ...int) *tensor.Dense {
	t := must(tensor.New(tensor.Float32, dims...))
	random := rand.New(rand.NewPCG(uint64(t.Len()), uint64(t.Rank())))
	for data, i := tensor.MustData[float32](t), 0; i < len(data); i++ {
		data[i] = 2*random.Float32() - 1
	}
	return t
}
