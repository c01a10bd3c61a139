"""Goldens for the random ops. Stateful ones run twice, which shows how far their streams advance."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

FLOATS = (tf.float16, tf.bfloat16, tf.float32, tf.float64)
INTEGERS = (tf.int32, tf.int64, tf.uint32, tf.uint64)
SEED: dict[str, Any] = {"seed": [3, -4]}
KEY: dict[str, Any] = {"key": np.array([5], np.uint64), "counter": np.array([2**64 - 1, 6], np.uint64), "alg": 1}


def twice(r: Recorder, op: str, **arguments: Any) -> None:
    r.graph(op, lambda: [getattr(tf.raw_ops, op)(seed=1, seed2=2, **arguments)] * 2)


def on_variable(r: Recorder, op: str, state: tuple[int, ...] = (-7, 8, 9), **arguments: Any) -> None:
    def build() -> list[Any]:
        handle = tf.raw_ops.VarHandleOp(dtype=tf.int64, shape=[len(state)], shared_name="state")
        steps = [
            tf.raw_ops.AssignVariableOp(resource=handle, value=np.array(state)),
            getattr(tf.raw_ops, op)(resource=handle, **arguments),
            tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.int64),
        ]
        return steps[:2] if op == "StatefulRandomBinomial" else steps  # TensorFlow's leaves the state as it was.

    r.graph(op, build)


def plain(r: Recorder) -> None:
    for dtype in FLOATS:
        for op in ("RandomUniform", "RandomStandardNormal", "TruncatedNormal"):
            twice(r, op, shape=[3, 3], dtype=dtype)
    for op in ("StatelessRandomUniform", "StatelessRandomNormal", "StatelessTruncatedNormal"):
        r.op(op, shape=[5], **SEED)
        r.op(op + "V2", shape=[5], dtype=tf.float64, **KEY)
    for op in ("StatefulUniform", "StatefulStandardNormalV2", "StatefulTruncatedNormal"):
        on_variable(r, op, algorithm=1, shape=[5], dtype=tf.float16)
    for dtype in INTEGERS:
        r.op("StatelessRandomUniformFullInt", shape=[5], dtype=dtype, **SEED)
        r.op("StatelessRandomUniformFullIntV2", shape=[5], dtype=dtype, **KEY)
        on_variable(r, "StatefulUniformFullInt", algorithm=1, shape=[5], dtype=dtype)
    for integer in (np.int32, np.int64):
        bounds = {"shape": [5], "minval": integer(-9), "maxval": integer(np.iinfo(integer).max)}
        twice(r, "RandomUniformInt", **bounds)
        r.op("StatelessRandomUniformInt", **bounds, **SEED)
        r.op("StatelessRandomUniformIntV2", **bounds, **KEY)
        on_variable(r, "StatefulUniformInt", algorithm=1, **bounds)
    r.graph("NonDeterministicInts", lambda: [tf.shape(tf.raw_ops.NonDeterministicInts(shape=r.feed(np.array([2, 3]))))])
    r.op("StatelessRandomGetKeyCounter", **SEED)
    r.op("StatelessRandomGetKeyCounterAlg", **SEED)
    r.op("StatelessRandomGetAlg")
    on_variable(r, "RngSkip", algorithm=1, delta=3)
    on_variable(r, "RngReadAndSkip", alg=1, delta=3)
    for alg in (2, 3, 4):
        r.op("StatelessRandomUniformV2", shape=[2], **(KEY | {"alg": alg}))
        on_variable(r, "StatefulUniform", algorithm=alg, shape=[2])
        on_variable(r, "RngReadAndSkip", alg=alg, delta=3)
    on_variable(r, "StatefulUniform", (1, 2), algorithm=1, shape=[2])
    r.op("RandomUniform", shape=np.array([-1]), dtype=tf.float32)
    r.op("StatelessRandomUniform", shape=[1], seed=np.array([1]), known=False)
    for size in (0, 1):
        r.op("RandomUniformInt", shape=[size], minval=1, maxval=1)


def parameterized(r: Recorder) -> None:
    for dtype in (np.float32, np.float64):
        alpha, rate = np.array([0.3, 1, 7], dtype), np.array([0, 2.5, 40], dtype)
        twice(r, "RandomGamma", shape=[4], alpha=alpha)
        r.op("StatelessRandomGammaV2", shape=[4, 3], alpha=alpha, **SEED)
        r.op("StatelessRandomGammaV3", shape=[4, 3], alpha=alpha, **KEY)
        twice(r, "RandomPoissonV2", shape=[8], rate=rate)
        r.op("StatelessRandomPoisson", shape=[8, 3], lam=rate, dtype=tf.float16, **SEED)
        trials = {"shape": [5, 2, 4], "counts": np.array([[7], [90]], dtype), "probs": np.array([0, 0.3, 0.8, 1], dtype)}
        r.op("StatelessRandomBinomial", **trials, **SEED)
        on_variable(r, "StatefulRandomBinomial", algorithm=1, **trials)
        mean, one = np.array(0.5, dtype), np.array(1, dtype)
        cut = {"means": mean, "minvals": np.array([-3, 0.6, 3, -np.inf], dtype), "maxvals": np.array([3, 1, 9, -1], dtype)}
        twice(r, "ParameterizedTruncatedNormal", shape=[4, 3], stdevs=one, **cut)
        twice(r, "ParameterizedTruncatedNormal", shape=[3, 2], means=mean, stdevs=one, minvals=-one, maxvals=one)
        r.op("StatelessParameterizedTruncatedNormal", shape=[3, 4], stddevs=one, **cut, **SEED)
    r.op("ParameterizedTruncatedNormal", shape=[1], means=0.0, stdevs=1.0, minvals=1.0, maxvals=0.0)
    r.op("StatelessRandomGammaV2", shape=[2], alpha=np.ones(3), **SEED)
    r.op("StatelessRandomPoisson", shape=[2], lam=np.array([np.inf, -1]), dtype=tf.float32, **SEED)


def discrete(r: Recorder) -> None:
    for value in (np.arange(7), np.array([["a", "b"], ["c", "d"], ["e", "f"]], object), np.array(1)):
        twice(r, "RandomShuffle", value=value)
        r.op("StatelessShuffle", value=value, **KEY)
    logits = np.array([[0, 1, -np.inf], [3, 2, 2], [-np.inf] * 3], np.float32)
    twice(r, "Multinomial", logits=logits, num_samples=5)
    r.op("StatelessMultinomial", logits=logits, num_samples=5, output_dtype=tf.int32, **SEED)
    r.op("Multinomial", logits=np.zeros((1, 0)), num_samples=1)
    for last, rounds in ((9, 4), (2**16, 6), (2**40 + 1, 8), (2, 4)):
        r.op("RandomIndexShuffle", index=np.arange(5), seed=np.array([1, 2, -3]), max_index=np.array(last), rounds=rounds)
    r.op("RandomIndexShuffle", index=np.array(3), seed=r.ints(0, 99, 2, 3), max_index=np.array(99))
    r.op("RandomIndexShuffle", index=np.array(3), seed=r.ints(0, 99, 3), max_index=np.array(99))

    classes = {"true_classes": np.array([[1, 4], [4, 0]]), "num_true": 2}
    for unique in (False, True):
        common = classes | {"num_sampled": 4, "unique": unique}
        for kind in ("Uniform", "LogUniform", "LearnedUnigram", "ThreadUnsafeUnigram"):
            twice(r, kind + "CandidateSampler", range_max=7, **common)
        twice(r, "FixedUnigramCandidateSampler", range_max=7, unigrams=[1, 9, 3, 2, 5, 1], num_reserved_ids=1, distortion=0.7, **common)
    twice(r, "AllCandidateSampler", num_sampled=5, unique=True, **classes)
    twice(r, "UniformCandidateSampler", num_sampled=9, unique=True, range_max=7, **classes)
    r.op("ComputeAccidentalHits", sampled_candidates=np.array([4, 2, 0, 4]), **classes)


def record(r: Recorder) -> None:
    plain(r)
    parameterized(r)
    discrete(r)
