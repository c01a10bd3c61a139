// Package caffe2pb holds Caffe2's wire messages: nets, plans, blobs and tensors.
//
// Field names and numbers are Caffe2's, so binary and text files are interchangeable with its own. The proto package is
// weft.caffe2, so a program can link other generated code for Caffe2 as well.
package caffe2pb

//go:generate go run -C ../generate . weft/caffe2/*.proto
