"""Causal-state splitting reconstruction (Shalizi and Shalizi, 2004).

A history of length l is known by its code, the number that it spells in base `n_symbols`.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.special import kolmogi

from psrlib import _checks, words
from psrlib._checks import Integers
from psrlib._compiled import compiled
from psrlib._sequences import Data, Sequences
from psrlib.cm._unifilar import minimised
from psrlib.models.hmm import HMM

# The machine is returned as dense matrices.
MAX_STATES = 2000


def cssr(data: Data, max_length: int, alpha: float = 0.001) -> HMM:
    """Reconstruct an ε-machine by the classical algorithm, CSSR.

    I. All histories start in one state.
    II. Histories grow into the past, a symbol at a time. Each stays in its parent's state unless a
        Kolmogorov-Smirnov test finds that it predicts the next symbol differently. It then joins
        the nearest state that passes the test, or else founds a new one.
    III. Transient states are removed, and the rest are split until the machine is unifilar.

    As in the authors' program, phase III keeps the histories of the last two lengths, and a history
    of full length drops its oldest symbol to make a transition.

    CSSR gives no sign when `max_length` is wrong for the data, and its machine may then even give
    the data probability 0. Prefer `infer`, which has no such setting and checks its answer.

    Parameters
    ----------
    data
        One sequence, or a list of sequences.
    max_length
        The length of the longest history.
    alpha
        The size of each test: the most that its chance of a false split can be.

    Examples
    --------
    >>> from psrlib import processes
    >>> cssr(processes.even().sample(10_000, rng=0), max_length=4)
    HMM(n_states=2, n_symbols=2)
    """
    length = _checks.whole_number(max_length, "max_length", 1)
    critical = kolmogi(_checks.fraction(alpha, "alpha", zero=False, one=False))
    counts = _next_symbol_counts(Sequences(data), length)
    state = _homogenise(np.concatenate(counts), length, critical)

    # From here on, only the histories that occurred, of the last two lengths.
    n_short, n_symbols = counts[-2].shape
    state, follows = state[-(n_short + len(counts[-1])) :], np.concatenate(counts[-2:])
    seen = np.flatnonzero(state >= 0)
    code = np.where(seen < n_short, seen, seen - n_short) % n_short
    number = np.full(len(state), -1)
    number[seen] = np.arange(len(seen))
    state, follows, short = state[seen], follows[seen], seen < n_short
    extended = number[n_short + code[:, None] * n_symbols + np.arange(n_symbols)]
    extended[follows == 0] = -1

    state = _recurrent(state, extended, follows, short)
    state = _recurrent(_determinise(state, extended), extended, follows, short)
    return _machine(state, extended, follows)


def _next_symbol_counts(sequences: Sequences, length: int) -> list[Integers]:
    """Return, for each length from 0, how often each symbol follows each history."""
    n_symbols, stream = sequences.n_symbols, sequences.joined()
    if sequences.lengths.max() <= length:
        raise ValueError(
            f"max_length is {length}, but the longest sequence in data has only "
            f"{sequences.lengths.max()} symbols"
        )
    try:
        table = np.zeros(words.table_shape(n_symbols, length + 1), np.int64)
    except ValueError:
        raise ValueError(
            f"max_length is {length}, which is too long to count every history of "
            f"{n_symbols} symbols"
        ) from None
    words._slide(stream, n_symbols, False, np.zeros(length + 3, np.int64), table.reshape(-1))
    starts = np.cumsum(sequences.lengths + 1) - sequences.lengths - 1
    tables = [table]
    for size in range(length, 0, -1):
        # A shorter word either ends a longer one, or opens a sequence.
        tables.append(tables[-1].sum(axis=0))
        openings = stream[starts[sequences.lengths >= size] + np.arange(size)[:, None]]
        np.add.at(tables[-1], tuple(openings), 1)
    return [table.reshape(-1, n_symbols) for table in reversed(tables)]


@compiled()
def _compare(first: Integers, second: Integers) -> tuple[float, float]:
    """Return the scaled Kolmogorov-Smirnov statistic and the total variation distance."""
    n, m = first.sum(), second.sum()
    gap = largest = distance = 0.0
    for x in range(len(first)):
        difference = first[x] / n - second[x] / m
        gap += difference
        largest, distance = max(largest, abs(gap)), distance + abs(difference) / 2
    return largest / np.sqrt(1 / n + 1 / m), distance


@compiled()
def _homogenise(counts: Integers, max_length: int, critical: float) -> Integers:
    """Phases I and II. `counts` lists histories by length and then code; so does the result."""
    n_symbols = counts.shape[1]
    state = np.full(len(counts), -1)
    state[0] = 0
    pooled = [counts[0].copy()]
    first, n_parents = 0, 1
    for _ in range(max_length):
        for parent in range(n_parents):
            for oldest in range(n_symbols):
                child = first + n_parents + oldest * n_parents + parent
                if counts[child].sum() == 0:
                    continue
                home = state[first + parent]
                if _compare(counts[child], pooled[home])[0] > critical:
                    home, nearest = len(pooled), np.inf
                    for other in range(len(pooled)):
                        statistic, distance = _compare(counts[child], pooled[other])
                        if statistic <= critical and distance < nearest:
                            home, nearest = other, distance
                    if home == len(pooled):
                        pooled.append(np.zeros(n_symbols, np.int64))
                state[child] = home
                pooled[home] += counts[child]
        first, n_parents = first + n_parents, n_parents * n_symbols
    return state


def _targets(state: Integers, extended: Integers) -> Integers:
    """Return the state that each history enters on each symbol, or -1."""
    return np.where((extended >= 0) & (state[:, None] >= 0), state[extended], -1)


def _recurrent(state: Integers, extended: Integers, follows: Integers, short: Integers) -> Integers:
    """Keep the recurrent class that holds the most data, and give other histories the state -1."""
    n, target = state.max() + 1, _targets(state, extended)
    # Dropping the oldest symbol can lose the state, so that is done only for want of another way.
    target[~short & np.isin(state, state[short])] = -1
    history, symbol = np.nonzero(target >= 0)
    source, target = state[history], target[history, symbol]
    graph = csr_array((np.ones(len(source)), (source, target)), shape=(n, n))
    _, component = connected_components(graph, connection="strong")
    cyclic = np.unique(component[source[component[source] == component[target]]])
    weight = np.bincount(component[state[state >= 0]], follows[state >= 0].sum(axis=1))
    for c in cyclic[np.argsort(-weight[cyclic], kind="stable")]:
        reached = breadth_first_order(graph, (component == c).argmax(), return_predecessors=False)
        # A way out that leads only to the end of the data does not make a class transient.
        if np.isin(cyclic, component[reached]).sum() == 1:
            kept = (state >= 0) & (component[state] == c)
            return np.where(kept, np.searchsorted(np.flatnonzero(component == c), state), -1)
    raise ValueError("data is too short for this max_length: none of the states found recurs")


def _determinise(state: Integers, extended: Integers) -> Integers:
    """Split states until all the histories in one agree on where each symbol leads."""
    state, n = state.copy(), 0
    while n <= state.max():
        n = int(state.max()) + 1
        for x in range(extended.shape[1]):
            target = _targets(state, extended[:, [x]])[:, 0]
            known, size = np.flatnonzero(target >= 0), state.max() + 1
            pairs, group = np.unique(state[known] * size + target[known], return_inverse=True)
            # A state's first group keeps its number, and any history that never met this symbol.
            moves = np.diff(pairs // size, prepend=-1) == 0
            state[known] = np.where(moves, size - 1 + np.cumsum(moves), pairs // size)[group]
    return state


def _machine(state: Integers, extended: Integers, follows: Integers) -> HMM:
    shape, target = (state.max() + 1, follows.shape[1]), _targets(state, extended)
    if shape[0] > MAX_STATES:
        raise ValueError(
            f"max_length is too long for this data: CSSR split it into {shape[0]:,} states, and "
            f"the limit is {MAX_STATES:,}"
        )
    successor, counts = np.full(shape, -1), np.zeros(shape)
    history, symbol = np.nonzero(target >= 0)
    successor[state[history], symbol] = target[history, symbol]
    np.add.at(counts, state[state >= 0], follows[state >= 0])
    counts[successor < 0] = 0
    return minimised(counts / counts.sum(axis=1, keepdims=True), successor)
