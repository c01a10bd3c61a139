//go:build amd64 || arm64

package par

// pause tells the processor that the caller is spinning, which frees the core for its other hardware thread.
func pause()
