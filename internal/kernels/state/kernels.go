// Package state holds the kernels that create, read and update variables: assignments, scatters and optimisers, each
// for TensorFlow 1's ref variables and for resource variables. Mutexes and session handles are here too.
package state

import (
	"sync"

	"github.com/weft/weft/internal/closures"
	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	t.Add("VarHandleOp", newVarHandle)
	t.Add("_VarHandlesOp", newVarHandles)
	t.Add("Variable", newRefVariable)
	t.Add("VariableV2", newRefVariable)
	t.Add("TemporaryVariable", newTemporaryVariable)
	t.Add("DestroyTemporaryVariable", newDestroyTemporaryVariable)
	t.Add("ReadVariableOp", newReadVariables)
	t.Add("_ReadVariablesOp", newReadVariables)
	t.Add("VarIsInitializedOp", table.Plain(isInitialized))
	t.Add("IsVariableInitialized", table.Plain(isInitialized))
	t.Add("VariableShape", table.Plain(variableShape))
	t.Add("DestroyResourceOp", newDestroyResource)
	t.Add("DisableCopyOnRead", table.Plain(disableCopyOnRead))

	t.Add("Assign", newAssign)
	t.Add("AssignVariableOp", newAssign)
	t.Where("T", numbers()...).Add("AssignAdd", newAccumulate(false))
	t.Where("T", numbers()...).Add("AssignSub", newAccumulate(true))
	t.Where("dtype", numbers()...).Add("AssignAddVariableOp", newAccumulate(false))
	t.Where("dtype", numbers()...).Add("AssignSubVariableOp", newAccumulate(true))
	for _, op := range []string{"CountUpTo", "ResourceCountUpTo"} {
		table.Of[int32](t).Add(op, newCountUpTo[int32])
		table.Of[int64](t).Add(op, newCountUpTo[int64])
	}

	t.Add("MutexV2", newMutex)
	t.Add("MutexLock", table.Plain(mutexLock), kernel.Blocking)
	t.Add("ConsumeMutexLock", table.Plain(consumeMutexLock))
	t.Add("GetSessionHandle", newGetSessionHandle)
	t.Add("GetSessionHandleV2", newGetSessionHandle)
	t.Add("GetSessionTensor", table.Plain(getSessionTensor))
	t.Add("DeleteSessionTensor", table.Plain(deleteSessionTensor))

	addScatters(t)
	addOptimizers(t)
	t.Add("PyFunc", closures.Kernel)
	t.Add("PyFuncStateless", closures.Kernel, kernel.NoFold)
	return t
})

func numbers() []tensor.DType {
	return []tensor.DType{
		tensor.Float32, tensor.Float64, tensor.Float16, tensor.BFloat16, tensor.Complex64, tensor.Complex128,
		tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64, tensor.Uint8, tensor.Uint16, tensor.Uint32, tensor.Uint64,
	}
}
