"""Writes internal/kernels/math/sobol_directions.bin. Needs TensorFlow 2.19.

Sobol's sequence is defined by one primitive polynomial and a few initial direction numbers for each dimension. The usual
ones are those of Joe and Kuo (2008); this script recovers them from points of TensorFlow's sequence. The file is a stream
of bits, lowest first. From the second dimension on, it holds for each:

- 1 bit: how much the polynomial's degree s exceeds the one before, starting from 0
- s - 1 bits: its inner coefficients, that of the highest power first
- for k from 2 to s, k - 1 bits: the odd initial number m_k, halved
"""

from pathlib import Path

import tensorflow as tf

OUT = Path(__file__).resolve().parents[1] / "internal/kernels/math/sobol_directions.bin"
DIMENSIONS = 21200
BITS = 29


def direction_numbers() -> list[tuple[int, ...]]:
    """For each dimension, m_1 to m_BITS. Point 2^k - 1 is m_k / 2^k, since its Gray code has one bit."""
    points = (
        tf.raw_ops.SobolSample(dim=DIMENSIONS, num_results=1, skip=2**k - 2, dtype=tf.float64)
        for k in range(1, BITS + 1)
    )
    return list(zip(*([int(x * 2**k) for x in point.numpy()[0]] for k, point in enumerate(points, 1))))


def coefficients(m: tuple[int, ...], degree: int) -> list[int] | None:
    """The inner coefficients of the recurrence of this degree that m follows, if there is one."""
    inner: list[int] = []
    for k in range(degree, BITS):
        rest = m[k] ^ m[k - degree] ^ (m[k - degree] << degree)
        for i in range(1, degree):
            if k == degree:
                inner.append(rest >> i & 1)
            rest ^= inner[i - 1] * m[k - i] << i
        if rest:
            return None
    return inner


def main() -> None:
    bits: list[int] = []
    degree = 0
    for m in direction_numbers()[1:]:
        grows = degree == 0 or coefficients(m, degree) is None
        degree += grows
        inner = coefficients(m, degree)
        assert inner is not None
        bits += [int(grows), *inner, *(m[k] >> i & 1 for k in range(degree) for i in range(1, k + 1))]
    OUT.write_bytes(int("".join(map(str, reversed(bits))), 2).to_bytes((len(bits) + 7) // 8, "little"))


if __name__ == "__main__":
    main()
