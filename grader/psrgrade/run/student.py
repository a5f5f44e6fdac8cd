"""The student's process: runs their statements, and answers calls to their functions.

Nothing here is trusted. The student's code can take this process over, and all that it gains
is to choose which plain data the tests receive.
"""

import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from psrgrade.process import plain
from psrgrade.process.channel import Channel
from psrgrade.process.protocol import (
    Call,
    CallStandIn,
    Get,
    IsFunction,
    Message,
    Missing,
    Raised,
    Run,
    Value,
)
from psrgrade.process.shortage import lacked
from psrgrade.run import kept, tracing
from psrgrade.run.conditions import forbidding, replacing, restoring

_one_at_a_time = threading.Lock()  # an answer may call a stand-in from several threads
_answering = threading.Event()  # only then is the examiner listening for such a call


def serve(channel: Channel, shell: InteractiveShell) -> None:
    while True:
        request = channel.receive()
        try:
            if isinstance(request, Run):
                _run(shell, request.source)
                channel.send(Value())
            elif isinstance(request, Get | Call):
                _answer(channel, shell.user_ns, request)
        except BaseException as error:
            channel.send(_describe(error))


def _run(shell: InteractiveShell, source: str) -> None:
    with shell.builtin_trap:
        exec(shell.compile(source, shell.compile.cache(source), "exec"), shell.user_ns)


def _answer(channel: Channel, namespace: dict[str, Any], request: Get | Call) -> None:
    """Send back a variable's value, or the result of calling it."""
    name = request.name
    if name not in namespace:
        channel.send(Missing())
        return
    value = namespace[name]
    reply: Message = Value(value)
    if isinstance(request, Call):
        reply = _call(channel, namespace, value, request)
    elif callable(value):
        reply = IsFunction()
    try:
        channel.send(reply)
    except plain.NotPlainError as error:
        raise TypeError(
            f"{name} gave {error}. Tests accept arrays, numbers, strings, "
            "and lists, tuples or dicts of them."
        ) from None


def _call(channel: Channel, namespace: dict[str, Any], function: Callable, request: Call) -> Value:
    args, kwargs = request.arguments
    before = plain.encode((args, kwargs))
    stand_ins = {name: partial(_stand_in, channel, name) for name in request.stand_ins}
    with (
        _examiner_listening(),
        replacing(namespace, stand_ins),
        restoring(namespace, request.restore, request.digests),
    ):
        if request.given:
            function = kept.given(request.given, request.digests.get(request.given))
        with forbidding(request.forbid):
            value = function(*args, **kwargs)
        if stand_ins:
            tracing.finish(value)
    changed = plain.encode((args, kwargs)) != before
    return Value(value, (args, kwargs) if changed else ())


@contextmanager
def _examiner_listening() -> Iterator[None]:
    """JAX computes in the background, and may call a stand-in after the answer has failed."""
    _answering.set()
    try:
        yield
    finally:
        with _one_at_a_time:
            _answering.clear()


def _stand_in(channel: Channel, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Have the examiner compute what an earlier answer should return."""
    ask, arguments = partial(_ask, channel, name), (args, kwargs)
    return tracing.call_traced(ask, arguments) if tracing.is_traced(arguments) else ask(arguments)


def _ask(channel: Channel, name: str, arguments: tracing.Arguments, cotangent: Any = None) -> Any:
    with _one_at_a_time:
        if not _answering.is_set():
            raise RuntimeError(f"{name} was called after the answer had returned")
        reply = channel.exchange(CallStandIn(name, arguments, cotangent))
    if not isinstance(reply, Value):
        raise ValueError(
            f"{name} was called with arguments that it cannot take; check their order and shapes"
        )
    return reply.value


def _describe(error: BaseException) -> Raised:
    """An error as a message, with the line of the student's code that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.line for frame in frames if frame.filename.startswith("<ipython-input")]
    text = f"{type(error).__name__}: {error}".removeprefix("AssertionError: ").removesuffix(": ")
    if isinstance(error, SyntaxError):
        text, lines = f"{type(error).__name__}: {error.msg}", [(error.text or "").strip()]
    elif isinstance(error, SystemExit):
        text = "The code called exit()"
    elif type(error).__module__.startswith("jax"):
        text = text.partition("\n")[0]  # the rest is long enough to crowd out the student's line
    if lines and lines[-1]:
        text += f" (at `{lines[-1]}`)"
    return Raised(text, tuple(cls.__name__ for cls in type(error).__mro__), lacked(error))
