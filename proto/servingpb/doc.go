// Package servingpb holds the messages of TensorFlow Serving's protocols and configuration files.
//
// Field names and numbers are TensorFlow Serving's, so requests and files are interchangeable with its own. The proto
// package is weft.serving, so a program can link its generated code as well.
package servingpb

//go:generate go run -C ../generate . weft/serving/*.proto
