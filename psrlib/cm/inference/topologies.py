"""Every ε-machine topology of a given size, once each (Chapter 10; Johnson et al.)."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from psrlib import _checks
from psrlib._checks import Integers
from psrlib._compiled import compiled

# A bound on the tables to be examined. It admits 5 states of 2 symbols, and 3 states of 3.
MAX_TABLES = 10**7


def topologies(n_states: int, n_symbols: int = 2, *, topological: bool = True) -> Integers:
    """Return the minimal, strongly connected topologies of `n_states` and `n_symbols`, once each.

    Entry ``[i, s, x]`` is the state that x leads to from s in topology i, or -1. The list grows so
    fast that binary machines stop at 5 states.

    If `topological`, they are those of Johnson, Crutchfield, Ellison and McTague, whose states all
    differ in which words they allow. If not, those whose states differ only in their probabilities
    are added, such as a Markov chain that can make every transition.

    >>> from psrlib import cm
    >>> [len(cm.topologies(n)) for n in (1, 2, 3, 4)]
    [3, 7, 78, 1388]
    """
    m = _checks.whole_number(n_states, "n_states", 1)
    k = _checks.whole_number(n_symbols, "n_symbols", 1)
    if m * k * math.log(m + 1) - math.lgamma(m) > math.log(MAX_TABLES):
        raise ValueError(
            f"there are too many topologies with {m} states and {k} symbols to list; "
            "cm.infer searches among them without a list"
        )
    return _listed(m, k, bool(topological))


@cache
def _listed(m: int, k: int, topological: bool) -> Integers:
    return _checks.read_only(np.array(_enumerate(m, k, topological), np.int64).reshape(-1, m, k))


@compiled()
def _enumerate(m: int, k: int, topological: bool) -> list[int]:
    """Count through the tables whose states are numbered in the order that they are first met."""
    found = []
    flat, place = np.full(m * k, -2), 0
    table = flat.reshape(m, k)
    while place >= 0:
        newest = 0
        for earlier in range(place):
            newest = max(newest, flat[earlier])
        flat[place] += 1
        if place // k > newest or flat[place] > min(newest + 1, m - 1):
            flat[place] = -2
            place -= 1
        elif place + 1 < m * k:
            place += 1
        elif flat.max() >= 0 and _is_canonical(table) and _is_minimal(table, topological):
            for target in flat:
                found.append(target)
    return found


@compiled()
def _is_canonical(table: Integers) -> bool:
    """Say whether every state reaches all, and numbering from no other gives an earlier table."""
    m, k = table.shape
    order = np.empty(m, np.int64)
    for start in range(1, m):
        number = np.full(m, -1)
        order[0], number[start], met, sign = start, 0, 1, 0
        for s in range(m):
            if s == met:
                return False
            for x in range(k):
                target = table[order[s], x]
                if target >= 0 and number[target] < 0:
                    order[met], number[target], met = target, met, met + 1
                if sign == 0:
                    sign = (number[target] if target >= 0 else -1) - table[s, x]
            if sign < 0:
                return False
    return True


@compiled()
def _is_minimal(table: Integers, topological: bool) -> bool:
    """Say whether every two states have different futures."""
    m, k = table.shape
    same = np.ones((m, m), np.bool_)
    for _ in range(m):
        for s in range(m):
            for t in range(s):
                edges = 0
                for x in range(k):
                    a, b = max(table[s, x], table[t, x]), min(table[s, x], table[t, x])
                    edges += a >= 0
                    if a >= 0 and (b < 0 or not same[a, b]):
                        same[s, t] = same[t, s] = False
                if edges > 1 and not topological:
                    same[s, t] = same[t, s] = False
    return same.sum() == m
