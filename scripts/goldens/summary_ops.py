"""Goldens for the ops that give serialized summaries."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder


def record(r: Recorder) -> None:
    def merged() -> list[Any]:
        a, b = (tf.raw_ops.ScalarSummary(tags=tag, values=r.feed(r.floats())) for tag in "ab")
        return [tf.raw_ops.MergeSummary(inputs=[a, b]), tf.raw_ops.MergeSummary(inputs=[a, a])]

    r.op("ScalarSummary", tags=["a", "b"], values=r.ints(0, 9, 2))
    r.op("ScalarSummary", tags=["a", "b"], values=r.floats(3), known=False)
    for values in (r.floats(20), r.ints(-2, 3, 9), r.floats(0), np.array([np.nan])):
        r.op("HistogramSummary", tag="h", values=values)
    r.op("TensorSummaryV2", tag="t", tensor=r.floats(2, 2), serialized_summary_metadata=b"\x12\x01x")
    r.graph("MergeSummary", merged)
