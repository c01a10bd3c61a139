"""Goldens for the array ops."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

NAN, INF = float("nan"), float("inf")
WORDS = np.array([[b"a", b"bc", b""], [b"def", b"a", b"\xff"]], dtype=object)


def count(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """1, 2, 3 and so on, so that a misplaced element shows."""
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


def ints(values: Any, dtype: Any = np.int32) -> np.ndarray:
    return np.array(values, dtype)


def record(r: Recorder) -> None:
    for part in (shapes, joins, slices, gathers, scatters, builders, pads, searches, indices, diagonals, blocks, checks):
        part(r)


def shapes(r: Recorder) -> None:
    x = count(2, 1, 3)
    for op in ("Shape", "Size", "Rank", "StopGradient", "PreventGradient", "Snapshot", "GuaranteeConst", "Copy",
               "CopyHost", "DebugGradientIdentity", "DebugIdentityV2"):  # fmt: skip
        r.op(op, input=x)
    r.op("DebugIdentity", input=x, tensor_name="x:0")
    r.op("DebugIdentityV3", input=x, tensor_name="x:0")
    r.op("DeepCopy", x=WORDS)
    r.op("ShapeN", input=[x, count(0, 4)], out_type=tf.int64)
    for shape in ([-1], [3, -1, 1], [4, -1], [-1, -1], [0, -1], [7]):
        r.op("Reshape", tensor=x, shape=ints(shape))
    r.op("Reshape", tensor=count(4, 0, 3), shape=[0, -1, 2])
    r.op("Reshape", tensor=x, shape=[3, -1])
    for axes in ([], [-2], [0], [3]):
        r.op("Squeeze", input=x, axis=axes, known=axes in ([], [-2]))
    for axis in (0, -1, 4):
        r.op("ExpandDims", input=x, axis=ints(axis))
    for perm in ([2, 0, 1], [1, 0, 2], [0, 0, 1], [0, 1]):
        r.op("Transpose", x=x, perm=ints(perm), known=False)
    r.op("Transpose", x=WORDS, perm=[1, 0])
    for dtype in (np.complex64, np.complex128, np.float64):
        r.op("ConjugateTranspose", x=r.floats(2, 3, dtype=dtype), perm=[1, 0])
    for to in (tf.int32, tf.uint8, tf.float64):
        r.op("Bitcast", input=count(3, 2), type=to)
    r.op("Bitcast", input=count(3), type=tf.float64, known=False)

    def sizes_in_part() -> list[Any]:
        fed = r.feed(count(2, 3, 4), known=False)
        size = tf.shape(tf.raw_ops.EnsureShape(input=fed, shape=[None, 3, 4]))
        parts = tf.unstack(size)
        wanted = [tf.concat([size[1:], [1]], 0), tf.stack([parts[2], parts[0]]), tf.gather(size, [1, 0])]
        return [[tf.fill(dims, 1.0) for dims in wanted]]

    r.graph("PartialShapes", sizes_in_part)


def joins(r: Recorder) -> None:
    a, b = count(2, 3), -count(2, 3)
    for axis in (0, 1, -1):
        r.op("Pack", values=[a, b], axis=axis)
        r.op("ConcatV2", values=[a, b, a], axis=axis)
    r.op("Pack", values=[a, count(3)], known=False)
    r.op("Concat", concat_dim=1, values=[WORDS, WORDS[:, :0], WORDS[:, :1]])
    r.op("ConcatV2", values=[a, count(3, 2)], axis=0, known=False)
    r.op("ConcatOffset", concat_dim=-1, shape=[ints([2, 3]), ints([2, 4]), ints([2, 1])])
    r.op("ConcatOffset", concat_dim=0, shape=[ints([2, 3]), ints([2, 4])])
    r.op("ParallelConcat", values=[a[:1], b[1:]], shape=[2, 3])
    r.op("Unpack", value=a, num=2, axis=0)
    r.op("Unpack", value=WORDS, num=3, axis=-1)
    r.op("Unpack", value=a, num=4, known=False)
    r.op("Split", axis=1, value=count(2, 6), num_split=3)
    r.op("Split", axis=1, value=count(2, 6), num_split=4, known=False)
    for sizes in ([1, -1, 2], [0, 6, 0], [1, 1, 1]):
        r.op("SplitV", value=count(2, 6), size_splits=ints(sizes), axis=1, num_split=3)
    r.op("DynamicPartition", data=count(2, 2, 2), partitions=ints([[2, 0], [2, 2]]), num_partitions=3)
    r.op("DynamicPartition", data=count(2), partitions=ints([0, 3]), num_partitions=3)
    r.op("DynamicStitch", indices=[[3, 0], 0], data=[a, count(3)])
    r.op("DynamicStitch", indices=[ints([-1, 0])], data=[a])
    r.op("ParallelDynamicStitch", indices=[ints([2, 0]), ints([1, 3])], data=[a, b])


def slices(r: Recorder) -> None:
    x = count(3, 4, 5)
    for begin, size in (([1, 0, 0], [2, -1, -1]), ([0, 1, 2], [3, 2, 2]), ([3, 0, 0], [0, 1, 1]), ([2, 0, 0], [2, 1, 1])):
        r.op("Slice", input=x, begin=ints(begin), size=size)
    spec: dict[str, Any] = {"begin": [-1, 0, 3], "end": [-9, 0, 0], "strides": [-2, 1, -1]}
    masks: Any = {}, {"ellipsis_mask": 2}, {"new_axis_mask": 2, "end_mask": 4}, {"shrink_axis_mask": 2, "begin_mask": 5}
    for mask in masks:
        r.op("StridedSlice", input=x, **(spec | mask))
    r.op("StridedSlice", input=x, begin=ints([3]), end=[4], strides=[1], shrink_axis_mask=1, known=False)
    r.op("StridedSlice", input=x, begin=[0], end=[4], strides=ints([0]))
    r.op("StridedSliceGrad", shape=[3, 4, 5], dy=count(2, 4, 3), ellipsis_mask=2, **spec)
    for value in (count(2, 4, 3), count(4, 1), count(2)):
        r.op("TensorStridedSliceUpdate", input=-x, value=value, ellipsis_mask=2, **spec)
    r.op("Reverse", tensor=x, dims=[True, False, True])
    r.op("ReverseV2", tensor=WORDS, axis=[-1])
    r.op("ReverseV2", tensor=x, axis=ints([1, -2]))
    for lengths in ([0, 3, 2, 1, 3], [0, 4, 2, 1, 3]):
        r.op("ReverseSequence", input=x, seq_lengths=ints(lengths), seq_dim=0, batch_dim=2)
    r.op("Roll", input=x, shift=[1, -7, 1], axis=[0, -1, 0])
    r.op("Roll", input=x, shift=1, axis=ints(3))


def gathers(r: Recorder) -> None:
    x = count(2, 3, 4)
    r.op("Gather", params=WORDS, indices=ints([[1], [0]], np.int64))
    for axis, batch_dims in ((1, 0), (-1, 0), (1, 1), (2, -1), (0, 0)):
        r.op("GatherV2", params=x, indices=ints([[2, 0], [1, 1]]), axis=axis, batch_dims=batch_dims)
    r.op("GatherV2", params=x, indices=ints(1, np.int16), axis=2)
    r.op("GatherV2", params=x, indices=ints([2]), axis=1)
    for points in (ints([[1, 2], [0, 0]]), ints([1, 2, 3]), ints([[], []]), ints([[1, 3]])):
        r.op("GatherNd", params=x, indices=points)
    r.op("GatherNd", params=x, indices=ints([[1, 3], [1, 2]]), bad_indices_policy="IGNORE")


def scatters(r: Recorder) -> None:
    points = ints([[1], [0], [1]])
    for dtype in (np.float16, np.float32, np.int8, np.uint64, np.complex64, np.bool_):
        r.op("ScatterNd", indices=points, updates=count(3, 9, dtype=dtype), shape=[3, 9])
    for policy in ("ERROR", "IGNORE"):
        r.op("ScatterNd", indices=ints([[1], [4]]), updates=count(2), shape=[4], bad_indices_policy=policy)
    r.op("ScatterNd", indices=points, updates=count(3, 2), shape=[3, 9], known=False)
    for op in ("Add", "Sub", "Min", "Max"):
        r.op("TensorScatter" + op, tensor=r.floats(2, 9), indices=points, updates=r.floats(3, 9))
    r.op("TensorScatterUpdate", tensor=WORDS, indices=ints([[1, 2]]), updates=WORDS[0, :1])
    r.op("ScatterNdNonAliasingAdd", input=count(2, 2), indices=points, updates=count(3, 2))
    for op in ("InplaceUpdate", "InplaceAdd", "InplaceSub"):
        r.op(op, x=count(3, 2), i=ints([-1, 4]), v=10 * count(2, 2))


def builders(r: Recorder) -> None:
    r.op("Fill", dims=[2, 3], value="w")
    r.op("Fill", dims=ints([2, -3]), value=1.0)
    r.op("Empty", shape=[2, 3], dtype=tf.int64, init=True)
    r.op("ZerosLike", x=WORDS)
    for dtype in (np.float16, np.float64, np.int16, np.complex64, np.bool_):
        r.op("OnesLike", x=count(2, 2, dtype=dtype))
    for dtype in (np.int32, np.int64, np.float32, np.float64):
        r.op("Range", start=ints(9, dtype), limit=ints(-2, dtype), delta=ints(-4, dtype))
    r.op("Range", start=0.1, limit=1.0, delta=0.2)
    for delta in (0, -1):
        r.op("Range", start=0, limit=3, delta=ints(delta))
    for num in (0, 1, 4):
        r.op("LinSpace", start=0.1, stop=1.0, num=ints(num))
    r.op("LinSpace", start=ints(1, np.float64), stop=ints(-1, np.float64), num=3)
    for multiples in ([2, 3], [1, 1], [0, 2], [-1, 1]):
        r.op("Tile", input=WORDS, multiples=ints(multiples))
    for shape in ([2, 3, 4], [3, 0], [2, 4]):
        r.op("BroadcastTo", input=count(3, 1), shape=ints(shape))
    for axis in (-1, 0, 1):
        r.op("OneHot", indices=ints([[0, -1], [2, 3]]), depth=3, on_value="on", off_value="off", axis=axis)
    r.op("FakeParam", dtype=tf.float32, shape=[0, 2])


def pads(r: Recorder) -> None:
    x = count(2, 3)
    r.op("Pad", input=x, paddings=[[1, 0], [2, 1]])
    r.op("Pad", input=count(0, 2), paddings=[[1, 1], [0, 1]])
    r.op("Pad", input=x, paddings=ints([[1, 0], [-1, 1]]))
    r.op("PadV2", input=WORDS, paddings=[[0, 1], [1, 0]], constant_values="-")
    for mode in ("REFLECT", "SYMMETRIC"):
        r.op("MirrorPad", input=x, paddings=[[1, 1], [2, 1]], mode=mode)
        r.op("MirrorPad", input=x, paddings=[[2, 0], [0, 3]], mode=mode)
        r.op("MirrorPadGrad", input=count(4, 6), paddings=[[1, 1], [2, 1]], mode=mode)


def searches(r: Recorder) -> None:
    odd = np.array([NAN, 0.0, -0.0, NAN, 1.0, 1.0], np.float32)
    for condition in (odd.reshape(2, 3), r.ints(0, 2, 2, 3, 2, dtype=np.bool_), r.ints(0, 2, 5, dtype=np.int8), count()):
        r.op("Where", condition=condition)
    for value in (count(), ints(0), ints([0]), count(0), np.array(b"", object)):
        r.op("ToBool", input=value)
    r.op("Unique", x=odd)
    r.op("Unique", x=WORDS, known=False)
    r.op("UniqueWithCounts", x=WORDS.ravel(), out_idx=tf.int64)
    r.op("UniqueV2", x=r.ints(0, 2, 6, 2), axis=[0])
    r.op("UniqueWithCountsV2", x=r.ints(0, 2, 2, 6, dtype=np.float16), axis=[-1])
    r.op("ListDiff", x=odd, y=odd[:2])
    r.op("ListDiff", x=WORDS.ravel(), y=WORDS[0, :1])
    for op in ("LowerBound", "UpperBound"):
        for dtype in ("f4", "f8", "i4", "i8", "i1", "i2", "u1", "u2", "u4", "u8"):
            r.op(op, sorted_inputs=ints([[1, 3, 3, 7], [0, 0, 5, 5]], dtype), values=ints([[3, 9], [0, 4]], dtype))
    for normalize in (False, True):
        r.op(
            "EditDistance",
            hypothesis_indices=ints([[0, 0], [0, 1], [0, 2], [1, 0]], np.int64),
            hypothesis_values=ints([1, 2, 3, 4]),
            hypothesis_shape=[4, 3],
            truth_indices=ints([[0, 0], [0, 1], [2, 0], [2, 1]], np.int64),
            truth_values=ints([2, 4, 5, 6]),
            truth_shape=[3, 2],
            normalize=normalize,
        )
    for data in (WORDS, WORDS[0], count(2, 3), count(2, 0)):
        r.op("Fingerprint", data=data, method="farmhash64")
    r.op("Fingerprint", data=WORDS, method=np.array(b"md5", object))


def indices(r: Recorder) -> None:
    for x in ([2, 0, 1], [1, 1], [0, 2]):
        r.op("InvertPermutation", x=ints(x))
    for index in (5, [0, 4], [6]):
        r.op("UnravelIndex", indices=ints(index), dims=[2, 3])
    for s0, s1 in (([2, 1, 1], [3, 1]), ([1, 2], [1, 2]), ([2], [3])):
        r.op("BroadcastArgs", s0=ints(s0), s1=ints(s1))
        r.op("BroadcastGradientArgs", s0=ints(s0), s1=ints(s1))
    r.op("DataFormatDimMap", x=ints([[-4, -1], [1, 2]]))
    r.op("DataFormatDimMap", x=ints([1]), src_format="NHWC", dst_format="NHHC")
    for values in ([1, 2, 3, 4], [1, 2], [[1, 2], [3, 4]], [1, 2, 3]):
        r.op("DataFormatVecPermute", x=ints(values), src_format="NHWC", dst_format="CWNH")


def diagonals(r: Recorder) -> None:
    x, packed = count(2, 3, 4), -count(2, 4, 3)
    r.op("Diag", diagonal=count(2, 2))
    r.op("DiagPart", input=count(2, 3, 2, 3))
    r.op("DiagPart", input=count(2, 3), known=False)
    r.op("MatrixDiag", diagonal=count(2, 3))
    r.op("MatrixDiagPart", input=x)
    r.op("MatrixSetDiag", input=x, diagonal=-count(2, 3))
    variants: list[tuple[str, dict[str, Any]]] = [("V2", {})]
    variants += [("V3", {"align": align}) for align in ("LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT")]
    for version, align in variants:
        r.op("MatrixDiag" + version, diagonal=packed, k=[-1, 2], num_rows=-1, num_cols=4, padding_value=9.0, **align)
        r.op("MatrixDiagPart" + version, input=x, k=[-1, 2], padding_value=9.0, **align)
        r.op("MatrixSetDiag" + version, input=x, diagonal=packed, k=[-1, 2], **align)
    r.op("MatrixDiagV3", diagonal=count(2), k=1, num_rows=5, num_cols=4, padding_value=0.0, known=False)
    r.op("MatrixDiagPartV3", input=x, k=ints(4), padding_value=0.0)
    for lower, upper in ((0, -1), (1, 0), (-1, -1), (4, 0)):
        r.op("MatrixBandPart", input=x, num_lower=lower, num_upper=upper)


def blocks(r: Recorder) -> None:
    r.op("SpaceToBatch", input=count(2, 3, 2, 2), paddings=[[1, 0], [0, 2]], block_size=2)
    r.op("BatchToSpace", input=count(4, 2, 2, 2), crops=[[1, 0], [0, 2]], block_size=2)
    for margins in ([[1, 2], [0, 1]], [[1, 1], [0, 9]]):
        r.op("SpaceToBatchND", input=count(2, 3, 3, 2), block_shape=[3, 2], paddings=ints(margins))
        r.op("BatchToSpaceND", input=count(12, 2, 2), block_shape=[3, 2], crops=ints(margins))
    r.op("SpaceToDepth", input=count(1, 4, 2, 3), block_size=2)
    r.op("SpaceToDepth", input=count(1, 3, 2, 3), block_size=2, known=False)
    r.op("DepthToSpace", input=count(1, 2, 1, 8), block_size=2)
    for padding in ("VALID", "SAME"):
        r.op("ExtractImagePatches", images=count(1, 4, 5, 2), ksizes=[1, 2, 2, 1], strides=[1, 1, 2, 1],
             rates=[1, 2, 1, 1], padding=padding)  # fmt: skip
        r.op("ExtractVolumePatches", input=count(1, 3, 2, 3, 2), ksizes=[1, 2, 1, 2, 1], strides=[1, 2, 1, 1, 1],
             padding=padding)  # fmt: skip
    for ksizes in ([1, 3, 3, 1], [2, 1, 1, 1], [1, 4, 1, 1]):
        r.op("ExtractImagePatches", images=count(1, 2, 2, 1), ksizes=ksizes, strides=[1] * 4, rates=[1] * 4,
             padding="VALID", known=False)  # fmt: skip


def checks(r: Recorder) -> None:
    for op in ("CheckNumerics", "CheckNumericsV2"):
        for values in ([1, 2], [1, NAN], [-INF, 0]):
            r.op(op, tensor=ints(values, np.float32), message="m")
        r.op(op, tensor=count(2, dtype=np.float64), message="m")
    for shape in ([None, 3], [2]):
        r.op("EnsureShape", input=count(2, 3), shape=shape, known=False)
    for condition in (True, False):
        r.op("Assert", condition=np.array(condition), data=[WORDS, count(2)])
    r.op("Print", input=count(2), data=[WORDS], first_n=0)
    r.op("PrintV2", input="", end="")
    r.op("PrintV2", input="", output_stream="nowhere")
    mixed = np.array([[NAN, 1, -INF, INF, 0, -2, 5, -7]], np.float32)
    # TensorFlow states that the count is a scalar, but computes a vector.
    r.graph("DebugNanCount", lambda: [tf.reshape(tf.raw_ops.DebugNanCount(input=mixed, tensor_name="x:0"), [1])])
    for sample in (mixed, mixed[0, :1], ints([True, False], np.bool_), ints([-3, 4])):
        r.op("DebugNumericSummary", input=sample, tensor_name="x:0", lower_bound=-7.0)
    for mode in (2, 3, 4, 5, 6, 8):
        r.op("DebugNumericSummaryV2", input=mixed, tensor_debug_mode=mode, tensor_id=7)
    r.op("DebugNumericSummaryV2", input=count(1, 2, 1, 1, 1, 1, 3), tensor_debug_mode=5, output_dtype=tf.float64)
    for names in (["GPU", "CPU"], ["GPU"]):
        r.op("DeviceIndex", device_names=names)
    r.graph("Timestamp", lambda: [tf.raw_ops.Timestamp() > 1e9])
    r.graph("DebugGradientRefIdentity", reference)


def reference() -> list[Any]:
    variable = tf.raw_ops.VariableV2(shape=[2], dtype=tf.float32)
    return [tf.raw_ops.DebugGradientRefIdentity(input=tf.raw_ops.Assign(ref=variable, value=[1.0, 2.0]))]
