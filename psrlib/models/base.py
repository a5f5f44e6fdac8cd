"""The operator model that every other model in the library is a case of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks, words
from psrlib._checks import Floats, Integers, Seed
from psrlib._kernels.forward import FINISHED, Scan, by_column
from psrlib._sequences import Data, Sequences
from psrlib.models import _display


class ImpossibleWordError(ValueError):
    """Conditioning on symbols of probability 0. `position` indexes the first such symbol."""

    position: int


class OperatorModel(ABC):
    """A start vector, one matrix for each symbol, and a final vector::

        P(x1 ... xn) = initial @ operators[x1] @ ... @ operators[xn] @ final

    Build one as an `HMM` or a `PSR`. Models are immutable.
    """

    def __init__(self, operators: Floats, initial: Floats, final: Floats) -> None:
        # Starting afresh is itself an operator: state @ outer(final, initial) = initial. With it as
        # an extra symbol, a list of sequences is read as one stream.
        self._operators = np.concatenate([operators, np.outer(final, initial)[None]])
        self._initial, self._final = initial, final

    @property
    def operators(self) -> Floats:
        """One matrix for each symbol, of shape ``(n_symbols, dimension, dimension)``."""
        return _checks.read_only(self._operators[:-1])

    @property
    def initial(self) -> Floats:
        """The state before any symbol, a row vector."""
        return _checks.read_only(self._initial)

    @property
    def final(self) -> Floats:
        """The vector that turns an unnormalised state into a probability."""
        return _checks.read_only(self._final)

    @property
    def n_symbols(self) -> int:
        """The size of the alphabet."""
        return len(self._operators) - 1

    @property
    def dimension(self) -> int:
        """The length of the state vector."""
        return len(self._initial)

    def probability(self, word: ArrayLike, history: ArrayLike = ()) -> float:
        """Return the probability that the process opens with `word`, or that it follows `history`.

        Beyond a thousand symbols or so this is too small for a float: use `log_likelihood`.

        >>> from psrlib import processes
        >>> processes.even().probability([0, 1, 0])
        0.0
        >>> round(processes.even().probability([1, 0], history=[0, 1]), 6)
        0.5
        """
        return float(np.exp(self._log_prediction(word, history)))

    def log_likelihood(self, data: Data) -> float:
        """Return the log-probability of `data` in nats, or ``-inf`` if it is impossible.

        `data` is one sequence, or a list of sequences that each start afresh. It may be of any
        length: nothing underflows, and no memory is needed in proportion to it.

        >>> from psrlib import processes
        >>> round(processes.coin().log_likelihood([[0, 1], [1]]), 4)
        -2.0794
        """
        return self._log_likelihood(Sequences(data, self.n_symbols))

    def filter(self, symbols: ArrayLike) -> Floats:
        """Return the state before any symbol and after each, with shape ``(n + 1, dimension)``.

        Raises `ImpossibleWordError` at the first symbol that has probability 0.

        >>> from psrlib import processes
        >>> processes.even().filter([1, 0]).round(3)
        array([[0.667, 0.333],
               [0.5  , 0.5  ],
               [1.   , 0.   ]])
        """
        sequence = Sequences.single(symbols, self.n_symbols, "symbols")
        states = np.empty((sequence.total + 1, self.dimension))
        states[0] = self._initial
        self._condition(sequence, "symbols", states[1:])
        return states

    def predict(self, history: ArrayLike = ()) -> Floats:
        """Return the distribution of the symbol that follows `history`.

        >>> from psrlib import processes
        >>> processes.even().predict([0, 1])
        array([0., 1.])
        """
        sequence = Sequences.single(history, self.n_symbols, "history")
        return self._next_symbol(self._condition(sequence, "history"))

    def word_probabilities(self, length: int, history: ArrayLike = ()) -> Floats:
        """Return the probability that each word of `length` symbols follows `history`.

        The result has shape ``(n_symbols,) * length``, like `words.count`.

        >>> from psrlib import processes
        >>> processes.golden_mean().word_probabilities(2, history=[1])
        array([[0.  , 0.5 ],
               [0.25, 0.25]])
        """
        shape = words.table_shape(self.n_symbols, length, self.dimension)
        sequence = Sequences.single(history, self.n_symbols, "history")
        states = self._condition(sequence, "history")[None]
        probabilities = np.ones(1)
        for step in range(len(shape)):
            probabilities = (probabilities[:, None] * self._next_symbol(states)).ravel()
            if step + 1 < len(shape):
                states = self._successors(states).reshape(-1, self.dimension)
        return probabilities.reshape(shape)

    def sample(self, n: int, rng: Seed = None, *, n_sequences: int | None = None) -> Integers:
        """Draw `n` symbols, or with `n_sequences` that many independent rows of `n` symbols.

        >>> from psrlib import processes
        >>> processes.even().sample(3, rng=0, n_sequences=1000).shape
        (1000, 3)
        """
        rows = 1 if n_sequences is None else _checks.whole_number(n_sequences, "n_sequences")
        symbols = self._draw(rows, _checks.whole_number(n, "n"), _checks.generator(rng))
        return symbols[0] if n_sequences is None else symbols

    def __repr__(self) -> str:
        return f"{type(self).__name__}(dimension={self.dimension}, n_symbols={self.n_symbols})"

    def _repr_html_(self) -> str:
        return _display.table(repr(self), self.operators, self.initial, self.final)

    @cached_property
    def _columns(self) -> Floats:
        return by_column(self._operators)

    @cached_property
    def _emission(self) -> Floats:
        """``state @ _emission`` is the distribution of the next symbol."""
        return np.ascontiguousarray((self.operators @ self._final).T)

    def _next_symbol(self, states: Floats) -> Floats:
        return states @ self._emission

    def _successors(self, states: Floats) -> Floats:
        """Return the state after each symbol from each state, or zeros where there is none."""
        ahead = np.tensordot(states, self.operators, axes=(1, 1))
        p = (ahead @ self._final)[..., None]
        return np.divide(ahead, p, out=np.zeros_like(ahead), where=p > 0)

    def _log_likelihood(self, sequences: Sequences) -> float:
        return self._scan(sequences).log_probability

    def _log_prediction(self, word: ArrayLike, history: ArrayLike = ()) -> float:
        """Return ``ln P(word | history)``."""
        test = Sequences.single(word, self.n_symbols, "word")
        if isinstance(history, tuple) and not history:
            return min(self._scan(test).log_probability, 0.0)
        past = Sequences.single(history, self.n_symbols, "history")
        before = self._scan_possible(past, "history").log_probability
        both = np.concatenate([past.joined(), test.joined()])
        return min(self._log_prediction(both) - before, 0.0)

    def _condition(self, sequence: Sequences, name: str, states: Floats | None = None) -> Floats:
        """Return the state after `sequence`, which must be possible."""
        return self._scan_possible(sequence, name, states).state

    def _scan_possible(self, sequence: Sequences, name: str, states: Floats | None = None) -> Scan:
        scan = self._scan(sequence, states)
        if scan.failed_at != FINISHED:
            error = ImpossibleWordError(
                f"{name}[{scan.failed_at}] is impossible: the model gives the symbol "
                f"{sequence.joined()[scan.failed_at]} probability 0 at position {scan.failed_at}"
            )
            error.position = scan.failed_at
            raise error
        return scan

    @abstractmethod
    def _scan(self, sequences: Sequences, states: Floats | None = None) -> Scan:
        """Run the forward recursion, writing the state after each symbol into `states`."""

    @abstractmethod
    def _draw(self, rows: int, n: int, rng: np.random.Generator) -> Integers:
        """Sample an array of shape ``(rows, n)``."""
