"""The folder that `psrgrade grade` writes: an nbgrader course, and these things of our own.

    psrgrade.json                 {"format": 2, "seed": text, "limits": {NAME: {option: number}},
                                   "assignments": [NAME, in the order first graded]}
    handed-in/NAME/ledger.json    a `Ledger`, with the files of each version in a folder beside it
    records/NAME/STUDENT.json     a `Record`
    source/.copies.json           where each assignment in source/ was copied from

Later releases must open these. The rest is nbgrader's (gradebook.db and autograded/), or is
written afresh from them.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from psrgrade.course.storage import remove_if_empty, safe_name, write, write_json
from psrgrade.errors import GraderError

FORMAT = 2
_OUR_FOLDERS = ("autograded", "feedback", "handed-in", "records", "reports", "tasks", "upload")
_HARMLESS = ("source", ".lock", ".lock-journal", ".DS_Store")
CONFIGURATION = """\
from psrgrade.course import configuration_file

c = get_config()
load_subconfig(configuration_file())
"""


@dataclass
class Settings:
    format: int = FORMAT
    seed: str = ""
    limits: dict[str, dict[str, float]] = field(default_factory=dict)
    assignments: list[str] = field(default_factory=list)


class Course:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.gradebook = self.root / "gradebook.db"
        self.grades = self.root / "grades.csv"
        self.overview = self.root / "course.csv"
        self.configuration = self.root / "nbgrader_config.py"
        self._settings = self.root / "psrgrade.json"

    @contextmanager
    def locked(self, given: Collection[Path] = ()) -> Iterator[None]:
        """Keep other runs out. SQLite's lock works on every system, and ends with the process.

        A folder that is not yet a course may hold the `given` files, other exports and source/.
        """
        is_new = not self.root.exists()
        if not is_new and not self._settings.exists():
            self._refuse_if_in_use({path.resolve() for path in given})
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (lock_file := self.root / ".lock").touch()
        with closing(sqlite3.connect(lock_file, timeout=0)) as lock:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise GraderError(f"Another psrgrade is grading into {self.root}.") from None
            try:
                yield
            finally:
                lock.close()
                if not self._settings.exists():
                    lock_file.unlink()
                    remove_if_empty(*[self.root] * is_new)

    def _refuse_if_in_use(self, given: set[Path]) -> None:
        for path in sorted(self.root.iterdir()):
            is_export = path.suffix.lower() in (".zip", ".csv") and path.is_file()
            holds_given = any(other.is_relative_to(path) for other in given)
            is_ours = path in (self.grades, self.overview) or path.name in _OUR_FOLDERS
            if is_ours or not (is_export or holds_given or path.name in _HARMLESS):
                raise GraderError(
                    f"{path} was not written by psrgrade, which needs a private folder of its own. "
                    "Nothing was changed. Give --out a new or empty folder."
                )

    def settings(self) -> Settings:
        if not self._settings.exists():
            return Settings()
        try:
            match stored := json.loads(self._settings.read_bytes()):
                case {"format": int(version)} if version > FORMAT:
                    raise GraderError(f"{self.root} was written by a later psrgrade. Upgrade.")
                case {"format": int(version), "seed": str(seed), "limits": dict(limits)}:
                    return Settings(version, seed, limits, list(stored.get("assignments", ())))
            raise ValueError("it needs a format, a seed and limits")
        except ValueError as error:
            raise GraderError(f"{self._settings} is damaged: {error}.") from None

    def save(self, settings: Settings) -> None:
        """Also make the folder private. Its owner may open it to a group of markers later."""
        allowed = 0o7770 if self._settings.exists() else 0o700
        if (mode := self.root.stat().st_mode & 0o7777) & ~allowed:
            self.root.chmod(mode & allowed)
        write_json(self._settings, asdict(settings))
        self._settings.chmod(0o600)
        if not self.configuration.exists():
            write(self.configuration, CONFIGURATION)

    def handed_in(self, assignment: str) -> Path:
        return self.root / "handed-in" / assignment

    def records(self, assignment: str) -> Path:
        return self.root / "records" / assignment

    def notebook(self, assignment: str, student: str) -> Path:
        return self.root / "autograded" / safe_name(student) / assignment / f"{assignment}.ipynb"

    def feedback(self, assignment: str, student: str) -> Path:
        return self.root / "feedback" / safe_name(student) / assignment / f"{assignment}.html"

    def report(self, assignment: str) -> Path:
        return self.root / "reports" / f"{assignment}.txt"

    def tasks(self, assignment: str) -> Path:
        return self.root / "tasks" / f"{assignment}.csv"

    def upload(self, assignment: str) -> tuple[Path, Path]:
        """The marks and the feedback, as the course site takes them."""
        folder = self.root / "upload"
        return folder / f"{assignment}.csv", folder / f"{assignment}-feedback.zip"

    def holds_as_output(self, path: Path) -> bool:
        return any(path.is_relative_to(self.root / folder) for folder in _OUR_FOLDERS)
