"""The successor representation (SR) of a known chain P: whole, or only the part that is wanted.

    M = sum_t gamma^t P^t        M = I + gamma P M (Bellman)        M = (I - gamma P)^-1
    Psi = M Phi                  Psi = Phi + gamma P Psi            (successor features)

Chapters 2 and 3. Dayan (1993), "Improving generalization for temporal difference learning".
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array, csr_array, eye_array, issparse
from scipy.sparse.linalg import splu

from psrlib import markov
from psrlib._checks import Floats
from psrlib.markov import Chain
from psrlib.sr import _arguments


def exact(transition: Chain, gamma: float) -> Floats:
    """Return the SR, ``M = (I - gamma P)^-1``, for the `transition` matrix P and discount `gamma`.

    M is dense even if P is sparse. In a large world, use `row`, `column` or `successor_features`.

    >>> from psrlib import sr
    >>> sr.exact([[0, 1], [0, 1]], gamma=0.5)
    array([[1., 1.],
           [0., 2.]])
    """
    matrix = markov.checked(transition)
    identity = _arguments.blank_sr(matrix.shape[0])
    np.fill_diagonal(identity, 1)
    # The transpose is diagonally dominant by columns, so the solver swaps no rows, and a state
    # that cannot be reached gets exactly 0.
    return np.ascontiguousarray(_solve(matrix.T, gamma, identity).T)


def successor_features(transition: Chain, features: ArrayLike, gamma: float) -> Floats:
    """Return ``M @ features``, where M is ``exact(transition, gamma)``, without forming M.

    `features` has a row for each state. If it is a vector of rewards, the result is their value.

    >>> from psrlib import sr
    >>> sr.successor_features([[0, 1], [0, 1]], [1, 2], gamma=0.5)
    array([3., 4.])
    """
    matrix = markov.checked(transition)
    return _solve(matrix, gamma, _arguments.by_state(features, "features", (2, 1), matrix.shape[0]))


def row(transition: Chain, state: int, gamma: float) -> Floats:
    """Return ``exact(transition, gamma)[state]``: the discounted visits from `state` to each.

    >>> from psrlib import sr
    >>> sr.row([[0, 1], [0, 1]], 0, gamma=0.75)
    array([1., 3.])
    """
    matrix = markov.checked(transition)
    return _solve(matrix.T, gamma, _one_hot(state, matrix.shape[0]))


def column(transition: Chain, state: int, gamma: float) -> Floats:
    """Return ``exact(transition, gamma)[:, state]``: the discounted visits to `state` from each.

    >>> from psrlib import sr
    >>> sr.column([[0, 1], [0, 1]], 1, gamma=0.75)
    array([3., 4.])
    """
    matrix = markov.checked(transition)
    return _solve(matrix, gamma, _one_hot(state, matrix.shape[0]))


def _one_hot(state: int, n_states: int) -> Floats:
    return np.eye(1, n_states, markov.checked_state(state, "state", n_states))[0]


def _solve(matrix: Floats | csr_array, gamma: float, right: Floats) -> Floats:
    """Return ``(I - gamma matrix)^-1 @ right``."""
    gamma = _arguments.discount(gamma)
    if not issparse(matrix):
        return np.linalg.solve(np.eye(len(right)) - gamma * matrix, right)
    system = csc_array(eye_array(len(right)) - gamma * matrix)
    # A dominant diagonal is a safe pivot, and keeps the tiny values far from a reward accurate.
    return splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(right)
