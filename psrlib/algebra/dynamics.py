"""The system-dynamics matrix of a known model: a row for each history, a column for each test."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from psrlib import _checks, words
from psrlib._checks import Floats
from psrlib._sequences import Sequences
from psrlib.algebra.exact import checked_model
from psrlib.algebra.reduction import Word
from psrlib.models.base import OperatorModel
from psrlib.models.controlled import ControlledModel

MAX_WORDS = 100_000


class SystemDynamics(NamedTuple):
    """A finite block of the matrix, and the words that label its rows and columns."""

    matrix: Floats
    histories: list[tuple[Any, ...]]
    tests: list[tuple[Any, ...]]


def system_dynamics(
    model: OperatorModel | ControlledModel,
    histories: int | Iterable[Any],
    tests: int | Iterable[Any],
    *,
    joint: bool = False,
) -> SystemDynamics:
    """Return the predictions ``P(test | history)``, as the model's operators give them.

    Parameters
    ----------
    model
        Any model. With actions, a word is a sequence of pairs (action, observation).
    histories, tests
        Lists of words. A number stands for all words up to that length, shortest first and the
        empty word included; impossible histories are then left out, unless `joint` is set.
    joint
        Return the Hankel matrix, ``P(history, then test)``, which has the same rank.

    Examples
    --------
    >>> from psrlib import processes
    >>> system_dynamics(processes.even(), [[0], [0, 1]], 1).matrix
    array([[1. , 0.5, 0.5],
           [1. , 0. , 1. ]])
    """
    model = checked_model(model, "model")
    rows, columns = _words(model, histories, "histories"), _words(model, tests, "tests")
    if len(rows) * len(columns) > words.MAX_TABLE:
        raise ValueError(
            f"histories and tests make a table of {len(rows):,} by {len(columns):,}, "
            f"past the limit of {words.MAX_TABLE:,} numbers"
        )
    process = model.process if isinstance(model, ControlledModel) else model
    n_actions = model.n_actions if isinstance(model, ControlledModel) else 1
    spell = model.decode if isinstance(model, ControlledModel) else tuple

    states, kept = [], []
    for history in rows:
        scan = process._scan(Sequences.single(history, process.n_symbols, "histories"))
        if joint:
            weight = np.exp(scan.log_probability + len(history) * np.log(n_actions))
            states.append(weight * scan.state)
        elif scan.log_probability > -np.inf:
            states.append(scan.state)
        elif isinstance(histories, Iterable):
            raise ValueError(f"histories holds {spell(history)}, which has probability 0")
        else:
            continue
        kept.append(history)

    operators = process.operators * n_actions
    outcomes = np.tile(process.final, (len(columns), 1))
    for outcome, test in zip(outcomes, columns, strict=True):
        for symbol in reversed(test):
            outcome[:] = operators[symbol] @ outcome
    matrix = np.reshape(states, (-1, process.dimension)) @ outcomes.T
    return SystemDynamics(matrix, [spell(h) for h in kept], [spell(t) for t in columns])


def _words(
    model: OperatorModel | ControlledModel, wanted: int | Iterable[Any], name: str
) -> list[Word]:
    """Return the words asked for, with each pair (action, observation) as one symbol."""
    n_symbols = (model.process if isinstance(model, ControlledModel) else model).n_symbols
    if not isinstance(wanted, Iterable):
        longest = _checks.whole_number(wanted, name)
        if longest > words.MAX_LENGTH or n_symbols**longest > MAX_WORDS:
            raise ValueError(
                f"{name} is {longest}, past the limit of {MAX_WORDS:,} words of one length "
                f"and {words.MAX_LENGTH} symbols in a word; pass a list of the words that you need"
            )
        return [word for n in range(longest + 1) for word in words.all_words(n_symbols, n)]
    if isinstance(model, ControlledModel):
        coded = (model.encode(word, f"{name}[{i}]") for i, word in enumerate(wanted))
    else:
        coded = (
            Sequences.single(word, n_symbols, f"{name}[{i}]").joined()
            for i, word in enumerate(wanted)
        )
    return [tuple(word.tolist()) for word in coded]
