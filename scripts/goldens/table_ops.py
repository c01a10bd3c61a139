"""Goldens for lookup tables."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

raw = tf.raw_ops


class Table:
    """The ops of one version on one table."""

    def __init__(self, r: Recorder, op: str, key: tf.DType, value: tf.DType, **attrs: Any) -> None:
        self.r, self.key, self.value = r, key, value
        self.version = "V2" if op.endswith("V2") or op.startswith("Anonymous") else ""
        key_attr = {} if "Dense" in op else {"key_dtype": key}
        self.handle = getattr(raw, op)(value_dtype=value, **key_attr, **attrs)

    def op(self, name: str, **arguments: Any) -> Any:
        for k, dtype in (("keys", self.key), ("values", self.value), ("default_value", self.value)):
            if k in arguments and not tf.is_tensor(arguments[k]):
                arguments[k] = tf.constant(arguments[k], dtype)
        return getattr(raw, name + self.version)(table_handle=self.handle, **arguments)

    def find(self, keys: Any, default: Any) -> tf.Tensor:
        return self.op("LookupTableFind", keys=keys, default_value=default)

    def export(self) -> Any:
        return self.op("LookupTableExport", Tkeys=self.key, Tvalues=self.value)


def fixed(r: Recorder, op: str) -> list[Any]:
    t = Table(r, op, tf.string, tf.int64)
    find, size = t.find([["b", "x"], ["a", "a"]], -1), t.op("LookupTableSize")
    fill = t.op("InitializeTable", keys=["a", "b", "a"], values=[1, 2, 1])
    load = t.op("LookupTableImport", keys=["a", "b"], values=[7, 8])
    return [
        size, find, t.export(), t.op("InitializeTable", keys=[], values=[]), fill, size, find, load, find, fill,
        t.find(["x", "y"], [5, 6]), t.find(["x"], [5, 6]), t.op("LookupTableInsert", keys=["c"], values=[3]),
    ]  # fmt: skip


def conflict(r: Recorder) -> list[Any]:
    return [Table(r, "HashTableV2", tf.int32, tf.float32).op("InitializeTable", keys=[1, 1], values=[1, 2])]


def mutable(r: Recorder, op: str) -> list[Any]:
    shape = (2,) if "OfTensors" in op else ()
    t = Table(r, op, tf.int64, tf.float32, **({"value_shape": shape} if shape else {}))
    find, size = t.find([3, 9, 1, 2], r.floats(*shape)), t.op("LookupTableSize")
    steps = [find, t.op("LookupTableInsert", keys=[1, 2, 3, 1], values=r.floats(4, *shape)), [find, size]]
    if t.version:
        steps += [t.op("LookupTableRemove", keys=[1, 8]), [find, size]]
    return [
        *steps, t.find([8, 3, 9], r.feed(r.floats(3, *shape), known=False)), t.op("LookupTableImport", keys=[9], values=r.floats(1, *shape)),
        [find, t.export()], t.op("LookupTableInsert", keys=[1, 2], values=r.floats(3, *shape)),
        t.op("InitializeTable", keys=[1], values=[1.0]),
    ]  # fmt: skip


def dense(r: Recorder, keys: np.ndarray) -> list[Any]:
    dtype = tf.as_dtype(keys.dtype)
    empty, deleted, keys = keys[0], keys[1], keys[2:]
    marks = {"empty_key": tf.constant(empty, dtype), "deleted_key": tf.constant(deleted, dtype)}
    t, twin = (Table(r, "MutableDenseHashTableV2", dtype, tf.int64, initial_num_buckets=4, **marks) for _ in range(2))
    exported = t.export()
    return [
        t.op("LookupTableInsert", keys=keys[:3], values=[1, 2, 3]), exported,
        t.op("LookupTableInsert", keys=keys[2:], values=[4, 5, 6]), t.op("LookupTableRemove", keys=keys[:1]), exported,
        twin.op("LookupTableImport", keys=exported[0], values=exported[1]), [twin.find(keys, -1), twin.op("LookupTableSize")],
        t.find(keys[:2], [8, 9]), t.find(keys[:4].reshape(2, 2, *keys.shape[1:]), -1), t.find(np.array([empty], keys.dtype), -1),
    ]  # fmt: skip


def anonymous(r: Recorder, op: str, **attrs: Any) -> list[Any]:
    t = Table(r, op, tf.int32, tf.float32, **attrs)
    shape = attrs.get("value_shape", [])
    with tf.control_dependencies(
        [t.op("LookupTableInsert" if "Mutable" in op else "InitializeTable", keys=[4], values=r.floats(1, *shape))]
    ):
        find = t.find([4, 5], r.floats(*shape))
    return [find, t.op("LookupTableSize")]


def text(
    r: Recorder, op: str, contents: str, key: tf.DType, value: tf.DType, keys: list[Any], **attrs: Any
) -> list[Any]:
    t = Table(r, op, key, value)
    fill = t.op("InitializeTableFromTextFile", filename="words", **attrs)
    return [
        fill,
        raw.WriteFile(filename="words", contents=contents),
        fill,
        fill,
        t.find(keys, "?" if value == tf.string else -1),
    ]


def remapping() -> list[Any]:
    def remap(offset: int, size: int) -> Any:
        return raw.GenerateVocabRemapping(
            new_vocab_file="new", old_vocab_file="old", new_vocab_offset=offset, num_new_vocab=2, old_vocab_size=size
        )

    files = [raw.WriteFile(filename="new", contents="a\nb\nc\n"), raw.WriteFile(filename="old", contents="b\nx\nc\n")]
    return [files, remap(0, -1), remap(1, -1), remap(1, 2), remap(2, -1)]


def record(r: Recorder) -> None:
    for version in ("", "V2"):
        r.graph("HashTable", partial(fixed, r, "HashTable" + version))
        for op in ("MutableHashTable", "MutableHashTableOfTensors"):
            r.graph(op, partial(mutable, r, op + version))
    r.graph("HashTable", partial(conflict, r))
    for keys in (np.array([0, -1, 4, 8, 12, -7, 5]), np.arange(14).reshape(7, 2), np.array(list("_-abcde"), object)):
        r.graph("MutableDenseHashTable", partial(dense, r, keys))
    for op, attrs in (
        ("AnonymousHashTable", {}),
        ("AnonymousMutableHashTable", {}),
        ("AnonymousMutableDenseHashTable", {"empty_key": 0, "deleted_key": 1}),
    ):
        r.graph(op, partial(anonymous, r, op, **attrs))

    def add(
        contents: str, key: tf.DType, value: tf.DType, keys: list[Any], op: str = "HashTableV2", **attrs: Any
    ) -> None:
        r.graph("InitializeTableFromTextFile", partial(text, r, op, contents, key, value, keys, **attrs))

    lines: dict[str, Any] = {"key_index": -2, "value_index": -1}
    add("a b\r\nc\nd", tf.string, tf.int64, ["a b", "c", "d"], "HashTable", offset=5, **lines)
    for contents, size in (("a\nb\n", 1), ("a\nb\n", 3), ("a\n\nb\n", -1), ("", -1), ("a\na\n", -1)):
        add(contents, tf.string, tf.int64, ["a", "b"], vocab_size=size, **lines)
    add("a\nb\n", tf.int64, tf.string, [0, 1, 2], key_index=-1, value_index=-2)
    for value in (tf.int32, tf.int64, tf.float32):
        add("1,x, 7\n2,y,8\n", tf.string, value, ["x", "y"], key_index=1, value_index=2, delimiter=",", offset=10)
    add("1\tx\n2\n", tf.int64, tf.string, [1], key_index=0, value_index=1)
    add("one\tx\n", tf.int64, tf.string, [1], key_index=0, value_index=1)
    r.graph("GenerateVocabRemapping", remapping)
