// Package clusterpb holds the messages of TensorFlow's master and worker services, with TensorFlow's field names and
// numbers. It leaves out the calls for collective ops and profiling, and links no RPC library.
package clusterpb

//go:generate go run -C ../generate . weft/cluster/*.proto
