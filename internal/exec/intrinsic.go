package exec

import (
	"slices"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/unfuse"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// intrinsics lists the ops that the engine runs without a kernel.
var intrinsics = [...]string{
	"BatchFunction", "Case", "Const", "ControlTrigger", "Enter", "Exit", "For", "HostConst", "Identity",
	"IdentityN", "If", "LoopCond", "Merge", "NextIteration", "NoOp", "PartitionedCall", "Placeholder", "PlaceholderV2",
	"PlaceholderWithDefault", "Recv", "RefEnter", "RefExit", "RefIdentity", "RefMerge", "RefNextIteration",
	"RefSelect", "RefSwitch", "RemoteCall", "Send", "StatefulPartitionedCall", "StatelessCase", "StatelessIf",
	"StatelessWhile", "Switch", "SymbolicGradient", "While", "_HostRecv", "_HostSend", "_If", "_Recv", "_Send",
	"_SwitchN", "_While",
}

// Kernels returns a definition, without a constructor, for each op that the engine runs itself.
func Kernels() []kernel.Def {
	var defs []kernel.Def
	for _, op := range slices.Concat(intrinsics[:], unfuse.Ops[:]) {
		defs = append(defs, kernel.Def{Op: op, Device: kernel.CPU})
	}
	return defs
}

// intrinsic returns the engine's own kernel for a node, or nil.
func intrinsic(n *ir.Node) kernel.Func {
	switch n.Op {
	case "NoOp", "Identity", "IdentityN", "RefIdentity", "PlaceholderWithDefault", "LoopCond":
		return forward
	case "RefSelect":
		return selectRef
	case ir.Deref:
		return deref
	case "Placeholder", "PlaceholderV2":
		spec := tensor.Spec{DType: n.Out[0], Shape: n.Attrs.Shape("shape")}
		return func(*kernel.Call) error {
			return status.Errorf(status.InvalidArgument, "the placeholder must be fed a value of %v", spec)
		}
	}
	return nil
}

func forward(c *kernel.Call) error {
	s := table.State(c)
	for o, out := range s.Outs {
		invoke.Share(out, s.Ins[o])
	}
	return nil
}

func deref(c *kernel.Call) error {
	s := table.State(c)
	if err := s.Run.Deref(s.Outs[0], s.Ins[0]); err != nil {
		return err
	}
	if have, want := s.Outs[0].DType(), s.Info.Outputs[0]; have != want {
		return status.Errorf(status.InvalidArgument, "the variable holds %v, not %v", have, want)
	}
	return nil
}

func selectRef(c *kernel.Call) error {
	i, err := index(c.In(0))
	if err != nil {
		return err
	}
	if i < 0 || i >= c.NumIn()-1 {
		return status.Errorf(status.InvalidArgument, "index %d is not in [0, %d)", i, c.NumIn()-1)
	}
	return c.Set(0, c.In(i+1))
}

// index reads an int32 scalar.
func index(t *tensor.Dense) (int, error) {
	if t.Rank() != 0 {
		return 0, status.Errorf(status.InvalidArgument, "the index must be a scalar, but has shape %v", t.Shape())
	}
	return int(tensor.MustData[int32](t)[0]), nil
}
