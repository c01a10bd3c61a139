package gemm

import (
	"unsafe"

	"github.com/weft/weft/internal/isa"
)

var (
	packerAVX512 = floatPacker{16, packAVX512, transposeAVX512}
	packerAVX2   = floatPacker{8, packAVX2, transposeAVX2}

	engineAVX512 = engine{
		kernels: &kernelsAVX512, kind: kindFloat32, size: 4, lanes: 16, depth: 512, blockBytes: 400 << 10, speed: 90,
		pack: func(dst unsafe.Pointer, src block) { packerAVX512.pack(dst, src) }, dots: dotsAVX512,
	}
	engineAVX2 = engine{
		kernels: &kernelsAVX2, kind: kindFloat32, size: 4, lanes: 8, depth: 384, blockBytes: 200 << 10, speed: 45,
		pack: func(dst unsafe.Pointer, src block) { packerAVX2.pack(dst, src) }, dots: dotsAVX2,
	}
	engineAVX2Double = engine{
		kernels: &kernelsAVX2Double, kind: kindFloat64, size: 8, lanes: 4, depth: 256, blockBytes: 200 << 10, speed: 20,
		pack: packPortable[float64],
	}
)

func nativeEngine(k kind) *engine {
	switch level := isa.Current(); {
	case level == isa.Go:
		return nil
	case k == kindFloat32 && level == isa.AVX512:
		return &engineAVX512
	case k == kindFloat32:
		return &engineAVX2
	case k == kindFloat64:
		return &engineAVX2Double
	}
	return nil
}
