"""Plain data as bytes: all that ever passes between processes.

Decoding builds only None, numbers, strings, arrays, lists, tuples and dicts, so no object of
the sender's, and none of its methods, can reach the receiver.
"""

import base64
import json
import numbers
from typing import Any

import numpy as np

_ARRAY_KINDS = "biufcU"


class NotPlainError(TypeError):
    """A value, or a message, is not plain data."""


def encode(value: Any) -> bytes:
    """Write `value` as bytes. A subclass of a plain type loses all but its data."""
    try:
        return json.dumps(_flatten(value)).encode()
    except RecursionError:
        raise NotPlainError("a container that holds itself") from None


def decode(data: bytes) -> Any:
    """Read what `encode` wrote. The bytes need not be trusted."""
    try:
        return _rebuild(json.loads(data))
    except (ValueError, TypeError, OverflowError, RecursionError, SyntaxError) as error:
        raise NotPlainError(f"not an encoding of plain data: {error}") from None


def _flatten(value: Any) -> Any:
    if isinstance(value, np.generic):
        return ["scalar", *_flatten_array(np.asarray(value))]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, complex):
        return ["complex", value.real, value.imag]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", *map(_flatten, value)]
    if isinstance(value, dict):
        return ["dict", *map(_flatten, value.items())]
    if hasattr(value, "__array__"):
        return ["array", *_flatten_array(np.asarray(value))]
    raise NotPlainError(f"an object of type {type(value).__name__}")


def _flatten_array(array: np.ndarray) -> list[Any]:
    if array.dtype.kind not in _ARRAY_KINDS:
        raise NotPlainError(f"an array of dtype {array.dtype}")
    return [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]


def _rebuild(flat: Any) -> Any:
    match flat:
        case None | bool() | int() | float() | str():
            return flat
        case ["list", *items]:
            return list(map(_rebuild, items))
        case ["tuple", *items]:
            return tuple(map(_rebuild, items))
        case ["dict", *items]:
            return dict(map(_rebuild, items))
        case ["complex", float(real), float(imaginary)]:
            return complex(real, imaginary)
        case ["array" | "scalar" as tag, str(dtype), list(shape), str(data)]:
            if np.dtype(dtype).kind in _ARRAY_KINDS:
                array = np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()
                return array if tag == "array" else array[()]
    raise ValueError("unknown form")
