"""Goldens of the sparse, ragged and set ops."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder
from strings_ops import text

Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]
ops = tf.raw_ops


def longs(*values: Any) -> np.ndarray:
    return np.array(values, np.int64)


def sparse(r: Recorder, *shape: int, dtype: Any = np.float32, shuffled: bool = False) -> Sparse:
    indices = np.argwhere(r.rng.random(shape) < 0.4)
    if shuffled:
        indices = r.rng.permutation(indices)
    if dtype is object:
        values = text(*(str(v) for v in r.ints(0, 4, len(indices))))
    elif np.issubdtype(dtype, np.integer):
        values = r.ints(1, 5, len(indices), dtype=dtype)
    else:
        values = r.floats(len(indices), dtype=dtype)
    return indices, values, longs(*shape)


def named(prefix: str, x: Sparse) -> dict[str, Any]:
    return dict(zip([prefix + "indices", prefix + "values", prefix + "shape"], x))


def rearranging(r: Recorder) -> None:
    x, mixed = sparse(r, 3, 5), sparse(r, 3, 4, 5, dtype=object, shuffled=True)
    r.op("SparseToDense", sparse_indices=x[0], output_shape=[3, 5], sparse_values=x[1], default_value=7.0)
    r.op("SparseToDense", sparse_indices=2, output_shape=[4], sparse_values="a", default_value="")
    for indices, validate in [([3, 1], False), ([3, 1], True), ([1, 1], True), ([4], False)]:
        r.op(
            "SparseToDense",
            sparse_indices=indices,
            output_shape=[4],
            sparse_values=1,
            default_value=0,
            validate_indices=validate,
        )
    for shape in [longs(6, -1), longs(60), longs(3, 4, 5), longs(-1, -1), longs(7, -1)]:
        r.op("SparseReshape", input_indices=mixed[0], input_shape=mixed[2], new_shape=shape)
    r.op("SparseReorder", **named("input_", mixed))
    for axis in [0, -1]:
        coordinates, values, shapes = zip(x, sparse(r, 3, 2))
        r.op("SparseConcat", indices=list(coordinates), values=list(values), shapes=list(shapes), concat_dim=axis)
    for count in [3, 6]:
        r.op("SparseSplit", split_dim=-1, num_split=count, **named("", mixed))
    for start, size in [(longs(1, 1, 2), longs(9, 2, 2)), (longs(5, 0, 0), longs(1, 1, 1))]:
        r.op("SparseSlice", start=start, size=size, **named("", mixed))
    kept = x[0][x[0][:, 1] >= 2] - [0, 2]
    r.op(
        "SparseSliceGrad",
        backprop_val_grad=r.floats(len(kept)),
        input_indices=x[0],
        input_start=longs(0, 2),
        output_indices=kept,
    )
    for rows in [5, 3]:
        r.op(
            "SparseFillEmptyRows",
            indices=longs([3, 1], [0, 2], [3, 0]),
            values=text(*"abc"),
            dense_shape=longs(rows, 3),
            default_value="-",
        )
        r.op("RaggedFillEmptyRows", value_rowids=longs(1, 1, 3), values=r.floats(3), nrows=rows, default_value=9.0)
        r.op("SparseFillEmptyRowsGrad", reverse_index_map=longs(3, 0), grad_values=r.floats(rows))
    r.op("RaggedFillEmptyRowsGrad", reverse_index_map=longs(1), grad_values=r.ints(0, 9, 3))


def arithmetic(r: Recorder) -> None:
    for dtype in [np.float32, np.int32, np.complex64]:
        a, b = sparse(r, 4, 5, dtype=dtype), sparse(r, 4, 5, dtype=dtype)
        r.op("SparseAdd", thresh=np.abs(np.array(1, dtype)), **named("a_", a), **named("b_", b))
        r.op("SparseTensorDenseAdd", b=np.ones([4, 5], dtype), **named("a_", a))
        for adjoint in [False, True]:
            dense = (4 * r.floats(*([17, 4] if adjoint else [5, 17]), dtype=np.result_type(dtype, np.float32))).astype(
                dtype
            )
            r.op("SparseTensorDenseMatMul", b=dense, adjoint_a=adjoint, adjoint_b=adjoint, **named("a_", a))
    r.op("SparseTensorDenseMatMul", a_indices=longs([0, 2]), a_values=[1.0], a_shape=longs(1, 2), b=r.floats(2, 2))
    for dtype in [np.float16, np.uint8]:
        a, b = sparse(r, 4, 5, dtype=dtype), sparse(r, 4, 5, dtype=dtype)
        for op in ["SparseSparseMaximum", "SparseSparseMinimum"]:
            r.op(op, **named("a_", a), **named("b_", b))
        for op, shape in [("Add", [5]), ("Mul", [4, 1]), ("Div", [4, 5]), ("Mul", [2, 4, 5])]:
            r.op("SparseDenseCwise" + op, dense=r.ints(1, 4, *shape, dtype=dtype), **named("sp_", a))
    both = np.unique(np.concatenate([a[0], b[0]]), axis=0)[1:]
    r.op("SparseAddGrad", backprop_val_grad=r.floats(len(both)), a_indices=a[0], b_indices=b[0], sum_indices=both)
    x = sparse(r, 3, 2, 4, shuffled=True)
    for op in ["SparseReduceSum", "SparseReduceMax", "SparseReduceSumSparse", "SparseReduceMaxSparse"]:
        for axes, keep in [([1], False), ([-1, 0], True), ([0, 1, 2], False), ([3], False)]:
            r.op(op, reduction_axes=np.int32(axes), keep_dims=keep, **named("input_", x))
    r.op("SparseSoftmax", **named("sp_", x))


def sets_and_counts(r: Recorder) -> None:
    for dtype, operation in [(np.int8, "a-b"), (object, "b-a"), (np.uint16, "intersection"), (np.int64, "union")]:
        a, b = sparse(r, 2, 3, 6, dtype=dtype), sparse(r, 2, 3, 4, dtype=dtype)
        r.op("SetSize", **named("set_", a))
        r.op("SparseToSparseSetOperation", set_operation=operation, **named("set1_", a), **named("set2_", b))
        r.op("DenseToSparseSetOperation", set_operation=operation, set1=np.resize(a[1], [2, 3, 2]), **named("set2_", b))
        r.op(
            "DenseToDenseSetOperation",
            set_operation=operation,
            set1=np.resize(a[1], [3, 3]),
            set2=np.resize(b[1], [3, 2]),
        )
    r.op("SetSize", **named("set_", sparse(r, 4, 4, dtype=np.int32, shuffled=True)))
    r.op(
        "DenseToDenseSetOperation", set_operation="union", set1=r.ints(0, 3, 2, 2), set2=r.ints(0, 3, 3, 2), known=False
    )
    none, x = np.float32([]), sparse(r, 3, 6, dtype=np.int64)
    variants: list[dict[str, Any]] = [{}, {"minlength": 9}, {"maxlength": 3}, {"maxlength": 0}, {"binary_output": True}]
    for options in variants:
        r.op("DenseCountSparseOutput", values=r.ints(0, 5, 2, 6), weights=none, **{"binary_output": False, **options})
    r.op("DenseCountSparseOutput", values=r.ints(0, 5, 6), weights=r.floats(6), binary_output=False)
    r.op("DenseCountSparseOutput", values=[1, -1], weights=none, binary_output=False)
    r.op("SparseCountSparseOutput", indices=x[0], values=x[1], dense_shape=x[2], weights=x[1] * 2, binary_output=False)
    r.op("RaggedCountSparseOutput", splits=longs(0, 3, 3, 5), values=r.ints(0, 3, 5), weights=none, binary_output=False)


def crosses(r: Recorder) -> None:
    indices, values, shapes = (
        list(part) for part in zip(sparse(r, 3, 5, dtype=object), sparse(r, 3, 5, dtype=np.int64))
    )
    features: dict[str, Any] = {"indices": indices, "values": values, "shapes": shapes}
    dense = [text(*"abcdef").reshape(3, 2), longs([1], [-2], [2**40])]
    r.op("SparseCrossV2", dense_inputs=dense, sep="+", **features)
    r.op("SparseCrossV2", dense_inputs=[dense[0][:2]], sep="+", **features)
    for strong in [False, True]:
        r.op(
            "SparseCrossHashed",
            dense_inputs=dense[: 2 - strong],
            num_buckets=1000 * strong,
            strong_hash=strong,
            salt=longs(1, 2),
            **features,
        )
    for dtype, buckets in [(tf.string, 0), (tf.int64, 0), (tf.int64, 100)]:
        hashing: dict[str, Any] = {"hashed_output": dtype == tf.int64, "num_buckets": buckets, "hash_key": 956888297470}
        r.op("SparseCross", dense_inputs=dense, out_type=dtype, internal_type=tf.int64, **features, **hashing)
        r.op(
            "RaggedCross",
            ragged_values=[longs(4, 5, 6)],
            ragged_row_splits=[longs(0, 2, 2, 3)],
            sparse_indices=indices,
            sparse_values=values,
            sparse_shape=shapes,
            dense_inputs=dense,
            input_order="DSRSD",
            out_values_type=dtype,
            out_row_splits_type=tf.int64,
            **hashing,
        )


def storing(r: Recorder) -> None:
    x, y = sparse(r, 5, 2, dtype=object), sparse(r, 2, 4, dtype=object)
    r.op("SerializeSparse", **named("sparse_", x))
    r.op("SerializeManySparse", **named("sparse_", sparse(r, 4, 2, 2)))

    def round_trips() -> list[Any]:
        steps = []
        for dtype in [tf.string, tf.variant]:
            one, two = (ops.SerializeSparse(out_type=dtype, **named("sparse_", t)) for t in [x, y])
            many = ops.SerializeManySparse(out_type=dtype, **named("sparse_", x))
            steps += [
                ops.DeserializeSparse(serialized_sparse=s, dtype=tf.string)
                for s in [one, many, tf.stack([[one, two]] * 2)]
            ]
        return [
            *steps,
            ops.DeserializeManySparse(
                serialized_sparse=ops.SerializeManySparse(**named("sparse_", x)), dtype=tf.string
            ),
        ]

    def maps() -> list[Any]:
        one = ops.AddSparseToTensorsMap(shared_name="m", **named("sparse_", y))
        many = ops.AddManySparseToTensorsMap(shared_name="m", **named("sparse_", x))
        takes = [
            ops.TakeManySparseFromTensorsMap(sparse_handles=h, dtype=tf.string, shared_name="m")
            for h in [[0], [3, 1, 5]]
        ]
        return [one, many, *takes, takes[0]]

    r.graph("DeserializeSparse", round_trips)
    r.op("DeserializeSparse", serialized_sparse=text("a", "b", "c"), dtype=tf.float32)
    r.graph("TensorsMap", maps)


def ragged(r: Recorder) -> None:
    splits, values = [longs(0, 2, 2, 3), longs(0, 1, 4, 6)], r.floats(6, 2)
    r.op("RaggedRange", starts=[0, 5, 8, 3], limits=[4, 5, 1, 0], deltas=[3, 1, -2, 1])
    r.op("RaggedRange", starts=0.5, limits=[2.0, 1.0], deltas=0.4, Tsplits=tf.int32)
    r.op("RaggedRange", starts=0, limits=1, deltas=0)
    for indices in [np.int32([2, 0, 1, 0]), longs([[0], [2]], [[1], [1]]), np.int32([]), np.int32([3])]:
        r.op(
            "RaggedGather",
            params_nested_splits=splits,
            params_dense_values=values,
            indices=indices,
            OUTPUT_RAGGED_RANK=indices.ndim + 1,
        )
    r.op("RaggedTensorToSparse", rt_nested_splits=splits, rt_dense_values=values)
    r.op("RaggedTensorToSparse", rt_nested_splits=splits, rt_dense_values=values[1:])
    for shape in [-1, longs(2, -1, 2, -1), longs(4, 1, 5, 2), longs(0, 1, 1, 2)]:
        r.op(
            "RaggedTensorToTensor",
            shape=shape,
            values=values,
            default_value=r.floats(2),
            row_partition_tensors=splits,
            row_partition_types=["ROW_SPLITS"] * 2,
        )
    r.op(
        "RaggedTensorToTensor",
        shape=-1,
        values=text(*"abcd"),
        default_value="",
        row_partition_tensors=[4, [0, 0, 2], [0, 2, 2, 2]],
        row_partition_types=["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"],
    )

    def variants() -> list[Any]:
        def box(levels: int, batched: bool) -> tf.Tensor:
            return ops.RaggedTensorToVariant(
                rt_nested_splits=splits[2 - levels :], rt_dense_values=values, batched_input=batched
            )

        def unbox(boxed: tf.Tensor, levels: int, result: int) -> Any:
            return ops.RaggedTensorFromVariant(
                encoded_ragged=boxed, input_ragged_rank=levels, output_ragged_rank=result, Tvalues=tf.float32
            )

        whole, rows = box(2, False), box(2, True)
        return [
            unbox(whole, 2, 2),
            unbox(rows, 1, 2),
            unbox(rows[2], 1, 1),
            unbox(tf.stack([rows, rows]), -1, 3),
            unbox(box(1, True), 0, 1),
            unbox(box(0, True), -1, 0),
            unbox(ops.AddN(inputs=[whole, whole]), 2, 2),
            unbox(ops.ZerosLike(x=whole), 2, 2),
            ops.RaggedTensorToVariantGradient(
                encoded_ragged_grad=box(1, True), row_splits=splits[1], dense_values_shape=[6, 2], Tvalues=tf.float32
            ),
        ]

    r.graph("RaggedTensorToVariant", variants)


def record(r: Recorder) -> None:
    for part in [rearranging, arithmetic, sets_and_counts, crosses, storing, ragged]:
        part(r)
