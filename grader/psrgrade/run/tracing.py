"""Let JAX compile and differentiate a call of a stand-in, which runs in the examiner's process.

The compiled code calls back for each value and each gradient, so only plain data crosses.
JAX is imported only once a notebook has imported it.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Arguments = tuple[Any, ...]  # (args, kwargs)


def is_traced(arguments: Arguments) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and any(
        isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments)
    )


def finish(value: Any) -> None:
    """Wait for `value`, which JAX may still be computing with the help of a stand-in."""
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(value)


def call_traced(ask: Callable[[Arguments, Any], Any], arguments: Arguments) -> Any:
    """In the student's process: `ask(arguments, None)`, as an operation that JAX can trace.

    `ask(arguments, cotangent)` must give what `pull_back` does.
    """
    import jax

    leaves, tree = jax.tree.flatten(arguments)
    tracers = {i: leaf for i, leaf in enumerate(leaves) if isinstance(leaf, jax.core.Tracer)}
    blanks = {i: np.zeros(tracer.shape, tracer.dtype) for i, tracer in tracers.items()}
    leaves = [blanks.get(i, leaf) for i, leaf in enumerate(leaves)]

    def with_values(values: dict[int, Any]) -> Arguments:
        return jax.tree.unflatten(tree, [values.get(i, x) for i, x in enumerate(leaves)])

    def call_back(function: Callable, example: Any, *inputs: Any) -> Any:
        shapes = jax.eval_shape(lambda: example)

        def typed(*values: Any) -> Any:
            return jax.tree.map(lambda s, x: np.asarray(x, s.dtype), shapes, function(*values))

        return jax.pure_callback(typed, shapes, *inputs, vmap_method="sequential")

    @jax.custom_vjp
    def call(values: dict[int, Any]) -> Any:
        return call_back(lambda v: ask(with_values(v), None), ask(with_values({}), None), values)

    def backward(values: dict[int, Any], cotangent: Any) -> tuple[dict[int, Any]]:
        floats = {i: blank for i, blank in blanks.items() if _is_float(blank)}

        def gradients(values: dict[int, Any], cotangent: Any) -> dict[int, Any]:
            found = ask(with_values(values), cotangent)
            return {i: found[i] for i in floats}

        return (dict.fromkeys(blanks) | call_back(gradients, floats, values, cotangent),)

    call.defvjp(lambda values: (call(values), values), backward)
    return call(tracers)


def pull_back(function: Callable, arguments: Arguments, cotangent: Any) -> dict[int, Any]:
    """In the examiner's process: the gradient for each array of floats, by its place as a leaf."""
    import jax

    leaves, tree = jax.tree.flatten(arguments)

    def of_floats(floats: dict[int, Any]) -> Any:
        args, kwargs = jax.tree.unflatten(tree, [floats.get(i, x) for i, x in enumerate(leaves)])
        return function(*args, **kwargs)

    floats = {i: leaf for i, leaf in enumerate(leaves) if _is_float(leaf)}
    return jax.vjp(of_floats, floats)[1](cotangent)[0]


def _is_float(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray) and leaf.dtype.kind == "f"
