package state

import (
	"cmp"
	"errors"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// AnonymousName is the shared_name that asks for a new resource at every execution.
const AnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

const variableType = "tensorflow::Var"

func variableHandle(n *kernel.Node, container, name string, spec tensor.Spec) *tensor.Handle {
	return &tensor.Handle{
		Device:    n.Device,
		Container: cmp.Or(container, invoke.DefaultContainer),
		Name:      cmp.Or(name, n.Name),
		Type:      variableType,
		Contents:  []tensor.Spec{spec},
	}
}

// declaredHandle returns the handle that a node's attributes describe.
func declaredHandle(n *kernel.Node) *tensor.Handle {
	spec := tensor.Spec{DType: n.Type("dtype"), Shape: n.Shape("shape")}
	if n.Op == "Variable" && spec.Shape.Rank() == 0 {
		spec.Shape = tensor.Shape{} // The oldest graphs cannot tell a scalar from an unknown shape.
	}
	return variableHandle(n, n.String("container"), n.String("shared_name"), spec)
}

// boundTo returns a copy of h that leads straight to v.
func boundTo(h *tensor.Handle, v *kernel.Variable) *tensor.Handle {
	bound := *h
	bound.Object = v.Ref()
	return &bound
}

// newVarHandle names a resource variable, which comes to exist when it is first assigned.
func newVarHandle(n *kernel.Node) (kernel.Func, error) {
	h := declaredHandle(n)
	if h.Name == AnonymousName {
		return func(c *kernel.Call) error {
			name := c.UniqueName("_AnonymousVar")
			fresh := boundTo(h, kernel.NewVariable(name, h.Contents[0].DType))
			fresh.Name = name
			return c.SetHandle(0, fresh)
		}, nil
	}
	handle := tensor.Scalar(h)
	return func(c *kernel.Call) error { return c.Set(0, handle) }, nil
}

func newVarHandles(n *kernel.Node) (kernel.Func, error) {
	containers, names := n.Strings("containers"), n.Strings("shared_names")
	dtypes, shapes := n.Types("dtypes"), n.Shapes("shapes")
	handles := make([]*tensor.Dense, len(n.Outputs))
	for _, length := range []int{len(containers), len(names), len(dtypes), len(shapes)} {
		if length != len(handles) {
			return nil, args.Invalid("containers, shared_names, dtypes and shapes must each list %d values", len(handles))
		}
	}
	for o := range handles {
		handles[o] = tensor.Scalar(variableHandle(n, containers[o], names[o],
			tensor.Spec{DType: dtypes[o], Shape: shapes[o]}))
	}
	return func(c *kernel.Call) error {
		for o, handle := range handles {
			if err := c.Set(o, handle); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// lastRef remembers the edge made for a variable, which stays right until its container is reset.
type lastRef struct {
	variable *kernel.Variable
	edge     *tensor.Dense
}

// newRefVariable outputs a ref edge to a variable in the session's containers.
func newRefVariable(n *kernel.Node) (kernel.Func, error) {
	h := declaredHandle(n)
	spec := h.Contents[0]
	create := func() (*kernel.Variable, error) {
		if spec.Shape.Len() == 0 { // With no elements there is nothing to initialize.
			return zeroVariable(h.Name, spec)
		}
		return kernel.NewVariable(h.Name, spec.DType), nil
	}
	return func(c *kernel.Call) error {
		v, err := kernel.Find(c, h, create)
		if err != nil {
			return err
		}
		last := kernel.Local[lastRef](c)
		if last.variable == v {
			return c.Set(0, last.edge)
		}
		if err := checkDType(v, spec.DType); err != nil {
			return err
		}
		if err := c.SetHandle(0, boundTo(h, v)); err != nil {
			return err
		}
		if last.edge, err = c.Keep(table.State(c).Outs[0]); err == nil {
			last.variable = v
		}
		return err
	}, nil
}

func zeroVariable(name string, spec tensor.Spec) (*kernel.Variable, error) {
	zeros, err := tensor.New(spec.DType, spec.Shape.Dims()...)
	if err != nil {
		return nil, err
	}
	v := kernel.NewVariable(name, spec.DType)
	return v, v.Assign(zeros)
}

// newTemporaryVariable makes a variable that lasts until it is destroyed or the run ends. Its ref edge owns it
// and the run records only which node has its name, so the iterations of a loop do not collide.
func newTemporaryVariable(n *kernel.Node) (kernel.Func, error) {
	spec := tensor.Spec{DType: n.Type("dtype"), Shape: n.Shape("shape")}
	h := variableHandle(n, invoke.StepContainer, n.String("var_name"), spec)
	if spec.Shape.Rank() < 0 {
		spec.Shape = tensor.ShapeOf()
	}
	return func(c *kernel.Call) error {
		owner, err := kernel.Find(c, h, func() (*kernel.Node, error) { return n, nil })
		if err != nil || owner.Name != n.Name {
			return status.Errorf(status.AlreadyExists, "the run already has a temporary variable %q", h.Name)
		}
		v, err := zeroVariable(h.Name, spec)
		if err != nil {
			return err
		}
		return c.SetHandle(0, boundTo(h, v))
	}, nil
}

func newDestroyTemporaryVariable(n *kernel.Node) (kernel.Func, error) {
	name, dtype := n.String("var_name"), n.Type("T")
	if name == "" {
		return nil, args.Invalid("var_name must name a TemporaryVariable")
	}
	return func(c *kernel.Call) error {
		h, err := c.Handle(0)
		if err != nil {
			return err
		}
		if h.Name != name || h.Container != invoke.StepContainer {
			return status.Errorf(status.NotFound, "the input is the variable %q, not the temporary variable %q",
				h.Name, name)
		}
		c.Delete(h)
		value, err := read(c, 0, dtype)
		if err != nil {
			return err
		}
		return c.Set(0, value)
	}, nil
}

func checkDType(v *kernel.Variable, dtype tensor.DType) error {
	if v.DType() != dtype {
		return args.Invalid("the variable holds %v, but the op is for %v", v.DType(), dtype)
	}
	return nil
}

// variable returns the variable behind input i, which must hold dtype.
func variable(c *kernel.Call, i int, dtype tensor.DType) (*kernel.Variable, error) {
	v, err := c.Var(i)
	if err != nil {
		return nil, err
	}
	return v, checkDType(v, dtype)
}

// read returns a snapshot of the variable behind input i.
func read(c *kernel.Call, i int, dtype tensor.DType) (*tensor.Dense, error) {
	v, err := variable(c, i, dtype)
	if err != nil {
		return nil, err
	}
	return v.Read(c)
}

// edit locks the variable behind input 0 and returns its writable value.
func edit(c *kernel.Call, dtype tensor.DType) (*tensor.Dense, error) {
	v, err := variable(c, 0, dtype)
	if err != nil {
		return nil, err
	}
	var value [1]*tensor.Dense
	err = c.Edit(value[:], v)
	return value[0], err
}

// forwardRef passes input 0 on, in the form of an op that takes a ref edge. The resource form has no output.
func forwardRef(c *kernel.Call) error {
	if c.NumOut() == 0 {
		return nil
	}
	return c.Set(0, c.In(0))
}

// elementType returns the dtype of the variable that a node works on, whichever attribute states it.
func elementType(n *kernel.Node) tensor.DType { return cmp.Or(n.Type("T"), n.Type("dtype")) }

// asUninitialized recodes the absence of a variable: to a reader, it only lacks its initializer.
func asUninitialized(err error) error {
	if errors.Is(err, status.NotFound) {
		return status.Errorf(status.FailedPrecondition, "cannot read the variable: %s", err.Error())
	}
	return err
}

func newReadVariables(n *kernel.Node) (kernel.Func, error) {
	dtypes := n.Outputs
	if len(dtypes) != len(n.Inputs) {
		return nil, args.Invalid("there are %d resources but %d dtypes", len(n.Inputs), len(dtypes))
	}
	return func(c *kernel.Call) error {
		for i, dtype := range dtypes {
			value, err := read(c, i, dtype)
			if err != nil {
				return asUninitialized(err)
			}
			if err := c.Set(i, value); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func isInitialized(c *kernel.Call) error {
	initialized := false
	if v, err := c.Var(0); err == nil {
		_, initialized = v.Spec()
	}
	return kernel.SetScalar(c, 0, initialized)
}

func variableShape(c *kernel.Call) error {
	v, err := c.Var(0)
	if err != nil {
		return err
	}
	value, err := v.Read(c)
	if err != nil {
		return err
	}
	return args.SetInts(c, 0, value.Dims(), value.Rank())
}

func newDestroyResource(n *kernel.Node) (kernel.Func, error) {
	mayBeMissing := n.Bool("ignore_lookup_error")
	return func(c *kernel.Call) error {
		h, err := c.Handle(0)
		// An anonymous resource goes when its last handle does.
		if err != nil || h.Object != nil || c.Delete(h) || mayBeMissing {
			return err
		}
		return status.Errorf(status.NotFound, "resource %s/%s does not exist", h.Container, h.Name)
	}, nil
}

// disableCopyOnRead only checks that the variable exists, since no read copies.
func disableCopyOnRead(c *kernel.Call) error {
	_, err := c.Var(0)
	return asUninitialized(err)
}
