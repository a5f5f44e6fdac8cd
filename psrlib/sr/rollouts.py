"""The Monte Carlo estimate of the successor representation, from rollouts S(0) = s, S(1), ...

    M[s, j] = mean over rollouts of  sum_t gamma^t [S(t) = j]

Chapter 2. Sutton and Barto (2018), Reinforcement Learning: An Introduction, chapter 5.
"""

from __future__ import annotations

import math

import numpy as np

from psrlib import _checks, markov
from psrlib._checks import Floats, Integers, Seed
from psrlib._compiled import compiled
from psrlib._kernels.alias import Walker
from psrlib._progress import progress
from psrlib._sequences import BATCH
from psrlib.markov import Chain
from psrlib.sr import _arguments

NEGLIGIBLE_TAIL = 1e-6


def monte_carlo(
    transition: Chain,
    gamma: float,
    n_rollouts: int = 1000,
    length: int | None = None,
    rng: Seed = None,
) -> Floats:
    """Return an estimate of ``exact(transition, gamma)``, from rollouts that `rng` seeds.

    There are `n_rollouts` from each state, and the error falls as their square root. Each holds
    `length` states, its start included. Stopping there takes ``gamma**length / (1 - gamma)`` from
    the sum of each row; the default keeps that loss below a millionth of the sum.

    >>> from psrlib import sr
    >>> sr.monte_carlo([[0, 1], [1, 0]], gamma=0.5, length=3, rng=0)[0]
    array([1.25, 0.5 ])
    """
    matrix = markov.checked(transition)
    gamma = _arguments.discount(gamma)
    n_rollouts = _checks.whole_number(n_rollouts, "n_rollouts", 1)
    if length is None:
        length = math.ceil(math.log(NEGLIGIBLE_TAIL, gamma)) if gamma > 0 else 1
    length = _checks.whole_number(length, "length", 1)
    walker, generator = Walker.of_chain(matrix), _checks.generator(rng)

    visits, discounts = _arguments.blank_sr(matrix.shape[0]), gamma ** np.arange(length)
    total, at_once = len(visits) * n_rollouts, max(1, BATCH // length)
    for first in progress(range(0, total, at_once), "Rollouts"):
        starts = np.arange(first, min(first + at_once, total)) // n_rollouts
        _add_visits(walker.walk(starts, length, generator), discounts, visits)
    return visits / n_rollouts


@compiled()
def _add_visits(paths: Integers, discounts: Floats, visits: Floats) -> None:
    for path in paths:
        row = visits[path[0]]
        for t in range(len(path)):
            row[path[t]] += discounts[t]
