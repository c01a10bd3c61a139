// Package tfpb holds TensorFlow's wire messages: graphs, tensors, signatures, session settings, SavedModels,
// checkpoints, examples and summaries.
//
// Field names and numbers are TensorFlow's, so binary and text files are interchangeable with its own. The proto
// package is weft.tf, so a program can link TensorFlow's generated code as well.
package tfpb

//go:generate go run -C ../generate . weft/tf/*.proto
