// Package onnx translates between ONNX models and Weft's graph.
//
// [LoadFile], [Load] and [Import] turn a model into a graph of TensorFlow's ops, which a session runs like any other.
// ONNX's names need not be valid names of operations, so a [Model] gives the tensor for each of its inputs and outputs.
//
// [Export] goes the other way, for graphs that do inference.
//
// A model is not trusted: it reads no file outside its own folder, and what it allocates counts against the process's
// memory budget.
package onnx
