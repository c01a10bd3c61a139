package opdef

import (
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// MaxTensors is the most inputs, and the most outputs, that one operation may have.
const MaxTensors = 1 << 20

// IsList reports whether an argument stands for a list of tensors and not a single one.
func IsList(arg *tfpb.OpDef_ArgDef) bool {
	return arg.GetNumberAttr() != "" || arg.GetTypeListAttr() != ""
}

// ArgLen returns the number of tensors that an argument stands for, given an operation's attributes.
func ArgLen(arg *tfpb.OpDef_ArgDef, attrs Attrs) (int, error) {
	switch {
	case arg.GetNumberAttr() != "":
		v, err := argAttr(arg, attrs, arg.NumberAttr, "int")
		if err != nil {
			return 0, err
		}
		if n := v.GetI(); n < 0 || n > MaxTensors {
			return 0, status.Errorf(status.InvalidArgument,
				"attribute %q is %d, but the length of %q must be from 0 to %d", arg.NumberAttr, n, arg.Name, MaxTensors)
		}
		return int(v.GetI()), nil
	case arg.GetTypeListAttr() != "":
		v, err := argAttr(arg, attrs, arg.TypeListAttr, "list(type)")
		return len(v.GetList().GetType()), err
	}
	return 1, nil
}

// ArgRange returns the positions [start, end) of the named argument's tensors among those of args, which is a
// signature's InputArg or OutputArg.
func ArgRange(args []*tfpb.OpDef_ArgDef, attrs Attrs, name string) (start, end int, err error) {
	for _, arg := range args {
		n, err := ArgLen(arg, attrs)
		if err != nil {
			return 0, 0, err
		}
		if arg.GetName() == name {
			return start, start + n, nil
		}
		start += n
	}
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.GetName()
	}
	return 0, 0, status.Errorf(status.InvalidArgument, "no argument %q among %q", name, names)
}

// ArgTypes returns the type of each tensor of args, which is a signature's InputArg or OutputArg, given an operation's
// attributes with their defaults. Reference arguments have reference types.
func ArgTypes(args []*tfpb.OpDef_ArgDef, attrs Attrs) ([]tensor.DType, error) {
	types := make([]tensor.DType, 0, len(args))
	for _, arg := range args {
		n, err := ArgLen(arg, attrs)
		if err != nil {
			return nil, err
		}
		if len(types)+n > MaxTensors {
			return nil, status.Errorf(status.InvalidArgument, "more than %d inputs or outputs", MaxTensors)
		}
		each := arg.GetType()
		if arg.GetTypeAttr() != "" {
			v, err := argAttr(arg, attrs, arg.TypeAttr, "type")
			if err != nil {
				return nil, err
			}
			each = v.GetType()
		}
		list := attrs[arg.GetTypeListAttr()].GetList().GetType()
		for i := range n {
			if arg.GetNumberAttr() == "" && arg.GetTypeListAttr() != "" {
				each = list[i]
			}
			if !validDataType(each) {
				return nil, status.Errorf(status.InvalidArgument, "argument %q has no valid type", arg.GetName())
			}
			t := tensor.DType(each)
			if arg.GetIsRef() {
				t = t.Ref()
			}
			types = append(types, t)
		}
	}
	return types, nil
}

// Types returns the types of an operation's inputs and outputs, given its attributes with their defaults.
func Types(def *tfpb.OpDef, attrs Attrs) (in, out []tensor.DType, err error) {
	if in, err = ArgTypes(def.GetInputArg(), attrs); err != nil {
		return nil, nil, err
	}
	if out, err = ArgTypes(def.GetOutputArg(), attrs); err != nil {
		return nil, nil, err
	}
	return in, out, nil
}

// Accepts reports whether an input of type want can be connected to a tensor of type have: they are the same, or have
// is a reference to want.
func Accepts(want, have tensor.DType) bool { return want == have || want == have.Base() }

func argAttr(arg *tfpb.OpDef_ArgDef, attrs Attrs, name, kind string) (*tfpb.AttrValue, error) {
	v, ok := attrs[name]
	if !ok {
		return nil, status.Errorf(status.InvalidArgument, "attribute %q, which argument %q needs, is missing", name, arg.Name)
	}
	if err := CheckKind(v, kind); err != nil {
		return nil, status.Wrapf(err, "attribute %q", name)
	}
	return v, nil
}
