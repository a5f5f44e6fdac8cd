"""The least loss that a process allows, and how far above it a network q is. Both are in nats.

    optimal = mean over t of H[X(t+1) | X(1:t)] = (H[X(1:context+1)] - H[X(1)]) / context
    excess = mean over prefixes h of KL(P(. | h) || q(. | h))

Their sum is the network's expected cross-entropy. Chapter 12.
"""

from __future__ import annotations

import numpy as np
from scipy.special import entr

from psrlib import _checks, probes
from psrlib._sequences import Data
from psrlib.models.uncontrolled import OperatorModel
from psrlib.neural.network import Network


def optimal_loss(process: OperatorModel, context: int) -> float:
    """Return the least mean loss, in nats, on `process` after 1, 2, ..., `context` symbols.

    The sum over words is exact, so it is limited to lengths that `word_probabilities` can tabulate.

    >>> from psrlib import neural, processes
    >>> round(neural.optimal_loss(processes.coin(), 10), 4)
    0.6931
    """
    context = _checks.whole_number(context, "context", 1)
    whole, first = (entr(process.word_probabilities(n)).sum() for n in (context + 1, 1))
    return float(whole - first) / context


def excess_loss(network: Network, process: OperatorModel, sequences: Data) -> float:
    """Return the mean KL divergence, in nats, of `network` from `process` along `sequences`.

    This is the expected loss above the optimum. The next symbol is summed over and not sampled, so
    it is never negative beyond rounding, and far less noisy than a difference of measured losses.

    >>> from psrlib import neural, processes
    >>> fair = neural.RecurrentPSR.from_model(processes.coin())
    >>> round(neural.excess_loss(fair, processes.coin(0.9), [[1, 1]]), 3)
    0.368
    """
    if process.n_symbols != network.n_symbols:
        raise ValueError(
            f"process has {process.n_symbols} symbols, but the network has {network.n_symbols}"
        )
    truth = probes.next_symbol(process, sequences)
    return float(np.mean(np.sum(-entr(truth) - truth * network.log_predict(sequences), axis=-1)))
