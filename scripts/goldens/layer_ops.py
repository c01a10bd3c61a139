"""Pooling, normalisation, losses, recurrent cells and sequence decoding."""

import itertools
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

BOTH = (False, True)
ops = tf.raw_ops


def pools(r: Recorder, dtype: type, padding: str) -> list[Any]:
    x = r.feed(r.ints(-5, 6, 2, 5, 4, 2, dtype=dtype))
    window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": padding}
    y = ops.MaxPool(input=x, **window)
    outs = [y, ops.MaxPoolV2(input=x, **window)]
    outs += [op(orig_input=x, orig_output=y, grad=y, **window) for op in (ops.MaxPoolGrad, ops.MaxPoolGradV2)]
    outs += [
        op(orig_input=x, orig_output=y, grad=x[::-1], **window) for op in (ops.MaxPoolGradGrad, ops.MaxPoolGradGradV2)
    ]
    for batch in BOTH:
        best = ops.MaxPoolWithArgmax(input=x, include_batch_in_index=batch, **window)
        outs += [
            best,
            ops.MaxPoolGradWithArgmax(input=x, grad=y, argmax=best[1], include_batch_in_index=batch, **window),
        ]
    if np.issubdtype(dtype, np.floating):
        outs += [ops.AvgPool(value=x, **window), ops.AvgPoolGrad(orig_input_shape=x.shape, grad=y, **window)]
    operands = {
        "input": x,
        "filter": r.ints(0, 4, 2, 2, 2, dtype=dtype),
        "strides": [1, 1, 2, 1],
        "rates": [1, 2, 1, 1],
    }
    y = ops.Dilation2D(padding=padding, **operands)
    backprops = (ops.Dilation2DBackpropInput, ops.Dilation2DBackpropFilter)
    return [outs + [y] + [op(out_backprop=y, padding=padding, **operands) for op in backprops]]


def volume_pools(r: Recorder, padding: str) -> list[Any]:
    x = r.feed(r.ints(0, 9, 1, 3, 4, 3, 2, dtype=np.float32))
    window = {"ksize": [1, 2, 3, 2, 1], "strides": [1, 1, 2, 2, 1], "padding": padding}
    y = ops.MaxPool3D(input=x, **window)
    outs = [y, ops.AvgPool3D(input=x, **window), ops.AvgPool3DGrad(orig_input_shape=x.shape, grad=y, **window)]
    outs += [ops.MaxPool3DGrad(orig_input=x, orig_output=y, grad=y, **window)]
    return [outs + [ops.MaxPool3DGradGrad(orig_input=x, orig_output=y, grad=x[:, ::-1], **window)]]


def fractional_pools(r: Recorder, dtype: type, pseudo: bool, overlapping: bool) -> list[Any]:
    x = r.feed(r.ints(0, 50, 1, 8, 7, 2, dtype=dtype))
    attrs = {"pooling_ratio": [1, 1.5, 2.2, 1], "pseudo_random": pseudo, "deterministic": True, "seed": 3, "seed2": 4}
    y, rows, columns = ops.FractionalMaxPool(value=x, overlapping=overlapping, **attrs)
    cuts = {
        "out_backprop": y,
        "row_pooling_sequence": rows,
        "col_pooling_sequence": columns,
        "overlapping": overlapping,
    }
    outs = [y, ops.FractionalAvgPool(value=x, overlapping=overlapping, **attrs)[0]]
    outs += [ops.FractionalMaxPoolGrad(orig_input=x, orig_output=y, **cuts)]
    return [outs + [ops.FractionalAvgPoolGrad(orig_input_tensor_shape=x.shape.as_list(), **cuts)]]


def pooling(r: Recorder) -> None:
    for dtype, padding in ((np.float32, "SAME"), (np.float32, "VALID"), (np.float64, "SAME"), (np.int32, "VALID")):
        r.graph("pools", partial(pools, r, dtype, padding))
    for padding in ("SAME", "VALID"):
        r.graph("volume_pools", partial(volume_pools, r, padding))
    for dtype, (pseudo, overlapping) in zip(
        (np.float32, np.float64, np.int32, np.int64), itertools.product(BOTH, BOTH)
    ):
        r.graph("fractional_pools", partial(fractional_pools, r, dtype, pseudo, overlapping))
    x, ones = r.floats(2, 3, 3, 4), [1, 1, 1, 1]
    for ksize in ([1, 1, 1, 2], [1, 1, 1, 3], [1, 2, 1, 2], [2, 1, 1, 1]):
        r.op("MaxPool", input=x, ksize=ksize, strides=ksize, padding="SAME")
    for pad in (1, 2):
        r.op(
            "MaxPool",
            input=x,
            ksize=[1, 2, 2, 1],
            strides=ones,
            padding="EXPLICIT",
            explicit_paddings=[0, 0, pad, 0, 0, 1, 0, 0],
        )
    r.op("AvgPool", value=x, ksize=[1, 5, 1, 1], strides=ones, padding="VALID", known=False)
    r.op("MaxPoolGrad", orig_input=x, orig_output=x, grad=x[1:], ksize=ones, strides=ones, padding="SAME")
    r.op("FractionalMaxPool", value=x, pooling_ratio=[1, 4, 1, 1])


def batch_norm(r: Recorder, version: str, defined: int, arguments: dict[str, Any]) -> list[Any]:
    """The first outputs, since TensorFlow leaves the reserve spaces unwritten where it has no use for them."""
    fed = {name: r.feed(value) if isinstance(value, np.ndarray) else value for name, value in arguments.items()}
    return [getattr(ops, "FusedBatchNorm" + version)(**fed)[:defined]]


def normalisation(r: Recorder) -> None:
    def vectors(*names: str) -> dict[str, Any]:
        return {name: np.abs(r.floats(3)) for name in names}

    forms = [
        ("", "NHWC", np.float32),
        ("V2", "NCHW", np.float16),
        ("V3", "NDHWC", np.float32),
        ("V3", "NCDHW", np.float32),
    ]
    for (version, layout, dtype), training in itertools.product(forms, BOTH):
        x, dy = (r.floats(*(3 if axis == "C" else 2 for axis in layout), dtype=dtype) for _ in range(2))
        attrs = {"x": x, "data_format": layout, "is_training": training}
        given = attrs | vectors("scale", "offset", "mean", "variance") | {"exponential_avg_factor": 0.25}
        r.graph("batch_norm", partial(batch_norm, r, version, 5 if training else 3, given))
        if layout.startswith("NC") and not training:
            continue  # TensorFlow has no such gradient on a CPU.
        saved = vectors(
            "scale", "reserve_space_1", "reserve_space_2", *(["reserve_space_3"] if version == "V3" else [])
        )
        r.op("FusedBatchNormGrad" + version, y_backprop=dy, **attrs, **saved)
    for batch in (0, 2):
        given = {"x": r.floats(batch, 1, 2, 3), "mean": r.floats(0), "variance": r.floats(0)}
        r.graph("batch_norm", partial(batch_norm, r, "V3", 3, given | vectors("scale", "offset")))
    r.op("FusedBatchNormV3", x=r.floats(1, 1, 2, 2), known=False, **vectors("scale", "offset", "mean", "variance"))

    def global_norm(scales: bool) -> list[Any]:
        tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": 8}))  # The last version that has these ops.
        shared = {"t": r.floats(1, 2, 2, 3), "variance_epsilon": 0.01, "scale_after_normalization": scales}
        shared |= vectors("m", "v", "gamma")
        y = ops.BatchNormWithGlobalNormalization(beta=r.floats(3), **shared)
        return [[y, ops.BatchNormWithGlobalNormalizationGrad(backprop=y, **shared)]]

    for scales in BOTH:
        r.graph("global_norm", partial(global_norm, scales))
    for radius, beta in ((0, 1), (2, 0.75), (9, 0.5)):
        x, dy, y = (r.floats(1, 1, 2, 7) for _ in range(3))
        r.op("LRN", input=x, depth_radius=radius, bias=2, alpha=0.3, beta=beta)
        r.op(
            "LRNGrad", input_grads=dy, input_image=x, output_image=y, depth_radius=radius, bias=2, alpha=0.3, beta=beta
        )


def losses(r: Recorder) -> None:
    for dtype in (np.float32, np.float64):
        logits = r.floats(3, 5, dtype=dtype) * 30
        r.op("L2Loss", t=logits)
        r.op("SoftmaxCrossEntropyWithLogits", features=logits, labels=r.floats(3, 5, dtype=dtype))
        r.op("SoftmaxCrossEntropyWithLogits", features=logits, labels=r.floats(1, 5, dtype=dtype))
        r.op("SparseSoftmaxCrossEntropyWithLogits", features=logits, labels=[4, 0, 2])
    r.op("SoftmaxCrossEntropyWithLogits", features=r.floats(3), labels=r.floats(3), known=False)
    r.op("SparseSoftmaxCrossEntropyWithLogits", features=r.floats(1, 2), labels=[2])


def lstm(r: Recorder, version: str | None, peephole: bool) -> list[Any]:
    """A single cell, or with a version a sequence of three steps."""
    steps = () if version is None else (3,)
    shapes = {"x": (*steps, 2, 4), "cs_prev": (2, 3), "h_prev": (2, 3), "w": (7, 12), "b": (12,)}
    shapes |= dict.fromkeys(("wci", "wcf", "wco"), (3,))
    ins: dict[str, Any] = {name: tf.constant(r.floats(*shape)) for name, shape in shapes.items()}
    ins |= {"use_peephole": peephole} | ({"seq_len_max": 3} if steps else {})
    forward, backward = (f"BlockLSTM{g}{version}" if steps else f"LSTMBlockCell{g}" for g in ("", "Grad"))
    states = getattr(ops, forward)(cell_clip=0.7, **ins)
    ins |= {name: state for name, state in states._asdict().items() if steps or name != "h"}
    return [[states, getattr(ops, backward)(cs_grad=r.floats(*steps, 2, 3), h_grad=r.floats(*steps, 2, 3), **ins)]]


def sequences(r: Recorder) -> None:
    for version, peephole in itertools.product((None, "", "V2"), BOTH):
        r.graph("lstm", partial(lstm, r, version, peephole))
    shapes = {"x": (2, 4), "h_prev": (2, 3), "w_ru": (7, 6), "w_c": (7, 3), "b_ru": (6,), "b_c": (3,)}
    gru: dict[str, Any] = {name: r.floats(*shape) for name, shape in shapes.items()}
    r.op("GRUBlockCell", **gru)
    r.op("GRUBlockCell", **gru | {"b_c": r.floats(2)})
    r.op("GRUBlockCellGrad", **gru, r=r.floats(2, 3), u=r.floats(2, 3), c=r.floats(2, 3), d_h=r.floats(2, 3))

    labels: dict[str, Any] = {"labels_indices": [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1]], "labels_values": [1, 1, 0, 2, 2]}
    for collapse, merge in itertools.product(BOTH, BOTH):
        flags = {"preprocess_collapse_repeated": collapse, "ctc_merge_repeated": merge}
        r.op("CTCLoss", inputs=r.floats(6, 2, 4), sequence_length=[6, 2], **labels, **flags)
    for lengths, ignore in itertools.product(([2, 0], [3, 1], [9, 3]), BOTH):
        r.op(
            "CTCLoss",
            inputs=r.floats(4, 2, 4, dtype=np.float64),
            sequence_length=lengths,
            ignore_longer_outputs_than_inputs=ignore,
            **labels,
        )
    for merge in BOTH:
        r.op(
            "CTCGreedyDecoder",
            inputs=r.floats(8, 3, 3),
            sequence_length=[8, 0, 5],
            merge_repeated=merge,
            blank_index=int(merge) - 1,
        )
        for width in (3, 20):
            r.op(
                "CTCBeamSearchDecoder",
                inputs=r.floats(12, 2, 4),
                sequence_length=[12, 7],
                beam_width=width,
                top_paths=3,
                merge_repeated=merge,
            )
    for lengths in ([3], [1, 1]):
        r.op("CTCGreedyDecoder", inputs=r.floats(2, 1, 3), sequence_length=np.array(lengths, np.int32), known=False)
    r.op("CTCBeamSearchDecoder", inputs=r.floats(2, 1, 3), sequence_length=[0], beam_width=2, top_paths=2)


def record(r: Recorder) -> None:
    pooling(r)
    normalisation(r)
    losses(r)
    sequences(r)
