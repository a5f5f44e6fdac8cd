"""Decide whether two models give every word the same probability.

Run side by side, the two are one model with two starts. Any test's prediction is a fixed
combination of those of that model's core tests of no greater length. So the starts agree on every
word if they agree on the core tests, and the first core test that parts them is a shortest word
that does.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from psrlib import _checks
from psrlib.algebra import reduction
from psrlib.algebra.exact import checked_model
from psrlib.models.base import OperatorModel
from psrlib.models.controlled import ControlledModel


def distinguishing_word(
    first: OperatorModel | ControlledModel,
    second: OperatorModel | ControlledModel,
    *,
    tolerance: float = 1e-8,
) -> tuple[Any, ...] | None:
    """Return a shortest word whose probability differs between two models, or None if none does.

    With actions, the word is made of pairs (action, observation), matched by number. Rewards play
    no part. `tolerance` is the relative difference that counts as rounding error.

    >>> from psrlib import processes
    >>> distinguishing_word(processes.even(), processes.golden_mean())
    (0, 0)
    """
    models = checked_model(first, "first"), checked_model(second, "second")
    tolerance = _checks.fraction(tolerance, "tolerance", one=False)
    if _alphabet(models[0]) != _alphabet(models[1]):
        raise ValueError(
            f"first has {_alphabet(models[0])} and second has {_alphabet(models[1])}; "
            "they must be the same"
        )
    one, other = (m.process if isinstance(m, ControlledModel) else m for m in models)
    both = reduction.minimal(
        [block_diag(*pair) for pair in zip(one.operators, other.operators, strict=True)],
        block_diag(one.initial, other.initial),
        np.concatenate([one.final, other.final]),
    )
    for word in both.core_tests:
        # In logarithms, since a long word's probability may be too small for a float.
        logs = one._log_prediction(word), other._log_prediction(word)
        if not math.isclose(*logs, rel_tol=0, abs_tol=tolerance):
            return first.decode(word) if isinstance(first, ControlledModel) else word
    return None


def same_process(
    first: OperatorModel | ControlledModel,
    second: OperatorModel | ControlledModel,
    *,
    tolerance: float = 1e-8,
) -> bool:
    """Return whether two models agree on every word, of any length. See `distinguishing_word`.

    >>> from psrlib import PSR, processes
    >>> same_process(processes.rrxor(), PSR.from_model(processes.rrxor()))
    True
    """
    return distinguishing_word(first, second, tolerance=tolerance) is None


def _alphabet(model: OperatorModel | ControlledModel) -> str:
    if isinstance(model, ControlledModel):
        return f"{model.n_actions} actions with {model.n_observations} observations"
    return f"{model.n_symbols} symbols"
