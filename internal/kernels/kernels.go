// Package kernels finds the kernel for a node among the families of built-in ones and those that users registered.
package kernels

import (
	"slices"

	"github.com/weft/weft/internal/kernels/array"
	"github.com/weft/weft/internal/kernels/fused"
	"github.com/weft/weft/internal/kernels/image"
	"github.com/weft/weft/internal/kernels/linalg"
	"github.com/weft/weft/internal/kernels/math"
	"github.com/weft/weft/internal/kernels/nn"
	"github.com/weft/weft/internal/kernels/parsing"
	"github.com/weft/weft/internal/kernels/quantization"
	"github.com/weft/weft/internal/kernels/random"
	"github.com/weft/weft/internal/kernels/signal"
	"github.com/weft/weft/internal/kernels/sparse"
	"github.com/weft/weft/internal/kernels/state"
	"github.com/weft/weft/internal/kernels/storage"
	"github.com/weft/weft/internal/kernels/strings"
	"github.com/weft/weft/internal/kernels/structures"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/opdef"
)

// families lists the common ones first, because a family's table is built when a search first reaches it.
func families() []func() table.Table {
	return []func() table.Table{
		array.Kernels, math.Kernels, nn.Kernels, fused.Kernels, state.Kernels, structures.Kernels, storage.Kernels,
		strings.Kernels, parsing.Kernels, sparse.Kernels, random.Kernels, image.Kernels, signal.Kernels,
		linalg.Kernels, quantization.Kernels,
	}
}

// Find returns the kernel for a node on a type of device.
func Find(op, deviceType string, attrs opdef.Attrs) (kernel.Def, bool) {
	for _, def := range slices.Backward(kernel.Registered()) {
		if def.Op == op && def.Device == deviceType && def.Matches(attrs) {
			return def, true
		}
	}
	if deviceType == kernel.CPU {
		for _, family := range families() {
			if def, ok := family().Find(op, attrs); ok {
				return def, true
			}
		}
	}
	return kernel.Def{}, false
}

// Has reports whether an op has a kernel for any dtype or device.
func Has(op string) bool {
	return slices.ContainsFunc(families(), func(family func() table.Table) bool { return family().Defs(op) != nil }) ||
		slices.ContainsFunc(kernel.Registered(), func(def kernel.Def) bool { return def.Op == op })
}

// All returns every kernel, built in or registered, without the adaptations to float16 and bfloat16 that [Find] makes.
func All() []kernel.Def {
	var defs []kernel.Def
	for _, family := range families() {
		for _, op := range family().Ops() {
			defs = append(defs, family().Defs(op)...)
		}
	}
	return append(defs, kernel.Registered()...)
}
