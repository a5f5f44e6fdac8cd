"""The model that `ControlledPSR.fit` returns."""

from __future__ import annotations

import numpy as np

from psrlib._checks import Floats, Integers, exposed
from psrlib.models.controlled import ControlledModel, ControlledPSR, Steps
from psrlib.offpolicy.log import Log
from psrlib.spectral.fitted import FittedPSR
from psrlib.spectral.hankel import Spectrum


class FittedControlledPSR(ControlledPSR):
    """A controlled PSR estimated from data, as `ControlledPSR.fit` returns it.

    Its state opens with a constant 1, and ``(1, 0, 0, ...)`` is the average state of the `log`. Its
    `process` repairs negative probabilities. `reward` and `discount` are as in `ControlledModel`.
    """

    def __init__(
        self, process: FittedPSR, log: Log, reward: Floats | None, discount: float | None
    ) -> None:
        names = log.actions, log.observations
        ControlledModel.__init__(self, process, log.n_actions, reward, discount, *names)

    spectrum: Spectrum = exposed("_process.spectrum", "The evidence for the rank.")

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
