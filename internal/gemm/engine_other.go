//go:build !amd64 && !arm64

package gemm

func nativeEngine(kind) *engine { return nil }
