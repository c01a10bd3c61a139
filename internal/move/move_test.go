package move

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/tensor"
)

// layout returns the start and strides of a block with its axes in any order, direction and spacing, and the number
// of elements that it spans.
func layout(random *rand.Rand, dims []int, mayRepeat bool) (start int, strides []int, span int) {
	strides, span = make([]int, len(dims)), 1
	for _, axis := range random.Perm(len(dims)) {
		switch strides[axis] = span; random.IntN(8) {
		case 0:
			strides[axis] *= 2
		case 1:
			start, strides[axis] = start+(dims[axis]-1)*span, -span
		case 2:
			if mayRepeat {
				strides[axis] = 0
			}
		}
		span = max(span, dims[axis]*abs(strides[axis]))
	}
	return start, strides, span
}

func testStrided[T tensor.Element](t *testing.T, value func(int) T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		dims := make([]int, random.IntN(5))
		for i := range dims {
			dims[i] = 1 + random.IntN([]int{3, 9, 140 / len(dims) / len(dims) * 2}[random.IntN(3)])
		}
		to, toStrides, toSpan := layout(random, dims, false)
		from, fromStrides, fromSpan := layout(random, dims, true)
		src, got, want := make([]T, fromSpan), make([]T, toSpan), make([]T, toSpan)
		for i := range src {
			src[i] = value(i + 1)
		}
		for i := range shapes.Product(dims) {
			at, of := to, from
			for axis, d := range dims {
				at, of, i = at+i%d*toStrides[axis], of+i%d*fromStrides[axis], i/d
			}
			want[at] = src[of]
		}
		Strided(tensor.Vector(got...), to, toStrides, tensor.Vector(src...), from, fromStrides, dims)
		if !tensor.Vector(got...).Equal(tensor.Vector(want...)) {
			t.Fatalf("sizes %v from strides %v to %v (-want +got):\n%s", dims, fromStrides, toStrides, cmp.Diff(want, got))
		}
	}
}

func TestStrided(t *testing.T) {
	testStrided(t, func(i int) uint8 { return uint8(i) })
	testStrided(t, func(i int) int32 { return int32(i) })
	testStrided(t, func(i int) complex128 { return complex(float64(i), 1) })
	testStrided(t, strconv.Itoa)
}

func TestRows(t *testing.T) {
	src := tensor.Vector("a", "b", "c", "d")
	for name, test := range map[string]struct {
		move func(dst *tensor.Dense)
		want string
	}{
		"Copy":    {func(dst *tensor.Dense) { Copy(dst, 1, src, 2, 2) }, ".cd.."},
		"Fill":    {func(dst *tensor.Dense) { Fill(dst, 2, 3, src, 1) }, "..bbb"},
		"Zero":    {func(dst *tensor.Dense) { Zero(dst, 1, 2) }, "..."},
		"Gather":  {func(dst *tensor.Dense) { Gather(dst, 1, src, 0, []int{1, 0}, 2) }, ".cdab"},
		"Scatter": {func(dst *tensor.Dense) { Scatter(dst, 0, src, 1, []int{4, 0}, 1) }, "c...b"},
	} {
		dst := slices.Repeat([]string{"."}, 5)
		test.move(tensor.Vector(dst...))
		if got := strings.Join(dst, ""); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
