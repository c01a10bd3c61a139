package image

import (
	"cmp"
	"encoding/binary"
	"image"
	"io"
	"strings"

	"github.com/weft/weft/internal/jpeg"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// maxDecoded is the most samples (frames × height × width × channels) that a file may decode to.
const maxDecoded = 1 << 29

// A decoder is any of the ops that decode images. Each takes JPEG, PNG and GIF alike, whatever its name, except that
// DecodeBmp takes only BMP, DecodeAndCropJpeg only JPEG, and DecodeImage all four.
type decoder struct {
	op       string
	channels int // 0 for what the file has
	dtype    tensor.DType
	animated bool
	jpeg     jpeg.Options
}

func newDecode(n *kernel.Node) (kernel.Func, error) {
	d := &decoder{
		op: n.Op, channels: n.Int("channels"), dtype: n.Outputs[0], animated: n.Bool("expand_animations"),
		jpeg: jpeg.Options{Ratio: 1, Fancy: true, MinFraction: 1},
	}
	if d.op == "DecodeGif" {
		d.channels, d.animated = 3, true
	}
	if d.channels < 0 || d.channels == 2 || d.channels > 4 {
		return nil, args.Invalid("channels must be 0, 1, 3 or 4, not %d", d.channels)
	}
	if !n.Has("ratio") {
		return d.decode, nil
	}
	method := n.String("dct_method")
	d.jpeg = jpeg.Options{
		Ratio: n.Int("ratio"), Accurate: method == "INTEGER_ACCURATE", Fancy: n.Bool("fancy_upscaling"),
		Recover: n.Bool("try_recover_truncated"), MinFraction: float64(n.Float("acceptable_fraction")),
	}
	if d.jpeg.Ratio < 1 || 8%d.jpeg.Ratio != 0 {
		return nil, args.Invalid("ratio must be 1, 2, 4 or 8, not %d", d.jpeg.Ratio)
	}
	if method != "" && method != "INTEGER_FAST" && !d.jpeg.Accurate {
		return nil, args.Invalid("dct_method %q is neither INTEGER_FAST nor INTEGER_ACCURATE", method)
	}
	return d.decode, nil
}

func (d *decoder) decode(c *kernel.Call) error {
	file, err := args.Scalar[string](c.In(0), "contents")
	if err != nil {
		return err
	}
	var pixels *tensor.Dense
	general := d.op != "DecodeBmp" && d.op != "DecodeAndCropJpeg"
	switch {
	case strings.HasPrefix(file, "\xff\xd8\xff") && d.op != "DecodeBmp":
		pixels, err = d.decodeJPEG(c, file)
	case strings.HasPrefix(file, pngSignature) && general:
		pixels, err = d.decodePNG(c, file)
	case strings.HasPrefix(file, "GIF8") && general:
		pixels, err = d.decodeGIF(c, file)
	case strings.HasPrefix(file, "BM") && (d.op == "DecodeBmp" || d.op == "DecodeImage"):
		pixels, err = d.decodeBMP(c, file)
	default:
		err = args.Invalid("contents starts with %q, which %s cannot read; DecodeImage reads JPEG, PNG, GIF and BMP",
			file[:min(len(file), 8)], d.op)
	}
	if err := cmp.Or(c.Err(), err); err != nil {
		return err
	}
	if d.op == "DecodeGif" && pixels.Rank() == 3 {
		if pixels, err = pixels.Reshape(append([]int{1}, pixels.Dims()...)...); err != nil {
			return err
		}
	}
	return d.output(c, pixels)
}

// output widens the samples to the op's dtype, in which floats range over [0, 1].
func (d *decoder) output(c *kernel.Call, pixels *tensor.Dense) error {
	if pixels.DType() == d.dtype {
		return c.Set(0, pixels)
	}
	out, err := c.Out(0, pixels.Dims()...)
	switch {
	case err != nil:
	case d.dtype == tensor.Uint16:
		scaleSamples(tensor.MustData[uint16](out), tensor.MustData[uint8](pixels), 256)
	case pixels.DType() == tensor.Uint8:
		scaleSamples(tensor.MustData[float32](out), tensor.MustData[uint8](pixels), 1.0/255)
	default:
		scaleSamples(tensor.MustData[float32](out), tensor.MustData[uint16](pixels), 1.0/65535)
	}
	return err
}

func scaleSamples[D uint16 | float32, S uint8 | uint16](dst []D, src []S, factor D) {
	for i, x := range src {
		dst[i] = D(x) * factor
	}
}

// checkDecoded refuses sizes that a file's header states, if they are beyond the limit.
func checkDecoded(dims ...int) error {
	if n, err := tensor.Count(dims); err != nil || n >= maxDecoded {
		return args.Invalid("the image would have shape %v, but the limit is 2²⁹ samples", dims)
	}
	return nil
}

func allocateDecoded(c *kernel.Call, dtype tensor.DType, dims ...int) (*tensor.Dense, error) {
	if err := checkDecoded(dims...); err != nil {
		return nil, err
	}
	return c.Temp(dtype, dims...)
}

// A callReader fails once its run is cancelled, which stops the standard library's decoders.
type callReader struct {
	c    *kernel.Call
	file io.Reader
}

func newCallReader(c *kernel.Call, file string) io.Reader {
	return callReader{c, strings.NewReader(file)}
}

func (r callReader) Read(p []byte) (int, error) {
	if err := r.c.Err(); err != nil {
		return 0, err
	}
	return r.file.Read(p)
}

func (d *decoder) decodeJPEG(c *kernel.Call, file string) (*tensor.Dense, error) {
	reader, err := jpeg.NewDecoder(file)
	if err != nil {
		return nil, err
	}
	options := d.jpeg
	height, width, components := reader.Size(1)
	if options.Channels = cmp.Or(d.channels, min(components, 3)); options.Channels == 4 {
		return nil, args.Invalid("a JPEG decodes to 1 or 3 channels, not 4")
	}
	if err := checkDecoded(height, width, components); err != nil {
		return nil, err
	}
	height, width, _ = reader.Size(options.Ratio)
	if options.Window, err = cropWindow(c, image.Rect(0, 0, width, height)); err != nil {
		return nil, err
	}
	pixels, err := allocateDecoded(c, tensor.Uint8, options.Window.Dy(), options.Window.Dx(), options.Channels)
	if err != nil {
		return nil, err
	}
	return pixels, reader.Decode(table.Team(c), pixels.Bytes(), options)
}

// cropWindow returns the part of an image that the op wants.
func cropWindow(c *kernel.Call, whole image.Rectangle) (image.Rectangle, error) {
	if c.NumIn() == 1 {
		return whole, nil
	}
	if err := args.Dims(c.In(1), "crop_window", 4); err != nil {
		return whole, err
	}
	w := args.AppendInts(nil, c.In(1))
	window := image.Rectangle{Max: image.Pt(w[3], w[2])}.Add(image.Pt(w[1], w[0]))
	if window.Empty() || !window.In(whole) {
		return whole, args.Invalid("crop_window %v (y, x, height, width) is not inside a %d×%d image",
			w, whole.Dy(), whole.Dx())
	}
	return window, nil
}

func extractJPEGShape(c *kernel.Call) error {
	file, err := args.Scalar[string](c.In(0), "contents")
	if err != nil {
		return err
	}
	reader, err := jpeg.NewDecoder(file)
	if err != nil {
		return err
	}
	height, width, components := reader.Size(1)
	return args.SetInts(c, 0, []int{height, width, components}, 3)
}

// decodeBMP reads uncompressed files of 8, 24 or 32 bits a pixel. It takes the first kind for grey.
func (d *decoder) decodeBMP(c *kernel.Call, file string) (*tensor.Dense, error) {
	if d.channels == 1 {
		return nil, args.Invalid("channels must be 0, 3 or 4 for a BMP file, not 1")
	}
	if len(file) < 32 {
		return nil, args.Invalid("the BMP file ends inside its header")
	}
	field := func(at int) int { return int(int32(binary.LittleEndian.Uint32([]byte(file[at : at+4])))) }
	start, width, height, stored := field(10), field(18), field(22), field(28)&0xffff/8
	rows, stride, channels := max(height, -height), (stored*width+3)&^3, cmp.Or(d.channels, stored)
	if stored != 1 && stored != 3 && stored != 4 || start < 0 || width <= 0 || rows == 0 {
		return nil, args.Invalid("the BMP header states %d×%d pixels of %d bytes, from offset %d",
			rows, width, stored, start)
	}
	if err := checkDecoded(rows, width); err != nil {
		return nil, err
	}
	if need := start + (rows-1)*stride + width*stored; len(file) < need {
		return nil, args.Invalid("the BMP file has %d of its %d bytes", len(file), need)
	}
	pixels, err := allocateDecoded(c, tensor.Uint8, rows, width, channels)
	if err != nil {
		return nil, err
	}
	return pixels, c.Parallel(rows, 5*width, func(_, lo, hi int) {
		for y := lo; y < hi; y++ {
			row := y
			if height > 0 {
				row = rows - 1 - y
			}
			convertBMPRow(pixels.Bytes()[y*width*channels:][:width*channels], channels, file[start+row*stride:], stored)
		}
	})
}

func convertBMPRow(dst []byte, channels int, src string, stored int) {
	for x := range len(dst) / channels {
		p := src[x*stored:][:stored]
		rgba := [4]byte{p[2%stored], p[1%stored], p[0], 255}
		if stored == 4 {
			rgba[3] = p[3]
		}
		copy(dst[x*channels:], rgba[:channels])
	}
}
