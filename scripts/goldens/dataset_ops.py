"""Goldens for the datasets that arrange tensors in memory, and their iterators."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

raw = tf.raw_ops
Dataset = tf.data.Dataset


def structure(dataset: Any) -> dict[str, Any]:
    specs = tf.nest.flatten(dataset.element_spec)
    return {"output_types": [s.dtype for s in specs], "output_shapes": [s.shape for s in specs]}


def drained(make: Callable[[], Any]) -> list[Any]:
    """Reads before the start, past the end, and again from the start."""
    dataset = make()
    like = structure(dataset)
    iterator = raw.IteratorV2(shared_name="", container="", **like)
    start = raw.MakeIterator(dataset=dataset._variant_tensor, iterator=iterator)
    element = raw.IteratorGetNext(iterator=iterator, **like)
    return [element, start, dataset.cardinality(), *[element] * 6, start, element]


def other_forms(r: Recorder) -> list[Any]:
    like: dict[str, Any] = {"output_types": [tf.float32], "output_shapes": [[None, 2]]}
    rows = raw.TensorSliceDataset(components=[r.feed(r.floats(3, 2))], output_shapes=[[2]])
    batches = raw.BatchDatasetV2(input_dataset=rows, batch_size=2, drop_remainder=False, **like)
    named = raw.Iterator(shared_name="shared", container="", **like)
    steps = [raw.MakeIterator(dataset=batches, iterator=named), raw.IteratorGetNextSync(iterator=named, **like)]
    optional = raw.IteratorGetNextAsOptional(iterator=named, **like)
    present = raw.OptionalHasValue(optional=optional)
    steps += [[present, raw.OptionalGetValue(optional=optional, **like)], present]
    for anonymous in (raw.AnonymousIterator(**like), raw.AnonymousIteratorV3(**like)):
        with tf.control_dependencies([raw.MakeIterator(dataset=batches, iterator=anonymous)]):
            steps.append(raw.IteratorGetNext(iterator=anonymous, **like))
    # TensorFlow 2.19 fails to iterate over the first version.
    return [*steps, raw.DatasetCardinality(input_dataset=raw.BatchDataset(input_dataset=rows, batch_size=2, **like))]


def unsuited() -> list[Any]:
    iterator = raw.IteratorV2(shared_name="", container="", output_types=[tf.int32], output_shapes=[[]])
    return [raw.MakeIterator(dataset=Dataset.range(2)._variant_tensor, iterator=iterator)]


def record(r: Recorder) -> None:
    def rows(count: int = 4) -> Any:
        return Dataset.from_tensor_slices((r.feed(r.floats(count, 2)), np.array(list("abcdefg"[:count]), dtype=str)))

    def ragged() -> Any:
        return Dataset.from_tensors([1]).concatenate(Dataset.from_tensors([2, 3]))

    makers: list[Callable[[], Any]] = [
        lambda: Dataset.from_tensors((r.feed(r.floats(2, 3)), 7)), rows, lambda: rows(0).repeat(),
        lambda: Dataset.range(2, 11, 3), lambda: Dataset.range(5, -1, -2), lambda: Dataset.range(3, 1),
        lambda: rows().take(2), lambda: rows().take(-1).skip(3), lambda: rows().skip(-1), lambda: rows(2).repeat(2),
        lambda: rows(3).repeat().skip(2).batch(2), lambda: rows(5).batch(2).batch(1), ragged,
        lambda: rows(5).batch(2, drop_remainder=True), lambda: ragged().batch(2),
        lambda: Dataset.zip(rows(), Dataset.range(3)).prefetch(1).with_options(tf.data.Options()),
    ]  # fmt: skip
    for make in makers:
        r.graph("dataset", partial(drained, make))
    r.graph("iterators", partial(other_forms, r))
    r.graph("other dtype", unsuited)
    r.graph("no step", lambda: [Dataset.range(0, 1, 0).cardinality()])
    r.graph("no rows", lambda: [Dataset.range(3).batch(r.feed(np.array(0))).cardinality()])
