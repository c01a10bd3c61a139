"""Goldens for graphs that TensorFlow's optimiser has already been over, and so hold its fused ops."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder
from tensorflow.python.framework import op_def_library, op_def_registry


def fused(r: Recorder, op: str, shapes: dict[str, Any], extras: list[int], **attrs: Any) -> list[Any]:
    inputs = {name: r.feed(r.floats(*shape)) for name, shape in shapes.items()}
    if extras:
        attrs["args"] = [tf.constant(np.abs(r.floats(n))) for n in extras]
    for attr in op_def_registry.get(op).attr:  # Only the generated wrappers, which these ops lack, fill in defaults.
        if attr.HasField("default_value") and attr.name != "num_host_args":
            attrs.setdefault(attr.name, None)
    return [op_def_library.apply_op(op, name="fused", **inputs, **attrs)]


def record(r: Recorder) -> None:
    for activation in ([], ["Relu"], ["Elu"], ["LeakyRelu"]):
        ops = ["BiasAdd", *activation]
        r.graph("_FusedMatMul", partial(
            fused, r, "_FusedMatMul", {"a": (3, 4), "b": (5, 4)}, [5], fused_ops=ops, transpose_b=True))  # fmt: skip
    for ops, extras in ((["BiasAdd", "Relu6"], [3]), (["FusedBatchNorm", "Relu"], [3] * 4)):
        r.graph("_FusedConv2D", partial(
            fused, r, "_FusedConv2D", {"input": (1, 5, 4, 2), "filter": (3, 2, 2, 3)}, extras,
            fused_ops=ops, host_args=[], num_args=len(extras), strides=[1, 2, 1, 1], padding="SAME"))  # fmt: skip
    r.graph("_UnaryOpsComposition", partial(fused, r, "_UnaryOpsComposition", {"x": (7,)}, [], op_names=["Abs", "Sqrt"]))
