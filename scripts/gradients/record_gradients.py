"""Records small forward graphs, and the gradients that TensorFlow's Python gives them, for the tests of package grad.

usage: record_gradients.py

It also writes the list of the ops that Python differentiates. Needs TensorFlow 2.19.
"""

import gzip
import json
from pathlib import Path

import array_cases
import control_cases
import linalg_cases
import math_cases
import nn_cases
from gradient_recorder import Recorder
from tensorflow.python.framework import op_def_registry, ops

OUT = Path(__file__).resolve().parents[2] / "grad/testdata"


def main() -> None:
    recorder = Recorder()
    for family in (math_cases, array_cases, nn_cases, linalg_cases, control_cases):
        family.record(recorder)
    lines = "".join(json.dumps(case, separators=(",", ":")) + "\n" for case in recorder.cases)
    (OUT / "cases.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))

    registry = ops._gradient_registry
    names = sorted(name for name in registry.list() if registry.lookup(name) and op_def_registry.get(name))
    (OUT / "python_gradients.txt").write_text("".join(name + "\n" for name in names))
    print(f"{len(recorder.cases)} cases, {sum('want' in case for case in recorder.cases)} with Python's gradients")


if __name__ == "__main__":
    main()
