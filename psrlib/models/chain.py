"""Markov chains of any order, fitted by counting: the baseline for every other learner."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Self

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._kernels.alias import Walker
from psrlib._kernels.forward import FINISHED, Scan, scan_batches
from psrlib._sequences import Data, Sequences
from psrlib.models.hmm import HMM

MAX_ORDER = 64
# The most numbers in the table of predictions, and in the dense operators.
MAX_ENTRIES = 1 << 26


class MarkovChain(HMM):
    """A forecaster that remembers only the last `order` symbols. Make one with `from_data`.

    It is a unifilar HMM. Its states are the *contexts*, the words of up to `order` symbols that
    occur in the data, and it is always in the longest one that ends the history. It starts in the
    empty context, state 0.

    Likelihoods, predictions and samples come from a table with a row for each context. Only
    `operators` and the measures of `psrlib.cm` need dense matrices, of at most 2^26 numbers.
    """

    def __init__(self, order: int, emission: Floats, successor: Integers) -> None:
        self._order, self._emission, self._successor = order, emission, successor
        self._initial, self._final = np.eye(1, len(emission))[0], np.ones(len(emission))

    @classmethod
    def from_data(cls, data: Data, order: int, *, n_symbols: int | None = None) -> Self:
        """Fit a chain by counting, with Witten-Bell smoothing.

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
        >>> from psrlib import processes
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

    @property
    def n_symbols(self) -> int:
        """The size of the alphabet."""
        return self._emission.shape[1]

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, order={self.order})"

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self._emission.size < 100 else f"<code>{self!r}</code>"

    @cached_property
    def _operators(self) -> Floats:  # type: ignore[override]
        m, k = self._emission.shape
        if k * m * m > MAX_ENTRIES:
            raise ValueError(
                f"a chain with {m:,} contexts is too large to write as operators. Its "
                "log_likelihood, predict and sample still work; for the rest, lower the order"
            )
        operators = np.zeros((k + 1, m, m))
        operators[np.arange(k), np.arange(m)[:, None], self._successor] = self._emission
        operators[k, :, 0] = 1
        return operators

    @cached_property
    def _walker(self) -> Walker:
        source, symbol = np.indices(self._emission.shape).reshape(2, -1)
        return Walker(source, symbol, self._successor.ravel(), self._emission.ravel())

    @cached_property
    def _log_emission(self) -> Floats:
        return np.log(self._emission)

    def _scan(self, sequences: Sequences, states: Floats | None = None) -> Scan:
        kernel = partial(_follow, self._log_emission, self._successor)
        return scan_batches(kernel, self._initial, sequences.stream(), states)

    def _log_likelihood(self, sequences: Sequences) -> float:
        return self._scan(sequences).log_probability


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


@compiled()
def _follow(
    log_emission: Floats, successor: Integers, belief: Floats, symbols: Integers, states: Floats
) -> tuple[float, int]:
    """The forward recursion for a belief that is always certain."""
    s, log_probability = int(belief.argmax()), 0.0
    belief[s] = 0.0
    for t, x in enumerate(symbols):
        if x == successor.shape[1]:
            s = 0
            continue
        log_probability += log_emission[s, x]
        s = successor[s, x]
        if len(states):
            states[t] = 0.0
            states[t, s] = 1.0
    belief[s] = 1.0
    return log_probability, FINISHED
