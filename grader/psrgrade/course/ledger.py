"""Every version that was handed in for an assignment, and which of a student's is the newest."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath

from psrgrade.course.storage import safe_name, write, write_json
from psrgrade.downloads.roster import Member, Roster
from psrgrade.downloads.senders import Sender, Site
from psrgrade.downloads.submissions import Submission
from psrgrade.errors import GraderError, Status

_CLOCK_SLACK = 60  # seconds; a zip keeps times only roughly


@dataclass(frozen=True)
class Version:
    """What a sender handed in at one time.

    `digest` covers all its files, and `work` its notebooks alone. `problem` is None if it has a
    notebook to grade. `order` and `original` are the site's number and name for the file that
    this came in. `saved` is that file's time. `folder` is empty if the files were not kept.
    """

    sender: Sender
    digest: str
    work: str
    problem: Status | None = None
    note: str = ""
    late: bool = False
    order: int = 0
    original: str = ""
    saved: float = 0
    folder: str = ""
    files: tuple[str, ...] = ()
    notebook: str = ""
    chosen: bool = False  # by the instructor, over any that came before


@dataclass
class Ledger:
    """`labels` names the graded cells, of which `tested` are tests.

    `tests` is the digest that a current mark has. `column` is the site's heading for the marks,
    if the instructor has named it. `same` pairs a label with the one that the instructor says it
    is. `remarks` are about the latest download.
    """

    title: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    tested: list[str] = field(default_factory=list)
    tests: str = ""
    roster: Roster | None = None
    column: str = ""
    same: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)  # in the order in which they came

    @staticmethod
    def read(folder: Path) -> "Ledger":
        if not (path := folder / "ledger.json").exists():
            return Ledger()
        try:
            stored = json.loads(path.read_bytes())
            if roster := stored["roster"]:
                members = [Member(**member) for member in roster["members"]]
                stored["roster"] = Roster(
                    **roster | {"site": Site(roster["site"]), "members": members}
                )
            return Ledger(**stored | {"versions": list(map(_version, stored["versions"]))})
        except (ValueError, TypeError, KeyError) as error:
            raise GraderError(f"{path} is damaged: {error!r}.") from None

    def save(self, folder: Path) -> None:
        write_json(folder / "ledger.json", asdict(self))


def _version(stored: dict) -> Version:
    stored["sender"] = Sender(**stored["sender"] | {"site": Site(stored["sender"]["site"])})
    stored["problem"] = stored["problem"] and Status(stored["problem"])
    stored["files"] = tuple(stored["files"])
    return Version(**stored)


def kept(version: Version, submission: Submission, folder: Path) -> Version:
    """Copy a submission's files under `folder`, read-only, so that opening one cannot change it."""
    place = f"{safe_name(version.sender.label)}-{version.digest[:8]}"
    names: dict[str, str] = {}  # by their folded case, for file systems that fold it
    graded = ""
    for name, data in submission.contents():
        path = PurePosixPath(re.sub(r"(?i)(?<=\.ipynb)\.(txt|json)$", "", PurePosixPath(name).name))
        suffix = path.suffix.lower() if path.suffix[1:].isalnum() and len(path.suffix) < 9 else ""
        stem = safe_name(path.stem if suffix else path.name)
        digest = hashlib.sha256(data).hexdigest()
        if f"{stem}{suffix}".casefold() in names:
            stem += f"-{digest[:8]}"
        file = names[f"{stem}{suffix}".casefold()] = f"{stem}{suffix}"
        write(folder / place / file, data)
        (folder / place / file).chmod(0o444)
        graded = file if digest == version.notebook and suffix == ".ipynb" else graded
    return replace(version, folder=place, files=tuple(names.values()), notebook=graded)


def newest(versions: Sequence[Version]) -> Version | None:
    """The one to grade, among one student's in the order in which they came."""
    best, seen = None, set()
    for version in versions:
        if version.problem is None:
            if best is None or _replaces(version, best, version.work in seen):
                best = version
            seen.add(version.work)
    return best


def _replaces(version: Version, best: Version, is_known: bool) -> bool:
    if version.chosen:
        return True
    if version.order and best.order:
        return version.order >= best.order
    if is_known:  # a file's time changes whenever it is unpacked again
        return version.work == best.work
    # A download's files bear its own time, which says nothing about a file that came another way.
    if version.sender.site == Site.NONE != best.sender.site:
        return True
    return not 0 < version.saved < best.saved - _CLOCK_SLACK
