package lower

import (
	"math"
	"sync"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/caffe2pb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// The ops for the sequential work that TensorFlow's cannot express well.
const (
	segmentIDsOp    = "Caffe2SegmentIds"
	sparseAdagradOp = "Caffe2SparseAdagrad"
	learningRateOp  = "Caffe2LearningRate"
)

var registerOps = sync.OnceValue(func() error {
	for _, o := range []struct {
		spec opdef.Spec
		new  kernel.Constructor
	}{
		{opdef.Spec{
			Name: segmentIDsOp, Inputs: []string{"lengths: int32", "total: int32"}, Outputs: []string{"ids: int32"},
		}, func(*kernel.Node) (kernel.Func, error) { return segmentIDsKernel, nil }},
		{opdef.Spec{
			Name:    sparseAdagradOp,
			Inputs:  []string{"param: float", "moment: float", "indices: int64", "grad: float", "rate: float"},
			Outputs: []string{"new_param: float", "new_moment: float"},
			Attrs:   []string{"epsilon: float", "weight_decay: float"},
		}, newSparseAdagradKernel},
		{opdef.Spec{
			Name: learningRateOp, Inputs: []string{"iteration: int64"}, Outputs: []string{"rate: float"},
			Attrs: []string{"definition: string"},
		}, newLearningRateKernel},
	} {
		def, err := o.spec.OpDef()
		if err != nil {
			return err
		}
		if err := opdef.Register(def); err != nil {
			return err
		}
		if err := kernel.Register(kernel.Def{Op: o.spec.Name, New: o.new}); err != nil {
			return err
		}
	}
	return nil
})

// own adds one of this package's ops, whose outputs have the given shapes.
func (c *call) own(op string, a attrs, shapes []tensor.Shape, inputs ...graph.Input) []edge {
	c.check(registerOps())
	o, outputs := c.operation(op, a, inputs...), make([]edge, len(shapes))
	for i, shape := range shapes {
		outputs[i] = edge{Op: o, Index: i}
		c.check(outputs[i].SetShape(shape))
	}
	return outputs
}

func segmentIDsKernel(c *kernel.Call) error {
	lengths, total, sum := kernel.In[int32](c, 0), kernel.In[int32](c, 1), 0
	for i, n := range lengths {
		if n < 0 {
			return status.Errorf(status.InvalidArgument, "length %d is negative: %d", i, n)
		}
		sum += int(n)
	}
	if len(total) != 1 || total[0] >= 0 && int(total[0]) != sum {
		return status.Errorf(status.InvalidArgument, "the lengths add up to %d, but there are %v rows or indices", sum, total)
	}
	ids, err := kernel.Out[int32](c, 0, sum)
	if err != nil {
		return err
	}
	for i, n := range lengths {
		for k := range n {
			ids[k] = int32(i)
		}
		ids = ids[n:]
	}
	return nil
}

// newSparseAdagradKernel updates rows one after another, so a repeated index sees the earlier updates.
func newSparseAdagradKernel(n *kernel.Node) (kernel.Func, error) {
	epsilon, decay := float32(n.Float("epsilon")), float32(n.Float("weight_decay"))
	return func(c *kernel.Call) error {
		indices, grad, rate := kernel.In[int64](c, 2), kernel.In[float32](c, 3), kernel.In[float32](c, 4)
		if c.In(0).Rank() == 0 || c.In(0).Len() != c.In(1).Len() || len(rate) != 1 {
			return status.Errorf(status.InvalidArgument, "it needs a parameter with rows, a moment of that size, and one rate")
		}
		rows := c.In(0).Dim(0)
		width := c.In(0).Len() / max(rows, 1)
		var state [2][]float32
		for i := range state {
			t, err := c.Copy(i, i)
			if err != nil {
				return err
			}
			state[i] = tensor.MustData[float32](t)
		}
		for i, row := range indices {
			if row < 0 || row >= int64(rows) || len(grad) < width {
				return status.Errorf(status.InvalidArgument, "index %d is %d, which has no gradient or is not in [0, %d)", i,
					row, rows)
			}
			w, h := state[0][int(row)*width:], state[1][int(row)*width:]
			for k, g := range grad[:width] {
				g += decay * w[k]
				h[k] += g * g
				w[k] += rate[0] * g / (float32(math.Sqrt(float64(h[k]))) + epsilon)
			}
			grad = grad[width:]
		}
		return nil
	}, nil
}

func newLearningRateKernel(n *kernel.Node) (kernel.Func, error) {
	var def caffe2pb.OperatorDef
	if err := wire.Unmarshal([]byte(n.String("definition")), &def); err != nil {
		return nil, err
	}
	rate, err := newSchedule(def.GetArg())
	return func(c *kernel.Call) error {
		iteration := kernel.In[int64](c, 0)
		if len(iteration) != 1 {
			return status.Errorf(status.InvalidArgument, "the iteration must be one number, but is %d", len(iteration))
		}
		return kernel.SetScalar(c, 0, float32(rate(float64(iteration[0]))))
	}, err
}
