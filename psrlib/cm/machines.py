"""Models made from models: the ε-machine, and the process run backwards."""

from __future__ import annotations

from psrlib.cm import _causal_states
from psrlib.cm._process import Process
from psrlib.models.base import OperatorModel
from psrlib.models.hmm import HMM
from psrlib.models.psr import PSR

# The machine is returned as dense matrices.
MAX_STATES = 4096


def epsilon_machine(model: OperatorModel) -> HMM:
    """Return the minimal unifilar HMM of the process, started in its stationary distribution.

    Its states are the recurrent causal states. Those of a unifilar HMM keep their order. If they
    are infinitely many, or more than 4,096 must be searched for, `NotConvergedError` says so.

    >>> from psrlib import HMM
    >>> epsilon_machine(HMM([[[0, 0.5], [0.5, 0]], [[0.5, 0], [0, 0.5]]]))
    HMM(n_states=1, n_symbols=2)
    """
    found = _causal_states.find(Process(model), allow_tail=False, max_states=MAX_STATES)
    return found.machine.to_hmm()


def reverse(model: OperatorModel) -> OperatorModel:
    """Return a model of the stationary process with time running backwards.

    An HMM gives an HMM, which need not be unifilar even if `model` is. Pass it to `epsilon_machine`
    for the reverse ε-machine.

    >>> from psrlib import processes
    >>> reverse(processes.periodic([0, 1, 2])).predict([2])
    array([0., 1., 0.])
    """
    forward = Process(model).model
    transposed, pi = forward.operators.transpose(0, 2, 1), forward.initial
    if isinstance(forward, HMM):
        return HMM(transposed * pi / pi[:, None], pi)
    return PSR(transposed, forward.final, pi)
