"""Write the files of a course folder safely, and name them."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from psrgrade.downloads.senders import is_part_of_a_word


def safe_name(name: str) -> str:
    """For a folder, and for Formgrader's pages, which do not escape it. Distinct names stay so."""
    kept = "".join(c if is_part_of_a_word(c) or c in "_ .,'=+@()-" else "_" for c in name)
    safe = kept.strip(". ").encode()[:100].decode(errors="ignore")
    return safe if safe == name != "" else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a place to write. The file at `path` becomes all of that or, on any failure, none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if not (path.is_file() and path.read_bytes() == data):
        with replacing(path) as partial:
            partial.write_bytes(data)


def write_json(path: Path, value: Any) -> None:
    write(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
