"""Goldens of the activations, the softmaxes, the bias ops and depthwise convolution."""

from typing import Any

import numpy as np
from record import Recorder

EDGES = [0.0, 0.5, -0.5, 6.0, 7.0, 1e-10, -1e-10, 100.0, -100.0]


def activations(r: Recorder) -> None:
    for dtype in np.float32, np.float64:
        x, grad = np.array(EDGES, dtype), r.floats(len(EDGES), dtype=dtype)
        for op in "Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign":
            r.op(op, features=np.append(x, np.array([np.inf, np.nan], dtype)))
            r.op(op + "Grad", gradients=grad, **{"outputs" if op in ("Elu", "Selu") else "features": x})
        for op in "Softmax", "LogSoftmax":
            r.op(op, logits=r.floats(2, 2, 5, dtype=dtype) * 30)
            r.op(op, logits=np.array([1000, 999, -np.inf], dtype))
            r.op(op, logits=r.floats(2, 0, dtype=dtype))
    for op in "Relu", "Relu6":
        r.op(op, features=r.ints(-9, 9, 8))
        r.op(op + "Grad", gradients=r.ints(-9, 9, 8), features=r.ints(-9, 9, 8))
    r.op("LeakyRelu", features=r.floats(4), alpha=2.0)
    r.op("ReluGrad", gradients=r.floats(2), features=r.floats(1, 2), known=False)
    r.op("LogSoftmax", logits=r.floats(), known=False)


def biases(r: Recorder) -> None:
    for dtype in np.float32, np.complex64, np.int32:
        for data_format in "NHWC", "NCHW":
            value = r.ints(-9, 9, 2, 3, 2, 3, dtype=dtype)
            r.op("BiasAdd", value=value, bias=r.ints(-9, 9, 3, dtype=dtype), data_format=data_format)
            r.op("BiasAddGrad", out_backprop=value, data_format=data_format)
    r.op("BiasAddV1", value=r.floats(2, 3), bias=r.floats(3))
    r.op("BiasAdd", value=r.floats(2, 3), bias=r.floats(1), known=False)
    r.op("BiasAdd", value=r.floats(3), bias=r.floats(3), known=False)
    r.op("BiasAddGrad", out_backprop=r.floats(0, 2))


def depthwise(r: Recorder) -> None:
    def three_ways(image: list[int], window: list[int], result: list[int], dtype: Any, **attrs: Any) -> None:
        x, w, dy = (r.ints(-3, 4, *shape, dtype=dtype) for shape in (image, window, result))
        r.op("DepthwiseConv2dNative", input=x, filter=w, **attrs)
        r.op("DepthwiseConv2dNativeBackpropInput", input_sizes=image, filter=w, out_backprop=dy, **attrs)
        r.op("DepthwiseConv2dNativeBackpropFilter", input=x, filter_sizes=window, out_backprop=dy, **attrs)

    ones, padded = [1, 1, 1, 1], [0, 0, 2, 0, 1, 1, 0, 0]
    for dtype in np.float32, np.float64:
        three_ways([2, 4, 5, 3], [3, 3, 3, 1], [2, 4, 5, 3], dtype, strides=ones, padding="SAME")
        three_ways([1, 6, 5, 2], [2, 3, 2, 2], [1, 3, 2, 4], dtype, strides=[1, 2, 2, 1], padding="VALID")
    three_ways(
        [1, 3, 3, 2], [2, 2, 2, 1], [1, 4, 4, 2], np.float64, strides=ones, padding="EXPLICIT", explicit_paddings=padded
    )
    three_ways([2, 2, 4, 3], [2, 2, 2, 2], [2, 4, 3, 2], np.float32, strides=ones, padding="VALID", data_format="NCHW")
    x, w = r.floats(1, 6, 5, 2), r.floats(2, 2, 2, 1)
    r.op("DepthwiseConv2dNative", input=x, filter=w, strides=ones, padding="VALID", dilations=[1, 2, 3, 1])
    r.op("DepthwiseConv2dNative", input=x[..., :1], filter=w, strides=ones, padding="VALID", known=False)


def record(r: Recorder) -> None:
    activations(r)
    biases(r)
    depthwise(r)
