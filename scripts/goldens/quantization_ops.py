"""Goldens of the quantization ops."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

DTYPES = [tf.quint8, tf.qint8, tf.quint16, tf.qint16, tf.qint32]


def codes(r: Recorder, *shape: int, dtype: tf.DType = tf.quint8) -> np.ndarray:
    storage = np.dtype(dtype.name[1:])
    return r.ints(np.iinfo(storage).min, np.iinfo(storage).max, *shape, dtype=storage).view(dtype.as_numpy_dtype)


def conversions(r: Recorder) -> None:
    lows, highs = np.float32([-1, 0.5, -3]), np.float32([2, 1.5, -1])
    for mode in ["MIN_COMBINED", "MIN_FIRST", "SCALED"]:
        for dtype in DTYPES:
            inputs = r.floats(24).clip(
                max=1.6 if dtype == tf.qint32 else 9
            )  # The top of qint32 overflows in TensorFlow.
            r.op("QuantizeV2", input=inputs, min_range=-1.1, max_range=1.7, T=dtype, mode=mode)
            r.op("Dequantize", input=codes(r, 6, dtype=dtype), min_range=-1.1, max_range=1.7, mode=mode)
        r.op(
            "QuantizeV2",
            input=r.floats(2, 3, 2),
            min_range=lows,
            max_range=highs,
            T=tf.qint8,
            mode=mode,
            axis=1,
            narrow_range=True,
        )
        r.op(
            "Dequantize",
            input=codes(r, 2, 3, dtype=tf.qint8),
            min_range=lows,
            max_range=highs,
            mode=mode,
            axis=1,
            narrow_range=True,
        )
        r.op("QuantizeV2", input=np.float32([0, 0.004]), min_range=0.0, max_range=0.0, T=tf.quint8, mode=mode)
    halves = np.float32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 200])
    r.op(
        "QuantizeV2",
        input=halves,
        min_range=-128.0,
        max_range=127.0,
        T=tf.qint8,
        mode="SCALED",
        round_mode="HALF_TO_EVEN",
    )
    r.op("QuantizeV2", input=halves, min_range=1.0, max_range=0.0, T=tf.qint8)
    r.op("Dequantize", input=codes(r, 4), min_range=0.0, max_range=6.0, dtype=tf.bfloat16)
    wide: dict[str, Any] = {"input": codes(r, 30, dtype=tf.qint32), "input_min": -30.0, "input_max": 50.0}
    r.op("RequantizationRange", **wide)
    r.op("QuantizeDownAndShrinkRange", out_type=tf.quint8, **wide)
    for low in [-7.0, 1.0]:
        r.op("Requantize", requested_output_min=low, requested_output_max=33.0, out_type=tf.quint8, **wide)

    for mode in ["HALF_TO_EVEN", "HALF_UP"]:
        r.op(
            "QuantizeAndDequantizeV2",
            input=halves,
            input_min=-128.0,
            input_max=127.0,
            range_given=True,
            round_mode=mode,
        )
    for given in [False, True]:
        bounds: dict[str, Any] = {"input_min": lows, "input_max": highs, "range_given": given, "axis": 1}
        r.op("QuantizeAndDequantizeV3", input=r.floats(2, 3, 2), num_bits=3, narrow_range=True, **bounds)
    r.op(
        "QuantizeAndDequantizeV4",
        input=np.abs(r.floats(4, 3)),
        input_min=lows,
        input_max=highs,
        axis=1,
        signed_input=False,
    )
    r.op("QuantizeAndDequantizeV4", input=r.floats(5, dtype=np.float64), input_min=0.0, input_max=0.0, num_bits=5)
    r.op("QuantizeAndDequantizeV4", input=np.zeros(2, np.float32), input_min=0.0, input_max=0.0)
    r.op("QuantizeAndDequantizeV4", input=halves, input_min=1.0, input_max=0.0, range_given=True)
    r.op(
        "QuantizeAndDequantizeV4Grad",
        gradients=r.floats(4, 3),
        input=r.floats(4, 3),
        input_min=lows,
        input_max=highs,
        axis=1,
    )

    for op, low, high in [("Args", -0.3, 1.1), ("Vars", 0.2, 1.0), ("Vars", 0.0, 0.0), ("VarsPerChannel", lows, highs)]:
        fake: dict[str, Any] = {
            "inputs": r.floats(5, 3),
            "min": low,
            "max": high,
            "num_bits": 4,
            "narrow_range": op == "Vars",
        }
        r.op(f"FakeQuantWithMinMax{op}", **fake)
        r.op(f"FakeQuantWithMinMax{op}Gradient", gradients=r.floats(5, 3), **fake)


def layers(r: Recorder) -> None:
    ranges: dict[str, Any] = {"min_x": -1.0, "max_x": 2.0, "min_y": -4.0, "max_y": 0.5}
    for op in ["QuantizedAdd", "QuantizedMul"]:
        for x, y in [([2, 3], [2, 3]), ([2, 3], [3]), ([1], [5]), ([5], [])]:
            r.op(op, x=codes(r, *x), y=codes(r, *y), **ranges)
    product = partial(r.op, "QuantizedMatMul", min_a=-1.0, max_a=2.0, min_b=-4.0)
    product(a=codes(r, 3, 5), b=codes(r, 5, 2), max_b=0.5)
    product(a=codes(r, 5, 3), b=codes(r, 2, 5), max_b=0.5, transpose_a=True, transpose_b=True)
    product(a=codes(r, 1, 1), b=codes(r, 1, 1), max_b=-4.0)
    image: dict[str, Any] = {"input": codes(r, 2, 5, 4, 2), "min_input": -1.0, "max_input": 2.0}
    for padding in ["SAME", "VALID"]:
        window: dict[str, Any] = {"strides": [1, 2, 2, 1], "padding": padding}
        r.op("QuantizedConv2D", filter=codes(r, 3, 2, 2, 3), min_filter=-0.5, max_filter=0.7, **image, **window)
        r.op("QuantizedMaxPool", ksize=[1, 3, 2, 1], **image, **window)
        r.op("QuantizedAvgPool", ksize=[1, 3, 3, 1], **image, **window)
    for dtype in [tf.quint8, tf.qint8]:
        r.op(
            "QuantizedBiasAdd",
            input=codes(r, 4, 3, dtype=dtype),
            bias=codes(r, 3, dtype=dtype),
            min_input=-1.0,
            max_input=2.0,
            min_bias=-0.3,
            max_bias=0.9,
            out_type=tf.qint32,
        )
    for dtype in [tf.quint8, tf.qint32]:
        for op in ["QuantizedRelu", "QuantizedRelu6"]:
            r.op(op, features=codes(r, 12, dtype=dtype), min_features=-5.0, max_features=11.0, out_type=dtype)
        r.op(
            "QuantizedConcat",
            concat_dim=1,
            values=[codes(r, 2, n, dtype=dtype) for n in [3, 4]],
            input_mins=[-1.0, 0.5],
            input_maxes=[2.0, 3.0],
        )
        r.op("QuantizedReshape", tensor=codes(r, 6, dtype=dtype), shape=[-1, 2], input_min=0.0, input_max=1.0)
    for images in [codes(r, 1, 3, 4, 2), codes(r, 1, 3, 4, 2, dtype=tf.qint32), r.floats(1, 3, 4, 2)]:
        for corners in [False, True]:
            r.op(
                "QuantizedResizeBilinear",
                images=images,
                size=[5, 3],
                min=0.0,
                max=1.0,
                align_corners=corners,
                half_pixel_centers=not corners,
            )
    for given in [False, True]:
        r.op(
            "QuantizedInstanceNorm",
            x=codes(r, 2, 2, 3, 2),
            x_min=0.0,
            x_max=4.0,
            output_range_given=given,
            given_y_min=-1.0,
            given_y_max=1.0,
        )
    statistics: dict[str, Any] = {}
    for name, shape in [("t", [1, 2, 3, 2]), ("m", [2]), ("v", [2]), ("beta", [2]), ("gamma", [2])]:
        statistics |= {name: codes(r, *shape), name + "_min": 0.0, name + "_max": 3.0}
    r.op(
        "QuantizedBatchNormWithGlobalNormalization",
        out_type=tf.qint32,
        variance_epsilon=0.001,
        scale_after_normalization=True,
        **statistics,
    )


def record(r: Recorder) -> None:
    conversions(r)
    layers(r)
