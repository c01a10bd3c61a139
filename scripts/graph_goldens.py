"""Writes tests/testdata/graphs/*.json: what real TensorFlow makes of graphs, imports and functions.

Usage: python scripts/graph_goldens.py tests/testdata/graphs

Imports and functions go through TensorFlow's C API. Their records hold the inputs too, so the Go tests need no copy of
them. The graphs of built.json are built here and again, with package op, in the Go test.
"""

import ctypes
import functools
import json
import pathlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from google.protobuf import message, text_format
from tensorflow.core.framework import function_pb2, graph_pb2

Json = dict[str, Any]
LIBRARY = ctypes.CDLL(str(pathlib.Path(tf.__file__).with_name("libtensorflow_cc.so.2")))


class Output(ctypes.Structure):
    """TF_Output."""

    _fields_ = (("op", ctypes.c_void_p), ("index", ctypes.c_int))


class Buffer(ctypes.Structure):
    """The leading fields of TF_Buffer."""

    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


@functools.cache
def c_string(value: str) -> bytes:
    """Returns bytes that stay alive, since some import options keep the pointer that they are given."""
    return value.encode()


def call(name: str, *args: Any, returns: Any = ctypes.c_void_p) -> Any:
    function = getattr(LIBRARY, "TF_" + name)
    function.restype = returns
    result = function(*(c_string(arg) if isinstance(arg, str) else arg for arg in args))
    return ctypes.c_void_p(result) if returns is ctypes.c_void_p else result


STATUS = call("NewStatus")


def code() -> int:
    return int(call("GetCode", STATUS, returns=ctypes.c_int))


def array(element: Any, values: Sequence[Any]) -> Any:
    return (element * len(values))(*values)


def text(proto: message.Message) -> str:
    return str(text_format.MessageToString(proto, as_one_line=True))


def export(name: str, handle: Any, proto: message.Message) -> Any:
    buffer = call("NewBuffer")
    call(name, handle, buffer, STATUS)
    contents = ctypes.cast(buffer, ctypes.POINTER(Buffer)).contents
    proto.ParseFromString(ctypes.string_at(contents.data, contents.length))
    return proto


def split(name: str) -> tuple[str, int]:
    op_name, _, index = name.partition(":")
    return op_name, int(index or 0)


def operation(graph: Any, name: str) -> Any:
    return call("GraphOperationByName", graph, name)


def output(graph: Any, name: str) -> Output:
    op_name, index = split(name)
    return Output(operation(graph, op_name), index)


def name_of(op: int) -> str:
    return str(
        call("OperationName", ctypes.c_void_p(op), returns=ctypes.c_char_p).decode()
    )


def import_text(graph: Any, source: str, options: Any) -> Any:
    data = text_format.Parse(source, graph_pb2.GraphDef()).SerializeToString()
    buffer = call("NewBufferFromString", data, ctypes.c_size_t(len(data)))
    return call("GraphImportGraphDefWithResults", graph, buffer, options, STATUS)


def new_graph(source: str) -> Any:
    graph = call("NewGraph")
    if source:
        import_text(graph, source, call("NewImportGraphDefOptions"))
        assert code() == 0, source
    return graph


def static_shapes(graph: Any) -> Json:
    shapes = {}
    for node_def in export("GraphToGraphDef", graph, graph_pb2.GraphDef()).node:
        op = operation(graph, node_def.name)
        for index in range(call("OperationNumOutputs", op, returns=ctypes.c_int)):
            rank = call(
                "GraphGetTensorNumDims",
                graph,
                Output(op, index),
                STATUS,
                returns=ctypes.c_int,
            )
            dims = array(ctypes.c_int64, [0] * rank)
            call("GraphGetTensorShape", graph, Output(op, index), dims, rank, STATUS)
            sizes = (
                ",".join("?" if size < 0 else str(size) for size in dims)
                if rank >= 0
                else "..."
            )
            shapes[f"{node_def.name}:{index}"] = f"[{sizes}]"
    return shapes


def import_options(graph: Any, case: Json) -> Any:
    options = call("NewImportGraphDefOptions")

    def add(name: str, *args: Any) -> None:
        call("ImportGraphDefOptions" + name, options, *args)

    add("SetPrefix", case.get("prefix", ""))
    add("SetDefaultDevice", case.get("defaultDevice", ""))
    add("SetUniquifyNames", case.get("uniquifyNames", False))
    add("SetUniquifyPrefix", case.get("uniquifyPrefix", False))
    for source, target in case.get("inputs", {}).items():
        add("AddInputMapping", *split(source), output(graph, target))
    for source, target in case.get("controls", {}).items():
        add("RemapControlDependency", source, operation(graph, target))
    for name in case.get("dependencies", ()):
        add("AddControlDependency", operation(graph, name))
    for name in case.get("returnTensors", ()):
        add("AddReturnOutput", *split(name))
    for name in case.get("returnOperations", ()):
        add("AddReturnOperation", name)
    return options


def import_results(results: Any) -> Json:
    count, tensors, ops = (
        ctypes.c_int(),
        ctypes.POINTER(Output)(),
        ctypes.POINTER(ctypes.c_void_p)(),
    )
    names, indices = ctypes.POINTER(ctypes.c_char_p)(), ctypes.POINTER(ctypes.c_int)()

    def get(name: str, *lists: Any) -> range:
        call(
            "ImportGraphDefResults" + name,
            results,
            ctypes.byref(count),
            *map(ctypes.byref, lists),
        )
        return range(count.value)

    return {
        "tensors": [
            f"{name_of(tensors[i].op)}:{tensors[i].index}"
            for i in get("ReturnOutputs", tensors)
        ],
        "operations": [name_of(ops[i]) for i in get("ReturnOperations", ops)],
        # Only their number: TensorFlow 2.19 has freed the names by now.
        "missing": len(get("MissingUnusedInputMappings", names, indices)),
    }


def record_import(case: Json) -> Json:
    graph = new_graph(case.get("base", ""))
    results = import_text(graph, case["graph"], import_options(graph, case))
    if code():
        return case | {"code": code()}
    merged = text(export("GraphToGraphDef", graph, graph_pb2.GraphDef()))
    return (
        case
        | {"want": merged, "shapes": static_shapes(graph)}
        | import_results(results)
    )


def record_function(case: Json) -> Json:
    graph = new_graph(case["graph"])

    def tensors(key: str) -> tuple[int, Any]:
        return len(case.get(key, ())), array(
            Output, [output(graph, name) for name in case.get(key, ())]
        )

    def operations(key: str) -> tuple[int, Any]:
        return len(case.get(key, ())), array(
            ctypes.c_void_p, [operation(graph, name) for name in case.get(key, ())]
        )

    def names(key: str) -> Any:
        return (
            array(ctypes.c_char_p, [name.encode() for name in case[key]])
            if key in case
            else None
        )

    function = call(
        "GraphToFunctionWithControlOutputs",
        graph,
        "f",
        False,
        *(operations("body") if "body" in case else (-1, None)),
        *tensors("inputs"),
        *tensors("outputs"),
        names("outputNames"),
        *operations("controlOutputs"),
        names("controlOutputNames"),
        None,
        case.get("description"),
        STATUS,
    )
    if code():
        return case | {"code": code()}
    return case | {
        "want": text(
            export("FunctionToFunctionDef", function, function_pb2.FunctionDef())
        )
    }


FLOAT = "type: DT_FLOAT"


def node(name: str, op: str, *inputs: str, device: str = "", **attrs: str) -> str:
    fields = [f"name: '{name}' op: '{op}'", *(f"input: '{each}'" for each in inputs)]
    fields += [f"device: '{device}'"] if device else []
    fields += [
        f"attr {{ key: '{key}' value {{ {value} }} }}" for key, value in attrs.items()
    ]
    return f"node {{ {' '.join(fields)} }} "


def shape(*sizes: int) -> str:
    return "shape { " + "".join(f"dim {{ size: {size} }} " for size in sizes) + "}"


def placeholder(name: str, dtype: str = FLOAT, **attrs: str) -> str:
    return node(name, "Placeholder", dtype=dtype, **attrs)


def unary(name: str, *inputs: str, op: str = "Neg", **attrs: str) -> str:
    return node(name, op, *inputs, T=FLOAT, **attrs)


def versions(fields: str = "producer: 2129") -> str:
    return f"versions {{ {fields} }} "


def library(name: str = "f", op: str = "Neg") -> str:
    body = unary("n", "x", op=op).replace("node", "node_def", 1)
    signature = f"name: '{name}' input_arg {{ name: 'x' {FLOAT} }} output_arg {{ name: 'y' {FLOAT} }}"
    return f"library {{ function {{ signature {{ {signature} }} {body} ret {{ key: 'y' value: 'n:y:0' }} }} }} "


def import_cases() -> dict[str, Json]:
    a, idle = placeholder("a", shape=shape(2)), node("idle", "NoOp")
    pair = a + unary("n", "a", _class="list { s: 'loc:@a' }")
    base = (
        placeholder("x", shape=shape(2))
        + placeholder("i", "type: DT_INT32")
        + node("first", "NoOp")
    )
    loop = (
        unary("next", "body", op="NextIteration")
        + unary("body", "switch:1")
        + unary("exit", "switch", op="Exit")
        + unary("switch", "merge", "cond", op="Switch")
        + unary("merge", "enter", "next", op="Merge", N="i: 2")
        + unary("enter", "a", op="Enter", frame_name="s: 'loop'")
        + node("cond", "LoopCond", "p")
        + placeholder("p", "type: DT_BOOL")
        + a
    )
    old = node("p", "PlaceholderV2", dtype=FLOAT, shape=shape(2))
    int32, floats = "type: DT_INT32", "list { type: [DT_FLOAT, DT_FLOAT] }"
    lists = placeholder("i", int32) + node(
        "list", "EmptyTensorList", "i", "i", element_dtype=FLOAT, shape_type=int32
    )
    dataset = a + node(
        "data",
        "TensorDataset",
        "a",
        "a",
        Toutput_types=floats,
        output_shapes=f"list {{ {shape(2)} }}",
    )
    graphs = {
        "empty": "",
        "unordered": unary("n", "a:0", "^idle", "^a", "^a") + idle + a,
        "defaults": placeholder("m")
        + unary("product", "m", "m", op="MatMul", newer="i: 1"),
        "legacy scalar": placeholder("s", shape=shape()) + versions("producer: 21"),
        "scalar": placeholder("s", shape=shape()) + versions("producer: 22"),
        "versions": a + versions("producer: 30 min_consumer: 12 bad_consumers: [9, 3]"),
        "newer producer": a + versions("producer: 9999"),
        "newer consumer": versions("min_consumer: 9999"),
        "barred consumer": versions("bad_consumers: 2129"),
        "negative producer": versions("producer: -1"),
        "old op": old + versions("producer: 22"),
        "removed op": old + versions("producer: 23"),
        "output shapes": placeholder("u", _output_shapes=f"list {{ {shape(-1, 7)} }}")
        + unary("n", "u"),
        "too few output shapes": placeholder("u", _output_shapes="list { }"),
        "wrong output shapes": a
        + unary("n", "a", _output_shapes=f"list {{ {shape(3)} }}"),
        "loop": loop,
        "full types": lists + dataset,
        "call": library() + a + node("c", "f", "a"),
        "uncalled damaged function": library(op="Nothing"),
        "called damaged function": library(op="Nothing") + a + node("c", "f", "a"),
        "function named as an op": library(name="Neg"),
        "repeated name": a + a,
        "invalid name": node("_a", "NoOp"),
        "no op": node("a", ""),
        "unknown op": node("a", "Nothing"),
        "unknown input": unary("n", "a"),
        "unknown output": a + unary("n", "a:1"),
        "unknown colocation": a + unary("n", "a", _class="list { s: 'loc:@b' }"),
        "late data input": a + unary("n", "^a", "a"),
        "too few inputs": unary("n"),
        "missing attribute": node("a", "Placeholder"),
        "wrong type": base + unary("n", "i"),
        "wrong shape": a
        + placeholder("b", shape=shape(3))
        + unary("sum", "a", "b", op="AddV2"),
        "cycle": unary("n", "m") + unary("m", "n"),
    }
    mapped = {"base": base, "graph": pair + idle + unary("m", "n", "^idle")}
    return {name: {"graph": graph} for name, graph in graphs.items()} | {
        "name taken": {"base": a, "graph": pair},
        "scope taken": {"base": node("a/b", "NoOp"), "graph": pair},
        "prefix": {"base": pair, "graph": pair, "prefix": "p"},
        "prefix with a slash": {"graph": loop, "prefix": "p/"},
        "invalid prefix": {"graph": pair, "prefix": "_ p"},
        "unique prefix": {
            "base": node("p/a", "NoOp"),
            "graph": pair,
            "prefix": "p",
            "uniquifyPrefix": True,
        },
        "unique names": {
            "base": pair,
            "graph": pair + node("a_1", "NoOp", "^n"),
            "uniquifyNames": True,
        },
        "same function": {"base": library(), "graph": library()},
        "different function": {"base": library(), "graph": library(op="Abs")},
        "default device": {
            "graph": a + node("b", "NoOp", device="/cpu:1"),
            "defaultDevice": "/cpu:0",
        },
        "mapping": mapped
        | {
            "inputs": {"a": "x"},
            "returnTensors": ["a", "m:0"],
            "returnOperations": ["idle"],
        },
        "mapping to a wrong type": mapped | {"inputs": {"a": "i"}},
        "mapping of an absent input": {
            "base": base,
            "graph": unary("n", "gone"),
            "inputs": {"gone": "x"},
        },
        "missing mappings": mapped
        | {"inputs": {"b": "x", "a:3": "x", "m": "x"}, "controls": {"c": "first"}},
        "control mapping": mapped | {"controls": {"idle": "first"}},
        "dependencies": mapped
        | {"inputs": {"a": "x"}, "dependencies": ["first"], "prefix": "p"},
        "dependencies of a loop": {
            "base": base,
            "graph": loop,
            "dependencies": ["first"],
        },
        "unknown returned tensor": mapped | {"returnTensors": ["b"]},
        "unknown returned output": mapped | {"returnTensors": ["a:1"]},
        "unknown returned operation": mapped | {"returnOperations": ["b"]},
    }


def function_cases() -> dict[str, Json]:
    graph = (
        placeholder("In/X", shape=shape(2), _user_specified_name="s: 'x'")
        + node(
            "2",
            "Const",
            dtype=FLOAT,
            value="tensor { dtype: DT_FLOAT tensor_shape { } float_val: 2 }",
        )
        + unary("sum", "In/X", "2", op="AddV2", device="/cpu:0")
        + unary("parts", "sum", op="Unpack", num="i: 2")
        + node("log", "Timestamp", "^sum", "^In/X")
        + versions()
    )
    variable = (
        node("v", "VariableV2", dtype=FLOAT, shape=shape())
        + unary("n", "v")
        + versions()
    )
    generic = (
        placeholder("x")
        + unary("y", "x", op="LeakyRelu", alpha="placeholder: 'slope'")
        + versions()
    )
    cases: dict[str, Json] = {
        "whole graph": {
            "inputs": ["In/X"],
            "outputs": ["parts:1", "sum", "sum"],
            "description": "Adds two.",
        },
        "constant input": {
            "inputs": ["In/X", "2"],
            "outputs": ["parts:0"],
            "outputNames": ["first"],
        },
        "chosen body": {
            "body": ["parts"],
            "inputs": ["sum"],
            "outputs": ["parts:0", "parts:1"],
        },
        "empty body": {
            "body": [],
            "inputs": ["parts:0", "parts:1"],
            "outputs": ["parts:1", "parts:0"],
        },
        "input from the body": {
            "body": ["parts"],
            "inputs": ["sum", "parts:0"],
            "outputs": ["parts:0", "parts:1"],
        },
        "control outputs": {"inputs": ["In/X"], "controlOutputs": ["sum", "log"]},
        "named control output": {
            "inputs": ["In/X"],
            "controlOutputs": ["log"],
            "controlOutputNames": ["done"],
        },
        "placeholder attribute": {"graph": generic, "inputs": ["x"], "outputs": ["y"]},
        "reference in the body": {"graph": variable, "outputs": ["n"]},
        "reference input": {"graph": variable, "inputs": ["v"], "outputs": ["n"]},
        "reference output": {"graph": variable, "outputs": ["v"]},
        "repeated input": {"inputs": ["In/X", "In/X"]},
        "input out of range": {"inputs": ["In/X:1"]},
        "output out of range": {"outputs": ["parts:2"]},
        "input among several outputs": {"inputs": ["parts:0"]},
        "repeated output name": {"outputs": ["sum", "sum"], "outputNames": ["y", "y"]},
        "missing input": {"body": ["sum"], "inputs": ["In/X"], "outputs": ["sum"]},
        "missing control input": {"body": ["log"]},
        "output outside": {"body": [], "outputs": ["sum"]},
        "control output outside": {"body": [], "controlOutputs": ["log"]},
        "repeated control output": {"controlOutputs": ["log", "log"]},
    }
    return {name: {"graph": graph} | case for name, case in cases.items()}


def build_layer() -> None:
    x = tf.raw_ops.Placeholder(dtype=tf.float32, shape=[None, 2], name="x")
    with tf.name_scope("dense"):
        weights = tf.constant([[1.0, 2.0], [3.0, 4.0]])
        product = tf.raw_ops.MatMul(a=x, b=weights, transpose_b=True)
        total = tf.raw_ops.AddV2(x=product, y=tf.constant(0.5))
    with tf.name_scope("dense"):
        tf.raw_ops.Softmax(logits=total)


def build_lists() -> None:
    x = tf.raw_ops.Placeholder(dtype=tf.int64, shape=[4], name="x")
    halves = tf.raw_ops.Split(axis=tf.constant(0), value=x, num_split=2)
    tf.raw_ops.Pack(values=halves[::-1], axis=1)
    tf.raw_ops.IdentityN(input=[halves[1], tf.constant(["a", "bc"]), tf.constant(True)])


def build_placement() -> None:
    with tf.device("/job:ps"), tf.device("/cpu:1"):
        variable = tf.raw_ops.VariableV2(shape=[], dtype=tf.float32, name="v")
    assign = tf.raw_ops.Assign(ref=variable, value=tf.constant(1.0))
    idle = tf.raw_ops.NoOp()
    with tf.control_dependencies([idle, assign]), tf.compat.v1.colocate_with(idle):
        tf.raw_ops.Identity(input=variable, name="read")


def record_built(build: Callable[[], None]) -> Json:
    with tf.Graph().as_default() as graph:
        build()
    graph_def = graph.as_graph_def()
    for node_def in graph_def.node:
        node_def.attr.pop(
            "_has_manual_control_dependencies", None
        )  # a note of the Python layer to itself
    return {"want": text(graph_def)}


def main() -> None:
    folder = pathlib.Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    builders = {
        "layer": build_layer,
        "lists": build_lists,
        "placement": build_placement,
    }
    for file, records in {
        "imports": {name: record_import(case) for name, case in import_cases().items()},
        "functions": {
            name: record_function(case) for name, case in function_cases().items()
        },
        "built": {name: record_built(build) for name, build in builders.items()},
    }.items():
        lines = (
            f"{json.dumps(name)}: {json.dumps(record, sort_keys=True)}"
            for name, record in records.items()
        )
        (folder / f"{file}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
