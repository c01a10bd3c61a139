package portable

import (
	"strings"
	"testing"
)

// sumOf returns a routine that keeps the given number of groups alive at once.
func sumOf(groups int) Routine {
	return Routine{Name: "sum", Params: "p *float32, n int", Body: func(f *Func) {
		p := f.Arg("p")
		f.Sweep(Span{N: f.Arg("n")}, func(at Step) {
			var loaded []V
			for range groups {
				loaded = append(loaded, at.Load(p))
			}
			total := loaded[0]
			for _, x := range loaded[1:] {
				total = f.Add(total, x)
			}
			at.Store(p, total)
		})
	}}
}

func TestUnrollingShrinksToFitTheRegisters(t *testing.T) {
	// Each step stores its vectors once, and a sweep ends with steps of one vector.
	for groups, stores := range map[int]int{4: 4 + 1, 8: 2 + 1, 16: 1, 17: 0} {
		text, err := assemblyFile(AVX2, []Routine{sumOf(groups)})
		if got := strings.Count(string(text), "VMOVUPS Y"); got != stores || (err != nil) != (stores == 0) {
			t.Errorf("%d groups gave %d stores and the error %v, want %d stores", groups, got, err, stores)
		}
	}
}

func TestValuesSurviveLoops(t *testing.T) {
	f := &Func{Target: NEON}
	outside := f.Int(1)
	var inside *Reg
	f.Repeat(f.Int(2), func() {
		f.Increase(outside, 1)
		inside = f.Int(3)
	})
	if !f.allocate() || inside.name == outside.name {
		t.Errorf("%s was reused inside a loop that still needs it", outside)
	}
}
