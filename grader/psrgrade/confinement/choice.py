"""Choose the strongest confinement that this machine allows."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from psrgrade.confinement.jail import Jail
from psrgrade.confinement.launcher import Confined, unavailable
from psrgrade.confinement.sandbox import Sandbox, why_not_namespaces
from psrgrade.notebook.assignment import Assignment


def confined(assignment: Assignment, private: Sequence[Path] = ()) -> Confined:
    """`private` paths stay hidden even if they lie among the libraries."""
    if sys.platform != "linux":
        raise unavailable("this is not Linux")
    if not (cause := why_not_namespaces()):
        return Sandbox(assignment, private)
    if os.geteuid() == 0:
        return Jail(assignment, private)
    raise unavailable(cause)
