"""The singular value decomposition of the Hankel matrix, and the noise level of each value.

Chapter 5. Each row and column is divided by the square root of its word's frequency. That gives
every entry about the same sampling error, so one noise level serves the whole matrix. Each is also
centred, which sets apart the first singular value, 1, and its constant vectors.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, svds

from psrlib._checks import Floats
from psrlib.spectral import constants
from psrlib.spectral.basis import Features

ROUNDING = 1e-9


class Spectrum(NamedTuple):
    """The evidence for a rank: the scaled Hankel matrix's largest `singular_values`, and `noise`.

    The first is 1, and belongs to the average behaviour of the process; each other is one way in
    which the past informs the future. Its noise is about how large sampling error alone would make
    it, if the true rank ended just before it.
    """

    singular_values: Floats
    noise: Floats

    def rank_above(self, margin: float) -> int:
        """Return how many singular values, from the first on, exceed `margin` times their noise."""
        return 1 + int(np.argmin(np.append(self.singular_values[1:] > margin * self.noise[1:], 0)))

    def last_above_noise(self) -> int:
        """Return the least rank that leaves out only singular values below their noise."""
        return 1 + int(np.flatnonzero(self.singular_values > self.noise).max(initial=0))


class ScaledFeatures:
    """The scaled and centred features of histories, or of tests, with a row for each leaf."""

    def __init__(self, features: Features, frequency: Floats, size: float) -> None:
        word_frequency = frequency @ features.contains
        # A word that nearly always comes with its parent repeats the parent's row, and counts less.
        novelty = 1 - word_frequency / np.maximum(word_frequency[features.parent], ROUNDING)
        novelty = np.where(features.parent > 0, novelty.clip(0), 1)
        # The ridge, 1 / size, keeps rare words, whose rows are mostly noise, from counting as much.
        weight = np.sqrt(novelty / (word_frequency + 1 / size))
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


def factorise(
    counts: csr_array, histories: Features, tests: Features, size: float, least: int, most: int
) -> tuple[Floats, Floats, Spectrum]:
    """Decompose the Hankel matrix down to its noise, keeping from `least` to `most` directions.

    Returns the summary u of each history leaf and v of each test leaf, with E[u' v] the identity.
    """
    n = counts.sum()
    joint = counts / n
    past = ScaledFeatures(histories, joint.sum(axis=1), size)
    future = ScaledFeatures(tests, joint.sum(axis=0), size)
    most = min(most, *joint.shape) - 1
    k = min(max(constants.FIRST_LOOK, least + 2), most)
    while True:
        left, singular, right = _hankel_svd(past, joint, future, k)
        u, u_variance, u_left = past.project(left)
        v, v_variance, v_left = future.project(right)
        # Chevet's bound on the expected norm of a random matrix with these row and column
        # variances, plus one standard deviation.
        expected = np.sqrt(u_left * v_variance) + np.sqrt(v_left * u_variance)
        noise = (expected + np.sqrt(u_variance * v_variance)) / np.sqrt(n) + ROUNDING
        spectrum = Spectrum(np.append(1, singular), np.append(noise[:1].sum(), noise))
        if k == most or spectrum.last_above_noise() < k:
            break
        k = min(constants.LOOK_GROWTH * k, most)
    real = singular > ROUNDING
    u, v, spread = u[:, real] / singular[real], v[:, real], np.sqrt(v_variance[real])
    return np.insert(u * spread, 0, 1, axis=1), np.insert(v / spread, 0, 1, axis=1), spectrum


def _hankel_svd(
    past: ScaledFeatures, joint: csr_array, future: ScaledFeatures, k: int
) -> tuple[Floats, ...]:
    """Return the `k` leading singular triplets of the centred Hankel matrix.

    It is the product ``past.T @ joint @ future``, whose factors are far sparser than it is.
    """
    rows, columns, transposed = past.matrix.T, future.matrix.T, joint.T

    def times(x: Floats) -> Floats:
        return rows @ (joint @ future.centred(x))

    if min(joint.shape) <= max(constants.DENSE_LIMIT, 4 * k):
        u, s, vt = np.linalg.svd(times(np.eye(joint.shape[1])), full_matrices=False)
        return u[:, :k], s[:k], vt[:k].T
    centred = LinearOperator(
        joint.shape, times, lambda y: columns @ (transposed @ past.centred(y)), dtype=np.float64
    )
    # The start vector is fixed so that the same data always give the same model.
    start = np.cos(np.arange(min(joint.shape)))
    u, s, vt = svds(centred, k, tol=constants.SVD_TOL, v0=start)
    return u[:, ::-1], s[::-1], vt[::-1].T
