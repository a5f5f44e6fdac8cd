"""A policy given by α-vectors, and how it fares in a world."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Integers, Seed, exposed
from psrlib._progress import progress
from psrlib.models.controlled import ControlledModel, Steps, Trajectory
from psrlib.models.pomdp import POMDP

# An episode of `Plan.evaluate` ends when the discount has fallen to this.
NEGLIGIBLE = 1e-4


class Return(NamedTuple):
    """The `mean` of some discounted sums of rewards, and its `standard_error`."""

    mean: float
    standard_error: float


class Plan:
    """A policy, as `solve` returns it: take the first action of the best α-vector.

    A state of `model` is worth ``max(vectors @ state)`` at `discount`, by one of `first_actions`.

    >>> from psrlib import planning, processes
    >>> tiger = processes.tiger()
    >>> plan = planning.solve(tiger)
    >>> tiger.actions[plan.action([("listen", "tiger-left")] * 2)]
    'open-right'
    >>> round(plan.value()), round(plan.evaluate(tiger, rng=0).mean)
    (19, 19)
    """

    def __init__(
        self, model: ControlledModel, vectors: Floats, first_actions: Integers, discount: float
    ) -> None:
        self._model, self._discount = model, discount
        self._vectors, self._first_actions = vectors, first_actions

    model: ControlledModel = exposed("_model", "The model in whose states the plan is written.")
    vectors: Floats = exposed("_vectors", "The α-vectors, as rows. Each values a policy tree.")
    first_actions: Integers = exposed("_first_actions", "The action with which each tree begins.")
    discount: float = exposed("_discount", "The discount that was planned for.")

    def value(self, history: Steps = ()) -> float:
        """Return what the model expects from `history` on. For a learned model, see `evaluate`."""
        return float((self._vectors @ self._model.filter(history)[-1]).max())

    def action(self, history: Steps = ()) -> int:
        """Return the action to take after `history`."""
        return int(self.actions_at(self._model.filter(history)[-1:])[0])

    def actions_at(self, states: ArrayLike) -> Integers:
        """Return the action to take at each row of `states`."""
        rows = _checks.finite_array(states, "states", 2)
        if rows.shape[1] != self._model.dimension:
            raise ValueError(
                f"states has {rows.shape[1]} columns, but a state has {self._model.dimension}"
            )
        return self._first_actions[(rows @ self._vectors.T).argmax(axis=1)]

    def run(
        self,
        world: POMDP,
        n: int,
        rng: Seed = None,
        *,
        n_sequences: int | None = None,
        explore: float = 0.0,
    ) -> Trajectory:
        """Return `n` steps of the plan in `world`, or `n_sequences` rows of them, drawn with `rng`.

        The plan sees only its own actions and the observations. With probability `explore`, a step
        takes a uniformly random action in place of the planned one.
        """
        rows = 1 if n_sequences is None else _checks.whole_number(n_sequences, "n_sequences", 1)
        n, explore = _checks.whole_number(n, "n", 1), _checks.fraction(explore, "explore")
        steps = self._steps(world, n, rows, rng, explore, hidden=True)
        columns = [np.stack(column, axis=1) for column in zip(*steps, strict=True)]
        return Trajectory(*(column[0] if n_sequences is None else column for column in columns))

    def evaluate(self, world: POMDP, episodes: int = 1000, rng: Seed = None) -> Return:
        """Return an estimate of the discounted return that the plan really earns in `world`.

        It averages `episodes` drawn with `rng`. Each reward is replaced by its expectation under
        the world's own belief. That leaves the mean as it is, and removes much of the noise.
        """
        episodes = _checks.whole_number(episodes, "episodes", 2)
        n = horizon(self._discount, NEGLIGIBLE)
        steps = self._steps(world, n, episodes, rng, 0.0, hidden=False)
        totals = np.zeros(episodes)
        for t, (_, _, rewards) in enumerate(steps):
            totals += self._discount**t * rewards
        return Return(float(totals.mean()), float(totals.std(ddof=1) / math.sqrt(episodes)))

    def __repr__(self) -> str:
        return f"Plan(value={self.value():.6g}, n_vectors={len(self._vectors)})"

    def _steps(
        self, world: POMDP, n: int, rows: int, seed: Seed, explore: float, hidden: bool
    ) -> Iterator[tuple[Integers, Integers, Floats]]:
        reward, rng = self._reward_of(world), _checks.generator(seed)
        model, agent = self._model, self._model.source
        states, beliefs = np.tile(agent.initial, (rows, 1)), np.tile(world.initial, (rows, 1))
        for _ in progress(range(n), "Running the plan"):
            if hidden:  # drawing the hidden state makes the world's belief a certainty
                beliefs = np.eye(world.n_states)[draw(beliefs, rng)]
            planned = self.actions_at(model.from_source(states))
            actions = explored(planned, world.n_actions, explore, rng)
            observations = draw(world.next_symbol(beliefs)[np.arange(rows), actions], rng)
            yield actions, observations, np.einsum("ij,ij->i", beliefs, reward[actions])
            symbols = actions * world.n_observations + observations
            beliefs, states = world.step(beliefs, symbols), agent.step(states, symbols)
            for i in np.flatnonzero(~states.any(axis=1))[:1]:
                raise ValueError(
                    f"world answered the action {world.actions[actions[i]]} with the observation "
                    f"{world.observations[observations[i]]}, which the plan's model rules out"
                )

    def _reward_of(self, world: POMDP) -> Floats:
        POMDP.checked(world, "world")
        for noun in ("actions", "observations"):
            ours, theirs = getattr(self._model, noun), getattr(world, noun)
            if len(ours) != len(theirs) or (ours != theirs and set(ours) == set(theirs)):
                raise ValueError(
                    f"world has the {noun} {list(theirs)}, but the plan's model has {list(ours)}. "
                    f"When fitting, pass {noun}=world.{noun}"
                )
        if world.reward is None:
            raise ValueError("world has no reward")
        return world.reward


def horizon(discount: float, weight: float) -> int:
    """Return the number of steps after which the discount has fallen to `weight`."""
    return math.ceil(math.log(weight) / math.log(discount)) if discount else 1


def draw(distributions: Floats, rng: np.random.Generator) -> Integers:
    """Draw an index from each row."""
    totals = distributions.cumsum(axis=1)
    return (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


def explored(
    actions: Integers, n_actions: int, chance: float, rng: np.random.Generator
) -> Integers:
    """Replace each action, with probability `chance`, by a uniformly random one."""
    at_random = rng.integers(n_actions, size=len(actions))
    return np.where(rng.random(len(actions)) < chance, at_random, actions)
