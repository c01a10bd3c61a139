package main

import (
	"testing"

	"github.com/weft/weft/internal/asmgen/portable"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	if err := portable.Check("vec", "../../vec/routines", routines()); err != nil {
		t.Error(err)
	}
}
