"""Exchanges blobs with Caffe2, for the tests of package caffe2. Needs PyTorch 1.10.

usage: caffe2_files.py write FOLDER   writes the sample blobs, as NAME.pb and in blobs.minidb
       caffe2_files.py check FOLDER   fails unless such files hold the sample blobs
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from caffe2.python import core, workspace

NUMBERS = ["float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "bool"]
SAMPLES: dict[str, Any] = {name: np.array([[0, 1, 2], [100, -3, 5]]).astype(name) for name in NUMBERS} | {
    "scalar": np.array(1.5, np.float32),
    "empty": np.zeros((0, 3), np.float32),
    "words": np.array([b"warp", b"", b"weft"], object),
    "text": b"a string",
}


def database(kind: str, folder: Path, **args: Any) -> None:
    inputs, outputs = (list(SAMPLES), []) if kind == "Save" else ([], list(SAMPLES))
    where = {"db": str(folder / "blobs.minidb"), "db_type": "minidb", "absolute_path": 1}
    workspace.RunOperatorOnce(core.CreateOperator(kind, inputs, outputs, **where, **args))


def compare() -> None:
    for name, want in SAMPLES.items():
        got = np.asarray(workspace.FetchBlob(name))
        if got.dtype != np.asarray(want).dtype or not np.array_equal(got, want):
            sys.exit(f"{name} is {got!r}, want {want!r}")
    workspace.ResetWorkspace()


def main(mode: str, path: str) -> None:
    folder = Path(path)
    if mode == "write":
        for name, value in SAMPLES.items():
            workspace.FeedBlob(name, value)
            (folder / f"{name}.pb").write_bytes(workspace.SerializeBlob(name))
        database("Save", folder, chunk_size=4)
        return
    for name in SAMPLES:
        workspace.DeserializeBlob(name, (folder / f"{name}.pb").read_bytes())
    compare()
    database("Load", folder)
    compare()


if __name__ == "__main__":
    main(*sys.argv[1:])
