"""The E step: expected edge counts, by the forward-backward recursion.

The expected number of uses of an edge is its probability times the derivative of the
log-likelihood with respect to it. The data are read a word at a time, so the derivative is first
found for each word's operator, then passed back through the products to the single symbols.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._kernels import strides
from psrlib._kernels.forward import REORDER, advance, by_column, forward
from psrlib._sequences import Sequences

# Beliefs are stored for this many numbers at a time, and worked out again for the rest.
STORED = 1 << 22


class Counts(NamedTuple):
    """Expected uses of each edge and of each first state, and the log-likelihood in nats."""

    edges: Floats
    starts: Floats
    log_likelihood: float


class Expectation:
    """Data prepared for many E steps with models of `n_states` states."""

    def __init__(self, sequences: Sequences, n_states: int) -> None:
        self.n_symbols, self.total = sequences.n_symbols, sequences.total
        self.n_sequences = len(sequences.lengths)
        self._n_letters = self.n_symbols + (self.n_sequences > 1)
        self._stride = strides.choose_stride(self._n_letters, n_states, self.total // 4)
        indices = np.concatenate(
            [strides.spell(batch, self._n_letters, self._stride) for batch in sequences.stream()]
        )
        self._batches = np.array_split(indices, -(-len(indices) * n_states // STORED))
        self._beliefs = np.empty((len(self._batches[0]) + 1, n_states))

    def __call__(self, operators: Floats, initial: Floats) -> Counts:
        """Run the E step. Every entry of `operators` and `initial` must be positive."""
        d = len(initial)
        if operators.shape != (self.n_symbols, d, d) or d != self._beliefs.shape[1]:
            raise ValueError(f"operators has shape {operators.shape}, which does not fit the data")
        ones = np.ones(d)
        letters = np.concatenate([operators, np.outer(ones, initial)[None]])[: self._n_letters]
        products = strides.products(letters, self._stride)
        table = np.concatenate([letters, products[-1]])
        columns = by_column(table)

        def read(belief: Floats, batch: Integers) -> float:
            self._beliefs[0] = belief
            return forward(columns, ones, 0.0, 0.0, belief, batch, self._beliefs[1:])[0]

        belief, checkpoints, log_likelihood = initial.copy(), [], 0.0
        for batch in self._batches:
            checkpoints.append(belief.copy())
            log_likelihood += read(belief, batch)
        slopes, outlook = np.zeros_like(table), np.ones(d)
        for checkpoint, batch in zip(checkpoints[::-1], self._batches[::-1], strict=True):
            if batch is not self._batches[-1]:
                read(checkpoint, batch)
            _backward(table, batch, self._beliefs, outlook, slopes)

        counts = letters * strides.pass_back(products, *np.split(slopes, [len(letters)]))
        starts = initial * outlook + counts[self.n_symbols :].sum(axis=(0, 1))
        return Counts(counts[: self.n_symbols], starts, log_likelihood)


@compiled(error_model="numpy", fastmath=REORDER)
def _backward(
    table: Floats, symbols: Integers, beliefs: Floats, outlook: Floats, slopes: Floats
) -> None:
    """Carry `outlook`, each state's relative likelihood of what follows, back along `symbols`."""
    earlier, d = np.empty_like(outlook), len(outlook)
    for t in range(len(symbols) - 1, -1, -1):
        x = np.uint64(symbols[t])
        # Read by columns, an operator multiplies from the left: earlier = table[x] @ outlook.
        scale = 1 / advance(outlook, table, symbols[t], beliefs[t], earlier)
        for i in range(d):
            weight = beliefs[t, i] * scale
            for j in range(d):
                slopes[x, i, j] += weight * outlook[j]
        for i in range(d):
            outlook[i] = earlier[i] * scale
