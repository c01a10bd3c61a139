// Package caffe2 runs Caffe2's nets and plans.
//
// A [Workspace] holds named blobs, and nets that read and overwrite them. A [Predictor] is for inference: it keeps only
// a net's outputs and treats its weights as constants, which lets the optimiser fuse layers. [Import] gives a net as a
// graph, and [ExportONNX] as an ONNX model.
//
// Caffe2 has no executor here. A net is translated to a graph for the dtypes and shapes that its inputs have, and runs
// in a session. The graphs for recent shapes are kept. Device options and a net's type are ignored: everything runs on
// the CPU, with the results that running the operators in order gives.
package caffe2
