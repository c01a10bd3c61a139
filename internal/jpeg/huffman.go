package jpeg

import "slices"

// A huffmanSpec is a table as a file holds it: how many codes there are of each length from 1 to 16, and then their
// symbols in order.
type huffmanSpec string

// cutHuffmanSpec returns the table at the start of s, if it is whole and its codes fit their lengths.
func cutHuffmanSpec(s string) (huffmanSpec, bool) {
	if len(s) < 16 {
		return "", false
	}
	size, space := 16, 0
	for i := range 16 {
		size, space = size+int(s[i]), space+int(s[i])<<(15-i)
	}
	return huffmanSpec(s[:min(size, len(s))]), size <= min(len(s), 16+256) && space <= 1<<16
}

type code struct {
	bits           uint16
	length, symbol uint8
}

// codes lists the canonical codes in rising order.
func (s huffmanSpec) codes() []code {
	var codes []code
	for length, next := 1, 0; length <= 16; length, next = length+1, next*2 {
		for range s[length-1] {
			codes = append(codes, code{uint16(next), uint8(length), s[16+len(codes)]})
			next++
		}
	}
	return codes
}

const shortBits = 9

// A decodeTable looks codes of up to shortBits up at once, and searches for the rest.
type decodeTable struct {
	short  [1 << shortBits]code
	longer []code
}

func (s huffmanSpec) decodeTable() *decodeTable {
	t := new(decodeTable)
	for _, c := range s.codes() {
		if c.length > shortBits {
			t.longer = append(t.longer, c)
			continue
		}
		spare := shortBits - c.length
		for i := range 1 << spare {
			t.short[int(c.bits)<<spare+i] = c
		}
	}
	return t
}

// long returns the code that starts the next 16 bits.
func (t *decodeTable) long(next int32) code {
	i, found := slices.BinarySearchFunc(t.longer, next, func(c code, next int32) int {
		return int(int32(c.bits) - next>>(16-c.length))
	})
	if !found {
		return code{length: 16}
	}
	return t.longer[i]
}

// optimalSpec builds the table for symbols of the given frequencies, as in annex K.2 of the standard.
func optimalSpec(frequencies *[256]int) huffmanSpec {
	type tree struct {
		weight  int
		symbols []int
	}
	var trees []tree
	for symbol, n := range append(frequencies[:], 1) { // A spare symbol takes the code of all ones, which is barred.
		if n > 0 {
			trees = append(trees, tree{n, []int{symbol}})
		}
	}
	lightest := func() int {
		best := -1
		for i, t := range trees {
			if t.weight > 0 && (best < 0 || t.weight <= trees[best].weight) {
				best = i
			}
		}
		return best
	}
	var lengths, counts [257]int
	for range len(trees) - 1 {
		i := lightest()
		a := trees[i]
		trees[i] = tree{}
		j := lightest()
		trees[i], trees[j] = tree{a.weight + trees[j].weight, append(a.symbols, trees[j].symbols...)}, tree{}
		for _, symbol := range trees[i].symbols {
			lengths[symbol]++
		}
	}
	var symbols []byte
	for symbol, length := range lengths {
		if counts[length]++; length > 0 && symbol < 256 {
			symbols = append(symbols, byte(symbol))
		}
	}
	slices.SortStableFunc(symbols, func(a, b byte) int { return lengths[a] - lengths[b] })
	return huffmanSpec(append(limitLengths(counts[:]), symbols...))
}

// limitLengths takes the number of codes of each length, and returns them for lengths 1 to 16 without the spare one.
func limitLengths(counts []int) []byte {
	longest := len(counts) - 1
	for longest > 16 || counts[longest] == 0 {
		if counts[longest] == 0 {
			longest--
			continue
		}
		// Of two longest codes, one takes their prefix and the other shares the place of a shorter code.
		shorter := longest - 2
		for counts[shorter] == 0 {
			shorter--
		}
		counts[longest] -= 2
		counts[longest-1]++
		counts[shorter]--
		counts[shorter+1] += 2
	}
	counts[longest]--
	limited := make([]byte, 16)
	for i := range limited {
		limited[i] = byte(counts[i+1])
	}
	return limited
}
