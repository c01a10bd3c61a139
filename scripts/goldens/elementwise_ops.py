"""Goldens of the element-wise math ops: ordinary values, edge values, each class of dtype and bad shapes."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

BFLOAT16 = tf.bfloat16.as_numpy_dtype
EDGES = [0.0, -0.0, 0.5, -1.0, 1.0, 2.5, -3.5, 1e-10, 30.0, -30.0, np.inf, -np.inf, np.nan]
# Both sides of the branch cuts along each axis, and very small and large numbers.
COMPLEX_EDGES = [2 + 1e-9j, 2 - 1e-9j, -2 + 1e-9j, -2 - 1e-9j, 1e-9 + 2j, -1e-9 + 2j, 1e-9 - 2j, 1e-8 + 1e-8j, 5 - 9j]
ANALYTIC = (
    "Neg", "Sign", "Square", "Sqrt", "Rsqrt", "Inv", "Reciprocal", "Exp", "Expm1", "Log", "Log1p", "Sigmoid",
    "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh",
)  # fmt: skip
REAL = ("Abs", "Floor", "Ceil", "Round", "Rint", "Erf", "Erfc", "IsNan", "IsInf", "IsFinite")
ARITHMETIC = ("Add", "AddV2", "Sub", "Mul", "Div", "SquaredDifference", "Equal", "NotEqual")
ORDERED = ("Maximum", "Minimum", "Less", "LessEqual", "Greater", "GreaterEqual")
ROUNDING = ("FloorDiv", "TruncateDiv", "FloorMod", "Mod", "TruncateMod")
FIELD = ("RealDiv", "DivNoNan", "MulNoNan", "Xdivy", "Xlogy", "Xlog1py", "Pow")
BITWISE = ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift")
GRADIENTS = ("TanhGrad", "SigmoidGrad", "SqrtGrad", "RsqrtGrad", "InvGrad", "ReciprocalGrad")


def unary(r: Recorder) -> None:
    for op in ANALYTIC + REAL:
        for dtype in np.float32, np.float64:
            r.op(op, x=np.array(EDGES, dtype))
    for op in ANALYTIC:
        r.op(op, x=np.array(COMPLEX_EDGES, np.complex128))
        r.op(op, x=r.floats(3, dtype=np.complex64))
    for op in "Abs", "Neg", "Sign", "Square", "Invert", "PopulationCount":
        r.op(op, x=np.array([-128, -3, 0, 100], np.int8))
    for op in "Real", "Imag", "Angle":
        r.op(op, input=r.floats(2, 2, dtype=np.complex64))
        r.op(op, input=r.floats(2, dtype=np.complex128), Tout=tf.float64)
    r.op("Conj", input=r.floats(3, dtype=np.complex64))
    r.op("ComplexAbs", x=np.array([3 + 4j, 1e30 + 1e30j], np.complex64))
    r.op("LogicalNot", x=np.array([True, False]))
    r.op("Exp", x=r.floats(20, dtype=np.float16))
    r.op("Tanh", x=r.floats(0, 3))


def binary(r: Recorder) -> None:
    edges = np.array([0.0, -1.5, 2.0, 3.0, np.inf, np.nan])
    for op in ARITHMETIC + ORDERED + ROUNDING + FIELD:
        for dtype in np.float32, np.float64:
            r.op(op, x=edges.astype(dtype).reshape(-1, 1), y=edges.astype(dtype))
    for op in ARITHMETIC + ORDERED + ROUNDING + BITWISE:
        r.op(op, x=np.array([[-7], [0], [7], [2**31 - 1]], np.int32), y=np.array([-2, 2, 7, 40], np.int32))
    for op in ARITHMETIC + FIELD:
        r.op(op, x=r.floats(2, 1, dtype=np.complex64), y=r.floats(3, dtype=np.complex64))
    for op in "Div", "FloorDiv", "FloorMod", "Mod":
        r.op(op, x=np.array([1], np.int64), y=np.array([1, 0], np.int64))
    for op in GRADIENTS:
        r.op(op, y=np.array([0, 0.5, -2], np.float32), dy=np.array([0, 3, 1], np.float32))
        r.op(op, y=r.floats(3, dtype=np.complex128), dy=r.floats(3, dtype=np.complex128))
    r.op("TanhGrad", y=r.floats(2), dy=r.floats(1))
    r.op("Atan2", y=edges.reshape(-1, 1), x=-edges)
    r.op("NextAfter", x1=np.array([[1], [-2]], np.float32), x2=np.array([1, 5, -5], np.float32), rtol=0)
    r.op("Complex", real=r.floats(2, 1), imag=r.floats(3))
    r.op("Pow", x=np.array([[-3], [0], [100]], np.int8), y=np.array([0, 1, 5], np.int8))
    r.op("Pow", x=np.array([2], np.int32), y=np.array([-1], np.int32))
    r.op("Sub", x=np.array([1], np.uint64), y=np.array([2], np.uint64))
    r.op("Mul", x=r.floats(2, 1, 3, 1, 2, dtype=BFLOAT16), y=r.floats(2, 1, 2, 1, dtype=BFLOAT16))
    r.op("Mul", x=r.floats(0, 1), y=r.floats(3))
    r.op("Mul", x=r.floats(2), y=r.floats(3), known=False)
    r.op("ApproximateEqual", x=np.array([1.0, 2, 3]), y=np.array([1.5, 2, 4]), tolerance=0.5)
    for op in "Add", "Equal":
        r.op(op, x=np.array([[b"a"], [b""]]), y=np.array([b"a", b"bc"]))
    for op in "LogicalAnd", "LogicalOr", "NotEqual":
        r.op(op, x=np.array([[True], [False]]), y=np.array([True, False]))
    for op in "Equal", "NotEqual":
        r.op(op, x=r.floats(2), y=r.floats(3), incompatible_shape_error=False)


def casts(r: Recorder) -> None:
    dtypes = [
        tf.bool, tf.int8, tf.uint8, tf.int16, tf.uint16, tf.int32, tf.uint32, tf.int64, tf.uint64,
        tf.float16, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.complex128,
    ]  # fmt: skip

    def to_all(values: np.ndarray, targets: list[Any], truncate: bool = False) -> None:
        def build() -> list[Any]:
            x = r.feed(values)
            return [[tf.raw_ops.Cast(x=x, DstT=target, Truncate=truncate) for target in targets]]

        r.graph("Cast", build, rtol=0)

    for dtype in dtypes:
        to_all(np.array([0, 1, 2.7, 100.2]).astype(dtype.as_numpy_dtype), dtypes)
    to_all(np.array([-1, 300, 2**40 + 5], np.int64), dtypes)
    to_all(np.array([1 + 2j, 3j], np.complex64), dtypes)
    to_all(np.array([1.0009, -1.0076, np.nan], np.float32), [tf.float16, tf.bfloat16], truncate=True)
    to_all(np.array([1.0009, 1.0000001]), [tf.float16, tf.float32], truncate=True)

    def through(values: np.ndarray, dtype: tf.DType) -> None:
        r.graph("Cast", lambda: [tf.cast(tf.cast(r.feed(values), dtype), values.dtype)], rtol=0)

    small = np.array([0, 1.0625, 1.1875, -0.3, 0.001, 1e-5, 448, 470, 6e4, 7e4, np.inf, np.nan], np.float32)
    through(small, tf.dtypes.experimental.float8_e5m2)
    through(small, tf.dtypes.experimental.float8_e4m3fn)
    through(np.array([-9, -8, 7, 8, 17], np.int32), tf.dtypes.experimental.int4)
    through(np.array([-1, 15, 17], np.int32), tf.dtypes.experimental.uint4)
    r.op("Cast", x=np.array([b"1"]), DstT=tf.int32)


def many_inputs(r: Recorder) -> None:
    r.op("AddN", inputs=[r.floats(2, 3) for _ in range(4)])
    r.op("AddN", inputs=[r.ints(0, 200, 3, dtype=np.uint8) for _ in range(2)])
    r.op("AddN", inputs=[r.floats(2), r.floats(1)], known=False)
    r.op("AccumulateNV2", inputs=[r.floats(2) for _ in range(3)], shape=[2])
    for shape in (), (2,), (2, 3), (3,):
        r.op("Select", condition=np.asarray(r.floats(*shape) > 0), x=r.floats(2, 3), y=r.floats(2, 3), known=False)
    r.op("Select", condition=np.array([True, False]), x=np.array([b"a", b"b"]), y=np.array([b"c", b"d"]))
    for dtype in np.int8, np.float16, np.float64, np.complex128:
        r.op("SelectV2", condition=np.array([[True], [False]]), t=np.arange(3).astype(dtype), e=np.array(7, dtype))
    r.op("SelectV2", condition=np.array([True, False]), t=r.floats(3), e=r.floats(3), known=False)
    x = np.array(EDGES, np.float32)
    for low, high in (-1, 2), (3, 2), (np.nan, 2), (np.zeros_like(x), 1), ([0], 1):
        r.op("ClipByValue", t=x, clip_value_min=np.array(low, np.float32), clip_value_max=np.array(high, np.float32))
    r.op("ClipByValue", t=r.ints(-9, 9, 6), clip_value_min=-2, clip_value_max=3)
    r.op("ClipByValue", t=r.floats(6, dtype=np.complex64), clip_value_min=-0.5 + 0j, clip_value_max=0.5 + 1j)


def record(r: Recorder) -> None:
    unary(r)
    binary(r)
    casts(r)
    many_inputs(r)
