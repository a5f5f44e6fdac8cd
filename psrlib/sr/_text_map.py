"""Reading a map that was typed as text."""

import csv
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

WALL, FLOOR = "#", "."
MAX_CELLS = 2000**2


def read(text: str | Sequence[str], wall: str | None) -> NDArray[np.str_]:
    """Return a matrix of `WALL`, `FLOOR` and upper-case landmarks."""
    if isinstance(text, list | tuple) and all(isinstance(line, str) for line in text):
        text = "\n".join(line.rstrip("\r\n") for line in text)
    if not isinstance(text, str) or not isinstance(wall, str | None):
        raise TypeError("text must be a string or a list of strings, and wall a string")
    walls = set("#█" if wall is None else wall.upper())
    rows = _rows(text.removeprefix("\ufeff").upper().splitlines(), walls)
    if not rows:
        raise ValueError("text is empty; draw walls as '#' and floor as '.'")
    [(width, _)] = Counter(map(len, rows.values())).most_common(1)
    if width * len(rows) > MAX_CELLS:
        raise ValueError(f"text has {width * len(rows):,} cells, past the limit of {MAX_CELLS:,}")
    meaning = dict.fromkeys(["", *" \xa0.·_"], FLOOR) | dict.fromkeys(walls, WALL)
    for n, row in rows.items():
        if len(row) != width:
            cause = f"{len(row)} cells, where other lines have {width}"
            raise ValueError(f"line {n} of text has {cause}; a map is a rectangle, with no title")
        if odd := [cell for cell in set(row) - meaning.keys() if cell[1:] or not cell.isalnum()]:
            cause = f"{min(odd)!r}, which is not a wall, floor or one letter or digit"
            raise ValueError(f"line {n} of text has {cause}; name other walls with wall=")
    grid = np.array([[meaning.get(cell, cell) for cell in row] for row in rows.values()])
    if (grid == WALL).all():
        raise ValueError("text has no floor; draw floor as '.'")
    if wall is None and WALL not in grid:
        for mark, count in Counter(grid[grid != FLOOR].tolist()).most_common(1):
            if count > 1:
                raise ValueError(f"{mark!r} could be a wall; pass wall={mark!r}, or '' for none")
    return grid


def _rows(lines: list[str], walls: set[str]) -> dict[int, Sequence[str]]:
    """Return the cells of each line that is not blank, by its number."""
    kept = {n: line.strip() for n, line in enumerate(lines, 1) if line.strip()}
    drawn = set("".join(kept.values()))
    for mark in sorted(drawn & set(",;\t") - walls):
        rows = enumerate(csv.reader(lines, delimiter=mark, skipinitialspace=True), 1)
        return {n: list(map(str.strip, row)) for n, row in rows if n in kept or len(row) > 1}
    dotted, spaces = drawn & set(".·_"), " " in drawn
    for n, line in kept.items():
        if not dotted and (spaces or line != lines[n - 1]) and not {line[0], line[-1]} <= walls:
            cause = "floor cannot be told from indentation; draw it as '.', or pass wall="
            raise ValueError(f"line {n} of text does not begin and end with a wall, so {cause}")
    apart = all(len(cell) == 1 for line in kept.values() for cell in line.split())
    if not spaces or not (dotted or apart):
        return dict(kept)
    if dotted and apart:
        return {n: line.split() for n, line in kept.items()}
    between = "".join(line[1::2] for line in kept.values())
    if between.isspace() and not dotted and set(kept[min(kept)][::2]) <= walls:
        return {n: line[::2] for n, line in kept.items()}
    raise ValueError("the spaces in text could be floor or part the cells; draw all floor as '.'")
