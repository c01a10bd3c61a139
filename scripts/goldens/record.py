"""Records what TensorFlow makes of small graphs, for the tests in tests/ops. Needs TensorFlow 2.19.

usage: record.py FAMILY...

FAMILY.py, beside this script, defines `def record(r: Recorder) -> None`.
"""

import base64
import gzip
import importlib
import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # oneDNN's kernels differ from TensorFlow's own at the edges, and by machine.
import tensorflow as tf

Json = dict[str, Any]
OUT = Path(__file__).resolve().parents[2] / "tests/ops/testdata"
CODES = {
    1: "CANCELLED", 2: "UNKNOWN", 3: "INVALID_ARGUMENT", 4: "DEADLINE_EXCEEDED", 5: "NOT_FOUND", 6: "ALREADY_EXISTS",
    8: "RESOURCE_EXHAUSTED", 9: "FAILED_PRECONDITION", 10: "ABORTED", 11: "OUT_OF_RANGE", 12: "UNIMPLEMENTED",
    13: "INTERNAL", 15: "DATA_LOSS",
}  # fmt: skip


def encode(value: Any, dtype: tf.DType) -> Json:
    array = np.asarray(value, dtype=object if dtype == tf.string else None)
    head = {"dtype": dtype.base_dtype.as_datatype_enum, "shape": list(array.shape)}
    if dtype.base_dtype == tf.string:
        return head | {"strings": [base64.b64encode(tf.compat.as_bytes(s)).decode() for s in array.flat]}
    return head | {"data": base64.b64encode(array.tobytes()).decode()}


class Recorder:
    """Collects goldens. Its `rng` is seeded, so recording again gives the same file."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.goldens: list[Json] = []
        self.feeds: dict[tf.Tensor, Any] = {}
        self.counts: Counter[str] = Counter()

    def floats(self, *shape: int, dtype: Any = np.float32) -> np.ndarray:
        """Standard normal values; a complex dtype gets an imaginary part too."""
        values = self.rng.standard_normal(shape)
        if np.issubdtype(dtype, np.complexfloating):
            values = values + 1j * self.rng.standard_normal(shape)
        return np.asarray(values).astype(dtype)

    def ints(self, low: int, high: int, *shape: int, dtype: Any = np.int32) -> np.ndarray:
        return np.asarray(self.rng.integers(low, high, shape)).astype(dtype)

    def feed(self, value: np.ndarray, known: bool = True) -> tf.Tensor:
        """A placeholder that every step feeds with value. It has value's shape if known is set."""
        placeholder = tf.compat.v1.placeholder(tf.as_dtype(value.dtype), value.shape if known else None)
        self.feeds[placeholder] = value
        return placeholder

    def op(self, op: str, /, *, known: bool = True, rtol: float | None = None, **arguments: Any) -> None:
        """Records one call of a raw op. NumPy arrays are fed, and other inputs are constants.

        With known=False the fed shapes are unknown, so that a bad one reaches the kernel.
        """

        def fed(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return self.feed(value, known)
            return [fed(v) for v in value] if isinstance(value, list) else value

        self.graph(op, lambda: [getattr(tf.raw_ops, op)(**{k: fed(v) for k, v in arguments.items()})], rtol)

    def graph(self, name: str, build: Callable[[], Sequence[Any]], rtol: float | None = None) -> None:
        """Records the steps that build returns, run in order on one session. A step is a nest of tensors to fetch and
        operations to run. File ops work in an empty folder."""
        self.feeds = {}
        self.counts[name] += 1
        with tf.Graph().as_default() as graph:
            steps = [tf.nest.flatten(step) for step in build()]
        definition = graph.as_graph_def()
        nodes = [*definition.node, *(n for f in definition.library.function for n in f.node_def)]
        golden: Json = {
            "id": f"{name}/{self.counts[name]}",
            "ops": sorted({n.op for n in nodes}),
            "graph": base64.b64encode(definition.SerializeToString(deterministic=True)).decode(),
            "steps": self.run(graph, steps),
            "rtol": rtol,
        }
        if not any("error" in step for step in golden["steps"]):
            with tf.Graph().as_default() as imported:  # Python's wrappers know more than the GraphDef states.
                tf.import_graph_def(definition, name="")
            shapes = {n: imported.get_tensor_by_name(n).shape for step in golden["steps"] for n in step["fetches"]}
            golden["shapes"] = {
                n: [-1 if d is None else d for d in s] if s.rank is not None else None for n, s in shapes.items()
            }
        self.goldens.append(golden)

    def run(self, graph: tf.Graph, steps: list[list[Any]]) -> list[Json]:
        recorded = []
        with tempfile.TemporaryDirectory() as folder, tf.compat.v1.Session(graph=graph) as session:
            os.chdir(folder)
            for step in steps:
                targets = [t for t in step if isinstance(t, tf.Operation)]
                fetches = [t for t in step if not isinstance(t, tf.Operation)]
                entry: Json = {
                    "feeds": {t.name: encode(v, t.dtype) for t, v in self.feeds.items()},
                    "fetches": [t.name for t in fetches],
                    "targets": [t.name for t in targets],
                }
                try:
                    values, _ = session.run((fetches, targets), self.feeds)
                    entry["outputs"] = [encode(v, t.dtype) for v, t in zip(values, fetches)]
                except tf.errors.OpError as error:
                    entry["error"] = CODES[error.error_code]
                recorded.append(entry)
        os.chdir(OUT)
        return recorded


def main(families: list[str]) -> None:
    for family in families:
        recorder = Recorder()
        importlib.import_module(family).record(recorder)
        lines = "".join(json.dumps(golden, separators=(",", ":")) + "\n" for golden in recorder.goldens)
        (OUT / f"{family}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
        failing = [g["id"] for g in recorder.goldens if any("error" in step for step in g["steps"])]
        print(f"{family}: {len(recorder.goldens)} goldens; these record an error: {' '.join(failing)}")


if __name__ == "__main__":
    main(sys.argv[1:])
