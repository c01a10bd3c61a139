package steptest

import (
	"testing"

	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

func TestOnlyDyingCopiesAreOverwritten(t *testing.T) {
	var inPlace bool
	step := New(t, func(c *kernel.Call) error {
		out, err := c.Reuse(0, c.In(0).Dims(), 0)
		if err == nil {
			tensor.MustData[float32](out)[0] = 2
			inPlace = kernel.In[float32](c, 0)[0] == 2
		}
		return err
	}, tensor.Float32)
	x := tensor.Vector[float32](1)
	if _, err := step.Run(x); err != nil || inPlace {
		t.Errorf("Run: in place %v, error %v", inPlace, err)
	}
	if _, err := step.RunDying(x); err != nil || !inPlace || At(x, []int{1}, 0) != 1 {
		t.Errorf("RunDying: in place %v, input now %v, error %v", inPlace, x, err)
	}
}
