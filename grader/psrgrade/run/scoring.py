"""What a test cell that ran to its end has earned."""

from psrgrade.errors import GraderError, Status


def earned(last_value: object, points: float, test: str) -> float:
    """Full points for no value or True, none for False, and a number as partial credit."""
    if last_value is None or isinstance(last_value, bool):
        return 0.0 if last_value is False else points
    if isinstance(last_value, int | float) and 0 <= last_value <= points:
        return float(last_value)
    raise GraderError(
        f"The test cell {test!r} ends in a value ({last_value}) that is no score. "
        f"It must end in a statement, True, False or a number from 0 to {points:g}.",
        Status.BROKEN_ASSIGNMENT,
    )
