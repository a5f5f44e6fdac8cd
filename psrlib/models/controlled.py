"""Operator models with actions: one matrix for each action and observation.

If actions are chosen uniformly at random, the pairs (action, observation) are the symbols of an
ordinary process, whose operators are the controlled ones divided by the number of actions. That
factor cancels in the update, so the two have the same states, and one recursion serves both.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psrlib import _checks
from psrlib._checks import Floats, Integers, Seed
from psrlib._sequences import Sequences
from psrlib.models import _display
from psrlib.models.base import ImpossibleWordError, OperatorModel
from psrlib.models.psr import PSR

if TYPE_CHECKING:
    from psrlib.offpolicy import FittedControlledPSR
    from psrlib.offpolicy.log import Trajectories

Steps: TypeAlias = Sequence[Sequence[int | str]] | NDArray[Any]
Names: TypeAlias = Sequence[str] | None


class Trajectory(NamedTuple):
    """What was done, seen and earned at each step. Without a hidden state, `rewards` is None."""

    actions: Integers
    observations: Integers
    rewards: Floats | None

    @property
    def steps(self) -> Integers:
        """The pairs (action, observation), as a model's methods take them."""
        return np.stack([self.actions, self.observations], axis=-1)


class ControlledModel:
    """What a `POMDP` and a `ControlledPSR` share::

        P(o1 ... on | do a1 ... an) = initial @ operators[a1, o1] @ ... @ operators[an, on] @ final

    A history or a test is a sequence of pairs (action, observation), by number or by name.

    Parameters
    ----------
    process
        The model of the symbols ``action * n_observations + observation`` under uniformly random
        actions.
    n_actions
        The number of actions.
    reward
        ``state @ reward[a]`` is the expected reward for taking the action a now.
    discount
        The worth of a reward that comes one step later.
    actions, observations
        Their names. By default, their numbers.
    """

    def __init__(
        self,
        process: OperatorModel,
        n_actions: int,
        *,
        reward: ArrayLike | None = None,
        discount: float | None = None,
        actions: Names = None,
        observations: Names = None,
    ) -> None:
        n_actions = _checks.whole_number(n_actions, "n_actions", 1)
        if process.n_symbols % n_actions:
            raise ValueError(
                f"n_actions is {n_actions}, which does not divide the {process.n_symbols} symbols"
            )
        self._process = process
        self._actions = checked_names(actions, "actions", n_actions)
        self._observations = checked_names(
            observations, "observations", process.n_symbols // n_actions
        )
        self._discount = None if discount is None else _checks.fraction(discount, "discount")
        self._reward = None if reward is None else _checks.finite_array(reward, "reward", 2)
        if self._reward is not None and self._reward.shape != (n_actions, self.dimension):
            raise ValueError(
                f"reward has shape {self._reward.shape}, but needs a row for each action and a "
                f"column for each entry of the state: {(n_actions, self.dimension)}"
            )

    @property
    def process(self) -> OperatorModel:
        """The process of the pairs, numbered by `encode`, under uniformly random actions."""
        return self._process

    @property
    def operators(self) -> Floats:
        """The matrices, of shape ``(n_actions, n_observations, dimension, dimension)``."""
        return _checks.read_only(self._operators)

    @property
    def initial(self) -> Floats:
        """The state before any step, a row vector."""
        return self._process.initial

    @property
    def final(self) -> Floats:
        """The vector that turns an unnormalised state into a probability."""
        return self._process.final

    @property
    def reward(self) -> Floats | None:
        """``state @ reward[a]`` is the expected reward for the action a. None if there is none."""
        return None if self._reward is None else _checks.read_only(self._reward)

    @property
    def discount(self) -> float | None:
        """The worth of a reward that comes one step later, if one was given."""
        return self._discount

    @property
    def actions(self) -> tuple[str, ...]:
        """The actions' names."""
        return self._actions

    @property
    def observations(self) -> tuple[str, ...]:
        """The observations' names."""
        return self._observations

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return len(self._actions)

    @property
    def n_observations(self) -> int:
        """The number of observations."""
        return len(self._observations)

    @property
    def dimension(self) -> int:
        """The length of the state vector."""
        return self._process.dimension

    def probability(self, word: Steps, history: Steps = ()) -> float:
        """Return the chance of `word`'s observations, if its actions are taken after `history`.

        >>> from psrlib import processes
        >>> round(processes.tiger().probability([("listen", "tiger-left")] * 2), 4)
        0.3725
        """
        test, past = self.encode(word, "word"), self.encode(history, "history")
        try:
            log_probability = self._process._log_prediction(test, past)
        except ImpossibleWordError as error:
            raise self._impossible(past, error.position) from None
        return float(np.exp(min(log_probability + len(test) * np.log(self.n_actions), 0)))

    def log_likelihood(self, history: Steps) -> float:
        """Return the log-probability in nats of the observations, given the actions."""
        past = self.encode(history, "history")
        if not len(past):
            return 0.0
        return self._process.log_likelihood(past) + len(past) * float(np.log(self.n_actions))

    def filter(self, history: Steps) -> Floats:
        """Return the state before any step and after each, with shape ``(n + 1, dimension)``.

        >>> from psrlib import processes
        >>> processes.tiger().filter([("listen", "tiger-left")])
        array([[0.5 , 0.5 ],
               [0.85, 0.15]])
        """
        past = self.encode(history, "history")
        try:
            return self._process.filter(past)
        except ImpossibleWordError as error:
            raise self._impossible(past, error.position) from None

    def predict(self, history: Steps = ()) -> Floats:
        """Return the distribution of the next observation, in a row for each action.

        >>> from psrlib import processes
        >>> processes.float_reset().predict([("float", "0")])
        array([[1. , 0. ],
               [0.5, 0.5]])
        """
        past = self.encode(history, "history")
        try:
            joint = self._process.predict(past).reshape(self.n_actions, -1)
        except ImpossibleWordError as error:
            raise self._impossible(past, error.position) from None
        return joint / joint.sum(axis=1, keepdims=True)

    def sample(self, n: int, rng: Seed = None, *, n_sequences: int | None = None) -> Trajectory:
        """Take `n` uniformly random actions, or with `n_sequences` that many rows of them."""
        symbols = self._process.sample(n, rng, n_sequences=n_sequences)
        actions, observations = np.divmod(symbols, self.n_observations)
        return Trajectory(actions, observations, None)

    def encode(self, steps: Steps, name: str = "steps") -> Integers:
        """Return each pair as the one symbol ``action * n_observations + observation``."""
        if isinstance(steps, Trajectory):
            steps = steps.steps
        pairs = steps if isinstance(steps, np.ndarray) else np.array(steps, dtype=object)
        if pairs.shape != (0,) and (pairs.ndim != 2 or pairs.shape[1] != 2):
            raise ValueError(
                f"{name} must be a sequence of pairs (action, observation), such as [(0, 1)], "
                f"but has shape {pairs.shape}"
            )
        done, seen = pairs.reshape(-1, 2).T
        actions = _numbers(done, self._actions, name, "action")
        observations = _numbers(seen, self._observations, name, "observation")
        return actions * self.n_observations + observations

    def decode(self, symbols: Sequence[int]) -> tuple[tuple[int, int], ...]:
        """Return the pairs that `encode` turned into `symbols`."""
        return tuple(divmod(int(symbol), self.n_observations) for symbol in symbols)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(dimension={self.dimension}, n_actions={self.n_actions}, "
            f"n_observations={self.n_observations})"
        )

    def _repr_html_(self) -> str:
        labels = [f"{a}, {o}" for a in self._actions for o in self._observations]
        matrices = self.operators.reshape(-1, self.dimension, self.dimension)
        return _display.table(repr(self), matrices, self.initial, self.final, labels)

    @cached_property
    def _operators(self) -> Floats:
        matrices = self._process.operators * self.n_actions
        return matrices.reshape(self.n_actions, -1, self.dimension, self.dimension)

    def _impossible(self, past: Integers, position: int) -> ImpossibleWordError:
        action, observation = divmod(past[position], self.n_observations)
        error = ImpossibleWordError(
            f"history[{position}] is impossible: there the action {self._actions[action]} gives "
            f"the observation {self._observations[observation]} probability 0"
        )
        error.position = position
        return error


class ControlledPSR(ControlledModel):
    """A linear predictive state representation with actions, in any basis.

    Parameters
    ----------
    operators
        ``operators[a, o]`` is the square matrix of the action a and the observation o.
    initial, final
        The start and final vectors. They must satisfy ``initial @ final == 1`` and, for every
        action, ``operators[a].sum(axis=0) @ final == final``.
    reward, discount, actions, observations
        As in `ControlledModel`.
    """

    def __init__(
        self,
        operators: ArrayLike,
        initial: ArrayLike,
        final: ArrayLike,
        *,
        reward: ArrayLike | None = None,
        discount: float | None = None,
        actions: Names = None,
        observations: Names = None,
    ) -> None:
        matrices = _checks.square_matrices(operators, "operators", 4)
        end = _checks.vector(final, "final", matrices.shape[-1])
        leaks = np.abs(matrices.sum(axis=1) @ end - end).max(axis=1)
        if leaks.max() > _checks.SUM_TOLERANCE * np.abs(end).max():
            raise ValueError(
                f"operators must conserve probability, but operators[{leaks.argmax()}].sum(axis=0)"
                f" @ final differs from final by {leaks.max():.3g}"
            )
        super().__init__(
            PSR(np.concatenate(matrices) / len(matrices), initial, end),
            len(matrices),
            reward=reward,
            discount=discount,
            actions=actions,
            observations=observations,
        )

    @staticmethod
    def fit(
        data: Trajectories,
        rank: int | None = None,
        *,
        probabilities: ArrayLike | Sequence[ArrayLike] | None = None,
        discount: float | None = None,
        actions: int | Names = None,
        observations: int | Names = None,
    ) -> FittedControlledPSR:
        """Learn a controlled PSR by the spectral method. Nothing needs tuning.

        The policy that chose the actions is divided out. It may be far from uniform, and may react
        to what it saw, but it must always give every action some chance.

        Parameters
        ----------
        data
            A `Trajectory`, a list of them, or a tuple ``(actions, observations)`` or ``(actions,
            observations, rewards)``. Each part is one sequence, or many that start afresh and
            whose lengths do not depend on what happened in them. From many, the start state is
            learned; from one, it is the average state. With rewards, the state is made large enough
            to predict them, but is still updated from actions and observations alone.
        rank
            The length of the state, if you want to fix it.
        probabilities
            For each step, the probability that the policy gave to the action that it took. By
            default they are estimated, which is right if the policy depends only on a recent
            history short enough to recur often in the data. Give them if it remembers more, or if
            it saw anything that is not among the observations.
        discount
            Kept for planning.
        actions, observations
            Their names, or how many there are. By default, one more than the largest in the data.
            There may be up to 1,000 pairs of them.

        Examples
        --------
        >>> from psrlib import processes
        >>> model = ControlledPSR.fit(processes.tiger().sample(50_000, rng=0))
        >>> model.rank, model.predict([(0, 0)])[0].round(1)
        (2, array([0.7, 0.3]))
        """
        from psrlib import offpolicy  # which builds on this module

        return offpolicy.fit(
            data,
            rank,
            probabilities=probabilities,
            discount=discount,
            actions=actions,
            observations=observations,
        )

    @property
    def rank(self) -> int:
        """The length of the state vector."""
        return self.dimension


def checked_names(names: Names, argument: str, count: int) -> tuple[str, ...]:
    """Return `count` different names, by default the numbers from 0."""
    if isinstance(names, str):
        raise TypeError(f"{argument} must be a list of names, not one string")
    given = tuple(map(str, range(count) if names is None else names))
    if len(given) != count or len(set(given)) != count:
        raise ValueError(f"{argument} must be {count} different names, but is {list(given)}")
    return given


def _numbers(column: NDArray[Any], names: tuple[str, ...], argument: str, noun: str) -> Integers:
    """Return a column of names or numbers as checked numbers."""
    if column.dtype.kind in "OU":
        index = {name: i for i, name in enumerate(names)}
        try:
            column = np.array([index[x] if isinstance(x, str) else x for x in column.tolist()])
        except KeyError as error:
            raise ValueError(
                f"{argument} has the {noun} {error}, but the {noun}s are {', '.join(names)}"
            ) from None
    return Sequences(column, len(names), name=argument, noun=noun, allow_empty=True).joined()
