package dense

import (
	"slices"

	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/internal/vec"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// A Fusion is the epilogue of a private float32 op whose inputs are (x, w, [scale], [bias], [residual]), as the boolean
// attributes has_scale, has_bias and has_residual tell. The result is
//
//	activation(product(x, w)·scale + bias + residual)
//
// where scale and bias hold one value for each position of the last axis, and the residual broadcasts. The attribute
// activation is a name that [vec.ParseActivation] knows, and alpha is the slope of LeakyRelu.
type Fusion struct {
	scale, bias, residual int // inputs, or 0
	activation            vec.Activation
}

// ReadFusion reads a node's epilogue.
func ReadFusion(n *kernel.Node) (*Fusion, error) {
	inputs := 2
	next := func(attr string) int {
		if !n.Bool(attr) {
			return 0
		}
		inputs++
		return inputs - 1
	}
	f := &Fusion{scale: next("has_scale"), bias: next("has_bias"), residual: next("has_residual")}
	if len(n.Inputs) != inputs || slices.ContainsFunc(n.Inputs, func(t tensor.DType) bool { return t != tensor.Float32 }) {
		return nil, args.Invalid("the attributes call for %d float32 inputs, but there are %v", inputs, n.Inputs)
	}
	var ok bool
	if f.activation, ok = vec.ParseActivation(n.String("activation"), n.Float("alpha")); !ok {
		return nil, args.Invalid("no activation is called %q", n.String("activation"))
	}
	return f, nil
}

// A Compute writes a product to y, with a scale, which may be nil, and an epilogue.
type Compute func(y []float32, scale *tensor.Dense, e gemm.Epilogue[float32]) error

// Run makes output 0 from a product of the given sizes.
func (f *Fusion) Run(c *kernel.Call, dims []int, compute Compute) error {
	scale, err := channelValues(c, f.scale, dims)
	if err != nil {
		return err
	}
	bias, err := channelValues(c, f.bias, dims)
	if err != nil {
		return err
	}
	e := gemm.Epilogue[float32]{Bias: Data[float32](bias), Activation: f.activation}
	var out *tensor.Dense
	switch {
	case f.residual == 0:
		out, err = c.Out(0, dims...)
	case !slices.Equal(c.In(f.residual).Dims(), dims):
		product, err := c.Temp(tensor.Float32, dims...)
		if err != nil {
			return err
		}
		if err := compute(Data[float32](product), scale, gemm.Epilogue[float32]{Bias: e.Bias}); err != nil {
			return err
		}
		return f.broadcast(c, product)
	case f.residualIsOperand(c):
		e.Residual = kernel.In[float32](c, f.residual)
		out, err = c.Out(0, dims...)
	default:
		e.Residual = kernel.In[float32](c, f.residual)
		out, err = c.Reuse(0, dims, f.residual)
	}
	if err != nil {
		return err
	}
	return compute(Data[float32](out), scale, e)
}

func channelValues(c *kernel.Call, input int, dims []int) (*tensor.Dense, error) {
	if input == 0 {
		return nil, nil
	}
	t, n := c.In(input), dims[len(dims)-1]
	if t.Len() != n || t.Rank() > 0 && t.Dim(t.Rank()-1) != n {
		return nil, args.Invalid("the scale and the bias must be rows of %d values, but one has shape %v", n, t.Shape())
	}
	return t, nil
}

// residualIsOperand reports whether another input is the residual, which then must not be overwritten.
func (f *Fusion) residualIsOperand(c *kernel.Call) bool {
	for i := range f.residual {
		if c.In(i) == c.In(f.residual) {
			return true
		}
	}
	return false
}

// broadcast finishes a product whose residual has another shape.
func (f *Fusion) broadcast(c *kernel.Call, product *tensor.Dense) error {
	residual := c.In(f.residual)
	var buf [3][8]int
	dims, err := shapes.Broadcast(buf[0][:0], product.Dims(), residual.Dims())
	if err != nil {
		return err
	}
	out, err := c.Out(0, dims...)
	if err != nil || out.Len() == 0 {
		return err
	}
	stretch := func(dst, src *tensor.Dense) {
		move.Strided(dst, 0, shapes.Strides(buf[1][:0], dims),
			src, 0, shapes.BroadcastStrides(buf[2][:0], src.Dims(), len(dims), true), dims)
	}
	stretch(out, residual)
	if product.Len() != out.Len() {
		stretched, err := c.Temp(tensor.Float32, dims...)
		if err != nil {
			return err
		}
		stretch(stretched, product)
		product = stretched
	}
	y := Data[float32](out)
	vec.Add.Apply(y, Data[float32](product), y)
	f.activation.Apply(y, y)
	return nil
}
