"""What the readers share."""

import re
from os import PathLike
from pathlib import Path
from typing import TypeAlias

File: TypeAlias = str | PathLike[str]
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def read_lines(path: File) -> list[str]:
    """Return a text file's lines. A stray byte, as in an old comment, becomes U+FFFD."""
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text; unpack it, or save it again as UTF-8")
    return text.split("\n")


def fault(path: File, line: int, cause: str) -> ValueError:
    """Return the error for something wrong at a line, counted from 1."""
    return ValueError(f"{path}, line {line}: {cause}")
