"""The minimal PSR of a known model, with the predictions of core tests as its state (chapter 4).

Such a state can hold less than the belief that it equals. A hidden state of probability 1e-20 is
a digit past the end of a prediction, and a true zero becomes a rounding error; later symbols may
magnify either without limit. So these models run the recursion in the coordinates of the model
that they came from, and multiply by `outcomes`. In exact arithmetic that changes nothing.
`as_linear` gives the PSR that uses the reduced operators alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Integers, Seed
from psrlib._sequences import Data
from psrlib.algebra import reduction
from psrlib.algebra.reduction import Reduction, Word
from psrlib.models.controlled import ControlledModel, ControlledPSR
from psrlib.models.psr import PSR
from psrlib.models.uncontrolled import OperatorModel


class _RebasedPSR(PSR):
    """The process of `source`, with ``source_state @ outcomes`` as its state."""

    def __init__(self, source: OperatorModel, reduced: Reduction) -> None:
        OperatorModel.__init__(self, reduced.operators, reduced.initial, reduced.final)
        self._source, self._outcomes = source, reduced.outcomes

    @property
    def source(self) -> Any:
        """The model that this one came from."""
        return self._source

    def from_source(self, states: Floats) -> Floats:
        return states @ self._outcomes

    def as_linear(self) -> Any:
        return PSR(self.operators, self.initial, self.final)

    def filter(self, symbols: Data) -> Floats:
        return self.from_source(self._source.filter(symbols))

    def log_probability(self, word: ArrayLike, history: ArrayLike = ()) -> float:
        return self._source.log_probability(word, history)

    def log_likelihood(self, data: Data) -> float:
        return self._source.log_likelihood(data)

    def predict(self, history: ArrayLike = ()) -> Floats:
        return self._source.predict(history)

    def word_probabilities(self, length: int, history: ArrayLike = ()) -> Floats:
        return self._source.word_probabilities(length, history)

    def sample(self, n: int, rng: Seed = None, *, n_sequences: int | None = None) -> Integers:
        return self._source.sample(n, rng, n_sequences=n_sequences)


class ExactPSR(_RebasedPSR):
    """The minimal PSR of a model without actions, as `PSR.from_model` returns it."""

    def __init__(self, source: OperatorModel) -> None:
        reduced = reduction.minimal(np.asarray(source.operators), source.initial, source.final)
        super().__init__(source, reduced)
        self._core_tests = reduced.core_tests

    @property
    def core_tests(self) -> tuple[Word, ...]:
        """The tests whose predictions are the state, shortest first."""
        return self._core_tests

    @property
    def outcomes(self) -> Floats:
        """The map from `source`'s state to this one's, with a column for each core test."""
        return _checks.read_only(self._outcomes)


class ExactControlledPSR(ControlledPSR):
    """The minimal PSR of a model with actions, as `PSR.from_model` returns it.

    Its `reward` is None if the state cannot express it. ``PSR.from_model(psr, keep_reward=True)``
    then returns a larger PSR that can.
    """

    def __init__(self, source: ControlledModel, keep_reward: bool = False) -> None:
        if keep_reward and source.reward is None:
            raise ValueError("keep_reward is True, but model has no reward")
        parts = np.concatenate(source.operators), source.initial, source.final
        reduced = reduction.minimal(*parts, None if source.reward is None else source.reward.T)
        if not keep_reward and any(end is not None for end in reduced.ends):
            reduced = reduction.minimal(*parts)
        at_random = reduced._replace(operators=reduced.operators / source.n_actions)
        ControlledModel.__init__(
            self,
            _RebasedPSR(source.process, at_random),
            source.n_actions,
            reward=reduced.keep.T if reduced.keep.size else None,
            discount=source.discount,
            actions=source.actions,
            observations=source.observations,
        )
        self._source, self._reduced = source, reduced

    @property
    def core_tests(self) -> tuple[tuple[tuple[int, int], ...], ...]:
        """The tests whose predictions are the state, as pairs (action, observation)."""
        return tuple(map(self.decode, self._reduced.core_tests))

    @property
    def reward_actions(self) -> tuple[int | None, ...]:
        """For each core test, None, or an action if the entry was added to keep the reward.

        Such an entry is the test's probability times the expected reward of that action after it.
        """
        return self._reduced.ends

    @property
    def source(self) -> Any:
        """The model that this one came from."""
        return self._source

    @property
    def outcomes(self) -> Floats:
        """The map from `source`'s state to this one's, with a column for each core test."""
        return _checks.read_only(self._reduced.outcomes)

    def from_source(self, states: Floats) -> Floats:
        return self.process.from_source(states)
