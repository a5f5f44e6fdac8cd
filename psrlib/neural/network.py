"""What every network here can do: predict, show its activations, and have them changed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._sequences import Data
from psrlib.probes.prefixes import as_table


class Patch(NamedTuple):
    """Replace layer l at position t by ``values[l]``, wherever ``where[l, t]`` is true."""

    where: Array
    values: Array


class Network(ABC):
    """A network that reads symbols in order, and after each one predicts the next.

    Networks are immutable, and JAX sees each as a tree of weights. `train` returns a new one.
    """

    @property
    @abstractmethod
    def n_symbols(self) -> int:
        """The size of the alphabet."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The length of an activation vector."""

    @property
    @abstractmethod
    def n_layers(self) -> int:
        """The number of activation vectors at each position."""

    @property
    def context(self) -> int | None:
        """The most symbols that the network can read, if there is a limit."""
        return None

    @property
    def n_weights(self) -> int:
        """The number of trainable numbers."""
        return sum(weights.size for weights in jax.tree.leaves(self))

    @abstractmethod
    def forward(self, symbols: Array, patch: Patch | None = None) -> tuple[Array, Array]:
        """Return log-probabilities and activations for `symbols` under any `patch`, unchecked."""

    @abstractmethod
    def optimiser(self) -> optax.GradientTransformation:
        """Return the update rule that suits these weights, at its peak learning rate."""

    def predict(self, sequences: Data) -> Floats:
        """Return the next symbol's distribution along `sequences`: ``(n, length, n_symbols)``."""
        return np.exp(self.log_predict(sequences))

    def log_predict(self, sequences: Data) -> Floats:
        """Return the logarithm of ``predict(sequences)``, which never underflows."""
        return np.asarray(_log_predict(self, self._readable(sequences), None), np.float64)

    def activations(self, sequences: Data) -> Floats:
        """Return every layer's activations along `sequences`: ``(n_layers, n, length, width)``.

        ``np.concatenate(activations, axis=-1)`` puts the layers side by side, for a probe.
        """
        return np.asarray(_activations(self, self._readable(sequences)), np.float64)

    def intervene(
        self, sequences: Data, position: int, replacements: Mapping[int, ArrayLike]
    ) -> Floats:
        """Return what `predict` would, if some activations at one position were replaced.

        `sequences` has shape ``(n, length)``, and `position` counts from 0. `replacements` maps
        each layer to change to its new activations, of shape ``(n, width)``. Whatever depends on
        them is computed afresh, so earlier predictions cannot change.
        """
        table = self._readable(sequences)
        n, length = table.shape
        position = _checks.whole_number(position, "position", 0, length - 1)
        if not isinstance(replacements, Mapping):
            raise TypeError("replacements must be a dict from layers to their new activations")
        where = np.zeros((self.n_layers, length), bool)
        values = np.zeros((self.n_layers, n, self.width))
        for key, replacement in replacements.items():
            layer = _checks.whole_number(key, "a layer in replacements", 0, self.n_layers - 1)
            new = _checks.finite_array(replacement, name := f"replacements[{layer}]", 2)
            if new.shape != (n, self.width):
                raise ValueError(f"{name} must have shape {(n, self.width)}, not {new.shape}")
            where[layer, position], values[layer] = True, new
        patch = Patch(jnp.asarray(where), jnp.asarray(values))
        return np.exp(np.asarray(_log_predict(self, table, patch), np.float64))

    def _readable(self, sequences: Data) -> Integers:
        table = as_table(sequences, self.n_symbols)
        if self.context is not None and table.shape[1] > self.context:
            raise ValueError(
                f"sequences have {table.shape[1]} symbols, but the network's context is "
                f"{self.context}. Pass sequences[:, :{self.context}]"
            )
        return table


@jax.jit
def _log_predict(network: Network, symbols: Array, patch: Patch | None) -> Array:
    return network.forward(symbols, patch)[0]


@jax.jit
def _activations(network: Network, symbols: Array) -> Array:
    return network.forward(symbols)[1]
