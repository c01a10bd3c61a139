"""Linear algebra and Fourier transforms."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gradient_recorder import Recorder, raw, tf


def record(r: Recorder) -> None:
    for values in (r.real, r.complex):
        solvers(r, values)
        factors(r, values)
    transforms(r)


def solvers(r: Recorder, values: Callable[..., np.ndarray]) -> None:
    def regular(*batch: int) -> np.ndarray:
        return values(*batch, 3, 3) / 2 + 3 * np.eye(3)

    real = values == r.real  # TensorFlow's gradients of some complex ops lack conjugates.
    r.op("MatrixDeterminant", input=regular(2), python=real)
    r.op("LogMatrixDeterminant", input=regular(2), python=real)
    r.op("MatrixSquareRoot", input=regular(2), python=real)
    for adjoint in (False, True):
        r.op("MatrixInverse", input=regular(2), adjoint=adjoint)
        r.op("MatrixSolve", matrix=regular(2), rhs=values(2, 3, 2), adjoint=adjoint)
        for lower in (False, True):
            r.op("MatrixTriangularSolve", matrix=regular(2, 1), rhs=values(2, 3, 2), lower=lower, adjoint=adjoint)
            r.op(
                "BandedTriangularSolve", matrix=values(2, 4) / 2 + 3, rhs=values(2, 4, 2), lower=lower, adjoint=adjoint
            )
    r.op("BandedTriangularSolve", matrix=values(1, 3) + 3, rhs=values(3, 1), python=False)
    for rows, columns in ((4, 2), (2, 4)):
        r.op("MatrixSolveLs", matrix=values(2, rows, columns), rhs=values(2, rows, 2), l2_regularizer=0.1, python=real)
    r.op(
        "TridiagonalMatMul",
        superdiag=values(2, 1, 3),
        maindiag=values(2, 1, 3),
        subdiag=values(2, 1, 3),
        rhs=values(2, 3, 2),
    )
    r.op("TridiagonalSolve", diagonals=values(2, 3, 4) + np.array([[0], [6], [0]]), rhs=values(2, 4, 2), python=real)


def factors(r: Recorder, values: Callable[..., np.ndarray]) -> None:
    """Vectors are unique only up to a phase, so each case takes functions of them that do not depend on it."""

    def power(x: tf.Tensor) -> tf.Tensor:
        return x * tf.math.conj(x)

    def svd(x: tf.Tensor, full: bool) -> Any:
        s, u, v = raw.Svd(input=x, full_matrices=full)
        rank = min(x.shape[-2:])
        return s, power(u), power(v), tf.matmul(u[..., :rank], v[..., :rank], adjoint_b=True)

    def hermitian(x: tf.Tensor) -> Any:
        e, v = raw.SelfAdjointEigV2(input=x)
        return e, power(v)

    def general(x: tf.Tensor) -> Any:
        e, v = raw.Eig(input=x, Tout=tf.complex128)
        weights = tf.exp(e / 2)
        return tf.reduce_sum(weights, -1), tf.reduce_sum(power(v) * weights[..., None, :], -1)

    real = values == r.real
    r.case("Cholesky", lambda x: tf.linalg.cholesky(tf.matmul(x, x, adjoint_a=True)), values(2, 5, 3))
    for shape in ((2, 3, 3), (4, 2), (2, 4)):
        r.op("Qr", input=values(*shape), python=real)
        r.case("Svd", lambda x: svd(x, False), values(*shape), python=real)
        r.case("Svd", lambda x: raw.Svd(input=x, compute_uv=False)[0], values(*shape), python=real)
    r.op("Qr", input=values(3, 3), full_matrices=True, python=False)
    for shape in ((3, 2), (2, 3)):
        r.case("Svd", lambda x: svd(x, True), values(*shape), python=real)
    r.case("SelfAdjointEigV2", lambda x: hermitian(x + tf.linalg.adjoint(x)), values(2, 3, 3), python=real)
    r.case("SelfAdjointEigV2", lambda x: raw.SelfAdjointEigV2(input=x, compute_v=False)[0], values(3, 3), python=real)
    r.case("Eig", general, values(2, 3, 3))
    r.case(
        "Eig", lambda x: tf.reduce_sum(tf.exp(raw.Eig(input=x, Tout=tf.complex128, compute_v=False)[0])), values(3, 3)
    )


def transforms(r: Recorder) -> None:
    for rank, suffix in enumerate(("", "2D", "3D"), 1):
        sizes = [2, 3, 4][-rank:]
        r.op("FFT" + suffix, input=r.complex(2, *sizes))
        r.op("IFFT" + suffix, input=r.complex(*sizes))
        for length in (3, 4):
            lengths = [*sizes[:-1], length]
            same = rank < 3 and length == 4
            r.op("RFFT" + suffix, input=r.real(2, *sizes), fft_length=lengths, Tcomplex=tf.complex128, python=same)
            r.op(
                "IRFFT" + suffix, input=r.complex(2, *sizes[:-1], 3), fft_length=lengths, Treal=tf.float64, python=same
            )
