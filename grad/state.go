package grad

func addState(t table) {
	t.constant(`Assign AssignAdd AssignSub ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterNdUpdate ScatterNdAdd
		ScatterNdSub LookupTableFind LookupTableFindV2 QueueDequeue QueueDequeueMany QueueDequeueUpTo StackPush StackPop
		GetSessionHandle GetSessionHandleV2 GetSessionTensor PyFunc PyFuncStateless SdcaOptimizer SdcaOptimizerV2
		LoadAndRemapMatrix`)
}
