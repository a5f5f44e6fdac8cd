"""The histories and tests that index the Hankel matrix.

A basis of size K holds the words whose frequency is at least 1 / 2K.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from psrlib._checks import Integers
from psrlib._frequent_words import FrequentWords, Ids, shortened
from psrlib.spectral import constants


class Features(NamedTuple):
    """One side of the Hankel matrix: a choice of words, and how to read them off a position.

    Feature 0 is the empty word. `parent[i]` is feature i without its symbol farthest from the
    position, `leaf[w]` is the longest feature within the index's word w, and ``contains[i, j]`` is
    1 if seeing feature i means seeing feature j as well.
    """

    words: Integers
    parent: Integers
    leaf: Ids
    contains: csr_array


def histories(index: FrequentWords, least_count: float) -> Features:
    """Return the words that are frequent enough, read backwards from a position."""
    return _features(index.count >= least_count, index.suffix, index.length)


def tests(index: FrequentWords, least_count: float, longest: int) -> Features:
    """Return the words that are frequent and short enough, read forwards from a position."""
    chosen = (index.count >= least_count) & (index.length <= longest) & ~index.anchored
    return _features(chosen, index.prefix, index.length)


def longest_test(lengths: Integers) -> int:
    """Return the longest test for which half of the positions in such sequences have room."""
    room = (np.maximum(lengths - k, 0).sum() for k in range(1, constants.LONGEST_WORD + 1))
    return int(sum(2 * n >= lengths.sum() for n in room))


def sizes(coarsest: float, finest: float) -> list[float]:
    """Return the sizes of basis to try, in order."""
    ladder = [min(coarsest, finest)]
    while ladder[-1] < finest / 2:
        ladder.append(min(constants.GROWTH * ladder[-1], finest))
    return ladder


def _features(chosen: NDArray[np.bool_], parent: Integers, length: Integers) -> Features:
    chosen[0] = True
    words, feature = np.flatnonzero(chosen), np.cumsum(chosen) - 1
    chain = [words]
    for _ in range(length[words[-1]]):
        chain.append(parent[chain[-1]])
    ancestors = np.array(chain).T
    columns = feature[ancestors[ancestors > 0]]
    rows = np.append(0, np.cumsum(length[words]))
    contains = csr_array((np.ones(len(columns)), columns, rows), shape=(len(words), len(words)))
    leaf = feature[shortened(chosen, parent)].astype(np.uint16)
    return Features(words, feature[parent[words]], leaf, contains)
