"""Goldens for the readers of TensorFlow 1's input pipelines."""

import gzip
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import tensorflow as tf
from record import Recorder
from structures_ops import old_graph

raw = tf.raw_ops


def pipeline(kind: str, version: str, contents: list[bytes], **attrs: Any) -> list[Any]:
    names = [f"f{i}" for i in range(len(contents))]
    queue = getattr(raw, "FIFOQueue" + version)(component_types=[tf.string], shapes=[[]])
    reader = getattr(raw, f"{kind}Reader{version}")(**attrs)

    def op(name: str, **arguments: Any) -> Any:
        return getattr(raw, f"Reader{name}{version}")(reader_handle=reader, **arguments)

    read, state = op("Read", queue_handle=queue), op("SerializeState")
    counts = [op("NumRecordsProduced"), op("NumWorkUnitsCompleted")]
    return [
        [raw.WriteFile(filename=name, contents=data) for name, data in zip(names, contents)],
        getattr(raw, "QueueEnqueueMany" + version)(handle=queue, components=[names]),
        getattr(raw, "QueueClose" + version)(handle=queue),
        read, counts, op("ReadUpTo", queue_handle=queue, num_records=9), counts, read, state, read, read,
        op("Reset"), counts, op("RestoreState", state=b"\x08\x02\x10\x02\x18\x05"), counts, op("RestoreState", state="x"),
    ]  # fmt: skip


def tf_records(*records: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        with tf.io.TFRecordWriter(f"{folder}/f") as writer:
            for data in records:
                writer.write(data)
        return Path(folder, "f").read_bytes()


def record(r: Recorder) -> None:
    def add(kind: str, contents: list[bytes], version: str = "V2", **attrs: Any) -> None:
        r.graph(kind + "Reader", partial(old_graph, partial(pipeline, kind, version, contents, **attrs)))

    records, digits = tf_records(b"one", b"", b"three"), b"0123456789ab"
    for version in ("", "V2"):
        add("Identity", [b""] * 3, version)
        add("WholeFile", [b"a", b"", b"c"], version)
        add("TextLine", [b"head\na\r\n\nb", b"head", b"head\nc\n"], version, skip_header_lines=1)
        add("TFRecord", [records, b"", tf_records(b"four")], version)
    for hop in (0, 2, 4):
        add(
            "FixedLengthRecord",
            [digits, b"0", digits[:6]],
            header_bytes=1,
            record_bytes=3,
            footer_bytes=2,
            hop_bytes=hop,
        )
    add("FixedLengthRecord", [gzip.compress(digits, mtime=0)], record_bytes=5, encoding="GZIP")
    add("TFRecord", [gzip.compress(records, mtime=0)], compression_type="GZIP")
