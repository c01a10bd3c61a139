//go:build !amd64

package gemm

func nativeEngine(kind) *engine { return nil }
