package strings

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A conversion is a directive of C's printf, with at most one flag.
type conversion struct {
	flag, verb       byte
	width, precision int
}

// An appender appends the text of element i of some tensor.
type appender func(dst []byte, i int) []byte

// maxNumberLength bounds the text of a complex number, apart from its width and precision.
const maxNumberLength = 640

// newAsString formats each element as C's printf does.
func newAsString(n *kernel.Node) (kernel.Func, error) {
	v := conversion{verb: 'f', width: min(max(n.Int("width"), 0), math.MaxInt32)}
	v.precision = min(max(n.Int("precision"), -1), math.MaxInt32)
	dtype, fill, scientific, shortest := n.Type("T"), n.String("fill"), n.Bool("scientific"), n.Bool("shortest")
	switch {
	case !dtype.IsFloat() && !dtype.IsComplex() && dtype != tensor.String && (scientific || shortest || v.precision >= 0):
		return nil, args.Invalid("scientific, shortest and precision do not apply to %v", dtype)
	case len(fill) > 1 || !strings.Contains(" +-0#", fill):
		return nil, args.Invalid(`fill must be empty or one character of " +-0#", not %q`, fill)
	case scientific && shortest:
		return nil, args.Invalid("scientific and shortest cannot both be set")
	case scientific:
		v.verb = 'e'
	case shortest:
		v.verb = 'g'
	}
	if fill != "" {
		v.flag = fill[0]
	}
	return func(c *kernel.Call) error {
		if dtype == tensor.String {
			return v.padStrings(c)
		}
		format := v.appender(c.In(0))
		return generate(c, c.In(0).Dims(), 60+v.width, func(w *worker, i int) (string, error) {
			buf, err := w.reserve(2*(v.width+v.precision) + maxNumberLength)
			if err != nil {
				return "", err
			}
			return w.Copy(format(buf, i))
		})
	}, nil
}

func (v conversion) padStrings(c *kernel.Call) error {
	if v.width == 0 {
		return c.Set(0, c.In(0))
	}
	return mapStrings(c, 1, func(w *worker, s string) (string, error) {
		if v.precision >= 0 {
			s = s[:min(v.precision, len(s))]
		}
		buf, err := w.reserve(max(v.width, len(s)))
		if err != nil {
			return "", err
		}
		return w.Copy(v.pad(append(buf, s...), 0, false))
	})
}

func (v conversion) appender(t *tensor.Dense) appender {
	switch t.DType() {
	case tensor.Bool:
		data := tensor.MustData[bool](t)
		return func(dst []byte, i int) []byte { return strconv.AppendBool(dst, data[i]) }
	case tensor.Complex64, tensor.Complex128:
		at := complexReader(t)
		return func(dst []byte, i int) []byte {
			dst = append(v.appendFloat(append(dst, '('), real(at(i))), ',')
			return append(v.appendFloat(dst, imag(at(i))), ')')
		}
	case tensor.Variant:
		data := tensor.MustData[tensor.Box](t)
		return func(dst []byte, i int) []byte { return appendVariant(dst, data[i]) }
	}
	if t.DType().IsFloat() {
		at := floatReader(t)
		return func(dst []byte, i int) []byte { return v.appendFloat(dst, at(i)) }
	}
	digits, signed := integerAppender(t), !t.DType().IsUnsigned()
	return func(dst []byte, i int) []byte {
		start := len(dst)
		if dst = digits(dst, i); signed && dst[start] != '-' {
			dst = digits(v.appendSign(dst[:start], false), i)
		}
		return v.pad(dst, start, true)
	}
}

func appendVariant(dst []byte, b tensor.Box) []byte {
	if b.Value == nil {
		return append(dst, "Variant<type:  value: [empty]>"...)
	}
	value := "?"
	if s, ok := b.Value.(fmt.Stringer); ok {
		value = s.String()
	}
	return fmt.Appendf(dst, "Variant<type: %s value: %s>", b.Value.TypeName(), value)
}

func (v conversion) appendSign(dst []byte, negative bool) []byte {
	switch {
	case negative:
		return append(dst, '-')
	case v.flag == '+' || v.flag == ' ':
		return append(dst, v.flag)
	}
	return dst
}

func (v conversion) appendFloat(dst []byte, x float64) []byte {
	start, precision := len(dst), v.precision
	if precision < 0 {
		precision = 6
	}
	dst, x = v.appendSign(dst, math.Signbit(x)), math.Abs(x)
	switch {
	case math.IsNaN(x):
		return v.pad(append(dst, "nan"...), start, false)
	case math.IsInf(x, 0):
		return v.pad(append(dst, "inf"...), start, false)
	case v.flag == '#':
		dst = fmt.Appendf(dst, "%#.*"+string(rune(v.verb)), precision, x)
	default:
		dst = strconv.AppendFloat(dst, x, v.verb, precision, 64)
	}
	return v.pad(dst, start, true)
}

// pad widens the field dst[start:]. Only numbers take zeros, which go after the sign.
func (v conversion) pad(dst []byte, start int, number bool) []byte {
	end, missing := len(dst), v.width-(len(dst)-start)
	if missing <= 0 {
		return dst
	}
	dst = append(dst, make([]byte, missing)...)
	fill := byte(' ')
	switch {
	case v.flag == '-':
		start = end
	case v.flag == '0' && number:
		if fill = '0'; dst[start] == '-' {
			start++
		}
	}
	copy(dst[start+missing:], dst[start:end])
	for i := range missing {
		dst[start+i] = fill
	}
	return dst
}

func floatReader(t *tensor.Dense) func(int) float64 {
	switch t.DType() {
	case tensor.Float16:
		return reader(t, func(x tensor.F16) float64 { return float64(x.Float32()) })
	case tensor.BFloat16:
		return reader(t, func(x tensor.BF16) float64 { return float64(x.Float32()) })
	case tensor.Float32:
		return reader(t, func(x float32) float64 { return float64(x) })
	}
	return reader(t, func(x float64) float64 { return x })
}

func complexReader(t *tensor.Dense) func(int) complex128 {
	if t.DType() == tensor.Complex64 {
		return reader(t, func(x complex64) complex128 { return complex128(x) })
	}
	return reader(t, func(x complex128) complex128 { return x })
}

func reader[T tensor.Element, V any](t *tensor.Dense, convert func(T) V) func(int) V {
	data := tensor.MustData[T](t)
	return func(i int) V { return convert(data[i]) }
}

func integerAppender(t *tensor.Dense) appender {
	switch t.DType().Storage() {
	case tensor.Int8:
		return decimal[int8](t)
	case tensor.Int16:
		return decimal[int16](t)
	case tensor.Int32:
		return decimal[int32](t)
	case tensor.Int64:
		return decimal[int64](t)
	case tensor.Uint8:
		return decimal[uint8](t)
	case tensor.Uint16:
		return decimal[uint16](t)
	case tensor.Uint32:
		return decimal[uint32](t)
	}
	return decimal[uint64](t)
}

func decimal[T num.Integer](t *tensor.Dense) appender {
	data := tensor.MustData[T](t)
	return func(dst []byte, i int) []byte {
		if data[i] < 0 {
			return strconv.AppendInt(dst, int64(data[i]), 10)
		}
		return strconv.AppendUint(dst, uint64(data[i]), 10)
	}
}
