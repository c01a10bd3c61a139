// Package tensor holds values: [Dense] arrays of one [DType], and the partly known [Shape] of a graph's edges.
//
// A Dense is a header over a Go slice in row-major order. [FromSlice] and [Data] go between the two without copying
// and without reflection.
package tensor
