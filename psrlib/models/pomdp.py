"""Partially observable Markov decision processes: hidden Markov models with actions (chapter 7).

Kaelbling, Littman and Cassandra (1998), "Planning and acting in partially observable stochastic
domains".
"""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Seed, exposed
from psrlib._kernels.alias import Walker
from psrlib.models.controlled import ControlledModel, Names, Trajectory, checked_names
from psrlib.models.hmm import HMM


class POMDP(ControlledModel):
    """A partially observable Markov decision process. Its state is the belief.

    ``operators[a, o, i, j] = P(observe o, go to j | at i, do a)``, and the first hidden state is
    drawn from `initial`, by default uniformly. ``reward[a, i]`` is the expected reward for a at i,
    and one that comes a step later is worth `discount` times as much. `states`, `actions` and
    `observations` are names, by default numbers.
    """

    _described_as = "a POMDP"

    def __init__(
        self,
        operators: ArrayLike,
        initial: ArrayLike | None = None,
        *,
        reward: ArrayLike | None = None,
        discount: float | None = None,
        states: Names = None,
        actions: Names = None,
        observations: Names = None,
    ) -> None:
        matrices = _checks.square_matrices(operators, "operators", 4)
        matrices = _checks.probabilities(matrices, "operators", axis=(1, 3))
        n_actions, _, n_states, _ = matrices.shape
        start = np.full(n_states, 1 / n_states) if initial is None else initial
        self._states = checked_names(states, "states", n_states)
        process = HMM(np.concatenate(matrices) / n_actions, start)
        super().__init__(process, n_actions, reward, discount, actions, observations)

    @classmethod
    def from_tables(
        cls,
        transition: ArrayLike,
        observation: ArrayLike,
        initial: ArrayLike | None = None,
        **details: Any,
    ) -> Self:
        """Return the model that moves, and then shows an observation of its new state.

        ``operators[a, o, i, j] = transition[a, i, j] * observation[a, j, o]``. `initial` and the
        other `details` are the constructor's.

        >>> from psrlib import POMDP
        >>> POMDP.from_tables([[[0, 1], [1, 0]]], [[[1, 0], [0, 1]]], [1, 0]).predict()
        array([[0., 1.]])
        """
        moves = _checks.square_matrices(transition, "transition", 3)
        shows = _checks.finite_array(observation, "observation", 3)
        if shows.shape[:2] != moves.shape[:2]:
            raise ValueError(
                f"observation has shape {shows.shape}, but needs a row for each of the "
                f"{len(moves)} actions and {moves.shape[1]} states"
            )
        moves = _checks.probabilities(moves, "transition")
        shows = _checks.probabilities(shows, "observation")
        return cls(np.einsum("aij,ajo->aoij", moves, shows), initial, **details)

    states: tuple[str, ...] = exposed("_states", "The hidden states' names.")
    n_states: int = exposed("dimension", "The number of hidden states.")

    @property
    def transition(self) -> Floats:
        """``transition[a, i, j] = P(go to j | at i, do a)``."""
        return self.operators.sum(axis=1)

    def sample(
        self,
        n: int,
        rng: Seed = None,
        *,
        n_sequences: int | None = None,
        policy: ArrayLike | None = None,
    ) -> Trajectory:
        """Return `n` steps drawn with `rng`, or with `n_sequences` that many rows of them.

        `policy` is a distribution over the actions, by default the uniform one. Or it has a row for
        each observation, used in the step after it; the first step then uses the first row. Each
        reward is `reward` at the action and the true hidden state.

        >>> from psrlib import processes
        >>> processes.tiger().sample(3, rng=0, policy=[1, 0, 0]).rewards
        array([-1., -1., -1.])
        """
        rows = 1 if n_sequences is None else _checks.whole_number(n_sequences, "n_sequences")
        n, generator = _checks.whole_number(n, "n"), _checks.generator(rng)
        choice = self._policy_rows(policy)

        # Walk on the pairs (row of the policy, hidden state), and write down each edge's number.
        i, a, o, j = np.nonzero(self.operators.transpose(2, 0, 1, 3))
        row, edge = np.nonzero(choice[:, a])
        walker = Walker(
            row * self.n_states + i[edge],
            edge,
            (o % len(choice) * self.n_states + j)[edge],
            choice[row, a[edge]] * self.operators[a, o, i, j][edge],
        )
        edges = walker.walk(generator.choice(self.n_states, rows, p=self.initial), n, generator)
        path = edges[0] if n_sequences is None else edges
        rewards = None if self.reward is None else self.reward[a, i][path]
        return Trajectory(a[path], o[path], rewards)

    def _policy_rows(self, policy: ArrayLike | None) -> Floats:
        if policy is None:
            return np.full((1, self.n_actions), 1 / self.n_actions)
        table = _checks.finite_array(policy, "policy", 2 if np.ndim(policy) == 2 else 1)
        shapes = (self.n_actions,), (self.n_observations, self.n_actions)
        if table.shape not in shapes:
            raise ValueError(f"policy has shape {table.shape}, not {shapes[0]} or {shapes[1]}")
        return np.atleast_2d(_checks.probabilities(table, "policy"))
