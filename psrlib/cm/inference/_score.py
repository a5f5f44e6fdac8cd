"""The score of a topology: ln P(topology) + ln P(data | topology), in nats.

The prior halves with each state. A state's number of edges is uniform, and so is the choice of
their symbols. The edges of one symbol choose their targets by Pólya's urn, so that a machine
whose last symbol says much about its state is cheap to describe.
"""

import math
from typing import NamedTuple

import numpy as np

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib.cm.inference import constants
from psrlib.cm.inference._evidence import Sample, readings, row_evidence

# Scores this close differ only by rounding, and this much keeps a probability from being 0.
TIE, TINY = 1e-3, 1e-9


class Scored(NamedTuple):
    """A strongly connected topology that can write the data, and whose every edge they use."""

    table: Integers
    counts: Floats
    starts: Floats
    score: float
    log_likelihood: float

    @property
    def emission(self) -> Floats:
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    def states(self, sample: Sample) -> Integers:
        """Return the state at each place, or -1 while the symbols before it leave that in doubt."""
        starts = self.starts / self.starts.sum()
        return _known_states(self.table, self.emission, starts, sample, constants.CERTAIN)


def scored(table: Integers, sample: Sample) -> Scored:
    """Score any table, after adding edges that the data need and removing what they do not."""
    while True:
        counts, starts, log_weights = readings(table, sample)
        if log_weights.max() == -np.inf:
            table = np.where(table >= 0, table, usual_targets(table))
            continue
        best, table, score, fit = _best_reading(table, counts, log_weights)
        core = _core(table, counts[best])
        if core.all():
            return Scored(table, counts[best], starts[best], score, fit)
        table = restricted(table, core)


def renumbered(table: Integers, start: int) -> tuple[Integers, list[int]]:
    """Number the states as they are met from `start`. Return the table, and their old numbers."""
    rows, order, number = table.tolist(), [start], {-1: -1, start: 0}
    for s in order:
        for target in rows[s]:
            if target not in number:
                number[target] = len(order)
                order.append(target)
    return np.array([[number[target] for target in rows[s]] for s in order]), order


def restricted(table: Integers, kept: np.ndarray) -> Integers:
    """Keep some states, and the edges between them."""
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[table[kept]]


@compiled()
def usual_targets(table: Integers) -> Integers:
    """Return the state that each symbol leads to from the most states."""
    return np.array([np.bincount(column + 1, minlength=2)[1:].argmax() for column in table.T])


@compiled()
def _best_reading(
    table: Integers, counts: Floats, log_weights: Floats
) -> tuple[int, Integers, float, float]:
    """Return the best reading, the table of the edges that it uses, its score and its fit."""
    m, k = table.shape
    # A sequence's likeliest start has a share of at least 1/m, so its path is never cut.
    least = 0.5 / m
    best, best_score, previous, rows = 0, -np.inf, -1, np.zeros(m)
    for i in range(len(counts)):
        if log_weights[i] == -np.inf:
            continue
        for s in range(m):
            changed, d = previous < 0, 0
            for x in range(k):
                changed |= counts[i, s, x] != counts[previous, s, x]
                d += counts[i, s, x] > least
            if changed:
                subsets = math.lgamma(k + 1) - math.lgamma(d + 1) - math.lgamma(k - d + 1)
                rows[s] = row_evidence(counts[i, s], counts[i, s] > least)
                rows[s] -= math.log(2 * k) + subsets
        previous = i
        if rows.sum() + log_weights[i] > best_score:
            best, best_score = i, rows.sum() + log_weights[i]

    used, fit = np.full((m, k), -1), log_weights[best]
    arrivals, drawn = np.zeros((k, m)), np.zeros(k)
    for s in range(m):
        visits = counts[best, s].sum()
        for x in range(k):
            if counts[best, s, x] > least:
                used[s, x] = target = table[s, x]
                fit += counts[best, s, x] * math.log(counts[best, s, x] / visits)
                best_score += math.log((arrivals[x, target] + 1 / m) / (drawn[x] + 1))
                arrivals[x, target] += 1
                drawn[x] += 1
            else:
                counts[best, s, x] = 0
    # The m! numberings of the states are all one machine.
    return best, used, best_score + math.lgamma(m + 1), fit


@compiled()
def _known_states(
    table: Integers, emission: Floats, starts: Floats, sample: Sample, certain: float
) -> Integers:
    symbols, bounds, _ = sample
    m, state = len(table), np.full(len(symbols), -1)
    for i in range(len(bounds) - 1):
        belief, t = starts + TINY, bounds[i]
        while t < bounds[i + 1] and belief.max() < certain * belief.sum():
            ahead, total = np.zeros(m), belief.sum()
            for s in range(m):
                ahead[table[s, symbols[t]]] += belief[s] * emission[s, symbols[t]] / total
            belief, t = ahead, t + 1
        s = int(belief.argmax())
        while t < bounds[i + 1] and s >= 0:
            state[t], s, t = s, table[s, symbols[t]], t + 1
    return state


@compiled()
def _core(table: Integers, counts: Floats) -> np.ndarray:
    """Mark the states that can be reached from the source of the busiest edge, and can reach it.

    The search asks this of every small table that it tries, where scipy's overhead would dominate.
    """
    m, k = table.shape
    ahead, behind = np.zeros(m, np.bool_), np.zeros(m, np.bool_)
    ahead[counts.argmax() // k] = behind[counts.argmax() // k] = True
    marked = 0
    while marked < ahead.sum() + behind.sum():
        marked = int(ahead.sum() + behind.sum())
        for s in range(m):
            for target in table[s]:
                if target >= 0:
                    ahead[target] |= ahead[s]
                    behind[s] |= behind[target]
    return ahead & behind
