package jpeg

import (
	"image"
	"slices"
	"strings"

	"github.com/weft/weft/internal/par"
)

// maxScans bounds the passes over an image, each of which can take just a few bytes of a file.
const maxScans = 256

// A Decoder reads one file.
type Decoder struct {
	frame
	rest        string
	progressive bool
	interval    int
	quantizers  [4][64]int32
	tables      [2][4]*decodeTable // DC and AC
	jfif, adobe bool
	transform   byte
}

// Options say how to turn coefficients into pixels.
type Options struct {
	// Channels is 1 for grey or 3 for RGB.
	Channels int
	// Ratio shrinks the image by 1, 2, 4 or 8.
	Ratio int
	// Window is the part of the shrunken image to decode. It must lie inside and not be empty.
	Window image.Rectangle
	// Accurate picks the slower of the two integer cosine transforms.
	Accurate bool
	// Fancy interpolates subsampled colour, where otherwise it is repeated.
	Fancy bool
	// Recover decodes a file that is cut short as if the rest of its coefficients were zero. Without it, the file must
	// hold MinFraction of the rows, and the rest are black.
	Recover     bool
	MinFraction float64
}

// NewDecoder reads a file as far as its dimensions, and allocates nothing that depends on them.
func NewDecoder(file string) (*Decoder, error) {
	rest, ok := strings.CutPrefix(file, "\xff\xd8")
	if !ok {
		return nil, invalid("the file does not start as one")
	}
	d := &Decoder{rest: rest}
	for d.components == nil {
		marker, body, ok := d.segment()
		if !ok || marker == markerScan || marker == markerEnd {
			return nil, invalid("the file has no frame header")
		}
		if err := d.readHeader(marker, body); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Size returns the dimensions of the image shrunk by ratio, and the number of components in the file.
func (d *Decoder) Size(ratio int) (height, width, components int) {
	return ceilDiv(d.height, ratio), ceilDiv(d.width, ratio), len(d.components)
}

func uint16At(s string, i int) int { return int(s[i])<<8 | int(s[i+1]) }

// skipToMarker drops all before the next marker, and reports whether there is one.
func skipToMarker(s string) (string, bool) {
	for ; len(s) >= 2; s = s[1:] {
		if s[0] == 0xff && s[1] != 0 && s[1] != 0xff {
			return s, true
		}
	}
	return "", false
}

// segment returns the next marker and its contents, or false at the end of the file.
func (d *Decoder) segment() (marker byte, body string, ok bool) {
	if d.rest, ok = skipToMarker(d.rest); !ok {
		return 0, "", false
	}
	marker, d.rest = d.rest[1], d.rest[2:]
	if marker == 1 || markerRestart <= marker && marker <= markerEnd {
		return marker, "", true
	}
	if len(d.rest) < 2 || uint16At(d.rest, 0) > len(d.rest) {
		return 0, "", false
	}
	size := max(uint16At(d.rest, 0), 2)
	body, d.rest = d.rest[2:size], d.rest[size:]
	return marker, body, true
}

func (d *Decoder) readHeader(marker byte, body string) error {
	switch {
	case markerBaseline <= marker && marker <= markerProgressive:
		d.progressive = marker == markerProgressive
		return d.readFrame(body)
	case marker == markerHuffman:
		return d.readTables(body)
	case marker < markerRestart:
		return invalid("marker %#x is not supported: only sequential and progressive Huffman coding are", marker)
	case marker == markerQuantizers:
		return d.readQuantizers(body)
	case marker == markerInterval && len(body) == 2:
		d.interval = uint16At(body, 0)
	case marker == markerJFIF && strings.HasPrefix(body, "JFIF\x00"):
		d.jfif = true
	case marker == markerAdobe && strings.HasPrefix(body, "Adobe") && len(body) >= 12:
		d.adobe, d.transform = true, body[11]
	}
	return nil
}

func (d *Decoder) readFrame(body string) error {
	if d.components != nil || len(body) < 6 || len(body) != 6+3*int(body[5]) {
		return invalid("the frame header is repeated or has the wrong length")
	}
	d.height, d.width = uint16At(body, 1), uint16At(body, 3)
	if n := body[5]; body[0] != 8 || n != 1 && n != 3 && n != 4 {
		return invalid("the image has %d components of %d bits, not 1, 3 or 4 of 8", n, body[0])
	}
	if min(d.width, d.height) == 0 || max(d.width, d.height) > maxSide {
		return invalid("the image is %d×%d, but its sides must be in [1, %d]", d.height, d.width, maxSide)
	}
	for body = body[6:]; body != ""; body = body[3:] {
		c := &component{id: body[0], h: int(body[1] >> 4), v: int(body[1] & 15), quantizer: body[2]}
		d.components, d.maxH, d.maxV = append(d.components, c), max(d.maxH, c.h), max(d.maxV, c.v)
	}
	for _, c := range d.components {
		if min(c.h, c.v) < 1 || max(c.h, c.v) > 4 || d.maxH%c.h != 0 || d.maxV%c.v != 0 || c.quantizer > 3 {
			return invalid("a component has sampling %d×%d and quantizer %d", c.h, c.v, c.quantizer)
		}
	}
	return nil
}

func (d *Decoder) readQuantizers(body string) error {
	for body != "" {
		size, slot := 1+int(body[0]>>4), body[0]&15
		if size > 2 || slot > 3 || len(body) < 1+64*size {
			return invalid("a quantization table is malformed")
		}
		for k, place := range zigzag {
			if d.quantizers[slot][place] = int32(body[1+k]); size == 2 {
				d.quantizers[slot][place] = int32(uint16At(body, 1+2*k))
			}
		}
		body = body[1+64*size:]
	}
	return nil
}

func (d *Decoder) readTables(body string) error {
	for body != "" {
		class, slot := body[0]>>4, body[0]&15
		spec, ok := cutHuffmanSpec(body[1:])
		if !ok || class > 1 || slot > 3 {
			return invalid("a Huffman table is malformed")
		}
		d.tables[class][slot], body = spec.decodeTable(), body[1+len(spec):]
	}
	return nil
}

// table returns a table of the file or else, since frames of a video leave them out, the standard one.
func (d *Decoder) table(class int, slot byte) *decodeTable {
	if slot > 3 {
		return nil
	}
	if d.tables[class][slot] == nil && slot < 2 {
		d.tables[class][slot] = standardSpecs[class][slot].decodeTable()
	}
	return d.tables[class][slot]
}

func (d *Decoder) readScanHeader(body string) (*scanReader, error) {
	if body == "" || body[0] < 1 || body[0] > 4 || len(body) != 4+2*int(body[0]) {
		return nil, invalid("a scan header has the wrong length")
	}
	s, tail := &scanReader{bitReader: bitReader{rest: d.rest}, last: 63}, body[len(body)-3:]
	if d.progressive {
		s.progressive, s.first, s.last, s.refines, s.shift = true, int(tail[0]), int(tail[1]), tail[2]>>4 != 0, tail[2]&15
		if s.first > s.last || s.last > 63 || s.shift > 13 || s.first == 0 && s.last > 0 || s.first > 0 && body[0] > 1 {
			return nil, invalid("a progressive scan covers coefficients %d to %d of %d components", s.first, s.last, body[0])
		}
	}
	for i := range int(body[0]) {
		id, slots := body[1+2*i], body[2+2*i]
		found := slices.IndexFunc(d.components, func(c *component) bool {
			return c.id == id && !slices.Contains(s.components, c)
		})
		s.dc[i], s.ac[i] = d.table(0, slots>>4), d.table(1, slots&15)
		if found < 0 || s.dc[i] == nil && s.first == 0 && !s.refines || s.ac[i] == nil && s.last > 0 {
			return nil, invalid("a scan names a component or Huffman table that the file lacks")
		}
		s.components = append(s.components, d.components[found])
	}
	return s, nil
}

// readScans fills in the coefficients, and returns the share of the rows that the file held.
func (d *Decoder) readScans(team *par.Team) (float64, error) {
	for scans := 0; ; {
		marker, body, ok := d.segment()
		switch {
		case scans == 0 && (!ok || marker == markerEnd):
			return 0, invalid("the file has no scan")
		case !ok:
			return 0, nil
		case marker == markerEnd:
			return 1, nil
		case marker != markerScan:
			if err := d.readHeader(marker, body); err != nil {
				return 0, err
			}
			continue
		}
		if scans++; scans > maxScans {
			return 0, invalid("the file has more than %d scans", maxScans)
		}
		s, err := d.readScanHeader(body)
		if err != nil {
			return 0, err
		}
		share, err := s.read(team, &d.frame, d.interval)
		if d.rest = s.rest; err != nil || !d.progressive && len(s.components) == len(d.components) {
			return share, err
		}
	}
}

// Decode reads the rest of the file into dst, which has the window's dimensions and o.Channels channels.
func (d *Decoder) Decode(team *par.Team, dst []byte, o Options) error {
	if err := d.allocate(); err != nil {
		return err
	}
	share, err := d.readScans(team)
	if err != nil {
		return err
	}
	if o.Recover {
		share = 1
	}
	if share < min(o.MinFraction, 1) {
		return invalid("the file ends after %.0f%% of the image", 100*share)
	}
	if err := d.render(team, dst, o); err != nil {
		return err
	}
	height, _, _ := d.Size(o.Ratio)
	rows := min(max(int(share*float64(height))-o.Window.Min.Y, 0), o.Window.Dy())
	clear(dst[rows*o.Window.Dx()*o.Channels:])
	return nil
}
