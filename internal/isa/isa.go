// Package isa picks the instruction set that the assembly routines use. It is the only place that asks the processor.
//
// The environment variable WEFT_ISA (go, avx2, avx512 or neon) selects a lower level than the best one. A name that
// is unknown, or that this processor lacks, is ignored.
package isa

import (
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// A Level is a set of instructions that routines may assume.
type Level int32

// The levels. Every routine has a Go twin, so a package may treat a level for which it has no assembly as Go.
const (
	Go     Level = iota + 1 // no assembly
	AVX2                    // AVX, AVX2, FMA, BMI1 and BMI2
	AVX512                  // those, and AVX-512 F, DQ, BW and VL
	NEON                    // arm64's Advanced SIMD
)

// String returns the level's name in WEFT_ISA.
func (l Level) String() string {
	switch l {
	case AVX2:
		return "avx2"
	case AVX512:
		return "avx512"
	case NEON:
		return "neon"
	default:
		return "go"
	}
}

var current atomic.Int32

// Current returns the level in use. It costs one load.
func Current() Level {
	if l := current.Load(); l != 0 {
		return Level(l)
	}
	return detect()
}

func detect() Level {
	current.CompareAndSwap(0, int32(choose(Supported(), os.Getenv("WEFT_ISA"))))
	return Level(current.Load())
}

func choose(supported []Level, name string) Level {
	for _, l := range supported {
		if strings.EqualFold(l.String(), name) {
			return l
		}
	}
	return supported[len(supported)-1]
}

// Supported lists the levels that this processor and operating system can run, the best last.
func Supported() []Level {
	levels := []Level{Go}
	switch x := &cpu.X86; {
	case runtime.GOARCH == "arm64":
		// Go's arm64 port itself requires Advanced SIMD.
		levels = append(levels, NEON)
	case runtime.GOARCH == "amd64" && x.HasAVX && x.HasAVX2 && x.HasFMA && x.HasBMI1 && x.HasBMI2:
		levels = append(levels, AVX2)
		if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
			levels = append(levels, AVX512)
		}
	}
	return levels
}

// A Runner runs subtests, as *testing.T and *testing.B do.
type Runner[T any] interface {
	Run(name string, f func(T)) bool
}

// Each runs f as a subtest or sub-benchmark at every supported level. The level belongs to the process, so such tests
// must not be parallel, and must not carry packed data from one level to the next.
func Each[T Runner[T]](t T, f func(T)) {
	defer current.Store(int32(Current()))
	for _, l := range Supported() {
		current.Store(int32(l))
		t.Run(l.String(), f)
	}
}
