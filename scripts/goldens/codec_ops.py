"""Goldens for the ops that decode and encode images."""

import struct
import zlib
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder


def picture(r: Recorder, height: int, width: int, channels: int) -> np.ndarray:
    """A ramp with noise, so that blocks have both small and large coefficients."""
    y, x, c = np.indices((height, width, channels))
    return np.asarray((y * 9 + x * 5 * c + r.ints(0, 60, height, width, channels)) % 256, np.uint8)


def round_trip(encode: Any, decode: Any, **arguments: Any) -> list[Any]:
    return [decode(contents=encode(**arguments))]


def jpeg(r: Recorder) -> None:
    image = picture(r, 19, 21, 3)
    for options in ({}, {"chroma_downsampling": False, "quality": 30, "xmp_metadata": "<x/>"}, {"optimize_size": True}):
        r.op("EncodeJpeg", image=image, **options)
    r.op("EncodeJpeg", image=image[..., :1], density_unit="cm", x_density=7)
    r.op("EncodeJpeg", image=image[..., :2])
    r.op("EncodeJpegVariableQuality", images=image[:8], quality=60)
    r.graph("EncodeJpeg", partial(round_trip, tf.raw_ops.EncodeJpeg, tf.raw_ops.DecodeJpeg, image=image, progressive=True))

    file = tf.io.encode_jpeg(image, quality=80).numpy()
    variants: list[dict[str, Any]] = [{}, {"dct_method": "INTEGER_ACCURATE"}, {"fancy_upscaling": False}, {"channels": 1}]
    for options in [*variants, {"ratio": 2}, {"ratio": 4}, {"ratio": 8}, {"channels": 4}]:
        r.op("DecodeJpeg", contents=file, **options)
    r.op("DecodeJpeg", contents=tf.io.encode_jpeg(image, progressive=True).numpy())
    r.op("DecodeJpeg", contents=tf.io.encode_jpeg(image[..., :1]).numpy(), channels=3)
    r.op("DecodeJpeg", contents=file[:-40])
    r.op("DecodeJpeg", contents=file[:100])
    r.op("DecodeJpeg", contents=file[:-2])
    for window in ([3, 5, 9, 8], [16, 16, 2, 4], [0, 1, 16, 2]):
        r.op("DecodeAndCropJpeg", contents=file, crop_window=window)
    r.op("DecodeAndCropJpeg", contents=file, crop_window=[1, 9, 3, 2], ratio=2)
    r.op("DecodeAndCropJpeg", contents=file, crop_window=[3, 5, 19, 8])
    r.op("ExtractJpegShape", contents=file)
    small = tf.io.encode_jpeg(image[:3, :4]).numpy()
    r.op("DecodeGif", contents=small)
    r.op("DecodeBmp", contents=small)
    for dtype in (tf.uint16, tf.float32):
        r.op("DecodeImage", contents=small, dtype=dtype)


def png_file(width: int, depth: int, kind: int, row: bytes, **chunks: bytes) -> bytes:
    header = struct.pack(">IIBBBBB", width, 1, depth, kind, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(b"\0" + row), "IEND": b""}
    named = [name.encode() + body for name, body in parts.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(struct.pack(">I", len(p) - 4) + p + struct.pack(">I", zlib.crc32(p)) for p in named)


def png(r: Recorder) -> None:
    files = [
        png_file(2, 8, 0, b"\x05\x06", tRNS=b"\0\x05"),
        png_file(2, 8, 3, b"\0\1", PLTE=r.rng.bytes(6)),
        png_file(2, 8, 3, b"\0\1", PLTE=r.rng.bytes(6), tRNS=b"\x40"),
    ]
    for channels, dtype in ((1, np.uint16), (2, np.uint8), (3, np.uint8), (4, np.uint16)):
        image = r.ints(0, np.iinfo(dtype).max, 3, 2, channels, dtype=dtype)
        files.append(tf.io.encode_png(image).numpy())
        r.graph("EncodePng", partial(round_trip, tf.raw_ops.EncodePng, partial(tf.raw_ops.DecodePng, dtype=dtype), image=image))
    for file in files:
        for channels, wanted in ((0, tf.uint8), (1, tf.uint8), (3, tf.uint16), (4, tf.float32)):
            r.op("DecodeImage", contents=file, channels=channels, dtype=wanted)
    r.op("DecodePng", contents=png_file(4, 2, 0, b"\x1b"))
    r.op("DecodePng", contents=files[0][:40])
    r.op("DecodePng", contents=png_file(2**30, 8, 0, b""))
    r.op("EncodePng", image=np.zeros((0, 2, 3), np.uint8))


def gif_frame(left: int, indices: list[int], transparent: bool) -> bytes:
    """One row, coded as 8-bit literals between the codes that clear and end."""
    control = b"!\xf9\x04" + bytes([transparent, 0, 0, 1, 0])
    codes = bytes([7, len(indices) + 2, 128, *indices, 129, 0])
    return control + b"," + struct.pack("<HHHHB", left, 0, len(indices), 1, 0) + codes


def gif(r: Recorder) -> None:
    screen = b"GIF89a" + struct.pack("<HHBBB", 3, 1, 0x81, 0, 0) + r.rng.bytes(12)
    still = screen + gif_frame(0, [0, 1, 2], True)
    for file in (still + b";", still + gif_frame(1, [3, 1], True) + b";", still[:-3]):
        r.op("DecodeGif", contents=file)
        r.op("DecodePng", contents=file)
        r.op("DecodeImage", contents=file)
        r.op("DecodeImage", contents=file, expand_animations=False)


def bmp(r: Recorder) -> None:
    for depth, height in ((8, 2), (24, -2), (32, 2)):
        header = b"BM" + struct.pack("<IIIIiiHH24x", 0, 0, 54, 40, 3, height, 1, depth)
        file = header + r.rng.bytes(2 * ((3 * depth + 31) // 32 * 4))
        for channels in (0, 1, 3, 4):
            r.op("DecodeBmp", contents=file, channels=channels)
    r.op("DecodeImage", contents=file)
    r.op("DecodeBmp", contents=file[:-5])
    r.op("DecodeJpeg", contents=file)
    r.op("DecodeImage", contents=b"")


def record(r: Recorder) -> None:
    jpeg(r)
    png(r)
    gif(r)
    bmp(r)
