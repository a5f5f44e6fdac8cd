"""A PSR as a recurrent network, whose operators gradient descent can refine.

One step reads a symbol x::

    state <- state @ operators[x]
    score[y] = state @ operators[y] @ final      # for each symbol y that could come next
    state <- state / sum(|score|)
    P(y) = |score[y]| / sum(|score|)

If the weights are those of a valid PSR, no score is negative and the scores sum to
``state @ final``, so this is the PSR's own filter. The absolute values make any weights valid.

Chapter 12. Downey et al. (2017), "Predictive state recurrent neural networks".
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from psrlib import processes
from psrlib._checks import Seed, whole_number
from psrlib.models.uncontrolled import OperatorModel
from psrlib.neural.network import Network, Patch

# Rounds off the corner of |score|, so that no symbol is impossible and every gradient is finite.
FLOOR = 1e-5


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class RecurrentPSR(Network):
    """A recurrent predictive-state network. Make one with `from_model` or `random`.

    Its weights are a PSR's `operators`, `initial` and `final`. It has one layer of activations,
    the state, and reads sequences of any length.

    >>> from psrlib import neural, processes
    >>> neural.RecurrentPSR.from_model(processes.even()).predict([[0, 1]])[0, -1].round(3)
    array([0., 1.])
    """

    operators: Array
    initial: Array
    final: Array
    n_layers = 1

    @classmethod
    def from_model(cls, model: OperatorModel) -> Self:
        """Return the network with the weights of `model`. ``PSR.fit(data)`` is a good start."""
        weights = np.asarray(OperatorModel.checked(model).operators), model.initial, model.final
        return cls(*(jnp.asarray(array.astype(np.float32)) for array in weights))

    @classmethod
    def random(cls, n_symbols: int, rank: int, *, rng: Seed = None) -> Self:
        """Return the network of an HMM with `n_symbols` and `rank` states, drawn by `rng`."""
        return cls.from_model(processes.random_hmm(whole_number(rank, "rank", 1), n_symbols, rng))

    def forward(self, symbols: Array, patch: Patch | None = None) -> tuple[Array, Array]:
        emission = (self.operators @ self.final).T

        def sizes(states: Array) -> Array:
            return jnp.sqrt((states @ emission) ** 2 + FLOOR**2)

        def step(state: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
            t, chosen = inputs
            state = jnp.einsum("ni,xij,nx->nj", state, self.operators, chosen)
            # A state and its negative predict alike. Keep the one on a valid PSR's side.
            sign = jnp.where(state @ self.final < 0, -1, 1)
            state = state * (sign / sizes(state).sum(axis=-1))[:, None]
            if patch is not None:
                state = jnp.where(patch.where[0, t], patch.values[0], state)
            return state, state

        n, length = symbols.shape
        inputs = jnp.arange(length), jax.nn.one_hot(symbols.T, self.n_symbols)
        _, by_time = jax.lax.scan(step, jnp.tile(self.initial, (n, 1)), inputs)
        states = by_time.swapaxes(0, 1)
        return jax.nn.log_softmax(jnp.log(sizes(states))), states[None]

    def optimiser(self) -> optax.GradientTransformation:
        # A symbol that was thought nearly impossible gives a huge gradient, hence the clipping.
        return optax.chain(optax.clip_by_global_norm(1.0), optax.adam(0.003))

    @property
    def n_symbols(self) -> int:
        return len(self.operators)

    @property
    def width(self) -> int:
        return len(self.initial)

    def __repr__(self) -> str:
        return f"RecurrentPSR(n_symbols={self.n_symbols}, rank={self.width})"
