"""Decide a download's layout, once and from all its entries. Where two fit, refuse."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial

from psrgrade.downloads import folders, sites
from psrgrade.downloads.files import Entry
from psrgrade.downloads.senders import Owned, is_personal, squeezed
from psrgrade.errors import GraderError

Reader = Callable[[list[Entry], str, Collection[str]], list[Owned]]

_SITES: dict[str, Reader] = {
    "moodle": sites.moodle,
    "blackboard": sites.blackboard,
    "canvas": sites.canvas,  # last, since the others' names can look like its own
}
LAYOUTS = _SITES | {
    "canvas": partial(sites.canvas, is_sure=True),
    "folders": partial(folders.at_depth, 0),
    "nested": partial(folders.at_depth, 1),
}


def owners(
    entries: list[Entry], assignment: str, known: Collection[str], layout: str | None = None
) -> list[Owned]:
    """The entries that belong to somebody. The notebooks decide, or else all the files do."""
    if layout:
        return LAYOUTS[layout](entries, assignment, known)
    deciding = {e for e in entries if e.is_work} or {e for e in entries if e.opener}
    for site, read in _SITES.items():
        owned = read(entries, assignment, known)
        fitting = [file for file in owned if file.entry in deciding]
        if not fitting or (site == "canvas" and not _is_canvas(fitting, assignment, known)):
            continue
        others = deciding - {file.entry for file in fitting}
        named = [e.name for e in others if is_personal(e.name.rpartition(".")[0], assignment)]
        if not named:
            return owned
        if site == "canvas" and _all_in_students_folders(fitting, assignment):
            continue
        raise GraderError(
            f"Two layouts are mixed: {fitting[0].entry.name} is named as by {site.title()}, and "
            f"{min(named)} is not. Grade each kind from a folder of its own, into the same --out; "
            f"or add --layout {site} to leave the others unread."
        )
    return folders.by_name(entries, assignment, known)


def _folder(file: Owned, assignment: str) -> str:
    return next((part for part in file.entry.parts[:-1] if is_personal(part, assignment)), "")


def _all_in_students_folders(files: list[Owned], assignment: str) -> bool:
    """Whether each lies in a folder, with a person's name, that holds nobody else's."""
    senders = defaultdict(set)
    for file in files:
        senders[_folder(file, assignment)].add(file.sender)
    return "" not in senders and all(len(found) == 1 for found in senders.values())


def _is_canvas(files: list[Owned], assignment: str, known: Collection[str]) -> bool:
    """Students, too, put numbers in their files' names. Canvas's are ids, which never clash."""
    senders = {file.sender for file in files}
    numbers = {sender.number for sender in senders}
    names = {sender.name or sender.number for sender in senders}
    uploads = {(file.order, file.sender.number, file.original) for file in files if file.order}
    clash = len(numbers) < len(senders) or len({upload[0] for upload in uploads}) < len(uploads)
    in_folders = {_folder(file, assignment) for file in files} - {""}
    if clash:
        if len(numbers) <= len(senders) / 2 or len(uploads) >= 2 * len({u[0] for u in uploads}):
            return False
    elif len(names) > 1 or numbers & set(known) or any(s.is_anonymous for s in senders):
        return True
    elif len(in_folders) > 1:
        return False
    else:
        stems = {file.original.rpartition(".")[0] for file in files}
        people = len(numbers) == 1 < len(stems) and all(is_personal(s, assignment) for s in stems)
        if not people and all(squeezed(folder) in names for folder in in_folders):
            return True
        if in_folders and in_folders <= set(known):
            return False
    raise GraderError(
        f"Two layouts fit. Are the numbers in {files[-1].entry.name} Canvas's ids? If so, add "
        "--layout canvas. If each folder or notebook is a student, add --layout folders."
    )
