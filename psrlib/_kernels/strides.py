"""A faster likelihood: read several symbols a step, with one operator for each short word."""

import numpy as np

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled

# In numbers. A larger table falls out of the processor's cache and gains nothing.
TABLE_SIZE = 1 << 16
LONGEST = 12


def choose_stride(n_symbols: int, dimension: int, n_steps: int) -> int:
    """Return the longest word length whose table is small, and costs little beside the data."""
    most_words = min(TABLE_SIZE // dimension**2, n_steps // (16 * (dimension + 16)))
    return max((k for k in range(2, LONGEST + 1) if n_symbols**k <= most_words), default=1)


def products(operators: Floats, stride: int) -> list[Floats]:
    """Return the operators of all words of each length from 1 to `stride`."""
    levels = [operators]
    for _ in range(stride - 1):
        levels.append((levels[-1][:, None] @ operators).reshape(-1, *operators.shape[1:]))
    return levels


def pass_back(levels: list[Floats], by_symbol: Floats, by_word: Floats) -> Floats:
    """Turn derivatives by both halves of `spell`'s table into derivatives by symbols alone."""
    operators, d = levels[0], levels[0].shape[1]
    side_by_side = operators.transpose(1, 0, 2).reshape(d, -1)
    for shorter in levels[-2::-1]:
        blocks = by_word.reshape(len(shorter), -1, d, d).transpose(0, 2, 1, 3)
        slopes = blocks.reshape(len(shorter) * d, -1)
        by_last = shorter.reshape(-1, d).T @ slopes
        by_symbol = by_symbol + by_last.reshape(d, -1, d).transpose(1, 0, 2)
        by_word = (slopes @ side_by_side.T).reshape(shorter.shape)
    return by_symbol + by_word


@compiled()
def spell(symbols: Integers, n_symbols: int, stride: int) -> Integers:
    """Rewrite `symbols` as indices into a table of the symbols, then all words of `stride`."""
    n_words = len(symbols) // stride
    indices = np.empty(n_words + len(symbols) % stride, np.int64)
    for w in range(n_words):
        code = 0
        for t in range(np.uint64(w * stride), np.uint64((w + 1) * stride)):
            code = code * n_symbols + symbols[t]
        indices[w] = n_symbols + code
    for t in range(len(symbols) % stride):
        indices[n_words + t] = symbols[n_words * stride + t]
    return indices
