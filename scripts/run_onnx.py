"""Checks ONNX models and runs them in ONNX Runtime, for tests of what Weft exports.

Usage: python scripts/run_onnx.py FOLDER...

Each folder holds model.onnx and input_0.pb, input_1.pb and so on. The script adds output_0.pb and so on, or error.txt.
"""

import multiprocessing
import pathlib
import sys

import onnx
import onnxruntime
from onnx import numpy_helper


def run(folder: pathlib.Path) -> None:
    model = onnx.load(folder / "model.onnx")
    ports = [*model.graph.input, *model.graph.output]
    if all(port.type.tensor_type.HasField("shape") for port in ports):  # the checker takes no unknown rank
        onnx.checker.check_model(model)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    feeds = {
        port.name: numpy_helper.to_array(onnx.load_tensor(folder / f"input_{i}.pb"))
        for i, port in enumerate(model.graph.input)
    }
    for i, output in enumerate(session.run(None, feeds)):
        onnx.save_tensor(numpy_helper.from_array(output), folder / f"output_{i}.pb")


def attempt(folder: pathlib.Path) -> None:
    try:
        run(folder)
    except Exception as error:  # noqa: BLE001 - each stage has its own kinds, with no common base
        (folder / "error.txt").write_text(str(error), encoding="utf-8")


def main() -> None:
    for folder in map(pathlib.Path, sys.argv[1:]):
        # A process for each, so that a crash is the result of one model.
        process = multiprocessing.get_context("fork").Process(target=attempt, args=[folder])
        process.start()
        process.join()
        if process.exitcode:
            (folder / "error.txt").write_text(f"crashed with status {process.exitcode}", encoding="utf-8")


if __name__ == "__main__":
    main()
