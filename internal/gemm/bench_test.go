package gemm

import (
	"fmt"
	"testing"

	"github.com/weft/weft/internal/par"
)

func BenchmarkMultiply(b *testing.B) {
	for _, s := range []struct {
		form    string // packed, plain, or which operand is transposed
		m, k, n int
	}{
		{"plain", 1024, 1024, 1024}, {"ta", 1024, 1024, 1024}, {"tb", 1024, 1024, 1024}, {"plain", 1000, 999, 1001},
		{"plain", 32, 2048, 256}, {"tb", 32, 256, 2048}, {"ta", 2048, 32, 256},
		{"plain", 128, 128, 32}, {"tb", 128, 32, 128}, {"plain", 1, 1024, 1024}, {"tb", 1, 1024, 1024},
		{"plain", 1024, 1024, 1}, {"plain", 8, 1024, 1024}, {"plain", 4, 4, 4},
		{"packed", 1, 32, 64}, {"packed", 1, 64, 4}, {"packed", 1, 256, 1024}, {"packed", 64, 432, 256},
		{"packed", 128, 384, 384}, {"packed", 128, 384, 1536}, {"packed", 128, 1536, 384},
		{"packed", 12544, 16, 96}, {"packed", 12544, 32, 16}, {"packed", 3136, 144, 24}, {"packed", 49, 960, 160},
		{"packed", 3136, 64, 256}, {"packed", 784, 512, 128}, {"packed", 196, 1024, 256}, {"packed", 49, 512, 2048},
	} {
		b.Run(fmt.Sprintf("%s/%dx%dx%d", s.form, s.m, s.k, s.n), func(b *testing.B) {
			var team par.Team
			var err error
			p := dense(s.m, s.n, s.k)
			switch s.form {
			case "packed":
				p.Packed, err = Pack(&team, s.k, s.n, p.B, nil, Axis{})
			case "ta":
				p.A.Stride, p.A.Transposed = s.m, true
			case "tb":
				p.B.Stride, p.B.Transposed = s.k, true
			}
			for err == nil && b.Loop() {
				err = Multiply(&team, p)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(2*float64(s.m*s.n*s.k)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
		})
	}
}
