// Package grad differentiates graphs, built or imported, in reverse mode.
//
// [Of] adds the operations that compute gradients, and [Sparse] keeps those of gathered rows sparse. Gradients pass
// through function calls, If, Case, While, tensor lists and the control flow of TensorFlow 1, and are themselves
// differentiable. [Register] gives an op a gradient.
//
// Only floating-point and complex tensors, and the variables and lists that hold them, have gradients. That of a
// variable's handle is the gradient of its value. For a complex z = a + bi it is ∂/∂a + i·∂/∂b, as in TensorFlow.
//
// Differentiating a PartitionedCall, If, Case or While gives that operation further outputs, which carry the values
// that the gradient needs. Nothing in it runs twice, so random draws and effects are those of the forward pass.
// A loop of Enter, Merge and NextIteration is first rerouted through an equal While.
package grad
