"""Every message that passes between the processes of a run."""

from dataclasses import dataclass
from functools import cache
from typing import Any, get_origin

from psrgrade.process import plain

_KINDS: dict[str, type["Message"]] = {}


@dataclass(frozen=True)
class Message:
    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = cls


def encode(message: Message) -> bytes:
    return plain.encode([type(message).__name__, *vars(message).values()])


def decode(data: bytes) -> Message:
    """Read what `encode` wrote. The bytes need not be trusted: each field's type is checked."""
    match plain.decode(data):
        case [str(name), *values] if name in _KINDS:
            types = _types_of(name)
            if len(values) == len(types) and all(map(isinstance, values, types)):
                return _KINDS[name](*values)
    raise plain.NotPlainError("not a message")


@cache
def _types_of(name: str) -> list[Any]:
    wanted = _KINDS[name].__annotations__.values()
    return [object if kind is Any else get_origin(kind) or kind for kind in wanted]


# From a launcher to a new process, and back.


@dataclass(frozen=True)
class Start(Message):
    """Run `module.serve` in `folder`. `confinement` names a module, and arguments for `enter`."""

    module: str
    folder: str
    environment: dict[str, str]
    megabytes: float
    confinement: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Ready(Message):
    """From here on, a failure is put down to the notebook."""


@dataclass(frozen=True)
class Broken(Message):
    """The machine or the assignment is at fault, and no student."""

    text: str


# From the engine to the examiner, and its verdicts.


@dataclass(frozen=True)
class Examine(Message):
    """Run an instructor's cell. `answers` tells of each of the student's names if it is called."""

    key: str
    source: str
    answers: dict[str, bool]


@dataclass(frozen=True)
class Finished(Message):
    """The cell ran to its end, and `value` is that of its last expression."""

    value: Any


@dataclass(frozen=True)
class Failed(Message):
    text: str


# Requests to the student's process.


@dataclass(frozen=True)
class Run(Message):
    source: str


@dataclass(frozen=True)
class Get(Message):
    name: str


@dataclass(frozen=True)
class Call(Message):
    """`arguments` is (args, kwargs). Calls of the `stand_ins` come back as `CallStandIn`.

    `given` names a kept function to call in the answer's place, if any. `restore` names kept
    values that the answer is to see. `digests` says which copy of each is the instructor's.
    """

    name: str
    arguments: tuple[Any, ...]
    forbid: list[str]
    stand_ins: list[str]
    given: str
    restore: list[str]
    digests: dict[str, str]


@dataclass(frozen=True)
class CallStandIn(Message):
    """From a running answer to the examiner: compute what an earlier answer should return.

    With a `cotangent`, compute the gradient of its product with that result instead.
    """

    name: str
    arguments: tuple[Any, ...]
    cotangent: Any = None


# Their replies.


@dataclass(frozen=True)
class Value(Message):
    """`arguments` is empty unless the call changed them."""

    value: Any = None
    arguments: tuple[Any, ...] = ()


@dataclass(frozen=True)
class IsFunction(Message):
    pass


@dataclass(frozen=True)
class Missing(Message):
    """The name is not defined. `cause` is the error of the statement that should have done so."""

    cause: str = ""


@dataclass(frozen=True)
class Raised(Message):
    """`types` names the error's class and its bases. `lacked` is what ran out, if anything did."""

    text: str = ""
    types: tuple[str, ...] = ()
    lacked: str = ""


@dataclass(frozen=True)
class Stopped(Message):
    """The student's process ended. Only the engine may say so."""

    text: str
