// Package table is how a family of built-in kernels lists itself, and how one kernel runs another.
package table

import (
	"maps"
	"slices"

	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/tensor"
)

// A Table holds kernels by op. A Table from [Table.Where] adds to the same kernels, under constraints.
type Table struct {
	defs  map[string][]kernel.Def
	types []kernel.Constraint
}

// New returns an empty table.
func New() Table { return Table{defs: map[string][]kernel.Def{}} }

// Add lists a kernel. Of the kernels that match a node, the first added wins.
func (t Table) Add(op string, constructor kernel.Constructor, flags ...kernel.Flags) {
	def := kernel.Def{Op: op, Device: kernel.CPU, Types: t.types, New: constructor}
	for _, f := range flags {
		def.Flags |= f
	}
	t.defs[op] = append(t.defs[op], def)
}

// Where returns a view that adds kernels for just these dtypes of an attribute.
func (t Table) Where(attr string, allowed ...tensor.DType) Table {
	t.types = append(slices.Clip(t.types), kernel.Constraint{Attr: attr, Allowed: allowed})
	return t
}

// Of is [Table.Where] for the attribute "T" and the dtype of T.
func Of[T tensor.Element](t Table) Table { return t.Where("T", tensor.DTypeOf[T]()) }

// Plain makes a constructor of a kernel that has no attributes to read.
func Plain(f kernel.Func) kernel.Constructor {
	return func(*kernel.Node) (kernel.Func, error) { return f, nil }
}

// Ops returns the ops that have kernels, sorted.
func (t Table) Ops() []string { return slices.Sorted(maps.Keys(t.defs)) }

// Defs returns the kernels added for an op.
func (t Table) Defs(op string) []kernel.Def { return t.defs[op] }

// Find returns the kernel for a node. Where there is none for float16 or bfloat16, it adapts the one for float32,
// unless the op works on a variable or other resource.
func (t Table) Find(op string, attrs opdef.Attrs) (kernel.Def, bool) {
	defs := t.defs[op]
	if def, ok := first(defs, attrs); ok || len(defs) == 0 {
		return def, ok
	}
	if signature := opdef.Lookup(op); signature == nil || slices.ContainsFunc(signature.GetInputArg(), isState) {
		return kernel.Def{}, false
	}
	def, ok := first(defs, widenAttrs(attrs))
	if ok {
		def.New = Widen(def.New)
	}
	return def, ok
}

func first(defs []kernel.Def, attrs opdef.Attrs) (kernel.Def, bool) {
	for i := range defs {
		if defs[i].Matches(attrs) {
			return defs[i], true
		}
	}
	return kernel.Def{}, false
}

func isState(arg *tfpb.OpDef_ArgDef) bool {
	return arg.GetIsRef() || tensor.DType(arg.GetType()) == tensor.Resource
}
