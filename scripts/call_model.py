"""Calls a SavedModel in real TensorFlow, for tests of what Weft writes.

Usage: python scripts/call_model.py CALLS

CALLS is a JSON list of {"dir", "signature", "inputs"}. Each is run through tf.saved_model.load and
through the C API. The last line printed is a JSON list with the flat outputs of the two, by name.
"""

import ctypes
import json
import pathlib
import sys
from typing import Any

import numpy as np
import tensorflow as tf

Outputs = dict[str, list[Any]]


def through_python(call: dict[str, Any]) -> Outputs:
    model = tf.saved_model.load(call["dir"])
    function = model.signatures[call["signature"]]
    specs = function.structured_input_signature[1]
    inputs = {k: tf.constant(v, specs[k].dtype) for k, v in call["inputs"].items()}
    return {k: v.numpy().ravel().tolist() for k, v in function(**inputs).items()}


class Output(ctypes.Structure):
    _fields_ = (("oper", ctypes.c_void_p), ("index", ctypes.c_int))


class Library:
    """Calls libtensorflow with every argument and result as wide as a pointer."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL(str(next(pathlib.Path(tf.__file__).parent.glob("libtensorflow_cc.*"))))

    def __call__(self, name: str, *args: Any) -> Any:
        function = getattr(self.library, "TF_" + name)
        function.restype = ctypes.c_void_p
        return function(*[ctypes.c_void_p(a) if isinstance(a, int) else a for a in args])

    def tensor(self, value: Any, dtype: tf.DType) -> int:
        array = np.array(value, dtype.as_numpy_dtype)
        text = dtype == tf.string
        size = 24 * array.size if text else array.nbytes
        dims = (ctypes.c_int64 * array.ndim)(*array.shape)
        tensor: int = self("AllocateTensor", dtype.as_datatype_enum, dims, array.ndim, size)
        data = self("TensorData", tensor)
        if not text:
            ctypes.memmove(data, array.tobytes(), size)
        for i, item in enumerate(array.ravel() if text else ()):
            self("StringInit", data + 24 * i)
            self("StringCopy", data + 24 * i, item.encode(), len(item.encode()))
        return tensor


def through_c(c: Library, call: dict[str, Any]) -> Outputs:
    status, graph, meta = c("NewStatus"), c("NewGraph"), c("NewBuffer")

    def check() -> None:
        if message := ctypes.string_at(c("Message", status)):
            raise RuntimeError(message)

    def port(name: str) -> Output:
        operation, index = name.split(":")
        return Output(c("GraphOperationByName", graph, operation.encode()), int(index))

    tags = (ctypes.c_char_p * 1)(b"serve")
    folder = call["dir"].encode()
    options = c("NewSessionOptions")
    session = c("LoadSessionFromSavedModel", options, None, folder, tags, 1, graph, meta, status)
    check()
    address, length = (ctypes.c_size_t * 2).from_address(meta)
    definition = tf.compat.v1.MetaGraphDef.FromString(ctypes.string_at(address, length))
    signature = definition.signature_def[call["signature"]]
    inputs, outputs = list(signature.inputs.items()), list(signature.outputs.items())
    feeds = (Output * len(inputs))(*[port(info.name) for _, info in inputs])
    fetches = (Output * len(outputs))(*[port(info.name) for _, info in outputs])
    tensors = [c.tensor(call["inputs"][k], tf.as_dtype(info.dtype)) for k, info in inputs]
    values, results = (ctypes.c_void_p * len(inputs))(*tensors), (ctypes.c_void_p * len(outputs))()
    counted = (feeds, values, len(inputs), fetches, results, len(outputs))
    c("SessionRun", session, None, *counted, None, 0, None, status)
    check()
    return {
        name: np.frombuffer(
            ctypes.string_at(c("TensorData", result), c("TensorByteSize", result)),
            tf.as_dtype(info.dtype).as_numpy_dtype,
        ).tolist()
        for (name, info), result in zip(outputs, results, strict=True)
    }


def main() -> None:
    library = Library()
    calls = json.loads(sys.argv[1])
    print(json.dumps([[through_python(call), through_c(library, call)] for call in calls]))


if __name__ == "__main__":
    main()
