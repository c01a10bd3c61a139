package image

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/jpeg"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
)

func newEncodeJPEG(n *kernel.Node) (kernel.Func, error) {
	s := jpeg.Settings{
		Quality: n.Int("quality"), Subsample: n.Bool("chroma_downsampling"),
		Optimize: n.Bool("optimize_size"), Progressive: n.Bool("progressive"),
		Unit:     byte(1 + slices.Index([]string{"in", "cm"}, n.String("density_unit"))),
		XDensity: uint16(n.Int("x_density")), YDensity: uint16(n.Int("y_density")), XMP: n.String("xmp_metadata"),
	}
	channels := map[string]int{"grayscale": 1, "rgb": 3}[n.String("format")]
	return func(c *kernel.Call) error { return encodeJPEG(c, s, channels) }, nil
}

func encodeJPEGWithQuality(c *kernel.Call) error {
	quality, err := args.Int(c.In(1), "quality")
	if err != nil {
		return err
	}
	return encodeJPEG(c, jpeg.Settings{Quality: quality, Subsample: true, Unit: 1, XDensity: 300, YDensity: 300}, 0)
}

// encodeJPEG requires the given number of channels, unless that is 0.
func encodeJPEG(c *kernel.Call, s jpeg.Settings, channels int) error {
	in := c.In(0)
	if err := args.Dims(in, "image", -1, -1, cmp.Or(channels, -1)); err != nil {
		return err
	}
	if in.Dim(2) != 1 && in.Dim(2) != 3 || s.Quality < 0 || s.Quality > 100 {
		return args.Invalid("a JPEG needs 1 or 3 channels and a quality in [0, 100], not %d and %d", in.Dim(2), s.Quality)
	}
	m := jpeg.Image{Pixels: in.Bytes(), Height: in.Dim(0), Width: in.Dim(1), Channels: in.Dim(2)}
	file, err := jpeg.Encode(table.Team(c), m, s)
	if err != nil {
		return err
	}
	return kernel.SetScalar(c, 0, string(file))
}
