"""Random walks on a labelled graph, at constant cost a step by Walker's alias method."""

from typing import Self

import numpy as np

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled

# The binary digits of a uniform number that choose between a slot's edge and its alias.
BITS = 40


class Walker:
    """Draws walks along weighted edges, listed in order of their source state."""

    def __init__(self, source: Integers, label: Integers, target: Integers, weight: Floats) -> None:
        degree = np.bincount(source)
        if len(degree) * degree.max() > max(1 << 22, 32 * len(source)):
            # A few states have most of the edges, so padding every row to match would be ruinous.
            rows = np.append(0, degree.cumsum())
            totals = np.concatenate([part.cumsum() for part in np.split(weight, rows[1:-1])])
            self._width, self._edges = 0, (rows, label, target, totals)
            return
        slot = np.arange(len(source)) - (np.cumsum(degree) - degree)[source]
        # Rows of one width keep the choice of a slot independent of the state, which is faster.
        self._width = width = int(degree.max())
        share = np.zeros((len(degree), width))
        share[source, slot] = weight * width
        edge = np.zeros(share.shape, np.int64)
        edge[source, slot] = label.astype(np.int64) << 32 | target.astype(np.int64) * width
        alias = np.take_along_axis(edge, _pair_slots(share), axis=1)
        cutoff = (np.minimum(share, 1) * 2.0**BITS).astype(np.int64)
        self._slots = np.stack([cutoff, edge, alias], axis=-1).reshape(-1, 3)

    @classmethod
    def of_chain(cls, transition: Floats) -> Self:
        """Return the walker that writes each state of a Markov chain as it leaves it."""
        source, target = np.nonzero(transition)
        return cls(source, source, target, transition[source, target])

    def walk(self, starts: Integers, n: int, rng: np.random.Generator) -> Integers:
        """Return the labels along an `n`-step walk from each start, one walk to a row."""
        uniforms = rng.random((len(starts), n))
        labels = uniforms.view(np.int64)  # each label overwrites the number that chose it
        if self._width:
            _walk(self._slots, self._width, starts.astype(np.int64), uniforms, labels)
        else:
            _walk_by_search(*self._edges, starts.astype(np.int64), uniforms, labels)
        return labels


@compiled()
def _pair_slots(share: Floats) -> Integers:
    """Top up each slot below 1 from a slot above 1, in place, and return the donors."""
    alias = np.empty(share.shape, np.int64)
    for i, row in enumerate(share):
        alias[i] = row.argmax()
        short = [k for k in range(len(row)) if row[k] < 1]
        tall = [k for k in range(len(row)) if row[k] >= 1]
        while short and tall:
            taker, donor = short.pop(), tall[-1]
            alias[i, taker] = donor
            row[donor] -= 1 - row[taker]
            if row[donor] < 1:
                short.append(tall.pop())
    return alias


@compiled()
def _walk(
    slots: Integers, width: int, starts: Integers, uniforms: Floats, labels: Integers
) -> None:
    for walk in range(len(starts)):
        row = starts[walk] * width
        for t in range(labels.shape[1]):
            point = np.int64(uniforms[walk, t] * (width * 2.0**BITS))
            k = np.uint64(row + (point >> BITS))
            # A mask in place of an `if`, which the processor would often guess wrongly.
            keep = ((point & (2**BITS - 1)) - slots[k, 0]) >> 63
            edge = (slots[k, 1] & keep) | (slots[k, 2] & ~keep)
            labels[walk, t], row = edge >> 32, edge & (2**32 - 1)


@compiled()
def _walk_by_search(
    rows: Integers,
    label: Integers,
    target: Integers,
    totals: Floats,
    starts: Integers,
    uniforms: Floats,
    labels: Integers,
) -> None:
    for walk in range(len(starts)):
        state = starts[walk]
        for t in range(labels.shape[1]):
            below = totals[rows[state] : rows[state + 1] - 1]
            edge = rows[state] + np.searchsorted(below, uniforms[walk, t], side="right")
            labels[walk, t], state = label[edge], np.int64(target[edge])
