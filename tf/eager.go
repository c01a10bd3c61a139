package tf

import (
	"github.com/weft/weft/internal/eager"
	"github.com/weft/weft/status"
)

// firstDevice is where a new handle's value is.
const firstDevice = "/job:localhost/replica:0/task:0/device:CPU:0"

// ContextOptions configures a [Context]. Nil stands for the zero value.
type ContextOptions struct {
	// Config is a binary ConfigProto.
	Config []byte
	// Async allows calls to return before their work is done. None makes use of that.
	Async bool
}

// Context holds the devices that a [TensorHandle] can be on.
type Context struct{ native *eager.Context }

// NewContext returns a context with the devices that a session with the same ConfigProto would have.
func NewContext(options *ContextOptions) (*Context, error) {
	var forSession SessionOptions
	if options != nil {
		forSession.Config = options.Config
	}
	list, err := forSession.native()
	if err != nil {
		return nil, err
	}
	native, err := eager.NewContext(list...)
	if err != nil {
		return nil, err
	}
	return &Context{native}, nil
}

// ListDevices returns the context's devices.
func (c *Context) ListDevices() ([]Device, error) { return each(c.native.Devices(), wrapDevice), nil }

// TensorHandle is a value on a device.
type TensorHandle struct {
	value  Tensor
	device string
}

// NewTensorHandle returns a handle to t's value on the first CPU device.
func NewTensorHandle(t *Tensor) (*TensorHandle, error) {
	if t == nil {
		return nil, invalid("the tensor is nil")
	}
	return &TensorHandle{*t, firstDevice}, nil
}

// DataType returns the type of the elements.
func (th *TensorHandle) DataType() DataType { return th.value.dataType }

// Shape returns the sizes of the dimensions.
func (th *TensorHandle) Shape() ([]int64, error) { return MakeShape(th.value.shape...).ToSlice() }

// DeviceName returns the full name of the device that produced the value.
func (th *TensorHandle) DeviceName() (string, error) { return th.device, nil }

// BackingDeviceName returns the full name of the device whose memory holds the value.
func (th *TensorHandle) BackingDeviceName() (string, error) { return th.device, nil }

// ToTensor returns the value.
func (th *TensorHandle) ToTensor() (*Tensor, error) {
	value := th.value
	return &value, nil
}

// CopyToDevice returns a handle to the same value on the first device of c that a full or partial name matches.
func (th *TensorHandle) CopyToDevice(c *Context, deviceName string) (*TensorHandle, error) {
	if c == nil {
		return nil, invalid("the context is nil")
	}
	name, err := c.native.FindDevice(deviceName)
	if err != nil {
		return nil, status.Wrapf(err, "copying a tensor")
	}
	return &TensorHandle{th.value, name}, nil
}
