"""Propose topologies by following the data from places that share one causal state.

The places that follow a synchronising word are all in one state. Those among them that go on with
the symbol x are again in one state, which is either known or new, and their futures say which. So
the machine unrolls an edge at a time, and is unifilar from the start. This is state merging, as in
Carrasco and Oncina (1994), with a G test of each frequent future.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
from scipy.special import rel_entr

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._frequent_words import WordTree, shortened, totals
from psrlib.cm.inference import constants
from psrlib.cm.inference._evidence import Sample, Symbols


class Proposer:
    """Proposes topologies for one sample."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._least = max(sample.size / constants.WORDS, constants.LEAST_COUNT)
        self._future = sample.words(self._least, past=False)
        # How many symbols of its sequence follow each place, as far as any word reaches.
        ends = np.repeat(sample.bounds[1:], np.diff(sample.bounds))
        self._room = np.minimum(ends - np.arange(sample.size), constants.LONGEST_WORD)

    def synchronised(self) -> Iterator[Integers]:
        """Yield the places that follow a word, for words that seem likely to synchronise.

        A word that leaves the state in doubt predicts a mixture. Divergence from the average future
        is convex, so the word that takes it furthest is the least mixed.
        """
        sample = self._sample
        past = sample.words(self._least, past=True)
        future = sample.words(sample.size / constants.COARSE_WORDS, past=False)
        shape = len(past.parent), len(future.parent)
        clear = self._room >= min(future.length.max(), np.median(self._room))
        cells = (past.leaf * shape[1] + future.leaf)[clear]
        joint = totals(np.bincount(cells, minlength=math.prod(shape)).reshape(shape), past.parent)
        n = np.maximum(joint.sum(axis=1), 1)
        divergence = rel_entr(joint / n[:, None], joint[0] / n[0]).sum(axis=1)
        # Sampling inflates a rare word's divergence, so rank by a lower confidence bound.
        bias, error = np.count_nonzero(joint[0]) / n, np.sqrt(2 * divergence.clip(0) / n)
        merit = divergence - bias - constants.SIGMAS * error
        while merit.max() > -np.inf:
            word = merit.argmax()
            longer = shortened(np.arange(len(n)) == word, past.parent) == word
            yield np.flatnonzero(longer[past.leaf])
            # A word that ends with this one, or that this one ends with, would propose the same.
            merit[longer & (past.length > 0)] = merit[word] = -np.inf
            while word := past.parent[word]:
                merit[word] = -np.inf

    def unroll(self, starts: Iterable[Integers]) -> Iterator[Integers]:
        """Grow a table from each set of places, with each threshold for telling futures apart."""
        data = self._sample.symbols, self._room, self._future, constants.CROSSINGS
        for places, threshold in product(starts, constants.THRESHOLDS):
            table = np.full((constants.MAX_STATES, self._sample.n_symbols), -1)
            yield _unroll(table, data, places.copy(), threshold)


@compiled()
def _unroll(
    table: Integers, data: tuple[Symbols, Integers, WordTree, int], places: Integers, cut: float
) -> Integers:
    (most, k), (symbols, room, future, most_crossings) = table.shape, data
    # Row s of these counts the places in state s. The last row is for the edge being decided.
    leaves, rooms = np.zeros((most + 1, len(future.parent))), np.zeros((most + 1, room.max() + 1))
    owner, crossings = np.full(len(symbols), -1, np.int8), np.zeros(len(symbols), np.int8)
    # Walk i waits at places[i], having just taken the undecided edge waiting[i].
    waiting, queue = np.full(len(places), -2), np.zeros(most * k, np.int64)
    edge, target, m = -2, 0, 1
    while True:
        for i in range(len(places)):
            if waiting[i] != edge:
                continue
            t, s, waiting[i] = places[i], target, -1
            while owner[t] != s and crossings[t] < most_crossings:
                owner[t], crossings[t] = s, crossings[t] + 1
                leaves[s, future.leaf[t]] += 1
                rooms[s, room[t]] += 1
                if room[t] == 1:
                    break
                taken, s, t = s * k + symbols[t], table[s, symbols[t]], t + 1
                if s < 0:
                    places[i], waiting[i] = t, taken
                    queue[taken] += 1
                    break
        edge = int(queue.argmax())
        if queue[edge] == 0:
            return table[:m].copy()
        queue[edge], leaves[-1, :], rooms[-1, :] = 0, 0.0, 0.0
        for i in range(len(places)):
            if waiting[i] == edge:
                leaves[-1, future.leaf[places[i]]] += 1
                rooms[-1, room[places[i]]] += 1
        target, least = m, cut if m < most else np.inf
        new = totals(leaves[-1].reshape(-1, 1), future.parent), rooms[-1].cumsum()
        for s in range(m):
            known = totals(leaves[s].reshape(-1, 1), future.parent), rooms[s].cumsum()
            g = _largest_g(future.length, new, known, least)
            if g < least:
                target, least = s, g
        table[edge // k, edge % k], m = target, max(m, target + 1)


@compiled()
def _largest_g(
    length: Integers, first: tuple[Floats, Floats], second: tuple[Floats, Floats], stop: float
) -> float:
    """Return the largest G statistic for one word's frequency after two sets of places.

    A set is given by each word's count, and by how many places have at most each amount of room.
    """
    largest = 0.0
    for word in range(1, len(length)):
        a, n = first[0][word, 0], first[1][-1] - first[1][length[word] - 1]
        b, m = second[0][word, 0], second[1][-1] - second[1][length[word] - 1]
        if n == 0 or m == 0:
            continue
        p = (a + b) / (n + m)
        # Twice Pearson's statistic is a bound that needs no logarithms.
        if 2 * (a / n - b / m) ** 2 <= largest * p * (1 - p) * (1 / n + 1 / m):
            continue
        g = 0.0
        for seen, due in ((a, n * p), (b, m * p), (n - a, n - n * p), (m - b, m - m * p)):
            if seen > 0:
                g += 2 * seen * math.log(seen / due)
        largest = max(largest, g)
        if largest >= stop:
            break
    return largest
