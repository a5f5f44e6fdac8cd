"""Small public data sets, as arrays of symbols."""

from __future__ import annotations

import numpy as np

from psrlib._checks import Integers

_OLD_FAITHFUL = (
    "LSLLLSLLSLSLSLLSLSLLSLSLSLSLLLLLSLSLSLSLSLSLSLSLSLSLSLSLLLLLSLSLSLSLLSLSLLL"
    "SLLLLLSLLLSLSLSLSLSLSLSLSLSLSLSLSLSLLSLSLSLSLSLLLSLLLLLLLSLLLLLSLLLLLLLSLSL"
    "SLSLSLSLLLLLLSLSLSLSLLLSLSLSLLSLSLLLLSLSLSLSLLLSLSLSLLSLLSLLLSLSLSLSLLSLLLL"
    "LLLSLSLSLLLLSLLSLLLSLLSLSLLLSLSLLLLLSLLLSLSLSLLSLSLLLLLLLLSLSLSLSLSLSLSLLS"
)


def old_faithful() -> Integers:
    """Return 299 consecutive eruptions of the Old Faithful geyser, from 1 to 15 August 1985.

    An eruption is 0 if it was short, and 1 if it lasted 3 minutes or more. The data are those of
    A. Azzalini and A. W. Bowman (1990), "A look at some data on the Old Faithful geyser", *Applied
    Statistics* 39(3), 357-365.

    >>> from psrlib import datasets
    >>> datasets.old_faithful()[:6]
    array([1, 0, 1, 1, 1, 0])
    """
    return np.array(["SL".index(letter) for letter in _OLD_FAITHFUL])
