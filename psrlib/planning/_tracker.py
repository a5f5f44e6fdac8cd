"""Following many states of a controlled model at once."""

import numpy as np

from psrlib._checks import Floats, Integers
from psrlib.algebra.exact import ExactControlledPSR
from psrlib.models.controlled import ControlledModel
from psrlib.spectral import FittedPSR


class Tracker:
    """Moves rows that `states` turns into the model's states.

    They are the states themselves, except that an exact PSR is followed in the coordinates of the
    model that it came from, for the reason given in `psrlib.algebra.exact`.
    """

    def __init__(self, model: ControlledModel) -> None:
        self._outcomes = model.outcomes if isinstance(model, ExactControlledPSR) else None
        self._model = model.source if isinstance(model, ExactControlledPSR) else model
        self._process = self._model.process

    def start(self, n: int) -> Floats:
        """Return `n` rows for the empty history."""
        return np.tile(self._model.initial, (n, 1))

    def states(self, rows: Floats) -> Floats:
        """Return the model's state for each row."""
        return rows if self._outcomes is None else rows @ self._outcomes

    def chances(self, rows: Floats) -> Floats:
        """Return P(observation | row, action), with shape ``(rows, actions, observations)``."""
        joint = self._process._next_symbol(rows).reshape(len(rows), self._model.n_actions, -1)
        return joint / joint.sum(axis=2, keepdims=True)

    def observe(self, rows: Floats, actions: Integers, rng: np.random.Generator) -> Integers:
        """Draw an observation for each row and its action."""
        return draw(self.chances(rows)[np.arange(len(rows)), actions], rng)

    def step(self, rows: Floats, actions: Integers, observations: Integers) -> Floats:
        """Move each row along its own pair. After an impossible pair, the row is all zeros."""
        symbols = actions * self._model.n_observations + observations
        if isinstance(self._process, FittedPSR):
            return self._process._successors(rows)[np.arange(len(rows)), symbols]
        ahead = np.empty_like(rows)
        for x in np.unique(symbols):
            ahead[symbols == x] = rows[symbols == x] @ self._process.operators[x]
        mass = (ahead @ self._process.final)[:, None]
        return np.divide(ahead, mass, out=np.zeros_like(ahead), where=mass > 0)

    def successors(self, rows: Floats) -> Floats:
        """Return the state after each pair, with shape ``(rows, actions, observations, d)``."""
        ahead = self.states(self._process._successors(rows))
        return ahead.reshape(len(rows), self._model.n_actions, self._model.n_observations, -1)


def draw(distributions: Floats, rng: np.random.Generator) -> Integers:
    """Draw an index from each row."""
    totals = distributions.cumsum(axis=1)
    return (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)
