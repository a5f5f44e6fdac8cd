"""Models made from models: the ε-machine, and the process run backwards (chapters 8 and 9)."""

from __future__ import annotations

from psrlib.cm import _causal_states
from psrlib.cm._process import Process
from psrlib.models.hmm import HMM
from psrlib.models.psr import PSR
from psrlib.models.sparse import Edges
from psrlib.models.uncontrolled import OperatorModel

MAX_STATES = 4096


def epsilon_machine(model: OperatorModel) -> HMM:
    """Return the minimal unifilar HMM of `model`'s process, started in its stationary distribution.

    Its states are the recurrent causal states. Those of a unifilar HMM keep their order. If they
    are infinitely many, or more than 4,096 must be searched for, `NotConvergedError` says so.

    >>> from psrlib import HMM, cm
    >>> cm.epsilon_machine(HMM([[[0, 0.5], [0.5, 0]], [[0.5, 0], [0, 0.5]]]))
    HMM(n_states=1, n_symbols=2)
    """
    return _causal_states.find(Process(model), allow_tail=False, max_states=MAX_STATES)


def reverse(model: OperatorModel) -> OperatorModel:
    """Return a model of the stationary process with time running backwards.

    An HMM gives an HMM, which need not be unifilar even if `model` is. Pass it to `epsilon_machine`
    for the reverse ε-machine.

    >>> from psrlib import cm, processes
    >>> cm.reverse(processes.periodic([0, 1, 2])).predict([2])
    array([0., 1., 0.])
    """
    process = Process(model)
    forward, pi = process.model, process.model.initial
    if process.hmm is None:
        return PSR(forward.operators.transpose(0, 2, 1), forward.final, pi)
    source, symbol, target, p = process.hmm.edges
    backward = Edges(target, symbol, source, p * pi[source] / pi[target])
    return HMM(backward.operators(forward.n_symbols, len(pi)), pi)
