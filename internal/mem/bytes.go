package mem

import "unsafe"

// Bytes returns n zero bytes that start on a multiple of [Alignment]. The caller has asked the budget.
func Bytes(n int) []byte {
	block := make([]byte, n+Alignment-1)
	return block[-uintptr(unsafe.Pointer(&block[0]))%Alignment:][:n:n]
}
