package array

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/tensor"
)

type attrs = map[string]any

// A harness runs one kernel again and again on several workers, as a session does.
type harness struct {
	sub  *table.Sub
	call invoke.Call
	log  strings.Builder
}

func newHarness(tb testing.TB, op string, values attrs) *harness {
	tb.Helper()
	sub, err := Kernels().Sub(op, values)
	if err != nil {
		tb.Fatal(err)
	}
	h := &harness{sub: sub}
	h.call.Run = &invoke.Run{Ctx: tb.Context(), Env: &invoke.Env{Log: &h.log}}
	h.call.Run.Team.Reset(tb.Context(), 4)
	return h
}

// try runs the kernel. Its outputs last until the next run.
func (h *harness) try(ins ...*tensor.Dense) ([]*tensor.Dense, error) {
	h.call.Run.Unwind(invoke.Mark{})
	return h.sub.Run(table.Call(&h.call), ins...)
}

func (h *harness) run(tb testing.TB, ins ...*tensor.Dense) []*tensor.Dense {
	outs, err := h.try(ins...)
	if err != nil {
		tb.Fatal(err)
	}
	return outs
}

// noise returns a tensor of seeded random bits, or of distinct strings.
func noise(dtype tensor.DType, dims ...int) *tensor.Dense {
	t, err := tensor.New(dtype, dims...)
	if err != nil {
		panic(err)
	}
	if dtype == tensor.String {
		for i := range t.Len() {
			tensor.MustData[string](t)[i] = strconv.Itoa(i)
		}
		return t
	}
	_, _ = rand.NewChaCha8([32]byte{byte(t.Len())}).Read(t.Bytes()) // It never fails.
	return t
}

func vector(values ...int32) *tensor.Dense { return tensor.Vector(values...) }

func scalar(value int32) *tensor.Dense { return tensor.Scalar(value) }

func shaped(t *tensor.Dense, dims ...int) *tensor.Dense {
	t, err := t.Reshape(dims...)
	if err != nil {
		panic(err)
	}
	return t
}

// scattered returns n indices that jump about in [0, limit).
func scattered(n, limit int) *tensor.Dense {
	indices := make([]int32, n)
	for i := range indices {
		indices[i] = int32(i * 7919 % limit)
	}
	return vector(indices...)
}
