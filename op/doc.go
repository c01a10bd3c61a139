// Package op builds graphs, with a typed constructor for every op.
//
// A constructor takes a [Scope], the op's inputs, its required attributes and then any optional ones, and returns its
// outputs. Names are those of TensorFlow's Go binding:
//
//	y := op.MatMul(s, a, b, op.MatMulTransposeA(true))
//
// Constructors return no error. The scope keeps the first, with the file and line that caused it; after that they add
// nothing and return zero values, so a program checks once, at [Scope.Finalize].
//
// [Const] takes Go values. [If], [Case], [While], [For] and [Function] take Go closures; the ops beneath them are
// [IfOp], [CaseOp], [WhileOp] and [ForOp].
package op

//go:generate go run ../internal/opgen
