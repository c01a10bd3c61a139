// Command c is Weft as a C library with the interface of libtensorflow:
//
//	go build -buildmode=c-shared -o libweft.so ./c
//
// scripts/install_c.sh builds it under TensorFlow's file names, with the headers in include. See docs/c.md.
//
// Statuses, buffers, tensors, strings and eager tensor handles are written in C, so using them never enters Go. Every
// other object is a handle to a Go value, and its functions are thin wrappers over the public packages.
package main

// #cgo CFLAGS: -I${SRCDIR}/include
import "C"

func main() {}
