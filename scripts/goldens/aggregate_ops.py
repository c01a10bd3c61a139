"""Reductions, scans, segments, counts and selections."""

import itertools

import numpy as np
import tensorflow as tf
from record import Recorder

REALS = [np.float32, np.float64, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
COMPLEX = [np.complex64, np.complex128]
BOTH = (False, True)


def values(r: Recorder, dtype: type, *shape: int) -> np.ndarray:
    if np.issubdtype(dtype, np.integer):
        return r.ints(0 if np.issubdtype(dtype, np.unsignedinteger) else -3, 4, *shape, dtype=dtype)
    return r.floats(*shape, dtype=dtype)


def ints(*elements: object) -> np.ndarray:
    return np.array(elements, np.int32)


def every_dtype(r: Recorder, dtype: type) -> None:
    """One graph with each op that takes the dtype."""

    def build() -> list[object]:
        ops, x = tf.raw_ops, r.feed(values(r, dtype, 4, 3))
        reductions, sorted_ops = (
            [ops.Sum, ops.Prod, ops.Mean, ops.EuclideanNorm],
            [ops.SegmentSum, ops.SegmentProd, ops.SegmentMean],
        )
        unsorted_ops = [ops.UnsortedSegmentSum, ops.UnsortedSegmentProd]
        outs = [ops.Cumsum(x=x, axis=0), ops.Cumprod(x=x, axis=1)]
        if dtype in (np.int32, np.int64, np.float32, np.float64):
            outs += [ops.Bincount(arr=r.ints(0, 4, 4, 3), size=3, weights=x)]
        if dtype in REALS:
            reductions += [ops.Max, ops.Min]
            sorted_ops += [ops.SegmentMax, ops.SegmentMin]
            unsorted_ops += [ops.UnsortedSegmentMax, ops.UnsortedSegmentMin]
            outs += [ops.ArgMax(input=x, dimension=0), ops.ArgMin(input=x, dimension=1), ops.TopKV2(input=x, k=2)]
            outs += [
                ops.NthElement(input=x, n=1),
                ops.SparseSegmentSum(data=x, indices=[3, 0, 3], segment_ids=[0, 2, 2]),
            ]
            outs += [ops.Cross(a=x, b=values(r, dtype, 4, 3))]
        outs += [op(input=x, axis=axis) for op in reductions for axis in (0, 1)]
        outs += [op(data=x, segment_ids=[1, 1, 3, 3]) for op in sorted_ops]
        return [outs + [op(data=x, segment_ids=[2, -1, 0, 2], num_segments=4) for op in unsorted_ops]]

    r.graph("dtypes", build)


def reductions(r: Recorder) -> None:
    for listed in ([], [0, 2], [-1, 1], [0, 1, 2, 3]):
        r.op("Sum", input=r.floats(2, 3, 2, 2), axis=ints(*listed), keep_dims=True)
    for op in ("Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm"):
        r.op(op, input=r.floats(0, 2), axis=0)
        r.op(op, input=np.array([[1, np.nan], [-np.inf, 2]], np.float32), axis=1)
    r.op("Mean", input=np.array([127, 127, 126], np.int8), axis=0)
    r.op("Mean", input=r.floats(2, 5, dtype=np.float16), axis=1)
    r.op("EuclideanNorm", input=r.floats(1, 2), axis=0)
    for op, axis in itertools.product(("All", "Any"), (0, 1)):
        r.op(op, input=np.array([[True, True, False], [True, False, False], [True] * 3]), axis=axis)
    for axes in (ints(0, 0), ints(2)):
        r.op("Sum", input=r.floats(2, 3), axis=axes)
    for op in ("ArgMax", "ArgMin"):
        r.op(op, input=np.array([np.nan, 3, 1, 3, 1], np.float32), dimension=0, output_type=tf.int32)
        r.op(op, input=r.floats(2, 3, 2) > 0, dimension=-2)
        r.op(op, input=r.floats(2, 0), dimension=1)
    r.op("ArgMax", input=r.floats(2, 3), dimension=1, output_type=tf.uint16)
    for exclusive, reverse in itertools.product(BOTH, BOTH):
        r.op("Cumsum", x=r.floats(2, 3, 2), axis=1, exclusive=exclusive, reverse=reverse)
        r.op(
            "CumulativeLogsumexp",
            x=np.array([-np.inf, -np.inf, 1, 300, 2]),
            axis=0,
            exclusive=exclusive,
            reverse=reverse,
        )
    r.op("Cumprod", x=r.floats(2), axis=1)


def segments(r: Recorder) -> None:
    for ids in (ints(1, 0), ints(-1, 0), ints(0)):
        r.op("SegmentSum", data=r.floats(2, 2), segment_ids=ids)
    r.op("SegmentMax", data=r.floats(0, 2), segment_ids=ints())
    r.op("UnsortedSegmentSum", data=r.floats(2, 2, 9), segment_ids=ints([0, 2], [2, 0]), num_segments=3)
    r.op("UnsortedSegmentSum", data=r.floats(2), segment_ids=ints(0, 3), num_segments=3)
    picks = {"indices": ints(3, 0, 3, 1), "segment_ids": ints(0, 2, 2, 2)}
    for op in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"):
        r.op(op, data=r.floats(4, 2), **picks)
        r.op(op + "WithNumSegments", data=r.floats(4, 2, dtype=np.float64), num_segments=5, **picks)
        r.op(op + "Grad", grad=r.floats(3, 2), output_dim0=5, **picks)
        r.op(op + "GradV2", grad=r.floats(3, 2), dense_output_dim0=5, **picks)
    r.op("SparseSegmentSum", data=r.floats(3, 2), **picks)
    r.op("SparseSegmentSumWithNumSegments", data=r.floats(4, 2), num_segments=2, **picks)
    r.op("SparseSegmentMeanGrad", grad=r.floats(2, 2), output_dim0=5, **picks)


def counts(r: Recorder) -> None:
    for weights, binary in ((r.floats(0), False), (r.floats(4), False), (r.floats(0), True)):
        common = {"size": 3, "weights": weights, "binary_output": binary}
        r.op("DenseBincount", input=ints(2, 0, 2, 5), **common)
        r.op("RaggedBincount", splits=[0, 3, 3, 4], values=ints(2, 0, 2, 5), **common)
        r.op(
            "SparseBincount",
            indices=[[0, 0], [0, 1], [2, 0], [2, 1]],
            values=ints(2, 2, 1, 5),
            dense_shape=[3, 2],
            **common,
        )
    r.op("DenseBincount", input=ints([2, 0], [1, 1]), size=3, weights=r.floats(2, 2))
    r.op("DenseBincount", input=r.ints(0, 1, 2, 0), size=3, weights=r.floats(0))
    r.op("DenseBincount", input=ints(-1), size=3, weights=r.floats(0))
    r.op("RaggedBincount", splits=[0, 3], values=ints(2, 0), size=3, weights=r.floats(0))
    r.op("HistogramFixedWidth", values=r.floats(4, 5), value_range=[-1.0, 1.0], nbins=4)
    r.op("HistogramFixedWidth", values=r.ints(-2, 9, 20), value_range=[0, 5], nbins=3, dtype=tf.int64)
    r.op("HistogramFixedWidth", values=np.array([np.nan], np.float32), value_range=[0.0, 1.0], nbins=2)
    r.op("Bucketize", input=np.array([np.nan, 1, 0, -1, 0.1]), boundaries=[0, 0.1, 1, 1, 2])
    r.op("Bucketize", input=ints(1, 0, -1), boundaries=[-0.5, 0.5, 1])
    r.op("Bucketize", input=ints(1), boundaries=[1, 0])


def selections(r: Recorder) -> None:
    for k, ordered in itertools.product((0, 1, 4, 11, 12), BOTH):
        r.op("TopKV2", input=r.ints(0, 9, 2, 12), k=k, sorted=ordered, index_type=tf.int64)
    r.op("TopKV2", input=r.floats(2, 3), k=4, known=False)
    for n, reverse in itertools.product((0, 2, 5), BOTH):
        r.op("NthElement", input=r.floats(2, 6), n=n, reverse=reverse)
    predictions = np.array([[1, 1, 0], [np.inf, 1, 0], [1, 2, 3], [1, 2, 3]], np.float32)
    r.op("InTopK", predictions=predictions, targets=ints(1, 0, 5, 1), k=1)
    r.op("InTopKV2", predictions=predictions, targets=ints(2, 0, -1, 1), k=2)
    r.op("IsotonicRegression", input=r.floats(2, 8))
    r.op("IsotonicRegression", input=ints(1, 3, 2, 2, 2, 0), output_dtype=tf.float64)
    r.op("SobolSample", dim=5, num_results=9, skip=0)
    r.graph(
        "SobolSample",
        lambda: [tf.raw_ops.SobolSample(dim=21200, num_results=2, skip=98765432, dtype=tf.float64)[:, ::997]],
    )
    r.op("SobolSample", dim=21201, num_results=1, skip=0)


def record(r: Recorder) -> None:
    for dtype in REALS + COMPLEX:
        every_dtype(r, dtype)
    reductions(r)
    segments(r)
    counts(r)
    selections(r)
