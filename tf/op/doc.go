// Package op has the op constructors of TensorFlow's Go binding, for the graphs of package tf.
//
// Each adds one operation, named after its type, to a [Scope], so two of one type need scopes of their own. The first
// error is kept in the scope, and later constructors do nothing. Ops that take functions or references have no
// constructor here; Weft's own package op has them all.
package op

//go:generate go run ../../internal/opgen -binding
