"""The one decorator that hands a loop to numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function at its first call, and keep the result on disk if it may be written."""

    def decorate(function: Callable[..., Any]) -> Any:
        # Numba raises if it can write neither beside the source nor in the user's cache.
        with suppress(RuntimeError):
            return numba.njit(cache=True, nogil=True, **options)(function)
        return numba.njit(nogil=True, **options)(function)

    return decorate
