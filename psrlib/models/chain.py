"""Markov chains of any order, fitted by counting: the baseline for every other learner."""

from __future__ import annotations

from typing import Self

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats, Integers, exposed
from psrlib._frequent_words import FrequentWords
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
        emission, next_state = sparse.checked_tables(emission, next_state)
        # Its state is always known, so following one edge beats a matrix product at any size.
        super().__init__(sparse.unifilar(emission, next_state, 0), np.eye(1, len(emission))[0])
        self._order, self._emission = order, emission

    @classmethod
    def from_data(cls, data: Data, order: int, *, n_symbols: int | None = None) -> Self:
        """Return a chain fitted by counting, with the smoothing of Witten and Bell (1991).

        Let the context h be followed n(h) times, n(hx) times by x, and by t(h) different symbols.
        Let h' be h without its oldest symbol. Then::

            P(x | h) = (n(hx) + t(h) P(x | h')) / (n(h) + t(h))

        and the empty context falls back on even odds. So no symbol is ever impossible, and a rare
        context leans on a shorter one.

        `data` is one sequence or a list of them, and `order` is from 0 to 64. The alphabet has
        `n_symbols`, by default one more than the largest symbol.

        >>> from psrlib import MarkovChain, processes
        >>> chain = MarkovChain.from_data(processes.golden_mean().sample(100_000, rng=0), 1)
        >>> chain.predict([0]).round(2), chain.predict([1]).round(2)
        (array([0., 1.]), array([0.5, 0.5]))
        """
        order = _checks.whole_number(order, "order", 0, MAX_ORDER)
        sequences = Sequences(data, n_symbols)
        k, most = sequences.n_symbols, MAX_ENTRIES // sequences.n_symbols
        contexts = FrequentWords(sequences.padded(), k, 1, order, anchors=False, most=most)
        if not contexts.complete:
            raise ValueError(
                f"order is {order}, which is too high: the contexts of up to "
                f"{contexts.length[-1] + 1} symbols pass the limit of {MAX_ENTRIES:,} probabilities"
            )
        n_states, longer = len(contexts.count), (contexts.prefix[1:], contexts.last[1:])
        counts, next_state = np.zeros((2, n_states, k), np.int64)
        counts[n_states - len(contexts.beyond) :] = contexts.beyond[:, :k]
        counts[longer], next_state[longer] = contexts.count[1:], np.arange(1, n_states)
        emission = np.full(counts.shape, 1 / k)
        for length in range(order + 1):
            h = slice(*np.searchsorted(contexts.length, [length, length + 1]))
            n, shorter = counts[h], contexts.suffix[h]
            kinds = np.maximum((n > 0).sum(axis=1, keepdims=True), 1)
            emission[h] = (n + kinds * emission[shorter]) / (n.sum(axis=1, keepdims=True) + kinds)
            next_state[h] = np.where(next_state[h] > 0, next_state[h], next_state[shorter])
        return cls(order, emission, next_state)

    fit = from_data  # type: ignore[assignment]  # or a chain would inherit Baum-Welch

    order: int = exposed("_order", "The number of symbols remembered.")

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, order={self.order})"
