"""One training loop for every network q: stochastic gradient descent on the cross-entropy.

    loss = mean over a batch, and over t, of -ln q(x(t+1) | x(1:t))

Chapter 12. Each network's `optimiser` turns the gradient into a step.
"""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from psrlib import _checks
from psrlib._checks import Floats, Integers, Seed
from psrlib._progress import progress
from psrlib._sequences import Data
from psrlib.models.uncontrolled import OperatorModel
from psrlib.neural.losses import excess_loss
from psrlib.neural.network import Network
from psrlib.probes.prefixes import as_table

Net = TypeVar("Net", bound=Network)

WARM_UP = 0.05
TEST_SEQUENCES = 2000


class Training(NamedTuple, Generic[Net]):
    """The record of a run: the `loss` on each step's batch, in nats a symbol, and checkpoints.

    `networks` holds the network after each of `steps`, which are 0, 1, 2, 4, 8, ... and the last.
    `excess` holds the `excess_loss` of each on fresh sequences, or is None without a process.
    """

    loss: Floats
    steps: Integers
    networks: tuple[Net, ...]
    excess: Floats | None

    @property
    def network(self) -> Net:
        """The trained network."""
        return self.networks[-1]

    def __repr__(self) -> str:
        excess = "" if self.excess is None else f", excess={self.excess[-1]:.2g}"
        return f"Training({self.network!r}, steps={self.steps[-1]}{excess})"


def train(
    network: Net,
    data: Data,
    *,
    process: OperatorModel | None = None,
    steps: int = 1000,
    batch_size: int = 64,
    pace: float = 1.0,
    rng: Seed = None,
) -> Training[Net]:
    """Train a network to predict each symbol from those before it, and return the `Training`.

    `network` is where to start, and is not changed. `data` are sequences of one length, each
    starting afresh. The last symbol of each is only predicted, so they may be one longer than the
    network's context. The true `process`, if you know it, only measures `Training.excess`.

    There are `steps` updates, each on `batch_size` sequences, which `rng` reshuffles as they run
    out. `pace` multiplies the learning rates of ``network.optimiser()``. They warm up from 0 over
    the first twentieth of the steps, and then fall in a straight line back to 0.

    >>> from psrlib import neural, processes
    >>> source = processes.golden_mean()
    >>> data = source.sample(11, rng=0, n_sequences=1000)
    >>> start = neural.RecurrentPSR.random(2, 2, rng=0)
    >>> run = neural.train(start, data, process=source, pace=10, rng=0)
    >>> bool(run.excess[-1] < 0.01 < run.excess[0])
    True
    """
    if not isinstance(network, Network):
        raise TypeError(f"network must be a Transformer or a RecurrentPSR, not {network!r}")
    table = _training_table(network, data)
    steps = _checks.whole_number(steps, "steps", 1)
    batch_size = _checks.whole_number(batch_size, "batch_size", 1)
    pace = _checks.positive(pace, "pace")
    shuffler, tester = _checks.generator(rng).spawn(2)
    excess = []
    if process is not None:
        OperatorModel.checked(process, "process")
        test = process.sample(table.shape[1] - 1, tester, n_sequences=TEST_SEQUENCES)
        excess.append(excess_loss(network, process, test))

    done = (np.arange(steps) + 0.5) / steps
    rates = (pace * np.minimum(done / WARM_UP, (1 - done) / (1 - WARM_UP))).astype(np.float32)
    kept, losses, queue = {0: network}, np.empty(steps), np.empty(0, np.int64)
    opt_state = _start(network)
    for step in progress(range(1, steps + 1), "Training"):
        while len(queue) < batch_size:
            queue = np.append(queue, shuffler.permutation(len(table)))
        batch, queue = table[queue[:batch_size]], queue[batch_size:]
        network, opt_state, loss = _update(network, opt_state, batch, rates[step - 1])
        losses[step - 1] = loss
        if not np.isfinite(losses[step - 1]):
            raise FloatingPointError(f"training diverged at step {step}; try a pace below {pace:g}")
        if step.bit_count() == 1 or step == steps:
            kept[step] = network
            if process is not None:
                excess.append(excess_loss(network, process, test))
    measured = np.array(excess) if excess else None
    return Training(losses, np.array(list(kept)), tuple(kept.values()), measured)


def _training_table(network: Network, data: Data) -> Integers:
    table = as_table(data, network.n_symbols, "data")
    if (length := table.shape[1]) < 2:
        raise ValueError("data must have at least 2 symbols in a sequence, to predict one")
    if network.context is not None and length > network.context + 1:
        raise ValueError(
            f"data has sequences of {length} symbols, but a network with a context of "
            f"{network.context} trains on at most {network.context + 1}. Cut them into rows"
        )
    return table


def _loss(network: Network, batch: Array) -> Array:
    log_predictions, _ = network.forward(batch[:, :-1])
    came = jax.nn.one_hot(batch[:, 1:], network.n_symbols)
    return -jnp.sum(came * log_predictions, axis=-1).mean()


@jax.jit
def _start(network: Network) -> optax.OptState:
    return network.optimiser().init(network)


# The rate is an argument, so that runs of any length and pace share one compiled step.
@jax.jit
def _update(
    network: Net, opt_state: optax.OptState, batch: Array, rate: Array
) -> tuple[Net, optax.OptState, Array]:
    loss, gradient = jax.value_and_grad(_loss)(network, batch)
    change, opt_state = network.optimiser().update(gradient, opt_state, network)
    return jax.tree.map(lambda w, dw: w + rate * dw, network, change), opt_state, loss
