package split

import (
	"maps"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
)

// functions answers what the functions of a library reach.
type functions struct {
	library *graph.Library
	devices map[string][]string // by function
}

// named returns the functions that an op with these attributes may call.
func (f *functions) named(op string, attrs opdef.Attrs) []string {
	var names []string
	for calls := []*tfpb.NameAttrList{{Name: op, Attr: attrs}}; len(calls) > 0; calls = calls[1:] {
		if name := calls[0].GetName(); f.library.Function(name) != nil {
			names = append(names, name)
		}
		for _, v := range calls[0].GetAttr() {
			if calls = append(calls, v.GetList().GetFunc()...); v.GetFunc() != nil {
				calls = append(calls, v.GetFunc())
			}
		}
	}
	return names
}

// closure returns, sorted, the given functions and all that they and their gradients may call.
func (f *functions) closure(names []string) []string {
	seen := map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		fn := f.library.Function(queue[0])
		if fn == nil || seen[queue[0]] {
			continue
		}
		seen[queue[0]], queue = true, append(queue, f.library.Gradient(queue[0]))
		for _, n := range fn.NodeDef {
			queue = append(queue, f.named(n.GetOp(), n.GetAttr())...)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// requests returns the devices that the operations of a function, and of those that it calls, ask for.
func (f *functions) requests(name string) []string {
	if list, ok := f.devices[name]; ok {
		return list
	}
	set := map[string]bool{}
	for _, callee := range f.closure([]string{name}) {
		for _, n := range f.library.Function(callee).NodeDef {
			set[n.GetDevice()] = true
		}
	}
	if f.devices == nil {
		f.devices = map[string][]string{}
	}
	f.devices[name] = slices.Collect(maps.Keys(set))
	return f.devices[name]
}

// libraryFor returns the part of the library that the named functions need.
func (f *functions) libraryFor(names []string) *tfpb.FunctionDefLibrary {
	library := new(tfpb.FunctionDefLibrary)
	for _, name := range f.closure(names) {
		library.Function = append(library.Function, f.library.Function(name))
		if gradient := f.library.Gradient(name); gradient != "" {
			library.Gradient = append(library.Gradient, &tfpb.GradientDef{FunctionName: name, GradientFunc: gradient})
		}
	}
	return library
}
