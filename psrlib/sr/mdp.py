"""Finite Markov decision processes."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array, issparse, vstack

from psrlib import _checks, markov
from psrlib._checks import Floats, Integers, Seed, exposed
from psrlib._kernels.alias import Walker
from psrlib.markov import Chain
from psrlib.sr import _arguments


class MDP:
    """A world with a choice of actions: ``transitions[a][s, j] = P(go to j | at s, do a)``.

    Each action's matrix may be dense or sparse, and is stored sparse. The reward and the discount
    belong to a task, and are given to the functions that need them. No state is terminal: to end
    an episode, lead to a state that pays nothing and is never left.

    A *policy* is a vector of each state's action, or a matrix ``policy[s, a] = P(do a | at s)``.

    >>> from psrlib import sr
    >>> stay_or_swap = sr.MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]])
    >>> stay_or_swap.chain([1, 0]).toarray()
    array([[0., 1.],
           [0., 1.]])
    >>> stay_or_swap.sample([1, 0], 3, start=0)
    (array([0, 1, 1]), array([1, 0, 0]))
    """

    def __init__(self, transitions: Iterable[Chain]) -> None:
        if issparse(transitions) or not isinstance(transitions, Iterable):
            raise TypeError("transitions must be a list with one matrix for each action")
        matrices = [markov.checked(p, f"transitions[{a}]") for a, p in enumerate(transitions)]
        if not matrices:
            raise ValueError("transitions is empty; there must be at least one action")
        for a, matrix in enumerate(matrices):
            if matrix.shape != matrices[0].shape:
                shapes = f"shape {matrix.shape}, but transitions[0] has shape {matrices[0].shape}"
                raise ValueError(f"transitions[{a}] has {shapes}")
        # Row a * n_states + s holds the outcomes of doing a at s.
        self._outcomes = csr_array(vstack([csr_array(matrix) for matrix in matrices]))
        self._n_actions, self._n_states = len(matrices), self._outcomes.shape[1]

    n_states: int = exposed("_n_states", "The number of states.")
    n_actions: int = exposed("_n_actions", "The number of actions.")

    @property
    def transitions(self) -> list[csr_array]:
        """A copy of each action's matrix."""
        n = self.n_states
        return [self._outcomes[a * n : (a + 1) * n] for a in range(self.n_actions)]

    def random_policy(self) -> Floats:
        """Return the policy that takes every action with equal probability."""
        return np.full((self.n_states, self.n_actions), 1 / self.n_actions)

    def action_probabilities(self, policy: ArrayLike) -> Floats:
        """Return a policy of either form as a matrix, with a row for each state."""
        array = _arguments.by_state(policy, "policy", (1, 2), self.n_states)
        if array.ndim == 2:
            return _checks.probabilities(self.per_action(array, "policy"), "policy")
        chosen = array[:, None] == np.arange(self.n_actions)
        if not (known := chosen.any(axis=1)).all():
            rule = f"actions must be integers from 0 to {self.n_actions - 1}"
            raise ValueError(f"policy[{known.argmin()}] is {array[known.argmin()]:g}, but {rule}")
        return chosen.astype(np.float64)

    def per_action(self, table: ArrayLike, name: str, ndim: int = 2) -> Floats:
        """Return `table` (`name` in errors) with `ndim` axes, adding that of actions if need be."""
        array = _arguments.by_state(table, name, (ndim - 1, ndim), self.n_states)
        if array.ndim < ndim:
            return np.repeat(array[:, None], self.n_actions, axis=1)
        if array.shape[1] != self.n_actions:
            rule = f"its second axis must run over {self.n_actions} actions"
            raise ValueError(f"{name} has shape {array.shape}, but {rule}")
        return array

    def chain(self, policy: ArrayLike) -> csr_array:
        """Return the sparse matrix ``P[s, j] = sum_a policy[s, a] transitions[a][s, j]``."""
        choices = self.action_probabilities(policy).T
        return csr_array(sum(diags_array(choices[a]) @ p for a, p in enumerate(self.transitions)))

    def lookahead(self, values: ArrayLike) -> Floats:
        """Return the expected value of the next state, indexed ``[s, a]``.

        `values` has a number for each state, or a row, whose axis then comes last in the result.
        """
        array = _arguments.by_state(values, "values", (1, 2), self.n_states)
        return (self._outcomes @ array).reshape(self.n_actions, *array.shape).swapaxes(0, 1)

    def sample(
        self, policy: ArrayLike, n: int, start: int, rng: Seed = None
    ) -> tuple[Integers, Integers]:
        """Follow `policy` from `start`, seeded by `rng`; return `n` states and their actions."""
        choices = self.action_probabilities(policy).T.ravel()
        n, generator = _checks.whole_number(n, "n"), _checks.generator(rng)
        start = markov.checked_state(start, "start", self.n_states)
        edges = (diags_array(choices) @ self._outcomes).tocoo()
        order = np.argsort(edges.row % self.n_states, kind="stable")
        pair, target = (ends[order].astype(np.int64) for ends in (edges.row, edges.col))
        walker = Walker(pair % self.n_states, pair, target, edges.data[order])
        actions, states = np.divmod(walker.walk(np.array([start]), n, generator)[0], self.n_states)
        return states, actions

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n_states={self.n_states}, n_actions={self.n_actions})"
