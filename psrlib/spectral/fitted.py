"""A valid process from estimated operators.

Sampling error can push a small probability below zero, and dividing by a small probability can
throw the state far from any that the process visits. Three rules make that harmless:

1. A negative probability is raised to 0, and a small share of the prediction always goes to the
   symbols' overall frequencies. So no symbol is ever impossible.
2. After a symbol whose raw probability was too small to tell from 0, given the size of the sample,
   the state is what that symbol implies alone.
3. A state that predicts much negative probability is pulled towards the average state.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._kernels.forward import FINISHED, REORDER, RESCALE_BELOW, Scan, advance, scan_batches
from psrlib._sequences import Data, Sequences
from psrlib.models.psr import PSR, ROUNDING
from psrlib.spectral.hankel import Spectrum

# The negative probability, in total, at which rule 3 pulls a state half way.
HALF_PULL = 0.5


class Corrections(NamedTuple):
    """How often a fitted model had to correct itself along some data.

    Attributes
    ----------
    steps
        The number of symbols read.
    clipped
        The number of predictions in which a negative probability was raised to 0.
    resets
        The number of symbols that came although their raw probability could not be told from 0.
    negative_mass
        The total size of a prediction's negative probabilities, on average.
    """

    steps: int
    clipped: int
    resets: int
    negative_mass: float


class Guarded(NamedTuple):
    """Estimated operators and what the three rules need, in the form that compiled code reads."""

    columns: Floats
    emission: Floats
    floor: Floats
    bounds: Floats
    initial: Floats
    smoothing: float
    doubt: float


class FittedPSR(PSR):
    """A PSR estimated from data, as `PSR.fit` returns it.

    Its `operators` are the raw estimate. Its methods correct that as they go, so that `predict` is
    always a distribution and `log_likelihood` is always finite; `corrections` counts how often.
    """

    def __init__(
        self,
        guarded: Guarded,
        spectrum: Spectrum,
        basis: tuple[list[tuple[int, ...]], list[tuple[int, ...]]],
    ) -> None:
        final = np.eye(len(guarded.initial))[0]
        super().__init__(guarded.columns.transpose(0, 2, 1), guarded.initial, final)
        self._guarded, self._spectrum, self._basis = guarded, spectrum, basis

    @property
    def spectrum(self) -> Spectrum:
        """The evidence for the rank: the singular values, and the noise level of each."""
        return Spectrum(*map(_checks.read_only, self._spectrum))

    @property
    def histories(self) -> list[tuple[int, ...]]:
        """The rows of the Hankel matrix. A leading -1 stands for the start of a sequence."""
        return list(self._basis[0])

    @property
    def tests(self) -> list[tuple[int, ...]]:
        """The columns of the Hankel matrix."""
        return list(self._basis[1])

    @property
    def smoothing(self) -> float:
        """The weight that each prediction gives to the symbols' overall frequencies."""
        return self._guarded.smoothing

    def corrections(self, data: Data) -> Corrections:
        """Count the corrections that reading `data` needs."""
        sequences, tally = Sequences(data, self.n_symbols), np.zeros(3)
        self._scan(sequences, tally=tally)
        clipped, resets, negative = tally.tolist()
        return Corrections(sequences.total, int(clipped), int(resets), negative / sequences.total)

    def as_linear(self) -> NoReturn:
        raise ValueError(
            "model comes from PSR.fit or ControlledPSR.fit, so it corrects its forecasts as it "
            "goes, and its operators alone may describe no process. Judge it by its loss on "
            "held-out data, or use a model from HMM.fit or cm.infer. To try the uncorrected "
            "operators, pass PSR(model.operators, model.initial, model.final), or a ControlledPSR"
        )

    def _scan(
        self, sequences: Sequences, states: Floats | None = None, tally: Floats | None = None
    ) -> Scan:
        kernel = partial(run, self._guarded, np.empty(0), np.zeros(3) if tally is None else tally)
        return scan_batches(kernel, self.initial, sequences.stream(), states)

    def _next_symbol(self, states: Floats) -> Floats:
        weights = np.maximum(states @ self.emission, 0) + self._guarded.floor
        return weights / weights.sum(axis=-1, keepdims=True)

    def _successors(self, states: Floats) -> Floats:
        ahead = np.repeat(states[:, None], self.n_symbols, axis=1)
        _step_each(self._guarded, ahead)
        return ahead

    def _step(self, states: Floats, symbols: Integers) -> Floats:
        return self._successors(states)[np.arange(len(states)), symbols]

    def _draw(self, rows: int, n: int, rng: np.random.Generator) -> Integers:
        symbols = np.full((rows, n + 1), -1)
        symbols[:, 0] = self.n_symbols
        state, nowhere = self.initial.copy(), np.empty((0, self.rank))
        run(self._guarded, rng.random(symbols.size), np.zeros(3), state, symbols.ravel(), nowhere)
        return symbols[:, 1:].copy()


@compiled(inline="always", fastmath=REORDER)
def _score(emission: Floats, state: Floats, scores: Floats) -> float:
    """Write the symbols' raw probabilities into `scores`, and return the negative ones' total."""
    negative = 0.0
    for x in range(len(scores)):
        p = 0.0
        for i in range(len(state)):
            p += emission[x, i] * state[i]
        scores[x] = p
        negative += max(-p, 0.0)
    return negative


@compiled(error_model="numpy", fastmath=REORDER)
def run(
    model: Guarded,
    uniforms: Floats,
    tally: Floats,
    state: Floats,
    symbols: Integers,
    states: Floats,
) -> tuple[float, int]:
    """The forward recursion under the three rules. A symbol given as -1 is drawn at random."""
    columns, emission, floor, bounds, initial, smoothing, doubt = model
    n_symbols, d = emission.shape
    scores, ahead, base = np.empty(n_symbols), np.empty(d), 1 + floor.sum()
    negative = _score(emission, state, scores)
    log_probability, product = 0.0, 1.0
    for t in range(len(symbols)):
        if symbols[t] == n_symbols:
            for j in range(d):
                state[j] = initial[j]
            negative = _score(emission, state, scores)
            continue
        if symbols[t] < 0:
            left = uniforms[t] * (base + negative)
            for y in range(n_symbols):
                if left >= 0:
                    left, symbols[t] = left - max(scores[y], 0.0) - floor[y], y
        x = symbols[t]
        product *= (max(scores[x], 0.0) + floor[x]) / (base + negative)
        if product < RESCALE_BELOW:
            log_probability, product = log_probability + np.log(product), 1.0
        tally[0] += negative > ROUNDING
        surprised = scores[x] <= doubt * emission[x, 0]
        tally[1] += surprised
        tally[2] += negative

        # Rules 1 and 2: mix in the average state (1, 0, 0, ...), or fall back on it altogether.
        if surprised:
            for j in range(1, d):
                state[j] = 0.0
        state[0] += smoothing
        advance(state, columns, x, initial, ahead)
        scale = 1 / ahead[0] if ahead[0] > 0 else 0.0
        state[0] = 1.0
        for j in range(1, d):
            # No average of test summaries can lie outside the range of the summaries themselves.
            state[j] = min(max(ahead[j] * scale, -bounds[j]), bounds[j])
        negative = _score(emission, state, scores)
        if negative > ROUNDING:
            pull = 1 / (1 + (negative / HALF_PULL) ** 2)
            for j in range(1, d):
                state[j] *= pull
            negative = 0.0
            for y in range(n_symbols):
                scores[y] = pull * scores[y] + (1 - pull) * emission[y, 0]
                negative += max(-scores[y], 0.0)
        if len(states):
            for j in range(d):
                states[t, j] = state[j]
    return log_probability + np.log(product), FINISHED


@compiled()
def _step_each(model: Guarded, states: Floats) -> None:
    """Move ``states[k, x]`` along the symbol x, in place."""
    nothing, tally, symbol = np.empty((0, 0)), np.zeros(3), np.empty(1, np.int64)
    for k in range(states.shape[0]):
        for x in range(states.shape[1]):
            symbol[0] = x
            run(model, nothing.ravel(), tally, states[k, x], symbol, nothing)
