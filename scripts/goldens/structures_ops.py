"""Goldens for lists, maps, optionals, tensor arrays and stacks."""

from functools import partial
from typing import Any

import tensorflow as tf
from record import Recorder

raw = tf.raw_ops
FLOAT = {"element_dtype": tf.float32}


def stack(handle: tf.Tensor, shape: Any = -1) -> tf.Tensor:
    return raw.TensorListStack(input_handle=handle, element_shape=shape, **FLOAT)


def lists(r: Recorder) -> None:
    def rows(n: int = 3) -> tf.Tensor:
        return raw.TensorListFromTensor(tensor=r.feed(r.floats(n, 2)), element_shape=[2])

    def put(handle: tf.Tensor, index: int, *shape: int, grow: bool = False) -> tf.Tensor:
        item = r.feed(r.floats(*shape), known=False)
        return raw.TensorListSetItem(input_handle=handle, index=index, item=item, resize_if_index_out_of_bounds=grow)

    def get(handle: tf.Tensor, index: int, shape: Any = -1) -> tf.Tensor:
        return raw.TensorListGetItem(input_handle=handle, index=index, element_shape=shape, **FLOAT)

    def reserve(n: int, shape: Any = -1) -> tf.Tensor:
        return raw.TensorListReserve(element_shape=shape, num_elements=n, **FLOAT)

    def edits() -> list[Any]:
        a = rows()
        rest, last = raw.TensorListPopBack(input_handle=a, element_shape=-1, **FLOAT)
        resized = raw.TensorListResize(input_handle=raw.TensorListResize(input_handle=a, size=1), size=3)
        return [
            [
                stack(put(a, 1, 2)),
                stack(a),
                get(a, 2),
                stack(rest),
                last,
                stack(resized),
                stack(put(a, 20, 2, grow=True)),
            ],
            [raw.TensorListLength(input_handle=a), raw.TensorListElementShape(input_handle=a, shape_type=tf.int64)],
            raw.TensorListGather(input_handle=resized, indices=[2, 0, 0], element_shape=-1, **FLOAT),
            stack(tf.add_n([a, resized, tf.zeros_like(a)])),
        ]

    def unset() -> list[Any]:
        a = put(reserve(3), 1, 2)
        return [
            get(a, 0),
            stack(a),
            stack(reserve(2, [-1, 1]), [2, -1]),
            raw.TensorListElementShape(input_handle=a, shape_type=tf.int32),
        ]

    def refusals() -> list[Any]:
        empty = raw.EmptyTensorList(element_shape=[-1], max_num_elements=1, **FLOAT)
        full = raw.TensorListPushBack(input_handle=empty, tensor=[1.0])
        return [
            stack(full), stack(empty), stack(raw.TensorListPushBack(input_handle=full, tensor=[1.0])),
            raw.TensorListPopBack(input_handle=empty, element_shape=-1, **FLOAT)[1],
            get(rows(), 3), get(rows(), -1), get(reserve(1), 0), stack(put(rows(), 3, 2)), stack(put(rows(), 0, 3)),
            stack(put(put(reserve(2), 0, 1), 1, 2)), stack(reserve(-1)), stack(tf.add_n([rows(), rows(2)])),
        ]  # fmt: skip

    def scatters() -> list[Any]:
        values = {"tensor": r.feed(r.floats(2, 2)), "indices": [3, 1]}
        return [
            stack(raw.TensorListScatter(element_shape=-1, **values)),
            stack(raw.TensorListScatterIntoExistingList(input_handle=rows(), **values)),
            *(stack(raw.TensorListScatterV2(element_shape=[2], num_elements=n, **values)) for n in (-1, 5, 3)),
        ]

    def concats() -> list[Any]:
        def concat(handle: tf.Tensor, leading: list[int]) -> Any:
            return raw.TensorListConcatV2(
                input_handle=handle, element_shape=-1, leading_dims=tf.constant(leading, tf.int64), **FLOAT
            )

        def split(*lengths: int) -> tf.Tensor:
            return raw.TensorListSplit(tensor=r.feed(r.floats(4, 2)), element_shape=[-1, 2], lengths=lengths)

        grown = raw.TensorListResize(input_handle=split(1, 3), size=3)
        return [
            raw.TensorListConcat(input_handle=split(1, 0, 3), **FLOAT), concat(grown, [1, 3, 2]), concat(grown, []),
            concat(put(reserve(3), 1, 2, 1), []), concat(reserve(0, [-1, 2]), []), concat(split(1, 1), []),
        ]  # fmt: skip

    def batches() -> list[Any]:
        both = tf.stack([rows(1), rows(2)])
        pushed = raw.TensorListPushBackBatch(input_handles=both, tensor=r.feed(r.floats(2, 2)))
        return [[stack(x) for x in tf.unstack(raw.TensorListConcatLists(input_a=pushed, input_b=both, **FLOAT), 2)]]

    for build in (edits, unset, refusals, scatters, concats, batches):
        r.graph("TensorList", build)


def maps(r: Recorder) -> list[Any]:
    def insert(handle: tf.Tensor, key: str) -> tf.Tensor:
        return raw.TensorMapInsert(input_handle=handle, key=key, value=r.feed(r.floats(2)))

    def lookup(handle: tf.Tensor, key: str) -> tf.Tensor:
        return raw.TensorMapLookup(input_handle=handle, key=key, value_dtype=tf.float32)

    def erase(handle: tf.Tensor, key: str) -> tf.Tensor:
        return raw.TensorMapErase(input_handle=handle, key=key, value_dtype=tf.float32)

    one = insert(raw.EmptyTensorMap(), "a")
    two = insert(insert(one, "b"), "a")
    total = tf.add_n([one, two])
    return [
        [raw.TensorMapSize(input_handle=m) for m in (one, two, total, tf.zeros_like(two))],
        [lookup(m, "a") for m in (one, two, total)],
        [raw.TensorMapHasKey(input_handle=m, key="b") for m in (one, two)],
        raw.TensorMapStackKeys(input_handle=erase(two, "a"), key_dtype=tf.string),
        lookup(one, "b"),
        raw.TensorMapSize(input_handle=erase(one, "b")),
    ]


def optionals(r: Recorder) -> list[Any]:
    def value(optional: tf.Tensor, shape: list[int]) -> Any:
        return raw.OptionalGetValue(optional=optional, output_types=[tf.float32, tf.int32], output_shapes=[shape, []])

    some, none = raw.OptionalFromValue(components=[r.feed(r.floats(2)), 3]), raw.OptionalNone()
    return [
        [raw.OptionalHasValue(optional=o) for o in (some, none)],
        [value(o, [2]) for o in (some, tf.add_n([some, some]), tf.zeros_like(some))],
        value(none, [2]), value(some, [3]), value(tf.add_n([some, none]), [2]),
    ]  # fmt: skip


def composites(r: Recorder) -> list[Any]:
    ragged, sparse = b"\x0a\x02\x08\x03", b"\x0a\x02\x08\x01"
    encoded = raw.CompositeTensorVariantFromComponents(components=[r.feed(r.floats(2)), "a"], metadata=ragged)
    return [
        raw.CompositeTensorVariantToComponents(encoded=encoded, metadata=metadata, Tcomponents=[tf.float32, second])
        for metadata, second in ((ragged, tf.string), (sparse, tf.string), (ragged, tf.int32))
    ]


def tensor_arrays(r: Recorder, version: str) -> list[Any]:
    def op(name: str, **arguments: Any) -> Any:
        return getattr(raw, f"TensorArray{name}{version}")(**arguments)

    def new(size: int, **attrs: Any) -> tf.Tensor:
        return tf.nest.flatten(op("", size=size, dtype=tf.float32, **attrs))[0]

    def write(handle: tf.Tensor, index: int, flow: Any = 0.0) -> tf.Tensor:
        return op("Write", handle=handle, index=index, value=r.feed(r.floats(2)), flow_in=flow)

    def read(handle: tf.Tensor, index: int, flow: Any = 0.0) -> tf.Tensor:
        return op("Read", handle=handle, index=index, flow_in=flow, dtype=tf.float32)

    def gather(handle: tf.Tensor, indices: list[int], flow: Any) -> tf.Tensor:
        return op("Gather", handle=handle, indices=tf.constant(indices, tf.int32), flow_in=flow, dtype=tf.float32)

    a, growing, shaped = new(2), new(0, dynamic_size=True), new(2, element_shape=[2])
    written = write(a, 1, write(a, 0))
    scattered = op("Scatter", handle=a, indices=[1, 0], value=r.feed(r.floats(2, 2)), flow_in=0.0)
    split = op("Split", handle=a, value=r.feed(r.floats(3, 2)), lengths=[1, 2], flow_in=0.0)
    grad = tf.nest.flatten(op("Grad", handle=a, flow_in=written, source="g"))[0]
    with tf.control_dependencies([op("Close", handle=a)]):
        closed = write(a, 0)
    steps = [
        read(a, 1, written), gather(a, [0, 1], scattered), op("Concat", handle=a, flow_in=split, dtype=tf.float32),
        op("Size", handle=growing, flow_in=write(growing, 4)), read(shaped, 1), gather(shaped, [], 0.0),
        gather(grad, [0, 1], write(grad, 1, write(grad, 1))),
        write(a, 2), write(a, 0, written), read(a, 0), gather(a, [0, 0], written), gather(a, [], 0.0), closed,
    ]  # fmt: skip
    if version == "V3":
        wide, flow = raw.TensorArrayGradWithShape(handle=a, flow_in=written, shape_to_prepend=[3], source="w")
        steps.append(read(wide, 0, flow))
    return steps


def stacks(r: Recorder, version: str) -> list[Any]:
    handle = raw.StackV2(max_size=2, elem_type=tf.float32) if version else raw.Stack(elem_type=tf.float32)

    def chain(*names: str) -> list[Any]:
        done: list[Any] = []
        for name in names:
            extra = {"Push": {"elem": r.feed(r.floats(2))}, "Pop": {"elem_type": tf.float32}}.get(name, {})
            with tf.control_dependencies(done[-1:]):
                done.append(getattr(raw, f"Stack{name}{version}")(handle=handle, **extra))
        return done

    return [
        chain("Push", "Push", "Pop", "Pop", "Close"),
        chain("Pop"),
        chain("Push", "Push", "Push", "Pop"),
        chain("Close", "Push", "Pop"),
    ]


def record(r: Recorder) -> None:
    lists(r)
    r.graph("TensorMap", partial(maps, r))
    r.graph("Optional", partial(optionals, r))
    r.graph("CompositeTensorVariant", partial(composites, r))
    for version in ("V2", "V3"):
        r.graph(f"TensorArray{version}", partial(old_graph, partial(tensor_arrays, r, version)))
    for version in ("", "V2"):
        r.graph(f"Stack{version}", partial(stacks, r, version))


def old_graph(build: Any) -> list[Any]:
    """Builds under the last graph version that allowed the older readers and tensor arrays."""
    versions = tf.compat.v1.get_default_graph().graph_def_versions
    versions.producer = 25
    tf.import_graph_def(tf.compat.v1.GraphDef(versions=versions))
    return build()
