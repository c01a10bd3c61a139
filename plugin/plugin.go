// Package plugin loads ops from shared libraries that are written in C against c/include/weft/plugin.h.
//
// It needs no cgo, but a program that imports it is linked dynamically; ops written in Go, with package custom, keep
// it static. It works on Linux and macOS, on amd64 and arm64.
package plugin

import "github.com/weft/weft/proto/tfpb"

// Load adds a library's ops to the process, and returns their signatures. Loading the same library again only returns
// them. The library's code runs with all the rights of the program.
//
// A library that cannot be opened is NotFound, one that is no plug-in InvalidArgument, and one built for TensorFlow's
// C++ Unimplemented. If an op's name is taken, it is AlreadyExists and none of the ops is added.
func Load(path string) (*tfpb.OpList, error) { return load(path) }
