"""Checks of the arguments that several of the SR's functions share."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from psrlib import _checks
from psrlib._checks import Floats
from psrlib._long_run import MAX_ENTRIES


def discount(gamma: float) -> float:
    """Return a discount, from 0 up to but not including 1."""
    return _checks.fraction(gamma, "gamma", one=False)


def by_state(value: ArrayLike, name: str, ndims: tuple[int, ...], n_states: int | None) -> Floats:
    """Return a finite array with a row for each state, and one of these numbers of axes."""
    if issparse(value):
        value = csr_array(value).toarray()
    try:
        ndim = np.ndim(value)
    except ValueError:  # ragged, as the next check will say
        ndim = ndims[0]
    array = _checks.finite_array(value, name, ndim if ndim in ndims else ndims[0])
    if n_states not in (None, len(array)):
        raise ValueError(
            f"{name} has shape {array.shape}, but its first axis must run over {n_states} states"
        )
    return array


def blank_sr(n_states: int) -> Floats:
    """Return a square matrix of zeros, unless it would be too large."""
    if n_states**2 > MAX_ENTRIES:
        raise ValueError(
            f"the whole SR of {n_states:,} states is past the limit of {MAX_ENTRIES**0.5:,.0f} "
            "states; use successor_features, td_features, row or column"
        )
    return np.zeros((n_states, n_states))
