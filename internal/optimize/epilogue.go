package optimize

import (
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/tensor"
)

// An epilogue is what follows a product, as activation(product·scale + shift + residual), among reshapes.
type epilogue struct {
	affine
	product        *ir.Node
	bias, residual ir.Value // bias is a shift that is not constant
	activation     string
	alpha          float32
	// chain holds the nodes absorbed or passed through, and worth how many of them it takes to include all absorbed.
	chain []*ir.Node
	worth int
}

// fuseEpilogues makes products and convolutions finish each tile of their result while it is in registers.
func fuseEpilogues(e *editor) {
	for _, n := range e.Nodes {
		op, attrs, channels := e.fusedForm(n)
		if op == "" {
			continue
		}
		p := &epilogue{product: n, affine: affine{channels: channels}}
		for v := n.Output(0); p.activation == ""; {
			next := e.soleUser(v)
			if next == nil || !p.extend(e, next, v) {
				break
			}
			v = next.Output(0)
		}
		if p.worth > 0 {
			p.emit(e, op, attrs)
		}
	}
}

// fusedForm returns the op that computes n with an epilogue, its attributes, and the channels of its result, if known.
func (e *editor) fusedForm(n *ir.Node) (op string, attrs opdef.Attrs, channels int) {
	if !e.isFloat(n, "Conv2D", "DepthwiseConv2dNative", "MatMul", "BatchMatMul", "BatchMatMulV2") ||
		!isChannelsLast(n) {
		return "", nil, 0
	}
	channels = n.Output(0).Shape().Dim(-1)
	switch n.Op {
	case "Conv2D":
		return "_WeftConv2D", n.Attrs, channels
	case "DepthwiseConv2dNative":
		return "_WeftDepthwise", n.Attrs, channels
	case "MatMul":
		if input(n, 0).Shape().Rank() == 2 {
			return "_WeftMatMul", n.Attrs, channels
		}
	case "BatchMatMulV2":
		if input(n, 0).Shape().Rank() >= 2 && input(n, 1).Shape().Rank() == 2 && !n.Attrs.Bool("adj_x") {
			attrs = withAttrs(nil, map[string]any{"T": tensor.Float32, "transpose_b": n.Attrs.Bool("adj_y")})
			return "_WeftMatMul", attrs, channels
		}
	}
	return "", nil, 0
}

// extend adds n, the only reader of v, to the epilogue if it fits.
func (p *epilogue) extend(e *editor, n *ir.Node, v ir.Value) bool {
	if isReshape(n) && input(n, 0) == v {
		p.chain = append(p.chain, n)
		return true
	}
	isSum := e.isFloat(n, "Add", "AddV2") || e.isFloat(n, "AddN") && len(n.In) == 2
	scalable := p.residual.Node == nil || n.Op != "Mul" && n.Op != "RealDiv"
	switch {
	case p.bias.Node == nil && scalable && p.absorb(e, n, v):
	case isBiasAdd(n) && isChannelsLast(n) && input(n, 0) == v && len(p.chain) == 0:
		p.bias = input(n, 1)
	case isSum && p.residual.Node == nil && p.takesResidual(e, v, other(n, v)):
		p.residual = other(n, v)
	case e.isFloat(n, "Relu", "Relu6", "LeakyRelu", "Sigmoid", "Tanh", "Elu"):
		p.activation, p.alpha = n.Op, n.Attrs.Float("alpha")
	case n.Op == "_WeftActivation":
		p.activation = n.Attrs.String("activation")
	default:
		return false
	}
	p.chain = append(p.chain, n)
	p.worth = len(p.chain)
	return true
}

// takesResidual reports whether residual can be added to the product itself in place of v.
func (p *epilogue) takesResidual(e *editor, v, residual ir.Value) bool {
	shape, result := v.Shape(), p.product.Output(0).Shape()
	if p.product.Op == "DepthwiseConv2dNative" || shape.Rank() < 0 || !shape.Equal(residual.Shape()) {
		return false
	}
	return !p.reshapes() || shape.IsKnown() && result.IsKnown() && !e.framed
}

func (p *epilogue) reshapes() bool {
	for _, n := range p.chain {
		if isReshape(n) {
			return true
		}
	}
	return false
}

// emit puts the fused node where the last absorbed one was, since only there is the residual sure to exist.
func (p *epilogue) emit(e *editor, op string, attrs opdef.Attrs) {
	p.chain = p.chain[:p.worth]
	last, result := p.chain[p.worth-1], p.product.Output(0).Shape()
	in := []ir.Value{input(p.product, 0), input(p.product, 1)}
	if p.scale != nil {
		in = append(in, e.constant(last, tensor.Vector(p.scale...)))
	}
	if p.shift != nil {
		p.bias = e.constant(last, tensor.Vector(p.shift...))
	}
	if p.bias.Node != nil {
		in = append(in, p.bias)
	}
	if p.residual.Node != nil {
		if result.IsKnown() && !p.residual.Shape().Equal(result) { // It was added after a reshape.
			p.residual = e.reshape(last, p.residual, result)
		}
		in = append(in, p.residual)
	}
	v := e.insert(last, newNode(p.product, op, withAttrs(attrs, map[string]any{
		"has_scale": p.scale != nil, "has_bias": p.bias.Node != nil, "has_residual": p.residual.Node != nil,
		"activation": p.activation, "alpha": p.alpha,
	}), tensor.Float32, in...)).Output(0)
	v.Node.Facts = p.product.Facts
	for _, n := range p.chain {
		if isReshape(n) {
			v = e.add(last, n.Op, n.Attrs, append([]ir.Value{v}, n.In[1:]...)...)
		}
	}
	// Forwarding the whole chain keeps another product, which shares its sum, from claiming it too.
	for _, n := range p.chain {
		e.replace(n, v)
	}
}

// reshape inserts a Reshape of v to a known shape.
func (e *editor) reshape(at *ir.Node, v ir.Value, shape tensor.Shape) ir.Value {
	return e.add(at, "Reshape", reshapeAttrs(v.DType()), v, e.constant(at, shapeTensor(shape)))
}

func reshapeAttrs(dtype tensor.DType) opdef.Attrs {
	return withAttrs(nil, map[string]any{"T": dtype, "Tshape": tensor.Int64})
}

func shapeTensor(shape tensor.Shape) *tensor.Dense {
	dims := make([]int64, shape.Rank())
	for i := range dims {
		dims[i] = int64(shape.Dim(i))
	}
	return tensor.Vector(dims...)
}
