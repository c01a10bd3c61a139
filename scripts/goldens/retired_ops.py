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
