// Package jpeg reads and writes Huffman-coded JPEG (ITU T.81), sequential and progressive.
//
// The standard leaves the rounding of the cosine transform, of upsampling and of colour conversion open, and a model's
// results depend on it. This package rounds as TensorFlow's codec does, which image/jpeg does not.
package jpeg

import (
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/status"
)

// The second bytes of markers.
const (
	markerBaseline    = 0xc0
	markerExtended    = 0xc1
	markerProgressive = 0xc2
	markerHuffman     = 0xc4
	markerRestart     = 0xd0 // to 0xd7
	markerStart       = 0xd8
	markerEnd         = 0xd9
	markerScan        = 0xda
	markerQuantizers  = 0xdb
	markerInterval    = 0xdd
	markerJFIF        = 0xe0
	markerXMP         = 0xe1
	markerAdobe       = 0xee
)

// maxSide is the most pixels that an image has along either axis.
const maxSide = 65500

// zigzag gives the row-major place of each coefficient, in the order of a file.
var zigzag = [64]uint8{
	0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6, 7, 14, 21, 28,
	35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55,
	62, 63,
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, "JPEG: "+format, args...)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// A block is 8×8 quantized coefficients, row-major.
type block [64]int16

// A component is one colour plane.
type component struct {
	id, quantizer byte
	// h and v are its blocks in a unit, and cols and rows those that hold part of the image.
	h, v, cols, rows int
	// blocks covers whole units, stride to a row.
	blocks []block
	stride int
}

// A frame is an image as coefficients. A unit is the least rectangle that is whole blocks in every component.
type frame struct {
	width, height, maxH, maxV int
	components                []*component
}

func (f *frame) units() (cols, rows int) {
	return ceilDiv(f.width, 8*f.maxH), ceilDiv(f.height, 8*f.maxV)
}

func (f *frame) allocate() error {
	cols, rows := f.units()
	for _, c := range f.components {
		c.cols, c.rows = ceilDiv(f.width*c.h, 8*f.maxH), ceilDiv(f.height*c.v, 8*f.maxV)
		c.stride = cols * c.h
		if err := budget.Admit(c.stride*rows*c.v, 64*3); err != nil { // the coefficients, and later their samples
			return err
		}
		c.blocks = make([]block, c.stride*rows*c.v)
	}
	return nil
}

// scanUnits returns the units of a scan over the given components. Those of a lone component are single blocks.
func (f *frame) scanUnits(components []*component) (cols, rows int) {
	if len(components) == 1 {
		return components[0].cols, components[0].rows
	}
	return f.units()
}

// eachBlock visits the blocks of one unit of a scan, each with the index of its component.
func eachBlock(components []*component, x, y int, visit func(i int, b *block)) {
	if c := components[0]; len(components) == 1 {
		visit(0, &c.blocks[y*c.stride+x])
		return
	}
	for i, c := range components {
		for row := y * c.v; row < (y+1)*c.v; row++ {
			for col := x * c.h; col < (x+1)*c.h; col++ {
				visit(i, &c.blocks[row*c.stride+col])
			}
		}
	}
}
