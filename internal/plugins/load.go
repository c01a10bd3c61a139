// Package plugins defines the ops of a shared library that is written against c/include/weft/plugin.h.
//
// It has no way of its own to open a library or to call into one, so that the C library can use cgo for those, and
// package plugin need not.
package plugins

import (
	"debug/elf"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/custom"
	"github.com/weft/weft/opdef"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

const (
	// Symbol is the variable that a plug-in defines.
	Symbol  = "weft_plugin"
	version = 1
)

// A Linker is the process's dynamic linker.
type Linker struct {
	// Open loads a library and returns the address of its [Symbol], or nil if it has none.
	Open func(path string) (unsafe.Pointer, error)
	// Call calls a C function that takes a pointer and returns an int32.
	Call func(function, argument unsafe.Pointer) int32
}

// cPlugin and cOp are WeftPlugin and WeftOp.
type cPlugin struct {
	version, numOps int32
	ops             *cOp
}

type cOp struct {
	name                   *byte
	inputs, outputs, attrs **byte
	stateful               int32
	shape, compute         unsafe.Pointer
}

var (
	loading sync.Mutex
	loaded  map[*cPlugin]*tfpb.OpList
)

// Load defines the ops of the library at path, unless it has been loaded before, and returns their signatures.
func (l Linker) Load(path string) (*tfpb.OpList, error) {
	ops, err := l.load(path)
	return proto.CloneOf(ops), status.Wrapf(err, "plug-in %q", path)
}

func (l Linker) load(path string) (*tfpb.OpList, error) {
	if needsTensorFlow(path) {
		return nil, status.Errorf(status.Unimplemented, "it is built on TensorFlow's own interfaces for ops, "+
			"which Weft does not have; write it against weft/plugin.h, or in Go with package custom")
	}
	loading.Lock()
	defer loading.Unlock()
	address, err := l.Open(path)
	plugin := (*cPlugin)(address)
	switch {
	case err != nil:
		return nil, status.Errorf(status.NotFound, "%w", err)
	case plugin == nil:
		return nil, invalid("it does not define %s; see weft/plugin.h", Symbol)
	case plugin.version != version:
		return nil, status.Errorf(status.FailedPrecondition, "its interface has version %d, not %d", plugin.version, version)
	case plugin.numOps < 0 || plugin.numOps > 0 && plugin.ops == nil:
		return nil, invalid("its list of ops is not valid")
	case loaded[plugin] != nil:
		return loaded[plugin], nil
	}
	ops, err := l.define(unsafe.Slice(plugin.ops, plugin.numOps))
	if err != nil {
		return nil, err
	}
	if loaded == nil {
		loaded = map[*cPlugin]*tfpb.OpList{}
	}
	loaded[plugin] = ops
	return ops, nil
}

// define checks all the ops before it defines any, since that cannot be undone.
func (l Linker) define(ops []cOp) (*tfpb.OpList, error) {
	list, definitions := new(tfpb.OpList), make([]custom.Op, len(ops))
	for i := range ops {
		c := &ops[i]
		spec := opdef.Spec{
			Name: goString(c.name), Stateful: c.stateful != 0,
			Inputs: goStrings(c.inputs), Outputs: goStrings(c.outputs), Attrs: goStrings(c.attrs),
		}
		def, err := spec.OpDef()
		if err == nil {
			err = checkOp(c, def, list)
		}
		if err != nil {
			return nil, status.Wrapf(err, "op %q", spec.Name)
		}
		o := &op{cOp: c, def: def, call: l.Call}
		list.Op, definitions[i] = append(list.Op, def), custom.Op{
			Name: spec.Name, Inputs: spec.Inputs, Outputs: spec.Outputs, Attrs: spec.Attrs, Stateful: spec.Stateful,
			Shape: o.inferShapes, New: o.newKernel,
		}
	}
	for _, definition := range definitions {
		if err := custom.Define(definition); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func checkOp(c *cOp, def *tfpb.OpDef, earlier *tfpb.OpList) error {
	if c.shape == nil || c.compute == nil {
		return invalid("it needs both a shape and a compute function")
	}
	namesake := func(other *tfpb.OpDef) bool { return other.GetName() == def.GetName() }
	if opdef.Lookup(def.GetName()) != nil || slices.ContainsFunc(earlier.GetOp(), namesake) {
		return status.Errorf(status.AlreadyExists, "the name is taken")
	}
	kinds := []string{"string", "int", "float", "bool", "type", "list(int)", "list(float)", "list(bool)", "list(type)"}
	for _, attr := range def.GetAttr() {
		if !slices.Contains(kinds, attr.GetType()) {
			return invalid("attribute %q is of kind %s; a plug-in can have %q", attr.GetName(), attr.GetType(), kinds)
		}
	}
	return nil
}

// needsTensorFlow reports whether a library calls TensorFlow's C++ or its C interface for kernels. Loading one would
// fail on a mangled symbol, or else pull in the real TensorFlow.
func needsTensorFlow(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false // The linker will say what is wrong.
	}
	defer f.Close()
	symbols, _ := f.DynamicSymbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		return s.Section == elf.SHN_UNDEF && (strings.HasPrefix(s.Name, "_ZN10tensorflow") ||
			s.Name == "TF_RegisterOpDefinition" || s.Name == "TF_RegisterKernelBuilder")
	})
}

// untilZero views the elements of a C array that come before its first zero.
func untilZero[T comparable](first *T) []T {
	var zero T
	n := 0
	for first != nil && unsafe.Slice(first, n+1)[n] != zero {
		n++
	}
	return unsafe.Slice(first, n)
}

func goString(s *byte) string { return string(untilZero(s)) }

func goStrings(list **byte) (all []string) {
	for _, s := range untilZero(list) {
		all = append(all, goString(s))
	}
	return all
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
