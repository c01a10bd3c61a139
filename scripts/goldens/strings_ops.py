"""Goldens of the string and Unicode ops."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder


def text(*values: object) -> np.ndarray:
    return np.array(values, dtype=object)


def formatting(r: Recorder) -> None:
    floats = np.array([0.0, -0.0, 1.5, -1234.5678, 1e20, 1e-7, 100000, np.inf, -np.inf, np.nan], np.float32)
    for fill in ["", "0", "-", "+", " ", "#"]:
        r.op("AsString", input=floats, width=9, fill=fill, shortest=True)
        r.op("AsString", input=np.array([-12, 0, 7], np.int8), width=4, fill=fill)
    r.op("AsString", input=floats.astype(np.float64), scientific=True, precision=2)
    r.op("AsString", input=floats, shortest=True, precision=0)
    r.op("AsString", input=floats, precision=0, fill="#")
    r.op("AsString", input=r.floats(2, dtype=np.float16))
    r.op("AsString", input=r.floats(2, dtype=np.complex64), width=6, precision=1)
    r.op("AsString", input=np.array([2**64 - 1], np.uint64), fill="+")
    r.op("AsString", input=np.array([True, False]))
    r.op("AsString", input=text("abc", ""), width=5, precision=2)
    r.op("AsString", input=[1], precision=2)
    r.op("AsString", input=[1.0], fill="x")
    r.op("StringToNumber", string_tensor=text(" 1 ", "+.5", "0x1.8", "-0x10", "1e50", "-Infinity", "nan", "1e-50"))
    for dtype in [tf.float64, tf.int32, tf.int64, tf.uint32, tf.uint64]:
        for number in [" 42 ", "-1", "2147483648", "1_0"]:
            r.op("StringToNumber", string_tensor=number, out_type=dtype)
    for summarize in [-1, 0, 1, 3]:
        tensors = [r.ints(0, 99, 3, 2, 4), r.floats(7), np.array(0.1), text('a"\n\1é'), np.zeros([2, 0])]
        r.op("StringFormat", inputs=tensors, template="<{}|{}|{}|{}|{}>", placeholder="{}", summarize=summarize)
    r.op("StringFormat", inputs=[r.floats(5, dtype=np.complex64)])


def joining(r: Recorder) -> None:
    cube = text(*"abcdefghijkl").reshape(2, 3, 2)
    r.op("StringJoin", inputs=[cube, "x", cube], separator=", ")
    r.op("StringJoin", inputs=[cube, cube[0]], known=False)
    for axes in [[0], [-1, 0], [0, 2, 1], [], [3], [1, 1]]:
        r.op(
            "ReduceJoin",
            inputs=cube,
            reduction_indices=np.array(axes, np.int32),
            separator="-",
            keep_dims=len(axes) == 2,
        )
    r.op("ReduceJoin", inputs=cube[:, :0], reduction_indices=1)
    r.op("UnsortedSegmentJoin", inputs=cube, segment_ids=[[2, 0, 2], [0, 0, 2]], num_segments=4, separator="+")
    r.op("UnsortedSegmentJoin", inputs=text("", "a", "", "b"), segment_ids=[0, 0, 0, 0], num_segments=1, separator="+")
    r.op("UnsortedSegmentJoin", inputs=text("a"), segment_ids=[1], num_segments=1)
    for pad, keep in [(-1, False), (0, True), (1, True), (5, False)]:
        r.op(
            "StringNGrams",
            data=text(*"abcde"),
            data_splits=[0, 4, 4, 5],
            separator=" ",
            ngram_widths=[4, 2][: pad % 2 + 1],
            left_pad="<",
            right_pad=">",
            pad_width=pad,
            preserve_short_sequences=keep,
        )


def cutting(r: Recorder) -> None:
    lines = text(" a b,,c ", "", ",", "a,b;c,", "\t \n")
    for delimiter in ["", ",", ",; "]:
        for skip in [False, True]:
            r.op("StringSplit", input=lines, delimiter=delimiter, skip_empty=skip)
    for sep in ["", ",", ",,"]:
        for limit in [-1, 0, 1, 2]:
            r.op("StringSplitV2", input=lines, sep=sep, maxsplit=limit)
    for unit in ["BYTE", "UTF8_CHAR"]:
        r.op("StringLength", input=text("héllo😀", ""), unit=unit)
        r.op(
            "Substr", input=text("héllo", "😀ab").reshape(2, 1), pos=[-3, 0, 3, 1, -2], len=[2, 9, 1, -1, 9], unit=unit
        )
        r.op("Substr", input="abc", pos=4, len=1, unit=unit)
        r.op("Substr", input="abc", pos=-4, len=1, unit=unit)
    r.op("StringStrip", input=lines)
    for op in ["StringLower", "StringUpper"]:
        for encoding in ["", "utf-8"]:
            r.op(op, input=text("@Az[`{", "Straße ΟΔΟΣ İ", b"a\xe2\x82B"), encoding=encoding)
    for pad in [False, True]:
        r.op("EncodeBase64", input=text("", "a", b"\xfb\xff", "abc"), pad=pad)
    for encoded in ["", "YQ", "YQ==", "-_8", "YQ=", "Y", "+/8=", "YW\nJj"]:
        r.op("DecodeBase64", input=encoded)


def matching(r: Recorder) -> None:
    words = text("abc", "", "ab", "héb", "abcabc")
    for pattern in ["a|ab", "(?i)A.*", r"\Qab", "("]:
        r.op("RegexFullMatch", input=words, pattern=pattern)
    r.op("StaticRegexFullMatch", input=words, pattern=".é.")
    for pattern, rewrite in [("b*", "-"), ("(a)(x)?", r"\2\1\\\0$1"), ("^a", ""), ("(b)", r"\2"), ("b", r"x\qy")]:
        for everywhere in [False, True]:
            r.op("RegexReplace", input=words, pattern=pattern, rewrite=rewrite, replace_global=everywhere)
    r.op("StaticRegexReplace", input=words, pattern="c|é", rewrite=r"[\0]")
    keys = text(*(r.rng.bytes(n) for n in [0, 1, 4, 7, 8, 9, 16, 17, 33, 65, 300]))
    r.op("StringToHashBucket", string_tensor=keys, num_buckets=2**62 + 1)
    r.op("StringToHashBucketFast", input=keys, num_buckets=1000003)
    r.op("StringToHashBucketStrong", input=keys, num_buckets=2**40, key=[-1, 2])


def unicode(r: Recorder) -> None:
    samples = {
        "UTF-8": "a\1é😀".encode() + b"\xe2\x82b\xf0\x80\xed\xa0\x80\xc2",
        "utf-16": "a😀".encode("utf-16") + b"\0\xdc\0",
        "UTF-16-BE": b"\0a\xd8\0\0b",
        "utf-32": "a😀".encode("utf-32"),
        "UTF-32-BE": b"\0\0\0a\0\0\xd8\0\0\0",
        "US-ASCII": b"a\xe9",
        "latin1": b"a\xe9\x81",
        "cp1252": b"\x80\x81",
        "KOI8-R": "мир".encode("koi8-r"),
        "Shift_JIS": "aあ漢".encode("shift_jis") + b"\x82",
        "EUC-KR": "한a".encode("euc-kr"),
        "GBK": "汉a".encode("gbk"),
        "Big5": "漢a".encode("big5"),
        "none": b"a",
    }
    for encoding, sample in samples.items():
        r.op("UnicodeDecodeWithOffsets", input=text(sample, ""), input_encoding=encoding)
    points = np.array([97, 0xE9, -1, 0xFFFE, 0x1F600, 0xD83D, 0xDE00, 0x110000], np.int32)
    for errors in ["replace", "ignore", "strict"]:
        for sample in [samples["UTF-8"], b"a\1"]:
            policy: dict[str, Any] = {"errors": errors, "replacement_char": 63, "replace_control_characters": True}
            r.op("UnicodeDecode", input=text(sample), input_encoding="utf8", Tsplits=tf.int32, **policy)
            r.op("UnicodeTranscode", input=text(sample), input_encoding="utf8", output_encoding="UTF-16-BE", **policy)
        for encoding in ["UTF-8", "UTF-16-BE", "UTF-32-BE"]:
            r.op(
                "UnicodeEncode", input_values=points, input_splits=[0, 2, 2, 8], output_encoding=encoding, errors=errors
            )
    r.op("UnicodeEncode", input_values=points, input_splits=[0, 9], output_encoding="UTF-8")
    r.op("UnicodeScript", input=np.concatenate([points, r.ints(0, 0x3400, 40)]))


def record(r: Recorder) -> None:
    for part in [formatting, joining, cutting, matching, unicode]:
        part(r)
