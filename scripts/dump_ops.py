"""Writes the signature of every op that TensorFlow's C library registers.

Usage: python scripts/dump_ops.py PREFIX/lib/libtensorflow.so opdef/signatures.bin

The file is a little-endian uint32 count n, then n+1 uint32 offsets from the start of the file, then n serialized OpDef
messages sorted by name. Each begins with its name, so a reader can search the table without decoding it.
Documentation strings are left out.
"""

import concurrent.futures
import ctypes
import pathlib
import struct
import sys


class Buffer(ctypes.Structure):
    """The leading fields of TF_Buffer."""

    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


def op_list(library: str) -> bytes:
    """Returns the library's serialized OpList."""
    get = ctypes.CDLL(library).TF_GetAllOpList
    get.restype = ctypes.POINTER(Buffer)
    buffer = get().contents
    return ctypes.string_at(buffer.data, buffer.length)


def signatures(library: str) -> list[bytes]:
    """Returns the serialized signatures, sorted by name."""
    # The Python package registers test ops of its own, so it must not share a process with the C library.
    with concurrent.futures.ProcessPoolExecutor(1) as pool:
        data = pool.submit(op_list, library).result()
    from tensorflow.core.framework import op_def_pb2

    ops = op_def_pb2.OpList.FromString(data)
    for op in ops.op:
        op.ClearField("summary")
        op.ClearField("description")
        for part in (*op.input_arg, *op.output_arg, *op.attr):
            part.ClearField("description")
        if op.HasField("deprecation"):
            op.deprecation.ClearField("explanation")
    return [
        op.SerializeToString(deterministic=True)
        for op in sorted(ops.op, key=lambda op: op.name)
    ]


def main() -> None:
    library, path = sys.argv[1:]
    records = signatures(library)
    offsets = [4 * (len(records) + 2)]
    for record in records:
        offsets.append(offsets[-1] + len(record))
    header = struct.pack(f"<{len(offsets) + 1}I", len(records), *offsets)
    pathlib.Path(path).write_bytes(header + b"".join(records))


if __name__ == "__main__":
    main()
