// Command vec generates the assembly of package internal/vec.
package main

import (
	"log"
	"slices"

	"github.com/weft/weft/internal/asmgen/portable"
)

// V is a group of vectors.
type V = portable.V

// A gen records a routine; its methods are the functions that routines share.
type gen struct{ *portable.Func }

func body(record func(gen)) func(*portable.Func) {
	return func(f *portable.Func) { record(gen{f}) }
}

func routines() []portable.Routine {
	return slices.Concat(elementwise(), reductions(), normalizations(), movements(), masks())
}

func main() {
	if err := portable.Write("vec", "../vec/routines", routines()); err != nil {
		log.Fatal(err)
	}
}
