"""Turns a function of tensors into a test case: its graph, inputs, seeds, and gradients according to TensorFlow."""

import base64
import os
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # oneDNN's kernels differ from TensorFlow's own at the edges.
import tensorflow as tf

raw = tf.raw_ops


def encode(value: Any) -> str:
    return base64.b64encode(tf.make_tensor_proto(value).SerializeToString()).decode()


class Recorder:
    """Collects cases. Its `rng` is seeded, so recording again gives the same values."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.cases: list[dict[str, Any]] = []
        self.counts: Counter[str] = Counter()

    def real(self, *shape: int, low: float = -2, high: float = 2) -> np.ndarray:
        return np.asarray(self.rng.uniform(low, high, shape))

    def positive(self, *shape: int) -> np.ndarray:
        return self.real(*shape, low=0.5, high=2.5)

    def complex(self, *shape: int) -> np.ndarray:
        return np.asarray(self.real(*shape) + 1j * self.real(*shape))

    def single(self, *shape: int) -> np.ndarray:
        """Float32 values that lie far enough apart for coarse differences not to reorder them."""
        count = int(np.prod(shape))
        return ((self.rng.permutation(count) - count / 2 + 0.25) * 0.05).reshape(shape).astype(np.float32)

    def op(self, op: str, /, *, python: bool = True, orders: int = 2, **arguments: Any) -> None:
        """Records one call of a raw op, differentiated by those arguments that are NumPy arrays or lists of them."""
        flat = tf.nest.flatten(arguments)
        varied = [i for i, value in enumerate(flat) if isinstance(value, np.ndarray)]

        def call(*xs: tf.Tensor) -> Any:
            values = list(flat)
            for i, x in zip(varied, xs):
                values[i] = x
            return getattr(raw, op)(**tf.nest.pack_sequence_as(arguments, values))

        self.case(op, call, *(flat[i] for i in varied), python=python, orders=orders)

    def case(self, name: str, f: Callable[..., Any], *xs: np.ndarray, python: bool = True, orders: int = 2) -> None:
        """Records f at xs, for all its floating-point results.

        python=False leaves out TensorFlow's gradients, where it has none or they are wrong. orders is how many
        orders of derivatives exist and are exact: 0 marks a gradient that is by convention not the derivative.
        """
        self.counts[name] += 1
        case: dict[str, Any] = {"id": f"{name}/{self.counts[name]}", "orders": orders}
        with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
            inputs = [tf.compat.v1.placeholder(tf.as_dtype(x.dtype), x.shape, f"x{i}") for i, x in enumerate(xs)]
            ys = [y for y in tf.nest.flatten(f(*inputs)) if y.dtype.is_floating or y.dtype.is_complex]
            case |= {
                "graph": base64.b64encode(graph.as_graph_def().SerializeToString(deterministic=True)).decode(),
                "xs": [encode(x) for x in xs],
                "ys": [y.name for y in ys],
            }
            if python:
                case |= self.gradients(session, dict(zip(inputs, xs)), ys)
        self.cases.append(case)

    def gradients(self, session: Any, feeds: dict[tf.Tensor, np.ndarray], ys: list[tf.Tensor]) -> dict[str, Any]:
        seeds = [
            (self.complex(*value.shape) if y.dtype.is_complex else self.real(*value.shape)).astype(value.dtype)
            for y, value in zip(ys, session.run(ys, feeds))
        ]
        dxs = tf.gradients(ys, list(feeds), [tf.constant(seed) for seed in seeds])
        with tf.compat.v1.Session(graph=session.graph) as fresh:  # Differentiating edits loops and conditionals.
            want = [None if dx is None else encode(fresh.run(tf.convert_to_tensor(dx), feeds)) for dx in dxs]
        return {"seeds": [encode(seed) for seed in seeds], "want": want}
