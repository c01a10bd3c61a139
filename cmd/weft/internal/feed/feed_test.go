package feed

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/cmd/weft/internal/npy"
	"github.com/weft/weft/tensor"
)

func of[T tensor.Element](values []T, dims ...int) *tensor.Dense {
	t, err := tensor.FromSlice(values, dims...)
	if err != nil {
		panic(err)
	}
	return t
}

func spec(d tensor.DType, dims ...int) tensor.Spec {
	return tensor.Spec{DType: d, Shape: tensor.ShapeOf(dims...)}
}

func npyOf(t *tensor.Dense) string {
	var b bytes.Buffer
	if err := npy.Encode(&b, t); err != nil {
		panic(err)
	}
	return b.String()
}

func npzOf(arrays ...npy.Array) string {
	var b bytes.Buffer
	if err := npy.EncodeArchive(&b, arrays); err != nil {
		panic(err)
	}
	return b.String()
}

// fit returns what an argument gives the input x, after writing the file that it names.
func fit(t *testing.T, arg, file string, to tensor.Spec) (value *tensor.Dense, notices string, err error) {
	t.Chdir(t.TempDir())
	if file != "" {
		if err := os.WriteFile(strings.TrimPrefix(strings.TrimPrefix(arg, "x="), "@"), []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	values, err := Parse([]string{arg})
	if err != nil {
		return nil, "", err
	}
	value, err = values["x"].Fit(t.Context(), Input{to, rand.New(rand.NewPCG(1, 2)), func(s string) { notices += s }})
	return value, notices, err
}

func TestValues(t *testing.T) {
	matrix, pairs := of([]float32{1, 2.5, 3, 4}, 2, 2), spec(tensor.Float32, -1, 2)
	const header = "line 1 is taken for a header, and the columns in the file's order"
	other := npy.Array{Name: "y", Value: tensor.Scalar(true)}
	for _, c := range []struct {
		arg, file string
		to        tensor.Spec
		want      *tensor.Dense
		notice    string
	}{
		{"x=a b.NPY", npyOf(matrix), pairs, matrix, ""},
		{"x=wide.npy", npyOf(of([]float64{1, 2.5, 3, 4}, 2, 2)), pairs, matrix, "converted from float64 to float32"},
		{"x=ints.npy", npyOf(tensor.Vector[int64](-3)), spec(tensor.Int8, 1), tensor.Vector[int8](-3),
			"converted from int64 to int8"},
		{"x=only.npz", npzOf(npy.Array{Name: "arr_0", Value: matrix}), pairs, matrix, ""},
		{"x=two.npz", npzOf(other, npy.Array{Name: "x", Value: matrix}), pairs, matrix, ""},
		{"lr=1.npz", npzOf(other, npy.Array{Name: "x", Value: matrix}), pairs, matrix, ""},

		{"x=[[1,2.5],[3,4e0]]", "", pairs, matrix, ""},
		{"x=[1,2]", "", pairs, of([]float32{1, 2}, 1, 2), ""},
		{"x=[1,2]", "", spec(tensor.Int32, -1, 1), of([]int32{1, 2}, 2, 1), ""},
		{"x=[[1,2,3],[4,5,6]]", "", spec(tensor.Uint8, -1, 2), of([]uint8{1, 2, 3, 4, 5, 6}, 2, 3), ""},
		{"x=9007199254740993", "", spec(tensor.Int64), tensor.Scalar[int64](1<<53 + 1), ""},
		{"x=18446744073709551615", "", spec(tensor.Uint64), tensor.Scalar[uint64](math.MaxUint64), ""},
		{"x=-Infinity", "", spec(tensor.Float64), tensor.Scalar(math.Inf(-1)), ""},
		{"x=true", "", tensor.Spec{DType: tensor.Bool}, tensor.Scalar(true), ""},
		{"x=0.5", "", spec(tensor.Float16), tensor.Scalar(tensor.NewF16(0.5)), ""},
		{`x="1+2j"`, "", spec(tensor.Complex64), tensor.Scalar[complex64](1 + 2i), ""},
		{`x="a=NaN"`, "", spec(tensor.String, -1), tensor.Vector("a=NaN"), ""},
		{`x=[{"b64":"/w=="}]`, "", spec(tensor.String, -1), tensor.Vector("\xff"), ""},
		{"x=[]", "", spec(tensor.Float32, -1), of([]float32{}, 0), ""},

		{"x=bom.JSON", "\ufeff[[1, 2.5],\r\n[3, 4]]\r\n", pairs, matrix, ""},
		{"object.json", `{"x": [[1, 2.5], [3, 4]]}`, pairs, matrix, ""},
		{"records.json", `[{"x": [1, 2.5]}, {"x": [3, 4]}]`, pairs, matrix, ""},

		{"x=crlf.CSV", "1, 2.5\r\n\r\n3,4\r\n,\r\n", pairs, matrix, ""},
		{"x=utf16.csv", "\xff\xfe1\x00\t\x002\x00", pairs, of([]float32{1, 2}, 1, 2), ""},
		{"x=header.csv", "a;b;\n1;2.5;\n3;4;\n", pairs, matrix, header},
		{"x=pandas.csv", ",a,b\n0,1,2.5\n1,3,4\n", pairs, matrix, header},
		{"x=unnamed.csv", ",0,1\n0,1,2.5\n1,3,4\n", pairs, matrix, header},
		{"x=ambiguous.csv", "0,1\n3,4\n", pairs, of([]float32{0, 1, 3, 4}, 2, 2),
			"line 1 is taken for data; if it is a header from pandas, save with header=False"},
		{"x=flat.csv", "1,2.5,3,4", spec(tensor.Float32, -1, 2, 2), of([]float32{1, 2.5, 3, 4}, 1, 2, 2), ""},
		{"x=savetxt.csv", "1.0e+00\n2.0e+00\n", spec(tensor.Int64, -1, 1), of([]int64{1, 2}, 2, 1), ""},
		{"x=column.csv", "1\n2\n", pairs, tensor.Vector[float32](1, 2), ""},
		{"columns.csv", "y,x\n1,\"a,b\"\n2,c\n", spec(tensor.String, -1), tensor.Vector("a,b", "c"), ""},

		{"x=photo.JPG", "\xff\xd8", spec(tensor.String, -1), tensor.Vector("\xff\xd8"), ""},
		{"x=@raw.json", "{}", spec(tensor.String), tensor.Scalar("{}"), ""},
		{"x=ones[2,2]", "", pairs, of([]float32{1, 1, 1, 1}, 2, 2), ""},
		{"x=zeros", "", spec(tensor.Int32, -1, 2), of([]int32{0, 0}, 1, 2), ""},
	} {
		t.Run(c.arg, func(t *testing.T) {
			got, notice, err := fit(t, c.arg, c.file, c.to)
			if err != nil || !got.Equal(c.want) || notice != c.notice {
				t.Errorf("got %v, %q, %v\nwant %v, %q", got, notice, err, c.want, c.notice)
			}
		})
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	floats := spec(tensor.Float32, -1, 2)
	for _, c := range []struct {
		arg, file string
		to        tensor.Spec
		says      string
	}{
		{"x=missing.jpg", "", spec(tensor.String), "missing.jpg: there is no such file"},
		{"x=hello", "", spec(tensor.String), "double quotes"},
		{"x", "", floats, "NAME=VALUE"},
		{"a.npy", npyOf(tensor.Scalar(true)), floats, "write NAME=a.npy"},
		{"x=a.png", "PNG", floats, "fed as one string"},
		{"x=a.npy", npyOf(tensor.Vector("a")), floats, "the value is string"},
		{"x=a.npy", npyOf(tensor.Vector(1, 2.5)), spec(tensor.Int32, 2), "cannot hold 2.5 (element 1)"},
		{"x=a.npz", npzOf(npy.Array{Name: "p", Value: tensor.Scalar(true)}, npy.Array{Name: "q", Value: tensor.Scalar(true)}),
			floats, `only ["p" "q"]`},
		{"x=256", "", spec(tensor.Uint8), "cannot hold 256"},
		{"x=-1", "", spec(tensor.Uint32), "cannot hold -1"},
		{"x=1e39", "", spec(tensor.Float32), "cannot hold 1e+39"},
		{"x=[[1,2],[3]]", "", floats, "ragged"},
		{"x=[1,[2]]", "", floats, "ragged"},
		{"x=[1,null]", "", floats, "element 1: null"},
		{"x=[1,2", "", floats, "ends too soon"},
		{"x=" + strings.Repeat("[", 300) + strings.Repeat("]", 300), "", floats, "nested"},
		{"x=a.json", "[1,\n2,]", floats, "line 2"},
		{"a.json", `[{"x":1},{"y":1}]`, floats, "1 of the 2 records"},
		{"x=a.csv", "1;2\n3;4,5\n", floats,
			`line 2, column 2: "4,5" is not a value of type float32; write numbers with a decimal point`},
		{"x=a.csv", "1,5;2,5\n3;4\n", floats, "line 1, column 1"},
		{"x=a.csv", "1,2\n3,\n", floats, "line 2, column 2"},
		{"x=a.csv", "Title\n1,2\n", floats, "line 2 has 2 cells, but line 1 has 1"},
		{"a.csv", "1,2\n3,4\n", floats, "must name an input"},
		{"x=random[-1]", "", floats, "-1"},
		{"x=random[1000000,1000000,1000]", "", floats, "budget"},
	} {
		t.Run(c.says, func(t *testing.T) {
			if _, _, err := fit(t, c.arg, c.file, c.to); err == nil || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestRandom(t *testing.T) {
	got, _, err := fit(t, "x=random", "", spec(tensor.Float32, -1, -1, 3))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]int{1, 64, 3}, got.Dims()); diff != "" {
		t.Error(diff)
	}
	var sum float32
	for _, v := range tensor.MustData[float32](got) {
		sum += v
	}
	if mean := sum / float32(got.Len()); mean < 0.4 || mean > 0.6 {
		t.Errorf("the mean is %v", mean)
	}
}
