"""A valid controlled model from estimated operators."""

from __future__ import annotations

import numpy as np

from psrlib._checks import Floats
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

    def probability(self, word: Steps, history: Steps = ()) -> float:
        """Return the chance of `word`'s observations, if its actions are taken after `history`."""
        past = self.encode(history, "history")
        symbols = np.concatenate([past, self.encode(word, "word")])
        return float(self._chances(symbols)[len(past) :].prod())

    def log_likelihood(self, history: Steps) -> float:
        """Return the log-probability in nats of the observations, given the actions."""
        return float(np.log(self._chances(self.encode(history, "history"))).sum())

    def _chances(self, symbols: np.ndarray) -> Floats:
        """Repairs leave the actions not quite equally likely, so divide by each one's own share."""
        joint = self._fitted._next_symbol(self._fitted.filter(symbols)[:-1])
        steps = np.arange(len(symbols))
        shares = joint.reshape(len(symbols), self.n_actions, self.n_observations).sum(axis=2)
        return joint[steps, symbols] / shares[steps, symbols // self.n_observations]


def _stable(operators: Floats) -> Floats:
    """Pull each action's next states towards the average, if repeating it would make them grow.

    An action that changes nothing has eigenvalues of 1, whose estimates often come out above 1.
    """
    growth = np.abs(np.linalg.eigvals(operators.sum(axis=1))).max(axis=1)
    stable = operators.copy()
    stable[..., 1:] /= np.maximum(growth, 1)[:, None, None, None]
    return stable
