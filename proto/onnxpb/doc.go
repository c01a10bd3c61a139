// Package onnxpb holds ONNX's wire messages.
//
// Field names and numbers are ONNX's, so files are interchangeable with its own. The proto package is weft.onnx, so a
// program can link other generated code for ONNX as well.
package onnxpb

//go:generate go run -C ../generate . weft/onnx/*.proto
