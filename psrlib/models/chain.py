"""Markov chains of any order, fitted by counting: the baseline for every other learner."""

from __future__ import annotations

from typing import Self

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._sequences import Data, Sequences
from psrlib.models import sparse
from psrlib.models.hmm import HMM

MAX_ORDER = 64
# The most numbers in the table of predictions.
MAX_ENTRIES = 1 << 26


class MarkovChain(HMM):
    """A forecaster that remembers only the last `order` symbols. Make one with `from_data`.

    It is a unifilar HMM. Its states are the *contexts*, the words of up to `order` symbols that
    occur in the data, and it is always in the longest one that ends the history. It starts in the
    empty context, state 0. Its tables `emission` and `next_state` are as in `HMM.unifilar`.
    """

    def __init__(self, order: int, emission: Floats, next_state: Integers) -> None:
        emission = _checks.probabilities(emission, "emission")
        super().__init__(sparse.unifilar(emission, next_state), np.eye(1, len(emission))[0])
        self._order, self._emission = order, emission

    @classmethod
    def fit(cls, data: Data, order: int, *, n_symbols: int | None = None) -> Self:  # type: ignore[override]
        """Return ``from_data(data, order, n_symbols=n_symbols)``: a chain, and not `HMM.fit`."""
        return cls.from_data(data, order, n_symbols=n_symbols)

    @classmethod
    def from_data(cls, data: Data, order: int, *, n_symbols: int | None = None) -> Self:
        """Return a chain fitted by counting, with the smoothing of Witten and Bell (1991).

        Let the context h be followed n(h) times, n(hx) times by x, and by t(h) different symbols.
        Let h' be h without its oldest symbol. Then::

            P(x | h) = (n(hx) + t(h) P(x | h')) / (n(h) + t(h))

        and the empty context falls back on even odds. So no symbol is ever impossible, and a rare
        context leans on a shorter one.

        Parameters
        ----------
        data
            One sequence, or a list of sequences that each start afresh.
        order
            The number of symbols remembered, from 0 to 64.
        n_symbols
            The size of the alphabet. By default, one more than the largest symbol.

        Examples
        --------
        >>> from psrlib import MarkovChain, processes
        >>> chain = MarkovChain.from_data(processes.golden_mean().sample(100_000, rng=0), 1)
        >>> chain.predict([0]).round(2), chain.predict([1]).round(2)
        (array([0., 1.]), array([0.5, 0.5]))
        """
        if (order := _checks.whole_number(order, "order")) > MAX_ORDER:
            raise ValueError(f"order must be at most {MAX_ORDER}, but is {order}")
        sequences = Sequences(data, n_symbols)
        symbols, k = sequences.joined(), sequences.n_symbols
        # One length of context at a time: the context before each symbol, and each one's fallback.
        context = np.zeros(len(symbols), np.int64)
        shorter, fallback = np.full((1, k), 1 / k), np.zeros((1, k), np.int64)
        emissions, successors, n_states = [], [], 1
        for length in range(order + 1):
            counts = _count(symbols, context, len(shorter), k)
            seen = counts > 0
            kinds = np.maximum(seen.sum(axis=1, keepdims=True), 1)
            emissions.append((counts + kinds * shorter) / (counts.sum(axis=1)[:, None] + kinds))
            if length == order or not seen.any():
                successors.append(fallback)
                break
            longer = np.cumsum(seen).reshape(seen.shape) - 1
            successors.append(np.where(seen, n_states + longer, fallback))
            parents = fallback[seen] - (n_states - len(seen))
            n_states += len(parents)
            if n_states * k > MAX_ENTRIES:
                raise ValueError(
                    f"order is {order}, which is too high: {n_states:,} contexts of up to "
                    f"{length + 1} symbols pass the limit of {MAX_ENTRIES:,} probabilities"
                )
            shorter, fallback = emissions[-1][parents], successors[-1][parents]
            _lengthen(symbols, context, longer)
        return cls(order, np.concatenate(emissions), np.concatenate(successors))

    @property
    def order(self) -> int:
        """The number of symbols remembered."""
        return self._order

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, order={self.order})"


@compiled()
def _count(symbols: Integers, context: Integers, n_contexts: int, k: int) -> Integers:
    """Count what follows each context. The symbol k parts sequences; the context -1 is none."""
    counts = np.zeros((n_contexts, k), np.int64)
    for t in range(len(symbols)):
        if context[t] >= 0 and symbols[t] < k:
            counts[context[t], symbols[t]] += 1
    return counts


@compiled()
def _lengthen(symbols: Integers, context: Integers, longer: Integers) -> None:
    """Make every context one symbol longer, in place."""
    for t in range(len(symbols) - 1, 0, -1):
        h, x = context[t - 1], symbols[t - 1]
        context[t] = longer[h, x] if h >= 0 and x < longer.shape[1] else -1
    context[0] = -1
