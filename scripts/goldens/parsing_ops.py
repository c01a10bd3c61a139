"""Goldens of the parsing ops."""

import gzip
import zlib
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder
from strings_ops import text

F, L, S = tf.float32, tf.int64, tf.string
NONE = text()


def feature(values: Any) -> tf.train.Feature:
    if values is None:
        return tf.train.Feature()
    if values and isinstance(values[0], bytes):
        return tf.train.Feature(bytes_list={"value": values})
    if values and isinstance(values[0], float):
        return tf.train.Feature(float_list={"value": values})
    return tf.train.Feature(int64_list={"value": values})


def example(**features: Any) -> bytes:
    message = tf.train.Example(features={"feature": {k: feature(v) for k, v in features.items()}})
    return bytes(message.SerializeToString(deterministic=True))


def sequence(context: dict[str, Any], **lists: Any) -> bytes:
    message = tf.train.SequenceExample.FromString(example(**context))
    for key, steps in lists.items():
        message.feature_lists.feature_list[key].feature.extend(feature(step) for step in steps)
    return bytes(message.SerializeToString(deterministic=True))


def examples(r: Recorder) -> None:
    full = example(i=[1, -2, 2**40], f=[0.5, 1.5], s=[b"a", b"x" * 200], v=[1, 2, 3, 4], g=[7.0], other=[1])
    batch = text(full, b"", example(i=[], f=None, v=[5, 6]), full + example(f=[8.0, 9.0]))
    dense: dict[str, Any] = {"dense_defaults": [np.float32([3, 4]), np.array(-1)], "dense_shapes": [[2], [None, 2]]}
    bad = [
        text(example(f=[1.0])),
        text(example(i=[1.0])),
        text(example(v=[1])),
        text(example(s=[b"abcd"])[:-3]),
        text("ogus"),
    ]
    for serialized in [batch, batch[:0], np.array(full, object), np.array(b"", object), *bad]:
        r.op(
            "ParseExampleV2",
            serialized=serialized,
            names=NONE,
            sparse_keys=["i", "s"],
            dense_keys=["f", "v"],
            ragged_keys=["g"],
            num_sparse=2,
            sparse_types=[L, S],
            ragged_value_types=[F],
            ragged_split_types=[tf.int32],
            **dense,
        )
    r.op(
        "ParseExample",
        serialized=batch,
        names=text(*"abcd"),
        sparse_keys=["s"],
        dense_keys=["f", "v"],
        sparse_types=[S],
        **dense,
    )
    r.op(
        "ParseExample",
        serialized=batch,
        names=NONE,
        sparse_keys=[],
        dense_keys=["f"],
        sparse_types=[],
        dense_defaults=[np.float32([])],
        dense_shapes=[[2]],
    )
    r.op(
        "ParseSingleExample",
        serialized=full,
        num_sparse=1,
        sparse_keys=["i"],
        dense_keys=["f", "v"],
        sparse_types=[L],
        **dense,
    )
    for source in [
        (
            '{"features":{"feature":{"z":{"int64List":{"value":[1,"-2"]}},"f":{"float_list":{"value":[0.5,2]}},"e":{},'
            '"b":{"bytesList":{"value":["YQ=="]}}}}}'
        ),
        "{}",
        '{"features":{}}',
        '{"features":{"feature":{}}}',
        "{]",
        '{"unknown":1}',
    ]:
        r.op("DecodeJSONExample", json_examples=text(source))


def sequences(r: Recorder) -> None:
    full = sequence(
        {"c": [1], "s": [b"x", b"y"], "r": [2.0]},
        d=[[1.0, 2.0], [3.0, 4.0]],
        p=[[1], None, [2, 3]],
        g=[[b"a"], [b"b", b"c"]],
    )
    batch = text(full, sequence({}, d=[]), sequence({"c": [5]}, d=[[5.0, 6.0]], p=[[7]]))
    shared: dict[str, Any] = {
        "context_dense_defaults": [np.array(9)],
        "context_dense_shapes": [[]],
        "context_sparse_types": [S],
        "context_sparse_keys": ["s"],
        "context_dense_keys": ["c"],
        "feature_list_sparse_keys": ["p"],
        "feature_list_dense_keys": ["d"],
        "feature_list_dense_types": [F],
        "feature_list_sparse_types": [L],
        "feature_list_dense_shapes": [[2]],
    }
    counts: dict[str, Any] = {"Ncontext_sparse": 1, "Nfeature_list_sparse": 1, "Nfeature_list_dense": 1}
    for serialized, optional in [
        (batch, False),
        (batch[:0], False),
        (text(b""), True),
        (text(b""), False),
        (text(sequence({}, d=[[1.0]])), False),
        (text(sequence({}, d=[[1, 2]])), False),
        (text(sequence({}, d=[None])), False),
    ]:
        r.op(
            "ParseSequenceExampleV2",
            serialized=serialized,
            debug_name=NONE,
            feature_list_dense_missing_assumed_empty=[optional],
            context_ragged_keys=["r"],
            context_ragged_value_types=[F],
            context_ragged_split_types=[L],
            feature_list_ragged_keys=["g"],
            feature_list_ragged_value_types=[S],
            feature_list_ragged_split_types=[tf.int32],
            **shared,
            **counts,
        )
    r.op(
        "ParseSequenceExample",
        serialized=text(full, b""),
        debug_name=NONE,
        feature_list_dense_missing_assumed_empty=["d"],
        Ncontext_dense=1,
        **shared,
        **counts,
    )
    for serialized in [full, b""]:
        r.op(
            "ParseSingleSequenceExample",
            serialized=serialized,
            debug_name="",
            feature_list_dense_missing_assumed_empty=["d"],
            **shared,
        )


def records(r: Recorder) -> None:
    defaults = [np.int32([]), np.float32([1.5]), text("none")]
    for line in [
        "1,2,a",
        ' 1 ,,"a,""b"""\r',
        "1,NA,",
        '"1","2",""',
        "1,2,a\n",
        ",2,a",
        "1,2",
        "1,2,a,",
        "x,2,a",
        '1,2,a"',
        '1,2,"a',
        "",
    ]:
        r.op("DecodeCSV", records=text(line), record_defaults=defaults, na_value="NA")
    r.op(
        "DecodeCSV",
        records=text('1;"a;2.5;x', "2;b;").reshape(2, 1),
        record_defaults=[np.array(0), np.array(7.0)],
        field_delim=";",
        use_quote_delim=False,
        select_cols=[0, 2],
    )
    rows = text(bytes(range(16)), bytes(range(16, 32)))
    for dtype in [tf.uint8, tf.int16, tf.float16, tf.int64, tf.complex64]:
        r.op("DecodeRaw", bytes=rows, out_type=dtype, little_endian=dtype == tf.float16)
    for odd in [text("", ""), NONE, text("abc"), text("ab", "abcd")]:
        r.op("DecodeRaw", bytes=odd, out_type=tf.int16)
    for length in [4, 3, 0]:
        r.op(
            "DecodePaddedRaw",
            input_bytes=text("a", "abcdef"),
            fixed_length=np.array(length, np.int32),
            out_type=tf.int16,
            little_endian=False,
        )
    plain = b"weft " * 500
    for kind, packed in [
        ("", b"a"),
        ("ZLIB", zlib.compress(plain)),
        ("GZIP", gzip.compress(plain, mtime=0) * 2),
        ("ZLIB", b"abc"),
    ]:
        r.op("DecodeCompressed", bytes=text(packed, ""), compression_type=kind)
    for value in [r.floats(2, 3), np.zeros([0, 2], np.int8), text("a", ""), np.array(True)]:
        r.op("SerializeTensor", tensor=value)
        r.op(
            "ParseTensor", serialized=tf.make_tensor_proto(value).SerializeToString(), out_type=tf.as_dtype(value.dtype)
        )
    r.op("ParseTensor", serialized=tf.make_tensor_proto(1).SerializeToString(), out_type=F)
    r.op("ParseTensor", serialized="bogus", out_type=F)


def record(r: Recorder) -> None:
    for part in [examples, sequences, records]:
        part(r)
