"""Gather a download's files into submissions, and find the notebook in each."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from psrgrade.catalog import Catalog
from psrgrade.downloads.files import Entry, folder_entries, open_zip, zip_entries
from psrgrade.downloads.layouts import owners
from psrgrade.downloads.senders import Owned, Sender, Site
from psrgrade.errors import GraderError, Status
from psrgrade.notebook.cells import parse_cells

_MAX_NOTEBOOKS = 50
_MAX_OTHER_FILES, _MAX_OTHER_MEGABYTES = 200, 500


@dataclass(frozen=True)
class Submission:
    """All that one sender handed in at one time."""

    sender: Sender
    files: list[Owned]

    @cached_property
    def work(self) -> str:
        """A digest that changes when the notebooks do, and not when they are only renamed."""
        try:
            return _digest({hashlib.sha256(data).digest() for _, data in self._notebooks()})
        except GraderError:
            return ""

    @cached_property
    def digest(self) -> str:
        """A digest of the notebooks and all else."""
        refused = {file.entry.name.encode() for file in self.files if file.entry.refusal}
        return _digest({hashlib.sha256(data).digest() for _, data in self.contents()} | refused)

    def contents(self) -> Iterator[tuple[str, bytes]]:
        """The files to keep, by name, with those of any zip that the student made."""
        count, room = _MAX_OTHER_FILES, _MAX_OTHER_MEGABYTES * 10**6
        notebooks = _MAX_NOTEBOOKS
        for _, name, entry in self._files(skip_damaged=True):
            if entry.is_notebook:
                wanted, notebooks = notebooks > 0, notebooks - 1
            elif wanted := bool(entry.opener and name) and count > 0 and entry.size <= room:
                count, room = count - 1, room - entry.size
            with suppress(GraderError):
                if wanted:
                    yield name, entry.read()

    def notebook(self, catalog: Catalog, assignment: str) -> tuple[Owned, bytes]:
        """The student's one notebook for the assignment, and the file that it came in."""
        candidates: dict[bytes, str] = {}  # copies with the same text are one candidate
        others = []
        found: tuple[Owned, bytes] | GraderError | None = None
        blank = None  # an empty file or the untouched handout, which counts only if it is alone
        for (file, entry), data in self._notebooks():
            reading: tuple[Owned, bytes] | GraderError = file, data
            text = data
            try:
                cells = parse_cells(data, entry.name)
            except GraderError as error:
                reading, is_blank = error, not data.strip()  # or it may be the very one meant
            else:
                if not catalog.resembles(assignment, entry.parts[-1], cells):
                    others.append(entry.name)
                    continue
                text = ascii([(c.source, c.saved.get("attachments")) for c in cells]).encode()
                is_blank = catalog.named(assignment).is_untouched(cells)
            if is_blank:
                blank = reading
            else:
                found = reading
                candidates.setdefault(hashlib.sha256(text).digest(), entry.name)
        found = found or blank
        if len(candidates) > 1:
            raise GraderError(
                f"Any of these could be the one to grade: {', '.join(candidates.values())}.",
                Status.SEVERAL_NOTEBOOKS,
            )
        if isinstance(found, GraderError):
            raise found
        if found:
            return found
        if others:
            raise GraderError(f"Not {assignment}: {', '.join(others)}.", Status.WRONG_ASSIGNMENT)
        names = [file.original for file in self.files if file.entry.opener and file.original]
        handed_in = ", ".join(names[:5]) or "nothing"
        raise GraderError(f"There is no .ipynb file. Handed in: {handed_in}.", Status.NO_NOTEBOOK)

    def _notebooks(self) -> Iterator[tuple[tuple[Owned, Entry], bytes]]:
        count = 0
        # A damaged zip matters only if it is the one place where the notebook could be.
        for file, _, entry in self._files(any(file.entry.is_notebook for file in self.files)):
            if entry.is_work and not entry.ends_with(".zip"):
                if (count := count + 1) > _MAX_NOTEBOOKS:
                    raise GraderError(f"There are over {_MAX_NOTEBOOKS} notebooks.", Status.REFUSED)
                yield (file, entry), entry.read()

    def _files(self, skip_damaged: bool = False) -> Iterator[tuple[Owned, str, Entry]]:
        for file in self.files:
            if not file.entry.ends_with(".zip"):
                yield file, file.original, file.entry
                continue
            try:
                with open_zip(io.BytesIO(file.entry.read()), file.entry.name) as archive:
                    for inner in zip_entries(archive):
                        yield file, inner.name, replace(inner, parts=file.entry.parts + inner.parts)
            except GraderError:
                if not skip_damaged:
                    raise
                yield file, file.original, file.entry


def _digest(parts: set[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(parts))).hexdigest()


@contextmanager
def collect(
    path: Path, assignment: str, known: Collection[str] = (), layout: str | None = None
) -> Iterator[tuple[list[Submission], list[str]]]:
    """The submissions in a folder or zip, and a line about each file that is left unread."""
    if path.suffix.lower() == ".ipynb" and not path.is_dir():
        raise GraderError(f"{path} is one notebook. Put it in a folder with its student's name.")
    with ExitStack() as stack:
        if path.is_dir():
            entries = list(folder_entries(path))
        else:
            entries = list(zip_entries(stack.enter_context(open_zip(path, str(path)))))
        owned = owners([e for e in entries if e.parts[0] != ".."], assignment, known, layout)
        taken = {file.entry for file in owned}
        unread = [
            f"{entry.name} {entry.refusal or 'belongs to no student'}."
            for entry in entries
            if (entry.refusal and not entry.is_notebook) or (entry not in taken and entry.opener)
        ]
        if not owned:
            raise GraderError(
                f"There are no submissions in {path}. It should hold a folder for each student, "
                f"or a download from Canvas, Moodle or Blackboard. {' '.join(unread[:3])}".strip()
            )
        _refuse_zips_of_classes(owned, assignment)
        attempts = defaultdict(list)
        for file in owned:
            attempts[file.sender, file.attempt].append(file)
        yield [Submission(key[0], attempts[key]) for key in sorted(attempts)], unread


def _refuse_zips_of_classes(owned: list[Owned], assignment: str) -> None:
    """A folder of downloads looks like a class in which each student made a zip."""
    for file in owned:
        is_loose = file.sender.site == Site.NONE and file.entry.parts[-1] == file.original
        if is_loose and file.entry.ends_with(".zip"):
            senders = set()
            with suppress(GraderError), open_zip(io.BytesIO(file.entry.read()), "") as archive:
                inner = owners(list(zip_entries(archive)), assignment, ())
                senders = {other.sender for other in inner if other.sender.site != Site.NONE}
            if len(senders) > 1:
                raise GraderError(f"{file.entry.name} is itself a download. Give that zip alone.")
