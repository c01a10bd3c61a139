package vec

import (
	"math"
	"testing"

	"github.com/weft/weft/internal/isa"
)

func TestCompareAndSelect(t *testing.T) {
	want := map[Comparison]func(a, b float32) bool{
		Less:      func(a, b float32) bool { return a < b },
		LessEqual: func(a, b float32) bool { return a <= b },
		Equal:     func(a, b float32) bool { return a == b },
		NotEqual:  func(a, b float32) bool { return a != b },
	}
	isa.Each(t, func(t *testing.T) {
		for _, n := range lengths {
			a, b, yes, no := random(n+9), random(n+10), make([]uint32, n), make([]uint32, n)
			Round.Apply(a, a)
			Round.Apply(b, b)
			a[3], b[8] = nan, nan
			for i := range yes {
				yes[i], no[i] = math.MaxUint32-uint32(i), uint32(i)
			}
			for op, holds := range want {
				mask, got := make([]bool, n), make([]uint32, n)
				op.Apply(mask, a, b)
				Select(got, mask, yes, no)
				for i := range got {
					if mask[i] != holds(a[i], b[i]) || mask[i] && got[i] != yes[i] || !mask[i] && got[i] != no[i] {
						t.Fatalf("comparison %d of %v and %v gave %v, which selected %#x", op, a[i], b[i], mask[i], got[i])
					}
				}
			}
		}
	})
}

func TestIntegerConversions(t *testing.T) {
	isa.Each(t, func(t *testing.T) {
		for _, n := range lengths {
			bytes, words, got := make([]uint8, n), make([]int32, n), output(t, n)
			for i := range n {
				bytes[i], words[i] = uint8(i*7), int32(i)*-987654321
			}
			FromUint8(got, bytes)
			check(t, "FromUint8", got, 0, func(i int) float64 { return float64(bytes[i]) })
			FromInt32(got, words)
			check(t, "FromInt32", got, 0, func(i int) float64 { return float64(words[i]) })
		}
	})
}
