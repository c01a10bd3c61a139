package tf

import "github.com/weft/weft/status"

// LibraryHandler stands for a loaded library of ops.
type LibraryHandler struct{}

// LoadLibrary is Unimplemented. The libraries that TensorFlow loads are C++ code built against its internals.
func LoadLibrary(path string) (*LibraryHandler, error) {
	return nil, status.Errorf(status.Unimplemented,
		"could not load library %s: TensorFlow's op libraries cannot run on Weft; use package custom or plugin", path)
}
