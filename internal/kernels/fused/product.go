package fused

import (
	"github.com/weft/weft/internal/gemm"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/dense"
	"github.com/weft/weft/internal/kernels/nn"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/shapes"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// addProductOps lists the private float32 ops that are built round a matrix product.
func addProductOps(t table.Table) {
	// _WeftConv2D has the attributes of Conv2D, in NHWC order, and the inputs and attributes of a [dense.Fusion].
	t.Add("_WeftConv2D", nn.NewFusedConv)
	t.Add("_WeftMatMul", newMatMul)
	t.Add("_WeftAttention", newAttention)
}

// newMatMul makes _WeftMatMul, which has the attributes of MatMul and the inputs and attributes of a [dense.Fusion].
// The weights w are a matrix. Unless it is transposed, x may have more leading axes, which the result keeps.
func newMatMul(n *kernel.Node) (kernel.Func, error) {
	transposeX, transposeW := n.Bool("transpose_a"), n.Bool("transpose_b")
	fusion, err := dense.ReadFusion(n)
	return func(c *kernel.Call) error {
		x, w := c.In(0), c.In(1)
		if x.Rank() < 2 || transposeX && x.Rank() > 2 || w.Rank() != 2 {
			return args.Invalid("the operands must be matrices, but have shapes %v and %v", x.Shape(), w.Shape())
		}
		var buf [8]int
		var p gemm.Product[float32]
		dims, last := append(buf[:0], x.Dims()...), x.Rank()-1
		p.A.Data, p.A.Stride, p.A.Transposed = kernel.In[float32](c, 0), dims[last], transposeX
		if transposeX {
			dims[0], dims[1] = dims[1], dims[0]
		}
		if p.K, p.N = w.Dim(0), w.Dim(1); transposeW {
			p.K, p.N = p.N, p.K
		}
		if dims[last] != p.K {
			return args.Invalid("inner dimensions differ: %v × %v", x.Shape(), w.Shape())
		}
		dims[last] = p.N
		return fusion.Run(c, dims, func(y []float32, scale *tensor.Dense, e gemm.Epilogue[float32]) error {
			p.M, p.C, p.CStride, p.Epilogue = shapes.Product(dims[:last]), y, p.N, e
			if err := dense.SetWeights(c, &p, w, scale, transposeW); err != nil {
				return err
			}
			return gemm.Multiply(table.Team(c), &p)
		})
	}, err
}
