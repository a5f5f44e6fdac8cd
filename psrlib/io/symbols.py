"""Sequences of symbols, in the files that people keep them in."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

import numpy as np

from psrlib._checks import Integers
from psrlib.io import _layout
from psrlib.io._table import read_column
from psrlib.io._text import File, fault, read_lines

Format: TypeAlias = Literal["characters", "tokens", "text", "fasta"]

# Fractions with more different values than this are measurements, and not labels.
MAX_LEVELS = 20
COMMENT = re.compile(r"#.*[^\W\d_]")


def read_symbols(
    path: File,
    column: str | None = None,
    *,
    format: Format | None = None,
    ignore_case: bool | None = None,
) -> tuple[Integers | list[Integers], list[str]]:
    """Read a sequence, and number its symbols from 0.

    Parameters
    ----------
    path
        A UTF-8 text file.
    column
        Read the column of a table that has this heading. Commas, semicolons, tabs, bars or spaces
        part the columns. Lines above the headings and empty rows are skipped.
    format
        How to read a file that is not a table. By default it is recognised, and a file that could
        be read in two ways is refused.

        - ``"characters"``: each character is a symbol. Spaces and line breaks mean nothing.
        - ``"tokens"``: spaces, commas, semicolons or line breaks part the symbols.
        - ``"fasta"``: as characters, but a line that starts with ``>`` begins a record.
        - ``"text"``: each character is a symbol, and a run of white space is one space. This is
          never assumed.

        Except in text, a line of words that starts with ``#`` is a comment.
    ignore_case
        Whether ``a`` is read as ``A``. By default it is in FASTA, and is not in text. Any other
        file that holds both is refused until you say.

    Returns
    -------
    symbols
        An array of integers. A FASTA file of several records gives a list with an array for each.
    alphabet
        Sorted strings, of which ``alphabet[x]`` is the symbol numbered x. Numbers are sorted by
        value, and 1.0 is read as 1.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "weather.txt")
    ...     _ = path.write_text("sun, rain, rain, fog, sun")
    ...     read_symbols(path)
    (array([2, 1, 1, 0, 2]), ['fog', 'rain', 'sun'])
    """
    if format not in (None, *get_args(Format)):
        raise ValueError(f"format must be one of {get_args(Format)}, but is {format!r}")
    if column is not None and not isinstance(column, str):
        raise TypeError(f"column must be a heading, as a string, not {type(column).__name__}")
    if column is not None and format is not None:
        raise ValueError("give column for a table or format for any other file, but not both")
    lines = [unicodedata.normalize("NFKC", text) for text in read_lines(path)]
    lengths: list[int] = []
    items: str | list[str]
    if column is not None:
        items = read_column(path, lines, column)
    elif format == "text":
        items, ignore_case = " ".join(" ".join(lines).split()), bool(ignore_case)
    else:
        lines = ["" if "#" in text and COMMENT.match(text.lstrip()) else text for text in lines]
        if format == "fasta" or (format is None and _layout.is_fasta(lines)):
            records = _records(path, lines)
            items, lengths = "".join(records), [len(record) for record in records]
            ignore_case = ignore_case is not False
        elif format == "characters":
            items = "".join("".join(lines).split())
        else:
            items = _layout.tokens("\n".join(lines)) if format else _layout.recognise(path, lines)
    if not items:
        raise ValueError(f"{path} holds no symbols")

    codes, spellings = _numbered(items)
    labels = _labels(path, spellings, ignore_case)
    alphabet = _sorted(set(labels))
    place = {label: x for x, label in enumerate(alphabet)}
    symbols = np.array([place[label] for label in labels], np.int64)[codes]
    return np.split(symbols, np.cumsum(lengths)[:-1]) if len(lengths) > 1 else symbols, alphabet


def _records(path: File, lines: list[str]) -> list[str]:
    records: list[tuple[int, list[str]]] = []
    for line, text in enumerate(map(str.strip, lines), 1):
        if text.startswith(">"):
            records.append((line, []))
        elif text and not text.startswith(";"):
            if not records:
                raise fault(path, line, "a FASTA file must open with a line that starts with >")
            if stray := re.search(r"[^A-Za-z*.\s-]", text):
                raise fault(path, line, f"{stray[0]!r} cannot be part of a FASTA sequence")
            records[-1][1].extend(text.split())
    for line, parts in records:
        if not parts:
            raise fault(path, line, "this record has no sequence")
    return ["".join(parts) for _, parts in records]


def _numbered(items: str | list[str]) -> tuple[Integers, list[str]]:
    """Return the different items, and the place of each item among them."""
    if isinstance(items, str):
        points = np.frombuffer(items.encode("utf-32-le"), "<u4")
        present = np.bincount(points) > 0
        return (np.cumsum(present) - 1)[points], [chr(p) for p in np.flatnonzero(present)]
    places = {item: i for i, item in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(places.__getitem__, items), np.int64, len(items)), list(places)


def _labels(path: File, spellings: list[str], ignore_case: bool | None) -> list[str]:
    """Return the symbol that each spelling stands for."""
    if any("\ufffd" in spelling for spelling in spellings):
        raise ValueError(f"{path} is not UTF-8 text; save it again as UTF-8")
    numbers = [s for s in spellings if _layout.NUMBER.fullmatch(s)]
    others = set(spellings).difference(numbers)
    if numbers and others and others <= _layout.MISSING:
        raise ValueError(f"{path} has missing values ({min(others)}); split the data at the gaps")
    fractions = [s for s in numbers if not _value(s).is_integer()]
    if len(fractions) > MAX_LEVELS and len(fractions) > len(others):
        raise ValueError(
            f"{path} holds measurements, such as {fractions[0]}, and not symbols. Load them with "
            "numpy.loadtxt, and cut them into a few levels with numpy.digitize"
        )
    if not others:
        # Leading zeros stay, since 01 may be a word of two bits.
        return [s if s.isdecimal() else f"{_value(s) + 0:.15g}" for s in spellings]
    if ignore_case is None:
        seen: dict[str, str] = {}
        for spelling in spellings:
            if (other := seen.setdefault(spelling.upper(), spelling)) != spelling:
                raise ValueError(
                    f"{path} holds both {other!r} and {spelling!r}. Pass ignore_case=True if they "
                    "are one symbol, or ignore_case=False if they are two"
                )
    return [spelling.upper() for spelling in spellings] if ignore_case else spellings


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def _sorted(labels: Iterable[str]) -> list[str]:
    ordered = sorted(labels)
    return sorted(ordered, key=_value) if all(map(_layout.NUMBER.fullmatch, ordered)) else ordered
