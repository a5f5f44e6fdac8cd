"""A valid controlled model from estimated operators."""

from __future__ import annotations

import numpy as np

from psrlib._checks import Floats, Integers
from psrlib._kernels.forward import by_column
from psrlib.models.controlled import ControlledModel, ControlledPSR, Steps
from psrlib.offpolicy.log import Log
from psrlib.spectral.fitted import FittedPSR, Guarded
from psrlib.spectral.hankel import Spectrum


class FittedControlledPSR(ControlledPSR):
    """A controlled PSR estimated from data, as `ControlledPSR.fit` returns it.

    Its state opens with a constant 1, and ``(1, 0, 0, ...)`` is the log's average state. Its
    methods repair negative probabilities by the rules of `psrlib.spectral.fitted`.
    """

    def __init__(
        self,
        log: Log,
        operators: Floats,
        initial: Floats,
        reward: Floats | None,
        bounds: Floats,
        spectrum: Spectrum,
        basis: tuple[list[tuple[int, ...]], list[tuple[int, ...]]],
        discount: float | None,
    ) -> None:
        columns = by_column(np.concatenate(_stable(operators)) / log.n_actions)
        error = 1 / np.sqrt(log.total)
        smoothing, frequency = min(error, 0.3), columns[:, 0, 0]
        floor = np.where(frequency > 0, smoothing * frequency, 0.5 / log.total)
        emission, doubt = columns[:, 0].copy(), min(5 * error, 0.1)
        guarded = Guarded(columns, emission, floor, bounds, initial, smoothing, doubt)
        self._fitted = FittedPSR(guarded, spectrum, basis)
        ControlledModel.__init__(
            self,
            self._fitted,
            log.n_actions,
            reward=reward,
            discount=discount,
            actions=log.actions,
            observations=log.observations,
        )

    @property
    def spectrum(self) -> Spectrum:
        """The evidence for the rank: the singular values, and the noise level of each."""
        return self._fitted.spectrum

    def log_probability(self, word: Steps, history: Steps = ()) -> float:
        past = self.encode(history, "history")
        symbols = np.concatenate([past, self.encode(word, "word")])
        return float(np.log(self._chances(symbols)[len(past) :]).sum())

    def _log_likelihood(self, episodes: list[Integers]) -> float:
        return float(sum(np.log(self._chances(symbols)).sum() for symbols in episodes))

    def _chances(self, symbols: Integers) -> Floats:
        """Repairs leave the actions not quite equally likely, so divide by each one's own share."""
        chances = self.next_symbol(self.process.filter(symbols)[:-1])
        return chances[np.arange(len(symbols)), *np.divmod(symbols, self.n_observations)]


def _stable(operators: Floats) -> Floats:
    """Pull each action's next states towards the average, if repeating it would make them grow.

    An action that changes nothing has eigenvalues of 1, whose estimates often come out above 1.
    """
    growth = np.abs(np.linalg.eigvals(operators.sum(axis=1))).max(axis=1)
    stable = operators.copy()
    stable[..., 1:] /= np.maximum(growth, 1)[:, None, None, None]
    return stable
