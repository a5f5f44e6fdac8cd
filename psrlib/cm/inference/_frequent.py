"""Sort the places in a sample by the frequent words that follow them, or that precede them."""

from typing import NamedTuple

import numpy as np

from psrlib._checks import Integers
from psrlib._compiled import compiled
from psrlib.cm.inference._counting import Sample, Symbols

MAX_LENGTH = 64


class WordTree(NamedTuple):
    """Frequent words, each extended by every symbol. Place t lies just before ``symbols[t]``.

    Attributes
    ----------
    leaf
        For each place, the number of the longest word there.
    room
        For each place, how many symbols its sequence has on that side, up to `MAX_LENGTH`.
    first, last, length
        Word i has ``length[i]`` symbols, and holds the leaves from ``first[i]`` to below
        ``last[i]``. Word 0 is empty.
    """

    leaf: Integers
    room: Integers
    first: Integers
    last: Integers
    length: Integers

    @property
    def n_leaves(self) -> int:
        return int(self.last[0])


def word_tree(sample: Sample, least: float, *, past: bool) -> WordTree:
    """Extend words into the past or the future for as long as they occur `least` times."""
    place, lengths = np.arange(sample.size), np.diff(sample.bounds)
    ends = np.repeat(sample.bounds[:-1] if past else sample.bounds[1:], lengths)
    room = np.minimum(np.abs(ends - place), MAX_LENGTH)
    leaf, nodes = _grow(sample.symbols, room, sample.n_symbols, max(float(least), 2.0), past)
    first, last, length = np.array(nodes).T.copy()
    return WordTree(leaf, room, first, last, length)


@compiled()
def _grow(
    symbols: Symbols, room: Integers, k: int, least: float, past: bool
) -> tuple[Integers, list[tuple[int, int, int]]]:
    """A radix sort from the nearest symbol outwards, which stops at words that are rare."""
    n = len(symbols)
    order, spare, leaf = np.arange(n), np.empty(n, np.int64), np.empty(n, np.int64)
    key, leaves_before = np.empty(n, np.int16), np.zeros(n + 1, np.int64)
    nodes, stack, n_leaves = [], [(0, n, 0, False)], 0
    while stack:
        low, high, length, ended = stack.pop()
        if not ended:
            nodes.append((low, high, length))
        if ended or (length > 0 and high - low < least):
            for i in range(low, high):
                leaf[order[i]] = n_leaves
            n_leaves += 1
            leaves_before[high] = n_leaves
            continue
        offset, cursor = -length - 1 if past else length, np.zeros(k + 2, np.int64)
        for i in range(low, high):
            key[i] = symbols[order[i] + offset] if room[order[i]] > length else k
            cursor[key[i] + 1] += 1
        cursor[0] = low
        for x in range(k + 1):
            cursor[x + 1] += cursor[x]
        for x in range(k, -1, -1):
            if cursor[x + 1] > cursor[x]:
                stack.append((cursor[x], cursor[x + 1], length + 1, x == k))
        for i in range(low, high):
            spare[cursor[key[i]]] = order[i]
            cursor[key[i]] += 1
        for i in range(low, high):
            order[i] = spare[i]
    return leaf, [(leaves_before[a], leaves_before[b], length) for a, b, length in nodes]
