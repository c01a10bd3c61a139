"""Ops that move elements, of dense, sparse and ragged tensors."""

from typing import Any

import numpy as np
from gradient_recorder import Recorder, raw, tf


def record(r: Recorder) -> None:
    shapes(r)
    slices(r)
    indexing(r)
    sparse(r)
    ragged(r)


def shapes(r: Recorder) -> None:
    for op in ["Identity", "Snapshot", "GuaranteeConst", "DebugIdentityV2", "StopGradient"]:
        r.op(
            op,
            input=r.real(2),
            python=op not in ("Snapshot", "GuaranteeConst"),
            orders=0 if op == "StopGradient" else 2,
        )
    r.op("DeepCopy", x=r.real(2), python=False)
    r.op("IdentityN", input=[r.real(2), r.complex(1)])
    r.op("PlaceholderWithDefault", input=r.real(2), shape=[None])
    r.op("EnsureShape", input=r.real(2), shape=[2])
    r.op("Print", input=r.real(2), data=[1], first_n=0)
    r.op("CheckNumerics", tensor=r.real(2), message="m")
    r.op("CheckNumericsV2", tensor=r.real(2), message="m")
    r.op("Reshape", tensor=r.real(2, 3), shape=[-1, 2])
    r.op("ExpandDims", input=r.real(2), axis=-1)
    r.op("Squeeze", input=r.real(1, 2, 1))
    r.op("BroadcastTo", input=r.real(3, 1), shape=[2, 3, 2])
    r.op("Fill", dims=[2, 3], value=r.real())
    r.op("Tile", input=r.real(2, 3), multiples=[3, 2])
    r.op("Transpose", x=r.real(2, 3, 1), perm=[1, 2, 0])
    r.op("Transpose", x=r.real(2, 3, 2), perm=[-1, 0, -2], python=False)
    r.op("ConjugateTranspose", x=r.complex(2, 3), perm=[1, 0])
    r.op("Roll", input=r.real(3, 4), shift=[1, -3], axis=[0, 1])
    r.op("Reverse", tensor=r.real(2, 3), dims=[False, True])
    r.op("ReverseV2", tensor=r.real(2, 3), axis=[-2])
    r.op("ReverseSequence", input=r.real(4, 2), seq_lengths=[3, 2], seq_dim=0, batch_dim=1)
    r.op("SpaceToBatch", input=r.real(1, 3, 2, 1), paddings=[[1, 0], [0, 2]], block_size=2)
    r.op("BatchToSpace", input=r.real(4, 2, 2, 1), crops=[[1, 0], [0, 2]], block_size=2)
    r.op("SpaceToBatchND", input=r.real(1, 5, 2), block_shape=[3], paddings=[[1, 0]])
    r.op("BatchToSpaceND", input=r.real(3, 2, 2), block_shape=[3], crops=[[1, 0]])
    r.op("SpaceToDepth", input=r.real(1, 2, 4, 2), block_size=2)
    r.op("DepthToSpace", input=r.real(1, 1, 2, 8), block_size=2)


def slices(r: Recorder) -> None:
    r.op("Concat", concat_dim=1, values=[r.real(2, 1), r.real(2, 3)])
    r.op("ConcatV2", values=[r.real(1, 2), r.real(0, 2), r.real(3, 2)], axis=-2)
    r.op("Split", axis=-1, value=r.real(2, 4), num_split=2)
    r.op("Split", axis=0, value=r.real(2), num_split=1)
    r.case("SplitV", lambda x: tf.split(x, [1, -1, 2])[1], r.real(5, 2))
    r.op("Pack", values=[r.real(2), r.real(2), r.real(2)], axis=-1)
    r.case("Unpack", lambda x: tf.unstack(x, axis=1)[:2], r.real(2, 3))
    r.op("Slice", input=r.real(3, 4), begin=[1, 1], size=[-1, 2])
    r.op("Pad", input=r.real(2, 2), paddings=[[1, 0], [2, 1]])
    r.op("PadV2", input=r.real(2), paddings=[[1, 2]], constant_values=r.real())
    for mode in ("REFLECT", "SYMMETRIC"):
        r.op("MirrorPad", input=r.real(3, 2), paddings=[[2, 1], [0, 1]], mode=mode)
    r.case("StridedSlice", lambda x: x[1, None, ..., ::-2], r.real(2, 2, 5))
    window: dict[str, Any] = {"begin": [0, 3], "end": [2, 0], "strides": [1, -2]}
    r.op("TensorStridedSliceUpdate", input=r.real(3, 4), value=r.real(2, 2), **window)
    r.op("TensorStridedSliceUpdate", input=r.real(3, 4), value=r.real(2), **window)
    r.op("Diag", diagonal=r.real(2, 2))
    r.op("DiagPart", input=r.real(3, 3))
    r.op("MatrixBandPart", input=r.real(2, 3, 4), num_lower=1, num_upper=0)
    r.op("MatrixDiag", diagonal=r.real(2, 3))
    r.op("MatrixDiagPart", input=r.real(2, 3, 2))
    r.op("MatrixSetDiag", input=r.real(2, 2, 3), diagonal=r.real(2, 2))
    aligned: list[tuple[str, dict[str, Any]]] = [("V2", {"python": False}), ("V3", {"align": "LEFT_RIGHT"}), ("V3", {})]
    for version, align in aligned:
        r.op("MatrixDiag" + version, diagonal=r.real(3, 3), k=[-1, 1], num_rows=3, num_cols=4, padding_value=1, **align)
        r.op("MatrixDiagPart" + version, input=r.real(2, 3, 4), k=[-1, 2], padding_value=1, **align)
        r.op("MatrixSetDiag" + version, input=r.real(3, 4), diagonal=r.real(2, 3), k=[1, 2], **align)


def indexing(r: Recorder) -> None:
    r.op("Gather", params=r.real(4, 2), indices=[[3, 0], [3, 3]])
    r.op("GatherV2", params=r.real(4, 2), indices=2, axis=-2)
    r.op("GatherV2", params=r.real(2, 3, 2), indices=[[2, 0], [2, 2]], axis=1)
    r.op("GatherV2", params=r.real(2, 3), indices=1, axis=-1)
    r.op("GatherV2", params=r.real(2, 3, 2), indices=[[2, 0, 2], [1, 1, 0]], axis=1, batch_dims=1)
    r.op("GatherV2", params=r.real(2, 2, 3, 2), indices=[[2, 0, 2], [1, 1, 0]], axis=2, batch_dims=-1)
    r.case("sparse and dense", lambda x: [tf.gather(x, [0, 0]), tf.gather(x, [[2]]), x * x], r.real(3, 2))
    r.op("GatherNd", params=r.real(3, 2, 2), indices=[[2, 1], [0, 0], [2, 1]])
    r.op("GatherNd", params=r.real(3, 2), indices=[[[2], [2]], [[0], [1]]])
    r.op("ScatterNd", indices=[[1], [1], [3]], updates=r.real(3, 2), shape=[4, 2])
    for kind in ["Add", "Sub", "Max", "Min"]:
        r.op("TensorScatter" + kind, tensor=r.real(3, 2), indices=[[1], [1], [2]], updates=r.real(3, 2))
    r.op("TensorScatterUpdate", tensor=r.real(3, 2), indices=[[1, 0], [2, 1]], updates=r.real(2))
    r.op("ScatterNdNonAliasingAdd", input=r.real(3), indices=[[1], [1]], updates=r.real(2))
    r.op("DynamicPartition", data=r.real(2, 2, 3), partitions=[[2, 0], [0, 2]], num_partitions=3)
    for op in ("DynamicStitch", "ParallelDynamicStitch"):
        r.op(op, indices=[[3, 0], [[1], [2]]], data=[r.real(2, 2), r.real(2, 1, 2)])


def sparse(r: Recorder) -> None:
    a, b, shape = [[0, 0], [0, 2], [2, 1], [2, 2]], [[0, 2], [1, 1]], [3, 3]
    pair: dict[str, Any] = {"a_indices": a, "a_shape": shape, "b_indices": b, "b_shape": shape}
    r.op("SparseAdd", a_values=r.real(4), b_values=r.real(2), thresh=0.0, **pair)
    for op in ("SparseSparseMaximum", "SparseSparseMinimum"):
        r.op(op, a_values=r.real(4), b_values=r.real(2), python=False, **pair)
    r.op("SparseTensorDenseAdd", a_indices=a, a_values=r.real(4), a_shape=shape, b=r.real(3, 3))
    for kind in ["Add", "Mul", "Div"]:
        for dense in (r.positive(3), r.positive(3, 1)):
            r.op(
                "SparseDenseCwise" + kind,
                sp_indices=a,
                sp_values=r.real(4),
                sp_shape=shape,
                dense=dense,
                python=kind != "Add",
            )
    for first in (False, True):
        for second in (False, True):
            for values in (r.real, r.complex):
                r.op(
                    "SparseTensorDenseMatMul", a_indices=a, a_values=values(4), a_shape=shape, b=values(3, 3),
                    adjoint_a=first, adjoint_b=second,
                )  # fmt: skip
    for keep in (False, True):
        r.op(
            "SparseReduceSum",
            input_indices=a,
            input_values=r.real(4),
            input_shape=shape,
            reduction_axes=[-1],
            keep_dims=keep,
        )
    r.op("SparseSoftmax", sp_indices=a, sp_values=r.real(4), sp_shape=shape)
    r.op("SparseReorder", input_indices=[a[2], a[0], a[3], a[1]], input_values=r.real(4), input_shape=shape)
    r.op("SparseSlice", indices=a, values=r.real(4), shape=shape, start=[0, 1], size=[3, 2])
    r.op("SparseFillEmptyRows", indices=a, values=r.real(4), dense_shape=[4, 3], default_value=r.real())
    r.op("SparseToDense", sparse_indices=a, output_shape=shape, sparse_values=r.real(4), default_value=r.real())
    r.op(
        "SparseToDense",
        sparse_indices=[1, 3],
        output_shape=[5],
        sparse_values=r.real(),
        default_value=r.real(),
        python=False,
    )


def ragged(r: Recorder) -> None:
    def rows(x: tf.Tensor) -> tf.RaggedTensor:
        return tf.RaggedTensor.from_nested_row_splits(x, [[0, 2, 3], [0, 2, 2, 5]], validate=False)

    def encoded(x: tf.Tensor, batched: bool) -> tf.Tensor:
        variant = rows(x)._to_variant(batched_input=batched)
        return tf.RaggedTensor._from_variant(variant, x.dtype, 2, 1 if batched else 2).flat_values

    def composite(x: tf.Tensor) -> Any:
        variant = raw.CompositeTensorVariantFromComponents(components=[x, np.int64([0, 2])], metadata="")
        return raw.CompositeTensorVariantToComponents(encoded=variant, metadata="", Tcomponents=[x.dtype, tf.int64])

    r.case("RaggedGather", lambda x: tf.gather(rows(x), [1, 0, 1]).flat_values, r.real(5, 2))
    r.case("RaggedTensorToSparse", lambda x: rows(x).to_sparse().values, r.real(5, 2))
    r.case("RaggedTensorToTensor", lambda x, fill: rows(x).to_tensor(fill), r.real(5, 2), r.real(2))
    r.case("RaggedTensorToTensor", lambda x: rows(x).to_tensor(shape=[2, 2, 2]), r.real(5))
    r.op("RaggedFillEmptyRows", value_rowids=[0, 0, 2], values=r.real(3), nrows=4, default_value=r.real())
    r.case("RaggedTensorToVariant", lambda x: encoded(x, False), r.real(5, 2))
    r.case("RaggedTensorToVariant", lambda x: encoded(x, True), r.real(5, 2))
    r.case("CompositeTensorVariant", composite, r.real(2), python=False)
