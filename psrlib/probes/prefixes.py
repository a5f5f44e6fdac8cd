"""The prefixes of a table of sequences, and what a model knows after each."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._sequences import Data, Sequences
from psrlib.errors import ImpossibleWordError
from psrlib.models.uncontrolled import OperatorModel


def as_table(data: Data, n_symbols: int | None = None, name: str = "sequences") -> Integers:
    """Return sequences of one length as the rows of an array."""
    checked = Sequences(data, n_symbols, name=name, allow_column=True)
    shortest, longest = checked.lengths.min(), checked.lengths.max()
    if shortest != longest:
        raise ValueError(
            f"{name} must all have one length, but their lengths run from {shortest} to {longest}"
        )
    return np.append(checked.joined(), 0).reshape(-1, longest + 1)[:, :-1]


def per_prefix(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    """Return an array that has one vector for each prefix of a table of the given shape."""
    array = _checks.finite_array(values, name, 3)
    if array.shape[:2] != shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but needs one vector for each symbol of "
            f"{shape[0]} sequences of length {shape[1]}"
        )
    return array


def prefix_ids(sequences: Data) -> Integers:
    """Return a number for each prefix of `sequences`: from 0, shorter first, and equal for copies.

    >>> from psrlib import probes
    >>> probes.prefix_ids([[0, 0, 1], [0, 1, 1]]).tolist()
    [[0, 1, 3], [0, 2, 4]]
    """
    table = as_table(sequences)
    ids, rank = np.empty_like(table), np.zeros(len(table), np.int64)
    base, used = table.max() + 1, 0
    for t, symbols in enumerate(table.T):
        distinct, rank = np.unique(rank * base + symbols, return_inverse=True)
        ids[:, t], used = used + rank, used + len(distinct)
    return ids


def states(model: OperatorModel, sequences: Data) -> Floats:
    """Return the state of `model` after each symbol of `sequences`: a belief, or a PSR's state.

    >>> from psrlib import probes, processes
    >>> probes.states(processes.even(), [[1, 0]]).round(3).tolist()
    [[[0.5, 0.5], [1.0, 0.0]]]
    """
    table = as_table(sequences, OperatorModel.checked(model).n_symbols)
    try:
        return model.filter(list(table)).reshape(len(table), -1, model.dimension)[:, 1:]
    except ImpossibleWordError as error:
        name = "sequences" if len(table) > 1 else "sequences[0]"
        raise ImpossibleWordError(str(error).replace("symbols", name, 1), error.position) from None


def next_symbol(model: OperatorModel, sequences: Data) -> Floats:
    """Return the distribution that `model` gives the next symbol, after each one of `sequences`.

    >>> from psrlib import probes, processes
    >>> probes.next_symbol(processes.even(), [[0, 1]]).round(3).tolist()
    [[[0.5, 0.5], [0.0, 1.0]]]
    """
    source = OperatorModel.checked(model).source
    return source.next_symbol(states(source, sequences))
