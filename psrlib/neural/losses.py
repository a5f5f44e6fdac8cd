"""The least loss that a process allows, and how far above it a network is. Both are in nats."""

from __future__ import annotations

import numpy as np
from scipy.special import entr

from psrlib import _checks, probes
from psrlib._sequences import Data
from psrlib.models.uncontrolled import OperatorModel
from psrlib.neural.network import Network


def optimal_loss(process: OperatorModel, context: int) -> float:
    """Return the least expected loss of predicting the next symbol after 1, ..., `context` symbols.

    That is the mean of H[X(t+1) | X(1:t)] over those t, which by the chain rule is
    ``(H[X(1:context+1)] - H[X(1)]) / context``. The sum over words is exact, so it is limited to
    the lengths that `word_probabilities` can tabulate.

    >>> from psrlib import processes
    >>> round(optimal_loss(processes.coin(), 10), 4)
    0.6931
    """
    context = _checks.whole_number(context, "context", 1)
    whole, first = (entr(process.word_probabilities(n)).sum() for n in (context + 1, 1))
    return float(whole - first) / context


def excess_loss(network: Network, process: OperatorModel, sequences: Data) -> float:
    """Return the network's expected loss above the optimum, averaged over prefixes of `sequences`.

    After a prefix h this is ``sum over x of P(x | h) ln(P(x | h) / q(x | h))``, where q is the
    network's prediction. The next symbol is summed over and not sampled, so the result is never
    negative beyond rounding, and far less noisy than the difference of two measured losses.
    """
    if process.n_symbols != network.n_symbols:
        raise ValueError(
            f"process has {process.n_symbols} symbols, but the network has {network.n_symbols}"
        )
    truth = probes.next_symbol(process, sequences)
    return float(np.mean(np.sum(-entr(truth) - truth * network.log_predict(sequences), axis=-1)))
