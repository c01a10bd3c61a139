package state

import (
	"cmp"
	"strings"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// sessionTensors is the container of the tensors that GetSessionHandle keeps between runs.
const sessionTensors = "SessionState"

// newGetSessionHandle stores its input under the name "node;number;device", which clients parse.
func newGetSessionHandle(n *kernel.Node) (kernel.Func, error) {
	device := cmp.Or(n.Device, "/job:localhost/replica:0/task:0/device:CPU:0")
	return func(c *kernel.Call) error {
		number := strings.TrimPrefix(c.UniqueName(""), "_")
		h := &tensor.Handle{
			Device: device, Container: sessionTensors, Name: n.Name + ";" + number + ";" + device, Type: "TensorHandle",
		}
		if _, err := kernel.Find(c, h, func() (*tensor.Dense, error) { return c.Keep(c.In(0)) }); err != nil {
			return err
		}
		if n.Outputs[0] == tensor.String {
			return kernel.SetScalar(c, 0, h.Name)
		}
		return c.SetHandle(0, h)
	}, nil
}

func findSessionTensor(c *kernel.Call) (*tensor.Handle, *tensor.Dense, error) {
	name, err := args.Scalar[string](c.In(0), "handle")
	if err != nil {
		return nil, nil, err
	}
	h := &tensor.Handle{Container: sessionTensors, Name: name}
	value, err := kernel.Find[*tensor.Dense](c, h, nil)
	if err != nil {
		return nil, nil, args.Invalid("the session holds no tensor with the handle %q", name)
	}
	return h, value, nil
}

func getSessionTensor(c *kernel.Call) error {
	_, value, err := findSessionTensor(c)
	if err != nil {
		return err
	}
	return c.Set(0, value)
}

func deleteSessionTensor(c *kernel.Call) error {
	h, _, err := findSessionTensor(c)
	if err == nil {
		c.Delete(h)
	}
	return err
}
