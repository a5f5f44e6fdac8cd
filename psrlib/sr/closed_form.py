"""The successor representation of a known chain: whole, or only the part that is wanted."""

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
    """Return ``M = (I - gamma P)^-1``, the solution of the Bellman equation ``M = I + gamma P M``.

    The result is dense even if the chain is sparse. In a large world, use `row`, `column` or
    `successor_features`.

    >>> exact([[0, 1], [1, 0]], gamma=0.5).round(3)
    array([[1.333, 0.667],
           [0.667, 1.333]])
    """
    matrix = markov.checked(transition)
    identity = _arguments.blank_sr(matrix.shape[0])
    np.fill_diagonal(identity, 1)
    # The transpose is diagonally dominant by columns, so the solver swaps no rows, and a state
    # that cannot be reached gets exactly 0.
    return np.ascontiguousarray(_solve(matrix.T, gamma, identity).T)


def successor_features(transition: Chain, features: ArrayLike, gamma: float) -> Floats:
    """Return ``Psi = M @ features``, by solving ``Psi = features + gamma P Psi`` without M.

    `features` has a row for each state. If it is a vector of rewards, the result is their value.

    >>> successor_features([[0, 1], [0, 1]], [[1, 0], [0, 2]], gamma=0.5)
    array([[1., 2.],
           [0., 4.]])
    """
    matrix = markov.checked(transition)
    return _solve(matrix, gamma, _arguments.by_state(features, "features", (2, 1), matrix.shape[0]))


def row(transition: Chain, state: int, gamma: float) -> Floats:
    """Return ``M[state]``: the discounted visits to every state, starting from this one.

    >>> row([[0, 1], [0, 1]], 0, gamma=0.75)
    array([1., 3.])
    """
    matrix = markov.checked(transition)
    return _solve(matrix.T, gamma, _one_hot(state, matrix.shape[0]))


def column(transition: Chain, state: int, gamma: float) -> Floats:
    """Return ``M[:, state]``: the discounted visits to this state, starting from every state.

    >>> column([[0, 1], [0, 1]], 1, gamma=0.75)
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
