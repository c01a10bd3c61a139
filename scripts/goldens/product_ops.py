"""Goldens for matrix products and dense convolutions."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder


def products(r: Recorder) -> None:
    dtypes: list[Any] = [np.float16, tf.bfloat16.as_numpy_dtype, np.float32, np.float64, np.complex64, np.complex128]
    for dtype in dtypes:
        r.op("MatMul", a=r.floats(3, 2, dtype=dtype), b=r.floats(5, 3, dtype=dtype), transpose_a=True, transpose_b=True)
        r.op(
            "BatchMatMulV2",
            x=r.floats(2, 1, 3, 2, dtype=dtype),
            y=r.floats(3, 2, 3, dtype=dtype),
            adj_x=True,
            adj_y=True,
        )
    for left, right in (False, False), (True, False), (False, True):
        x, y = r.floats(2, 3, 3, dtype=np.complex64), r.floats(3, 3, dtype=np.complex64)
        r.op("BatchMatMulV2", x=x, y=y, adj_x=left, adj_y=right)
    r.op("MatMul", a=r.floats(2, 0, dtype=np.complex64), b=r.floats(0, 3, dtype=np.complex64))
    for dtype in np.int16, np.int32, np.int64:
        r.op("BatchMatMulV2", x=r.ints(-300, 300, 2, 2, 3, dtype=dtype), y=r.ints(-300, 300, 3, 5, dtype=dtype))
    r.op("MatMul", a=r.floats(2, 9), b=r.floats(19, 9).tolist(), transpose_b=True)
    r.op("MatMul", a=r.floats(2, 0), b=r.floats(0, 3))
    r.op("BatchMatMulV2", x=r.floats(2, 3, 1, 2, 3), y=r.floats(2, 1, 1, 3, 2))
    r.op("BatchMatMulV2", x=r.floats(2, 3, 0), y=r.floats(2, 0, 2))
    r.op("BatchMatMulV2", x=r.floats(0, 3, 2), y=r.floats(1, 2, 2))
    r.op("BatchMatMul", x=r.floats(2, 3, 2), y=r.floats(2, 4, 2), adj_y=True)
    r.op(
        "BatchMatMulV3", x=r.ints(-128, 128, 2, 3, dtype=np.int8), y=r.ints(0, 256, 3, 4, dtype=np.uint8), Tout=tf.int32
    )
    r.op("BatchMatMulV3", x=r.ints(-9, 9, 2, 3, dtype=np.int8), y=r.floats(3, 2, dtype=dtypes[1]), Tout=tf.bfloat16)
    r.op("SparseMatMul", a=r.floats(3, 2), b=r.floats(3, 4, dtype=dtypes[1]), transpose_a=True, rtol=0.02)
    r.op("MatMul", a=r.floats(2, 3), b=r.floats(2, 3), known=False)
    r.op("MatMul", a=r.floats(3), b=r.floats(3, 2), known=False)
    r.op("BatchMatMulV2", x=r.floats(2, 2, 2), y=r.floats(3, 2, 2), known=False)
    r.op("BatchMatMul", x=r.floats(2, 2, 2), y=r.floats(1, 2, 2), known=False)


def with_gradients(r: Recorder, x: list[int], w: list[int], dtype: Any = np.float32, **attrs: Any) -> None:
    name, version = ("Conv2D", "") if len(x) == 4 else ("Conv3D", "V2")
    image, weights = r.floats(*x, dtype=dtype), r.floats(*w, dtype=dtype)
    dy = r.floats(*getattr(tf.raw_ops, name)(input=image, filter=weights, **attrs).shape, dtype=dtype)
    r.op(name, input=image, filter=weights, **attrs)
    r.op(f"{name}BackpropInput{version}", input_sizes=x, filter=weights, out_backprop=dy, **attrs)
    r.op(f"{name}BackpropFilter{version}", input=image, filter_sizes=w, out_backprop=dy, **attrs)


def convolutions(r: Recorder) -> None:
    unit: dict[str, Any] = {"strides": [1, 1, 1, 1], "padding": "VALID"}
    for dtype in np.float32, np.float64, np.float16:
        with_gradients(r, [2, 5, 4, 2], [3, 2, 2, 3], dtype, strides=[1, 2, 3, 1], padding="SAME")
    r.op(
        "Conv2D",
        input=r.floats(1, 6, 5, 2),
        filter=r.floats(2, 2, 2, 2),
        strides=[1, 1, 1, 1],
        padding="SAME",
        dilations=[1, 2, 3, 1],
    )
    explicit = [0, 0, 3, 0, 1, 2, 0, 0]
    with_gradients(r, [1, 3, 3, 2], [2, 2, 2, 1], strides=[1, 2, 1, 1], padding="EXPLICIT", explicit_paddings=explicit)
    r.op(
        "Conv2DBackpropFilter",
        input=r.floats(0, 3, 3, 2),
        filter_sizes=[2, 2, 2, 1],
        out_backprop=r.floats(0, 2, 2, 1),
        **unit,
    )
    with_gradients(r, [1, 3, 4, 3, 2], [2, 2, 3, 2, 2], strides=[1, 2, 1, 2, 1], padding="SAME")
    r.op("Conv2D", input=r.floats(1, 3, 3, 4), filter=r.floats(2, 2, 2, 6).tolist(), **unit)
    r.op("Conv2D", input=r.ints(-9, 9, 1, 3, 3, 2), filter=r.ints(-9, 9, 2, 2, 2, 2), **unit)
    r.op("Conv", input=r.floats(2, 1, 3, 3, 2), filter=r.floats(2, 2, 2, 2), batch_dims=2, **unit)
    r.op("Conv", input=r.floats(1, 2, 3, 3, 1), filter=r.floats(2, 2, 2, 1, 2), strides=[1] * 5, padding="SAME")
    transposed = {"filter": r.floats(3, 3, 2, 2).tolist(), "strides": [1, 2, 2, 1], "padding": "SAME"}
    r.op("Conv2DBackpropInput", input_sizes=[4, 3], out_backprop=r.floats(1, 2, 2, 2), **transposed)

    for x, w in ([1, 3, 3, 3], [2, 2, 2, 2]), ([1, 3, 3, 4], [2, 2, 2, 3]), ([1, 3, 3, 2], [0, 2, 2, 2]):
        r.op("Conv2D", input=r.floats(*x), filter=r.floats(*w), known=False, **unit)

    def doubles(*shape: int) -> np.ndarray:
        return r.floats(*shape, dtype=np.float64)

    r.op("Conv2D", input=doubles(1, 1, 3, 2), filter=doubles(2, 2, 2, 2), known=False, **unit)
    bad = {"out_backprop": doubles(1, 2, 2, 2), "known": False, **unit}
    r.op("Conv2DBackpropInput", input_sizes=[1, 6, 3, 2], filter=doubles(2, 2, 2, 2), **bad)
    r.op("Conv2DBackpropFilter", input=doubles(1, 3, 3, 2), filter_sizes=[2, 2, 2, 1], **bad)


def mirrored(r: Recorder) -> None:
    paddings = [[0, 0], [1, 2], [2, 0], [0, 0]]
    for mode, corners in ("REFLECT", False), ("SYMMETRIC", True):
        shared = {
            "paddings": paddings,
            "filter": r.floats(2, 2, 2, 2),
            "mode": mode,
            "strides": [1, 2, 1, 1],
            "padding": "SAME",
        }
        r.op("FusedPadConv2D", input=r.floats(1, 3, 3, 2), **shared)
        r.op("FusedResizeAndPadConv2D", input=r.floats(1, 3, 4, 2), size=[5, 3], resize_align_corners=corners, **shared)
        r.op("FusedPadConv2D", input=r.floats(1, 2, 3, 2), known=False, **shared)


def record(r: Recorder) -> None:
    products(r)
    convolutions(r)
    mirrored(r)
