"""An in-process IPython shell, so that magics work without a Jupyter kernel."""

import builtins
import sys
from functools import cache
from typing import NoReturn

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


class _Shell(InteractiveShell):
    system = InteractiveShell.system_raw  # the usual one needs a terminal, and confinement has none

    def init_completer(self) -> None:
        """Nobody types here, and the completer is slow to load."""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"  # nobody sees the figures


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("input() has nobody to answer it during grading")


@cache
def make_shell() -> InteractiveShell:
    """The shell of this process. It takes over `__main__` and `input`."""
    shell = _Shell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.user_ns.update(exit=sys.exit, quit=sys.exit)
    builtins.input = _no_input
    return shell
