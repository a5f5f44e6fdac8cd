"""Given code as its read-only cell defined it, whatever a student later does with its names.

The cell runs in every process, and each keeps its own copy. So only a name and a digest pass
between them, and no test can send hidden code to a student's process.
"""

import dis
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any

_JUMPS = {*dis.hasjrel, *dis.hasjabs, dis.EXTENDED_ARG}


@dataclass(frozen=True)
class _Copy:
    """`values` holds the kept names and all that they use, but for the `answers`."""

    namespace: dict[str, Any]
    values: dict[str, Any]
    answers: Sequence[str]


# By name, and then by digest: a student may run an edited duplicate of the cell.
_copies: dict[str, dict[str, _Copy]] = {}


def keep(namespace: dict[str, Any], names: Sequence[str], answers: Sequence[str] = ()) -> None:
    """In a read-only cell, keep the given `names` for the tests, with all the globals they use.

    `namespace` is the notebook's `globals()`. Only the `answers` are looked up afresh at each use.
    """
    values: dict[str, Any] = {}
    operands: list[Any] = []

    def follow(function: FunctionType) -> FunctionType:
        for operand, is_global in _operands(function.__code__):
            operands.append(operand)
            if is_global and operand in namespace and operand not in [*values, *answers]:
                take(operand)
        return function

    def take(name: str) -> None:
        values[name] = None  # a function may call itself
        values[name] = _map_functions(follow, namespace[name], namespace)
        if isinstance(values[name], int | float | str):
            operands.append(values[name])

    for name in names:
        take(name)
    digest = hashlib.sha256(repr(operands).encode()).hexdigest()
    for name in names:
        _copies.setdefault(name, {}).setdefault(digest, _Copy(namespace, values, answers))


def digests() -> dict[str, str]:
    """The digest of each name's first copy. In the examiner's process, that is the instructor's."""
    return {name: next(iter(copies)) for name, copies in _copies.items()}


def given(name: str, digest: str | None = None) -> Any:
    """The kept value of `name`, joined to the answers as they are now.

    Its functions are new each time, so nothing that was compiled for an older answer is reused.
    """
    if name not in _copies:
        raise AssertionError(f"Run the read-only cell that defines {name}.")
    copies = _copies[name]
    copy = copies.get(digest or "") or next(iter(copies.values()))
    scope = {key: copy.namespace[key] for key in copy.answers if key in copy.namespace}
    scope["__name__"] = copy.namespace.get("__name__")

    def rebound(old: FunctionType) -> FunctionType:
        new = FunctionType(old.__code__, scope, old.__name__, old.__defaults__, old.__closure__)
        new.__kwdefaults__ = old.__kwdefaults__
        return new

    for key, value in copy.values.items():
        scope[key] = _map_functions(rebound, value, copy.namespace)
    return scope[name]


def _map_functions(change: Callable, value: Any, namespace: dict[str, Any]) -> Any:
    """`value`, with `change` applied to each of the notebook's functions in it."""
    if isinstance(value, FunctionType) and value.__globals__ is namespace:
        return change(value)
    if type(value) is dict:
        return {key: _map_functions(change, item, namespace) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_functions(change, item, namespace) for item in value)
    return value


def _operands(code: CodeType) -> Iterator[tuple[Any, bool]]:
    """The names, constants and operators of `code`, and whether each is a global.

    Its bytes would not do: they differ as the cell is compiled whole or a statement at a time.
    """
    for instruction in dis.get_instructions(code):
        operand = instruction.argval
        if isinstance(operand, CodeType):
            yield from _operands(operand)
        elif isinstance(operand, int | float | str) and instruction.opcode not in _JUMPS:
            yield operand, instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
