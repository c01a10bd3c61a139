"""Goldens for ops that TensorFlow runs only in graphs from old producers."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder


def retired(r: Recorder, op: str, make: Any = None, **arguments: Any) -> None:
    """Records one call of op, or the steps that make returns, in a graph of producer 1."""

    def build() -> list[Any]:
        tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": 1}))
        return list(make()) if make else [getattr(tf.raw_ops, op)(**arguments)]

    r.graph(op, build)


def tagged_state() -> list[Any]:
    handle = tf.raw_ops.VarHandleOp(dtype=tf.int64, shape=[4], shared_name="state")
    draw = tf.raw_ops.StatefulStandardNormal(resource=handle, shape=[3])
    return [tf.raw_ops.AssignVariableOp(resource=handle, value=np.array([1, 7, 8, 9])), draw, draw]


def first_tensor_arrays() -> list[Any]:
    raw, steps = tf.raw_ops, []
    value, f32 = tf.constant([[1.0, 2.0], [3.0, 4.0]]), {"dtype": tf.float32}
    for fill in (
        lambda **at: raw.TensorArrayUnpack(value=value, **at),
        lambda **at: raw.TensorArrayScatter(indices=[1, 0], value=value, **at),
        lambda **at: raw.TensorArraySplit(value=value, lengths=[1, 1], **at),
    ):
        handle = raw.TensorArray(size=2, clear_after_read=False, **f32)
        at = {"handle": handle, "flow_in": fill(handle=handle, flow_in=0.0)}
        reads = [raw.TensorArrayPack(**at, **f32), raw.TensorArrayGather(indices=[1], **at, **f32)]
        reads += [*raw.TensorArrayConcat(**at, **f32), raw.TensorArraySize(**at)]
        with tf.control_dependencies(reads):
            steps.append([*reads, raw.TensorArrayClose(handle=handle)])
    handle = raw.TensorArray(size=1, **f32)
    flow = raw.TensorArrayWrite(handle=handle, index=0, value=value, flow_in=0.0)
    gradient = raw.TensorArrayGrad(handle=handle, flow_in=flow, source="g")
    return [*steps, raw.TensorArrayRead(handle=gradient, index=0, flow_in=flow, **f32)]


def anonymous_vector_table() -> list[Any]:
    table = tf.raw_ops.AnonymousMutableHashTableOfTensors(key_dtype=tf.int32, value_dtype=tf.float32, value_shape=[2])
    with tf.control_dependencies([tf.raw_ops.LookupTableInsertV2(table_handle=table, keys=[3], values=[[1.0, 2.0]])]):
        return [tf.raw_ops.LookupTableFindV2(table_handle=table, keys=[3, 4], default_value=[0.0, 9.0])]


def record(r: Recorder) -> None:
    a, b = r.floats(2, 3, 3) + 4 * np.eye(3, dtype=np.float32), r.floats(2, 3, 2)
    for op in ("Cholesky", "MatrixDeterminant", "MatrixInverse", "SelfAdjointEig", "SelfAdjointEigV2", "Svd"):
        retired(r, "Batch" + op, input=a)
    retired(r, "SelfAdjointEig", input=a[0])
    retired(r, "MatrixExponential", input=a)
    retired(r, "BatchCholeskyGrad", l=a, grad=r.floats(2, 3, 3))
    retired(r, "BatchMatrixSolve", matrix=a, rhs=b)
    retired(r, "BatchMatrixTriangularSolve", matrix=a, rhs=b)
    retired(r, "BatchMatrixSolveLs", matrix=a, rhs=b, l2_regularizer=0.1)
    retired(r, "AdjustContrast", images=r.ints(0, 99, 2, 2, 3), contrast_factor=2.0, min_value=0.0, max_value=99.0)
    retired(r, "RandomCrop", image=r.floats(6, 9, 2), size=np.array([2, 3]), seed=1)
    retired(r, "RandomPoisson", shape=[4], rate=[2.0, 30.0], seed=1)
    retired(r, "StatefulStandardNormal", tagged_state)
    for op in ("Diag", "DiagPart"):
        retired(r, "BatchMatrix" + op, **{"diagonal" if op == "Diag" else "input": a})
    retired(r, "BatchMatrixSetDiag", input=a, diagonal=r.floats(2, 3))
    retired(r, "BatchMatrixBandPart", input=a, num_lower=0, num_upper=1)
    retired(r, "QuantizeAndDequantize", input=a)
    x, w, dy = r.floats(1, 3, 3, 3, 2), r.floats(2, 2, 2, 2, 3), r.floats(1, 2, 2, 2, 3)
    for op in ("Conv3DBackpropInput", "Conv3DBackpropFilter"):
        retired(r, op, input=x, filter=w, out_backprop=dy, strides=[1] * 5, padding="VALID")
    for make in (first_tensor_arrays, anonymous_vector_table):
        retired(r, make.__name__, make)
