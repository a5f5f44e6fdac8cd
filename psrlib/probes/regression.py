"""Linear probes: ridge regression from features x to targets y, scored by cross-validation.

    W = (Cov[x, x] + ridge v I)^-1 Cov[x, y]       c = E[y] - E[x] W
    R² = 1 - E|x W + c - y|² / E|y - E[y]|²        v is the mean variance of a feature

Chapter 12. Shai et al. (2024), "Transformers represent belief state geometry in their residual
stream"; Belinkov (2022), "Probing classifiers".
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Seed
from psrlib._sequences import Data
from psrlib.probes.prefixes import per_prefix, prefix_ids

RIDGE = 1e-3


class Probe(NamedTuple):
    """The affine map ``features @ weights + offset``."""

    weights: Floats
    offset: Floats

    def read(self, features: ArrayLike) -> Floats:
        """Return the probe's estimate of the targets. The last axis holds the features."""
        array = np.asarray(features)
        if array.shape[-1:] != self.weights.shape[:1]:
            raise ValueError(
                f"features has shape {array.shape}, but the probe reads {len(self.weights)} numbers"
            )
        return array @ self.weights + self.offset


class Score(NamedTuple):
    """For every prefix, the `readings` of a probe that was not fitted on it; and their `r2`.

    R² is one minus the squared error as a share of the targets' variance, both summed over the
    targets' entries. 1 is perfect, and always answering with the mean scores 0.
    """

    r2: float
    readings: Floats


def fit(features: ArrayLike, targets: ArrayLike, *, ridge: float = RIDGE) -> Probe:
    """Return the `Probe` fitted to all the `features` and `targets`. To judge one, use `score`.

    It minimises ``mean |features @ W + c - targets|^2 + ridge * v * |W|^2``, where v is the mean
    variance of a feature. So neither the features' overall scale nor a rotation of them matters.

    >>> from psrlib import probes
    >>> probes.fit([[[0], [1], [2]]], [[[1], [3], [5]]]).read([10]).round(1)
    array([21.])
    """
    x = _checks.finite_array(features, "features", 3)
    y = per_prefix(targets, "targets", x.shape[:2])
    rows = np.concatenate([x, y], axis=-1).reshape(-1, x.shape[-1] + y.shape[-1])
    mean = rows.mean(axis=0)
    centred = rows - mean
    return _solve(mean, centred.T @ centred / len(rows), x.shape[-1], ridge)


def score(
    features: ArrayLike,
    targets: ArrayLike,
    sequences: Data,
    *,
    shortest: int = 1,
    folds: int = 10,
    ridge: float = RIDGE,
    rng: Seed = None,
) -> Score:
    """Return the cross-validated `Score` of a probe from `features` to `targets`.

    Different `sequences` share their short prefixes, and a causal network gives a prefix the same
    activations wherever it occurs. A split by sequence would therefore test the probe on rows that
    it was fitted on. Here the distinct prefixes are dealt by `rng` into `folds` groups, and each
    is read by a probe fitted on the others, with `ridge` as in `fit`. Each occurrence counts.

    Only prefixes of at least `shortest` symbols count towards R². There are so few very short ones
    that holding one out asks the probe to extrapolate, which makes scores lower and more erratic.

    >>> from psrlib import probes, processes
    >>> sequences = processes.rrxor().sample(10, rng=0, n_sequences=1000)
    >>> beliefs = probes.states(processes.rrxor(), sequences)
    >>> round(probes.score(3 * beliefs - 1, beliefs, sequences, rng=0).r2, 3)
    1.0
    """
    ids = prefix_ids(sequences)
    x, y = per_prefix(features, "features", ids.shape), per_prefix(targets, "targets", ids.shape)
    folds, n_prefixes = _checks.whole_number(folds, "folds", 2), ids.max() + 1
    if n_prefixes < folds:
        raise ValueError(f"sequences has {n_prefixes} distinct prefixes, too few for {folds} folds")
    start = _checks.whole_number(shortest, "shortest", 1, ids.shape[1]) - 1
    scored = y[:, start:]
    if np.ptp(scored, axis=(0, 1)).max() <= 1e-12 * np.abs(scored).max():
        raise ValueError("targets is the same for every prefix, so there is nothing to explain")
    # Deal length by length, so that no fold takes all the prefixes of one length.
    lengths = np.searchsorted(ids.max(axis=0), np.arange(n_prefixes))
    order = np.argsort(lengths + _checks.generator(rng).random(n_prefixes))
    fold = (np.argsort(order) % folds)[ids]

    size, centre = x.shape[-1], y.mean(axis=(0, 1))
    rows = np.concatenate([x - x.mean(axis=(0, 1)), y - centre], axis=-1)
    groups = [rows[fold == k] for k in range(folds)]
    total, products = rows.sum(axis=(0, 1)), sum(group.T @ group for group in groups)
    readings = np.empty_like(y)
    for k, group in enumerate(groups):
        count = ids.size - len(group)
        mean = (total - group.sum(axis=0)) / count
        covariance = (products - group.T @ group) / count - np.outer(mean, mean)
        readings[fold == k] = _solve(mean, covariance, size, ridge).read(group[:, :size]) + centre
    error = np.mean((readings[:, start:] - scored) ** 2)
    return Score(float(1 - error / scored.var(axis=(0, 1)).mean()), readings)


def _solve(mean: Floats, covariance: Floats, size: int, ridge: float) -> Probe:
    """Regress the other variables on the first `size`, given the moments of them all."""
    ridge = _checks.positive(ridge, "ridge")
    among, across = covariance[:size, :size], covariance[:size, size:]
    variance = np.trace(among) / size
    # Features that never vary leave only the offset.
    if variance <= 1e-12 * np.mean(mean[:size] ** 2):
        return Probe(np.zeros_like(across), mean[size:])
    weights = np.linalg.solve(among + ridge * variance * np.eye(size), across)
    return Probe(weights, mean[size:] - mean[:size] @ weights)
