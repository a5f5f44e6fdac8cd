"""Three well-known gridworlds. `slip` and `closed` are as in `Gridworld`."""

from __future__ import annotations

from psrlib import _checks
from psrlib.sr._text_map import MAX_CELLS
from psrlib.sr.gridworld import Gridworld

FOUR_ROOMS = """
    #############
    #.....#....A#
    #.....#.....#
    #S....1.....#
    #.....#.....#
    #.....#.....#
    ##2####.....#
    #.....###3###
    #.....#.....#
    #.....#.....#
    #.....4.....#
    #B....#....C#
    #############
"""

DETOUR_MAZE = """
    ###########
    #....2....#
    #.#######.#
    #.#######.#
    #S.....1.A#
    ####.######
    ####B######
    ###########
"""


def four_rooms(*, slip: float = 0.0, closed: str = "") -> Gridworld:
    """The four rooms of Sutton, Precup and Singh (1999).

    The landmarks are a start S, three corners A, B and C, and the doorways 1 to 4.

    >>> four_rooms()
    Gridworld(n_states=104, n_actions=4)
    """
    return Gridworld(FOUR_ROOMS, slip=slip, closed=closed)


def track(length: int = 30, *, slip: float = 0.0) -> Gridworld:
    """A straight track of `length` cells, from S at the left to G at the right.

    >>> print(track(6))
    S....G
    """
    length = _checks.whole_number(length, "length", 2)
    if length > MAX_CELLS:
        raise ValueError(f"length is {length:,}, past the limit of {MAX_CELLS:,} cells")
    return Gridworld("S" + "." * (length - 2) + "G", slip=slip)


def detour_maze(*, slip: float = 0.0, closed: str = "") -> Gridworld:
    """A maze with a short way from S to A through door 1, a long way through door 2, and a spur B.

    >>> detour_maze(closed="1").landmarks
    '12ABS'
    """
    return Gridworld(DETOUR_MAZE, slip=slip, closed=closed)
