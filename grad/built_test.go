package grad

import (
	"github.com/weft/weft/funcdef"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// A built case is one that Python cannot record. It is a function of a float64 [3,2].
type built struct {
	name string
	// holder is the op of the variable that holds the argument, if one does.
	holder string
	f      func(x expr) expr
}

type tensors = []graph.Tensor

// These are exported for the external tests, since package session imports this one.

// BuiltCases returns the cases.
var BuiltCases = builtCases

// Name returns the name of the case.
func (c built) Name() string { return c.name }

// Build returns the result, the tensor to differentiate by, and the operations that fill the variable from fed.
func (c built) Build(s *op.Scope, fed graph.Tensor) (y, x graph.Tensor, setup []*graph.Operation) {
	arg := builder{s}.wrap(fed)
	if c.holder != "" {
		arg = arg.b.op(c.holder, attrs{"dtype": fed.DType(), "shape": fed.Shape(), "shared_name": "x"})
		assign := map[string]string{"VarHandleOp": "AssignVariableOp", "VariableV2": "Assign"}[c.holder]
		setup = append(setup, arg.op(assign, arg.b.wrap(fed)).Op)
	}
	return c.f(arg).Tensor, arg.Tensor, setup
}

// Rules tells of each op in the table whether it has a rule, or is constant.
func Rules() map[string]bool {
	rules := map[string]bool{}
	for name, r := range builtInRules() {
		rules[name] = r != nil
	}
	return rules
}

var float64Type = attrs{"dtype": tensor.Float64}

func read(x expr) expr { return x.op("ReadVariableOp", float64Type) }

// inside returns x for use in the scope of a closure.
func (x expr) inside(s *op.Scope) expr { return builder{s}.wrap(x.Tensor) }

func repeat(count int, initial expr, step func(i, v expr) expr) expr {
	return initial.b.wrap(op.While(initial.b.s, tensors{initial.b.value(0).Tensor, initial.Tensor},
		func(s *op.Scope, v tensors) graph.Tensor { return builder{s}.wrap(v[0]).with("Less", count).Tensor },
		func(s *op.Scope, v tensors) tensors {
			vars := builder{s}.wrapAll(v)
			return tensors{vars[0].add(1).Tensor, step(vars[0], vars[1]).Tensor}
		})[1])
}

func either(pred expr, then, otherwise func(s *op.Scope) expr) expr {
	return pred.b.wrap(op.If(pred.b.s, pred.Tensor,
		func(s *op.Scope) tensors { return tensors{then(s).Tensor} },
		func(s *op.Scope) tensors { return tensors{otherwise(s).Tensor} })[0])
}

func function(x expr, name string, f func(x expr) expr) *tfpb.FunctionDef {
	return op.Function(x.b.s, name, []tensor.Spec{{DType: x.dtype()}}, func(s *op.Scope, args tensors) tensors {
		return tensors{f(builder{s}.wrap(args[0])).Tensor}
	})
}

func callFunction(x expr, fn *tfpb.FunctionDef) expr {
	return x.b.wrap(op.Call(x.b.s, fn, x.Tensor)[0])
}

func partitioned(x expr, fn *tfpb.FunctionDef) expr {
	return x.b.op("StatefulPartitionedCall", []expr{x},
		attrs{"f": funcdef.Ref(fn, nil), "Tout": []tensor.DType{tensor.Float64}})
}

func wave(x expr) expr { return x.op("Sin").mul(x) }

func switched(x expr, taken bool) expr {
	x = x.inside(x.b.s.WithSwitchMerge())
	return either(x.b.op("PlaceholderWithDefault", taken, attrs{"shape": tensor.ShapeOf()}),
		func(s *op.Scope) expr { return wave(x.inside(s)) }, func(s *op.Scope) expr { return x.inside(s).exp() })
}

func oldTensorArray(version string) func(x expr) expr {
	return func(x expr) expr {
		array := func() expr {
			return x.b.op("TensorArray"+version, 4, float64Type, attrs{"clear_after_read": false})
		}
		first, second, flow := array(), array(), x.b.value(float32(0))
		filled := first.op("TensorArrayWrite"+version, 2, x.sum(0),
			first.op("TensorArrayScatter"+version, []int{3, 0, 1}, x, flow))
		split := second.op("TensorArraySplit"+version, x, []int64{1, 0, 2, 0}, flow)
		return first.op("TensorArrayGather"+version, []int{1, 3, 0}, filled, float64Type).
			mul(first.op("TensorArrayRead"+version, 2, filled, float64Type)).
			mul(second.op("TensorArrayConcat"+version, split, float64Type))
	}
}

func builtCases() []built {
	const resource, ref = "VarHandleOp", "VariableV2"
	return []built{
		{"read", resource, func(x expr) expr { return read(x).mul(read(x.op("Identity"))) }},
		{"gather", resource, func(x expr) expr { return wave(x.op("ResourceGather", [][]int{{2, 0}, {2, 2}}, float64Type)) }},
		{"batch gather", resource, func(x expr) expr {
			return wave(x.op("ResourceGather", [][]int{{1, 1}, {0, 1}, {0, 0}}, float64Type, attrs{"batch_dims": 1}))
		}},
		{"gather nd", resource, func(x expr) expr {
			return wave(x.op("ResourceGatherNd", [][]int{{2, 0}, {2, 0}}, float64Type))
		}},
		{"variable in a loop", resource, func(x expr) expr {
			return repeat(3, read(x), func(i, v expr) expr {
				return wave(v).mul(x.inside(v.b.s).op("ResourceGather", i, float64Type))
			})
		}},
		{"variable in nested loops", resource, func(x expr) expr {
			return repeat(2, read(x), func(_, v expr) expr {
				return repeat(2, v, func(_, v expr) expr { return v.mul(read(x.inside(v.b.s))).op("Sin") })
			})
		}},
		{"variable in one branch", resource, func(x expr) expr {
			return repeat(2, read(x), func(i, v expr) expr {
				return either(i.with("Equal", 0), func(s *op.Scope) expr { return read(x.inside(s)).mul(v) },
					func(s *op.Scope) expr { return wave(v.inside(s)) })
			})
		}},
		{"variable in a call", resource, func(x expr) expr {
			return partitioned(x, function(x, "f", func(x expr) expr { return wave(read(x)) }))
		}},
		{"variable in a call by name", resource, func(x expr) expr {
			return callFunction(x, function(x, "f", func(x expr) expr { return wave(read(x)) }))
		}},
		{"reference", ref, func(x expr) expr {
			return x.mul(x.op("RefIdentity").op("DebugGradientRefIdentity")).gather(x.b.value(1))
		}},
		{"reference in a branch", ref, func(x expr) expr { return switched(x, true) }},
		{"merged reference", ref, func(x expr) expr {
			sides := x.op("RefSwitch", true)
			return wave(x.b.op("RefMerge", []expr{sides, sides.output(1)}))
		}},
		{"reference in a frame", ref, func(x expr) expr {
			return repeat(2, x.inside(x.b.s.WithSwitchMerge()).exp(), func(_, v expr) expr { return wave(v).mul(x) })
		}},
		{"variable in nested frames", resource, func(x expr) expr {
			return repeat(2, read(x.inside(x.b.s.WithSwitchMerge())), func(i, v expr) expr {
				return repeat(2, v, func(j, v expr) expr {
					return either(j.op("Equal", i), func(s *op.Scope) expr { return read(x.inside(s)).mul(v) },
						func(s *op.Scope) expr { return wave(v.inside(s)) })
				})
			})
		}},
		{"frame in a call", "", func(x expr) expr {
			return partitioned(x, function(x, "f", func(x expr) expr {
				return repeat(2, x.inside(x.b.s.WithSwitchMerge()), func(_, v expr) expr { return wave(v) })
			}))
		}},
		{"switch in a call", "", func(x expr) expr {
			return partitioned(x, function(x, "f", func(x expr) expr { return switched(x, true).mul(switched(x, false)) }))
		}},
		{"loop in a call by name", "", func(x expr) expr {
			return callFunction(x, function(x, "f", func(x expr) expr { return repeat(2, x, func(_, v expr) expr { return wave(v) }) }))
		}},
		{"gradient in a closure", "", func(x expr) expr {
			return repeat(2, x, func(_, v expr) expr {
				return v.b.wrap(Of(v.b.s, tensors{wave(v.mul(x)).Tensor}, tensors{x.Tensor})[0])
			})
		}},
		{"symbolic gradient of a function", "", func(x expr) expr {
			f := function(x, "f", func(x expr) expr { return repeat(2, x, func(_, v expr) expr { return wave(v) }) })
			return x.b.op("SymbolicGradient", []expr{x, x}, attrs{"f": funcdef.Ref(f, nil), "Tout": []tensor.DType{x.dtype()}})
		}},
		{"symbolic gradient of an op", "", func(x expr) expr {
			f := &tfpb.NameAttrList{Name: "Tanh", Attr: map[string]*tfpb.AttrValue{"T": x.Op.Attrs()["dtype"]}}
			return x.b.op("SymbolicGradient", []expr{x, x}, attrs{"f": f, "Tout": []tensor.DType{x.dtype()}})
		}},
		{"TopK", "", func(x expr) expr { return wave(x.op("TopK", attrs{"k": 1})) }},
		{"BatchNormWithGlobalNormalization", "", func(x expr) expr {
			v := x.sum(0)
			return x.reshape(1, 3, 1, 2).op("BatchNormWithGlobalNormalization", v, v.exp(), v, wave(v),
				attrs{"variance_epsilon": 0.125, "scale_after_normalization": true})
		}},
		{"TensorArray", "", oldTensorArray("")},
		{"TensorArrayV2", "", oldTensorArray("V2")},
	}
}
