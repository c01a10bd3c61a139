"""Goldens for files and checkpoints. They compare the bytes of data files, and read TensorFlow's own."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

raw = tf.raw_ops


def restore(name: str, dtype: tf.DType, box: str = "", prefix: str = "m") -> Any:
    return raw.RestoreV2(prefix=prefix, tensor_names=[name], shape_and_slices=[box], dtypes=[dtype])


def save(prefix: str, *entries: tuple[str, str, Any]) -> Any:
    names, boxes, values = zip(*entries)
    return raw.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=boxes, tensors=list(values))


def bundle(r: Recorder) -> list[Any]:
    values = [
        r.floats(2, 3),
        np.array(["", "ab", "c" * 200], object),
        np.array(True),
        r.floats(0, 2),
        r.floats(2, dtype=np.complex64),
    ]
    return [
        restore("0", tf.float32),
        save("m", *((str(i), "", v) for i, v in enumerate(values))),
        [restore(str(i), tf.as_dtype(v.dtype)) for i, v in enumerate(values)],
        raw.ReadFile(filename="m.data-00000-of-00001"),
        restore("0", tf.float32, "2 3 -:1,2"),
        restore("0", tf.float32, "3 3 -:1,2"), restore("0", tf.int32), restore("x", tf.float32),
        save("twice", ("a", "", 1), ("a", "", 2)), save("misfit", ("a", "4 0,2", [1])),
    ]  # fmt: skip


def merge(r: Recorder) -> list[Any]:
    def merged(*prefixes: str, **attrs: Any) -> Any:
        return raw.MergeV2Checkpoints(checkpoint_prefixes=prefixes, destination_prefix="./m", **attrs)

    return [
        save("./t/a", ("w", "4 2 0,1:-", r.floats(1, 2)), ("b", "", 7)), save("./t/b", ("w", "4 2 1,2:-", r.floats(2, 2))),
        merged("./t/a", "./t/none"), merged("./t/a", "./t/b", "./t/none", allow_missing_files=True),
        raw.MatchingFiles(pattern="./*"), restore("w", tf.float32, "4 2 0,2:1,1"), restore("b", tf.int32), restore("w", tf.float32),
    ]  # fmt: skip


def version1(r: Recorder) -> list[Any]:
    return [
        raw.Save(filename="./a", tensor_names=["x", "s"], data=[r.floats(2, 2), ["p", "q"]]),
        [raw.SaveSlices(filename=f"./b{i}", tensor_names=["y"], shapes_and_slices=[f"4 {2 * i},2"], data=[r.ints(0, 9, 2)]) for i in range(2)],
        raw.Restore(file_pattern="./a", tensor_name="x", dt=tf.float32), restore("s", tf.string, prefix="./a"),
        raw.RestoreSlice(file_pattern="./b?", tensor_name="y", shape_and_slice="4 1,2", dt=tf.int32),
        raw.Restore(file_pattern="./a", tensor_name="z", dt=tf.float32), raw.Restore(file_pattern="./c", tensor_name="x", dt=tf.float32),
    ]  # fmt: skip


def foreign(r: Recorder, sliced: bool) -> list[Any]:
    """Replays the files that TensorFlow wrote, and restores from them."""
    rows = [
        ("w", "300 2 0,299:-", np.arange(598, dtype=np.int16).reshape(299, 2) % 2),
        ("w", "300 2 299,1:-", r.ints(0, 9, 1, 2, dtype=np.int16)),
    ]
    with tempfile.TemporaryDirectory() as folder, tf.Graph().as_default(), tf.compat.v1.Session() as session:
        if sliced:
            names, boxes, values = zip(*rows)
            session.run(
                raw.SaveSlices(filename=f"{folder}/m", tensor_names=names, shapes_and_slices=boxes, data=list(values))
            )
        else:
            items = raw.TensorListResize(
                input_handle=raw.TensorListFromTensor(tensor=r.floats(2, 2), element_shape=[-1]), size=3
            )
            session.run(save(f"{folder}/m", *rows, ("list", "", items)))
        written = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}
    steps = [
        [raw.WriteFile(filename=name, contents=data) for name, data in written.items()],
        restore("w", tf.int16, "300 2 297,3:-", "./m"),
    ]
    if not sliced:
        [items] = restore("list", tf.variant)
        steps += [raw.TensorListStack(input_handle=items, element_shape=-1, element_dtype=tf.float32)]
    return steps


def remap(r: Recorder) -> list[Any]:
    def load(rows: list[int], columns: list[int], fresh: int) -> Any:
        return raw.LoadAndRemapMatrix(
            ckpt_path="m", old_tensor_name="w", row_remapping=rows, col_remapping=tf.constant(columns, tf.int64),
            initializing_values=r.floats(fresh), num_rows=len(rows), num_cols=len(columns) or 2,
        )  # fmt: skip

    loads = [load([2, -1, 0], [], 2), load([1, -1], [1, -1, 0], 4), load([1, -1], [], 1), load([1, 1], [], 0)]
    return [save("m", ("w", "", r.floats(3, 2))), *loads]


def plain_files() -> list[Any]:
    return [
        raw.ReadFile(filename="d/a"), [raw.WriteFile(filename=name, contents=name) for name in ("d/a", "d/b.txt", "e/f/a", "g")],
        raw.ReadFile(filename="d/a"), raw.ReadFile(filename="d"),
        [raw.MatchingFiles(pattern=p) for p in ("d/*", ["e/*/[a-c]", "d/?"], "d/a", "none/*", "*/a", "g", "")],
    ]  # fmt: skip


def record(r: Recorder) -> None:
    r.graph("SaveV2", partial(bundle, r))
    r.graph("MergeV2Checkpoints", partial(merge, r))
    r.graph("Save", partial(version1, r))
    for sliced in (False, True):
        r.graph("RestoreV2", partial(foreign, r, sliced))
    r.graph("LoadAndRemapMatrix", partial(remap, r))
    r.graph("ReadFile", plain_files)
    r.op("ShardedFilename", basename="m", shard=3, num_shards=12)
    r.op("ShardedFilespec", basename="m", num_shards=123456)
