"""Writes the table behind UnicodeScript, by asking TensorFlow for the script of every code point.

Run it from the repository's root with a Python that has TensorFlow.
"""

from pathlib import Path

import numpy as np
import tensorflow as tf

TABLE = Path("internal/kernels/strings/unicode_scripts.bin")


def main() -> None:
    scripts = tf.raw_ops.UnicodeScript(input=np.arange(0x110000, dtype=np.int32)).numpy()
    if scripts.min() < 0 or scripts.max() > 0xFF:
        raise SystemExit("a script's code no longer fits in one byte")
    starts = np.flatnonzero(np.diff(scripts, prepend=-1))
    TABLE.write_bytes((starts << 8 | scripts[starts]).astype(">u4").tobytes())


if __name__ == "__main__":
    main()
