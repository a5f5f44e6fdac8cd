"""List the files of a folder or a zip. They are only ever read: nothing is unpacked."""

import re
import stat
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from psrgrade.errors import GraderError, Status
from psrgrade.notebook.cells import MAX_MEGABYTES

MAX_ENTRIES = 200_000
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "site-packages"}


@dataclass(frozen=True)
class Entry:
    """A file, or a folder if `opener` is None. `refusal` says why a file will not be read.

    `saved` is when it was last changed, in seconds, or 0 if that is not known.
    """

    parts: tuple[str, ...]
    opener: Callable[[], IO[bytes]] | None = None
    refusal: str = ""
    size: int = 0
    saved: float = 0

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def ends_with(self, suffix: str) -> bool:
        return self.opener is not None and self.parts[-1].lower().endswith(suffix)

    @property
    def is_notebook(self) -> bool:
        """A browser may add to the name of a notebook that it saves."""
        return any(self.ends_with(f".ipynb{added}") for added in ("", ".txt", ".json"))

    @property
    def is_work(self) -> bool:
        """Whether it is, or may hold, a notebook."""
        shut_folder = self.opener is None and bool(self.refusal)
        return self.is_notebook or self.ends_with(".zip") or shut_folder

    def read(self) -> bytes:
        if self.refusal or self.opener is None:
            raise GraderError(f"{self.name} {self.refusal}.", Status.REFUSED)
        try:
            with self.opener() as file:
                # In pieces, since a zip may understate the size.
                return b"".join(iter(partial(file.read, 2**20), b""))
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise GraderError(f"Cannot read {self.name}: {error}.", Status.UNREADABLE) from None


def open_zip(file: Path | IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        try:
            return zipfile.ZipFile(file, metadata_encoding="utf-8")  # macOS does not flag it
        except UnicodeDecodeError:
            return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise GraderError(
            f"{name} is not a zip file, or is cut short.", Status.UNREADABLE
        ) from None
    except OSError as error:
        raise GraderError(f"Cannot read {name}: {error.strerror}.", Status.UNREADABLE) from None


def zip_entries(archive: zipfile.ZipFile) -> Iterator[Entry]:
    if len(archive.infolist()) > MAX_ENTRIES:
        raise GraderError(f"The zip has more than {MAX_ENTRIES:,} entries.", Status.REFUSED)
    for info in archive.infolist():
        name = info.filename.replace("\\", "/")
        parts = tuple(_text(part) for part in name.split("/") if part not in ("", "."))
        refusal = _refusal(info.file_size, stat.S_ISLNK(info.external_attr >> 16))
        if re.match("/|[A-Za-z]:/", name):
            parts, refusal = ("..", *parts), "lies outside the zip's folder"
        elif ".." in parts:
            refusal = "lies outside its folder"
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            refusal = "is compressed by an unusual method"  # which Python expands without limit
        if parts and not any(map(_is_clutter, parts)):
            opener = None if name.endswith("/") else partial(archive.open, info)
            saved = time.mktime((*info.date_time, 0, 0, -1)) if info.date_time[0] > 1980 else 0
            yield Entry(parts, opener, refusal, info.file_size, saved)


def folder_entries(folder: Path, above: tuple[str, ...] = ()) -> Iterator[Entry]:
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        if not above:
            raise GraderError(f"Cannot read {folder}: {error.strerror}.") from None
        yield Entry(above, None, f"cannot be opened ({error.strerror})")
        return
    for path in children:
        if _is_clutter(path.name):
            continue
        parts, about = (*above, _text(path.name)), path.lstat()
        if stat.S_ISDIR(about.st_mode):
            yield Entry(parts)
            yield from folder_entries(path, parts)
        else:
            # A link could lead to the solutions, or to another student's work.
            refusal = _refusal(about.st_size, not stat.S_ISREG(about.st_mode))
            opener = None if path.is_dir() else partial(_open, path)
            yield Entry(parts, opener, refusal, about.st_size, about.st_mtime)


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _refusal(size: int, is_link: bool) -> str:
    if is_link:
        return "is a link, or not an ordinary file"
    return f"is larger than {MAX_MEGABYTES} MB" if size > MAX_MEGABYTES * 10**6 else ""


def _text(name: str) -> str:
    """One spelling for each accented name."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _is_clutter(name: str) -> bool:
    return name.lower() in _CLUTTER or (name.startswith(".") and name != "..")
