"""From the co-occurrences of histories and tests to operators.

Each position in the data has a few histories (the words that end there) and a few tests (the words
that start there). Their joint frequencies form the Hankel matrix H. Dividing each row and column
by the square root of its word's frequency gives every entry about the same sampling error, so one
noise level serves the whole matrix.

The singular vectors then give each position a short summary u of its past and v of its future, and

    operators[x] = E[u' v]^-1  E[u' v_next, counting only positions that hold x].

The first entry of u and v is the constant 1, and the rest are centred. So the final vector is
(1, 0, 0, ...), the average state is (1, 0, 0, ...), and probabilities sum to exactly 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, svds

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._kernels.forward import REORDER
from psrlib.spectral.vocabulary import Features, Ids

# Up to this size a dense decomposition is quicker than an iterative one.
DENSE_LIMIT = 100
FIRST_LOOK = 5
ROUNDING = 1e-9


class Spectrum(NamedTuple):
    """The evidence for a rank.

    Attributes
    ----------
    singular_values
        The largest of the scaled Hankel matrix. The first is 1, and belongs to the average
        behaviour of the process; each other is one way in which the past informs the future.
    noise
        For each, about how large sampling error alone would make it, if the true rank ended
        just before it.
    """

    singular_values: Floats
    noise: Floats

    def rank_above(self, margin: float) -> int:
        """Return how many singular values, from the first on, exceed `margin` times their noise."""
        return 1 + int(np.argmin(np.append(self.singular_values[1:] > margin * self.noise[1:], 0)))

    def last_above_noise(self) -> int:
        """Return the least rank that leaves out only singular values below their noise."""
        above = np.flatnonzero(self.singular_values > self.noise)
        return 1 + int(above.max(initial=0))


class Side:
    """The scaled and centred features of histories, or of tests, with a row for each leaf."""

    def __init__(self, features: Features, frequency: Floats, ridge: float) -> None:
        word_frequency = frequency @ features.contains
        # The ridge keeps rare words, whose rows are mostly noise, from counting as much as others.
        # A word that nearly always comes with its parent repeats the parent's row, and counts less.
        novelty = 1 - word_frequency / np.maximum(word_frequency[features.parent], ROUNDING)
        weight = np.sqrt(
            np.where(features.parent > 0, novelty.clip(0), 1) / (word_frequency + ridge)
        )
        weight /= max(np.linalg.norm(word_frequency * weight), ROUNDING)
        self.frequency = frequency
        self.matrix = features.contains.copy()
        self.matrix.data = weight[self.matrix.indices]
        self.mean = word_frequency * weight
        self.variance = (word_frequency * (1 - word_frequency)) @ weight**2

    def centred(self, directions: Floats) -> Floats:
        """Return each leaf's coordinates along `directions`, less their mean."""
        return self.matrix @ directions - self.mean @ directions

    def project(self, directions: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each leaf's coordinates, their variances, and the variance left before each."""
        coordinates = self.centred(directions)
        variances = self.frequency @ coordinates**2
        left = self.variance - (np.cumsum(variances) - variances)
        return coordinates, variances, np.maximum(left, 0)


class Factorisation(NamedTuple):
    """Summaries u and v for each history and test leaf, scaled so that E[u' v] is the identity."""

    u: Floats
    v: Floats
    spectrum: Spectrum


def cooccurrences(histories: Ids, tests: Ids, shape: tuple[int, int]) -> csr_array:
    """Count how often each history leaf meets each test leaf."""
    cells, counts = np.unique(histories.astype(np.uint32) << 16 | tests, return_counts=True)
    row_starts = np.searchsorted(cells >> 16, np.arange(shape[0] + 1, dtype=np.uint32))
    return csr_array((counts, cells & 0xFFFF, row_starts), shape=shape)


def factorise(
    counts: csr_array, histories: Features, tests: Features, ridge: float, least: int, most: int
) -> Factorisation:
    """Decompose the Hankel matrix down to its noise, keeping from `least` to `most` directions."""
    n = counts.sum()
    joint = counts / n
    past, future = Side(histories, joint.sum(axis=1), ridge), Side(tests, joint.sum(axis=0), ridge)
    most = min(most, *joint.shape) - 1
    size = min(max(FIRST_LOOK, least + 2), most)
    while True:
        left, singular, right = _hankel_svd(past, joint, future, size)
        u, u_variance, u_left = past.project(left)
        v, v_variance, v_left = future.project(right)
        # Chevet's bound on the expected norm of a random matrix with these row and column
        # variances, plus one standard deviation.
        expected = np.sqrt(u_left * v_variance) + np.sqrt(v_left * u_variance)
        noise = (expected + np.sqrt(u_variance * v_variance)) / np.sqrt(n) + ROUNDING
        spectrum = Spectrum(np.append(1, singular), np.append(noise[:1].sum(), noise))
        if size == most or spectrum.last_above_noise() <= 0.8 * size:
            break
        size = min(3 * size, most)
    real = singular > ROUNDING
    spread = np.sqrt(v_variance[real])
    return Factorisation(
        np.column_stack([np.ones(len(u)), u[:, real] * spread / singular[real]]),
        np.column_stack([np.ones(len(v)), v[:, real] / spread]),
        spectrum,
    )


def _hankel_svd(past: Side, joint: csr_array, future: Side, k: int) -> tuple[Floats, ...]:
    """Return the `k` leading singular triplets of the centred Hankel matrix.

    It is the product ``past.T @ joint @ future``, whose factors are far sparser than it is.
    """
    rows, columns, transposed = past.matrix.T, future.matrix.T, joint.T

    def times(x: Floats) -> Floats:
        return rows @ (joint @ future.centred(x))

    if min(joint.shape) <= max(DENSE_LIMIT, 4 * k):
        u, s, vt = np.linalg.svd(times(np.eye(joint.shape[1])), full_matrices=False)
        return u[:, :k], s[:k], vt[:k].T
    centred = LinearOperator(
        joint.shape, times, lambda y: columns @ (transposed @ past.centred(y)), dtype=np.float64
    )
    # The start vector is fixed so that the same data always give the same model.
    start = np.cos(np.arange(min(joint.shape)))
    u, s, vt = svds(centred, k, tol=1e-2, v0=start)
    return u[:, ::-1], s[::-1], vt[::-1].T


@compiled(fastmath=REORDER)
def shifted_moments(
    histories: Ids, next_tests: Ids, ends: Integers, u: Floats, v: Floats
) -> Floats:
    """Sum ``outer(u[history], v[next test])`` for each symbol, whose positions stop at `ends`."""
    d = u.shape[1]
    moments, futures = np.zeros((len(ends), d, d)), np.zeros(u.shape)
    start = 0
    for x in range(len(ends)):
        for t in range(start, ends[x]):
            for j in range(d):
                futures[histories[t], j] += v[next_tests[t], j]
        for h in range(len(u)):
            if futures[h, 0] > 0:
                for i in range(d):
                    for j in range(d):
                        moments[x, i, j] += u[h, i] * futures[h, j]
                futures[h] = 0
        start = ends[x]
    return moments
