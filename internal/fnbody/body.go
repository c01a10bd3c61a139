// Package fnbody turns a FunctionDef and the attribute values of one call into a flat, typed, ordered list of nodes.
// Running, inlining, differentiating and inferring shapes through a function all start from it.
package fnbody

import (
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// Library returns the function of the given name, or nil. A nil Library has no functions.
type Library func(name string) *tfpb.FunctionDef

// Signature resolves an op type: to a function of the library, or else to an op, or else to nothing.
func (lib Library) Signature(op string) (*tfpb.OpDef, *tfpb.FunctionDef) {
	if lib != nil {
		if fn := lib(op); fn != nil {
			return fn.GetSignature(), fn
		}
	}
	return opdef.Lookup(op), nil
}

// Body is an instantiated function. It shares memory with its FunctionDef, and is read-only.
type Body struct {
	Def   *tfpb.FunctionDef
	Attrs opdef.Attrs // the call's attributes, with the signature's defaults

	// Args has one entry a tensor: an argument that is a list has several.
	Args []Arg
	// Nodes is in topological order, but for the edges from NextIteration to Merge, which point forwards.
	Nodes []Node
	// Rets has one entry a tensor.
	Rets []Ref
	// ControlRets are the nodes that must run in every call, as positions in Nodes.
	ControlRets []int

	ArgTypes, RetTypes []tensor.DType
}

// Arg is one tensor that a function takes.
type Arg struct {
	Name  string // the name in the signature, followed by "_0", "_1" and so on within a list
	Def   *tfpb.OpDef_ArgDef
	Attrs opdef.Attrs // such as _output_shapes and _user_specified_name
}

// Node is one operation of a body.
type Node struct {
	Name, Op, Device string
	Source           *tfpb.NodeDef
	Def              *tfpb.OpDef
	Func             *tfpb.FunctionDef // not nil if the node calls a function by name
	Attrs            opdef.Attrs       // substituted and validated, with defaults

	Inputs     []Ref
	Control    []int // positions in Body.Nodes
	ArgControl []int // positions in Body.Args of the arguments that are control inputs

	InTypes, OutTypes []tensor.DType
}

// Ref is output Index of Body.Nodes[Node] or, if Node is ArgNode, Body.Args[Index].
type Ref struct{ Node, Index int }

// ArgNode is the Node of a Ref to an argument.
const ArgNode = -1

// IsArg reports whether r is an argument of the function.
func (r Ref) IsArg() bool { return r.Node == ArgNode }

// Name returns the function's name.
func (b *Body) Name() string { return b.Def.GetSignature().GetName() }

// Type returns the type of a tensor of the body.
func (b *Body) Type(r Ref) tensor.DType {
	if r.IsArg() {
		return b.ArgTypes[r.Index]
	}
	return b.Nodes[r.Node].OutTypes[r.Index]
}

// Key returns a string that is equal for two calls exactly when they instantiate the same body, for use in caches.
// Attributes that the function does not declare play no part.
func Key(fn *tfpb.FunctionDef, attrs opdef.Attrs) string {
	sig := fn.GetSignature()
	if len(sig.GetAttr()) == 0 {
		return sig.GetName()
	}
	declared := opdef.Attrs{}
	for _, attr := range sig.Attr {
		if v := attrs[attr.GetName()]; v != nil {
			declared[attr.Name] = v
		}
	}
	return sig.Name + "\x00" + opdef.Key(opdef.WithDefaults(sig, declared))
}
