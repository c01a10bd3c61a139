"""Writes the arrays that the tests of the weft command's NumPy reader check. Run it from the project's root."""

import numpy as np

MATRIX = np.array([[1, 2, 3], [4, 5, 6]])

np.savez_compressed(
    "cmd/weft/internal/npy/testdata/arrays.npz",
    plain=MATRIX.astype("<f4"),
    big=MATRIX.astype(">f8"),
    fortran=np.asfortranarray(np.arange(12, dtype=">i2").reshape(2, 3, 2)),
    half=np.float16(1.5),
    flags=np.array([True, False]),
    complex=np.array([1 + 2j], dtype=">c8"),
    empty=np.zeros((0, 3), dtype="u8"),
    unicode=np.asfortranarray(np.array([["a", "é😀"], ["", "xyz"]], dtype=">U3")),
    bytes=np.array([b"\xff\x00a", b"b"]),
)
