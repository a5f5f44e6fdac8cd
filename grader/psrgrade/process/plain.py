"""Plain data as bytes: all that ever passes between processes.

Decoding builds only None, numbers, strings, arrays, lists, tuples and dicts, so no object of
the sender's, and none of its methods, can reach the receiver.
"""

import io
import json
import numbers
from typing import Any

import numpy as np

_ARRAY_KINDS = "biufcU"
_AS_THEY_ARE = {type(None), bool, int, float, str}  # most of a message, so tested first


class NotPlainError(TypeError):
    """A value, or a message, is not plain data."""


def encode(value: Any) -> bytes:
    """Write `value` as a line of JSON, and then the bytes of its arrays in order.

    A subclass of a plain type loses all but its data.
    """
    contents: list[bytes] = []
    try:
        line = json.dumps(_flatten(contents, value)).encode()
    except RecursionError:
        raise NotPlainError("a container that holds itself") from None
    return b"".join([line, b"\n", *contents])


def decode(data: bytes) -> Any:
    """Read what `encode` wrote. The bytes need not be trusted."""
    stream = io.BytesIO(data)
    try:
        return _rebuild(stream, json.loads(stream.readline()))
    except (ValueError, TypeError, OverflowError, RecursionError, SyntaxError) as error:
        raise NotPlainError(f"not an encoding of plain data: {error}") from None


def _flatten(contents: list[bytes], value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        items = [x if type(x) in _AS_THEY_ARE else _flatten(contents, x) for x in value]
        return ["list" if isinstance(value, list) else "tuple", *items]
    if isinstance(value, dict):
        return ["dict", *[_flatten(contents, item) for item in value.items()]]
    if isinstance(value, (np.ndarray, np.generic)):
        tag = "array" if isinstance(value, np.ndarray) else "scalar"
        return [tag, *_flatten_array(contents, np.asarray(value))]
    if isinstance(value, tuple(_AS_THEY_ARE)):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, complex):
        return ["complex", value.real, value.imag]
    if hasattr(value, "__array__"):
        return _flatten(contents, np.asarray(value))
    raise NotPlainError(f"an object of type {type(value).__name__}")


def _flatten_array(contents: list[bytes], array: np.ndarray) -> list[Any]:
    if array.dtype.kind not in _ARRAY_KINDS:
        raise NotPlainError(f"an array of dtype {array.dtype}")
    contents.append(array.tobytes())
    return [array.dtype.str, array.shape, array.nbytes]


def _rebuild(contents: io.BytesIO, flat: Any) -> Any:
    match flat:
        case ["list" | "tuple" | "dict" as tag, *items]:
            items = [x if type(x) in _AS_THEY_ARE else _rebuild(contents, x) for x in items]
            return items if tag == "list" else tuple(items) if tag == "tuple" else dict(items)
        case None | bool() | int() | float() | str():
            return flat
        case ["complex", float(real), float(imaginary)]:
            return complex(real, imaginary)
        case ["array" | "scalar" as tag, str(dtype), list(shape), int(size)]:
            if np.dtype(dtype).kind in _ARRAY_KINDS:
                array = np.frombuffer(contents.read(size), dtype).reshape(shape).copy()
                return array if tag == "array" else array[()]
    raise ValueError("unknown form")
