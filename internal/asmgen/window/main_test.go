package main

import (
	"testing"

	"github.com/weft/weft/internal/asmgen/portable"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	if err := portable.Check("conv", "../../conv/window_routines", []portable.Routine{routine()}); err != nil {
		t.Error(err)
	}
}
