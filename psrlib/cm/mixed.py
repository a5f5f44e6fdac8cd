"""Mixed states: everywhere that the filter can be."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from psrlib import _checks, words
from psrlib._checks import Floats
from psrlib._compiled import compiled
from psrlib.cm._process import invertible, linear
from psrlib.models.base import OperatorModel
from psrlib.models.hmm import HMM
from psrlib.models.psr import ROUNDING

MAX_STATES = 1 << 23
# Parents advanced together. Few enough that their children stay in the processor's cache.
BATCH = 512
# The width of a hash table's cell, in tolerances.
CELL = 256
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def mixed_states(model: OperatorModel, depth: int) -> Floats:
    """Return the distinct states of `model.filter` after all words of up to `depth` symbols.

    There is a row for each, in order of the first word that leads to it, so row 0 is the model's
    own start. For an HMM the rows are beliefs.

    States count as one if they agree to 1e-12 (1e-10 for a PSR), unless they came from different
    states by the same invertible operator, which proves them different.

    >>> from psrlib import processes
    >>> mixed_states(processes.even(), 10).round(3)
    array([[0.667, 0.333],
           [1.   , 0.   ],
           [0.5  , 0.5  ],
           [0.   , 1.   ]])
    """
    model, depth = linear(model), _checks.whole_number(depth, "depth")
    signed = not isinstance(model, HMM)
    # A PSR's coordinates may have any size; measure each against what one symbol makes of it.
    size = np.abs(np.vstack([model.initial, *model._successors(model.initial[None])])).max(axis=0)
    tolerance = ROUNDING * np.maximum(size, 1e-3 * size.max()) if signed else 1e-12 + 0 * size
    limit = min(MAX_STATES, words.MAX_TABLE // model.dimension)
    most = sum(model.n_symbols**length for length in range(min(depth, 30) + 1))
    capacity = min(most, limit, 1 << 20) if depth <= 30 else min(limit, 1 << 20)
    direction = np.random.default_rng(0).dirichlet(np.ones(model.dimension)) / (CELL * tolerance)
    # One product gives, for every symbol, the next state, its probability and its hash key.
    readout = np.column_stack([np.eye(len(size)), model.final, direction])
    step = np.hstack(list(model.operators @ readout))
    while True:
        states = np.empty((capacity, model.dimension))
        states[0] = model.initial
        found, lowest = _explore(
            np.ascontiguousarray(step),
            invertible(model.operators),
            ROUNDING if signed else 0.0,
            tolerance,
            direction,
            min(depth, limit),
            states,
            np.empty(capacity, np.int32),
            # Not np.zeros, whose pages would each fault twice: when read, and when written.
            np.full(2 << capacity.bit_length(), 0, np.uint32),
        )
        if lowest < -_checks.SUM_TOLERANCE:
            raise ValueError(f"model describes no process: it gives a probability of {lowest:.3g}")
        if found:
            return states if found == capacity else states[:found].copy()
        if capacity == limit:
            raise ValueError(
                f"depth is {depth}, which is too deep: there are over {capacity:,} mixed states"
            )
        capacity = min(8 * capacity, limit, most if depth <= 30 else limit)


@compiled(error_model="numpy")
def _explore(
    step: Floats,
    one_to_one: NDArray[np.bool_],
    zero: float,
    tolerance: Floats,
    direction: Floats,
    depth: int,
    states: Floats,
    born_by: NDArray[np.int32],
    table: NDArray[np.uint32],
) -> tuple[int, float]:
    """Fill `states` breadth first. Return how many there are (0 if too many), and the least P(x).

    `table` is a hash table on ``state @ direction``. An entry holds a row's number plus 1 in its
    low bits and more of the hash in the rest, so that a new state seldom has to read an old one.
    """
    n_symbols, d = len(one_to_one), len(step)
    low_bits = np.uint64(len(table) // 2 - 1)
    mask = np.uint64(len(table) - 1)
    born_by[0] = -1
    children = np.empty((BATCH * n_symbols, d + 2))
    sides = np.empty(len(children), np.int64)
    hashes, occupants = np.empty(len(children), np.uint64), np.empty(len(children), np.uint32)

    start = np.uint64(np.int64(np.floor((states[0] * direction).sum()))) * SCRAMBLE
    table[(start >> np.uint64(32)) & mask] = (start & ~low_bits) | np.uint64(1)
    begin, found, lowest = 0, 1, 0.0
    for _ in range(depth):
        end = found
        for first in range(begin, end, BATCH):
            parents = states[first : min(first + BATCH, end)]
            n = len(parents) * n_symbols
            np.dot(parents, step, children[:n].reshape(len(parents), -1))
            for k in range(n):
                key = children[k, d + 1] / children[k, d] if children[k, d] > zero else 0.0
                cell = np.floor(key)
                hashes[k] = np.uint64(np.int64(cell)) * SCRAMBLE
                sides[k] = int(key - cell > 1 - 1 / CELL) - int(key - cell < 1 / CELL)
            # Touching every slot first lets the processor fetch many of them at once.
            for k in range(n):
                occupants[k] = table[(hashes[k] >> np.uint64(32)) & mask]
            x = -1
            for k in range(n):
                x = x + 1 if x + 1 < n_symbols else 0
                p = children[k, d]
                if p <= zero:
                    lowest = min(lowest, p)
                    continue
                known = lookalike = False
                # Most states are new, and find a free slot in one step or two, with no branch.
                mark, slot = np.uint32(hashes[k] & ~low_bits), (hashes[k] >> np.uint64(32)) & mask
                taken = (table[slot] != 0) & (table[slot] & ~low_bits != mark)
                slot = (slot + np.uint64(taken)) & mask
                # Else try the neighbouring cell if it is within the tolerance, and then their own.
                code = hashes[k] + np.uint64(sides[k]) * SCRAMBLE
                while sides[k] or table[slot]:
                    mark = np.uint32(code & ~low_bits)
                    slot = (code >> np.uint64(32)) & mask
                    while table[slot]:
                        if table[slot] & ~low_bits == mark:
                            row = (table[slot] & low_bits) - np.uint64(1)
                            same = True
                            for j in range(d):
                                a, b = states[row, j], children[k, j] / p
                                same &= abs(a - b) <= tolerance[j]
                                same &= zero > 0 or (a > 0) == (b > 0)
                            lookalike |= same
                            if known := same and not (one_to_one[x] and born_by[row] == x):
                                break
                        slot = (slot + np.uint64(1)) & mask
                    if known or code == hashes[k]:
                        break
                    code = hashes[k]
                if known:
                    continue
                if found == len(states):
                    return 0, lowest
                for j in range(d):
                    states[np.uint64(found), j] = children[k, j] / p
                born_by[np.uint64(found)] = x
                found += 1
                if not lookalike:
                    table[slot] = mark | np.uint32(found)
        begin = end
        if begin == found:
            break
    return found, lowest
