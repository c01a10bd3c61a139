package savedmodel_test

import (
	"bytes"
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/weft/weft/savedmodel"
)

type usage struct{ heap, goroutines, files int }

func measure() usage {
	var stats runtime.MemStats
	for range 3 { // Cleanups and pools each need a cycle.
		runtime.GC()
	}
	runtime.ReadMemStats(&stats)
	open, _ := os.ReadDir("/proc/self/fd") // Only Linux has it.
	return usage{int(stats.HeapAlloc), runtime.NumGoroutine(), len(open)}
}

func TestRoundsLeaveNothingBehind(t *testing.T) {
	rounds := func(n int) usage {
		for range n {
			m := must(savedmodel.LoadDir(t.Context(), moduleDir))
			for _, c := range pureCalls()[moduleDir] {
				c.check(t, m)
			}
			if err := m.Close(); err != nil {
				t.Fatal(err)
			}
		}
		return measure()
	}
	before, after := rounds(10), rounds(200)
	const slack = 256 << 10
	if after.heap > before.heap+slack || after.goroutines > before.goroutines+runtime.GOMAXPROCS(0) || after.files > before.files {
		t.Errorf("usage went from %+v to %+v", before, after)
	}
}

// exercise uses all of a model that may be damaged. Any error will do but one that comes from a panic.
func exercise(t *testing.T, folder fstest.MapFS, calls []call) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second) // A damaged loop may never end.
	defer cancel()
	check := func(_ any, err error) {
		if err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Error(err)
		}
	}
	m, err := savedmodel.Load(ctx, folder)
	if check(m, err); err != nil {
		return
	}
	defer m.Close()
	for _, c := range calls {
		check(m.Call(ctx, c.key, c.in))
	}
	variables, _ := m.Variables(ctx)
	for _, name := range variables {
		check(m.Variable(ctx, name))
	}
	functions, _ := m.Functions(ctx)
	for _, name := range functions {
		check(m.Function(ctx, name))
	}
}

func TestDamagedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, dir := range []string{moduleDir, estimatorDir} {
		whole := inMemory(dir)
		for _, name := range slices.Sorted(maps.Keys(whole)) {
			for trial := range min(len(whole[name].Data)/8, 300) {
				data := bytes.Clone(whole[name].Data)
				if at := random.IntN(len(data)); trial%8 == 0 {
					data = data[:at]
				} else {
					data[at] ^= 1 << random.IntN(8)
				}
				damaged := maps.Clone(whole)
				damaged[name] = &fstest.MapFile{Data: data}
				exercise(t, damaged, pureCalls()[dir])
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	whole := inMemory(moduleDir)
	f.Add(whole["saved_model.pb"].Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		damaged := maps.Clone(whole)
		damaged["saved_model.pb"] = &fstest.MapFile{Data: data}
		exercise(t, damaged, pureCalls()[moduleDir])
	})
}

func BenchmarkFirstResult(b *testing.B) {
	c := pureCalls()[moduleDir][0]
	for b.Loop() {
		m := must(savedmodel.LoadDir(b.Context(), moduleDir))
		must(m.Call(b.Context(), c.key, c.in))
		m.Close()
	}
}
