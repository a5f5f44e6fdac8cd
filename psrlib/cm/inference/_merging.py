"""Propose topologies by following the data from places that share one causal state.

The places that follow a synchronising word are all in one state. Those among them that go on with
the symbol x are again in one state, which is either known or new, and their futures say which. So
the machine unrolls an edge at a time, and is unifilar from the start.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import rel_entr

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib.cm.inference._counting import Sample, Symbols
from psrlib.cm.inference._frequent import MAX_LENGTH, WordTree, word_tree

MAX_STATES = 64
# If the word does not quite synchronise, several walks may cross one place in different states.
MAX_CROSSINGS = 3


class Merger:
    """Proposes topologies for one sample."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._future = word_tree(sample, max(sample.size / 128, 16), past=False)

    def anchors(self) -> Iterator[Integers]:
        """Yield the places that follow a word, for words that seem likely to synchronise.

        A word that leaves the state in doubt predicts a mixture. Divergence from the average future
        is convex, so the word that takes it furthest is the least mixed.
        """
        sample = self._sample
        past = word_tree(sample, max(sample.size / 256, 16), past=True)
        future = word_tree(sample, sample.size / 12, past=False)
        shape = past.n_leaves + 1, future.n_leaves
        clear = future.room >= min(future.length.max(), np.median(future.room))
        cells = ((past.leaf + 1) * shape[1] + future.leaf)[clear]
        below = np.bincount(cells, minlength=math.prod(shape)).reshape(shape).cumsum(axis=0)
        joint = below[past.last] - below[past.first]
        n = np.maximum(joint.sum(axis=1), 1)
        divergence = rel_entr(joint / n[:, None], joint[0] / n[0]).sum(axis=1)
        # Discount for bias and noise, and for the small sample that a rare word would start from.
        merit = divergence - shape[1] / n - 3 * np.sqrt(2 * divergence.clip(0) / n)
        merit[n < min(n[0] / 1024, 100)] = -np.inf
        while merit.max() > -np.inf:
            word = merit.argmax()
            first, last = past.first[word], past.last[word]
            yield np.flatnonzero((past.leaf >= first) & (past.leaf < last))
            merit[(past.first < last) & (past.last > first) & (past.length > 0)] = -np.inf
            merit[word] = -np.inf

    def unroll(self, places: Integers, threshold: float) -> Integers:
        """Grow a table from `places`. Futures differ if their G statistic passes `threshold`."""
        sample = self._sample
        return _unroll(sample.symbols, sample.n_symbols, self._future, places.copy(), threshold)


@compiled()
def _unroll(
    symbols: Symbols, k: int, future: WordTree, places: Integers, threshold: float
) -> Integers:
    # Row s of these describes the places in state s. The last row is for the edge being decided.
    leaves = np.zeros((MAX_STATES + 1, future.last[0] + 1))
    rooms = np.zeros((MAX_STATES + 1, MAX_LENGTH + 1))
    table, queue = np.full((MAX_STATES, k), -1), np.zeros(MAX_STATES * k, np.int64)
    owner, crossings = np.full(len(symbols), -1, np.int8), np.zeros(len(symbols), np.int8)
    # Walk i waits at places[i], having just taken the undecided edge waiting[i].
    waiting, edge, target, m = np.full(len(places), -2), -2, 0, 1
    while True:
        for i in range(len(places)):
            if waiting[i] != edge:
                continue
            t, s, waiting[i] = places[i], target, -1
            while owner[t] != s and crossings[t] < MAX_CROSSINGS:
                owner[t] = s
                crossings[t] += 1
                leaves[s, future.leaf[t] + 1] += 1
                rooms[s, future.room[t]] += 1
                if future.room[t] == 1:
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
                leaves[-1, future.leaf[places[i]] + 1] += 1
                rooms[-1, future.room[places[i]]] += 1
        target, least = m, threshold if m < MAX_STATES else np.inf
        below, cramped = leaves[-1].cumsum(), rooms[-1].cumsum()
        for s in range(m):
            gap = _gap(future, below, cramped, leaves[s].cumsum(), rooms[s].cumsum(), least)
            if gap < least:
                target, least = s, gap
        table[edge // k, edge % k], m = target, max(m, target + 1)


@compiled()
def _gap(
    future: WordTree, below: Floats, cramped: Floats, below2: Floats, cramped2: Floats, stop: float
) -> float:
    """Return the largest G statistic for one word's frequency after two sets of places."""
    largest = 0.0
    for word in range(1, len(future.length)):
        first, last, length = future.first[word], future.last[word], future.length[word]
        a, n = below[last] - below[first], cramped[-1] - cramped[length - 1]
        b, m = below2[last] - below2[first], cramped2[-1] - cramped2[length - 1]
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
