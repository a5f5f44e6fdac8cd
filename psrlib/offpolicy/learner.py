"""From a log of actions to operators.

As in `psrlib.spectral.hankel`, singular vectors give each step a summary u of its past and v of its
future, each opening with a constant 1, and scaled so that E[u' v] is the identity. With w the
step's importance weight,

    operators[a, o] = E[w u' v_next, counting only steps that hold a and o],
    reward[a]       = E[w u' r,      counting only steps that hold a].

Weights make the noise uneven, so it is measured: the log is dealt into eight parts, and the
differences between their Hankel matrices are matrices of pure sampling error.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import hadamard

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._progress import progress
from psrlib.models.controlled import Names
from psrlib.offpolicy.fitted import FittedControlledPSR
from psrlib.offpolicy.log import Log, Trajectories
from psrlib.offpolicy.outcomes import outcomes
from psrlib.offpolicy.weights import importance_weights
from psrlib.spectral.hankel import ROUNDING, Side, Spectrum
from psrlib.spectral.sample import _shrunk_mean
from psrlib.spectral.vocabulary import LONGEST_WORD, Vocabulary

FEWEST_STEPS, MOST_CONTEXTS, BASIS_WORDS = 20, 8192, 400
PARTS, BLOCKS = 8, 64
# A singular value counts if it is this many times the noise.
MARGIN = 1.35
# Singular values that are shown beyond the first one to sink into the noise.
SHOWN = 4
POWER_STEPS = 12


class _Directions(NamedTuple):
    """Columns that turn a history leaf into u, and the raw outcomes into v, without the 1."""

    past: Floats
    future: Floats
    spectrum: Spectrum

    def evidence(self, rank: int | None) -> tuple[int, float]:
        """Return the rank, and how far its least singular value stands above the noise."""
        rank = min(rank or self.spectrum.rank_above(MARGIN), len(self.spectrum.noise))
        return rank, self.spectrum.singular_values[rank - 1] / self.spectrum.noise[rank - 1]


def fit(
    data: Trajectories,
    rank: int | None = None,
    *,
    probabilities: Any = None,
    discount: float | None = None,
    actions: int | Names = None,
    observations: int | Names = None,
) -> FittedControlledPSR:
    """Learn a controlled PSR from data. See `ControlledPSR.fit`."""
    rank = None if rank is None else _checks.whole_number(rank, "rank", 1)
    log = Log(data, probabilities, actions, observations)
    hankel = _Hankel(log)
    sizes = progress(hankel.basis_sizes(), "Choosing a basis")
    best = max(
        (hankel.factorise(size, rank or 1) for size in sizes), key=lambda d: d.evidence(rank)
    )
    found, _ = best.evidence(rank)
    if rank and found < rank:
        raise ValueError(f"rank is {rank}, but the Hankel matrix of these data has rank {found}")

    u = np.insert(best.past[:, : found - 1], 0, 1, axis=1)
    v = np.insert(hankel.future.raw @ best.future[:, : found - 1], 0, 1, axis=1)
    operators, reward = _regress(log, hankel, u, v)
    openings = v[log.starts[log.left[log.starts] >= hankel.longest_test]]
    initial = _shrunk_mean(openings, signal=1 / (hankel.leaf_frequency @ u**2))
    basis = hankel.words.spell(hankel.histories.words), hankel.words.spell(hankel.tests.words)
    bounds = np.abs(v).max(axis=0)
    return FittedControlledPSR(
        log, operators, initial, reward, bounds, best.spectrum, basis, discount
    )


class _Hankel:
    """The weighted co-occurrences of histories and outcomes, and seven samples of their noise."""

    def __init__(self, log: Log) -> None:
        room = np.array([np.sum(log.left > k) for k in range(1, LONGEST_WORD + 1)])
        if room[0] < FEWEST_STEPS:
            raise ValueError(
                f"data has {room[0]} steps that another follows; at least {FEWEST_STEPS} are needed"
            )
        least = max(5 * log.n_actions, log.total / MOST_CONTEXTS)
        self.words = words = Vocabulary(log.stream, log.gap, least)
        self.weights = importance_weights(log, words)

        counts = np.sort(words.count)[::-1][: max(BASIS_WORDS, 2 * log.gap)]
        self.histories = words.histories(counts[-1])
        # Long tests must not cost more than half of the steps.
        self.tests = words.tests(counts[-1], max(int(np.sum(room >= log.total / 2)), 1))
        self.longest_test = max(words.length[self.tests.words[-1]], 1)
        usable = log.left > self.longest_test
        self.places = np.flatnonzero(usable)
        self.leaves: Integers = self.histories.leaf[words.before[self.places]].astype(np.int64)
        self.future = outcomes(log, self.weights, words, self.tests, usable)

        n, n_leaves = len(self.places), len(self.histories.words)
        self.leaf_frequency = np.bincount(self.leaves, minlength=n_leaves) / n
        self._word_frequency = self.leaf_frequency @ self.histories.contains
        rows = np.arange(n) * BLOCKS // n % PARTS * n_leaves + self.leaves
        deal = sparse.csr_array(
            (np.full(n, 1 / n), (rows, self.places)), shape=(PARTS * n_leaves, len(log.stream))
        )
        parts = (deal @ self.future.raw @ self.future.standardise).toarray()
        # The first is the sum of the parts. In the others, half the parts are taken from the rest.
        self._joint = np.tensordot(hadamard(PARTS), parts.reshape(PARTS, n_leaves, -1), 1)
        self._coarsest, self._finest = 4.0 * max(log.gap, 8), log.total / counts[-1]

    def basis_sizes(self) -> list[float]:
        """A basis of size K holds the words whose frequency is at least 1 / 2K."""
        sizes = [self._coarsest]
        while sizes[-1] < self._finest / 2:
            sizes.append(4 * sizes[-1])
        return sizes

    def factorise(self, size: float, least: int) -> _Directions:
        """Decompose the matrix down to its noise, and at least as far as the rank `least`."""
        rows = np.flatnonzero(self._word_frequency >= 0.5 / size)
        columns = np.flatnonzero(self.future.frequency >= 0.5 / size)
        past = Side(self.histories, self.leaf_frequency, 1 / size)
        features = past.centred(np.eye(len(self.leaf_frequency))[:, rows])
        frequency = self.future.frequency[columns]
        damping = np.sqrt(frequency / (frequency + 1 / size))
        hankel, *errors = features.T @ (self._joint[:, :, columns] * damping)
        left, singular, right = np.linalg.svd(hankel, full_matrices=False)

        noise, error = [], np.array(errors)
        for k in range(np.count_nonzero(singular > ROUNDING)):
            # The size of the error outside the directions so far, plus one standard deviation.
            deviation = np.sqrt(np.mean((error @ right[k] @ left[:, k]) ** 2))
            noise.append(_typical_norm(error) + deviation + ROUNDING)
            if singular[k] < MARGIN * noise[k] and k + 2 >= least:
                noise += [noise[k]] * int(np.sum(singular[k + 1 : k + 1 + SHOWN] > ROUNDING))
                break
            error -= left[:, k, None] * (left[:, k] @ error)[:, None]
            error -= (error @ right[k])[..., None] * right[k]
        k = len(noise)
        return _Directions(
            features @ left[:, :k] / singular[:k],
            self.future.standardise[:, columns] @ (right[:k] * damping).T,
            Spectrum(np.append(1, singular[:k]), np.array([noise[0] if k else ROUNDING, *noise])),
        )


def _typical_norm(matrices: Floats) -> float:
    """Return the root mean square of their largest singular values, by power iteration."""
    longest = np.linalg.norm(matrices, axis=2).argmax(axis=1)
    x = matrices[np.arange(len(matrices)), longest][..., None]
    for _ in range(POWER_STEPS):
        y = matrices @ (x / np.linalg.norm(x, axis=1, keepdims=True).clip(ROUNDING))
        x = matrices.swapaxes(1, 2) @ y
    return float(np.sqrt(np.sum(y**2) / len(matrices)))


def _regress(log: Log, hankel: _Hankel, u: Floats, v: Floats) -> tuple[Floats, Floats | None]:
    """Return the operators and the reward."""
    places, (n_leaves, d) = hankel.places, u.shape
    action = log.action[places]
    totals = np.bincount(action, hankel.weights[places], log.n_actions)
    if not totals.all():
        raise ValueError(
            f"data tries the action {log.actions[totals.argmin()]} only at the very end of a "
            "trajectory, so its effect is unknown"
        )
    weights = hankel.weights[places] / totals[action]

    def moments(group: Integers, n_groups: int, values: Floats) -> Floats:
        cells = group * n_leaves + hankel.leaves, np.arange(len(places))
        sums = sparse.csr_array((weights, cells), shape=(n_groups * n_leaves, len(places))) @ values
        return u.T @ sums.reshape(n_groups, n_leaves, -1)

    operators = moments(log.stream[places].astype(np.int64), log.gap, v[places + 1])
    operators = operators.reshape(log.n_actions, -1, d, d)
    # By chance, the steps that hold an action do not quite have the average past. Correcting for
    # that makes its observations' probabilities sum to exactly 1.
    imbalance = operators[..., 0].sum(axis=1) - np.eye(d)[0]
    operators -= imbalance[:, None, :, None] * operators[:, :, :1]
    if log.rewards is None:
        return operators, None
    reward = moments(action, log.n_actions, log.rewards[places, None])[..., 0]
    return operators, reward - imbalance * reward[:, :1]
