package jpeg

import (
	"encoding/binary"
	"math/bits"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/par"
)

// An Image is rows of grey or RGB pixels.
type Image struct {
	Pixels                  []byte
	Height, Width, Channels int
}

// Settings say how to write a file.
type Settings struct {
	// Quality is from 0 to 100.
	Quality int
	// Subsample halves the resolution of colour, and Optimize fits the Huffman tables to the image.
	Subsample, Optimize, Progressive bool
	// Unit is 1 if the densities are pixels an inch, and 2 for a centimetre.
	Unit               byte
	XDensity, YDensity uint16
	XMP                string
}

const xmpPrefix = "http://ns.adobe.com/xap/1.0/\x00"

type encoder struct {
	frame
	Settings
	quantizers [2][64]int32
	file       []byte
}

// Encode returns the file for an image.
func Encode(team *par.Team, m Image, s Settings) ([]byte, error) {
	if min(m.Width, m.Height) < 1 || max(m.Width, m.Height) > maxSide {
		return nil, invalid("the image is %d×%d, but its sides must be in [1, %d]", m.Height, m.Width, maxSide)
	}
	if len(xmpPrefix)+len(s.XMP)+2 > 0xffff {
		return nil, invalid("%d bytes of XMP metadata do not fit in a segment", len(s.XMP))
	}
	e := &encoder{frame: frame{width: m.Width, height: m.Height, maxH: 1, maxV: 1}, Settings: s}
	for i := range m.Channels {
		e.components = append(e.components, &component{id: byte(i + 1), quantizer: byte(min(i, 1)), h: 1, v: 1})
	}
	if luma := e.components[0]; m.Channels == 3 && s.Subsample {
		luma.h, luma.v, e.maxH, e.maxV = 2, 2, 2, 2
	}
	if err := budget.Admit(len(m.Pixels), 8); err != nil {
		return nil, err
	}
	if err := e.allocate(); err != nil {
		return nil, err
	}
	e.writeHeaders()
	for i := range e.components {
		if err := e.transform(team, m, i); err != nil {
			return nil, err
		}
	}
	scans := []scanWriter{{components: e.components, last: 63}}
	if s.Progressive {
		scans[0].last = 0
		for i := range e.components {
			scans = append(scans, scanWriter{components: e.components[i : i+1], first: 1, last: 63})
		}
	}
	for i := range scans {
		if err := e.writeScan(team, &scans[i]); err != nil {
			return nil, err
		}
	}
	return append(e.file, 0xff, markerEnd), nil
}

func (e *encoder) segment(marker byte, body []byte) {
	e.file = append(binary.BigEndian.AppendUint16(append(e.file, 0xff, marker), uint16(len(body)+2)), body...)
}

func appendPair(b []byte, x, y uint16) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b, x), y)
}

func (e *encoder) writeHeaders() {
	e.file = []byte{0xff, markerStart}
	e.segment(markerJFIF, append(appendPair(append([]byte("JFIF\x00\x01\x01"), e.Unit), e.XDensity, e.YDensity), 0, 0))
	if e.XMP != "" {
		e.segment(markerXMP, []byte(xmpPrefix+e.XMP))
	}
	percent := 200 - 2*e.Quality
	if e.Quality < 50 {
		percent = 5000 / max(e.Quality, 1)
	}
	for slot := range min(len(e.components), 2) {
		body := []byte{byte(slot)}
		for _, place := range zigzag {
			step := min(max((int(standardQuantizers[slot][place])*percent+50)/100, 1), 255)
			e.quantizers[slot][place], body = int32(step), append(body, byte(step))
		}
		e.segment(markerQuantizers, body)
	}
	body := append(appendPair([]byte{8}, uint16(e.height), uint16(e.width)), byte(len(e.components)))
	for _, c := range e.components {
		body = append(body, c.id, byte(c.h<<4|c.v), c.quantizer)
	}
	if e.Progressive {
		e.segment(markerProgressive, body)
	} else {
		e.segment(markerBaseline, body)
	}
}

// at returns component i of a pixel. The edges extend outwards.
func (m *Image) at(i, y, x int) int32 {
	p := m.Pixels[(min(y, m.Height-1)*m.Width+min(x, m.Width-1))*m.Channels:]
	if m.Channels == 1 {
		return int32(p[0])
	}
	luma, cb, cr := toYCC(p[0], p[1], p[2])
	return int32([3]byte{luma, cb, cr}[i])
}

// halved returns the mean of component i over a 2×2 square, with alternate columns rounded up and down.
func (m *Image) halved(i, y, x int) int32 {
	top, left := 2*min(y, (m.Height-1)/2), 2*x
	return (m.at(i, top, left) + m.at(i, top, left+1) + m.at(i, top+1, left) + m.at(i, top+1, left+1) + int32(1+x%2)) >> 2
}

func (e *encoder) transform(team *par.Team, m Image, i int) error {
	c, sample := e.components[i], m.at
	if c.h < e.maxH {
		sample = m.halved
	}
	err := team.For(c.rows, 1000*c.cols, par.Func(func(_, lo, hi int) {
		var samples [8]line
		for y := lo; y < hi; y++ {
			for x := range c.cols {
				for k := range 64 {
					samples[k/8][k%8] = sample(i, 8*y+k/8, 8*x+k%8) - 128
				}
				forward(&c.blocks[y*c.stride+x], &samples, &e.quantizers[c.quantizer])
			}
		}
	}))
	for n := range c.blocks { // Blocks that only complete a unit cost least if they repeat the mean before them.
		if y, x := n/c.stride, n%c.stride; y >= c.rows {
			c.blocks[n][0] = c.blocks[(y-1)*c.stride+(x|1)][0]
		} else if x >= c.cols {
			c.blocks[n][0] = c.blocks[n-1][0]
		}
	}
	return err
}

// A scanWriter codes coefficients first to last of some components or, while counting, only tallies their symbols.
type scanWriter struct {
	components  []*component
	first, last int
	counting    bool
	frequencies [2][2][256]int // by class and slot
	codes       [2][2][256]code
	previous    [3]int16
	out         []byte
	bits        uint64
	count       int
}

func (e *encoder) writeScan(team *par.Team, s *scanWriter) error {
	if s.counting = e.Optimize || e.Progressive; s.counting {
		if err := s.run(team, &e.frame); err != nil {
			return err
		}
	}
	for slot := int(s.components[0].quantizer); slot <= int(s.components[len(s.components)-1].quantizer); slot++ {
		for class := min(s.first, 1); class <= min(s.last, 1); class++ {
			spec := standardSpecs[class][slot]
			if s.counting {
				spec = optimalSpec(&s.frequencies[class][slot])
			}
			for _, c := range spec.codes() {
				s.codes[class][slot][c.symbol] = c
			}
			e.segment(markerHuffman, append([]byte{byte(class<<4 | slot)}, spec...))
		}
	}
	header := []byte{byte(len(s.components))}
	for _, c := range s.components {
		header = append(header, c.id, c.quantizer*0x11)
	}
	e.segment(markerScan, append(header, byte(s.first), byte(s.last), 0))
	s.counting, s.previous, s.out = false, [3]int16{}, e.file
	err := s.run(team, &e.frame)
	s.put(0x7f, 7)
	e.file = s.out
	return err
}

func (s *scanWriter) run(team *par.Team, f *frame) error {
	cols, rows := f.scanUnits(s.components)
	for y := 0; y < rows && team.Err() == nil; y++ {
		for x := range cols {
			eachBlock(s.components, x, y, s.block)
		}
	}
	return team.Err()
}

func (s *scanWriter) block(i int, b *block) {
	slot := s.components[i].quantizer
	if s.first == 0 {
		s.value(0, slot, 0, b[0]-s.previous[i])
		s.previous[i] = b[0]
	}
	zeros := 0
	for _, place := range zigzag[1 : s.last+1] {
		if b[place] == 0 {
			zeros++
			continue
		}
		for ; zeros > 15; zeros -= 16 {
			s.value(1, slot, 15, 0)
		}
		s.value(1, slot, zeros, b[place])
		zeros = 0
	}
	if zeros > 0 {
		s.value(1, slot, 0, 0)
	}
}

// value writes x after a run of zeros.
func (s *scanWriter) value(class int, slot byte, run int, x int16) {
	size := bits.Len16(uint16(max(x, -x)))
	if s.counting {
		s.frequencies[class][slot][run<<4|size]++
		return
	}
	c := s.codes[class][slot][run<<4|size]
	s.put(uint64(c.bits)<<size|uint64(x+x>>15)&(1<<size-1), int(c.length)+size)
}

func (s *scanWriter) put(x uint64, n int) {
	for s.bits, s.count = s.bits<<n|x, s.count+n; s.count >= 8; s.count -= 8 {
		b := byte(s.bits >> (s.count - 8))
		if s.out = append(s.out, b); b == 0xff {
			s.out = append(s.out, 0)
		}
	}
}
