package jpeg

import "github.com/weft/weft/internal/par"

// A plane is the samples of a component, each of which covers h×v pixels.
type plane struct {
	samples               []byte
	stride, width, height int
	h, v                  int
	fancy                 bool
}

// plane transforms the blocks of a component that the window needs. Its columns start at the given unit and end with
// the window, and upsampling takes those ends for the edges of the image, as TensorFlow's codec does.
func (d *Decoder) plane(team *par.Team, c *component, o Options, unit int) (*plane, error) {
	size := 8 / o.Ratio
	p := &plane{h: d.maxH / c.h, v: d.maxV / c.v, fancy: o.Fancy && size > 1}
	for ; size < 8 && p.h%2 == 0 && p.v%2 == 0; size *= 2 { // Shrinking less beats upsampling.
		p.h, p.v = p.h/2, p.v/2
	}
	p.width, p.height = ceilDiv(o.Window.Max.X, p.h)-unit*c.h*size, ceilDiv(d.height, o.Ratio*p.v)
	if p.h > 1 && (p.width < 2 || ceilDiv(d.width, o.Ratio*p.h) <= 2) { // too narrow to interpolate
		p.fancy = false
	}
	cols, top := ceilDiv(p.width, size), max(o.Window.Min.Y/p.v-1, 0)/size
	bottom := min(ceilDiv(o.Window.Max.Y/p.v+2, size), c.rows)
	p.stride, p.samples = cols*size, make([]byte, cols*size*bottom*size)
	t := newInverse(&d.quantizers[c.quantizer], size, o.Accurate)
	return p, team.For(bottom-top, 200*cols, par.Func(func(_, lo, hi int) {
		work := new([9]line)
		for y := top + lo; y < top+hi; y++ {
			for x := range cols {
				t.apply(p.samples[(y*p.stride+x)*size:], p.stride, &c.blocks[y*c.stride+unit*c.h+x], work)
			}
		}
	}))
}

func (p *plane) sampleRow(y int) []byte {
	return p.samples[min(max(y, 0), p.height-1)*p.stride:][:p.width]
}

// row returns the plane's value at each pixel of row y, in buffer if it is subsampled. Interpolation weighs the nearer
// sample 3 to 1, and rounds alternate pixels in opposite ways.
func (p *plane) row(y int, buffer []byte) []byte {
	near := p.sampleRow(y / p.v)
	far := p.sampleRow(y/p.v + y%2*2 - 1)
	switch {
	case p.fancy && p.h == 1 && p.v == 2:
		for x := range near {
			buffer[x] = byte((3*int(near[x]) + int(far[x]) + 1 + y%2) >> 2)
		}
	case p.h == 1:
		return near
	case p.fancy && p.h == 2 && p.v == 1:
		doubleRow(buffer, near, near, 4, 8)
	case p.fancy && p.h == 2 && p.v == 2:
		doubleRow(buffer, near, far, 8, 7)
	default:
		for x := range p.width * p.h {
			buffer[x] = near[x/p.h]
		}
	}
	return buffer
}

func doubleRow(dst, near, far []byte, evenBias, oddBias int) {
	here := 3*int(near[0]) + int(far[0])
	before := here
	for x := range near {
		after := here
		if x+1 < len(near) {
			after = 3*int(near[x+1]) + int(far[x+1])
		}
		dst[2*x], dst[2*x+1] = byte((3*here+before+evenBias)>>4), byte((3*here+after+oddBias)>>4)
		before, here = here, after
	}
}

// isYCC reports whether the first three components are luma and chroma.
func (d *Decoder) isYCC() bool {
	switch c := d.components; {
	case len(c) == 1:
		return false
	case len(c) == 4:
		return d.adobe && d.transform != 0
	case d.jfif:
		return true
	case d.adobe:
		return d.transform != 0
	default:
		return c[0].id != 'R' || c[1].id != 'G' || c[2].id != 'B'
	}
}

func (d *Decoder) render(team *par.Team, dst []byte, o Options) (err error) {
	planes := make([]*plane, len(d.components))
	if o.Channels == 1 && len(planes) == 3 && d.isYCC() {
		planes = planes[:1]
	}
	unitWidth := 8 / o.Ratio * d.maxH
	for i := range planes {
		if planes[i], err = d.plane(team, d.components[i], o, o.Window.Min.X/unitWidth); err != nil {
			return err
		}
	}
	skipped, width := o.Window.Min.X%unitWidth, o.Window.Dx()
	return team.For(o.Window.Dy(), 5*width, par.Func(func(_, lo, hi int) {
		padded := skipped + width + 4
		buffers, rows := make([]byte, 7*padded), make([][]byte, len(planes))
		for y := lo; y < hi; y++ {
			for i, p := range planes {
				rows[i] = p.row(o.Window.Min.Y+y, buffers[i*padded:])[skipped:][:width]
			}
			switch out, rgb := dst[y*width*o.Channels:][:width*o.Channels], buffers[4*padded:]; {
			case o.Channels == 3:
				d.toRGB(out, rows)
			case len(rows) == 1:
				copy(out, rows[0])
			default:
				d.toRGB(rgb, rows)
				for x := range out {
					out[x], _, _ = toYCC(rgb[3*x], rgb[3*x+1], rgb[3*x+2])
				}
			}
		}
	}))
}

func (d *Decoder) toRGB(dst []byte, rows [][]byte) {
	first, second, third := rows[0], rows[1%len(rows)][:len(rows[0])], rows[2%len(rows)][:len(rows[0])]
	ycc := d.isYCC()
	for x, v := range first {
		pixel := dst[3*x : 3*x+3]
		if !ycc {
			pixel[0], pixel[1], pixel[2] = v, second[x], third[x]
			continue
		}
		y, cb, cr := int32(v), int32(second[x])-128, int32(third[x])-128
		pixel[0] = clampByte(y + descale(91881*cr, 16))
		pixel[1] = clampByte(y + descale(-22554*cb-46802*cr, 16))
		pixel[2] = clampByte(y + descale(116130*cb, 16))
	}
	if len(rows) < 4 {
		return
	}
	for i, ink := range dst[:3*len(first)] { // Adobe's files hold inks inverted.
		black := rows[3][i/3]
		if ycc == d.adobe {
			ink = 255 - ink
		}
		if !d.adobe {
			black = 255 - black
		}
		dst[i] = byte(int(ink) * int(black) / 255)
	}
}

func toYCC(red, green, blue byte) (y, cb, cr byte) {
	const centre = 128<<16 + 1<<15 - 1
	r, g, b := int32(red), int32(green), int32(blue)
	return byte(descale(19595*r+38470*g+7471*b, 16)),
		byte((32768*b - 11059*r - 21709*g + centre) >> 16), byte((32768*r - 27439*g - 5329*b + centre) >> 16)
}
