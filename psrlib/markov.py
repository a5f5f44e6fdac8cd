"""Finite Markov chains, given as a matrix with ``transition[i, j] = P(go to j | at i)``.

The matrix may be an array, nested lists or a scipy sparse matrix. A sparse one stays sparse.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse, sparray, spmatrix
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from psrlib import _checks
from psrlib._checks import Floats, Integers, Seed
from psrlib._compiled import compiled
from psrlib._kernels.alias import Walker

Chain: TypeAlias = ArrayLike | sparray | spmatrix

# The most entries that any dense working array may have: 3.2 GB.
MAX_ENTRIES = 20_000**2


def checked(transition: Chain, name: str = "transition") -> Floats | csr_array:
    """Return a private copy of a transition matrix, or say what is wrong with it.

    >>> checked([[0.5, 0.4], [0, 1]])
    Traceback (most recent call last):
    ValueError: transition[0, :] sums to 0.9; each row must sum to 1
    """
    if not issparse(transition):
        return _checks.stochastic_matrix(transition, name)
    matrix = csr_array(transition, copy=True)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be square, but has shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf" or matrix.shape[0] == 0:
        raise ValueError(f"{name} must be a non-empty matrix of real numbers")
    matrix = matrix.astype(np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (valid := np.isfinite(matrix.data) & (matrix.data > 0)).all():
        k = valid.argmin()
        place = _checks.entry(name, [ends[k] for ends in matrix.nonzero()])
        raise ValueError(f"{place} is {matrix.data[k]:g}, which is not a probability")
    sums = _checks.finite_array(matrix.sum(axis=1), name, 1)
    _checks.probabilities(sums[:, None], name)
    weights = matrix.data / np.repeat(sums, np.diff(matrix.indptr))
    # A Walker packs two states into one 64-bit integer.
    columns, starts = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return csr_array((weights, columns, starts), matrix.shape)


def checked_state(state: int, name: str, n_states: int) -> int:
    """Return a state of a chain that has `n_states`, or say what is wrong with it."""
    if _checks.whole_number(state, name) >= n_states:
        raise ValueError(f"{name} is {state}, but states must be in the range 0 to {n_states - 1}")
    return int(state)


def closed_classes(transition: Chain) -> list[Integers]:
    """Return the sets of states that the chain can enter, roam and never leave.

    >>> closed_classes([[0.5, 0.5], [0, 1]])
    [array([1])]
    """
    edges = checked(transition) > 0
    _, component = connected_components(csr_array(edges), connection="strong")
    source, target = (component[ends] for ends in edges.nonzero())
    closed = np.setdiff1d(component, source[source != target])
    return sorted((np.flatnonzero(component == c) for c in closed), key=lambda states: states[0])


def stationary(transition: Chain) -> Floats:
    """Return the distribution with ``pi @ transition == pi``.

    The chain may be periodic and may have transient states. With several closed classes there is
    no single answer, and a `ValueError` says so.

    >>> stationary([[0.85, 0.15], [0.25, 0.75]])
    array([0.625, 0.375])
    """
    matrix = checked(transition)
    recurrent, *others = closed_classes(matrix)
    if others:
        raise ValueError(
            f"transition has no unique stationary distribution: states {recurrent[0]} and "
            f"{others[0][0]} lie in separate closed classes"
        )
    pi, block = np.zeros(matrix.shape[0]), matrix[recurrent][:, recurrent]
    if issparse(block):
        # This order gathers the entries near the diagonal, in a band that is all we need store.
        # Read backwards it gives each state an earlier neighbour, so `leaving` does not underflow.
        order = reverse_cuthill_mckee(block)[::-1]
        recurrent, block = recurrent[order], block[order][:, order]
    source, target = (ends.astype(np.int64) for ends in block.nonzero())
    n, band = len(recurrent), int(np.abs(source - target).max())
    stride = min(n, 2 * band)
    if n * stride > MAX_ENTRIES:
        raise ValueError(
            f"transition links its {n:,} states too widely: its stationary distribution would "
            f"need {n * stride:,} numbers, past the limit of {MAX_ENTRIES:,}"
        )
    entries = np.zeros(n * stride + n)
    entries[source * stride + target] = block[source, target]
    pi[recurrent] = _eliminate(entries, n, band, stride)
    return pi


def sample_path(transition: Chain, n: int, start: int | None = None, rng: Seed = None) -> Integers:
    """Return `n` consecutive states, the first of which is `start` (by default, a stationary draw).

    >>> sample_path([[0, 1], [1, 0]], 5, start=0)
    array([0, 1, 0, 1, 0])
    """
    matrix = checked(transition)
    n, generator = _checks.whole_number(n, "n"), _checks.generator(rng)
    if start is None:
        start = int(generator.choice(matrix.shape[0], p=stationary(matrix)))
    start = checked_state(start, "start", matrix.shape[0])
    return Walker.of_chain(matrix).walk(np.array([start]), n, generator)[0]


@compiled()
def _eliminate(p: Floats, n: int, band: int, stride: int) -> Floats:
    """Solve for an irreducible chain's stationary distribution, overwriting `p`.

    Entry (i, j) is ``p[i * stride + j]`` within `band` of the diagonal, and zero outside it.

    This is the Grassmann-Taksar-Heyman elimination. It never subtracts, so even a very rare
    state's probability is right to its last digits.
    """
    for k in range(n - 1, 0, -1):
        first = max(0, k - band)
        exits = p[k * stride + first : k * stride + k]
        leaving = exits.sum()
        for i in range(first, k):
            detour = p[i * stride + k] / leaving
            p[i * stride + k] = detour
            if detour > 0:
                row = p[i * stride + first : i * stride + k]
                for j in range(len(row)):
                    row[j] += detour * exits[j]
    pi = np.zeros(n)
    pi[0] = 1.0
    for k in range(1, n):
        for i in range(max(0, k - band), k):
            pi[k] += pi[i] * p[i * stride + k]
        if pi[k] > 1:  # keep the largest at 1, so that nothing overflows
            pi[: k + 1] /= pi[k]
    return pi / pi.sum()
