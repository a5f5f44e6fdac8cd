"""The frequent words of a sample, and which of them surround each position."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from psrlib._checks import Integers
from psrlib._compiled import compiled

Ids: TypeAlias = NDArray[np.uint16]

LONGEST_WORD = 16
MOST_WORDS = 2**16 - 1


class Features(NamedTuple):
    """One side of the Hankel matrix: a choice of words, and how to read them off a position.

    Feature 0 is the empty word. `parent[i]` is feature i without its symbol farthest from the
    position, `leaf[w]` is the longest feature within the vocabulary's word w, and
    ``contains[i, j]`` is 1 if seeing feature i means seeing feature j as well.
    """

    words: Integers
    parent: Integers
    leaf: Ids
    contains: csr_array


class Vocabulary:
    """Every word that occurs at least `least_count` times in `stream`, numbered by length.

    `stream` has the symbol `gap` before and after each sequence. A word may open with it, and then
    stands for "the sequence so far is exactly this". Word 0 is the empty word.

    Attributes
    ----------
    before, after
        For each position t, the longest word that ends just before t, and that starts at t.
    prefix, suffix
        For each word, the word without its last symbol, and without its first.
    anchored
        For each word, whether it opens with `gap`.
    """

    def __init__(self, stream: Ids, gap: int, least_count: float) -> None:
        self.before, self.after = np.zeros((2, len(stream)), np.uint16)
        self.prefix, self.suffix, self.last, self.length = np.zeros((4, 1), np.int64)
        self.count, self.anchored = np.array([len(stream)]), np.array([False])
        counts = np.bincount(stream, minlength=gap + 1)[None]
        first = shorter = 0
        child: Ids = np.zeros((1, gap + 1), np.uint16)
        for length in range(1, LONGEST_WORD + 1):
            if length > 1:
                counts[:, gap] = 0
            parent, last = np.nonzero(counts >= least_count)
            known = len(self.count)
            if not 0 < len(parent) <= MOST_WORDS - known:
                break
            self.suffix = np.append(self.suffix, child[self.suffix[first + parent] - shorter, last])
            self.prefix = np.append(self.prefix, first + parent)
            self.anchored = np.append(self.anchored, self.anchored[first + parent] | (last == gap))
            self.last = np.append(self.last, last)
            self.length = np.append(self.length, np.full(len(parent), length))
            self.count = np.append(self.count, counts[parent, last])
            child = np.zeros(counts.shape, np.uint16)
            child[parent, last] = known + np.arange(len(parent))
            counts = np.zeros((len(parent), gap + 1), np.int64)
            _lengthen(stream, length, first, known, child, self.before, self.after, counts)
            first, shorter = known, first
        self._gap = gap

    def histories(self, least_count: float) -> Features:
        """Return the words that are frequent enough, read backwards from a position."""
        return _features(self.count >= least_count, self.suffix, self.length)

    def tests(self, least_count: float, longest: int) -> Features:
        """Return the words that are frequent and short enough, read forwards from a position."""
        chosen = (self.count >= least_count) & (self.length <= longest) & ~self.anchored
        return _features(chosen, self.prefix, self.length)

    def spell(self, words: Integers) -> list[tuple[int, ...]]:
        """Return the symbols of each word, with -1 for the start of a sequence."""
        spelled: dict[int, tuple[int, ...]] = {0: ()}
        last = np.where(self.last == self._gap, -1, self.last)[words[1:]]
        steps = np.column_stack([words[1:], self.prefix[words[1:]], last])
        for word, prefix, x in steps.tolist():
            spelled[word] = (*spelled[prefix], x)
        return list(spelled.values())


def _features(chosen: NDArray[np.bool_], shorten: Integers, length: Integers) -> Features:
    chosen[0] = True
    words = np.flatnonzero(chosen)
    leaf = np.where(chosen, np.arange(len(chosen)), shorten)
    for _ in range(LONGEST_WORD.bit_length() - 1):
        leaf = leaf[leaf]  # each round doubles the number of symbols that can be dropped
    feature = np.cumsum(chosen) - 1
    chain = [words]
    for _ in range(length[words[-1]]):
        chain.append(shorten[chain[-1]])
    ancestors = np.array(chain).T
    columns = feature[ancestors[ancestors > 0]]
    rows = np.append(0, np.cumsum(length[words]))
    contains = csr_array((np.ones(len(columns)), columns, rows), shape=(len(words), len(words)))
    return Features(words, feature[shorten[words]], feature[leaf].astype(np.uint16), contains)


@compiled()
def _lengthen(
    stream: Ids,
    length: int,
    first_parent: int,
    first_child: int,
    child: Ids,
    before: Ids,
    after: Ids,
    counts: Integers,
) -> None:
    """Extend each position's word to `length` if that is frequent, and count what follows it."""
    for t in range(len(stream) - length):
        if after[t] >= first_parent:
            word = child[np.uint64(after[t] - first_parent), stream[np.uint64(t + length - 1)]]
            if word:
                after[t] = before[np.uint64(t + length)] = word
                counts[np.uint64(word - first_child), stream[np.uint64(t + length)]] += 1
