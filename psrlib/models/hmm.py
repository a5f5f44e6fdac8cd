"""Hidden Markov models: operator models whose entries are probabilities."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks, markov
from psrlib._checks import Floats, Integers, Seed
from psrlib._kernels import strides
from psrlib._kernels.alias import Walker
from psrlib._kernels.forward import (
    UNDERFLOW,
    Scan,
    by_column,
    forward,
    forward_in_logs,
    scan_batches,
)
from psrlib._sequences import Data, Sequences
from psrlib.models.base import OperatorModel

if TYPE_CHECKING:
    from psrlib.em.restarts import FittedHMM, Start

# A little above the smallest float that has all its digits.
TINIEST = 1e-300


class HMM(OperatorModel):
    """A hidden Markov model that emits a symbol on each transition.

    Its state, as `filter` returns it, is the belief: the distribution of the hidden state that
    will emit the next symbol.

    Parameters
    ----------
    operators
        ``operators[x, i, j] = P(emit x, go to j | at i)``.
    initial
        The distribution of the first hidden state. By default, the stationary one.

    Examples
    --------
    >>> even = HMM([[[0.5, 0], [0, 0]], [[0, 0.5], [1, 0]]])
    >>> even.predict([0, 1, 1])
    array([0.5, 0.5])
    """

    def __init__(self, operators: ArrayLike, initial: ArrayLike | None = None) -> None:
        matrices = _checks.square_matrices(operators, "operators", 3)
        matrices = _checks.probabilities(matrices, "operators", axis=(0, 2))
        n_states = matrices.shape[1]
        if initial is None:
            try:
                initial = markov.stationary(matrices.sum(axis=0))
            except ValueError as error:
                raise ValueError(f"initial must be given, because the hidden {error}") from None
        start = _checks.distribution(initial, "initial", n_states)
        super().__init__(matrices, start, np.ones(n_states))

    @classmethod
    def from_emissions(
        cls, transition: ArrayLike, emission: ArrayLike, initial: ArrayLike | None = None
    ) -> Self:
        """Build the model that emits from its current state, then moves.

        ``operators[x, i, j] = emission[i, x] * transition[i, j]``.

        >>> HMM.from_emissions([[0.85, 0.15], [0.25, 0.75]], [[0.9, 0.1], [0.2, 0.8]]).initial
        array([0.625, 0.375])
        """
        moves = _checks.stochastic_matrix(transition)
        emits = _checks.finite_array(emission, "emission", 2)
        if len(emits) != len(moves):
            raise ValueError(
                f"emission has {len(emits)} rows, but needs one for each of the {len(moves)} states"
            )
        return cls(_checks.probabilities(emits, "emission").T[:, :, None] * moves, initial)

    @staticmethod
    def fit(
        data: Data,
        n_states: int,
        *,
        n_symbols: int | None = None,
        restarts: int = 6,
        max_iter: int = 5000,
        tol: float = 2e-6,
        start: Start = "both",
        state_emissions: bool = False,
        pseudocount: float = 0.0,
        rng: Seed = None,
    ) -> FittedHMM:
        """Fit a model by Baum-Welch (EM), keeping the best of several runs.

        The iterations use momentum, and never lower the likelihood. The result has `converged`,
        `trace` and `runs`.

        Parameters
        ----------
        data
            One sequence, or a list of sequences of any lengths that each start afresh.
        n_states
            The number of hidden states.
        n_symbols
            The size of the alphabet. By default, one more than the largest symbol.
        restarts
            The number of runs. Each finds only a local optimum.
        max_iter, tol
            A run stops when its last tenth (or 15 iterations) gained under `tol` nats a symbol.
            If the best run uses up `max_iter` first, its `converged` is false and a warning says
            so. With ``tol=0``, every run takes exactly `max_iter` iterations.
        start
            ``"random"``; ``"spectral"``, to begin from clusters of `PSR.fit`'s states; ``"both"``,
            which makes a third of the runs spectral; or an `HMM`, to refine in a single run.
        state_emissions
            Fit only models of the form of `from_emissions`. They have fewer parameters, but may
            need more states: the even process needs three.
        pseudocount
            Added to the expected count of every edge and every start. Without one, an edge that
            `data` do not need falls to 1e-15, and costs 50 bits whenever new data use it. For a
            small sample, try 0.1 to 1, divided by `n_states`. `trace` then includes a penalty.
        rng
            A seed or a generator.

        Examples
        --------
        >>> from psrlib import processes
        >>> model = HMM.fit(processes.even().sample(10_000, rng=0), 2, rng=0)
        >>> model.converged, model.predict([0, 1]).round(3)
        (True, array([0., 1.]))
        """
        from psrlib import em  # which builds on this module

        search = restarts, max_iter, tol, start
        return em.fit(data, n_states, n_symbols, *search, state_emissions, pseudocount, rng)

    @property
    def n_states(self) -> int:
        """The number of hidden states."""
        return self.dimension

    @property
    def transition(self) -> Floats:
        """The hidden state's own Markov chain: the sum of the operators."""
        return self.operators.sum(axis=0)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n_states={self.n_states}, n_symbols={self.n_symbols})"

    @cached_property
    def _walker(self) -> Walker:
        return Walker.of_operators(self.operators)

    @cached_property
    def _least_entry(self) -> float:
        return float(self._operators[self._operators > 0].min())

    def _draw(self, rows: int, n: int, rng: np.random.Generator) -> Integers:
        return self._walker.walk(rng.choice(self.n_states, rows, p=self._initial), n, rng)

    def _scan(self, sequences: Sequences, states: Floats | None = None) -> Scan:
        scan = self._scan_scaled(self._columns, 1, sequences.stream(), states)
        if scan.failed_at != UNDERFLOW:
            return scan
        # A state that the data have all but ruled out can still win later, so it must not become 0.
        with np.errstate(divide="ignore"):
            kernel = partial(forward_in_logs, np.log(self._operators))
            scan = scan_batches(kernel, np.log(self._initial), sequences.stream(), states)
        return scan._replace(state=np.exp(scan.state))

    def _log_likelihood(self, sequences: Sequences) -> float:
        letters = self._operators if len(sequences.lengths) > 1 else self._operators[:-1]
        stride = strides.choose_stride(len(letters), self.n_states, sequences.total)
        if stride > 1:
            indices = (strides.spell(batch, len(letters), stride) for batch in sequences.stream())
            table = by_column(strides.word_operators(letters, stride))
            scan = self._scan_scaled(table, stride, indices)
            if scan.failed_at != UNDERFLOW:
                return scan.log_probability
        return super()._log_likelihood(sequences)

    def _scan_scaled(
        self, table: Floats, stride: int, batches: Iterable[Integers], states: Floats | None = None
    ) -> Scan:
        """Scan in ordinary floats, unless a belief times an entry of `table` could underflow."""
        least = self._least_entry**stride
        if least * self._least_entry < TINIEST:
            return Scan(np.nan, self._initial, UNDERFLOW)
        kernel = partial(forward, table, self._final, 0.0, TINIEST / least)
        return scan_batches(kernel, self._initial, batches, states)
