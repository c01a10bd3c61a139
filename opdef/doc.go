// Package opdef knows the signature of every op that TensorFlow 2.19 registers, and what a signature means for one
// operation: which attributes are valid, their defaults, and the number and types of its inputs and outputs.
//
// Signatures and attribute values are shared between graphs, so treat every one that this package returns or is given
// as read-only.
package opdef
