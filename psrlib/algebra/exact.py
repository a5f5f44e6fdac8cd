"""The minimal PSR of a known model, with the predictions of core tests as its state.

Such a state can hold less than the belief that it equals. A hidden state of probability 1e-20 is
a digit past the end of a prediction, and a true zero becomes a rounding error; later symbols may
magnify either without limit. So these models run the recursion in the coordinates of the model
that they came from, and multiply by `outcomes`. In exact arithmetic that changes nothing.
"""

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._kernels.forward import Scan
from psrlib._sequences import Sequences
from psrlib.algebra import reduction
from psrlib.algebra.reduction import Reduction, Word
from psrlib.models.base import OperatorModel
from psrlib.models.controlled import ControlledModel, ControlledPSR
from psrlib.models.psr import PSR


class _RebasedPSR(PSR):
    """The process of `source`, with ``source_state @ outcomes`` as its state."""

    def __init__(self, source: OperatorModel, reduced: Reduction) -> None:
        OperatorModel.__init__(self, reduced.operators, reduced.initial, reduced.final)
        self._source, self._outcomes = source, reduced.outcomes

    def predict(self, history: ArrayLike = ()) -> Floats:
        """Return the distribution of the symbol that follows `history`."""
        return self._source.predict(history)

    def word_probabilities(self, length: int, history: ArrayLike = ()) -> Floats:
        """Return the probability that each word of `length` symbols follows `history`."""
        return self._source.word_probabilities(length, history)

    def _scan(self, sequences: Sequences, states: Floats | None = None) -> Scan:
        before = None if states is None else np.zeros((len(states), self._source.dimension))
        scan = self._source._scan(sequences, before)
        if before is not None:
            np.matmul(before, self._outcomes, out=states)
        return scan._replace(state=scan.state @ self._outcomes)

    def _log_likelihood(self, sequences: Sequences) -> float:
        return self._source._log_likelihood(sequences)

    def _draw(self, rows: int, n: int, rng: np.random.Generator) -> Integers:
        return self._source._draw(rows, n, rng)


class ExactPSR(_RebasedPSR):
    """The minimal PSR of a model without actions, as `PSR.from_model` returns it."""

    def __init__(self, source: OperatorModel) -> None:
        reduced = reduction.minimal(source.operators, source.initial, source.final)
        super().__init__(source, reduced)
        self._core_tests = reduced.core_tests

    @property
    def core_tests(self) -> tuple[Word, ...]:
        """The tests whose predictions are the state, shortest first."""
        return self._core_tests

    @property
    def source(self) -> OperatorModel:
        """The model that this one came from."""
        return self._source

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
    def source(self) -> ControlledModel:
        """The model that this one came from."""
        return self._source

    @property
    def outcomes(self) -> Floats:
        """The map from `source`'s state to this one's, with a column for each core test."""
        return _checks.read_only(self._reduced.outcomes)


def checked_model(model: object, name: str) -> OperatorModel | ControlledModel:
    """Return `model`, or the one that it came from, whose zeros are free of rounding error."""
    if not isinstance(model, OperatorModel | ControlledModel):
        raise TypeError(f"{name} must be an HMM, a PSR or a POMDP, not {type(model).__name__}")
    return model.source if isinstance(model, ExactPSR | ExactControlledPSR) else model
