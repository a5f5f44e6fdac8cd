"""Markov chains of any order, fitted by counting: the baseline for every other learner."""

from __future__ import annotations

from typing import Self

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._frequent_words import FrequentWords, totals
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
        k, most = sequences.n_symbols, MAX_ENTRIES // sequences.n_symbols
        stream = np.concatenate([[k], *sequences.stream(), [k]])
        contexts = FrequentWords(stream, k, 1, order, anchors=False, most=most)
        if not contexts.complete:
            raise ValueError(
                f"order is {order}, which is too high: the contexts of up to "
                f"{contexts.length[-1] + 1} symbols pass the limit of {MAX_ENTRIES:,} probabilities"
            )
        counts = totals(contexts.following(stream, k + 1), contexts.suffix)[:, :k]
        emission, next_state = np.full(counts.shape, 1 / k), np.zeros(counts.shape, np.int64)
        next_state[contexts.prefix[1:], contexts.last[1:]] = np.arange(1, len(counts))
        for length in range(order + 1):
            h = slice(*np.searchsorted(contexts.length, [length, length + 1]))
            n, shorter = counts[h], contexts.suffix[h]
            kinds = np.maximum((n > 0).sum(axis=1, keepdims=True), 1)
            emission[h] = (n + kinds * emission[shorter]) / (n.sum(axis=1, keepdims=True) + kinds)
            next_state[h] = np.where(next_state[h] > 0, next_state[h], next_state[shorter])
        return cls(order, emission, next_state)

    @property
    def order(self) -> int:
        """The number of symbols remembered."""
        return self._order

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, order={self.order})"
