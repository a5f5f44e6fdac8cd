"""The examiner's process: runs the instructor's given cells and tests, and no student's code."""

import ast
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell

from psrgrade.notebook.statements import without_magics
from psrgrade.process.channel import Channel
from psrgrade.process.protocol import (
    Broken,
    Examine,
    Failed,
    Finished,
    Get,
    IsFunction,
    Message,
    Value,
)
from psrgrade.run.remote import RemoteFunction, StudentError, StudentStoppedError, error_from


def serve(channel: Channel, shell: InteractiveShell) -> None:
    namespace = shell.user_ns
    first_seen: dict[str, dict[str, Any]] = {}
    request = channel.receive()
    while isinstance(request, Examine):
        # A test that is run again sees the variables that it saw the first time.
        namespace.update(first_seen.setdefault(request.key, dict(namespace)))
        request = channel.exchange(_examine(channel, namespace, request))


def _examine(channel: Channel, namespace: dict[str, Any], request: Examine) -> Message:
    absent: dict[str, BaseException] = {}
    try:
        for name, is_function in request.answers.items():
            reply = IsFunction() if is_function else channel.exchange(Get(name))
            namespace.pop(name, None)
            if isinstance(reply, IsFunction):
                namespace[name] = RemoteFunction(channel, name)
            elif isinstance(reply, Value):
                namespace[name] = reply.value
            else:
                absent[name] = error_from(reply, name)
        return Finished(_last_value(request.source, namespace))
    except ImportError as error:
        return Broken(f"{type(error).__name__}: {error}")
    except (Exception, StudentStoppedError) as error:
        cause = absent.get(error.name or "", error) if isinstance(error, NameError) else error
        return Failed(_explain(cause))


def _last_value(source: str, namespace: dict[str, Any]) -> bool | float | str | None:
    """Run a cell. Return its last expression's value, or that value's type if it is no number."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        tree = ast.parse(without_magics(source))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    # optimize=0 keeps the asserts under `python -O`.
    exec(compile(tree, "<test>", "exec", optimize=0), namespace)
    if not isinstance(last, ast.Expr):
        return None
    value = eval(compile(ast.Expression(last.value), "<test>", "eval"), namespace)
    if isinstance(value, np.generic):
        value = value.item()
    return value if value is None or isinstance(value, int | float) else type(value).__name__


def _explain(error: BaseException) -> str:
    """The error's message alone: a traceback would show the hidden tests."""
    if isinstance(error, AssertionError | StudentError | StudentStoppedError):
        return str(error).strip() or "A test failed."
    return f"The tests could not use the answer ({type(error).__name__}: {error})."
