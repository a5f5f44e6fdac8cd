"""Policy evaluation, value iteration, and generalised policy improvement (GPI).

    Q[s, a] = r[s, a] + gamma sum_j P[a, s, j] V[j]        V[s] = max_a Q[s, a] at the optimum
    psi[s, a] = phi[s, a] + gamma sum_j P[a, s, j] Psi[j]  Q = psi @ w, if r = phi @ w
    policy[s] = argmax_a max_i psi_i[s, a] @ w             (GPI, over known policies i)

A reward r is indexed ``[s]`` or ``[s, a]``, and features phi ``[s, i]`` or ``[s, a, i]``.

Chapter 3. Barreto et al. (2017), "Successor features for transfer in reinforcement learning".
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._progress import progress
from psrlib.errors import NotConvergedError
from psrlib.sr import _arguments
from psrlib.sr.closed_form import successor_features
from psrlib.sr.mdp import MDP

# Action values that differ by less than this fraction differ only by rounding.
TIE = 1e-12


class Solution(NamedTuple):
    """The optimal ``values[s]`` and ``action_values[s, a]``, and a greedy ``policy[s]``."""

    values: Floats
    action_values: Floats
    policy: Integers


def greedy(action_values: ArrayLike) -> Integers:
    """Return each state's best action by ``action_values[s, a]``. A tie goes to the first.

    >>> from psrlib import sr
    >>> sr.greedy([[0.3, 0.1 + 0.2], [0, 1]])  # rounding does not break a tie
    array([0, 1])
    """
    q = _checks.finite_array(action_values, "action_values", 2)
    best = q.max(axis=1, keepdims=True)
    return (q >= best - TIE * np.abs(best)).argmax(axis=1)


def evaluate(mdp: MDP, policy: ArrayLike, reward: ArrayLike, gamma: float) -> Floats:
    """Return each state's value, ``M @ reward``, under `policy` in `mdp` at the discount `gamma`.

    A reward, indexed ``[s]`` or ``[s, a]``, is collected before the agent moves.

    >>> from psrlib import sr
    >>> sr.evaluate(sr.track(3), policy=[1, 1, 1], reward=[0, 0, 1], gamma=0.5)
    array([0.5, 1. , 2. ])
    """
    return _accumulate(mdp, policy, _checked(mdp).per_action(reward, "reward"), gamma)


def action_features(mdp: MDP, policy: ArrayLike, features: ArrayLike, gamma: float) -> Floats:
    """Return ``psi[s, a]``, the successor features of doing a at s in `mdp`, and then `policy`.

    `features` is indexed ``[s, i]`` or ``[s, a, i]``. For the reward ``features @ w`` and the
    discount `gamma`, the policy's action values are ``psi @ w``.

    >>> from psrlib import sr
    >>> sr.action_features(sr.track(2), [1, 1], [[1, 0], [0, 1]], gamma=0.5)[0, 1]
    array([1., 1.])
    """
    phi = _checked(mdp).per_action(features, "features", 3)
    onward = mdp.lookahead(_accumulate(mdp, policy, phi, gamma))
    return phi + gamma * onward


def gpi(library: ArrayLike, weights: ArrayLike) -> Integers:
    """Return the policy that generalised policy improvement finds: an action for each state.

    `library` lists the `action_features` of some policies. For the reward ``features @ weights``,
    the result is at least as good as each of them, in every state.

    >>> from psrlib import sr
    >>> going_left = sr.action_features(sr.track(2), [3, 3], [[1, 0], [0, 1]], gamma=0.5)
    >>> sr.gpi([going_left], weights=[0, 1])
    array([1, 0])
    """
    psi = _checks.finite_array(library, "library (policy, state, action, feature)", 4)
    w = _checks.finite_array(weights, "weights", 1)
    if len(w) != psi.shape[-1]:
        raise ValueError(f"weights has {len(w)} entries, but there are {psi.shape[-1]} features")
    return greedy((psi @ w).max(axis=0))


def value_iteration(
    mdp: MDP, reward: ArrayLike, gamma: float, *, tol: float = 1e-10, max_iter: int = 1_000_000
) -> Solution:
    """Return the optimal `Solution` of `mdp`, for `reward` and `gamma` as in `evaluate`.

    No value is wrong by more than `tol` times the largest. If `max_iter` sweeps cannot ensure
    that, a `NotConvergedError` says so.

    >>> from psrlib import sr
    >>> sr.value_iteration(sr.track(3), [0, 0, 1], gamma=0.5).values.round(6)
    array([0.5, 1. , 2. ])
    """
    # Laid out as `lookahead` is, which makes the maximum over actions several times faster.
    r = np.asfortranarray(_checked(mdp).per_action(reward, "reward"))
    gamma, tol = _arguments.discount(gamma), _checks.fraction(tol, "tol", zero=False)
    max_iter = _checks.whole_number(max_iter, "max_iter", 1)
    values, reached = np.zeros(mdp.n_states), np.zeros(mdp.n_states, bool)
    for _ in progress(iter(range(max_iter)), "Value iteration"):
        q = r + gamma * mdp.lookahead(values)
        previous, values = values, q.max(axis=1)
        error = gamma / (1 - gamma) * np.abs(values - previous).max()
        # A distant reward adds almost nothing to a state's value, yet decides which way to go.
        spreading = values[~reached].any()
        reached |= values != 0
        if error <= tol * np.abs(values).max() and not spreading:
            return Solution(values, q, greedy(q))
    raise NotConvergedError(
        f"value iteration did not converge in {max_iter:,} sweeps, and values may be wrong by "
        f"{error:.3g}; raise max_iter or tol, or lower gamma"
    )


def _checked(mdp: MDP) -> MDP:
    if not isinstance(mdp, MDP):
        raise TypeError(f"mdp must be an MDP or a Gridworld, not {type(mdp).__name__}")
    return mdp


def _accumulate(mdp: MDP, policy: ArrayLike, table: Floats, gamma: float) -> Floats:
    """Return the expected discounted sum of ``table[s, a]`` from each state."""
    mean = np.einsum("sa,sa...->s...", mdp.action_probabilities(policy), table)
    return successor_features(mdp.chain(policy), mean, gamma)
