"""The folder that `psrgrade grade` keeps for a course."""

from pathlib import Path


def configuration_file() -> str:
    """Our settings for nbgrader, in the wheel or the repository. Course folders import this."""
    package = Path(__file__).resolve().parents[1]
    places = (folder / "nbgrader_config.py" for folder in (package, package.parent))
    return str(next(filter(Path.exists, places)))
