"""Take a download into an assignment's ledger."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from psrgrade.catalog import Catalog
from psrgrade.course.ledger import Ledger, Version, kept
from psrgrade.downloads.roster import Roster
from psrgrade.downloads.senders import Site, is_personal, squeezed, words
from psrgrade.downloads.submissions import Submission
from psrgrade.errors import GraderError, Status
from psrgrade.run.results import shortened


def stored(ledger: Ledger, submissions: Sequence[Submission]) -> list[Version | None]:
    """The version that the ledger already has of each submission, if any."""
    known = {
        (version.sender, version.digest, version.order): version for version in ledger.versions
    }
    keys = ([(s.sender, s.digest, file.order) for file in s.files] for s in submissions)
    return [next(filter(None, map(known.get, each)), None) for each in keys]


def examine(submission: Submission, catalog: Catalog, name: str) -> Version:
    """A new submission as a version. Until its files are kept, `notebook` is a digest."""
    problem, note, notebook = None, "", ""
    try:
        file, data = submission.notebook(catalog, name)
        notebook = hashlib.sha256(data).hexdigest()
    except GraderError as error:
        problem, note = error.status, shortened(str(error))
        file = max(submission.files, key=lambda file: (file.entry.is_work, file.order))
    late = any(file.late for file in submission.files)
    described = (problem, note, late, file.order, file.original, file.entry.saved)
    return Version(
        submission.sender, submission.digest, submission.work, *described, notebook=notebook
    )


def refuse_another_assignment(
    submissions: Sequence[Submission], versions: Sequence[Version], catalog: Catalog, name: str
) -> None:
    """Moodle numbers its students anew in each assignment, so they would all be taken for new."""
    wrong = [
        s
        for s, v in zip(submissions, versions, strict=True)
        if v.problem == Status.WRONG_ASSIGNMENT
    ]
    if len(wrong) <= sum(version.problem is None for version in versions):
        return
    for other in sorted(catalog.assignments.keys() - {name}):
        sample = wrong[:5]
        if 2 * sum(examine(s, catalog, other).problem is None for s in sample) > len(sample):
            raise GraderError(
                f"This download holds work for {other}, not {name}. Nothing was changed.",
                Status.WRONG_ASSIGNMENT,
            )


def refuse_another_roster(roster: Roster, submissions: Sequence[Submission]) -> None:
    sent = [s.sender for s in submissions if s.sender.site != Site.NONE]
    if sent and sent[0].site != roster.site:
        raise GraderError(f"The download is {sent[0].site}'s, and the roster is {roster.site}'s.")
    numbers = {member.number for member in roster.members}
    groups = {squeezed(member.group) for member in roster.members} - {""}
    named = [sender for sender in sent if not sender.number.startswith("anon_")]
    if named and not any(
        (s.number or s.name) in numbers or squeezed(s.name) in groups for s in named
    ):
        raise GraderError(
            f"Nobody in the download is on the roster: {named[0].label} is not, for one. Moodle's "
            "worksheet must be this assignment's own, and Canvas's gradebook this course's."
        )


def refuse_a_reused_folder(ledger: Ledger, versions: Sequence[Version], name: str) -> None:
    """Alone, `resits/cy.ipynb` passes for the work of a student `resits`. Then comes Dee's."""

    def stem(version: Version) -> str:
        text = version.original.partition(".")[0]
        is_other = "/" not in text and set(words(text)).isdisjoint(words(version.sender.name))
        return text if is_other and words(text) and is_personal(text, name) else ""

    if len(versions) == 1 and (new := versions[0]).sender.site == Site.NONE and stem(new):
        earlier = [stem(version) for version in ledger.versions if version.sender == new.sender]
        if earlier and all(old and set(words(old)).isdisjoint(words(stem(new))) for old in earlier):
            raise GraderError(
                f"Two layouts fit. Is {new.sender.name} a student, or a folder of students "
                f"({earlier[-1]}, {stem(new)})? Add --layout folders or --layout nested."
            )


def take_in(
    ledger: Ledger,
    submissions: Sequence[Submission],
    versions: Sequence[Version],
    folder: Path,
    chosen: bool,
) -> list[Version]:
    """Keep the new versions' files, and enter them. `chosen` puts them before all earlier ones."""
    entered = []
    for submission, version in zip(submissions, versions, strict=True):
        is_new = not version.folder
        if is_new:
            version = kept(version, submission, folder)
        elif version.late and not any(file.late for file in submission.files):  # an extension
            index = ledger.versions.index(version)
            ledger.versions[index] = version = replace(version, late=False)
        if is_new or chosen:
            ledger.versions.append(version := replace(version, chosen=chosen))
        entered.append(version)
    return entered
