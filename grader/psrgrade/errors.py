"""How grading can end, and the error that leaves a notebook without a score."""

from enum import StrEnum


class Status(StrEnum):
    """The values appear in grades.csv, in course folders and in `check --json`."""

    GRADED = "graded"
    PENDING = "not graded yet"
    OUTDATED = "outdated"
    NOT_HANDED_IN = "not handed in"
    NO_NOTEBOOK = "no notebook"
    SEVERAL_NOTEBOOKS = "several notebooks"
    WRONG_ASSIGNMENT = "wrong assignment"
    UNREADABLE = "unreadable"
    REFUSED = "refused"
    TOO_SLOW = "too slow"
    MACHINE_BUSY = "machine busy"
    NO_CONFINEMENT = "no confinement"
    UNKNOWN_ASSIGNMENT = "unknown assignment"
    BROKEN_ASSIGNMENT = "broken assignment"
    ERROR = "error"

    @property
    def is_about_the_files(self) -> bool:
        """Whether the cause lies in what was handed in, and not in our code or machine."""
        return self in (
            Status.NO_NOTEBOOK,
            Status.SEVERAL_NOTEBOOKS,
            Status.WRONG_ASSIGNMENT,
            Status.UNREADABLE,
            Status.REFUSED,
        )


class GraderError(Exception):
    """Something that is no fault of the student's answers. `status` names the cause."""

    def __init__(self, message: str, status: Status = Status.ERROR) -> None:
        super().__init__(message)
        self.status = status
