package ops_test

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/cmplx"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/tensor"
)

// A golden is a graph with what TensorFlow made of it. scripts/goldens/record.py writes them, one JSON object a line.
type golden struct {
	ID     string
	Ops    []string
	Graph  []byte
	Shapes map[string][]int // null for unknown rank
	Steps  []struct {
		Feeds            map[string]value
		Fetches, Targets []string
		Outputs          []value
		Error            string
	}
	Rtol, Atol *float64
}

type value struct {
	DType   tensor.DType
	Shape   []int
	Data    []byte
	Strings [][]byte
}

func (v value) dense(t *testing.T) *tensor.Dense {
	t.Helper()
	dense, err := tensor.FromBytes(v.DType, slices.Clone(v.Data), v.Shape...)
	if v.DType == tensor.String {
		texts := make([]string, len(v.Strings))
		for i, s := range v.Strings {
			texts[i] = string(s)
		}
		dense, err = tensor.FromSlice(texts, v.Shape...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dense
}

func denseFeeds(t *testing.T, values map[string]value) map[string]*tensor.Dense {
	feeds := map[string]*tensor.Dense{}
	for name, v := range values {
		feeds[name] = v.dense(t)
	}
	return feeds
}

func readGoldens(t *testing.T, path string) []*golden {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var r io.Reader = bufio.NewReader(file)
	if strings.HasSuffix(path, ".gz") {
		if r, err = gzip.NewReader(r); err != nil {
			t.Fatal(err)
		}
	}
	var goldens []*golden
	for decoder := json.NewDecoder(r); decoder.More(); {
		g := new(golden)
		if err := decoder.Decode(g); err != nil {
			t.Fatal(err)
		}
		goldens = append(goldens, g)
	}
	return goldens
}

// tolerance returns the relative and absolute error allowed in a dtype, or false if it must be exact.
func (g *golden) tolerance(dtype tensor.DType) (rtol, atol float64, inexact bool) {
	switch dtype {
	case tensor.BFloat16:
		rtol, atol = 4e-2, 4e-3
	case tensor.Float16:
		rtol, atol = 1e-2, 1e-3
	case tensor.Float32, tensor.Complex64:
		rtol, atol = 1e-4, 1e-6
	case tensor.Float64, tensor.Complex128:
		rtol, atol = 1e-8, 1e-12
	default:
		return 0, 0, false
	}
	if g.Rtol != nil {
		rtol = *g.Rtol
	}
	if g.Atol != nil {
		atol = *g.Atol
	}
	return rtol, atol, true
}

func number(t *tensor.Dense, i int) complex128 {
	switch v := t.At(i).(type) {
	case float32:
		return complex(float64(v), 0)
	case float64:
		return complex(v, 0)
	case complex64:
		return complex128(v)
	case interface{ Float32() float32 }:
		return complex(float64(v.Float32()), 0)
	}
	return t.At(i).(complex128)
}

// scale returns the size of a tensor's elements, on which the rounding of a sum depends. A few huge ones do not count.
func scale(t *tensor.Dense) float64 {
	var sizes []float64
	for i := range t.Len() {
		if size := cmplx.Abs(number(t, i)); size > 0 && !math.IsInf(size, 0) {
			sizes = append(sizes, size)
		}
	}
	if slices.Sort(sizes); len(sizes) == 0 {
		return 0
	}
	return min(sizes[len(sizes)-1], 100*max(sizes[(len(sizes)-1)/2], 1))
}

func isNaN(z complex128) bool { return math.IsNaN(real(z)) || math.IsNaN(imag(z)) }

// difference says how got differs from want, or returns "".
func (g *golden) difference(got, want *tensor.Dense) string {
	if got.DType() != want.DType() || !slices.Equal(got.Dims(), want.Dims()) {
		return fmt.Sprintf("got %v, want %v", got.Spec(), want.Spec())
	}
	rtol, atol, inexact := g.tolerance(want.DType())
	if inexact {
		atol += rtol * scale(want) / 4
	}
	for i := range want.Len() {
		agree := got.At(i) == want.At(i)
		if inexact && !agree {
			a, b := number(got, i), number(want, i)
			agree = a == b || isNaN(a) && isNaN(b) || !cmplx.IsInf(b) && cmplx.Abs(a-b) <= atol+rtol*cmplx.Abs(b)
		}
		if !agree {
			return fmt.Sprintf("element %d of %v is %#.80v, want %#.80v", i, want.Spec(), fmt.Sprint(got.At(i)), fmt.Sprint(want.At(i)))
		}
	}
	return ""
}
