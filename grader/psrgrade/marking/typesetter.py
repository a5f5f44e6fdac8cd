"""Typeset students' text in a process with limits, since a few macros can expand without end."""

import threading
from pathlib import Path
from typing import Any

from psrgrade.marking import markup
from psrgrade.process import launch
from psrgrade.process.channel import Channel
from psrgrade.process.protocol import Value
from psrgrade.process.worker import StoppedError, Worker
from psrgrade.settings import Limits

_LIMITS = Limits(seconds=5, megabytes=500)


def serve(channel: Channel, shell: Any) -> None:
    while isinstance(request := channel.receive(), Value):
        channel.send(Value(markup.typeset(request.value)))


class Typesetter:
    """One process serves all the submissions, and is replaced if one of them ends it."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._lock = threading.Lock()

    def typeset(self, texts: list[str]) -> list[str]:
        """As `markup.typeset`. If that passes its limits, the texts are shown as typed."""
        with self._lock:
            place = Path(__file__).anchor
            worker = self._worker = self._worker or Worker(
                launch.shared(), __name__, Path(place), _LIMITS, launch.public_environment()
            )
            try:
                reply = worker.exchange(Value(texts), worker.clock + _LIMITS.seconds)
            except StoppedError:
                self._worker = None
                return list(map(markup.verbatim, texts))
        assert isinstance(reply, Value)
        return reply.value

    def close(self) -> None:
        if self._worker:
            self._worker.close()
