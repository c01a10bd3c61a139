package image

import (
	"image/gif"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// countGIFFrames walks a file's blocks, so that its decoded size is known before anything is decompressed.
func countGIFFrames(file string) (frames int) {
	const screenBytes, descriptorBytes = 13, 10
	paletteBytes := func(flags byte) int { return int(flags>>7) * 6 << (flags & 7) }
	if len(file) < screenBytes {
		return 0
	}
	for at := screenBytes + paletteBytes(file[10]); at < len(file); at++ {
		switch {
		case file[at] == '!':
			at += 2
		case file[at] == ',' && at+descriptorBytes < len(file):
			at, frames = at+descriptorBytes+paletteBytes(file[at+descriptorBytes-1])+1, frames+1
		default:
			return frames
		}
		for at < len(file) && file[at] != 0 {
			at += 1 + int(file[at])
		}
	}
	return frames
}

// decodeGIF draws each frame over the one before, and the first over black.
func (d *decoder) decodeGIF(c *kernel.Call, file string) (*tensor.Dense, error) {
	const paletteOverhead = 8 << 10
	config, err := gif.DecodeConfig(newCallReader(c, file))
	if err != nil {
		return nil, args.Invalid("%v", err)
	}
	frames := countGIFFrames(file)
	if d.channels != 0 && d.channels != 3 || frames > 1 && !d.animated && d.op != "DecodeImage" {
		return nil, args.Invalid("a GIF of %d frames needs DecodeGif or DecodeImage, and 3 channels", frames)
	}
	pixels, err := allocateDecoded(c, tensor.Uint8, frames, config.Height, config.Width, 3)
	if err != nil {
		return nil, err
	}
	if err := budget.Admit(frames, config.Height*config.Width+paletteOverhead); err != nil {
		return nil, err
	}
	animation, err := gif.DecodeAll(newCallReader(c, file))
	if err != nil || len(animation.Image) != frames {
		return nil, args.Invalid("the GIF file is malformed: %v", err)
	}
	size := config.Height * config.Width * 3
	clear(pixels.Bytes()[:size])
	for i, frame := range animation.Image {
		canvas, palette := pixels.Bytes()[i*size:][:size], paletteColors(frame.Palette)
		copy(canvas, pixels.Bytes()[max(i-1, 0)*size:])
		for y := frame.Rect.Min.Y; y < frame.Rect.Max.Y && c.Err() == nil; y++ {
			for x := frame.Rect.Min.X; x < frame.Rect.Max.X; x++ {
				if color := &palette[frame.Pix[frame.PixOffset(x, y)]]; color[3] != 0 {
					copy(canvas[(y*config.Width+x)*3:], color[:3])
				}
			}
		}
	}
	if d.animated {
		return pixels, nil
	}
	if pixels, err = pixels.Slice(0, 1); err != nil {
		return nil, err
	}
	return pixels.Reshape(config.Height, config.Width, 3)
}
