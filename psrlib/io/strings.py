"""Samples of strings, in the format of the PAutomaC and SPiCe competitions."""

from __future__ import annotations

import numpy as np

from psrlib._checks import Integers
from psrlib.io._text import File, fault, read_lines


def read_strings(path: File) -> list[Integers]:
    """Return the strings in the PAutomaC or SPiCe file at `path`, each closed by an end symbol.

    The first line holds the number of strings and the size of the alphabet, which is also the end
    symbol's value. Each further line holds a string's length, and then its symbols. Spaces, tabs,
    commas or semicolons part the numbers. Empty lines and ``#`` comments are skipped.

    >>> import pathlib, tempfile, psrlib
    >>> path = pathlib.Path(tempfile.mkdtemp(), "sample.train")
    >>> _ = path.write_text("2 2 \\n 3 0 1 1 \\n 0")
    >>> psrlib.io.read_strings(path)
    [array([0, 1, 1, 2]), array([2])]
    """
    rows = []
    for line, text in enumerate(read_lines(path), 1):
        if fields := text.partition("#")[0].replace(",", " ").replace(";", " ").split():
            try:
                rows.append((line, np.array(fields, dtype=np.int64)))
            except (ValueError, OverflowError):
                raise fault(path, line, f"expected whole numbers, not {text[:60]!r}") from None
    if not rows:
        raise ValueError(f"{path} is empty")
    (first, header), *body = rows
    if len(header) != 2 or header[0] < 0 or header[1] < 1:
        raise fault(path, first, "the header must be the number of strings and the alphabet's size")
    count, end = header

    for line, row in body:
        length, symbols = row[0], row[1:]
        if length != len(symbols):
            raise fault(path, line, f"the length is {length}, but {len(symbols)} symbols follow")
        if length and (symbols.min() < 0 or symbols.max() >= end):
            wrong = symbols[(symbols < 0) | (symbols >= end)][0]
            raise fault(path, line, f"the symbol {wrong} is not in the range 0 to {end - 1}")
        row[:-1], row[-1] = symbols, end
    if count != len(body):
        raise fault(path, first, f"the header promises {count} strings, but there are {len(body)}")
    return [row for _, row in body]
