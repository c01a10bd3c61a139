"""Goldens for queues, barriers, staging areas and accumulators. No step waits."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

raw = tf.raw_ops


def queue(r: Recorder, kind: str, version: str, **attrs: Any) -> list[Any]:
    types = [tf.int64, tf.float32]
    shapes: list[Any] = [[], [None if kind == "PaddingFIFOQueue" else 2]]
    own = slice(1 if kind == "PriorityQueue" else 0, None)
    handle = getattr(raw, kind + version)(component_types=types[own], shapes=shapes[own], capacity=9, **attrs)

    def op(name: str, **arguments: Any) -> Any:
        if "Dequeue" in name:
            arguments["component_types"] = types
        return getattr(raw, f"Queue{name}{version}")(handle=handle, **arguments)

    def enqueue(priority: int, size: int) -> Any:
        return op("Enqueue", components=[tf.constant(priority, tf.int64), r.floats(size)])

    status, close = [op("Size"), op("IsClosed")], op("Close")
    return [
        enqueue(4, 2), enqueue(0, 3), op("EnqueueMany", components=[np.array([7, 1, 9, 3, 5]), r.floats(5, 2)]), status,
        op("DequeueMany", n=2), op("Dequeue"), op("DequeueMany", n=0), op("DequeueUpTo", n=-1), close, status, close,
        enqueue(2, 2), op("DequeueMany", n=8), status, op("Dequeue"), op("DequeueUpTo", n=8),
        op("DequeueMany", n=8), op("Close", cancel_pending_enqueues=True),
    ]  # fmt: skip


def shapeless(r: Recorder) -> list[Any]:
    handle = raw.FIFOQueueV2(component_types=[tf.float32], shared_name="q")
    return [
        raw.QueueEnqueueV2(handle=handle, components=[r.floats(2)]),
        raw.QueueEnqueueV2(handle=handle, components=[1]),
        raw.QueueDequeueManyV2(handle=handle, n=1, component_types=[tf.float32]),
        raw.QueueSizeV2(handle=raw.FIFOQueueV2(component_types=[tf.int32], shared_name="q")),
        raw.QueueDequeueV2(
            handle=raw.FIFOQueueV2(component_types=[tf.float32], shared_name="q"), component_types=[tf.float32]
        ),
    ]


def barrier(r: Recorder, cancel: bool) -> list[Any]:
    types = [tf.float32, tf.float32]
    handle = raw.Barrier(component_types=types, shapes=[[], []])

    def insert(component: int, *keys: str) -> Any:
        return raw.BarrierInsertMany(handle=handle, keys=keys, values=r.floats(len(keys)), component_index=component)

    def take(n: int, small: bool = False) -> Any:
        return raw.BarrierTakeMany(handle=handle, num_elements=n, component_types=types, allow_small_batch=small)

    sizes = [raw.BarrierReadySize(handle=handle), raw.BarrierIncompleteSize(handle=handle)]
    return [
        insert(0, "a"), insert(0, "b"), insert(1, "c"), insert(0, "a"), insert(1, "b", "a"), sizes, take(1),
        raw.BarrierClose(handle=handle, cancel_pending_enqueues=cancel), sizes, insert(0, "d"), take(3), insert(0, "c"),
        take(3, True), take(1),
    ]  # fmt: skip


def stage(r: Recorder) -> list[Any]:
    named = {"shared_name": "s", "memory_limit": 20}
    typed = named | {"dtypes": [tf.float32]}
    puts = [raw.Stage(values=[r.floats(n)], **named) for n in (1, 2, 6)]
    size = raw.StageSize(**typed)
    return [*puts, size, raw.StagePeek(index=1, **typed), raw.Unstage(**typed), size, raw.StageClear(**typed), size]


def keyed_stage(r: Recorder, kind: str) -> list[Any]:
    def op(name: str, **arguments: Any) -> Any:
        return getattr(raw, kind + name)(**({"dtypes": [tf.float32] * 2, "shared_name": "s"} | arguments))

    def put(key: int, *indices: int) -> Any:
        return op("Stage", key=key, indices=indices, values=[r.floats(2) for _ in indices])

    sizes, one = [op("Size"), op("IncompleteSize")], {"dtypes": [tf.float32], "indices": [1]}
    return [
        put(5, 0, 1), put(2, 1), sizes, put(2, 1), put(2, 0), sizes, op("Peek", key=2, indices=[0, 1]),
        op("Unstage", key=5, indices=[0, 1]), op("UnstageNoKey", **one), sizes, op("Unstage", key=2, **one), op("Clear"), sizes,
    ]  # fmt: skip


def accumulator(r: Recorder, form: str, dtype: Any, reduction: str) -> list[Any]:
    handle = getattr(raw, form + "ConditionalAccumulator")(dtype=dtype, shape=[None], reduction_type=reduction)

    def op(name: str, **arguments: Any) -> Any:
        return getattr(raw, f"{form}Accumulator{name}")(handle=handle, **arguments)

    def apply(step: int, size: int = 2) -> Any:
        return op("ApplyGradient", local_step=step, gradient=r.floats(size, dtype=dtype))

    count, take = op("NumAccumulated"), op("TakeGradient", num_required=1, dtype=dtype)
    return [
        op("SetGlobalStep", new_global_step=2), apply(1), apply(2), apply(3), apply(2, 3), count, take, apply(2), count,
        apply(3, 3), take, op("TakeGradient", num_required=0, dtype=dtype),
    ]  # fmt: skip


def sparse_accumulator(r: Recorder, shape: Any, known: bool) -> list[Any]:
    handle = raw.SparseConditionalAccumulator(dtype=tf.float32, shape=shape)

    def apply(*rows: int) -> Any:
        return raw.SparseAccumulatorApplyGradient(
            handle=handle, local_step=0, gradient_indices=rows, gradient_values=r.floats(len(rows), 2),
            gradient_shape=[4, 2] if known else tf.constant([], tf.int64), has_known_shape=known,
        )  # fmt: skip

    return [
        apply(0, 2),
        apply(2, 3),
        apply(4),
        raw.SparseAccumulatorTakeGradient(handle=handle, num_required=2, dtype=tf.float32),
    ]


def record(r: Recorder) -> None:
    for version in ("", "V2"):
        for kind in ("FIFOQueue", "PaddingFIFOQueue", "PriorityQueue"):
            r.graph(kind, partial(queue, r, kind, version))
        r.graph(
            "RandomShuffleQueue", partial(queue, r, "RandomShuffleQueue", version, seed=3, seed2=4, min_after_dequeue=2)
        )
    r.graph("FIFOQueue", partial(shapeless, r))
    r.graph("Stage", partial(stage, r))
    for kind in ("Map", "OrderedMap"):
        r.graph(kind + "Stage", partial(keyed_stage, r, kind))
    for form, dtype, reduction in (("", np.float32, "MEAN"), ("", np.float64, "SUM"), ("Resource", np.float16, "MEAN")):
        r.graph("ConditionalAccumulator", partial(accumulator, r, form, dtype, reduction))
    for flag in (False, True):
        r.graph("Barrier", partial(barrier, r, flag))
        for shape in ([4, 2], [None, 2], None):
            r.graph("SparseConditionalAccumulator", partial(sparse_accumulator, r, shape, flag))
