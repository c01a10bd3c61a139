"""Times Weft beside ONNX Runtime on the same models and threads.

Usage, from the module's root and with a Python that has onnx and onnxruntime:

    python scripts/onnx_speed.py [--threads N] [--rounds N] [MODEL.onnx...]

The default models are four that come with the onnx package. The two runtimes take turns, and each figure is the best
round's mean time for one run.
"""

import argparse
import os
import pathlib
import re
import subprocess
import tempfile
import time

import numpy as np
import onnx
import onnxruntime

LIGHT = pathlib.Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
MODELS = [LIGHT / f"light_{name}.onnx" for name in ("resnet50", "squeezenet", "inception_v2", "shufflenet")]
SECONDS = 0.4


def time_onnxruntime(model: pathlib.Path, threads: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    random = np.random.default_rng(0)
    feeds = {
        port.name: random.uniform(-1, 1, [size if isinstance(size, int) else 1 for size in port.shape]).astype("f")
        for port in session.get_inputs()
    }
    for _ in range(5):
        session.run(None, feeds)
    runs, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        session.run(None, feeds)
        runs += 1
    return elapsed / runs


def time_weft(binary: pathlib.Path, model: pathlib.Path, threads: int) -> float:
    command = [str(binary), "-test.run=^$", "-test.bench=^BenchmarkModel$", f"-test.benchtime={SECONDS}s"]
    environment = os.environ | {"WEFT_ONNX_MODELS": str(model), "GOMAXPROCS": str(threads)}
    report = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout
    return float(re.findall(r"([\d.]+) ns/op", report)[0]) * 1e-9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=pathlib.Path, default=MODELS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--binary", type=pathlib.Path, help="the result of `go test -c ./onnx`, if already built")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        binary = args.binary or pathlib.Path(folder) / "onnx.test"
        if not args.binary:
            subprocess.run(["go", "test", "-c", "-o", str(binary), "./onnx"], check=True)
        print(f"| model | ONNX Runtime {onnxruntime.__version__} | Weft | speed |\n| --- | --- | --- | --- |")
        for model in args.models:
            rounds = [
                (time_onnxruntime(model, args.threads), time_weft(binary.resolve(), model, args.threads))
                for _ in range(args.rounds)
            ]
            theirs, ours = np.min(rounds, axis=0)
            print(f"| {model.stem} | {theirs * 1e3:.2f} ms | {ours * 1e3:.2f} ms | {theirs / ours:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
