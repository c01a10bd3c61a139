package image

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"math"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const pngSignature = "\x89PNG\r\n\x1a\n"

// The bits of a PNG's colour type, and where the first chunk has that.
const (
	pngColor, pngAlpha = 2, 4
	pngColorTypeAt     = 25
)

// paletteColors returns RGBA, not premultiplied.
func paletteColors(palette color.Palette) *[256][4]byte {
	colors := new([256][4]byte)
	for i, entry := range palette {
		c := color.NRGBAModel.Convert(entry).(color.NRGBA)
		colors[i] = [4]byte{c.R, c.G, c.B, c.A}
	}
	return colors
}

// A raster reads the rows of a decoded PNG as 16-bit RGBA.
type raster struct {
	pix                    []byte
	stride, samples, bytes int
	palette                *[256][4]byte
}

func rasterOf(decoded image.Image) raster {
	switch m := decoded.(type) {
	case *image.Gray:
		return raster{m.Pix, m.Stride, 1, 1, nil}
	case *image.Gray16:
		return raster{m.Pix, m.Stride, 1, 2, nil}
	case *image.RGBA:
		return raster{m.Pix, m.Stride, 4, 1, nil}
	case *image.NRGBA:
		return raster{m.Pix, m.Stride, 4, 1, nil}
	case *image.RGBA64:
		return raster{m.Pix, m.Stride, 4, 2, nil}
	case *image.NRGBA64:
		return raster{m.Pix, m.Stride, 4, 2, nil}
	}
	m := decoded.(*image.Paletted) // the last type that the decoder returns
	return raster{m.Pix, m.Stride, 1, 1, paletteColors(m.Palette)}
}

func (r *raster) at(y, x int) (rgba [4]uint32) {
	p := r.pix[y*r.stride+x*r.samples*r.bytes:][:r.samples*r.bytes]
	if r.palette != nil {
		p = r.palette[p[0]][:]
	}
	for i := 0; i*r.bytes < len(p); i++ {
		rgba[i] = uint32(p[i*r.bytes])<<8 | uint32(p[(i+1)*r.bytes-1])
	}
	if len(p) == r.bytes {
		return [4]uint32{rgba[0], rgba[0], rgba[0], 0xffff}
	}
	return rgba
}

// grey weighs the channels at the file's own depth.
func (r *raster) grey(rgba [4]uint32) uint32 {
	const red, green, blue = 9797, 19234, 3737
	if r.bytes == 2 {
		return (red*rgba[0] + green*rgba[1] + blue*rgba[2] + 1<<14) >> 15
	}
	return (red*(rgba[0]>>8) + green*(rgba[1]>>8) + blue*(rgba[2]>>8)) >> 15 * 0x101
}

func readRaster[T uint8 | uint16](dst []T, r *raster, y, channels, shift int) {
	for x := range len(dst) / channels {
		rgba := r.at(y, x)
		if channels < 3 {
			rgba[0], rgba[1] = r.grey(rgba), rgba[3]
		}
		for i, v := range rgba[:channels] {
			dst[x*channels+i] = T(v >> shift)
		}
	}
}

// pngChannels returns how many channels a valid file has. A palette has alpha if any of its entries does.
func pngChannels(file string, decoded image.Image) int {
	kind := int(file[pngColorTypeAt])
	if m, ok := decoded.(*image.Paletted); ok {
		if _, translucent := m.Palette[0].(color.NRGBA); translucent {
			kind |= pngAlpha
		}
	}
	return 1 + kind&pngColor + kind&pngAlpha/pngAlpha
}

func (d *decoder) decodePNG(c *kernel.Call, file string) (*tensor.Dense, error) {
	const bytesPerPixel = 16 // 16-bit RGBA, twice if interlaced
	config, err := png.DecodeConfig(newCallReader(c, file))
	if err != nil {
		return nil, args.Invalid("%v", err)
	}
	if err := checkDecoded(config.Height, config.Width, cmp.Or(d.channels, pngChannels(file, nil))); err != nil {
		return nil, err
	}
	if err := budget.Admit((config.Height+1)*config.Width, bytesPerPixel); err != nil {
		return nil, err
	}
	decoded, err := png.Decode(newCallReader(c, file))
	if err != nil {
		return nil, args.Invalid("%v", err)
	}
	r, channels, dtype := rasterOf(decoded), cmp.Or(d.channels, pngChannels(file, decoded)), tensor.Uint16
	if d.dtype == tensor.Uint8 {
		dtype = tensor.Uint8
	}
	pixels, err := allocateDecoded(c, dtype, config.Height, config.Width, channels)
	if err != nil {
		return nil, err
	}
	n := config.Width * channels
	return pixels, c.Parallel(config.Height, 3*n, func(_, lo, hi int) {
		for y := lo; y < hi; y++ {
			if dtype == tensor.Uint8 {
				readRaster(pixels.Bytes()[y*n:][:n], &r, y, channels, 8)
			} else {
				readRaster(tensor.MustData[uint16](pixels)[y*n:][:n], &r, y, channels, 0)
			}
		}
	})
}

// newEncodePNG writes each image of a batch. The standard library's encoder would not keep the number of channels.
func newEncodePNG(n *kernel.Node) (kernel.Func, error) {
	level := n.Int("compression")
	if level < -1 || level > 9 {
		return nil, args.Invalid("compression must be in [-1, 9], not %d", level)
	}
	return func(c *kernel.Call) error {
		in := c.In(0)
		if in.Rank() >= 3 && in.Len() == 0 {
			return status.Errorf(status.Internal, "a PNG cannot hold the empty image of shape %v", in.Shape())
		}
		if in.Rank() < 3 || in.Dim(-1) > 4 || len(in.Bytes()) > math.MaxInt32/2 {
			return args.Invalid("image must have rank 3 or more, 1 to 4 channels, and at most 1 GiB, not shape %v",
				in.Shape())
		}
		files, err := kernel.Out[string](c, 0, in.Dims()[:in.Rank()-3]...)
		if err := cmp.Or(err, budget.Admit(len(in.Bytes())+64*len(files), 6)); err != nil {
			return err
		}
		var compressed bytes.Buffer
		z, err := zlib.NewWriterLevel(&compressed, level)
		e, size := extent{1, in.Dim(-3), in.Dim(-2), in.Dim(-1)}, len(in.Bytes())/len(files)
		for i := 0; i < len(files) && err == nil; i++ {
			compressed.Reset()
			z.Reset(&compressed)
			err = compressRows(c, z, in.Bytes()[i*size:][:size], e)
			files[i] = pngFile(e, in.DType().Size(), compressed.Bytes())
		}
		return err
	}, nil
}

// compressRows writes big-endian samples, each as its difference from Paeth's prediction.
func compressRows(c *kernel.Call, z *zlib.Writer, pixels []byte, e extent) error {
	const paethFilter = 4
	n := len(pixels) / e.height
	step, swap := n/e.width, n/e.rowLen()-1
	above, row, filtered := make([]byte, step+n), make([]byte, step+n), make([]byte, 1+n)
	filtered[0] = paethFilter
	for y := range e.height {
		for i := range n {
			row[step+i] = pixels[y*n+(i^swap)]
			filtered[1+i] = row[step+i] - paeth(int(row[i]), int(above[step+i]), int(above[i]))
		}
		if _, err := z.Write(filtered); err != nil || c.Err() != nil {
			return cmp.Or(err, c.Err())
		}
		above, row = row, above
	}
	return z.Close()
}

func paeth(left, up, corner int) byte {
	best, estimate := left, left+up-corner
	for _, x := range [2]int{up, corner} {
		if max(x-estimate, estimate-x) < max(best-estimate, estimate-best) {
			best = x
		}
	}
	return byte(best)
}

func pngFile(e extent, sampleBytes int, compressed []byte) string {
	order, file := binary.BigEndian, []byte(pngSignature)
	chunk := func(name string, body []byte) {
		file = append(append(order.AppendUint32(file, uint32(len(body))), name...), body...)
		file = order.AppendUint32(file, crc32.ChecksumIEEE(file[len(file)-len(body)-len(name):]))
	}
	kind := [...]byte{0, pngAlpha, pngColor, pngColor | pngAlpha}[e.channels-1]
	size := order.AppendUint32(order.AppendUint32(nil, uint32(e.width)), uint32(e.height))
	chunk("IHDR", append(size, byte(8*sampleBytes), kind, 0, 0, 0))
	chunk("IDAT", compressed)
	chunk("IEND", nil)
	return string(file)
}
