// Package apidefpb holds TensorFlow's ApiDef message, which tells generators of language bindings how to present an op.
package apidefpb

//go:generate go run -C ../generate . weft/apidef/*.proto
