package fused

import (
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/cwise"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// newElementwise makes _WeftElementwise, which evaluates a graph of float32 element-wise ops from N inputs to M outputs
// in one pass over memory. Its attributes hold the program:
//
//	ops        the op of each instruction: see [Arity]
//	args       two value numbers for each instruction, the second −1 if the op takes one operand
//	constants  scalars
//	results    the value number of each output
//
// Values 0 to N−1 are the inputs, N+k is the result of instruction k, and −2−i is constant i. An instruction reads only
// earlier ones. Operands broadcast, so a value has the broadcast shape of the inputs that it depends on.
func newElementwise(n *kernel.Node) (kernel.Func, error) {
	p, err := parseProgram(n)
	if err != nil {
		return nil, err
	}
	return p.run, nil
}

// Arity returns how many operands an op takes in a _WeftElementwise program, or 0 if it cannot be in one. Ops are
// TensorFlow's, and the activations of _WeftActivation. The second operand of LeakyRelu is a constant, its slope.
func Arity(op string) int {
	switch in, ok := parseOp(op); {
	case !ok:
		return 0
	case in.isUnary && in.unary.Op != vec.LeakyRelu:
		return 1
	}
	return 2
}

// An instruction applies a function to the values a and b, and defines the value dst. A unary one has b equal to a.
type instruction struct {
	isUnary   bool
	unary     vec.Activation
	binary    vec.Binary
	dst, a, b int
}

func parseOp(op string) (instruction, bool) {
	if f, ok := cwise.Binaries()[op]; ok {
		return instruction{binary: f}, true
	}
	if f, ok := cwise.Unaries()[op]; ok {
		return instruction{isUnary: true, unary: vec.Activation{Op: f}}, true
	}
	switch op {
	case "ReluGrad":
		return instruction{binary: vec.ReluGrad}, true
	case "Relu6Grad":
		return instruction{binary: vec.Relu6Grad}, true
	case "TanhGrad":
		return instruction{binary: vec.TanhGrad}, true
	case "SigmoidGrad":
		return instruction{binary: vec.SigmoidGrad}, true
	case "Softplus":
		return instruction{isUnary: true, unary: vec.Activation{Op: vec.Softplus}}, true
	}
	a, ok := vec.ParseActivation(op, 0)
	return instruction{isUnary: true, unary: a}, ok && op != ""
}

// cost returns the rough time of the instruction for one element, in nanoseconds.
func (in *instruction) cost() float64 {
	if in.isUnary {
		return cwise.CostOf(in.unary.Op)
	}
	return cwise.Streaming
}

// A program numbers its values afresh: the inputs, then the constants, then the instructions.
type program struct {
	inputs    int
	constants []float32
	code      []instruction
	results   []int
}

// defined returns the number of the first value that an instruction defines.
func (p *program) defined() int { return p.inputs + len(p.constants) }

func (p *program) values() int { return p.defined() + len(p.code) }

// renumber translates a value number of the attributes, and reports whether that value exists yet.
func (p *program) renumber(v int) (int, bool) {
	switch {
	case v < -1:
		return p.inputs - 2 - v, -2-v < len(p.constants)
	case v < p.inputs:
		return v, v >= 0
	}
	return v + len(p.constants), v-p.inputs < len(p.code)
}

func parseProgram(n *kernel.Node) (*program, error) {
	ops, operands := n.Strings("ops"), n.Ints("args")
	if len(operands) != 2*len(ops) || len(n.Ints("results")) != len(n.Outputs) {
		return nil, args.Invalid("a program needs two args for each op, and one result for each output")
	}
	p := &program{inputs: len(n.Inputs), code: make([]instruction, 0, len(ops))}
	for _, x := range n.Floats("constants") {
		p.constants = append(p.constants, vec.Flush(x))
	}
	for k, op := range ops {
		in, known := parseOp(op)
		a, hasA := p.renumber(operands[2*k])
		b, hasB := p.renumber(operands[2*k+1])
		if in.unary.Op == vec.LeakyRelu {
			if hasB = hasB && p.inputs <= b && b < p.defined(); hasB {
				in.unary.Alpha = p.constants[b-p.inputs]
			}
		} else if in.isUnary {
			hasB = operands[2*k+1] == -1
		}
		if !known || !hasA || !hasB {
			return nil, args.Invalid("instruction %d cannot apply %q to the values %v", k, op, operands[2*k:][:2])
		}
		if in.dst, in.a, in.b = p.values(), a, b; in.isUnary {
			in.b = a
		}
		p.code = append(p.code, in)
	}
	for o, v := range n.Ints("results") {
		result, ok := p.renumber(v)
		if !ok {
			return nil, args.Invalid("output %d is value %d, which does not exist", o, v)
		}
		p.results = append(p.results, result)
	}
	return p, nil
}

func (p *program) run(c *kernel.Call) error {
	s := kernel.Local[schedule](c)
	if !s.fits(c, p) {
		if err := s.build(c, p); err != nil {
			*s = schedule{}
			return err
		}
	}
	err := s.bind(c)
	for i := 0; i < len(s.stages) && err == nil; i++ {
		err = s.stages[i].run(c)
	}
	s.unbind()
	return err
}

// bind finds the memory of the inputs, the outputs and the values that pass between stages.
func (s *schedule) bind(c *kernel.Call) error {
	p := s.program
	for i := range p.inputs {
		s.data[i] = kernel.In[float32](c, i)
	}
	for o := range s.outputs {
		if err := s.bindOutput(c, o); err != nil {
			return err
		}
	}
	for _, v := range s.carried {
		var err error
		if s.data[v], err = kernel.Scratch[float32](c, s.stageOf[v].size); err != nil {
			return err
		}
	}
	return nil
}

func (s *schedule) bindOutput(c *kernel.Call, o int) (err error) {
	p, out := s.program, &s.outputs[o]
	switch v := p.results[o]; {
	case v < p.inputs:
		return c.Set(o, c.In(v))
	case v < p.defined():
		return kernel.SetScalar(c, o, s.data[v][0])
	case out.first != o:
		return c.Set(o, s.outputs[out.first].tensor)
	default:
		if out.tensor, err = c.Reuse(o, out.dims, out.overwrites...); err == nil {
			s.data[v] = tensor.MustData[float32](out.tensor)
		}
		return err
	}
}

// unbind lets go of the call's memory.
func (s *schedule) unbind() {
	for i := range s.program.inputs {
		s.data[i] = nil
	}
	for _, v := range s.program.results {
		if v >= s.program.defined() {
			s.data[v] = nil
		}
	}
	for _, v := range s.carried {
		s.data[v] = nil
	}
}
