package jpeg

import "github.com/weft/weft/internal/par"

// A bitReader reads entropy-coded bytes. At a marker or at the end of the file it goes on with zeros.
type bitReader struct {
	rest string
	// The top count bits are valid, and the last padding of all that were ever loaded are made up.
	bits           uint64
	count, padding int
}

// fill loads enough bits for a code and its value.
func (r *bitReader) fill() {
	for ; r.count <= 56; r.count += 8 {
		switch s := r.rest; {
		case s != "" && s[0] != 0xff:
			r.bits, r.rest = r.bits|uint64(s[0])<<(56-r.count), s[1:]
		case len(s) > 1 && s[1] == 0:
			r.bits, r.rest = r.bits|0xff<<(56-r.count), s[2:]
		default:
			r.padding += 8
		}
	}
}

func (r *bitReader) exhausted() bool { return r.padding > r.count }

// take returns n bits, at most 16.
func (r *bitReader) take(n int) int {
	if r.count < n {
		r.fill()
	}
	x := r.bits >> 1 >> ((63 - n) & 63)
	r.bits, r.count = r.bits<<(n&63), r.count-n
	return int(x)
}

// signed returns a value of n bits, whose lower half stands for negative numbers.
func (r *bitReader) signed(n int) int16 {
	x := r.take(n)
	return int16(x + (2*x>>n-1)&(1-1<<n))
}

// symbol returns the next Huffman symbol, as its high and low four bits. A bad code reads as zero.
func (r *bitReader) symbol(t *decodeTable) (run, size int) {
	if r.count < 16 {
		r.fill()
	}
	entry := t.short[r.bits>>(64-shortBits)]
	if entry.length == 0 {
		entry = t.long(int32(r.bits >> 48))
	}
	r.bits, r.count = r.bits<<(entry.length&63), r.count-int(entry.length)
	return int(entry.symbol >> 4), int(entry.symbol & 15)
}

// A scanReader decodes coefficients first to last of some components, above their lowest shift bits.
type scanReader struct {
	bitReader
	components           []*component
	dc, ac               [4]*decodeTable
	first, last          int
	shift                uint8
	progressive, refines bool
	previous             [4]int16
	// emptyBlocks is how many more blocks have no new coefficient.
	emptyBlocks int
}

// read returns the share of the scan that came before the end of the file. Data that ends at a marker counts as whole.
func (s *scanReader) read(team *par.Team, f *frame, interval int) (float64, error) {
	cols, rows := f.scanUnits(s.components)
	for y := range rows {
		if err := team.Err(); err != nil {
			return 0, err
		}
		for x := range cols {
			if n := y*cols + x; interval > 0 && n > 0 && n%interval == 0 {
				s.restart()
			}
			if !s.exhausted() {
				eachBlock(s.components, x, y, s.block)
			}
		}
		if len(s.rest) < 2 && (s.exhausted() || y == rows-1) {
			return float64(y) / float64(rows), nil
		}
	}
	return 1, nil
}

func (s *scanReader) restart() {
	var found bool
	if s.rest, found = skipToMarker(s.rest); found && s.rest[1]&^7 == markerRestart {
		s.bitReader, s.previous, s.emptyBlocks = bitReader{rest: s.rest[2:]}, [4]int16{}, 0
	} else {
		s.padding = s.count + 1
	}
}

func (s *scanReader) block(i int, b *block) {
	switch {
	case s.first > 0:
	case s.refines:
		b[0] |= int16(s.take(1)) << s.shift
	default:
		_, size := s.symbol(s.dc[i])
		s.previous[i] += s.signed(size)
		b[0] = s.previous[i] << s.shift
	}
	switch {
	case s.last == 0:
	case s.refines:
		s.refineAC(s.ac[i], b)
	case s.emptyBlocks > 0:
		s.emptyBlocks--
	default:
		s.readAC(s.ac[i], b)
	}
}

func (s *scanReader) readAC(t *decodeTable, b *block) {
	for k := max(s.first, 1); k <= s.last; k++ {
		run, size := s.symbol(t)
		if k += run; size > 0 {
			b[zigzag[min(k, 63)]&63] = s.signed(size) << s.shift
		} else if run < 15 {
			if s.progressive {
				s.emptyBlocks = 1<<run + s.take(run) - 1
			}
			return
		}
	}
}

func (s *scanReader) refineAC(t *decodeTable, b *block) {
	k := s.first
	for ; s.emptyBlocks == 0 && k <= s.last; k++ {
		run, size := s.symbol(t)
		if size == 0 && run < 15 {
			s.emptyBlocks = 1<<run + s.take(run)
			break
		}
		var value int16
		if size > 0 {
			value = s.signed(1) << s.shift
		}
		if k = s.correct(b, k, run); k <= s.last {
			b[zigzag[k]] = value
		}
	}
	if s.emptyBlocks > 0 {
		s.correct(b, k, len(b))
		s.emptyBlocks--
	}
}

// correct passes the given number of zeros from coefficient k on, and returns the place of the next. Each other
// coefficient on the way gets one more bit.
func (s *scanReader) correct(b *block, k, zeros int) int {
	bit := int16(1) << s.shift
	for ; k <= s.last; k++ {
		switch x := &b[zigzag[k]]; {
		case *x == 0 && zeros == 0:
			return k
		case *x == 0:
			zeros--
		case s.take(1) == 0 || *x&bit != 0:
		case *x > 0:
			*x += bit
		default:
			*x -= bit
		}
	}
	return k
}
