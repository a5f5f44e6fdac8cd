"""A model without actions, and the questions that the forward recursion answers (chapter 4)."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks, words
from psrlib._checks import Floats, Integers, Seed, exposed
from psrlib._kernels.forward import FINISHED, Scan, by_column
from psrlib._sequences import Data, Sequences
from psrlib.errors import ImpossibleWordError
from psrlib.models import _display
from psrlib.models.base import Model


class OperatorModel(Model):
    """A start vector, one matrix for each symbol, and a final vector::

        P(x1 ... xn) = initial @ operators[x1] @ ... @ operators[xn] @ final

    Build one as an `HMM` or a `PSR`.
    """

    #: Whether the state is a belief, as in an HMM, so that no arithmetic on it subtracts.
    has_hidden_states = False
    _described_as = "an HMM or a PSR"

    def __init__(self, operators: Any, initial: Floats, final: Floats) -> None:
        super().__init__(initial, final, (len(operators),))
        self._operators, self._n_symbols = operators, len(operators)

    emission: Floats = exposed("_emission", "``state @ emission`` predicts the next symbol.")
    n_symbols: int = exposed("_n_symbols", "The size of the alphabet.")

    def encode(self, word: ArrayLike, name: str = "word") -> Integers:
        return Sequences.single(word, self.n_symbols, name).joined()

    def log_probability(self, word: ArrayLike, history: ArrayLike = ()) -> float:
        test = Sequences.single(word, self.n_symbols, "word")
        if isinstance(history, tuple) and not history:
            return min(self.source._scan(test).log_probability, 0.0)
        past = Sequences.single(history, self.n_symbols, "history")
        before = self._condition(past, "history").log_probability
        both = np.concatenate([past.joined(), test.joined()])
        return min(self.log_probability(both) - before, 0.0)

    def log_likelihood(self, data: Data) -> float:
        """Return the log-probability of `data` in nats, or ``-inf`` if it is impossible.

        `data` is one sequence, or a list of sequences that each start afresh. It may be of any
        length: nothing underflows, and no memory is needed in proportion to it.

        >>> from psrlib import processes
        >>> round(processes.coin().log_likelihood([[0, 1], [1]]), 4)
        -2.0794
        """
        return self.source._log_likelihood(Sequences(data, self.n_symbols))

    def filter(self, symbols: Data) -> Floats:
        """Return the state before any of `symbols` and after each: shape ``(n + 1, dimension)``.

        Several rows of n symbols give one such block each. Raises `ImpossibleWordError` at the
        first symbol that has probability 0.

        >>> from psrlib import processes
        >>> processes.even().filter([1, 0]).round(3)
        array([[0.667, 0.333],
               [0.5  , 0.5  ],
               [1.   , 0.   ]])
        """
        rows = Sequences(symbols, self.n_symbols, name="symbols", allow_empty=True)
        if len(set(rows.lengths.tolist())) != 1:
            raise ValueError("symbols must be one sequence, or several of one length")
        states = np.empty((rows.total + len(rows.lengths), self.source.dimension))
        self._condition(rows, "symbols", states[1:])
        blocks = states.reshape(len(rows.lengths), -1, self.source.dimension)
        blocks[:, 0] = self.source.initial
        return self.from_source(blocks if len(blocks) > 1 else states)

    def predict(self, history: ArrayLike = ()) -> Floats:
        """Return the distribution of the symbol that follows `history`.

        >>> from psrlib import processes
        >>> processes.even().predict([0, 1])
        array([0., 1.])
        """
        return self.source.next_symbol(self._state_after(history))

    def word_probabilities(self, length: int, history: ArrayLike = ()) -> Floats:
        """Return the probability that each word of `length` symbols follows `history`.

        The result has shape ``(n_symbols,) * length``, like `words.count`.

        >>> from psrlib import processes
        >>> processes.golden_mean().word_probabilities(2, history=[1])
        array([[0.  , 0.5 ],
               [0.25, 0.25]])
        """
        model = self.source
        shape = words.table_shape(self.n_symbols, length, 1 + model.dimension // self.n_symbols)
        states, probabilities = self._state_after(history)[None], np.ones(1)
        for step in range(len(shape)):
            probabilities = (probabilities[:, None] * model._next_symbol(states)).ravel()
            if step + 1 < len(shape):
                states = model._successors(states).reshape(-1, model.dimension)
        return probabilities.reshape(shape)

    def sample(self, n: int, rng: Seed = None, *, n_sequences: int | None = None) -> Integers:
        """Return `n` symbols drawn with `rng`, or with `n_sequences` that many rows of them.

        >>> from psrlib import processes
        >>> processes.even().sample(3, rng=0, n_sequences=1000).shape
        (1000, 3)
        """
        rows = 1 if n_sequences is None else _checks.whole_number(n_sequences, "n_sequences")
        symbols = self.source._draw(rows, _checks.whole_number(n, "n"), _checks.generator(rng))
        return symbols[0] if n_sequences is None else symbols

    def _repr_html_(self) -> str:
        title = repr(self).splitlines()[0]
        return _display.table(title, self._operators, self.initial, self.final)

    def _state_after(self, history: ArrayLike) -> Floats:
        past = Sequences.single(history, self.n_symbols, "history")
        return self._condition(past, "history").state

    def _condition(self, rows: Sequences, name: str, states: Floats | None = None) -> Scan:
        """Scan rows of one length, which must be possible, in the states of `source`."""
        scan = self.source._scan(rows, states)
        if scan.failed_at != FINISHED:
            row, t = divmod(scan.failed_at, int(rows.lengths[0]) + 1)
            raise ImpossibleWordError(
                f"{name}{f'[{row}]' * (len(rows.lengths) > 1)}[{t}] is impossible: the model gives "
                f"the symbol {rows.joined()[scan.failed_at]} probability 0 at position {t}",
                t,
            )
        return scan

    @cached_property
    def _emission(self) -> Floats:
        return np.ascontiguousarray((self._operators @ self._final).T)

    @cached_property
    def _with_restart(self) -> Floats:
        # Starting afresh is itself an operator: state @ outer(final, initial) = initial. With it as
        # an extra symbol, a list of sequences is read as one stream.
        return np.concatenate([self._operators, np.outer(self._final, self._initial)[None]])

    @cached_property
    def _columns(self) -> Floats:
        return by_column(self._with_restart)

    # A subclass provides the last two of the rest, and may refine the others.

    def _next_symbol(self, states: Floats) -> Floats:
        return states @ self._emission

    def _successors(self, states: Floats) -> Floats:
        return self._normalised(np.tensordot(states, self._operators, axes=(1, 1)))

    def _step(self, states: Floats, symbols: Integers) -> Floats:
        ahead = np.empty_like(states)
        for x in set(symbols.tolist()):
            rows = (symbols == x).nonzero()[0]
            ahead[rows] = states[rows] @ self._operators[x]
        return self._normalised(ahead)

    def _normalised(self, ahead: Floats) -> Floats:
        p = (ahead @ self._final)[..., None]
        return np.divide(ahead, p, out=np.zeros_like(ahead), where=p > 0)

    def _log_likelihood(self, sequences: Sequences) -> float:
        return self._scan(sequences).log_probability

    @abstractmethod
    def _scan(self, sequences: Sequences, states: Floats | None = None) -> Scan:
        """Run the forward recursion, writing the state after each symbol into `states`."""

    @abstractmethod
    def _draw(self, rows: int, n: int, rng: np.random.Generator) -> Integers:
        """Sample an array of shape ``(rows, n)``."""
