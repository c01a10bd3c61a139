package fused

import (
	"math"

	"github.com/weft/weft/internal/vec"
)

// A scalarCode runs a stage of very few elements one element at a time, without a call for each instruction.
type scalarCode struct {
	code          []scalarOp
	registers     []float32 // by value
	loads, stores []int     // the values that come from memory and go to it
}

// A scalarOp is an instruction in few bytes.
type scalarOp struct {
	kind      scalarKind
	chained   bool // a is the previous result, which is still in a register of the processor
	dst, a, b int32
	*instruction
}

type scalarKind uint8

const (
	scalarOther scalarKind = iota
	scalarAdd
	scalarSub
	scalarMul
	scalarDiv
	scalarMax
	scalarMin
	scalarRelu
	scalarNeg
	scalarAbs
	scalarSquare
	scalarBinary
)

func scalarKindOf(in *instruction) scalarKind {
	if !in.isUnary {
		if in.binary <= vec.Min {
			return scalarAdd + scalarKind(in.binary-vec.Add)
		}
		return scalarBinary
	}
	switch in.unary.Op {
	case vec.Relu:
		return scalarRelu
	case vec.Neg:
		return scalarNeg
	case vec.Abs:
		return scalarAbs
	case vec.Square:
		return scalarSquare
	}
	return scalarOther
}

// compileScalar returns nil if calls to vec would be quicker, or if an operand is neither whole nor a scalar.
func compileScalar(st *stage, stored []bool) *scalarCode {
	const callCost = 16 // in inline instructions
	if st.size >= callCost {
		return nil
	}
	s, p := new(scalarCode), st.schedule.program
	loaded := make([]bool, p.values())
	cost, previous := 0, -1
	for i := range st.code {
		in := &st.code[i]
		kind, a, b := scalarKindOf(in), in.a, in.b
		if b == previous && (kind == scalarAdd || kind == scalarMul) {
			a, b = b, a
		}
		s.code = append(s.code, scalarOp{kind, a == previous, int32(in.dst), int32(a), int32(b), in})
		for _, v := range [2]int{a, b} {
			if from := st.schedule.stageOf[v]; from != st && from.size != 1 {
				return nil
			}
			if isConstant := p.inputs <= v && v < p.defined(); !isConstant && !loaded[v] {
				s.loads = append(s.loads, v)
			}
			loaded[v] = true
		}
		if loaded[in.dst], previous = true, in.dst; stored[in.dst] {
			s.stores = append(s.stores, in.dst)
		}
		if cost++; kind == scalarOther {
			cost += callCost - 1
		}
	}
	if st.size*cost > callCost*len(s.code) {
		return nil
	}
	s.registers = make([]float32, p.values())
	copy(s.registers[p.inputs:], p.constants)
	return s
}

func (s *scalarCode) run(data [][]float32, size int) {
	for i := range size {
		for _, v := range s.loads {
			s.registers[v] = vec.Flush(data[v][min(i, len(data[v])-1)])
		}
		s.evaluate()
		for _, v := range s.stores {
			data[v][i] = s.registers[v]
		}
	}
}

func (s *scalarCode) evaluate() {
	var x float32
	registers, code := s.registers, s.code
	for i := range code {
		op := &code[i]
		if !op.chained {
			x = registers[op.a]
		}
		switch y := registers[op.b]; op.kind {
		case scalarAdd:
			x += y
		case scalarSub:
			x -= y
		case scalarMul:
			x *= y
		case scalarDiv:
			x /= y
		case scalarMax:
			if y > x || y != y {
				x = y
			}
		case scalarMin:
			if y < x || y != y {
				x = y
			}
		case scalarRelu:
			if x < 0 {
				x = 0
			}
		case scalarNeg:
			x = -x
		case scalarAbs:
			x = math.Float32frombits(math.Float32bits(x) &^ (1 << 31))
		case scalarSquare:
			x *= x
		case scalarBinary:
			x = op.binary.Of(x, y)
		default:
			element := [1]float32{x}
			op.unary.Apply(element[:], element[:])
			x = element[0]
		}
		x = vec.Flush(x)
		registers[op.dst] = x
	}
}
