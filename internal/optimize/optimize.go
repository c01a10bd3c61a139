// Package optimize rewrites a module into one that gives the same results, up to rounding, sooner.
package optimize

import (
	"context"

	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/tensor"
)

// Options say what the passes may assume, and which to leave out.
type Options struct {
	// Shapes holds for the main graph's arguments in every run.
	Shapes []tensor.Shape
	// Variable returns the value that a variable will have in every run, or nil. It may be nil itself.
	Variable func(invoke.Name) *tensor.Dense
	Skip     []string
}

// Run applies the passes to m.
func Run(ctx context.Context, m *ir.Module, options Options) error { return nil }

// Names lists the passes.
func Names() []string { return nil }
