package main

// #include "bridge.h"
import "C"

import "github.com/weft/weft/graph"

func operationText(op *C.TF_Operation, text func(*graph.Operation) string) *C.char {
	return shielded(func() *C.char { return ownerOf(op).cString(text(operationOf(op))) })
}

func consumerOf(input C.TF_Input) graph.Consumer {
	return graph.Consumer{Op: operationOf(input.oper), Index: int(input.index)}
}

//export TF_OperationName
func TF_OperationName(op *C.TF_Operation) *C.char { return operationText(op, (*graph.Operation).Name) }

//export TF_OperationOpType
func TF_OperationOpType(op *C.TF_Operation) *C.char {
	return operationText(op, (*graph.Operation).Type)
}

//export TF_OperationDevice
func TF_OperationDevice(op *C.TF_Operation) *C.char {
	return operationText(op, (*graph.Operation).Device)
}

//export TF_OperationToNodeDef
func TF_OperationToNodeDef(op *C.TF_Operation, out *C.TF_Buffer, st *C.TF_Status) {
	report(st, func() error { return serialize(out, operationOf(op).NodeDef()) })
}

//export TF_OperationNumOutputs
func TF_OperationNumOutputs(op *C.TF_Operation) C.int {
	return shielded(func() C.int { return C.int(operationOf(op).NumOutputs()) })
}

//export TF_OperationNumInputs
func TF_OperationNumInputs(op *C.TF_Operation) C.int {
	return shielded(func() C.int { return C.int(operationOf(op).NumInputs()) })
}

//export TF_OperationOutputType
func TF_OperationOutputType(output C.TF_Output) C.TF_DataType {
	return shielded(func() C.TF_DataType { return cDType(tensorOf(output).DType()) })
}

//export TF_OperationInputType
func TF_OperationInputType(input C.TF_Input) C.TF_DataType {
	return shielded(func() C.TF_DataType { return cDType(consumerOf(input).DType()) })
}

//export TF_OperationOutputListLength
func TF_OperationOutputListLength(op *C.TF_Operation, arg *C.char, st *C.TF_Status) C.int {
	return answer(st, -1, func() (C.int, error) {
		list, err := operationOf(op).OutputList(goString(arg))
		return C.int(len(list)), err
	})
}

//export TF_OperationInputListLength
func TF_OperationInputListLength(op *C.TF_Operation, arg *C.char, st *C.TF_Status) C.int {
	return answer(st, -1, func() (C.int, error) {
		list, err := operationOf(op).InputList(goString(arg))
		return C.int(len(list)), err
	})
}

//export TF_OperationInput
func TF_OperationInput(input C.TF_Input) C.TF_Output {
	return shielded(func() C.TF_Output { return ownerOf(input.oper).cOutput(consumerOf(input).Producer()) })
}

// list writes as many elements as there is room for, and returns how many there are in all.
func list[From, To any](to *To, room C.int, from []From, convert func(From) To) C.int {
	fill(to, room, from, convert)
	return C.int(len(from))
}

//export TF_OperationAllInputs
func TF_OperationAllInputs(op *C.TF_Operation, inputs *C.TF_Output, room C.int) {
	shielded(func() C.int { return fill(inputs, room, operationOf(op).Inputs(), ownerOf(op).cOutput) })
}

//export TF_OperationOutputConsumers
func TF_OperationOutputConsumers(output C.TF_Output, consumers *C.TF_Input, room C.int) C.int {
	return shielded(func() C.int {
		return list(consumers, room, tensorOf(output).Consumers(), func(c graph.Consumer) C.TF_Input {
			return C.TF_Input{oper: ownerOf(output.oper).cOperation(c.Op), index: C.int(c.Index)}
		})
	})
}

//export TF_OperationOutputNumConsumers
func TF_OperationOutputNumConsumers(output C.TF_Output) C.int {
	return TF_OperationOutputConsumers(output, nil, 0)
}

//export TF_OperationGetControlInputs
func TF_OperationGetControlInputs(op *C.TF_Operation, inputs **C.TF_Operation, room C.int) C.int {
	return shielded(func() C.int { return list(inputs, room, operationOf(op).ControlInputs(), ownerOf(op).cOperation) })
}

//export TF_OperationNumControlInputs
func TF_OperationNumControlInputs(op *C.TF_Operation) C.int {
	return TF_OperationGetControlInputs(op, nil, 0)
}

//export TF_OperationGetControlOutputs
func TF_OperationGetControlOutputs(op *C.TF_Operation, outputs **C.TF_Operation, room C.int) C.int {
	return shielded(func() C.int { return list(outputs, room, operationOf(op).ControlOutputs(), ownerOf(op).cOperation) })
}

//export TF_OperationNumControlOutputs
func TF_OperationNumControlOutputs(op *C.TF_Operation) C.int {
	return TF_OperationGetControlOutputs(op, nil, 0)
}
