"""Goldens for Einsum and for the solvers, decompositions and functions of matrices."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

FIELDS = (np.float32, np.float64, np.complex64, np.complex128)


def adjoint(a: np.ndarray) -> np.ndarray:
    return np.conj(np.swapaxes(a, -1, -2))


def einsum(r: Recorder) -> None:
    for equation, *shapes in [
        ("abc,cde->abde", (2, 3, 4), (4, 2, 3)),
        ("aecd,abcd->acbe", (2, 3, 2, 4), (2, 5, 2, 4)),
        ("acbe,aecd->abcd", (2, 2, 5, 3), (2, 3, 2, 4)),
        ("...ij,...jk->...ki", (2, 1, 2, 3), (3, 3, 2)),
        ("iij,kl->ilj", (2, 2, 3), (2, 2)),
        ("ij,jk->ik", (2, 0), (0, 3)),
        ("ijk->ki", (2, 3, 2)),
        ("i->ii", (3,)),
        ("ij,jk->ik", (2, 1), (3, 3)),
        ("...i->i", (2, 3)),
    ]:
        r.op("Einsum", inputs=[r.floats(*shape) for shape in shapes], equation=equation, known=False)
    for dtype in (np.float16, np.float64, np.complex64, np.complex128, np.int32, np.int64):
        r.op("Einsum", inputs=[(3 * r.floats(2, 3)).astype(dtype) for _ in range(2)], equation="ij,kj->ki")


def solvers(r: Recorder, dtype: Any) -> None:
    floats = partial(r.floats, dtype=dtype)
    a, b = floats(2, 3, 3) + 3 * np.eye(3, dtype=dtype), floats(2, 3, 2)
    r.op("Cholesky", input=np.stack([a[0] @ adjoint(a[0]), -np.eye(3, dtype=dtype)]))
    for op in ("MatrixDeterminant", "LogMatrixDeterminant", "Lu", "MatrixSquareRoot"):
        r.op(op, input=a)
    for flag in (False, True):
        r.op("MatrixInverse", input=a, adjoint=flag)
        r.op("MatrixSolve", matrix=a, rhs=b, adjoint=flag)
        r.op("TridiagonalSolve", diagonals=floats(3, 4), rhs=floats(4, 2), partial_pivoting=flag)
        for shape in ((4, 2), (2, 4)):
            r.op("MatrixSolveLs", matrix=floats(*shape), rhs=floats(shape[0], 2), l2_regularizer=0.5, fast=flag)
        for lower in (False, True):
            r.op("MatrixTriangularSolve", matrix=a[0], rhs=b, lower=lower, adjoint=flag)
            r.op("BandedTriangularSolve", matrix=floats(2, 3), rhs=b, lower=lower, adjoint=flag)
    r.op("TridiagonalMatMul", superdiag=floats(1, 3), maindiag=floats(1, 3), subdiag=floats(1, 3), rhs=b[0])


def magnitudes(r: Recorder, op: str, matrix: np.ndarray, **attributes: Any) -> None:
    r.graph(op, lambda: [[tf.abs(factor) for factor in getattr(tf.raw_ops, op)(input=r.feed(matrix), **attributes)]])


def decompositions(r: Recorder, dtype: Any) -> None:
    floats = partial(r.floats, dtype=dtype)
    for shape, full in (((4, 2), True), ((2, 4), False), ((3, 3), False)):
        r.op("Qr", input=floats(*shape), full_matrices=full)
        if np.issubdtype(dtype, np.floating):
            r.op("Svd", input=floats(*shape), full_matrices=full)
        else:  # The phases of the vectors depend on rounding errors.
            magnitudes(r, "Svd", floats(*shape), full_matrices=full)
    r.op("SelfAdjointEigV2", input=floats(4, 4))
    if np.issubdtype(dtype, np.complexfloating):
        r.op("Eig", input=floats(3, 3), Tout=dtype)
        r.op("MatrixLogarithm", input=floats(3, 3))
    else:
        magnitudes(r, "Eig", np.triu(floats(3, 3), 1) + np.diag(np.arange(3, dtype=dtype)), Tout=np.result_type(dtype, 1j))
        r.op("CholeskyGrad", l=floats(3, 3) + 3 * np.eye(3, dtype=dtype), grad=floats(3, 3))


def edges(r: Recorder) -> None:
    singular, rhs = np.array([[1, 2], [2, 4]], np.float64), np.ones((2, 1))
    with_nan, with_inf = np.array([[1, np.nan], [np.nan, 1]]), np.array([[np.inf, 1], [1, 1]])
    for op in ("Cholesky", "MatrixInverse", "MatrixDeterminant", "LogMatrixDeterminant", "Lu", "SelfAdjointEigV2", "Svd", "Qr"):
        for matrix in (np.zeros((2, 0, 0)), np.zeros((2, 2)), np.zeros(3), np.eye(2, 3)):
            r.op(op, input=matrix, known=False)
    for op in ("MatrixInverse", "MatrixDeterminant", "LogMatrixDeterminant", "Svd"):
        r.op(op, input=with_nan)
        r.op(op, input=with_inf)
    r.op("SelfAdjointEigV2", input=with_nan)
    r.op("Svd", input=np.zeros((2, 0)), full_matrices=True)
    r.op("MatrixSquareRoot", input=-np.eye(2))
    r.op("MatrixSolve", matrix=singular, rhs=rhs)
    r.op("MatrixSolve", matrix=np.eye(2)[None], rhs=rhs, known=False)
    r.op("MatrixTriangularSolve", matrix=np.tril(singular - 1), rhs=rhs)
    r.op("BandedTriangularSolve", matrix=singular - 1, rhs=rhs)
    r.op("BandedTriangularSolve", matrix=np.ones((3, 2)), rhs=rhs, known=False)
    r.op("TridiagonalSolve", diagonals=np.ones((3, 2)), rhs=rhs)
    r.op("TridiagonalSolve", diagonals=np.ones((3, 2)), rhs=rhs, partial_pivoting=False)
    r.op("TridiagonalSolve", diagonals=np.ones((3, 2)), rhs=rhs, perturb_singular=True)
    for fast in (False, True):
        r.op("MatrixSolveLs", matrix=np.array([[1.0, 0], [2, 0]]), rhs=rhs, l2_regularizer=0.0, fast=fast)
        r.op("MatrixSolveLs", matrix=np.zeros((0, 2)), rhs=rhs[:0], l2_regularizer=0.0, fast=fast)


def record(r: Recorder) -> None:
    einsum(r)
    for dtype in (np.float32, np.complex128):
        solvers(r, dtype)
    for dtype in FIELDS:
        decompositions(r, dtype)
    edges(r)
