"""Temporal-difference (TD) learning of successor features. With one-hot phi, Psi is the SR.

    delta = phi[s] + gamma Psi[s'] - Psi[s]        the TD error of a step from s to s'
    Psi[s] += alpha delta                          TD(0)

TD(λ) also passes the error back to earlier states, in proportion to their eligibility traces.

Chapters 2 and 3. Sutton (1988), "Learning to predict by the methods of temporal differences";
van Seijen et al. (2016), "True online temporal-difference learning".
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._progress import progress
from psrlib._sequences import BATCH, Data, Sequences
from psrlib.sr import _arguments

# A trace this far below the learning rate is dropped, so a step touches only recent states.
NEGLIGIBLE_TRACE = 1e-12


def td(
    states: Data,
    gamma: float,
    alpha: ArrayLike = 0.01,
    *,
    lam: float = 0.0,
    n_states: int | None = None,
    initial: ArrayLike | None = None,
) -> Floats:
    """Return the successor representation M, learned from visited states by TD(λ).

    In TD(0), a step from s to s' adds ``alpha * (onehot(s) + gamma * M[s'] - M[s])`` to ``M[s]``.

    `states` is one path or a list of them, which no transition joins. The discount `gamma` is below
    1. The learning rate `alpha`, above 0 and at most 1, is one number or one for each transition. A
    constant rate leaves an error of the order of its square root, however long the path.

    `lam` is λ, from 0 to 1. Each step also corrects the rows of earlier states, with a weight that
    falls by ``gamma * lam`` a step. This is *true online* TD(λ), with Dutch traces: each visit
    moves its row towards the λ-return so far. Unlike accumulating traces, it is always bounded.

    M starts as a copy of `initial`, or as zeros, and a state that no path leaves keeps that row.
    `n_states` is by default the size of `initial`, or else one more than the largest state visited.

    >>> from psrlib import sr
    >>> sr.td([0, 1] * 200, gamma=0.5, alpha=0.5)[0].round(3)
    array([1.333, 0.667])
    """
    matrix = None if initial is None else _checks.square_matrices(initial, "initial", 2)
    if matrix is not None:
        if n_states not in (None, len(matrix)):
            raise ValueError(f"initial has shape {matrix.shape}, but n_states is {n_states}")
        n_states = len(matrix)
    paths = Sequences(states, n_states, name="states", noun="state")
    matrix = _arguments.blank_sr(paths.n_symbols) if matrix is None else matrix
    return _learn(matrix, None, paths, gamma, alpha, lam)


def td_features(
    states: Data,
    features: ArrayLike,
    gamma: float,
    alpha: ArrayLike = 0.01,
    *,
    lam: float = 0.0,
    initial: ArrayLike | None = None,
) -> Floats:
    """Return the successor features, ``M @ features``, learned by TD(λ) without forming M.

    `features` has a row for each state, and the result has its shape. If it is a vector of rewards,
    the result is their value. `states`, `gamma`, `alpha`, `lam` and `initial` are as in `td`.

    >>> from psrlib import sr
    >>> sr.td_features([0, 1] * 200, [0, 3], gamma=0.5, alpha=0.5).round(3)
    array([2., 4.])
    """
    phi = _arguments.by_state(features, "features", (2, 1), None)
    initial = np.zeros_like(phi) if initial is None else initial
    psi = _checks.finite_array(initial, "initial", phi.ndim)
    if psi.shape != phi.shape:
        raise ValueError(f"initial has shape {psi.shape}, but features has shape {phi.shape}")
    paths = Sequences(states, len(phi), name="states", noun="state")
    rows = psi.reshape(len(phi), -1), phi.reshape(len(phi), -1)
    return _learn(*rows, paths, gamma, alpha, lam).reshape(phi.shape)


class _Traces(NamedTuple):
    """What TD(λ) carries from one step to the next."""

    weight: Floats  # each state's eligibility trace: its share of the next error
    recent: Integers  # begins with the states whose weight is not zero
    forecast: Floats  # the current state's row, as it stood when it served as a target
    error: Floats


def _learn(
    psi: Floats, phi: Floats | None, paths: Sequences, gamma: float, alpha: ArrayLike, lam: float
) -> Floats:
    gamma, lam = _arguments.discount(gamma), _checks.fraction(lam, "lam")
    n_transitions = paths.total - int(np.count_nonzero(paths.lengths))
    if n_transitions == 0:
        raise ValueError("states holds no transition; a path needs at least two states")
    rates = _rates(alpha, n_transitions)
    n, k = psi.shape
    traces = _Traces(np.zeros(n), np.zeros(n, np.int64), np.zeros(k), np.zeros(k)) if lam else None
    place = (n, 0, 0)
    for batch in progress(paths.stream(), "TD learning", math.ceil(paths.total / BATCH)):
        place = _follow(psi, phi, traces, gamma, lam, rates, batch, *place)
    return psi


def _rates(alpha: ArrayLike, n_transitions: int) -> Floats:
    rates = _checks.finite_array(np.atleast_1d(alpha), "alpha", 1)
    if np.ndim(alpha) and len(rates) != n_transitions:
        raise ValueError(f"alpha has {len(rates)} rates, but there are {n_transitions} transitions")
    for extreme in (rates.min(), rates.max()):
        _checks.fraction(extreme, "alpha", zero=False)
    return rates


@compiled(fastmath={"contract"})
def _follow(
    psi: Floats,
    phi: Floats | None,
    traces: _Traces | None,
    gamma: float,
    lam: float,
    rates: Floats,
    states: Integers,
    s: int,
    step: int,
    n_recent: int,
) -> tuple[int, int, int]:
    """Update `psi` in place. The value ``len(psi)`` marks the gap between two paths.

    Without `phi` the features are one-hot. Numba settles each ``is None`` as it compiles, so TD(0)
    pays nothing for traces.
    """
    n, k = psi.shape
    for s_next in states:
        if s < n and s_next < n:
            alpha = rates[min(step, len(rates) - 1)]
            if traces is not None:
                for j in range(k):
                    seen = (j == s) if phi is None else phi[s, j]
                    traces.error[j] = seen + gamma * psi[s_next, j] - traces.forecast[j]
                    traces.forecast[j] = psi[s_next, j]
            for j in range(k):
                psi[s, j] += alpha * (gamma * psi[s_next, j] - psi[s, j])
                if phi is not None:
                    psi[s, j] += alpha * phi[s, j]
            if phi is None:
                psi[s, s] += alpha
            if traces is not None:
                n_recent = _pass_back(psi, traces, n_recent, s, alpha, gamma * lam)
            step += 1
        elif traces is not None:
            traces.weight[traces.recent[:n_recent]] = 0
            n_recent = 0
        s = s_next
    return s, step, n_recent


@compiled(fastmath={"contract"})
def _pass_back(
    psi: Floats, traces: _Traces, n_recent: int, s: int, alpha: float, decay: float
) -> int:
    """Share the error among earlier visits, add this visit to s, and count the traces kept."""
    weight, recent, _, error = traces
    weight[s] *= 1 - alpha  # the step just made overwrote this much of the earlier ones
    kept = 0
    for i in recent[:n_recent]:
        weight[i] *= decay
        share = weight[i]
        if share > NEGLIGIBLE_TRACE * alpha:
            for j in range(len(error)):
                psi[i, j] += share * error[j]
            recent[kept] = i
            kept += 1
        else:
            weight[i] = 0
    if weight[s] == 0:
        recent[kept] = s
        kept += 1
    weight[s] += alpha
    return kept
