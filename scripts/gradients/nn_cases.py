"""Layers, image ops, samplers and quantisation."""

from functools import partial
from typing import Any

import numpy as np
from gradient_recorder import Recorder, raw, tf


def record(r: Recorder) -> None:
    layers(r)
    windows(r)
    images(r)
    conventions(r)


def layers(r: Recorder) -> None:
    for op in ["Relu", "Relu6", "Elu", "Selu", "Softplus", "Softsign"]:
        r.op(op, features=r.real(8) * 4)
    r.op("LeakyRelu", features=r.real(6), alpha=0.25)
    r.case("gelu", lambda x: [tf.nn.gelu(x), tf.nn.gelu(x, approximate=True)], r.real(4))
    r.op("BiasAdd", value=r.real(2, 2, 3), bias=r.real(3))
    r.op("BiasAdd", value=r.real(2, 3, 2, 1), bias=r.real(3), data_format="NCHW")
    r.op("BiasAddV1", value=r.real(2, 3), bias=r.real(3))
    r.op("BiasAddGrad", out_backprop=r.real(2, 3, 2, 2), data_format="NCHW")
    r.op("Softmax", logits=r.real(2, 2, 3))
    r.op("LogSoftmax", logits=r.real(2, 3))
    r.op("L2Loss", t=r.real(2, 3))
    r.op("LRN", input=r.single(1, 2, 1, 5), depth_radius=1, bias=2, alpha=0.5, beta=0.75, orders=1)

    def entropy(x: tf.Tensor, y: tf.Tensor) -> Any:
        return raw.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.nn.softmax(y))

    r.case("SoftmaxCrossEntropyWithLogits", lambda x, y: entropy(x, y)[0], r.real(2, 3), r.real(2, 3))
    r.case("SoftmaxCrossEntropyWithLogits", entropy, r.real(2, 3), r.real(1, 3), python=False)
    r.op("SparseSoftmaxCrossEntropyWithLogits", features=r.real(3, 4), labels=[3, 0, 0])
    for version in ("", "V2", "V3"):
        for layout, shape in (("NHWC", (2, 2, 2, 3)), ("NCHW", (2, 3, 1, 2))):
            for training in (False, True):

                def norm(x: Any, scale: Any, offset: Any, *moments: Any) -> Any:
                    mean, variance = moments or ([], [])
                    return getattr(raw, "FusedBatchNorm" + version)(  # noqa: B023
                        x=x, scale=scale, offset=offset, mean=mean, variance=variance, epsilon=0.01,
                        data_format=layout, is_training=not moments,  # noqa: B023
                    )[0]  # fmt: skip

                moments = [] if training else [r.single(3), r.single(3) + 1]
                r.case("FusedBatchNorm" + version, norm, r.single(*shape) * 4, r.single(3) + 1, r.single(3), *moments)
    r.op("TopKV2", input=r.real(2, 2, 5), k=2)
    r.op("ApproxTopK", input=r.single(2, 5), k=2, python=False)
    r.op("NthElement", input=r.real(2, 5), n=1, reverse=True)
    r.op("IsotonicRegression", input=r.real(2, 6), output_dtype=tf.float64)
    labels: dict[str, Any] = {
        "labels_indices": [[0, 0], [0, 1], [1, 0]],
        "labels_values": [1, 2, 1],
        "sequence_length": [4, 3],
    }
    r.case("CTCLoss", lambda x: raw.CTCLoss(inputs=x, **labels)[0], r.real(4, 2, 4), orders=1)
    for op in ("BlockLSTM", "BlockLSTMV2"):

        def lstm(*weights: Any) -> Any:
            names = ["x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b"]
            outputs = getattr(raw, op)(seq_len_max=3, use_peephole=True, **dict(zip(names, weights)))  # noqa: B023
            return outputs[1], outputs[6]

        r.case(
            op,
            lstm,
            *(r.single(*s) for s in [(3, 2, 1), (2, 2), (2, 2), (3, 8), (2,), (2,), (2,), (8,)]),
            python=op == "BlockLSTM",
            orders=1,
        )


def from_maxima(op: str, pool: str, x: np.ndarray, values: tf.Tensor) -> tf.Tensor:
    size = [1] * (x.ndim - 3) + [2, 2, 1]
    window = {"ksize": size, "strides": size, "padding": "VALID"}
    return getattr(raw, op)(orig_input=x, orig_output=getattr(tf.nn, pool)(x, **window), grad=values, **window)


def windows(r: Recorder) -> None:
    strided: dict[str, Any] = {"strides": [1, 2, 1, 1], "padding": "SAME"}
    explicit: dict[str, Any] = {
        "strides": [1, 1, 1, 1],
        "padding": "EXPLICIT",
        "explicit_paddings": [0, 0, 1, 0, 1, 1, 0, 0],
    }
    dilated: dict[str, Any] = {"strides": [1, 1, 1, 1], "padding": "VALID", "dilations": [1, 2, 1, 1]}
    volume: dict[str, Any] = {"strides": [1, 1, 2, 1, 1], "padding": "SAME"}
    for op in ("Conv2D", "DepthwiseConv2dNative"):
        for window in (strided | {"strides": [1, 2, 2, 1]}, explicit):
            r.op(op, input=r.real(2, 4, 3, 2), filter=r.real(2, 2, 2, 2), **window)
    r.op("Conv2D", input=r.real(1, 4, 3, 2), filter=r.real(2, 2, 2, 1), python=False, **dilated)
    r.op("Conv2D", input=r.real(1, 3, 3, 4), filter=r.real(2, 2, 2, 2), python=False, **strided)
    r.op(
        "Conv2DBackpropInput",
        input_sizes=[1, 4, 3, 2],
        filter=r.real(2, 2, 2, 1),
        out_backprop=r.real(1, 2, 3, 1),
        **strided,
    )
    r.op(
        "Conv2DBackpropFilter",
        input=r.real(1, 4, 3, 2),
        filter_sizes=[2, 2, 2, 1],
        out_backprop=r.real(1, 2, 3, 1),
        **strided,
    )
    r.op("Conv3D", input=r.real(1, 2, 3, 2, 2), filter=r.real(2, 2, 1, 2, 2), **volume)
    r.op("Dilation2D", input=r.real(1, 4, 3, 2), filter=r.real(2, 2, 2), orders=1, rates=[1, 1, 2, 1], **strided)
    r.op("ExtractImagePatches", images=r.real(2, 4, 3, 2), ksizes=[1, 3, 2, 1], rates=[1, 1, 2, 1], **strided)
    r.op("ExtractVolumePatches", input=r.real(1, 2, 3, 2, 2), ksizes=[1, 2, 2, 1, 1], **volume)
    r.op("AvgPool", value=r.real(1, 4, 3, 2), ksize=[1, 3, 2, 1], **strided)
    r.op("MaxPool", input=r.real(1, 4, 3, 2), ksize=[1, 3, 2, 1], **strided)
    r.op("MaxPool", input=r.real(1, 4, 3, 2), ksize=[1, 3, 2, 1], **explicit)
    r.op("MaxPoolV2", input=r.real(1, 4, 3, 2), ksize=[1, 3, 2, 1], **strided)
    r.op("MaxPoolWithArgmax", orders=1, input=r.real(2, 4, 3, 1), ksize=[1, 3, 2, 1], **strided)
    r.op(
        "MaxPoolWithArgmax",
        orders=1,
        input=r.real(2, 4, 3, 1),
        ksize=[1, 3, 2, 1],
        include_batch_in_index=True,
        **strided,
    )
    for op in ("AvgPool3D", "MaxPool3D"):
        r.op(op, input=r.single(1, 2, 3, 2, 2), ksize=[1, 2, 2, 1, 1], **volume)
    x = r.real(1, 4, 2, 1).astype(np.float32)
    for op in ("MaxPoolGradGrad", "MaxPoolGradGradV2"):
        r.case(op, partial(from_maxima, op, "max_pool2d", x), r.single(*x.shape), python=False)
    r.case("MaxPool3DGradGrad", partial(from_maxima, "MaxPool3DGradGrad", "max_pool3d", x[None]), r.single(1, *x.shape))
    for op in ("FractionalAvgPool", "FractionalMaxPool"):
        r.op(
            op,
            value=r.real(1, 5, 4, 1),
            pooling_ratio=[1, 1.5, 1.5, 1],
            overlapping=True,
            deterministic=True,
            seed=1,
            seed2=2,
            orders=1,
        )


def images(r: Recorder) -> None:
    for op in ("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"):
        r.op(op, images=r.single(1, 3, 2, 2), size=[2, 5], half_pixel_centers=True)
        r.op(op, images=r.single(1, 2, 3, 1), size=[4, 2], align_corners=True)
    r.op(
        "ScaleAndTranslate", orders=1, images=r.single(1, 3, 3, 1), size=[4, 2], scale=[1.3, 0.7], translation=[0.2, 0]
    )
    boxes = np.array([[0.1, 0.2, 0.7, 0.9], [0.8, 0.1, 0.1, 0.6]], np.float32)
    r.op("CropAndResize", orders=1, image=r.single(2, 3, 3, 1), boxes=boxes, box_ind=[1, 0], crop_size=[2, 2])
    warp: dict[str, Any] = {"output_shape": [3, 4], "interpolation": "BILINEAR"}
    r.op("ImageProjectiveTransformV2", images=r.single(1, 3, 3, 1), transforms=[[1, 0, 0.5, 0, 1, -1, 0, 0]], **warp)
    r.op(
        "ImageProjectiveTransformV3", images=r.single(1, 3, 3, 1), transforms=[[0.9, 0.2, 0.5, 0, 1.1, 0, 0.01, 0]],
        fill_value=1, orders=0, **warp,
    )  # fmt: skip
    r.op("RGBToHSV", images=r.real(6, 3, low=0.1, high=0.9))


def conventions(r: Recorder) -> None:
    """Gradients that differences cannot confirm: those of samplers that reject, and of rounding."""
    fixed: dict[str, Any] = {"orders": 0}
    r.op("StatelessRandomGammaV2", shape=[3, 2], seed=[1, 2], alpha=r.positive(2), **fixed)
    r.case(
        "StatelessRandomGammaV3",
        lambda a: tf.random.stateless_gamma([3, 2], [1, 2], a, dtype=a.dtype),
        r.positive(2),
        **fixed,
    )
    r.op(
        "StatelessParameterizedTruncatedNormal", shape=[3, 2], seed=[1, 2], means=np.float64(0.25), stddevs=np.float64(1.5),
        minvals=-r.positive(2), maxvals=r.positive(2), **fixed,
    )  # fmt: skip

    def moved(shift: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
        """Moving and scaling all the parameters together rejects the same draws."""
        return tf.random.stateless_parameterized_truncated_normal(
            [4], [1, 2], shift, scale, shift - scale, shift + 2 * scale
        )

    r.case("StatelessParameterizedTruncatedNormal", moved, r.real(), r.positive(), python=False)
    low, high = np.array(-0.1, np.float32), np.array(0.15, np.float32)
    r.op("FakeQuantWithMinMaxArgs", inputs=r.single(12), min=-0.1, max=0.15, num_bits=4, **fixed)
    r.op("FakeQuantWithMinMaxVars", inputs=r.single(12), min=low, max=high, narrow_range=True, **fixed)
    r.op("FakeQuantWithMinMaxVarsPerChannel", inputs=r.single(6, 2), min=np.tile(low, 2), max=np.tile(high, 2), **fixed)
    r.op("QuantizeAndDequantizeV2", input=r.single(12), input_min=low, input_max=high, range_given=True, **fixed)
    r.op("QuantizeAndDequantizeV3", input=r.single(12), input_min=low, input_max=high, num_bits=4, **fixed)
    r.op("QuantizeAndDequantizeV4", input=r.single(12), input_min=low, input_max=high, range_given=True, **fixed)
    r.op(
        "QuantizeAndDequantizeV4Grad",
        gradients=r.single(12),
        input=r.single(12).tolist(),
        input_min=-0.11,
        input_max=0.15,
        python=False,
    )
