"""Whoever a download says that a file is from, and which names can be somebody's."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum

from psrgrade.downloads.files import Entry

# What people call the folders and files around a piece of work, which name nobody.
_IMPERSONAL = re.compile(
    r"(assignment|attempt|backup|batch|class|code|copy|course|data|download|draft|exercise|extra"
    r"|fig|figure|file|final|fixed|handin|hand|homework|hw|image|img|ipynb|lab|late|latest|main"
    r"|my|new|note|notebook|old|older|output|plot|problem|project|pset|resubmission|resubmitted"
    r"|revised|scratch|section|set|src|students|submission|submit|submitted|untitled|updated"
    r"|answer|corrected|correction|done|email|emailed|extension|makeup|regrade|report|resit|scan"
    r"|handout|solution|solved|written|upload|v|version|week|work|canvas|moodle|blackboard|gradebook|of|in|the)s?"
)
_DATE = re.compile(r"(19|20)\d\d[-_. ]\d\d?[-_. ]\d\d?|\d\d?[-_. ]\d\d?[-_. ](19|20)\d\d")
_TIMESTAMP = re.compile(r"(?<!\d)20\d\d\W?_?(0\d|1[0-2])\W?_?[0-3]\d([-_T ]?\d{4,6})?(?!\d)")
_GROUP = re.compile(r"(?i)(groupe?|team|gruppe|grupo|gruppo|groep|[eé]quip[eo])")


class Site(StrEnum):
    CANVAS = "Canvas"
    MOODLE = "Moodle"
    BLACKBOARD = "Blackboard"
    NONE = ""  # a folder or a file that is named after the student


@dataclass(frozen=True, order=True)
class Sender:
    """`number` is Canvas's user id or anon_ID, or Moodle's number in this one assignment."""

    site: Site
    name: str
    number: str = ""

    @property
    def label(self) -> str:
        return "_".join(filter(None, (self.name, self.number)))

    @property
    def is_anonymous(self) -> bool:
        hidden = self.site == Site.MOODLE and re.fullmatch(r"Participant[ \d]*", self.name)
        return bool(hidden) or self.number.startswith("anon_")

    @property
    def is_named_like_a_group(self) -> bool:
        """A hint only. Canvas runs a name's words together, so there the word must come first."""
        if self.site == Site.CANVAS:
            return bool(_GROUP.match(self.name) or re.search(r"\d", self.name))
        return any(map(_GROUP.fullmatch, words(self.name)))


@dataclass(frozen=True)
class Owned:
    """A file and its sender.

    `original` is its name as the student gave it. `order` is the site's own number for it,
    which grows with time. Files with the same `attempt` were handed in together.
    """

    entry: Entry
    sender: Sender
    original: str
    attempt: str = ""
    order: int = 0
    late: bool = False


def is_part_of_a_word(character: str) -> bool:
    """Unlike \\w, this takes in the vowel signs of such scripts as Devanagari and Thai."""
    return unicodedata.category(character)[0] in "LMN"


def words(name: str) -> list[str]:
    """In lower case, with numbers apart from letters."""
    spaced = "".join(c if is_part_of_a_word(c) else " " for c in name.casefold())
    return re.findall(r"\d+|[^\d ]+", spaced)


def squeezed(name: str) -> str:
    """A name without its case, spaces or punctuation, much as Canvas puts it in a file's name."""
    return "".join(filter(is_part_of_a_word, unicodedata.normalize("NFC", name).lower()))


def is_impersonal_word(word: str) -> bool:
    return bool(_IMPERSONAL.fullmatch(word))


def is_personal(name: str, assignment: str) -> bool:
    """Whether a folder's or a file's name could be a student's. `final` or `td-sr (1)` is not."""
    own = {*words(assignment), squeezed(assignment)}
    found = words(_DATE.sub(" version ", name))
    if re.fullmatch(r"20\d\d", name):
        return False
    if any(word in own or is_impersonal_word(word) for word in found if len(word) > 1):
        letters = set(re.findall(r"(?<![^\W_])[a-z](?![^\W_])", name.casefold()))  # as in section A
        found = [word for word in found if word not in letters]
    if all(word.isdecimal() for word in found):
        return True  # a student's number
    if re.search(r"\d{5}", _TIMESTAMP.sub("", name)):
        return True  # the same, as in V00812345 or td-sr_812345
    return any(not (w.isdecimal() or w in own or is_impersonal_word(w)) for w in found)
